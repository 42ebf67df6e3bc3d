// Pairs rows on the main thread, which must know how many pairs there are to keep each job small.

import {
  type Batch,
  BUFFER_BYTES,
  batchJob,
  type Flow,
  type Job,
  joinSlices,
  type KeyOrder,
  type Layout,
  Page,
  type Slice,
  SpillQueue,
  settings,
} from 'millrace/kernel';
import { KEY_AND_LINE } from '../keyed/index.js';

export type JoinType = 'inner' | 'left' | 'full';

/** For the left and then the right, the row that each pair has, or -1. */
export type Pairs = [Int32Array, Int32Array];

interface JoinShape {
  type: JoinType;
  /** Of the left and then the right. A missing row becomes a line with a byte for each column. */
  columnCounts: readonly number[];
}

export const SIDES = [KEY_AND_LINE, KEY_AND_LINE];

/** Gathers pairs of the rows of two pages into jobs. */
class Pairing {
  private lefts: number[] = [];
  private rights: number[] = [];
  private bytes = 0;
  private readonly leftLines: Int32Array;
  private readonly rightLines: Int32Array;

  constructor(
    private readonly left: Page,
    private readonly right: Page,
    private readonly columnCounts: JoinShape['columnCounts'],
  ) {
    this.leftLines = left.offsetsOf(1);
    this.rightLines = right.offsetsOf(1);
  }

  /** Returns whether there are now enough for a job. */
  add(left: number, right: number): boolean {
    this.bytes += left >= 0 ? this.leftLines[left + 1] - this.leftLines[left] : this.columnCounts[0];
    this.bytes += right >= 0 ? this.rightLines[right + 1] - this.rightLines[right] : this.columnCounts[1];
    this.lefts.push(left);
    return this.rights.push(right) >= settings.bufferRows || this.bytes >= 2 * BUFFER_BYTES;
  }

  get isEmpty(): boolean {
    return this.lefts.length === 0;
  }

  flush(): Job {
    const pairs: Pairs = [new Int32Array(this.lefts), new Int32Array(this.rights)];
    const sides = [this.left, this.right].map((page, side) => [usedRows(page, pairs[side])]);
    [this.lefts, this.rights, this.bytes] = [[], [], 0];
    return { ...batchJob(SIDES, sides, false, pairs), rowCount: pairs[0].length };
  }
}

/** The slice that holds the listed rows, which are then counted from its start. */
function usedRows(page: Page, rows: Int32Array): Slice {
  let from = page.rowCount;
  let to = 0;
  for (let k = 0; k < rows.length; k++) {
    if (rows[k] >= 0 && rows[k] < from) from = rows[k];
    if (rows[k] >= to) to = rows[k] + 1;
  }
  for (let k = 0; k < rows.length; k++) rows[k] -= from;
  for (let k = 0; k < rows.length; k++) if (rows[k] < 0) rows[k] = -1;
  return page.slice(Math.min(from, to), to);
}

/** Pairs each left row in turn with every right row of its key. */
function* pairUp(left: Page, right: Page, order: KeyOrder, { type, columnCounts }: JoinShape): Generator<Job> {
  const pairing = new Pairing(left, right, columnCounts);
  for (let l = 0, r = 0; l < left.rowCount || r < right.rowCount;) {
    const sign = l === left.rowCount ? 1 : r === right.rowCount ? -1 : order.compare(left, l, right, r);
    if (sign > 0) {
      if (type === 'full' && pairing.add(-1, r)) yield pairing.flush();
      r++;
    } else if (sign < 0 || left.isNull(0, l)) {
      if (type !== 'inner' && pairing.add(l, -1)) yield pairing.flush();
      l++;
    } else {
      const first = r;
      do r++;
      while (r < right.rowCount && order.compare(right, r, right, first) === 0);
      do {
        for (let match = first; match < r; match++) if (pairing.add(l, match)) yield pairing.flush();
      } while (++l < left.rowCount && order.compare(left, l, right, first) === 0);
    }
  }
  if (!pairing.isEmpty) yield pairing.flush();
}

/** The jobs for batches that have the right side first, so that all its rows of a crowd come before the left's. */
export async function* pairJobs(
  flow: Flow,
  batches: AsyncIterable<Batch>,
  order: KeyOrder,
  shape: JoinShape,
): AsyncGenerator<Job> {
  const none = joinSlices(KEY_AND_LINE, []);
  yield new Pairing(none, none, shape.columnCounts).flush();
  let crowded = new SpillQueue<Layout>();
  let matched = false;
  flow.afterwards(() => crowded.close());

  for await (const { sides, crowd } of batches) {
    const [right, left] = sides.map((slices) => joinSlices(KEY_AND_LINE, slices));
    if (!crowd) {
      yield* pairUp(left, right, order, shape);
      continue;
    }
    if (right.rowCount > 0) await crowded.push(right);
    if (left.rowCount > 0 && crowded.length > 0 && !left.isNull(0, 0)) {
      matched = true;
      // Each left row meets all the right's before the next does, however many pages those take.
      const step = crowded.length === 1 ? left.rowCount : 1;
      for (let row = 0; row < left.rowCount; row += step) {
        const some = joinSlices(KEY_AND_LINE, [left.slice(row, row + step)]);
        for await (const parcel of crowded.replay()) yield* pairUp(some, new Page(parcel), order, shape);
      }
    } else yield* pairUp(left, none, order, shape);
    if (crowd === 'more') continue;
    if (!matched && shape.type === 'full')
      for await (const parcel of crowded.drain()) yield* pairUp(none, new Page(parcel), order, shape);
    flow.count('spilledBytes', crowded.spilled);
    await crowded.close();
    // After the component's clean-up, nothing would close a new queue.
    flow.signal.throwIfAborted();
    [crowded, matched] = [new SpillQueue(), false];
  }
}
