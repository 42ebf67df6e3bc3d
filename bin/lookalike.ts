// A destination that was meant as a database must not become a CSV file, or replace a database with one.

import { closeSync, openSync, readSync, statSync } from 'node:fs';
import { basename } from 'node:path';
import { UsageError } from 'millrace';

const DATABASE_EXTENSION = /\.(?:db\d?|s3db|sl3|sdb|duckdb|ddb|mdb|accdb|mdf|fdb)$/i;
const CONNECTION_SETTING = /(?:^|[\s;])(?:host|server|data source|dbname|database|user|password|pwd|dsn|driver)\s*=/i;
const DATABASE_SIGNATURE = /^(?:SQLite format 3|.{8}DUCK)/s;

function isDatabaseFile(path: string): boolean {
  const header = Buffer.alloc(16);
  try {
    if (!statSync(path).isFile()) return false;
    const descriptor = openSync(path, 'r');
    readSync(descriptor, header);
    closeSync(descriptor);
  } catch {
    // The writer reports a path that cannot be used.
  }
  return DATABASE_SIGNATURE.test(header.toString('latin1'));
}

function findReason(path: string): string | undefined {
  if (CONNECTION_SETTING.test(path)) return 'looks like a connection string, but not one of SQL Server';
  if (path.startsWith('#')) return 'names a table and no database, as after a shell variable that is not set';
  if (basename(path).includes('#')) return 'names a table, but not in a database that Millrace knows';
  if (DATABASE_EXTENSION.test(path) || isDatabaseFile(path)) return 'looks like the file of a database';
  return undefined;
}

/** Throws if `path`, whose extension names no format, looks like a database. It may hold a password, and is not repeated. */
export function refuseDatabaseLookalike(path: string): void {
  const reason = findReason(path);
  if (!reason) return;
  throw new UsageError(
    `The destination ${reason}. Write a table as postgres://…#table, mssql://…#table or sqlite:PATH#table, or add --to-format csv to write a file.`,
  );
}
