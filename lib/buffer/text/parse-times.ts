import type { Fault, ReportFault } from '../../errors.js';
import { LAST_DAY, TICKS_PER_DAY, TICKS_PER_MINUTE } from '../calendar.js';
import { blankColumn, type TextColumn, type TimeColumn } from '../columns/index.js';
import { POWERS_OF_TEN } from '../decimal.js';
import { scratch, simd } from '../scratch.js';
import type { Selection } from '../selection.js';
import { type DataType, MAX_TIME_SCALE, type TextFormat, typeName } from '../types.js';
import { datePattern } from './date-pattern.js';
import { type DateReader, dateReader, looksLikeDate } from './date-reader.js';
import { ISO_DATE, ISO_TIMESTAMP, layoutOf, rearranged } from './fixed-layout.js';
import { readEach } from './read-each.js';

/** Reads with SIMD the values that are plainly written. Returns the other rows. */
function readPlain(text: TextColumn, rows: Selection, out: TimeColumn): Selection {
  const others = scratch.array(Int32Array, rows.length);
  const [from, to] = [
    [text.starts, text.ends, rows],
    [out.days, out.ticks, out.offsets, others],
  ].map((arrays) => arrays.map(scratch.addressOf));
  const scale = out.type.kind === 'date' ? -1 : out.type.scale;
  const outcome = simd.readTimes(...from, rows.length, scale, ...to);
  if (outcome === 0 && !out.offsets) out.canonicalText = Object.assign(text, { nulls: out.nulls });
  return others.subarray(0, outcome >> 1);
}

/** Reads the values that are in a format of fixed width, then those in the ISO form. Returns the other rows. */
function readQuickly(text: TextColumn, rows: Selection, out: TimeColumn, { dateFormat }: TextFormat): Selection {
  const layout = dateFormat === undefined ? undefined : layoutOf(datePattern(dateFormat));
  let left = rows;
  if (layout) {
    const timed = layout.some((digit) => /^(?:hour|minute|second)/.test(String(digit)));
    left = readPlain(rearranged(text, rows, layout, timed ? ISO_TIMESTAMP : ISO_DATE), rows, out);
    if (left.length === 0) return left;
  }
  // A format such as yyyy-dd-MM gives the ISO form another meaning.
  if (!/^(?:y+|%y)\W(?:d|%d)/i.test(dateFormat ?? '')) left = readPlain(text, left, out);
  if (layout) out.canonicalText = undefined;
  return left;
}

const CLOCK = ISO_TIMESTAMP.slice(ISO_DATE.length + 1);
const ON_FIRST_DAY = [...Buffer.from('0001-01-01 '), ...CLOCK];

/** Reads the times of day that are `HH:mm:ss`. Returns the other rows. */
function readClocks(text: TextColumn, rows: Selection, out: TimeColumn, { dateFormat }: TextFormat): Selection {
  if (dateFormat !== undefined) return rows;
  const left = readPlain(rearranged(text, rows, CLOCK, ON_FIRST_DAY), rows, out);
  out.canonicalText &&= text;
  return left;
}

/** The ticks in the smallest step of a temporal type. */
export function tickUnit(type: DataType): number {
  return type.kind === 'date' ? TICKS_PER_DAY : POWERS_OF_TEN[MAX_TIME_SCALE - type.scale];
}

/** The fault of a time that is finer than its type. */
export function tooFine(type: DataType): Fault {
  return type.kind === 'date'
    ? {
        problem: 'has a time of day, which a date cannot hold',
        remedy: 'Use the type timestamp.',
        truncation: true,
        rounding: true,
      }
    : {
        problem: `has more digits in its seconds than ${typeName(type)} holds`,
        remedy: type.scale < MAX_TIME_SCALE ? 'Use a type with more digits.' : 'Treat the column as a string.',
        truncation: true,
        rounding: true,
      };
}

export const OUTSIDE_CALENDAR: Fault = { problem: 'falls outside the years 1 to 9999', remedy: 'Correct the value.' };

function store(reader: DateReader, out: TimeColumn, row: number, unit: number, cast: boolean): Fault | undefined {
  const { kind } = out.type;
  const zoned = !Number.isNaN(reader.offset);
  if (kind === 'time' ? reader.days >= 0 && !cast : reader.days < 0) {
    return { problem: `not a valid ${kind}`, remedy: `Use the type ${kind === 'time' ? 'timestamp' : 'time'}.` };
  }
  // UTC is the only offset that can be dropped without changing what the value means.
  if (zoned && reader.offset !== 0 && !out.offsets && !cast) {
    return { problem: `has a time zone offset, which a ${kind} cannot hold`, remedy: 'Use the type timestamptz.' };
  }
  const offset = zoned ? reader.offset : 0;
  out.setMoment(row, Math.max(reader.days, 0), reader.ticks - offset * TICKS_PER_MINUTE);
  if (kind === 'time') out.days[row] = 0;
  const ticks = out.ticks[row];
  out.ticks[row] = Math.floor(ticks / unit) * unit;
  if (out.offsets) out.offsets[row] = offset;
  if (out.days[row] < 0 || out.days[row] > LAST_DAY) return OUTSIDE_CALENDAR;
  return out.ticks[row] !== ticks || reader.beyondTicks ? tooFine(out.type) : undefined;
}

function notADate(value: string, type: DataType, { dateFormat, locale }: TextFormat): Fault {
  // Undeclared text is read as a timestamptz, a name that its user never wrote.
  const problem = `not a valid ${type.kind === 'timestamptz' ? 'timestamp' : type.kind}`;
  if (dateFormat !== undefined) return { problem, remedy: `Correct the value, or the date format ${dateFormat}.` };
  if (locale !== undefined)
    return { problem, remedy: `Correct the value, or the locale ${locale}, or give --date-format.` };
  if (!looksLikeDate(value)) {
    return { problem, remedy: 'Correct the value, or say how dates are written with dateFormat (--date-format).' };
  }
  // Those who write dots put the day first, so to follow a hint of en-US would swap it with the month.
  const [format, tag] = /^\s*\d+\.\d/.test(value) ? ['dd.MM.yyyy', 'de-DE'] : ['dd/MM/yyyy', 'en-US'];
  return {
    problem: 'not an ISO date, and the order of day, month and year is never guessed',
    remedy: `Say how dates are written, with dateFormat (--date-format ${format}) or locale (--locale ${tag}).`,
  };
}

/** Reads dates, times and timestamps. A value that the type would cut is a fault. */
export function parseTimes(
  text: TextColumn,
  rows: Selection,
  type: DataType,
  format: TextFormat,
  report: ReportFault,
  cast: boolean,
) {
  const out = blankColumn<TimeColumn>(type, text.size);
  out.nulls = text.nulls;
  const others = (type.kind === 'time' ? readClocks : readQuickly)(text, rows, out, format);
  if (others.length === 0) return out;
  const reader = dateReader(format);
  const unit = tickUnit(type);
  const { bytes, starts, ends } = text;
  for (let k = 0; k < others.length; k++) {
    const row = others[k];
    const read = reader.read(bytes, starts[row], ends[row]);
    const fault = read ? store(reader, out, row, unit, cast) : undefined;
    if (!read || fault)
      readEach(text, others.subarray(k, k + 1), out, report, (value) => fault ?? notADate(value, type, format));
  }
  return out;
}
