import { type Connector, UsageError } from 'millrace/kernel';
import { accessTo, Database } from './database.js';
import { DIALECTS } from './dialects.js';

/** Whether `connect` takes a text for the address of a database. */
export function isDatabaseAddress(address: string): boolean {
  return DIALECTS.some((dialect) => dialect.accepts(address));
}

/**
 * A database, by its URL, an ADO.NET connection string, the path of a SQLite file, or a pool of `pg` or `mssql`.
 * It connects on first use, and does not keep the process alive while it is idle.
 *
 * @example connect('postgres://etl:secret@db.example.com/warehouse')
 */
export function connect(target: string | URL | object): Database {
  const given = target instanceof URL ? target.href : target;
  for (const dialect of DIALECTS) {
    const pool = given && (typeof given !== 'string' || dialect.accepts(given)) ? dialect.open(given) : undefined;
    if (pool) return new Database(dialect, pool);
  }
  // What was given may hold a password, so it is not repeated.
  throw new UsageError(
    'A database is postgres://…, mssql://…, Server=…;Database=…, a file that ends in .db, .sqlite or .sqlite3, sqlite:PATH, or a pool of pg or mssql.',
  );
}

/** Makes the connections of a package. */
export const databaseConnector: Connector<Database> = {
  open: (target) => (target instanceof Database ? target : connect(target as string)),
  describe(database) {
    const { pool, reached, within } = accessTo(database, 'A package');
    return { place: pool.identity, reached: reached || within !== undefined };
  },
  close: (database) => database.close(),
};
