import {
  type DataType,
  fieldFrom,
  type Row,
  type RowBuffer,
  rowObjects,
  type Schema,
  UsageError,
  type ValueOf,
} from 'millrace/kernel';
import { columnsRead } from './columns-read.js';

/** A JavaScript function of a row, with the type of what it returns. */
export class JsFunction {
  constructor(
    readonly type: DataType,
    private readonly compute: (row: Row) => unknown,
    readonly reads: readonly string[] | undefined,
    /** The user's own function, if `compute` wraps it. */
    private readonly written = compute,
  ) {}

  /** Checks the columns that it reads, and returns what gives its value at each row of a buffer, asked in order. */
  bind(schema: Schema): (buffer: RowBuffer) => () => unknown {
    const names = this.reads ?? columnsRead(this.written, schema.names);
    const indexes = names.map((name) => schema.indexOf(name));
    return (buffer) => {
      const columns = indexes.map((index) => buffer.column(index));
      let batch: Row[] = [];
      let next = 0;
      return () => {
        // Small batches of objects die young, which is what makes them cheap.
        if (next % BATCH_ROWS === 0) batch = rowObjects(names, columns, buffer.rows.subarray(next, next + BATCH_ROWS));
        return this.compute(batch[next++ % BATCH_ROWS]);
      };
    };
  }
}

export const BATCH_ROWS = 512;

/** What a function may return for a type: its JavaScript form, or anything whose text reads as one. */
type Returned<Type extends string> = ValueOf<Type> | string | number | bigint | Date | null | undefined;

/**
 * A column worked out by a JavaScript function, for `derivedColumn` or `filter`. It is called for each row in
 * order, on the main thread. `reads` names the columns that it needs, which spares making the others.
 *
 * @example derivedColumn({ label: js('string', (row) => labels[row.sku], { reads: ['sku'] }) })
 */
export function js<Type extends string, R = Row>(
  type: Type,
  compute: (row: R) => Returned<Type>,
  options: { reads?: readonly string[] } = {},
): JsFunction {
  if (typeof compute !== 'function')
    throw new UsageError("js() takes a type and a function: js('string', (row) => row.name).");
  return new JsFunction(fieldFrom('', type).type, compute as (row: Row) => unknown, options.reads);
}
