import { MillraceError, quoted } from 'millrace/kernel';
import type { Catalogue, Table, TableColumn, TableName } from '../dialect.js';
import { enclosed } from '../names.js';
import { columnOf, type Wire } from './types.js';

/** The server would cut a longer name without an error. */
const LONGEST_NAME = 63;

export function quote(name: string): string {
  if (Buffer.byteLength(name) > LONGEST_NAME)
    throw new MillraceError(
      `The name ${quoted(name)} is longer than the ${LONGEST_NAME} bytes that PostgreSQL keeps. Rename it.`,
    );
  return enclosed(name, '"');
}

export function nameOf({ schema, name }: TableName): string {
  return schema === undefined ? quote(name) : `${quote(schema)}.${quote(name)}`;
}

/** The exact name comes first, and then the one that an unquoted name would mean. */
const FIND = `
  SELECT c.oid::bigint AS oid, n.nspname AS schema, c.relname AS name, c.relkind IN ('r', 'p') AND NOT c.relrowsecurity AS plain
  FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
  WHERE lower(c.relname) = lower(@name) AND c.relkind IN ('r', 'p', 'v', 'm', 'f')
    AND CASE WHEN @schema::text IS NULL THEN pg_table_is_visible(c.oid) ELSE lower(n.nspname) = lower(@schema) END
  ORDER BY n.nspname = @schema DESC, c.relname = @name DESC, c.relname = lower(@name) DESC, c.relname`;

const COLUMNS = `
  SELECT a.attname AS name, format_type(a.atttypid, a.atttypmod) AS declared, format_type(base.oid, base.modifier) AS base,
    base.oid::bigint AS oid, base.modifier, a.attnotnull AS not_null, a.atthasdef OR t.typdefault IS NOT NULL AS has_default,
    a.attgenerated <> '' AS computed, pg_get_serial_sequence(@table, a.attname) IS NOT NULL AS identity
  FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid, LATERAL (SELECT
    CASE WHEN t.typtype = 'd' THEN t.typbasetype ELSE t.oid END AS oid,
    CASE WHEN t.typtype = 'd' THEN t.typtypmod ELSE a.atttypmod END AS modifier) base
  WHERE a.attrelid = @oid AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum`;

const DEPENDANTS = `
  SELECT n.nspname AS schema, c.relname AS name, k.confdeltype IN ('c', 'n', 'd') AS cascades
  FROM pg_constraint k JOIN pg_class c ON c.oid = k.conrelid JOIN pg_namespace n ON n.oid = c.relnamespace
  WHERE k.contype = 'f' AND k.confrelid = @oid`;

export async function describe(catalogue: Catalogue, { schema, name }: TableName): Promise<Table<Wire> | undefined> {
  const [found] = await catalogue.query(FIND, { name, schema: schema ?? null });
  if (!found) return undefined;
  const sql = nameOf(found as TableName);
  const columns = (await catalogue.query(COLUMNS, { oid: found.oid, table: sql })).map((row): TableColumn<Wire> => {
    const column = columnOf(row.name, Number(row.oid), row.modifier);
    const isText = column.wire === 'other' || column.wire.startsWith('json');
    return {
      ...column,
      sqlType: row.declared,
      notNull: row.not_null,
      hasDefault: row.has_default,
      identity: row.identity,
      computed: row.computed,
      direct: found.plain && column.wire !== 'other',
      stagedAs: isText ? 'text' : row.base,
    };
  });
  const dependants = await catalogue.query(DEPENDANTS, { oid: found.oid });
  return {
    sql,
    columns,
    dependants: dependants.map((row) => ({ sql: nameOf(row as TableName), cascades: row.cascades })),
  };
}

/** It only ever moves on, so a rollback need not undo it. */
export async function afterIdentity(catalogue: Catalogue, { sql }: Table, { name }: TableColumn): Promise<void> {
  await catalogue.query(
    `SELECT setval(id, highest) FROM (SELECT pg_get_serial_sequence(@table, @name)::regclass AS id, max(${quote(name)})::bigint AS highest FROM ${sql}) own
     JOIN pg_sequence ON seqrelid = id
     WHERE seqincrement > 0 AND highest <= seqmax AND CASE WHEN has_sequence_privilege(id, 'UPDATE') AND has_sequence_privilege(id, 'SELECT, USAGE')
       THEN highest > coalesce(pg_sequence_last_value(id), seqstart - 1) END`,
    { table: sql, name },
  );
}

const PARTITIONS = `
  WITH RECURSIVE family (oid) AS (
    SELECT @table::regclass::oid UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = family.oid)
  SELECT n.nspname AS schema, c.relname AS name
  FROM family JOIN pg_class c ON c.oid = family.oid JOIN pg_namespace n ON n.oid = c.relnamespace
  WHERE c.relkind IN ('r', 'f') ORDER BY c.relpages DESC, c.oid`;

export async function partitionsOf(catalogue: Catalogue, { sql }: Table): Promise<{ from: string }[]> {
  return (await catalogue.query(PARTITIONS, { table: sql })).map((row) => ({
    from: `ONLY ${nameOf(row as TableName)}`,
  }));
}
