import {
  type ColumnTypes,
  checkOptions,
  currentControls,
  declaredFields,
  type Flow,
  inCurrentTask,
  MillraceError,
  quoted,
  type RowErrorOptions,
  type Schema,
  type SourceComponent,
  source,
  UsageError,
} from 'millrace/kernel';
import { sendRecords } from '../../csv/index.js';
import { type Access, accessTo, type Database } from '../database.js';
import type { Table, TableName } from '../dialect.js';
import { type Lease, schemaOf } from '../lease.js';
import { shownName, tableName } from '../names.js';
import { bareQuery, type SqlParams, textOfParams } from '../statements.js';
import { noteReader } from '../unit.js';
import {
  checkPartitioning,
  checkRange,
  type KeyRange,
  keyOf,
  type Partitioning,
  partitionsOf,
  rangesOf,
  within,
} from './partitions.js';
import { drained, readAll } from './readers.js';
import { Selection } from './selection.js';
import { checkWatermark, Watermark, type WatermarkOptions } from './watermark.js';

export type { KeyRange, Partitioning, WatermarkOptions };

/** Options of `sqlSource`. It needs a `table` or a `query`. */
export interface SqlSourceOptions extends RowErrorOptions {
  table?: string | TableName;
  /** The columns of the table to read; all by default. */
  columns?: readonly string[];
  query?: string;
  params?: SqlParams;
  /** Other types for some columns, by name. */
  types?: ColumnTypes;
  /** Reads on several connections at once. The rows then come in no order. */
  partitions?: Partitioning;
  /** Reads only one of the ranges that `keyRanges` gave. */
  range?: KeyRange;
  /** Reads only the rows that are past those of the last run. */
  watermark?: WatermarkOptions;
}

async function existingTable(lease: Lease, name: TableName): Promise<Table> {
  const table = await lease.describe(name);
  if (!table)
    throw new MillraceError(`${lease.name} has no table ${quoted(shownName(name))}. Check its name and schema.`);
  return table;
}

function retyped(schema: Schema, types: ColumnTypes = {}): Schema {
  const fields = [...schema.fields];
  for (const field of declaredFields(types))
    fields[schema.indexOf(field.name)] = { ...field, name: schema.field(field.name).name };
  return schema.withFields(fields);
}

/** Tells a query with its parameters from any other. */
async function digestOf({ query, params }: SqlSourceOptions): Promise<string> {
  const text = textOfParams([query, params]) as string;
  return (await import('node:crypto')).createHash('sha256').update(text).digest('hex').slice(0, 16);
}

const originOf = ({ pool }: Access, name?: TableName) =>
  name ? `${pool.name}#${shownName(name)}` : `The query on ${pool.name}`;

async function selected(lease: Lease, name: TableName | undefined, origin: string, options: SqlSourceOptions) {
  const { dialect } = lease;
  const table = name && (await existingTable(lease, name));
  const all = table
    ? Selection.ofTable(lease, table, origin, options.columns)
    : new Selection(dialect, bareQuery(options.query as string, dialect), options.params);
  return { table, all };
}

function nameIn(user: string, { table, query, columns, params }: SqlSourceOptions = {}): TableName | undefined {
  if ((table === undefined) === (query === undefined)) throw new UsageError(`${user} needs either a table or a query.`);
  if (table === undefined ? columns : params)
    throw new UsageError(`In ${user}, columns goes with a table, and params with a query.`);
  return table === undefined ? undefined : tableName(table);
}

async function read(flow: Flow, access: Access, name: TableName | undefined, options: SqlSourceOptions): Promise<void> {
  const ended = noteReader(flow, access);
  flow.afterwards(ended);
  const { dialect, pool } = access;
  const origin = originOf(access, name);
  const watermark =
    options.watermark &&
    (await Watermark.open(flow, options.watermark, name ? origin : `${pool.name} ${await digestOf(options)}`));

  const lease = await access.lease('read', flow.signal, { mayRunLong: !name });
  let finished = false;
  const stop = () => lease.end(!finished);
  // Stopping a statement would end a user's transaction, so there it is read to its end.
  if (!lease.nested) flow.signal.addEventListener('abort', stop);
  flow.afterwards(stop);
  if (!lease.nested && dialect.snapshot.begin) await lease.begin(dialect.snapshot.begin);

  const { table, all } = await selected(lease, name, origin, options);
  const { range } = options;
  let selection = range ? within(all, await keyOf(lease, all, range.column), range) : all;
  if (watermark) selection = await watermark.narrow(lease, selection);
  const parts =
    options.partitions && !lease.nested && dialect.snapshot.parallel
      ? await partitionsOf(lease, selection, options.partitions, table)
      : [selection];
  const { columns, records } = await readAll(
    flow,
    access,
    lease,
    parts.map((part) => part.statement()),
  );

  async function* untilEnded() {
    yield* records;
    finished = true;
    await lease.commit();
    ended();
  }
  const schema = retyped(schemaOf({ columns }, origin), options.types);
  // A transaction has one connection, which the flow's other sources and destinations need too.
  // And a file stays locked while a loop goes through its rows, though the loop may write to it.
  const mustEndFirst = lease.nested || (pool.file && !flow.run && currentControls());
  await sendRecords(flow, origin, schema, mustEndFirst ? await drained(flow, untilEnded()) : untilEnded());
  watermark?.advance();
}

/**
 * Reads a table, or the result of a query, with each value exact.
 *
 * @example sqlSource(db, { query: 'SELECT * FROM orders WHERE ordered_at >= @since', params: { since: '2024-01-01' } })
 */
export function sqlSource(database: Database, options: SqlSourceOptions): SourceComponent {
  const access = accessTo(database, 'sqlSource');
  const name = nameIn('sqlSource', options);
  const { partitions, range, watermark, types = {} } = options;
  declaredFields(types);
  if (partitions) checkPartitioning(partitions, name !== undefined);
  if (range) checkRange(range);
  if (watermark) checkWatermark(watermark);
  if (range && watermark && watermark.name === undefined)
    throw new UsageError('Each range needs a watermark of its own. Give the watermark a name that holds the range.');
  const optionNames = ['table', 'columns', 'query', 'params', 'types', 'partitions', 'range', 'watermark'];
  return source({ kind: 'sqlSource', options, optionNames }, (flow) => read(flow, access, name, options));
}

/**
 * Cuts a table or a query into `count` ranges of a number or a date, or fewer, which between them take every row once.
 * Each is plain data, for a loop or a child package to give to `sqlSource` as its `range`.
 *
 * @example await keyRanges(db, { table: 'orders', column: 'id', count: 16 })
 */
export async function keyRanges(
  database: Database,
  options: Pick<SqlSourceOptions, 'table' | 'query' | 'params'> & { column: string; count: number },
): Promise<KeyRange[]> {
  const access = accessTo(database, 'keyRanges');
  const name = nameIn('keyRanges', options);
  checkOptions('keyRanges', options, ['table', 'query', 'params', 'column', 'count']);
  const { column, count } = options;
  checkPartitioning({ column, count }, true);
  const cut = async (lease: Lease) => {
    const { all } = await selected(lease, name, originOf(access, name), options);
    return rangesOf(lease, all, await keyOf(lease, all, column), count);
  };
  const find = () => inCurrentTask((signal) => access.use('read', cut, signal, { mayRunLong: !name }));
  // As a task it is in the checkpoint. A table that has grown would be cut elsewhere, and its finished ranges read again.
  const source = name ? shownName(name) : `the query ${await digestOf(options)}`;
  return currentControls()?.task(`${count} ranges of ${column} in ${source} on ${access.pool.name}`, find) ?? find();
}
