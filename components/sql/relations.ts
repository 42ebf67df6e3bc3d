// What a caller that plans several loads needs to know of their tables.

import { inCurrentTask } from 'millrace/kernel';
import { accessTo, type Database } from './database.js';
import type { Table, TableName } from './dialect.js';
import { tableName } from './names.js';

export function describeTables(
  database: Database,
  names: readonly (string | TableName)[],
): Promise<(Table | undefined)[]> {
  const access = accessTo(database, 'A group');
  return inCurrentTask(async (signal) => {
    if (access.pool.file?.exists() === false) return names.map(() => undefined);
    return access.use(
      'read',
      async (lease) => {
        const tables = [];
        for (const name of names) tables.push(await lease.describe(tableName(name)));
        return tables;
      },
      signal,
    );
  });
}

/** By each name, that table's quoted name in full, if it is there. */
export async function quotedTables(database: Database, names: readonly string[]): Promise<(string | undefined)[]> {
  return (await describeTables(database, names)).map((table) => table?.sql);
}

/** Sorts items into sets whose tables are the same or are linked by foreign keys, keeping their order. */
export async function linkedTables<Item>(
  database: Database,
  items: readonly Item[],
  nameOf: (item: Item) => string,
): Promise<Item[][]> {
  const names = items.map(nameOf);
  const tables = await describeTables(database, names);
  const refersTo = (a: number, b: number) => tables[b]?.dependants.some(({ sql }) => sql === tables[a]?.sql);
  const identity = (index: number) => tables[index]?.sql ?? names[index].toLowerCase();
  const areLinked = (a: number, b: number) => identity(a) === identity(b) || refersTo(a, b) || refersTo(b, a);
  let sets: number[][] = [];
  for (const index of items.keys()) {
    const joined = sets.filter((set) => set.some((other) => areLinked(index, other)));
    sets = [...sets.filter((set) => !joined.includes(set)), [...joined.flat(), index].sort((a, b) => a - b)];
  }
  return sets.sort((a, b) => a[0] - b[0]).map((set) => set.map((index) => items[index]));
}
