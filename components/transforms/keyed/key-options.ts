import { checkOptions, collatorFor, UsageError } from 'millrace/kernel';

/** A column's name, `name:desc`, or the same in full. */
export type SortKey = string | SortKeyInFull;

interface SortKeyInFull {
  column: string;
  descending?: boolean;
  /** For text, a language tag such as `de` or `en-u-kn`. By default text is in the order of its code points. */
  collation?: string;
}

/** The key of two inputs. Where the second has other names for the columns, write `{ customer_id: 'id' }`. */
export type JoinKeys =
  string | readonly (string | (SortKeyInFull & { matches?: string }))[] | Readonly<Record<string, string>>;

export interface KeyColumn extends SortKeyInFull {
  /** Its name in the second input. */
  matches?: string;
}

/** Checks an option that names columns. */
export function columnNames(option: string, names: string | readonly string[]): string[] {
  const list = [names].flat();
  if (list.every((name) => typeof name === 'string')) return list;
  throw new UsageError(`${option} must be a list of column names.`);
}

function keyColumn(kind: string, key: SortKey, names: readonly string[]): KeyColumn {
  if (typeof key === 'string') {
    const [, column = key, direction] = /^(.+):\s*(asc|desc)$/is.exec(key) ?? [];
    return { column, descending: direction?.toLowerCase() === 'desc' };
  }
  if (typeof key?.column !== 'string')
    throw new UsageError(`A key of ${kind} is a column's name, or { column, descending, collation }.`);
  checkOptions(`A key of ${kind}`, key, ['column', 'descending', 'collation', ...names]);
  if (key.collation !== undefined) collatorFor(key.collation);
  return { ...key };
}

export function sortKeys(
  kind: string,
  keys: SortKey | readonly SortKey[] | undefined,
  collation?: string,
  names: readonly string[] = [],
): KeyColumn[] {
  if (collation !== undefined) collatorFor(collation);
  const list = [keys ?? []].flat() as SortKey[];
  if (list.length === 0) throw new UsageError(`${kind} needs a key: a list of one column or more.`);
  return list.map((key) => keyColumn(kind, key, names));
}

export function joinKeys(kind: string, keys: JoinKeys | undefined, collation?: string): KeyColumn[] {
  const pairs = typeof keys === 'object' && keys !== null && !Array.isArray(keys);
  const list = pairs ? Object.entries(keys).map(([column, matches]) => ({ column, matches })) : keys;
  return sortKeys(kind, list as SortKey[], collation, ['matches']);
}
