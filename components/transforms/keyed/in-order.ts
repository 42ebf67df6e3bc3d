// From batches of keys and lines back to rows, at the head of a new segment.

import {
  type Batch,
  type BatchParcel,
  batchJobs,
  type Column,
  defineStep,
  ExternalSort,
  encodeKeys,
  type Flow,
  gatherRows,
  KeyOrder,
  type KeyRule,
  type Layout,
  type Parcel,
  type RowBuffer,
  Schema,
  sortedPage,
  type TextColumn,
  unpackBatch,
} from 'millrace/kernel';
import { columnsOfLines, linesOf } from '../../csv/index.js';
import { KEY, LINE } from './pages.js';

export const KEY_AND_LINE = new Schema([KEY, LINE]);

/** The rows of a batch in order; with `distinct`, the first of each key. */
export function inKeyOrder(page: RowBuffer, order = new KeyOrder(), distinct = false): RowBuffer {
  const sorted = order.sort(page.column(0) as TextColumn, page.rows);
  const opens = distinct ? sorted.opens() : undefined;
  return gatherRows(page, opens ? sorted.rows.filter((_, place) => opens[place]) : sorted.rows);
}

interface Options {
  rules: readonly KeyRule[];
  distinct: boolean;
}

const step = defineStep<Options, BatchParcel<number | undefined>>(
  import.meta.url,
  'inKeyOrder',
  ({ rules, distinct }, { schema }) => {
    const order = new KeyOrder(rules);
    return {
      badRows: false,
      run(batch) {
        const [all] = unpackBatch([KEY_AND_LINE], batch);
        const page = inKeyOrder(batch.meta.partial ? all.narrow(all.rows.subarray(0, 0)) : all, order, distinct);
        return page
          .withColumns(schema, columnsOfLines(page.column(1), schema.fields))
          .narrow(page.rows.subarray(0, batch.meta.extra));
      },
    };
  },
);

/** Sends the rows of batches to the output, in the order of their keys. */
export function sendInKeyOrder(
  flow: Flow,
  schema: Schema,
  batches: AsyncIterable<Batch>,
  rules: readonly KeyRule[] = [],
  { distinct = false, limit }: { distinct?: boolean; limit?: number } = {},
): Promise<void> {
  async function* asOneSide() {
    for await (const { sides, crowd } of batches) yield { sides: [sides.flat()], crowd };
  }
  async function* jobs() {
    let left = limit;
    for await (const job of batchJobs([KEY_AND_LINE], asOneSide(), distinct ? () => '' : undefined)) {
      yield { ...job, meta: { ...(job.meta as object), extra: left } };
      if (left !== undefined) left -= job.rowCount;
      if (left !== undefined && left <= 0) return;
    }
  }
  return flow.decode(step, { rules, distinct }, schema, jobs());
}

/** Rows as a page that is sorted by their ordinals. */
export function ordinalPage(buffer: RowBuffer, ordinals: Column): Parcel<Layout> {
  const keys = encodeKeys([ordinals], buffer.rows, buffer.size);
  return sortedPage(buffer.withColumns(KEY_AND_LINE, [keys, linesOf(buffer, [...buffer.columns.keys()])]));
}

/** Sends the rows of such pages to the output, in the order of their ordinals. */
export async function sendInFirstOrder(
  flow: Flow,
  schema: Schema,
  pages: AsyncIterable<Parcel<Layout>>,
): Promise<void> {
  const sorter = new ExternalSort(flow, [KEY_AND_LINE]);
  for await (const page of pages) await sorter.add(page);
  await sendInKeyOrder(flow, schema, sorter.batches());
}
