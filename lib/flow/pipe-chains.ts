// Turns the chains of a run into Node pipelines.

import { PassThrough, Readable, Stream } from 'node:stream';
import { finished, pipeline } from 'node:stream/promises';
import type { Chain } from './graph.js';
import { destroyInput, destroyOutput, isServerRequest, isServerResponse } from './http.js';

type Link = Chain[number];

const isNodeStream = (link: Link) => link instanceof Stream || (typeof link === 'object' && 'pipe' in link);

/** Only a Node stream can be asked to end early. */
function toNodeSource(source: Link): Link {
  // A destroyed request is never read to its end, and a client that is still sending may not see the response.
  if (isServerRequest(source))
    return Readable.from(source.iterator({ destroyOnReturn: false }), { objectMode: false }).on('close', () =>
      destroyInput(source),
    );
  if (isNodeStream(source) || typeof source !== 'object') return source;
  return 'getReader' in source
    ? Readable.fromWeb(source as never, { objectMode: true })
    : Readable.from(source as Iterable<unknown>);
}

/** Functions and web streams pull chunks, so two that read one stream would each get a part. A pipe gives each all. */
function pipeSharedStreams(chains: readonly Chain[]): Chain[] {
  const readers = Map.groupBy(
    chains.flatMap((chain) => chain.slice(0, -1)),
    (link) => link,
  );
  return chains.map((chain) =>
    chain.flatMap((link, index) => {
      const next = chain[index + 1];
      if (!next || isNodeStream(next) || !(link instanceof Readable) || readers.get(link)?.length === 1) return [link];
      return [
        link,
        new PassThrough({ objectMode: link.readableObjectMode, highWaterMark: link.readableHighWaterMark }),
      ];
    }),
  );
}

async function pipeChain(chain: Chain, signal: AbortSignal): Promise<void> {
  const last = chain.at(-1);
  const response = isServerResponse(last) ? last : undefined;
  try {
    // With `end: false`, pipeline() does not destroy its last stream on failure either.
    await pipeline(chain as never, { signal, end: !response });
    response?.end();
    if (response) await finished(response, { signal, cleanup: true });
  } catch (error) {
    if (response) destroyOutput(response, error);
    throw error;
  }
}

/** Pipes every chain in one tick, so that no branch can miss a row. Returns the completion of each. */
export function pipeChains(chains: readonly Chain[], signal: AbortSignal): Promise<void>[] {
  // A source is converted once, as two conversions would compete for its chunks.
  const sources = new Map<Link, Link>();
  try {
    const converted = chains
      .filter((chain) => chain.length > 1)
      .map(([first, ...rest]) => [
        Array.isArray(first) ? toNodeSource(first) : sources.getOrInsertComputed(first, toNodeSource),
        ...rest,
      ]);
    return pipeSharedStreams(converted).map((chain) => pipeChain(chain, signal));
  } catch (error) {
    return [Promise.reject(error)];
  }
}
