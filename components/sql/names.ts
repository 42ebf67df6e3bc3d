import { looseName, quoted, UsageError } from 'millrace/kernel';
import type { TableName } from './dialect.js';

const PART = String.raw`\[((?:[^\]]|\]\])+)\]|"((?:[^"]|"")+)"|([^.]+)`;
const NAME = new RegExp(`^(?:(?:${PART})\\.)?(?:${PART})$`, 's');

/** `orders`, `sales.orders`, or either with a part in [brackets] or "quotes", as one that holds a dot must be. */
export function tableName(given: string | TableName): TableName {
  if (typeof given === 'object' && typeof given?.name === 'string' && given.name !== '')
    return { schema: given.schema, name: given.name };
  const match = typeof given === 'string' ? NAME.exec(given) : null;
  if (!match) throw new UsageError(`${quoted(String(given))} is not the name of a table. Write table or schema.table.`);
  const part = (first: number) =>
    match[first]?.replaceAll(']]', ']') ?? match[first + 1]?.replaceAll('""', '"') ?? match[first + 2];
  return { schema: part(1), name: part(4) };
}

export function shownName({ schema, name }: TableName): string {
  return schema === undefined ? name : `${schema}.${name}`;
}

/** A name between quotes that are doubled inside it. */
export function enclosed(name: string, open: string, close = open): string {
  if (name.includes('\0'))
    throw new UsageError(`The name ${quoted(name)} holds a NUL character, which no database allows.`);
  return open + name.replaceAll(close, close + close) + close;
}

/** The one with this name or, failing that, the only one that has it in another case or with other spaces around it. */
export function named<T extends { name: string }>(all: readonly T[], name: string): T | undefined {
  const loose = all.filter((each) => looseName(each.name) === looseName(name));
  return loose.find((each) => each.name === name) ?? (loose.length === 1 ? loose[0] : undefined);
}
