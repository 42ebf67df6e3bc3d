import {
  asynchronous,
  batchJobs,
  ExternalSort,
  type Flow,
  joinSlices,
  KeyOrder,
  type Page,
  quoted,
  type RowErrorOptions,
  settings,
  type TransformComponent,
  UsageError,
} from 'millrace/kernel';
import { columnNames, numbered, sendInFirstOrder } from '../keyed/index.js';
import { CELLS, type CellOptions, type CellsMeta, LABEL_COLUMN, makeCells, ORDINAL_COLUMN, spread } from './steps.js';

/** Options of `pivot`. */
export interface PivotOptions extends RowErrorOptions {
  /** The column whose values name the new columns. */
  nameFrom: string;
  /** The column whose values fill them. */
  valueFrom: string;
  /** The columns that make a row. By default, all the others. */
  groupBy?: string | readonly string[];
  /** More columns to give, each with its value in the first row of the group. */
  keep?: readonly string[];
  /** The values of `nameFrom` that become columns, or `{ value: 'column' }`. By default all, in order of first appearance. */
  columns?: readonly string[] | Readonly<Record<string, string>>;
}

/** More than this is surely the wrong `nameFrom`, and is as many as a spreadsheet has. */
const MOST_COLUMNS = 16_384;
/** About how many cells one job may fill. */
const MOST_CELLS = 1 << 21;

function renumber(labels: Float64Array, numbers: Float64Array): void {
  for (let row = 0; row < labels.length; row++) labels[row] = numbers[labels[row] | 0];
}

async function pivotRows(flow: Flow, given: [string, string][] | undefined, options: PivotOptions): Promise<void> {
  const { schema: input } = await flow.peek();
  const [label, value] = [options.nameFrom, options.valueFrom].map((name) => input.indexOf(name));
  const placesOf = (names: string | readonly string[]) => [names].flat().map((name) => input.indexOf(name));
  const keep = placesOf(options.keep ?? []);
  const group =
    options.groupBy === undefined
      ? [...input.fields.keys()].filter((index) => ![label, value, ...keep].includes(index))
      : placesOf(options.groupBy);

  const kept = [...group, ...keep];
  const shown = flow.showsBadRows ? [...input.fields.keys()] : [];

  const names = new Map(given);
  const numbers = new Map([...names.keys()].map((text, number) => [text, number]));
  const sorter = new ExternalSort(flow, [CELLS]);
  const [number, order] = [numbered(ORDINAL_COLUMN), new KeyOrder()];
  let inOrder = true;
  let last: Page | undefined;
  const cells = { group, kept, label, value, shown, known: given && [...names.keys()] };
  for await (const parcel of flow.deliveries<CellOptions, CellsMeta>(makeCells, cells)) {
    const { labels, size, wereInOrder } = parcel.meta;
    for (const found of given ? [] : labels) if (!numbers.has(found)) numbers.set(found, numbers.size);
    if (numbers.size > MOST_COLUMNS)
      throw input.error(
        `column ${quoted(input.names[label])} has over ${MOST_COLUMNS} different values, too many to pivot on. Check nameFrom.`,
      );
    const page = number(parcel, size);
    if (page.rowCount === 0) continue;
    renumber(
      page.laneOf(LABEL_COLUMN),
      Float64Array.from(labels, (text) => numbers.get(text) ?? -1),
    );
    inOrder &&= wereInOrder && !(last && order.compare(page, 0, last, 0) < 0);
    if (inOrder) last = joinSlices(CELLS, [page.slice(page.rowCount - 1)]);
    await sorter.add(page);
  }

  const { type } = input.fields[value];
  const schema = input.withFields([
    ...kept.map((index) => input.fields[index]),
    ...[...numbers.keys()].map((text) => ({ name: names.get(text) ?? text, type })),
  ]);
  const batches = sorter.batches(Math.min(settings.bufferRows, Math.ceil(MOST_CELLS / (numbers.size + 1))));
  const jobs = batchJobs([CELLS], batches, (_, page, row) => String(page.laneOf(LABEL_COLUMN)[row]));
  const shape = {
    output: schema.fields,
    shown: shown.map((index) => input.fields[index]),
    keptCount: kept.length,
    labelName: input.names[label],
    labels: [...numbers.keys()],
    inOrder,
  };
  if (inOrder) await flow.decode(spread, shape, schema, jobs);
  else await sendInFirstOrder(flow, schema, flow.results(spread, shape, jobs));
}

/**
 * Gives one row for each group, in order of first appearance, with a column for each value of `nameFrom`. The input
 * may be in any order. A second value for the same cell is a bad row.
 *
 * @example pivot({ groupBy: ['product'], nameFrom: 'month', valueFrom: 'amount' })
 */
export function pivot(options: PivotOptions): TransformComponent {
  if (typeof options?.nameFrom !== 'string' || typeof options.valueFrom !== 'string')
    throw new UsageError("pivot needs two columns: pivot({ nameFrom: 'month', valueFrom: 'amount' }).");
  const { columns, groupBy = [], keep = [] } = options;
  columnNames('groupBy', groupBy);
  columnNames('keep', keep);
  if (columns !== undefined && typeof columns !== 'object')
    throw new UsageError('columns must be a list of the values that become columns.');
  const given = Array.isArray(columns)
    ? columns.map((name): [string, string] => [String(name), String(name)])
    : columns && Object.entries(columns);
  const optionNames = ['nameFrom', 'valueFrom', 'groupBy', 'keep', 'columns'];
  return asynchronous({ kind: 'pivot', options, optionNames, reorders: true, blocking: 'blocking' }, (flow) =>
    pivotRows(flow, given, options),
  );
}
