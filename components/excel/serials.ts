// A date in a cell is a number of days, which only its format tells from any other number.

import { KINDS } from '../csv/index.js';

export type NumberStyle = 'number' | 'date' | 'time' | 'elapsed';

const DAY = 86_400_000;
/** Excel takes 1900 for a leap year, so its days before March are one out, and day 60 is none. */
const [DAY_ZERO, DAY_ZERO_1904, MISSING_DAY] = [Date.UTC(1899, 11, 30), Date.UTC(1904, 0, 1), 60];
const END = Date.UTC(10_000, 0, 1);

const within = (id: number, ...ranges: [number, number][]) => ranges.some(([low, high]) => id >= low && id <= high);

/** What a number means in a format, which is one of those built in unless it has a code. */
export function styleOf(id: number, code?: string): NumberStyle {
  if (code === undefined) {
    if (id === 46) return 'elapsed';
    if (within(id, [18, 21], [32, 35], [45, 47], [55, 56])) return 'time';
    return within(id, [14, 22], [27, 36], [50, 58], [71, 81]) ? 'date' : 'number';
  }
  const shown = code.replace(/"[^"]*"|[\\_*]./g, '');
  if (/\[(?:h+|m+|s+)\]/i.test(shown)) return 'elapsed';
  const letters = shown.replace(/\[[^\]]*\]|General|AM\/PM|A\/P/gi, '');
  if (/[hs]/i.test(letters) && !/[yd]/i.test(letters)) return 'time';
  return /[ymd]/i.test(letters) ? 'date' : 'number';
}

const padded = (value: number, digits = 2) => String(Math.floor(value)).padStart(digits, '0');

function clock(length: number): string {
  const fraction = length % 1000 === 0 ? '' : `.${padded(length % 1000, 3).replace(/0+$/, '')}`;
  return `${padded((length / 3_600_000) % 24)}:${padded((length / 60_000) % 60)}:${padded((length / 1000) % 60)}${fraction}`;
}

const dayOf = (date: Date) => `${date.getUTCFullYear()}-${padded(date.getUTCMonth() + 1)}-${padded(date.getUTCDate())}`;

/** The text and the kind of a number in a style. Nothing if it is no such date or time. Excel keeps milliseconds. */
export function timeOf(
  serial: number,
  style: NumberStyle,
  from1904: boolean,
): [text: string, kind: number] | undefined {
  const length = Math.round(serial * DAY);
  if (length < 0 || !(length < END - DAY_ZERO_1904 + (from1904 ? 0 : DAY_ZERO_1904 - DAY_ZERO))) return undefined;
  if (length < DAY && (style !== 'date' || !from1904)) return [clock(length), KINDS.time];
  if (style === 'elapsed') return [Math.floor(length / 3_600_000) + clock(length).slice(2), KINDS.text];
  const time = length % DAY === 0 ? '' : ` ${clock(length)}`;
  const day = Math.floor(length / DAY);
  if (!from1904 && day === MISSING_DAY) return [`1900-02-29${time}`, KINDS.text];
  const zero = from1904 ? DAY_ZERO_1904 : DAY_ZERO + (day < MISSING_DAY ? DAY : 0);
  return [dayOf(new Date(zero + length)) + time, time ? KINDS.timestamp : KINDS.date];
}

/** The number for the canonical text of a date, a time or both, if a cell can hold it exactly. */
export function serialOf(text: string): number | undefined {
  const [, date, time = '00:00:00'] = /^(\d{4}-\d\d-\d\d)? ?(\d\d:\d\d:\d\d(?:\.\d{1,3})?)?0*$/.exec(text) ?? [
    text,
    '0',
  ];
  if (date !== undefined && date < '1900-03-01') return undefined;
  return (Date.parse(`${date ?? '1899-12-30'}T${time}Z`) - DAY_ZERO) / DAY;
}
