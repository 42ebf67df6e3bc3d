import { quoted, UsageError } from '../../errors.js';
import { checkLocale } from './number-style.js';

export type DatePart = 'year' | 'month' | 'day' | 'hour' | 'hour12' | 'minute' | 'second' | 'fraction';

/** One element of a date format. `width` is how many letters stood for it. */
export interface DateToken {
  kind: DatePart | 'monthName' | 'weekdayName' | 'meridiem' | 'offset' | 'literal' | 'separator';
  width: number;
  text?: Buffer;
}

const STRFTIME: Record<string, string> = {
  Y: 'yyyy',
  y: 'yy',
  m: 'MM',
  d: 'dd',
  b: 'MMM',
  B: 'MMMM',
  a: 'ddd',
  A: 'dddd',
  H: 'HH',
  I: 'hh',
  M: 'mm',
  S: 'ss',
  f: 'ffffff',
  p: 'tt',
  z: 'zzz',
};

const LETTERS: Record<string, DateToken['kind']> = {
  y: 'year',
  Y: 'year',
  M: 'month',
  d: 'day',
  D: 'day',
  H: 'hour',
  h: 'hour12',
  m: 'minute',
  s: 'second',
  f: 'fraction',
  t: 'meridiem',
  z: 'offset',
};

const WIDTHS: Partial<Record<DateToken['kind'], number[]>> = {
  year: [2, 4],
  month: [1, 2, 3, 4],
  day: [1, 2, 3, 4],
  fraction: [1, 2, 3, 4, 5, 6, 7],
  offset: [3],
};

/** Reads a format in .NET's letters (`dd/MM/yyyy HH:mm`) or strftime's (`%d/%m/%Y`). */
export function datePattern(format: string): DateToken[] {
  const refuse = (part: string) =>
    new UsageError(
      `${quoted(part)} means nothing in the date format ${quoted(format)}. Write it like dd/MM/yyyy HH:mm:ss.`,
    );
  const tokens: DateToken[] = [];
  const inDoubt = new Set<DateToken>();
  for (const [part, code, literal, letter] of format.matchAll(/%(.)|'([^']*)'|([a-zA-SU-Y])\3*|./gsu)) {
    const letters = code === undefined ? letter && part : (STRFTIME[code] ?? '?');
    if (!letters) {
      if (literal !== '') tokens.push({ kind: 'literal', width: 0, text: Buffer.from(literal ?? part) });
      continue;
    }
    const token = { kind: LETTERS[letters[0]], width: letters.length };
    if (!token.kind || !(WIDTHS[token.kind] ?? [1, 2]).includes(token.width)) throw refuse(part);
    if (token.width > 2 && token.kind === 'month') token.kind = 'monthName';
    if (token.width > 2 && token.kind === 'day') token.kind = 'weekdayName';
    if (letter) inDoubt.add(token);
    tokens.push(token);
  }
  const parts = tokens.filter(({ kind }) => kind !== 'literal');
  const has = (...kinds: DateToken['kind'][]) => parts.some(({ kind }) => kinds.includes(kind));
  for (const [index, token] of parts.entries()) {
    // As in a spreadsheet, mm is the month unless it follows hours or comes before seconds, and hh is 0 to 23 unless there is AM or PM.
    const inClock = parts[index - 1]?.kind.startsWith('hour') || parts[index + 1]?.kind === 'second';
    if (inDoubt.has(token) && token.kind === 'minute' && !inClock && !has('month', 'monthName')) token.kind = 'month';
    if (inDoubt.has(token) && token.kind === 'hour12' && !has('meridiem')) token.kind = 'hour';
    if (parts.slice(0, index).some(({ kind }) => kind === token.kind)) {
      throw new UsageError(
        `The date format ${quoted(format)} has the ${token.kind} twice. MM is the month and mm the minute.`,
      );
    }
  }
  return tokens;
}

/** Parts in this order, with any punctuation between. A year of width 0 has two digits or four. */
function loosePattern(order: DateToken['kind'][], yearWidth: number): DateToken[] {
  return order.flatMap((kind, index): DateToken[] => {
    const part = { kind, width: kind === 'year' ? yearWidth : 1 };
    return index === 0 ? [part] : [{ kind: 'separator', width: 0 }, part];
  });
}

/** The ways to write a date that need no format: those that cannot be misread, and the locale's own. */
export function commonPatterns(locale: string | undefined): DateToken[][] {
  const yearWidth = locale ? 0 : 4;
  const patterns = [
    loosePattern(['year', 'month', 'day'], 4),
    loosePattern(['day', 'monthName', 'year'], yearWidth),
    loosePattern(['monthName', 'day', 'year'], yearWidth),
    datePattern('yyyyMMdd'),
  ];
  if (!locale) return patterns;
  const parts = new Intl.DateTimeFormat(checkLocale(locale), { calendar: 'gregory' }).formatToParts(0);
  const order = parts.map((part) => part.type).filter((type) => type === 'year' || type === 'month' || type === 'day');
  return [loosePattern(order, 0), ...patterns];
}

const namesByLocale = new Map<string, string[]>();

/** The names of the months from January, or of the weekdays from Sunday. */
export function calendarNames(unit: 'month' | 'weekday', length: 'long' | 'short', locale = 'en-US'): string[] {
  const key = `${unit} ${length} ${locale}`;
  let names = namesByLocale.get(key);
  if (!names) {
    const nameOf = (date: number, day?: 'numeric') => {
      const format = new Intl.DateTimeFormat(checkLocale(locale), {
        [unit]: length,
        day,
        calendar: 'gregory',
        timeZone: 'UTC',
      });
      return day ? (format.formatToParts(date).find((part) => part.type === unit)?.value ?? '') : format.format(date);
    };
    names = Array.from({ length: unit === 'month' ? 12 : 7 }, (_, index) => {
      const date = unit === 'month' ? Date.UTC(2023, index, 1) : Date.UTC(2023, 0, 1 + index);
      // With a day beside it a month takes the form that it has in a date, which in some locales is a number.
      const inDate = nameOf(date, 'numeric');
      return /^\d*$/.test(inDate) ? nameOf(date) : inDate;
    });
    namesByLocale.set(key, names);
  }
  return names;
}
