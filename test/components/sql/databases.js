// The databases that the tests run on. SQLite is always there; the others are named by POSTGRES_URL and MSSQL_URL.

import { connect, runFlow, sqlDestination, sqlSource, toRows } from 'millrace';
import { csv, folder, sink } from '../../support.js';

/** `types` gives each server's spelling of the types that a test's own DDL needs. */
export const DATABASES = [
  {
    kind: 'sqlite',
    address: folder()('test.db'),
    types: { id: 'INTEGER PRIMARY KEY', text: 'TEXT', decimal: 'DECIMAL_TEXT(9,2)', timestamp: 'TIMESTAMP' },
  },
  {
    kind: 'postgres',
    variable: 'POSTGRES_URL',
    address: process.env.POSTGRES_URL,
    types: {
      id: 'int GENERATED ALWAYS AS IDENTITY PRIMARY KEY',
      text: 'varchar(20)',
      decimal: 'numeric(9,2)',
      timestamp: 'timestamp',
    },
  },
  {
    kind: 'mssql',
    variable: 'MSSQL_URL',
    address: process.env.MSSQL_URL,
    types: { id: 'int IDENTITY PRIMARY KEY', text: 'nvarchar(20)', decimal: 'decimal(9,2)', timestamp: 'datetime2(6)' },
  },
];

let tables = 0;

/** What a test has of one database: new names of tables, which are dropped afterwards, and ways to fill and read them. */
function bench({ kind, address, types }) {
  const db = connect(address);
  const names = [];
  const newName = () => names[names.push(`t${process.pid}_${++tables}`) - 1];
  return {
    kind,
    address,
    types,
    db,
    newName,
    async create(columns, rows) {
      const table = newName();
      await db.execute(`CREATE TABLE ${table} (${columns})${rows ? `\nGO\nINSERT INTO ${table} VALUES ${rows}` : ''}`);
      return table;
    },
    load: (table, text, options, run) => runFlow([[csv(text), sqlDestination(db, { table, ...options })]], run),
    /** The rows of a table as lines of text, sorted. */
    async lines(table, options) {
      const end = sink();
      await runFlow([[sqlSource(db, { ...(table && { table }), ...options }), toRows(), end]]);
      return end.chunks.map((row) => Object.values(row).map(String).join()).sort();
    },
    async close() {
      for (const name of names.reverse()) await db.execute(`DROP TABLE IF EXISTS ${name}`);
      await db.close();
    },
  };
}

/**
 * Returns what defines a test on each of some databases. One on PostgreSQL is skipped, by name, if there is no server.
 * One on SQL Server is left out then, as CI has none: mssql.test.js stands in for it.
 */
export function onDatabases(test, kinds = DATABASES.map(({ kind }) => kind)) {
  return (name, work) => {
    for (const database of DATABASES.filter(({ kind }) => kinds.includes(kind))) {
      const title = `${database.kind}: ${name}`;
      if (database.address) {
        test(title, async () => {
          const own = bench(database);
          await work(own).finally(own.close);
        });
      } else if (database.kind === 'postgres') {
        console.log(`Skipped, as ${database.variable} is not set: ${title}`);
        test.skip(title, () => {});
      }
    }
  };
}
