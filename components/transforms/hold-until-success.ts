import type { Writable } from 'node:stream';
import {
  type ComponentOptions,
  checkByteTarget,
  type DestinationComponent,
  destination,
  SpillQueue,
  UsageError,
  writeToStream,
} from 'millrace/kernel';

/**
 * Takes bytes, and writes them to a stream only once the whole run has succeeded. After a failure the stream
 * is untouched and still open, so an HTTP handler can answer with an error. What is held spills to disk.
 *
 * @example runFlow([[request, csvParser(), validate(rules), csvFormatter(), holdUntilSuccess(response)]])
 */
export function holdUntilSuccess(target: Writable, options: ComponentOptions = {}): DestinationComponent {
  if (typeof target?.write !== 'function')
    throw new UsageError('holdUntilSuccess takes a Writable. A file destination holds its output already.');
  checkByteTarget(target);
  return destination({ kind: 'holdUntilSuccess', options, takes: 'bytes' }, async (flow) => {
    const queue = new SpillQueue<undefined>();
    async function* held() {
      for await (const { bytes } of queue.drain()) yield bytes;
    }
    flow.stageOutput({
      name: 'The held output',
      kind: 'stream',
      commit: (signal) => writeToStream(target, signal, held()).finally(() => queue.close()),
      rollBack: () => queue.close(),
    });
    for await (const chunk of flow.chunks<Uint8Array>()) await queue.push({ bytes: chunk, meta: undefined }, true);
    flow.count('spilledBytes', queue.spilled);
  });
}
