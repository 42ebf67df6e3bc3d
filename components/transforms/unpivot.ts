import {
  allRows,
  asynchronous,
  type BatchParcel,
  batchJob,
  blankColumn,
  type Column,
  type ComponentOptions,
  convertColumn,
  copyValues,
  dataType,
  defineStep,
  type Field,
  type Flow,
  gatherRows,
  type Job,
  Page,
  parcelOf,
  quoted,
  repeatedText,
  Schema,
  scratch,
  settings,
  type TransformComponent,
  typeName,
  UsageError,
  unflagged,
  unpackBatch,
} from 'millrace/kernel';
import { columnNames } from './keyed/index.js';
import { losslessType } from './union-schema.js';

/** Options of `unpivot`. */
export interface UnpivotOptions extends ComponentOptions {
  /** The columns that become rows, or `{ column: 'label' }`. */
  columns: readonly string[] | Readonly<Record<string, string>>;
  /** The new column that says which of those a row is from; `name` by default. */
  nameTo?: string;
  /** The new column of their values; `value` by default. */
  valueTo?: string;
  /** Gives a row for a NULL too. */
  keepNulls?: boolean;
}

/** The values of one job's output, over all its columns. */
const MAX_JOB_VALUES = 1 << 20;

interface Shape {
  input: readonly Field[];
  cells: [index: number, label: string][];
  keepNulls: boolean;
}

const step = defineStep<Shape, BatchParcel>(import.meta.url, 'unpivot', ({ input, cells, keepNulls }, { schema }) => {
  const schemas = [new Schema(input)];
  const kept = [...input.keys()].filter((index) => !cells.some(([cell]) => cell === index));
  return {
    badRows: false,
    run(batch) {
      const [buffer] = unpackBatch(schemas, batch);
      const size = buffer.size * cells.length;
      const from = scratch.array(Int32Array, size);
      const [labels, values] = schema.fields.slice(-2).map(({ type }): Column => blankColumn(type, size));
      for (const [turn, [index, label]] of cells.entries()) {
        const to = scratch.array(Int32Array, buffer.size);
        for (let row = 0; row < to.length; row++) {
          to[row] = row * cells.length + turn;
          from[to[row]] = row;
        }
        copyValues(repeatedText(label, buffer.size), buffer.rows, labels, to);
        copyValues(
          convertColumn(buffer.column(index), buffer.rows, values.type, () => {}),
          buffer.rows,
          values,
          to,
        );
      }
      const repeated = gatherRows(buffer, from);
      const rows = repeated.withColumns(schema, [...kept.map((index) => repeated.columns[index]), labels, values]);
      return keepNulls ? rows : rows.narrow(unflagged(allRows(size), values.nulls));
    },
  };
});

async function unpivotRows(
  flow: Flow,
  labels: readonly [string, string | undefined][],
  options: UnpivotOptions,
): Promise<void> {
  const { nameTo = 'name', valueTo = 'value', keepNulls = false } = options;
  const { schema: input } = await flow.peek();
  const cells = labels.map(([name, label]): Shape['cells'][number] => [
    input.indexOf(name),
    label ?? input.field(name).name,
  ]);
  const type = cells.reduce((before, [index]) => {
    const { name, type: own } = input.fields[index];
    const both = losslessType(before, own);
    if (both) return both;
    throw input.error(
      `column ${quoted(name)} is ${typeName(own)} and those before it ${typeName(before)}, and no type holds both exactly. Convert them first.`,
    );
  }, input.fields[cells[0][0]].type);
  const kept = input.fields.filter((_, index) => !cells.some(([cell]) => cell === index));
  const schema = input.withFields([...kept, { name: nameTo, type: dataType('string') }, { name: valueTo, type }]);

  async function* jobs(): AsyncGenerator<Job> {
    yield batchJob([input], []);
    const most = Math.ceil(Math.min(settings.bufferRows, MAX_JOB_VALUES / schema.fields.length) / cells.length);
    for await (const buffer of flow.buffers()) {
      const page = new Page(parcelOf(buffer));
      for (let from = 0; from < page.rowCount; from += most) {
        const job = batchJob([input], [[page.slice(from, Math.min(from + most, page.rowCount))]]);
        yield { ...job, rowCount: job.rowCount * cells.length };
      }
    }
  }
  await flow.decode(step, { input: input.fields, cells, keepNulls }, schema, jobs());
}

/**
 * Turns some columns of each row into a row each, which has the other columns, a label and the value.
 *
 * @example unpivot({ columns: ['jan', 'feb', 'mar'], nameTo: 'month', valueTo: 'amount' })
 */
export function unpivot(options: UnpivotOptions): TransformComponent {
  const { columns = [] } = options ?? {};
  const labels = Array.isArray(columns)
    ? columns.map((name): [string, undefined] => [name, undefined])
    : Object.entries(columns);
  if (typeof columns !== 'object' || columnNames('columns', Object.values(columns)).length === 0)
    throw new UsageError("unpivot needs the columns that become rows: unpivot({ columns: ['jan', 'feb'] }).");
  const optionNames = ['columns', 'nameTo', 'valueTo', 'keepNulls'];
  return asynchronous({ kind: step.name, options, optionNames }, (flow) => unpivotRows(flow, labels, options));
}
