// Readers of option values. Commander reports what they throw as a wrong call.

import { InvalidArgumentError } from 'commander';
import type { ExpressionOptions, Partitioning, SortKey } from 'millrace';

export function wholeNumber(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError('It must be a whole number.');
  return Number(text);
}

/** A size such as 512MB, in bytes. */
export function byteSize(text: string): number {
  const match = /^(\d+(?:\.\d+)?)\s*([kmg]?)i?b?$/i.exec(text);
  if (!match) throw new InvalidArgumentError('Write a size like 512MB or 2GB.');
  return Math.round(Number(match[1]) * 1024 ** ' kmg'.indexOf(match[2].toLowerCase() || ' '));
}

/** A name may stand in [brackets], as it must if it holds a comma or an equals sign. */
export function unbracketed(name: string): string {
  return /^\[.*\]$/s.test(name.trim()) ? name.trim().slice(1, -1).replaceAll(']]', ']') : name.trim();
}

/** `NAME=VALUE`, split at the first equals sign that is not in brackets. */
export function assignment(text: string, form: string): [name: string, value: string] {
  const match = /^(\s*\[(?:[^\]]|\]\])*\]\s*|[^=]+)=(?!=)(.*)$/s.exec(text);
  if (!match || match[1].trim() === '') throw new InvalidArgumentError(`Write it as ${form}.`);
  return [unbracketed(match[1]), match[2]];
}

/** The items of `A,B,[C, D]`, as they are written. */
function items(text: string): string[] {
  const found = text.match(/(?:(?<=(?:^|[,=])\s*)\[(?:[^\]]|\]\])*\](?=\s*(?:[,=:]|$))|[^,])+/g);
  if (!found) throw new InvalidArgumentError('It must name a column.');
  return found;
}

/** `A,B,[C, D]`. */
export function names(text: string): string[] {
  return items(text).map(unbracketed);
}

/** `A,B=C`, in which a name alone is paired with itself. */
export function renamings(text: string): [string, string][] {
  return items(text).map((item) => {
    const [ours, theirs = ours] = /^\s*\[(?:[^\]]|\]\])*\]\s*$|^[^=]*$/.test(item)
      ? [unbracketed(item)]
      : assignment(item, 'A,B=C');
    return [ours, unbracketed(theirs)];
  });
}

/** `A,B:desc`. */
export function sortKeys(text: string): SortKey[] {
  return items(text).map((item) => {
    const [, name = item, direction] = /^(.+):\s*(asc|desc)\s*$/is.exec(item) ?? [];
    return { column: unbracketed(name), descending: direction?.toLowerCase() === 'desc' };
  });
}

/** Gathers the `NAME=VALUE` of an option that may be repeated. */
export function assignments(form: string) {
  return (text: string, earlier: [string, string][] = []): [string, string][] => [...earlier, assignment(text, form)];
}

/** What `--set` gave, as undeclared text: a number, a date or a string, as the expression wants. */
export function variablesOf(set: [string, string][] = []): ExpressionOptions['variables'] {
  return Object.fromEntries(set.map(([name, value]) => [name, { type: 'undeclared', value }]));
}

/** Gathers the lists of an option that may be repeated. */
export function gathered<T>(read: (text: string) => T[]) {
  return (text: string, earlier: T[] = []): T[] => [...earlier, ...read(text)];
}

/** `COLUMN:N`, `COLUMN%N` or `server`. */
export function partitioning(text: string): Partitioning {
  if (text === 'server') return { by: text };
  const [, column, mark, count] = /^(.+)([:%])(\d+)$/s.exec(text) ?? [];
  if (!column) throw new InvalidArgumentError('Write it as id:4, id%4 or server.');
  return { by: mark === '%' ? 'modulo' : 'range', column: unbracketed(column), count: Number(count) };
}

/** `A=5,B=20,C`. */
export function widths(text: string): [string, number | null][] {
  return items(text).map((item) => {
    const [, name = item, width] = /^(.+?)\s*[=:]\s*(\d+)\s*$/s.exec(item) ?? [];
    return [unbracketed(name), width === undefined ? null : Number(width)];
  });
}

/** With `\r`, `\n` and `\t`, which are hard to type. */
export function withEscapes(text: string): string {
  return text.replaceAll('\\r', '\r').replaceAll('\\n', '\n').replaceAll('\\t', '\t');
}
