import type { TextColumn } from '../buffer/columns/index.js';
import { type Layout, type Parcel, pack } from '../buffer/pack.js';
import type { RowBuffer } from '../buffer/row-buffer.js';
import { type Field, Schema } from '../buffer/schema.js';
import type { Flow } from '../flow/component.js';
import { releaseMemory, reserveMemory } from '../flow/memory.js';
import { BUFFER_BYTES, settings } from '../flow/settings.js';
import { SpillQueue } from '../flow/spill-queue.js';
import { defineStep } from '../flow/step.js';
import { Arena } from './arena.js';
import { type BatchParcel, batchJobs, unpackBatch } from './batch-jobs.js';
import { type Batch, cutBatches, type Run } from './batches.js';
import { KeyOrder } from './key-order.js';
import type { KeyRule } from './key-plan.js';
import { Page, WIDE_OVERHEAD } from './page.js';

/** Past this many pages, cutting them all for each batch would cost more than merging them once more. */
const MOST_PAGES = 2048;
/** Each spilled run has a page in memory while it is read. Past this many, the rows that are held make way for those. */
const FEW_RUNS = 8;
/** Rows that can be combined are merged long before the budget is used up, for as long as that halves them. */
const FIRST_COMBINING = 32 << 20;
/** About what a page costs besides its bytes. */
const PAGE_OVERHEAD = 1024;

/** Packs rows in the order of their first column, which is their key; with `most`, only the first. */
export function sortedPage(buffer: RowBuffer, order: KeyOrder = new KeyOrder(), most?: number): Parcel<Layout> {
  return pack(buffer.narrow(order.sort(buffer.column(0) as TextColumn, buffer.rows).rows.subarray(0, most)));
}

const mergePages = defineStep<{ fields: readonly Field[]; rules: readonly KeyRule[] }, BatchParcel>(
  import.meta.url,
  'mergePages',
  ({ fields, rules }) => {
    const [schemas, order] = [[new Schema(fields)], new KeyOrder(rules)];
    return { badRows: false, run: (batch, { deliver }) => deliver(sortedPage(unpackBatch(schemas, batch)[0], order)) };
  },
);

/** Makes one sorted page of each batch. */
export type Merger = (batches: AsyncIterable<Batch>, schema: Schema) => AsyncIterable<Parcel<Layout>>;

interface Spilled {
  queue: SpillQueue<Layout>;
  /** How many times its rows have been merged. */
  level: number;
  bytes: number;
}

async function* pagesIn({ queue }: Spilled): AsyncGenerator<Page> {
  for await (const parcel of queue.drain()) yield new Page(parcel);
  await queue.close();
}

/**
 * A stable sort of any size, for one input or several sides. It is given pages that are each in order, and holds them
 * while the budget lasts; then it merges them into a run in a spill queue. A `combiner` merges rows
 * that have the same key into one as it goes. The sort is closed when the component's work ends.
 */
export class ExternalSort {
  private readonly arena = new Arena();
  private readonly sides: { schema: Schema; held: Page[]; spilled: Spilled[] }[];
  private readonly queues = new Set<SpillQueue<Layout>>();
  private readonly merger: Merger;
  private heldBytes = 0;
  /** What it has taken from the budget for the pages that it reads. */
  private reading = 0;
  private combineAt: number;
  private closed = false;

  constructor(
    private readonly flow: Flow,
    readonly schemas: readonly Schema[],
    private readonly order = new KeyOrder(),
    private readonly combiner?: Merger,
  ) {
    this.sides = schemas.map((schema) => ({ schema, held: [], spilled: [] }));
    this.merger =
      combiner ??
      ((batches, schema) =>
        flow.results(mergePages, { fields: schema.fields, rules: order.rules }, batchJobs([schema], batches)));
    this.combineAt = combiner ? FIRST_COMBINING : Number.POSITIVE_INFINITY;
    flow.afterwards(() => {
      releaseMemory(this.reading);
      return this.close();
    });
  }

