// Merges sorted runs without touching most of their rows. The main thread only finds where to cut every run so
// that the pieces make a batch of neighbouring keys; a worker puts each batch in order.

import type { Schema } from '../buffer/schema.js';
import { BUFFER_BYTES, settings } from '../flow/settings.js';
import type { KeyOrder } from './key-order.js';
import { joinSlices, type Page, type Slice } from './page.js';

/** Pages whose keys never fall. A page's memory may be reused once the next is asked for. */
export type Run = AsyncIterable<Page> | Iterable<Page>;

/** The runs of one input. Of rows with equal keys, those of an earlier side or run come first. */
export interface Side {
  schema: Schema;
  runs: readonly Run[];
}

/** All the rows of a range of keys, by side. Its slices are good until the next batch is asked for. */
export interface Batch {
  sides: Slice[][];
  /** Set where one key has too many rows for a batch. Those then come in several, which hold nothing else. */
  crowd?: 'more' | 'last';
}

/** Each slice costs some time whatever its length, so with many runs a batch grows. */
const SLICE_BYTES = 8 << 10;

class Cursor {
  page = undefined as unknown as Page;
  at = 0;
  /** While a cut is sought, the row up to which this run is counted. */
  fence = 0;
  private readonly pages: AsyncIterator<Page> | Iterator<Page>;

  constructor(
    readonly side: number,
    run: Run,
  ) {
    this.pages = Symbol.asyncIterator in run ? run[Symbol.asyncIterator]() : run[Symbol.iterator]();
  }

  get ended(): boolean {
    return this.at < 0;
  }

  async turnPage(): Promise<void> {
    let next = await this.pages.next();
    while (!next.done && next.value.rowCount === 0) next = await this.pages.next();
    this.at = next.done ? -1 : 0;
    if (!next.done) this.page = next.value;
  }

  take(to: number): Slice {
    const slice = this.page.slice(this.at, to);
    this.at = to;
    return slice;
  }
}

/** The first place from `low` up to `high` at which `isBefore` is false. */
function bisect(low: number, high: number, isBefore: (place: number) => boolean): number {
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isBefore(middle)) low = middle + 1;
    else high = middle;
  }
  return low;
}

class Cutter {
  private cursors: Cursor[];
  private batch: Slice[][];
  private readonly shareBytes: number;

  constructor(
    private readonly sides: readonly Side[],
    private readonly order: KeyOrder,
    private readonly mostRows: number,
  ) {
    this.cursors = sides.flatMap(({ runs }, side) => runs.map((run) => new Cursor(side, run)));
    this.batch = sides.map(() => []);
    this.shareBytes = Math.max(BUFFER_BYTES * 0.75, this.cursors.length * SLICE_BYTES);
  }

  async *batches(): AsyncGenerator<Batch> {
    for (const cursor of this.cursors) await cursor.turnPage();
    for (;;) {
      this.cursors = this.cursors.filter((cursor) => !cursor.ended);
      if (this.cursors.length === 0) break;
      const key = this.nextCut();
      for (const cursor of this.cursors) {
        const { page, at, fence } = cursor;
        const isBefore = (row: number) => this.order.compare(page, row, key, 0) < 0;
        if (isBefore(at)) this.batch[cursor.side].push(cursor.take(bisect(at + 1, fence, isBefore)));
      }
      if (this.batch.some((slices) => slices.length > 0)) yield this.flush();
      yield* this.takeEqual(key);
    }
    if (this.batch.some((slices) => slices.length > 0)) yield this.flush();
  }

  private flush(crowd?: Batch['crowd']): Batch {
    const sides = this.batch;
    this.batch = sides.map(() => []);
    return { sides, crowd };
  }

  /** How many of a page's rows make a share. A batch is one to three shares. */
  private shareOf({ rowCount, bytes }: Page): number {
    return Math.ceil(Math.min(this.mostRows / 3, (this.shareBytes * rowCount) / bytes.length));
  }

  /** A key with about a share of rows below it, and none of them unread. It moves the lowest fence on until it has. */
  private nextCut(): Page {
    const { cursors, order } = this;
    const advance = (cursor: Cursor, from: number) => {
      const share = this.shareOf(cursor.page);
      cursor.fence = Math.min(from + Math.ceil(share / cursors.length), cursor.page.rowCount - 1);
    };
    const highestFirst = (a: Cursor, b: Cursor) => order.compare(b.page, b.fence, a.page, a.fence);
    for (const cursor of cursors) advance(cursor, cursor.at - 1);
    const queue = cursors.toSorted(highestFirst);
    for (let counted = 0; ;) {
      const lowest = queue.pop() as Cursor;
      const { page, fence, side } = lowest;
      counted += Math.ceil(this.shareOf(page) / cursors.length) / this.shareOf(page);
      if (counted >= 1 || fence === page.rowCount - 1)
        return joinSlices(this.sides[side].schema, [page.slice(fence, fence + 1)]);
      advance(lowest, fence);
      queue.splice(
        bisect(0, queue.length, (place) => highestFirst(queue[place], lowest) < 0),
        0,
        lowest,
      );
    }
  }

  /** Takes the rows that have a key. Unless they are a crowd, they are left to begin the next batch. */
  private async *takeEqual(key: Page): AsyncGenerator<Batch> {
    let crowd = false;
    let shares = 0;
    for (const cursor of this.cursors) {
      const isEqual = (row: number) => this.order.compare(cursor.page, row, key, 0) === 0;
      while (!cursor.ended && isEqual(cursor.at)) {
        if (shares >= 1) {
          yield this.flush('more');
          [crowd, shares] = [true, 0];
        }
        const { page, at, side } = cursor;
        const share = this.shareOf(page);
        let slice = cursor.take(bisect(at + 1, Math.min(page.rowCount, at + Math.ceil(share * (1 - shares))), isEqual));
        shares += (slice.to - at) / share;
        const turns = slice.to === page.rowCount;
        if (turns) slice = joinSlices(this.sides[side].schema, [slice]).slice();
        this.batch[side].push(slice);
        if (turns) await cursor.turnPage();
      }
    }
    if (crowd) yield this.flush('last');
  }
}

/** The rows of sorted runs in batches, in the order of their keys. */
export function cutBatches(
  sides: readonly Side[],
  order: KeyOrder,
  mostRows = settings.bufferRows,
): AsyncGenerator<Batch> {
  return new Cutter(sides, order, mostRows).batches();
}
