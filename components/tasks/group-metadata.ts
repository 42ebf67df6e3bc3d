// Reads which tables make a group, and how each is to be loaded.

import { looseName, MillraceError, quoted, type Row, suggest, UsageError } from 'millrace/kernel';
import { type Database, databaseConnector, quotedTables, type SqlDestinationOptions } from '../sql/index.js';

/** How one table of a group is copied. */
export interface TablePlan {
  source: string;
  destination: string;
  mode: NonNullable<SqlDestinationOptions['mode']>;
  key?: string[];
  watermark?: string;
}

const TABLES = {
  etl_groups: ['group_id', 'group_nm'],
  etl_tables: ['table_id', 'table_nm'],
  etl_group_tables: ['group_table_id', 'group_id', 'table_id'],
};

/** Each optional column, and the words in the name of one that may have been meant for it. */
const OPTIONAL = {
  destination_nm: /\b(?:dest|destination|target)\b/,
  load_mode: /\bmode\b/,
  key_columns: /\bkeys?\b/,
  watermark_column: /\bwatermark\b/,
};

/** The one of the two databases that has the metadata. */
export async function findMetadata(from: Database, to: Database): Promise<Database> {
  const [inSource, inDestination] = await Promise.all(
    [from, to].map(async (database) => (await quotedTables(database, ['etl_groups']))[0] !== undefined),
  );
  const areOne = databaseConnector.describe(from).place === databaseConnector.describe(to).place;
  if (inSource && inDestination && !areOne)
    throw new UsageError(`Both ${from.name} and ${to.name} have etl_groups. Choose one with metadata (--metadata).`);
  if (inSource || inDestination) return inSource ? from : to;
  throw new MillraceError(
    `Neither ${from.name} nor ${to.name} has the table etl_groups. Check them, or name its database with metadata (--metadata).`,
  );
}

async function readTables(database: Database): Promise<Row[][]> {
  const found = await quotedTables(database, Object.keys(TABLES));
  const all = [];
  for (const [index, [name, needed]] of Object.entries(TABLES).entries()) {
    if (!found[index])
      throw new MillraceError(`${database.name} has no table ${name} (${needed.join(', ')}). Create it.`);
    const rows = (await database.query(`SELECT * FROM ${found[index]}`)).map((row) =>
      Object.fromEntries(Object.entries(row).map(([column, value]) => [looseName(column), String(value ?? '').trim()])),
    );
    const missing = rows[0] && needed.find((column) => !(column in rows[0]));
    if (missing) throw new MillraceError(`The table ${name} in ${database.name} has no column ${missing}. Add it.`);
    all.push(rows);
  }
  return all;
}

function planOf(table: Row, membership: Row): TablePlan {
  const columns = Object.keys({ ...table, ...membership });
  const [destination, mode, keys, watermark] = Object.entries(OPTIONAL).map(([name, words]): string | undefined => {
    // Ignoring it could replace a table that was meant to be merged.
    const meant = !columns.includes(name) && columns.find((column) => words.test(column.replaceAll('_', ' ')));
    if (meant)
      throw new MillraceError(`The metadata has a column ${quoted(meant)} but no ${name}. Rename it, or add ${name}.`);
    return membership[name] || table[name] || undefined;
  });
  const key = keys?.split(',').map((name) => name.trim());
  const chosen = (mode?.toLowerCase() ?? (key ? 'merge' : watermark ? 'append' : 'replace')) as TablePlan['mode'];
  return {
    source: table.table_nm,
    destination: destination ?? table.table_nm,
    mode: chosen,
    key: chosen === 'merge' || chosen === 'scd2' ? key : undefined,
    watermark,
  };
}

/** The tables of a group, in the order of `group_table_id`. */
export async function readGroup(database: Database, name: string): Promise<TablePlan[]> {
  const [groups, tables, memberships] = await readTables(database);
  const alike = groups.filter((group) => looseName(group.group_nm) === looseName(name));
  const matches = alike.length > 1 ? alike.filter((group) => group.group_nm === name) : alike;
  if (alike.length === 0) {
    const names = groups.map((group) => group.group_nm);
    throw new MillraceError(`${database.name} has no group ${quoted(name)}. ${suggest(name, names, 'groups')}`);
  }
  if (matches.length !== 1)
    throw new MillraceError(`Several rows of etl_groups in ${database.name} are named ${quoted(name)}. Rename one.`);

  const own = memberships.filter((row) => row.group_id === matches[0].group_id);
  if (own.length === 0)
    throw new MillraceError(
      `The group ${quoted(name)} has no tables. Add them to etl_group_tables in ${database.name}.`,
    );
  const plans = own
    .sort((a, b) => Number(a.group_table_id) - Number(b.group_table_id))
    .map((membership) => {
      const table = tables.find((row) => row.table_id === membership.table_id);
      if (table?.table_nm) return planOf(table, membership);
      throw new MillraceError(
        `Row ${membership.group_table_id} of etl_group_tables has the table_id ${membership.table_id}, which has no name in etl_tables. Correct one of them.`,
      );
    });
  const twice = plans.find(
    (plan, index) =>
      plans.findIndex((other) => other.source === plan.source && other.destination === plan.destination) < index,
  );
  if (twice) throw new MillraceError(`The group ${quoted(name)} lists ${quoted(twice.source)} twice. Remove one.`);
  return plans;
}