  /** Takes a copy of a page. */
  async add({ bytes, meta }: Parcel<Layout>, side = 0): Promise<void> {
    if (meta.rowCount === 0 || this.closed) return;
    const overhead = meta.columns.reduce((sum, { wide }) => sum + WIDE_OVERHEAD * (wide?.length ?? 0), PAGE_OVERHEAD);
    const { held } = this.sides[side];
    const kept = this.arena.keep(bytes, overhead);
    held.push(new Page({ bytes: kept ?? bytes, meta }));
    this.heldBytes += bytes.length + overhead;
    if (!kept || this.heldBytes >= this.combineAt) await this.spill();
  }

  /** The pages of a side as they were added, unless some have been merged. */
  pages(side = 0): readonly Page[] | undefined {
    return this.sides[side].spilled.length === 0 ? this.sides[side].held : undefined;
  }

  /** All the rows in order, once. */
  async *batches(mostRows?: number): AsyncGenerator<Batch> {
    if (this.sides.some(({ held, spilled }) => held.length > MOST_PAGES || spilled.length > FEW_RUNS)) {
      await this.spill();
      this.arena.close();
      this.reserveToRead(this.sides.reduce((sum, { spilled }) => sum + spilled.length, 0));
    }
    const sides = this.sides.map(({ schema, held, spilled }) => ({
      schema,
      runs: [...spilled.map(pagesIn), ...this.runsOf(held)],
    }));
    yield* cutBatches(sides, this.order, mostRows);
    await this.close();
  }

  async close(): Promise<void> {
    this.closed = true;
    this.arena.close();
    for (const side of this.sides) side.held = [];
    await Promise.all([...this.queues].map((queue) => queue.close()));
  }

  /** The blocks that runs are read into stay in their pool, so a later sort of the same component must do with less. */
  private reserveToRead(runs: number): void {
    const wanted = Math.min(runs * BUFFER_BYTES, Math.floor(settings.memory / 3));
    if (this.closed || wanted <= this.reading) return;
    reserveMemory(wanted - this.reading, true);
    this.reading = wanted;
  }

  /** Pages that follow on from one another are one run, so input that is in order needs no merging. */
  private runsOf(pages: readonly Page[]): Page[][] {
    const runs: Page[][] = [];
    for (const [index, page] of pages.entries()) {
      const before = pages[index - 1];
      const sign = before ? this.order.compare(before, before.rowCount - 1, page, 0) : 1;
      if (sign < 0 || (sign === 0 && !this.combiner)) runs[runs.length - 1].push(page);
      else runs.push([page]);
    }
    return runs;
  }

  private async spill(): Promise<void> {
    // Each run that is merged has a page in memory.
    const mostRuns = Math.max(8, Math.min(64, Math.floor(settings.memory / (3 * BUFFER_BYTES))));
    let mergedBytes = 0;
    for (const { schema, held, spilled } of this.sides) {
      while (held.length > 0) {
        const run = await this.merge(schema, this.runsOf(held.splice(0, MOST_PAGES)), 1);
        mergedBytes += run.bytes;
        spilled.push(run);
        for (let level = 1; spilled.at(-mostRuns)?.level === level; level++) {
          this.reserveToRead(mostRuns);
          spilled.push(await this.merge(schema, spilled.splice(-mostRuns).map(pagesIn), level + 1));
        }
      }
    }
    if (mergedBytes > this.heldBytes / 2) this.combineAt *= 16;
    this.arena.empty();
    this.heldBytes = 0;
  }

  private async merge(schema: Schema, runs: readonly Run[], level: number): Promise<Spilled> {
    const queue = new SpillQueue<Layout>(Number.POSITIVE_INFINITY);
    this.queues.add(queue);
    let bytes = 0;
    for await (const page of runs.length === 1
      ? runs[0]
      : this.merger(cutBatches([{ schema, runs }], this.order), schema)) {
      if (page.meta.rowCount > 0 && !this.closed) await queue.push(page, true);
      bytes += page.bytes.length;
    }
    this.flow.count('spilledBytes', queue.spilled);
    return { queue, level, bytes };
  }
}
