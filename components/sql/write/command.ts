import {
  columnValues,
  type DestinationComponent,
  destination,
  type Flow,
  isText,
  Page,
  parcelOf,
  type RowErrorOptions,
  UsageError,
} from 'millrace/kernel';
import { type Access, accessTo, type Database } from '../database.js';
import type { Statement } from '../dialect.js';
import { type Known, templatesOf } from '../statements.js';
import { unitOf } from '../unit.js';
import { holdRows } from './hold.js';
import { applyOrRefuse, faultOf, Refusals } from './refusals.js';

/** Options of `sqlCommand`. */
export interface SqlCommandOptions extends RowErrorOptions {
  /** The columns for `?` or `$1`, in order. Without it, `@name` and `:name` are the columns of those names. */
  reads?: readonly string[];
}

const ROWS_PER_BATCH = 1000;

function runForEachRow(flow: Flow, access: Access, sql: string, reads: readonly string[] | undefined): Promise<void> {
  const { dialect } = access;
  const unit = unitOf(flow, access);
  const writer = { name: flow.name, table: Promise.resolve(undefined) };
  return unit.enlist(flow, writer, async () => {
    const { schema } = await flow.peek();
    const placeOf = (key: string | number) => {
      if (typeof key === 'string') return schema.find(key);
      if (reads?.[key] === undefined)
        throw new UsageError(`The statement has a parameter ${key + 1}, but reads names no column for it.`);
      return schema.indexOf(reads[key]);
    };
    const known: Known = (key) => {
      const type = schema.fields[placeOf(key)]?.type;
      const isPlain = !type || isText(type) || type.kind === 'numeric';
      return type && { sqlType: isPlain ? undefined : dialect.typeFor(type, { longest: 0, scale: 0, isKey: false }) };
    };
    const templates = templatesOf(sql, dialect, known, reads !== undefined);
    const buffers = unit.isContended ? (await holdRows(flow, schema)).buffers() : flow.buffers();

    await unit.inTurn(flow, writer, schema, (lease) => {
      const refusals = new Refusals(flow, schema, 0);
      const runAll = async () => {
        for await (const buffer of buffers) {
          const columns = templates.map(({ keys }) =>
            keys.map((key) => columnValues(buffer.column(placeOf(key)), buffer.rows)),
          );
          const run = async (from: number, to: number) => {
            let changed = 0;
            for (let first = from; first < to; first += ROWS_PER_BATCH) {
              const statements: Statement[] = [];
              for (let row = first; row < Math.min(to, first + ROWS_PER_BATCH); row++)
                for (const [index, { sql: text }] of templates.entries())
                  statements.push({ sql: text, values: columns[index].map((values) => values[row]) });
              changed += await lease.runAll(statements);
            }
            flow.count('changed', changed);
          };
          await applyOrRefuse(lease, 0, buffer.rowCount, run, (row, error) =>
            refusals.add(new Page(parcelOf(buffer)), row, faultOf(error)),
          );
        }
      };
      return refusals.during(runAll());
    });
  });
}

/**
 * Runs a statement for each row, in the run's transaction. For many rows, the mode `merge` of `sqlDestination` is far faster.
 *
 * @example sqlCommand(db, 'UPDATE customers SET email = @email WHERE customer_id = @customer_id')
 */
export function sqlCommand(database: Database, sql: string, options: SqlCommandOptions = {}): DestinationComponent {
  const access = accessTo(database, 'sqlCommand');
  if (templatesOf(sql, access.dialect, undefined).length === 0) throw new UsageError('sqlCommand needs a statement.');
  return destination({ kind: 'sqlCommand', options, optionNames: ['reads'] }, (flow) =>
    runForEachRow(flow, access, sql, options.reads),
  );
}
