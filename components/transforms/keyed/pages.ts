// The step that ends the segment upstream of a keyed component. It turns a buffer into a page: each row's key, and
// its columns as lines.

import {
  BadRowError,
  type Column,
  countUp,
  dataType,
  defineStep,
  type Field,
  type Flow,
  joinSlices,
  KeyOrder,
  type KeyPart,
  keysOf,
  type Layout,
  NumberColumn,
  Page,
  type Parcel,
  pack,
  quoted,
  type ReportFault,
  type RowBuffer,
  Schema,
  scratch,
  sortedPage,
  unflagged,
} from 'millrace/kernel';
import { linesOf } from '../../csv/index.js';
import { united } from '../union-schema.js';
import { asTextRows } from './text-rows.js';

export const KEY: Field = { name: 'key', type: dataType('binary') };
export const LINE: Field = { name: 'line', type: dataType('string') };

/** A row's place in its input. */
export const ORDINAL: Field = { name: 'ordinal', type: dataType('float64') };

export interface PageOptions {
  key: KeyPart[];
  /** For each line, the places of its columns. */
  lines: number[][];
  /** The columns that the rows are put in first, which `lines` then refers to, and the place of each in the input. */
  into?: { fields: readonly Field[]; places: number[] };
  /** A key that holds a NULL is flagged as NULL, or its row is dropped. */
  nullKeys?: 'flag' | 'drop';
  /** Only so many rows are kept, those with the lowest keys. */
  most?: number;
  /** The rows are left as they came, and their order is checked. */
  presorted?: boolean;
  /** The columns of bad rows, if not the input's. `fatal` fails the run at one. */
  badRows?: { fields: readonly Field[]; places: number[] } | 'fatal';
}

export interface PageMeta extends Layout {
  /** For presorted rows, the first of all and the first that is out of order, with their keys. */
  suspects: { row: number; column: string; value: string | null }[];
}

export function pageSchema({ lines }: Pick<PageOptions, 'lines'>): Schema {
  return new Schema([KEY, ...lines.map(() => LINE)]);
}

/** The columns and values of a row's key, for a message. */
export function keyValue(
  buffer: RowBuffer,
  parts: readonly KeyPart[],
  row: number,
): { column: string; value: string | null } {
  const indexes = [...new Set(parts.map(({ index }) => index))];
  const texts = indexes.map((index) => buffer.column(index).text(row));
  return {
    column: indexes.map((index) => buffer.schema.fields[index].name).join(', '),
    value: texts.length === 1 ? texts[0] : texts.map((text) => text ?? 'NULL').join(', '),
  };
}

/** Each row's place in its buffer. */
export function ordinalsOf({ size }: RowBuffer): Column {
  return new NumberColumn(ORDINAL.type, [countUp(scratch.array(Float64Array, size))]);
}

const makePage = defineStep<PageOptions>(import.meta.url, 'makePage', (options) => {
  const { key, lines, into, nullKeys, presorted, badRows } = options;
  const order = new KeyOrder(key);
  const schema = pageSchema(options);
  const intoSchema = into && new Schema(into.fields);
  const badSchema = typeof badRows === 'object' ? new Schema(badRows.fields) : undefined;
  return {
    schema,
    badRows: badRows === 'fatal' ? false : badSchema,
    run(input, context) {
      let fatal = input.size;
      const report: ReportFault = (row, fault) => {
        if (badRows !== 'fatal') return context.report(row, fault);
        if (row >= fatal) return;
        fatal = row;
        context.abandon({ ...input.placeOf(row), ...fault });
      };
      if (badSchema && typeof badRows === 'object') context.reportOn(asTextRows(input, badSchema, badRows.places));
      const keys = keysOf(input, key, report, nullKeys !== undefined);
      let buffer = context.withoutBadRows(intoSchema ? united(input, intoSchema, into.places, report) : input);
      if (nullKeys === 'drop') buffer = buffer.narrow(unflagged(buffer.rows, keys.nulls));
      const columns = [keys, ...lines.map((indexes) => linesOf(buffer, indexes))];
      const page = buffer.withColumns(schema, columns);
      const { bytes, meta } = presorted ? pack(page) : sortedPage(page, order, options.most);
      const rows =
        presorted && page.rowCount > 0 ? [0, order.firstOutOfOrder(keys, page.rows)].filter((row) => row >= 0) : [];
      const suspects = rows.map((row) => ({ row, ...keyValue(input, key, page.rows[row]) }));
      context.deliver({ bytes, meta: { ...meta, suspects } });
    },
  };
});

/** The pages of an input. Each is good until the next is asked for. */
export function pagesOf(flow: Flow, input: string, options: PageOptions): AsyncGenerator<Parcel<PageMeta>> {
  return flow.deliveries(makePage, options, input);
}

/** Makes the ordinals in a column of each page count on from those of the page before. */
export function numbered(column: number): (page: Parcel<Layout>, size: number) => Page {
  let before = 0;
  return (parcel, size) => {
    const page = new Page(parcel);
    const ordinals = page.laneOf(column);
    for (let row = 0; row < ordinals.length; row++) ordinals[row] += before;
    before += size;
    return page;
  };
}

export const SORT_FIRST =
  'Put a sort before it. If the keys are codes that only look like numbers, such as 007 beside 7, declare them as strings.';

/** The pages of an input that is said to be in order. It fails at the first row that is not, with `remedy`. */
export function sortedRun(flow: Flow, input: string, options: PageOptions, remedy: string): AsyncIterable<Page> {
  const pages = pagesOf(flow, input, { ...options, presorted: true });
  const [order, schema] = [new KeyOrder(options.key), pageSchema(options)];
  return (async function* () {
    let last: Page | undefined;
    for await (const parcel of pages) {
      const page = new Page(parcel);
      if (page.rowCount === 0) continue;
      for (const { row, ...key } of parcel.meta.suspects) {
        if (row === 0 && !(last && order.compare(page, 0, last, 0) < 0)) continue;
        const { unit, line } = row === 0 ? (last as Page).placeOf(0) : page.placeOf(row - 1);
        const problem = `the input ${quoted(input)} is out of order, as this key belongs before that of ${unit} ${line}`;
        throw new BadRowError({ ...page.placeOf(row), ...key, problem, remedy, component: flow.name });
      }
      last = joinSlices(schema, [page.slice(page.rowCount - 1)]);
      yield page;
    }
  })();
}
