import { BUFFER_BYTES, type Channel, Linger, SAMPLE_ROWS, settings } from 'millrace/kernel';

/** Objects are kept until their buffer is made, so these buffers are smaller than a file's. */
export const MOST_OBJECTS = 4096;

/** Bounds what is held for a sample when nearly all items are bad rows. */
const MAX_SAMPLE_ITEMS = 10 * SAMPLE_ROWS;

/**
 * The objects of a channel in batches, each a buffer's worth or as many as came before a pause. The first batch is
 * empty. Given `isSampleRow`, it first waits for a `sample` of the objects that pass it, which are in the batches as
 * well. No pause ends the sample, so it depends only on the objects.
 */
export async function gatherObjects<T>(
  channel: Channel<T>,
  estimateBytes: (object: T) => number,
  isSampleRow?: (object: T) => boolean,
): Promise<{ sample: readonly T[]; batches: AsyncIterable<T[]> }> {
  channel.limitBytes(BUFFER_BYTES, estimateBytes);
  const linger = new Linger(() => channel.ready());
  const bufferRows = Math.min(settings.bufferRows, MOST_OBJECTS);
  let ended = false;
  let failure: { error: unknown } | undefined;

  async function gather(count: number): Promise<T[]> {
    const objects: T[] = [];
    const maxTakenBytes = channel.takenBytes + BUFFER_BYTES;
    try {
      while (!failure && objects.length < count && channel.takenBytes < maxTakenBytes) {
        const next = await linger.next();
        ended = next === 'end';
        if (next !== 'more') break;
        objects.push(...channel.take(count - objects.length));
        linger.start();
      }
    } catch (error) {
      // The objects before an error go first, as one of them may be a bad row.
      failure = { error };
    }
    linger.reset();
    return objects;
  }

  const held: T[] = [];
  const sample: T[] = [];
  while (isSampleRow && !ended && !failure && sample.length < SAMPLE_ROWS && held.length < MAX_SAMPLE_ITEMS) {
    const objects = await gather(Math.min(SAMPLE_ROWS - sample.length, MAX_SAMPLE_ITEMS - held.length));
    held.push(...objects);
    sample.push(...objects.filter(isSampleRow));
  }
  if (failure && held.length === 0) throw failure.error;
  async function* batches(): AsyncGenerator<T[]> {
    yield [];
    const heldBatchRows = Math.min(bufferRows, Math.ceil((held.length * BUFFER_BYTES) / channel.takenBytes));
    while (held.length > 0) yield held.splice(0, heldBatchRows);
    for (let batch = await gather(bufferRows); batch.length > 0; batch = await gather(bufferRows)) yield batch;
    if (failure) throw failure.error;
  }
  return { sample, batches: batches() };
}
