import { Block, Channel, copyBytes, type Flow, type Layout, Page, type Parcel, QueuedBlock } from 'millrace/kernel';
import type { Table, TableColumn } from '../dialect.js';
import type { Lease } from '../lease.js';
import { applyOrRefuse, faultOf, type Refusals } from './refusals.js';

/** A load that is under way. */
export interface Load {
  flow: Flow;
  lease: Lease;
  table: Table;
  columns: TableColumn[];
  pages: AsyncIterable<Parcel<unknown>>;
  refusals: Refusals;
}

const PAGES_AT_ONCE = 4;

/** The pages that have come while the server was busy with those before. Each list is good until the next is asked for. */
export async function* batchesOf(flow: Flow, pages: Load['pages']): AsyncGenerator<Page[]> {
  const waiting = new Channel<{ page: Page; queued: QueuedBlock }>();
  const fill = async () => {
    for await (const { bytes, meta } of pages as AsyncIterable<Parcel<Layout>>) {
      if (meta.rowCount === 0) continue;
      const block = Block.take(bytes.length);
      copyBytes(bytes, block.bytes);
      const page = new Page({ bytes: block.bytes.subarray(0, bytes.length), meta });
      await waiting.send({ page, queued: new QueuedBlock(block, flow.signal) }, 2 * PAGES_AT_ONCE);
      if (waiting.closed) return;
    }
  };
  fill().then(
    () => waiting.end(),
    (error) => waiting.fail(error),
  );
  try {
    while (await waiting.ready()) {
      const taken = waiting.take(PAGES_AT_ONCE);
      const blocks = taken.map(({ queued }) => queued.claim());
      // If the load fails, the driver may still be writing these to its socket, so they are then not reused.
      yield taken.map(({ page }) => page);
      for (const block of blocks) block.release();
    }
  } finally {
    waiting.cancel(undefined);
  }
}

/** Each page with the part of it that some rows of all the pages are. */
function* slicesOf(pages: readonly Page[], from: number, to: number) {
  let before = 0;
  for (const page of pages) {
    const slice = page.slice(Math.max(0, from - before), Math.min(page.rowCount, to - before));
    if (slice.from < slice.to) yield slice;
    before += page.rowCount;
  }
}

export function recordsOf(pages: readonly Page[], from = 0, to = Number.POSITIVE_INFINITY): Uint8Array[] {
  return [...slicesOf(pages, from, to)].map(({ page, from: first, to: last }) =>
    page.bytes.subarray(page.offsets[first], page.offsets[last]),
  );
}

/** Loads the rows straight into the table, some megabytes to a statement. */
export async function appendDirectly({ flow, lease, table, columns, pages, refusals }: Load): Promise<void> {
  for await (const batch of batchesOf(flow, pages)) {
    const load = async (from: number, to: number) => {
      await lease.use((session) => session.load(table.sql, columns, recordsOf(batch, from, to)));
      flow.count('inserted', to - from);
    };
    const rowCount = batch.reduce((sum, page) => sum + page.rowCount, 0);
    await applyOrRefuse(lease, 0, rowCount, load, (row, error) => {
      const [{ page, from }] = slicesOf(batch, row, row + 1);
      return refusals.add(page, from, faultOf(error));
    });
  }
}
