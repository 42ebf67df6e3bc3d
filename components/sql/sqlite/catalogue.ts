import type { Catalogue, Table, TableName } from '../dialect.js';
import { enclosed, shownName } from '../names.js';
import { columnOf, type Wire } from './types.js';

export const quote = (name: string): string => enclosed(name, '"');

/** A file has no schemas, so `sales.orders` is a name with a dot in it. */
const plainName = (table: TableName) => (table.schema?.toLowerCase() === 'main' ? table.name : shownName(table));

export const nameOf = (table: TableName): string => quote(plainName(table));

const STAGED_AS = { integer: 'INTEGER', text: 'TEXT', real: 'REAL', numeric: 'NUMERIC', none: 'BLOB' };

export async function describe(catalogue: Catalogue, table: TableName): Promise<Table<Wire> | undefined> {
  const [found] = await catalogue.query(
    "SELECT name, wr FROM pragma_table_list WHERE name = @name COLLATE NOCASE ORDER BY schema <> 'temp'",
    { name: plainName(table) },
  );
  if (!found) return undefined;
  const { name } = found;
  const rows = await catalogue.query(
    'SELECT name, type, "notnull", dflt_value IS NOT NULL AS defaulted, pk, hidden FROM pragma_table_xinfo(@name) WHERE hidden <> 1',
    { name },
  );
  const hasRowId = Number(found.wr) === 0 && rows.filter(({ pk }) => Number(pk) > 0).length === 1;
  const columns = rows.map((row) => {
    const column = columnOf(row.name, row.type);
    const identity = hasRowId && Number(row.pk) > 0 && /^INTEGER$/i.test(row.type);
    const notNull = Number(row.notnull) === 1 && !identity;
    return {
      ...column,
      notNull,
      identity,
      hasDefault: Number(row.defaulted) === 1,
      computed: Number(row.hidden) > 1,
      direct: true,
      stagedAs: STAGED_AS[column.wire],
    };
  });
  const dependants = await catalogue.query(
    `SELECT t.name, k.on_delete FROM sqlite_schema t, pragma_foreign_key_list(t.name) k WHERE t.type = 'table' AND k."table" = @name COLLATE NOCASE`,
    { name },
  );
  return {
    sql: quote(name),
    columns,
    dependants: dependants.map((row) => ({ sql: quote(row.name), cascades: /CASCADE|SET/.test(row.on_delete) })),
  };
}
