// The little that is done to a package's SQL. It is otherwise sent as it is.

import { type Database, type TableName, Typed } from '../sql/index.js';
import { needed, unsupported } from './problems.js';
import type { Variables } from './variables.js';

const NAME = String.raw`\[(?:[^\]]|\]\])+\]|"(?:[^"]|"")+"`;
const COMMENT = String.raw`--[^\n]*|/\*.*?\*/`;
const STRING = String.raw`(?:\bN)?'(?:[^']|'')*'`;
const PART = String.raw`(?:${NAME}|[\p{L}\p{N}_]+)`;
const TABLE = String.raw`(?:${PART}\.)*${PART}`;
const MARKERS = new RegExp(String.raw`${COMMENT}|${STRING}|${NAME}|\?`, 'gis');
const WORDS = new RegExp(
  String.raw`${COMMENT}|${STRING}|\bN?VARCHAR\s*\(\s*MAX\s*\)|\bGETDATE\s*\(\s*\)|\bISNULL\s*\(|\bTRUNCATE\s+TABLE\b|(?:\[dbo\]|"dbo"|\bdbo)\.|${PART}|\u00a0`,
  'gisu',
);
const IN_SCHEMA = new RegExp(
  String.raw`${COMMENT}|${STRING}|${NAME}|\bDISTINCT\s+FROM\b|\b((?:FROM|JOIN|INTO|UPDATE|TABLE(?:\s+IF(?:\s+NOT)?\s+EXISTS)?)\b\s*)(${PART})\.(${PART})`,
  'gisu',
);
const CLEARING = new RegExp(String.raw`\b(?:TRUNCATE\s+TABLE|DELETE\s+FROM)\s+(${TABLE})`, 'giu');

const plain = (name: string) =>
  /^[["]/.test(name) ? name.slice(1, -1).replaceAll(name[0] === '[' ? ']]' : '""', name.at(-1) as string) : name.trim();

/** With no comments, and with every string empty. */
const outlineOf = (sql: string) =>
  sql.replace(MARKERS, (token) => (/^[-/]/.test(token) ? ' ' : token.endsWith("'") ? "''" : token));

/** SQLite would run these, and give a number where T-SQL gives text or a date. */
function checkForSqlite(sql: string): void {
  const outline = outlineOf(sql).replace(new RegExp(NAME, 'g'), 'name');
  const remedy = 'Change the SQL, or use SQL Server.';
  if (/'\s*\+|\+\s*'/.test(outline)) unsupported('On SQLite, joining text with +', remedy);
  if (/\bAS\s+(?:DATE|(?:SMALL)?DATETIME\w*|TIME)\s*(?:\(\s*\d\s*\)\s*)?\)/i.test(outline))
    unsupported('On SQLite, a CAST to a date or time', remedy);
}

function wordOn(word: string, isSqlite: boolean): string {
  if (/^\W?dbo\W?\.$/i.test(word)) return '';
  if (word === '\u00a0') return ' ';
  if (/^isnull\s*\(/i.test(word)) return 'COALESCE(';
  if (/^getdate\s*\(/i.test(word)) return isSqlite ? "(datetime('now', 'localtime'))" : 'LOCALTIMESTAMP(3)';
  if (/^n?varchar\s*\(/i.test(word)) return 'TEXT';
  if (/^nvarchar$/i.test(word)) return 'VARCHAR';
  if (/^truncate\s/i.test(word) && isSqlite) return 'DELETE FROM';
  if (word[0] === '[' && !isSqlite) return `"${plain(word).toLowerCase().replaceAll('"', '""')}"`;
  return word.replace(/^N'/i, "'");
}

/** For another database than SQL Server, with what T-SQL only spells otherwise in that one's spelling. */
export function portable(sql: string, { kind }: Database): string {
  if (kind === 'mssql') return sql;
  const spelt = sql.replace(WORDS, (word) => wordOn(word, kind === 'sqlite'));
  if (kind !== 'sqlite') return spelt;
  checkForSqlite(sql);
  // As for a destination, `sales.orders` is one name with a dot in it.
  return spelt.replace(IN_SCHEMA, (token, before?: string, schema = '', name = '') =>
    before === undefined || /^(?:main|temp)$/i.test(plain(schema))
      ? token
      : `${before}\`${`${plain(schema)}.${plain(name)}`.replaceAll('`', '``')}\``,
  );
}

/** Its statements, each with its table, if all that a script does is to empty tables. */
export function clearingsIn(sql: string): { statement: string; table: string }[] {
  const outline = outlineOf(sql);
  if (outline.replace(CLEARING, '').replace(/[\s;]+|\bGO\b/gi, '') !== '') return [];
  return [...outline.matchAll(CLEARING)].map(([statement, table]) => ({ statement, table }));
}

/** With each `?` replaced by what a function gives for its place. */
export function withMarkers(sql: string, marker: (place: number) => string): string {
  let place = 0;
  return sql.replace(MARKERS, (token) => (token === '?' ? marker(place++) : token));
}

/** `[database].[schema].[table]`, of which the database is that of the connection. */
export function tableIn(text: string, { kind }: Database): TableName {
  const [last, schema] = (text.match(new RegExp(`${NAME}|[^.]+`, 'g')) ?? []).map(plain).filter(Boolean).reverse();
  const name = needed(last, 'Its table');
  return kind !== 'mssql' && schema?.toLowerCase() === 'dbo' ? { name } : { schema, name };
}

/** A query that only reads a whole table, as a Lookup has. */
export function wholeTableIn(sql: string): string | undefined {
  return new RegExp(String.raw`^\s*select\s+\*\s+from\s+((?:(?:${NAME}|\w+)\.)*(?:${NAME}|\w+))\s*;?\s*$`, 'i').exec(
    sql,
  )?.[1];
}

/** A variable as a parameter. A date is typed, as its text would depend on the server's language. */
export function parameterOf(variables: Variables, name: string, { kind }: Database): unknown {
  const value = variables.get(name) ?? null;
  return variables.declared(name).type === 'DT_DATE'
    ? new Typed(value as string, kind === 'mssql' ? 'datetime2(3)' : 'timestamp')
    : value;
}
