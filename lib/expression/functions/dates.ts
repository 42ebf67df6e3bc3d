import {
  dateOf,
  dayIn,
  dayNumber,
  daysInMonth,
  LAST_DAY,
  monthIn,
  TICKS_PER_DAY,
  TICKS_PER_MINUTE,
  weekdayOf,
  yearIn,
} from '../../buffer/calendar.js';
import type { ExactColumn, TimeColumn } from '../../buffer/columns/index.js';
import { ADD, lanewise, REMAINDER, TRUNCATE } from '../../buffer/lanewise.js';
import { scratch, simd } from '../../buffer/scratch.js';
import { move, rowsOutside, type Selection } from '../../buffer/selection.js';
import { OUTSIDE_CALENDAR } from '../../buffer/text/parse-times.js';
import { parseType } from '../../buffer/type-names.js';
import { dataType, INT32, isText, rangeOf, TIMESTAMP } from '../../buffer/types.js';
import type { Checker } from '../checker.js';
import type { Span } from '../syntax.js';
import type { Kernel, Term } from '../term.js';
import { clockTimes, type DatePart, PART_NAMES, partNamed } from './date-parts.js';
import type { FunctionDefinition } from './define.js';

/** Weeks since the first, counted from Sunday to Sunday. */
const weekOf = (days: number): number => ((days + 1) / 7) | 0;
const monthsOf = (date: number): number => yearIn(date) * 12 + monthIn(date) - 1;

/** Puts the packed date of each row, or some bits of it, in `values`. */
function splitDates({ days }: TimeColumn, rows: Selection, values: Float64Array, shift = 0, mask = -1): void {
  simd.splitDates(scratch.addressOf(days), scratch.addressOf(rows), rows.length, shift, mask, values.byteOffset);
}

function calendarPart(name: string, days: number, date: number): number {
  if (name === 'quarter') return ((monthIn(date) + 2) / 3) | 0;
  const newYear = dayNumber(yearIn(date), 1, 1);
  return name === 'week' ? weekOf(days) - weekOf(newYear) + 1 : days - newYear + 1;
}

/** Where the commonest parts lie in a packed date: the bits to shift out, and those to keep. */
const IN_PACKED_DATE: Record<string, [number, number]> = { year: [9, -1], month: [5, 15], day: [0, 31] };

function extract({ name, months, ticks: unit }: DatePart): Kernel<ExactColumn, [TimeColumn]> {
  return ({ out, rows }, times) => {
    const clock = clockTimes(times, rows);
    const { values } = out;
    const ones = scratch.filled(Float64Array, out.size, 1);
    if (months === 0 && unit < TICKS_PER_DAY) {
      lanewise(TRUNCATE, [clock.ticks, 1], [ones, unit], out, rows);
      lanewise(REMAINDER, [values, 1], [ones, name === 'hour' ? 24 : name === 'millisecond' ? 1000 : 60], out, rows);
    } else if (name === 'weekday') {
      lanewise(ADD, [clock.days, 1], [ones, weekdayOf(0)], out, rows);
      lanewise(REMAINDER, [values, 1], [ones, 7], out, rows);
      lanewise(ADD, [values, 1], [ones, 1], out, rows);
    } else if (name in IN_PACKED_DATE) splitDates(clock, rows, values, ...IN_PACKED_DATE[name]);
    else {
      splitDates(clock, rows, values);
      for (let k = 0; k < rows.length; k++)
        values[rows[k]] = calendarPart(name, clock.days[rows[k]] | 0, values[rows[k]] | 0);
    }
  };
}

/** Moves the days by whole months. One that leaves the calendar becomes -1. */
function addMonths(clock: TimeColumn, counts: Float64Array, months: number, rows: Selection, days: Float64Array): void {
  splitDates(clock, rows, days);
  for (let k = 0; k < rows.length; k++) {
    const row = rows[k];
    const date = days[row] | 0;
    const total = monthsOf(date) + counts[row] * months;
    const year = ((total | 0) / 12) | 0;
    const month = (total | 0) - year * 12 + 1;
    const day = dayIn(date) > 28 ? Math.min(dayIn(date), daysInMonth(year, month)) : dayIn(date);
    days[row] = total >= 12 && total < 120_000 ? dayNumber(year, month, day) : -1;
  }
}

/** Whole days are split off first, as 9,999 years in ticks would not fit a double. */
function addTicks(clock: TimeColumn, counts: Float64Array, unit: number, rows: Selection, out: TimeColumn): void {
  const perDay = TICKS_PER_DAY / unit;
  for (let k = 0; k < rows.length; k++) {
    const row = rows[k];
    const whole = Math.floor(counts[row] / perDay);
    out.setMoment(row, clock.days[row] + whole, clock.ticks[row] + (counts[row] - whole * perDay) * unit);
  }
}

