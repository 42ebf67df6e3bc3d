// A lookup whose reference is past the budget. The input's rows wait in their order. Its keys are sorted beside the
// reference, and what they match is sorted back into that order.

import {
  allRows,
  type Batch,
  type BatchParcel,
  BUFFER_BYTES,
  batchJob,
  batchJobs,
  defineStep,
  ExternalSort,
  encodeKeys,
  type Flow,
  gatherRows,
  groupKeys,
  type Job,
  joinSlices,
  type KeyPart,
  keysOf,
  type Layout,
  Page,
  type Parcel,
  pack,
  rowsIn,
  Schema,
  type Slice,
  SpillQueue,
  settings,
  sortedPage,
  stackText,
  type TextColumn,
  unpackBatch,
} from 'millrace/kernel';
import { columnsOfLines, gatherLines, linesOf } from '../../csv/index.js';
import {
  type Bundle,
  bundle,
  inKeyOrder,
  KEY,
  KEY_AND_LINE,
  LINE,
  numbered,
  ORDINAL,
  ordinalsOf,
  pagesIn,
} from '../keyed/index.js';
import { type Addition, columnAdder } from './add-columns.js';
import { repeatedKey } from './table.js';

export const NUMBERED_KEY = new Schema([KEY, ORDINAL]);
const REFERENCE = new Schema([KEY, LINE, LINE]);
const LINES = new Schema([LINE]);

/** Delivers a page of keys and one of lines. Keys that cannot be read are reported later, in their turn among the misses. */
const split = defineStep<KeyPart[]>(import.meta.url, 'lookup.split', (key) => ({
  badRows: false,
  run(buffer, { deliver }) {
    const keys = buffer.withColumns(NUMBERED_KEY, [keysOf(buffer, key, () => {}), ordinalsOf(buffer)]);
    const lines = buffer.withColumns(LINES, [linesOf(buffer, [...buffer.columns.keys()])]);
    const { bytes, meta: pages } = bundle([sortedPage(keys), pack(lines)]);
    deliver({ bytes, meta: { pages, size: buffer.size } });
  },
}));

/** `extra` is the range of the input's rows to match, if not all. Every slice has the whole of the reference's side. */
type MatchParcel = BatchParcel<{ start: number; end: number } | undefined>;

const match = defineStep<{ width: number; uniqueKey?: string }, MatchParcel>(
  import.meta.url,
  'lookup.match',
  ({ width, uniqueKey }) => ({
    badRows: false,
    createSlicer({ bytes, meta }) {
      const { start, end } = meta.extra ?? { start: 0, end: meta.sides[1].layout.rowCount };
      return {
        // A batch with no input rows must still run, to check the reference's keys.
        rowCount: Math.max(1, end - start),
        slice: (from, to) => ({ bytes, meta: { ...meta, extra: { start: start + from, end: start + to } } }),
      };
    },
    run(batch, context) {
      const [reference, allInput] = unpackBatch([REFERENCE, NUMBERED_KEY], batch);
      const range = batch.meta.extra;
      const input = range ? gatherRows(allInput, allInput.rows.subarray(range.start, range.end)) : allInput;
      const keys = stackText(reference.column(0) as TextColumn, input.column(0) as TextColumn);
      const { of, firsts } = groupKeys(keys, allRows(keys.size));
      const repeat = reference.rows.find((row) => firsts[of[row]] !== row);
      if (uniqueKey !== undefined && repeat !== undefined) {
        const value = reference.column(2).text(repeat) as string;
        context.abandon(
          repeatedKey(reference.placeOf(repeat), reference.placeOf(firsts[of[repeat]]), uniqueKey, value),
        );
      }
      const found = of.subarray(reference.size).map((group) => (firsts[group] < reference.size ? firsts[group] : -1));
      const lines = gatherLines(reference.column(1), width, found);
      for (let row = 0; row < found.length; row++) if (found[row] < 0) lines.setNull(row);
      const ordinals = encodeKeys([input.column(1)], input.rows, input.size);
      context.deliver(sortedPage(input.withColumns(KEY_AND_LINE, [ordinals, lines])));
    },
  }),
);

const finish = defineStep<Addition, BatchParcel>(import.meta.url, 'lookup.finish', (addition, { schema }) => {
  const { outputs, add } = columnAdder(addition, schema);
  return {
    ...outputs,
    run(batch, context) {
      const [found, lines] = unpackBatch([KEY_AND_LINE, LINES], batch);
      const buffer = lines.withColumns(schema, columnsOfLines(lines.column(0), schema.fields));
      context.reportOn(buffer);
      if (addition.key.some((part) => part.as)) keysOf(buffer, addition.key, context.report);
      return add(buffer, inKeyOrder(found).column(1), context);
    },
  };
});

/** A job for each batch of what was found, with as many of the lines that wait. */
async function* withLines(batches: AsyncIterable<Batch>, waiting: SpillQueue<Layout>): AsyncGenerator<Job> {
  const schemas = [KEY_AND_LINE, LINES];
  yield batchJob(schemas, []);
  const pages = waiting.drain();
  let rest: Slice | undefined;
  for await (const { sides } of batches) {
    const lines: Slice[] = [];
    for (let wanted = rowsIn(sides[0]); wanted > 0;) {
      rest ??= new Page((await pages.next()).value).slice();
      const { page, from } = rest;
      const to = Math.min(page.rowCount, from + wanted);
      wanted -= to - from;
      // A page's memory is reused once the next is asked for.
      lines.push(wanted > 0 ? joinSlices(LINES, [rest]).slice() : page.slice(from, to));
      rest = to < page.rowCount ? page.slice(to) : undefined;
    }
    yield batchJob(schemas, [sides[0], lines]);
  }
}

/** `sorter` holds the reference as its first side, and has room for the input's keys as its second. */
export async function lookUpBySorting(
  flow: Flow,
  sorter: ExternalSort,
  input: Schema,
  addition: Addition,
  uniqueKey?: string,
): Promise<void> {
  const [number, waiting] = [numbered(1), new SpillQueue<Layout>()];
  flow.afterwards(() => waiting.close());
  const deliveries = flow.deliveries<KeyPart[], { pages: Bundle<Layout>; size: number }>(split, addition.key);
  // A batch of matches takes as many of the input's lines with it, so wide lines call for smaller batches.
  let maxBatchRows = settings.bufferRows;
  for await (const { bytes, meta } of deliveries) {
    const [keys, lines] = pagesIn(bytes, meta.pages) as Parcel<Layout>[];
    if (lines.meta.rowCount > 0) await waiting.push(lines, true);
    if (lines.bytes.length > BUFFER_BYTES / 2)
      maxBatchRows = Math.min(maxBatchRows, Math.ceil((4 * BUFFER_BYTES * lines.meta.rowCount) / lines.bytes.length));
    await sorter.add(number(keys, meta.size), 1);
  }
  flow.count('spilledBytes', waiting.spilled);

  const matched = new ExternalSort(flow, [KEY_AND_LINE]);
  const jobs = batchJobs(sorter.schemas, sorter.batches(), (side) => (side === 0 ? '' : undefined));
  for await (const page of flow.results(match, { width: addition.fields.length, uniqueKey }, jobs))
    await matched.add(page);
  await flow.decode(finish, addition, input, withLines(matched.batches(maxBatchRows), waiting));
}
