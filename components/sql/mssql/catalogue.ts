import type { Catalogue, ResultColumn, Session, Table, TableColumn, TableName } from '../dialect.js';
import { enclosed, named } from '../names.js';
import { NO_LENGTH } from './tokens.js';
import { sqlTypeOf, type Wire } from './types.js';

export const quote = (name: string): string => enclosed(name, '[', ']');

export function nameOf({ schema, name }: TableName): string {
  return schema === undefined ? quote(name) : `${quote(schema)}.${quote(name)}`;
}

const COLUMNS = `
  SELECT s.name AS table_schema, o.name AS table_name, c.name, c.is_nullable, c.is_identity, c.is_computed, c.default_object_id,
    c.collation_name, TYPE_NAME(c.user_type_id) AS type_name
  FROM sys.columns c JOIN sys.objects o ON o.object_id = c.object_id JOIN sys.schemas s ON s.schema_id = o.schema_id
  WHERE c.object_id = OBJECT_ID(@table)`;

const DEPENDANTS = `
  SELECT s.name AS table_schema, o.name AS table_name, k.delete_referential_action AS on_delete
  FROM sys.foreign_keys k JOIN sys.objects o ON o.object_id = k.parent_object_id JOIN sys.schemas s ON s.schema_id = o.schema_id
  WHERE k.referenced_object_id = OBJECT_ID(@table)`;

const tableOf = (row: Record<string, string>) => nameOf({ schema: row.table_schema, name: row.table_name });

/** Types that a bulk load is not given as they are, and what they are staged as. */
const STAGED_KINDS: Record<string, string> = {
  text: 'varchar',
  ntext: 'nvarchar',
  xml: 'nvarchar',
  variant: 'nvarchar',
  image: 'varbinary',
  udt: 'varbinary',
};

export async function describe(
  catalogue: Catalogue,
  name: TableName,
  session: Session,
): Promise<Table<Wire> | undefined> {
  const rows = await catalogue.query(COLUMNS, { table: nameOf(name) });
  if (rows.length === 0) return undefined;
  const sql = tableOf(rows[0]);
  // The types come from an empty result, as that has each collation's bytes. It does not tell NULL or identity truly.
  const empty = await session.read({ sql: `SELECT TOP 0 * FROM ${sql}` }, false);
  for await (const _ of empty.records);
  const columns = (empty.columns as (ResultColumn & { wire: Wire })[]).map((column): TableColumn<Wire> => {
    const row = named(rows as { name: string }[], column.name) as (typeof rows)[number];
    const stagedKind = STAGED_KINDS[column.wire.kind];
    const collationName =
      column.wire.collation && /^\w+$/.test(row.collation_name ?? '') ? row.collation_name : undefined;
    const wire = {
      ...column.wire,
      collationName,
      nullable: Boolean(row.is_nullable),
      ...(stagedKind && { kind: stagedKind, length: NO_LENGTH }),
    };
    return {
      ...column,
      sqlType: column.wire.kind === 'variant' ? 'sql_variant' : column.sqlType,
      wire,
      notNull: !row.is_nullable,
      hasDefault: Number(row.default_object_id) !== 0,
      identity: Boolean(row.is_identity),
      computed: Boolean(row.is_computed) || ['timestamp', 'rowversion'].includes(row.type_name),
      // IDENTITY_INSERT is the documented way to keep such values.
      direct: !stagedKind && !row.is_identity,
      stagedAs: declarationOf(wire),
    };
  });
  const dependants = await catalogue.query(DEPENDANTS, { table: sql });
  return {
    sql,
    columns,
    dependants: dependants.map((row) => ({ sql: tableOf(row), cascades: Number(row.on_delete) !== 0 })),
  };
}

export function declarationOf(wire: Wire): string {
  return sqlTypeOf(wire) + (wire.collationName ? ` COLLATE ${wire.collationName}` : '');
}

const PARTITIONING = `
  SELECT f.name AS function_name, f.fanout, c.name AS column_name
  FROM sys.indexes i JOIN sys.partition_schemes s ON s.data_space_id = i.data_space_id
    JOIN sys.partition_functions f ON f.function_id = s.function_id
    JOIN sys.index_columns k ON k.object_id = i.object_id AND k.index_id = i.index_id AND k.partition_ordinal = 1
    JOIN sys.columns c ON c.object_id = k.object_id AND c.column_id = k.column_id
  WHERE i.object_id = OBJECT_ID(@table) AND i.index_id <= 1`;

export async function partitionsOf(catalogue: Catalogue, { sql }: Table): Promise<{ from: string; where: string }[]> {
  const [{ known }] = await catalogue.query("SELECT OBJECT_ID('sys.partition_functions') AS known");
  const [found] = known === null ? [] : await catalogue.query(PARTITIONING, { table: sql });
  const count = Number(found?.fanout ?? 0);
  // The last also takes any that are split off meanwhile.
  return Array.from({ length: count }, (_, index) => ({
    from: sql,
    where: `$PARTITION.${quote(found.function_name)}(${quote(found.column_name)}) ${index + 1 < count ? '=' : '>='} ${index + 1}`,
  }));
}
