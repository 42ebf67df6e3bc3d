import type { Dialect } from '../dialect.js';
import { STANDARD_QUOTES } from '../standard.js';
import { describe, nameOf, partitionsOf, quote } from './catalogue.js';
import { encoder } from './encode.js';
import { isConnectionString, openPool } from './pool.js';
import { BEGIN } from './session.js';
import { ROW } from './tokens.js';
import { typeFor, type Wire } from './types.js';

export const mssql: Dialect<Wire> = {
  name: 'mssql',
  accepts: (address) => /^(?:mssql|sqlserver):\/\//i.test(address) || isConnectionString(address),
  open: openPool,
  quote,
  quotes: { ...STANDARD_QUOTES, '[': String.raw`(?:[^\]]|\]\])*\]` },
  batches: 'always',
  placeholder: (number) => `@millrace_${number}`,
  cast: (value, sqlType) => `CAST(${value} AS ${sqlType})`,
  differs(a, b, { wire }) {
    // The usual collations ignore case and trailing blanks, and some types cannot be compared at all.
    const isText = /char|text|xml/.test(wire.kind);
    const [x, y] = [a, b].map((value) =>
      isText
        ? `CAST(CAST(${value} AS nvarchar(max)) AS varbinary(max))`
        : /image|udt/.test(wire.kind)
          ? `CAST(${value} AS varbinary(max))`
          : value,
    );
    return `${x} <> ${y} OR (${a} IS NULL AND ${b} IS NOT NULL) OR (${a} IS NOT NULL AND ${b} IS NULL)`;
  },
  sql: {
    begin: BEGIN,
    savepoint: (name) => `SAVE TRANSACTION ${name}`,
    rollBackTo: (name) => `ROLLBACK TRANSACTION ${name}`,
    lock: (table) => `SELECT TOP 1 1 FROM ${table} WITH (UPDLOCK, TABLOCK, HOLDLOCK)`,
    claimName: "EXEC sp_getapplock @name, 'Exclusive', 'Transaction', -1; SELECT 1 AS claimed",
    identity: 'bigint IDENTITY(1,1) PRIMARY KEY',
    ordinal: 'bigint IDENTITY(1,1) PRIMARY KEY',
    temporaryName: (name) => `#${name}`,
    createTemporary: 'CREATE TABLE',
    prepareStage: () => [],
    // The setting ends with the call, even if the insert fails.
    insertIdentity: (table, list, query) =>
      `EXEC sp_executesql N'${`SET IDENTITY_INSERT ${table} ON; INSERT INTO ${table} ${list} ${query}`.replaceAll("'", "''")}'`,
  },
  timeScale: 7,
  typeFor,
  nameOf,
  describe,
  frame: () => [Uint8Array.of(ROW), new Uint8Array(0)],
  encoder,
  // A NULL in a column with a default needs KEEP_NULLS, with which Babelfish gives no other column its default.
  mustStage: (table, loaded) =>
    loaded.some(({ hasDefault }) => hasDefault) &&
    table.columns.some(({ name, hasDefault }) => hasDefault && !loaded.some((each) => each.name === name)),
  failedLoadIsFatal: true,
  partitionsOf,
  snapshot: { parallel: true },
};
