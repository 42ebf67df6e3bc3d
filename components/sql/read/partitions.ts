// Conditions that share the rows out. Between them they take every row once, whatever its key is or becomes.

import {
  checkOptions,
  evaluate,
  familyOf,
  MillraceError,
  oneOf,
  quoted,
  typeName,
  UsageError,
  wholeNumber,
} from 'millrace/kernel';
import type { Table } from '../dialect.js';
import type { Lease } from '../lease.js';
import type { Selection } from './selection.js';

/** By ranges of a number or a date (the default), by the remainder of an integer, or by the table's own partitions. */
export type Partitioning = { by?: 'range' | 'modulo'; column: string; count: number } | { by: 'server' };

/** The rows whose key is at least `from` and below `to`. An end that is null is open, and an open `from` takes NULL keys. */
export type KeyRange = {
  column: string;
  from: string | number | bigint | null;
  to: string | number | bigint | null;
};

const MOST_PARTITIONS = 1024;

export function checkPartitioning(partitioning: Partitioning, ofTable: boolean): void {
  oneOf('partitions.by', partitioning.by ?? 'range', ['range', 'modulo', 'server']);
  checkOptions('partitions', partitioning, partitioning.by === 'server' ? ['by'] : ['by', 'column', 'count']);
  if (partitioning.by === 'server') {
    if (!ofTable) throw new UsageError("Only a table has the server's own partitions. Partition a query by a column.");
  } else if (typeof partitioning.column !== 'string')
    throw new UsageError("partitions needs a column: { column: 'id', count: 4 }.");
  else if (wholeNumber('partitions.count', partitioning.count, 1) > MOST_PARTITIONS)
    throw new UsageError(`partitions.count may be ${MOST_PARTITIONS} at most.`);
}

/** Whole numbers that cut a range into about equal parts. */
function cutsBetween(low: bigint, high: bigint, count: number): bigint[] {
  const cuts = Array.from(
    { length: count - 1 },
    (_, index) => low + ((high - low + 1n) * BigInt(index + 1)) / BigInt(count),
  );
  return [...new Set(cuts)].filter((cut) => cut > low);
}

const FIRST_DAY = '(DT_DBDATE)"0001-01-01"';

function boundsBetween(low: string, high: string, count: number, dates: boolean): string[] {
  const patterns = dates ? /^\d{4}-\d\d-\d\d/ : /^-?\d+/;
  const [first, last] = [low, high].map((text) => patterns.exec(text)?.[0]);
  if (first === undefined || last === undefined) return [];
  if (!dates) return cutsBetween(BigInt(first), BigInt(last), count).map(String);
  const dayOf = (date: string) =>
    BigInt(evaluate(`DATEDIFF("day", ${FIRST_DAY}, (DT_DBDATE)@date)`, { variables: { date } }).text as string);
  const dateOf = (day: bigint) =>
    evaluate(`(DT_DBDATE)DATEADD("day", @day, ${FIRST_DAY})`, { variables: { day: Number(day) } }).text;
  return cutsBetween(dayOf(first), dayOf(last), count).map((day) => dateOf(day) as string);
}

interface Key {
  name: string;
  sql: string;
  dates: boolean;
}

export async function keyOf(lease: Lease, all: Selection, column: string, by = 'range'): Promise<Key> {
  const { sql, type, name } = await all.column(lease, column);
  const family = familyOf(type);
  const dates = family === 'temporal' && type.kind !== 'time';
  if (family === 'integer' || (by === 'range' && (dates || family === 'decimal' || family === 'float')))
    return { name, sql, dates };
  const needed = by === 'modulo' ? 'an integer' : 'a number or a date';
  throw new MillraceError(
    `Partitions by ${by} need ${needed}, but column ${quoted(name)} is ${typeName(type)}. Choose another.`,
  );
}

export async function rangesOf(
  lease: Lease,
  all: Selection,
  { name: column, sql, dates }: Key,
  count: number,
): Promise<KeyRange[]> {
  const { low, high } = await all.bounds(lease, sql);
  const cuts = low === null ? [] : boundsBetween(low, high, count, dates);
  return [null, ...cuts].map((from, index) => ({ column, from, to: cuts[index] ?? null }));
}

export function checkRange(range: KeyRange): void {
  checkOptions('range', range, ['column', 'from', 'to']);
  const isBound = (bound: unknown) => bound === null || /^(?:-?\d+|\d{4}-\d\d-\d\d)$/.test(String(bound));
  if (typeof range.column !== 'string' || !isBound(range.from) || !isBound(range.to))
    throw new UsageError('A range is { column, from, to }, where each end is a whole number, a date or null.');
}

/** Its ends hold only digits, so they can be written into the SQL, which lets PostgreSQL use COPY. */
export function within(all: Selection, { sql: key, dates }: Key, { from, to }: KeyRange): Selection {
  const literal = (bound: string | number | bigint) => (dates || /\d-/.test(String(bound)) ? `'${bound}'` : bound);
  const below = to === null ? '' : `${key} < ${literal(to)}`;
  if (from === null) return all.where(() => below && `${below} OR ${key} IS NULL`);
  return all.where(() => `${key} >= ${literal(from)}${below && ` AND ${below}`}`);
}

export async function partitionsOf(
  lease: Lease,
  all: Selection,
  partitioning: Partitioning,
  table?: Table,
): Promise<Selection[]> {
  if (partitioning.by === 'server') {
    const parts = (await lease.dialect.partitionsOf?.(lease, table as Table)) ?? [];
    return parts.length > 0 ? parts.map(({ from, where = '' }) => all.where(() => where, from)) : [all];
  }
  const { by = 'range', column, count } = partitioning;
  const key = await keyOf(lease, all, column, by);
  if (by === 'range') return (await rangesOf(lease, all, key, count)).map((range) => within(all, key, range));
  const remainders = Array.from({ length: count }, (_, remainder) => `ABS(${key.sql} % ${count}) = ${remainder}`);
  return remainders.map((condition, index) =>
    all.where(() => (index === 0 ? `${condition} OR ${key.sql} IS NULL` : condition)),
  );
}
