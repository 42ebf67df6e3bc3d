// Finds parameters and the ends of batches in SQL, outside its comments and quoted text. Values never enter the text.

import { quoted, UsageError, type Value } from 'millrace/kernel';
import type { Dialect, Statement } from './dialect.js';

/** Values for `@name` or `:name`, or a list of those for `?` or `$1`. A Date is taken in UTC. */
export type SqlParams = Readonly<Record<string, unknown>> | readonly unknown[];

/** A value that the server is to take as one of its own types. */
export class Typed {
  constructor(
    readonly value: Value,
    readonly sqlType: string,
  ) {}
}

const TOKEN =
  /--[^\n]*|\/\*|\$(?:[A-Za-z_]\w*)?\$|[Ee]'|['"`[]|::|@@\w+|[@:][\p{L}_][\p{L}\p{N}_]*|\$\d+|[?;]|^[ \t]*GO[ \t]*(?:--.*)?\r?$|[\w$]+/gimu;

function endOfQuoted(sql: string, opening: string, from: number, { quotes }: Dialect): number | undefined {
  if (opening === '/*') {
    const marks = new RegExp(quotes['/*'], 'g');
    marks.lastIndex = from;
    for (let depth = 1, mark = marks.exec(sql); mark; mark = marks.exec(sql)) {
      depth += mark[0] === '/*' ? 1 : -1;
      if (depth === 0) return marks.lastIndex;
    }
    return sql.length;
  }
  if (/^\$\w*\$$/.test(opening)) return quotes.$$ ? sql.indexOf(opening, from) + opening.length : undefined;
  const closing = quotes[opening.toUpperCase()] ?? quotes[opening.at(-1) as string];
  if (!closing) return undefined;
  const rest = new RegExp(closing, 'sy');
  rest.lastIndex = from;
  return rest.test(sql) ? rest.lastIndex : sql.length;
}

/** The tokens that matter here, with where each begins. */
function tokensOf(sql: string, dialect: Dialect): { text: string; at: number }[] {
  const tokens = [];
  const pattern = new RegExp(TOKEN);
  for (let match = pattern.exec(sql); match; match = pattern.exec(sql)) {
    const [text] = match;
    const end = /^(?:\/\*|\$\w*\$|e?'|["`[])$/i.test(text)
      ? endOfQuoted(sql, text, pattern.lastIndex, dialect)
      : undefined;
    if (end !== undefined) pattern.lastIndex = end < pattern.lastIndex ? sql.length : end;
    if (!text.startsWith('--') && text !== '/*') tokens.push({ text, at: match.index });
  }
  return tokens;
}

/** SQL without its comments, and with each quoted text or name left empty. */
export function bareWords(sql: string, dialect: Dialect): string {
  return tokensOf(sql, dialect)
    .map(({ text }) => text)
    .join(' ');
}

export function sqlValue(value: unknown, what: string): Value {
  if (value instanceof Date && !Number.isNaN(value.getTime()))
    return value
      .toISOString()
      .replace('T', ' ')
      .replace(/(?:\.000)?Z$/, '');
  if (value === null || value instanceof Uint8Array || ['string', 'number', 'bigint', 'boolean'].includes(typeof value))
    return value as Value;
  throw new UsageError(
    `The parameter ${what} is ${value === undefined ? 'missing' : 'not a string, number, bigint, boolean, Date, Buffer or null'}.`,
  );
}

/** A statement whose values are still to be taken from the parameters with these names or places. */
export interface Template {
  sql: string;
  keys: (string | number)[];
}

/** What a parameter's name or place stands for. Nothing, for a word that only looks like one, such as a T-SQL variable. */
export type Known = (key: string | number) => { sqlType?: string } | undefined;

function isGo(sql: string, { text, at }: { text: string; at: number }): boolean {
  return (
    /^\s*go\b/i.test(text) &&
    /(?:^|\n)[ \t]*$/.test(sql.slice(Math.max(0, at - 80), at)) &&
    /^\s*go[ \t]*(?:--.*)?\r?(?:\n|$)/i.test(sql.slice(at, at + 400))
  );
}

/** Whether the words so far are of a trigger whose body, with its own semicolons, has begun and not ended. */
function isInTrigger(words: readonly string[]): boolean {
  if (!/^create (?:temp\w* )?trigger /i.test(words.slice(0, 4).join(' '))) return false;
  return words.some((word) => /^begin$/i.test(word)) && !/^; end$/i.test(words.slice(-2).join(' '));
}

/** Splits a script at each line of GO and, where the database calls for it, at each semicolon. */
export function templatesOf(sql: string, dialect: Dialect, known: Known | undefined, positional = false): Template[] {
  if (typeof sql !== 'string') throw new UsageError('The SQL must be a string.');
  const tokens = tokensOf(sql, dialect);
  const numbered = tokens.some(({ text }) => /^\$\d/.test(text));
  let turn = 0;
  const keyOf = (text: string) => {
    if (!positional) return /^[@:][^@:]/.test(text) ? text.slice(1) : undefined;
    return /^\$\d/.test(text) ? Number(text.slice(1)) - 1 : text === '?' && !numbered ? turn++ : undefined;
  };
  const marks = tokens.map((token) => {
    const key = known && keyOf(token.text);
    return { ...token, key, parameter: key === undefined ? undefined : known?.(key) };
  });
  const splitsAtSemicolons =
    dialect.batches === 'never' || (dialect.batches !== 'always' && marks.some(({ parameter }) => parameter));

  const templates: Template[] = [];
  let open: Template & { words: string[] } = { sql: '', keys: [], words: [] };
  let done = 0;
  const close = (at: number) => {
    if (open.words.some((word) => word !== ';'))
      templates.push({ sql: open.sql + sql.slice(done, at), keys: open.keys });
    open = { sql: '', keys: [], words: [] };
  };
  for (const { text, at, key, parameter } of marks) {
    if (isGo(sql, { text, at }) || (text === ';' && splitsAtSemicolons && !isInTrigger(open.words))) close(at);
    else if (parameter && key !== undefined) {
      const placeholder = dialect.placeholder(open.keys.indexOf(key) + 1 || open.keys.push(key));
      open.sql +=
        sql.slice(done, at) + (parameter.sqlType ? dialect.cast(placeholder, parameter.sqlType) : placeholder);
    } else {
      open.words.push(text);
      continue;
    }
    done = at + text.length;
  }
  close(sql.length);
  return templates;
}

/** The statements of a script, with their values. */
export function statementsOf(sql: string, dialect: Dialect, params?: SqlParams): Statement[] {
  const given = params as Record<string | number, unknown>;
  const known: Known = (key) =>
    typeof key === 'number' || Object.hasOwn(given, key)
      ? { sqlType: given[key] instanceof Typed ? given[key].sqlType : undefined }
      : undefined;
  return templatesOf(sql, dialect, params && known, Array.isArray(params)).map(({ sql: text, keys }) => ({
    sql: text,
    values: keys.map((key) =>
      given[key] instanceof Typed
        ? given[key].value
        : sqlValue(given[key], typeof key === 'number' ? String(key + 1) : quoted(key)),
    ),
  }));
}

/** The text of one query without the semicolon after it, so that it can stand in parentheses. */
export function bareQuery(sql: string, dialect: Dialect): string {
  const last = tokensOf(sql, dialect).at(-1);
  return `${last?.text === ';' ? sql.slice(0, last.at) : sql}\n`;
}

/** Tells some parameters, or what holds them, from any others. */
export const textOfParams = (params: unknown): string | undefined =>
  JSON.stringify(params, (_, value) => (typeof value === 'bigint' ? String(value) : value));
