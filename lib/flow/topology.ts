// What a component can learn about the graph upstream of it by following pipes.

import { ReadStream } from 'node:fs';
import { isServerRequest } from './http.js';
import type { Inlet } from './ports.js';

let activeForkCount = 0;

/** Counts a component with several outputs as running in this process, until the result is disposed. */
export function registerFork(): Disposable {
  activeForkCount++;
  return { [Symbol.dispose]: () => activeForkCount-- };
}

/** Whether backpressure on `inlet` could stall anything but its own source. */
export function canBlockSiblings({ upstream, feeder }: Inlet): boolean {
  if (!feeder || feeder.listenerCount('data') > 1) return true;
  if (!upstream) return canForeignStreamBlock(feeder);
  const { forks, inlets, feed } = upstream.stage;
  return forks || inlets.some(canBlockSiblings) || (feed?.stream !== undefined && canForeignStreamBlock(feed.stream));
}

function canForeignStreamBlock(stream: object): boolean {
  if (stream instanceof ReadStream || isServerRequest(stream) || (stream as { fd?: number }).fd === 0) return false;
  // A duplex may be one branch of a tee. Any other stream, such as `output.map(…)`, may read a fork with no visible pipe.
  return 'writableEnded' in stream || activeForkCount > 0;
}