function add({ months, ticks: unit }: DatePart): Kernel<TimeColumn, [ExactColumn, TimeColumn]> {
  return ({ out, rows, fail }, counts, times) => {
    const clock = clockTimes(times, rows);
    if (months === 0 && unit < TICKS_PER_DAY) addTicks(clock, counts.values, unit, rows, out);
    else {
      if (months > 0) addMonths(clock, counts.values, months, rows, out.days);
      else lanewise(ADD, [clock.days, 1], [counts.values, unit / TICKS_PER_DAY], out, rows.subarray(0, 0));
      move(clock.ticks, rows, out.ticks, rows);
    }
    const checkYears = () => {
      for (const row of rowsOutside(rows, out.days, 0, LAST_DAY)) if (!out.isNull(row)) fail(row, OUTSIDE_CALENDAR);
    };
    if (out.type.kind === 'time') for (const row of rows) if (!Number.isNaN(out.days[row])) out.days[row] = 0;
    checkYears();
    if (!out.offsets || !times.offsets) return;
    move(times.offsets, rows, out.offsets, rows);
    for (const row of rows) out.setMoment(row, out.days[row], out.ticks[row] - out.offsets[row] * TICKS_PER_MINUTE);
    checkYears();
  };
}

/** Borders are counted in UTC, as SQL Server does. */
function difference({ name, months, ticks: unit }: DatePart): Kernel<ExactColumn, [TimeColumn, TimeColumn]> {
  const { low, high } = rangeOf(INT32);
  const perDay = TICKS_PER_DAY / unit;
  return ({ out, rows, fail }, from, to) => {
    for (let k = 0; k < rows.length; k++) {
      const row = rows[k];
      const first = from.days[row] | 0;
      const last = to.days[row] | 0;
      let count: number;
      if (months > 0) count = ((monthsOf(dateOf(last)) / months) | 0) - ((monthsOf(dateOf(first)) / months) | 0);
      else if (name === 'week') count = weekOf(last) - weekOf(first);
      else count = (last - first) * perDay + Math.floor(to.ticks[row] / unit) - Math.floor(from.ticks[row] / unit);
      out.values[row] = count;
      if (count < low || count > high)
        fail(row, { problem: 'the result overflows int32', remedy: 'Count in a larger unit.' });
    }
  };
}

function shorthand(name: 'year' | 'month' | 'day'): FunctionDefinition {
  return {
    signature: `${name.toUpperCase()}(date)`,
    description: `The same as \`DATEPART("${name}", date)\`.`,
    takes: ['date'],
    result: 'int32',
    compile: (checker, at, [date]) =>
      checker.strict(INT32, at, [date], extract(partNamed(checker, name, date, [date]))),
  };
}

function now(signature: string, description: string, local: boolean): FunctionDefinition {
  return {
    signature,
    description,
    takes: [],
    result: 'timestamp(3)',
    compile: (checker: Checker, at: Span) => checker.literal(parseType('DT_DBTIMESTAMP'), checker.now(local), at),
  };
}

const partIn = (checker: Checker, name: Term, times: Term[]) =>
  partNamed(checker, checker.fixedText(name, 'The date part'), name, times);
const PART_LIST = PART_NAMES.map(([name, ...short]) => `\`${name}\` (${short.join(', ')})`).join(', ');

export const DATE_FUNCTIONS: FunctionDefinition[] = [
  now('GETDATE()', "The machine's clock time when the component was made: the same for every row.", true),
  now('GETUTCDATE()', 'The same moment in UTC.', false),
  shorthand('year'),
  shorthand('month'),
  shorthand('day'),
  {
    signature: 'DATEPART(part, date)',
    description: `That part of the date, as its clock showed it. The part is a constant: ${PART_LIST}. Weekday 1 is Sunday, and week 1 holds 1 January.`,
    takes: ['string', 'date'],
    result: 'int32',
    compile: (checker, at, [name, date]) => checker.strict(INT32, at, [date], extract(partIn(checker, name, [date]))),
  },
  {
    signature: 'DATEADD(part, count, date)',
    description:
      'The date moved by so many parts. A day that the new month lacks becomes its last. An offset is kept, and a time of day wraps round.',
    takes: ['string', 'integer', 'any'],
    result: 'timestamp',
    compile(checker, at, [name, count, given]) {
      // Text is read with no offset, which the result would otherwise show.
      const date = isText(given.type) ? checker.convert(given, TIMESTAMP) : checker.want(given, 'date', 'DATEADD');
      const type = dataType(date.type.kind === 'date' ? 'timestamp' : date.type.kind, {
        scale: Math.max(date.type.scale, 3),
      });
      return checker.strict(type, at, [count, date], add(partIn(checker, name, [date])));
    },
  },
  {
    signature: 'DATEDIFF(part, from, to)',
    description:
      'How many borders of that part lie between the two; negative if `to` is earlier. A week begins on Sunday.',
    takes: ['string', 'date', 'date'],
    result: 'int32',
    compile(checker, at, [name, from, to]) {
      if ((from.type.kind === 'time') !== (to.type.kind === 'time'))
        throw checker.error(at, 'A time of day cannot be set against a date. Cast one of them.');
      return checker.strict(INT32, at, [from, to], difference(partIn(checker, name, [from, to])));
    },
  },
];
