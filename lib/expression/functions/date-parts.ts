import { TICKS_PER_DAY, TICKS_PER_HOUR, TICKS_PER_MINUTE, TICKS_PER_SECOND } from '../../buffer/calendar.js';
import { blankColumn, type TimeColumn } from '../../buffer/columns/index.js';
import type { Selection } from '../../buffer/selection.js';
import { TIMESTAMP } from '../../buffer/types.js';
import { quoted, suggest } from '../../errors.js';
import type { Checker } from '../checker.js';
import type { Term } from '../term.js';

/** A unit of time. It is a whole number of `months`, or else of `ticks`. */
export interface DatePart {
  name: string;
  months: number;
  ticks: number;
}

const PARTS: [names: string[], size: Partial<DatePart>][] = [
  [['year', 'yy', 'yyyy'], { months: 12 }],
  [['quarter', 'qq', 'q'], { months: 3 }],
  [['month', 'mm', 'm'], { months: 1 }],
  [['dayofyear', 'dy', 'y'], { ticks: TICKS_PER_DAY }],
  [['day', 'dd', 'd'], { ticks: TICKS_PER_DAY }],
  [['week', 'wk', 'ww'], { ticks: 7 * TICKS_PER_DAY }],
  [['weekday', 'dw', 'w'], { ticks: TICKS_PER_DAY }],
  [['hour', 'hh'], { ticks: TICKS_PER_HOUR }],
  [['minute', 'mi', 'n'], { ticks: TICKS_PER_MINUTE }],
  [['second', 'ss', 's'], { ticks: TICKS_PER_SECOND }],
  [['millisecond', 'ms'], { ticks: TICKS_PER_SECOND / 1000 }],
];

export const PART_NAMES = PARTS.map(([names]) => names);

/** The part with this name, which the given times must have. */
export function partNamed(checker: Checker, written: string, at: Term, times: readonly Term[]): DatePart {
  const index = PART_NAMES.findIndex((names) => names.includes(written.toLowerCase()));
  if (index < 0) {
    const full = PART_NAMES.map(([name]) => name);
    throw checker.error(at.at, `There is no date part ${quoted(written)}. ${suggest(written, full, 'parts')}`);
  }
  const part = { name: PART_NAMES[index][0], months: 0, ticks: 0, ...PARTS[index][1] };
  const clock = times.find((time) => time.type.kind === 'time');
  if (clock && (part.months > 0 || part.ticks >= TICKS_PER_DAY))
    throw checker.error(clock.at, `A time of day has no ${part.name}. Use a date or a timestamp.`);
  return part;
}

/** What the clock showed. Only a `timestamptz` holds something else, which is the time in UTC. */
export function clockTimes(column: TimeColumn, rows: Selection): TimeColumn {
  const { days, ticks, offsets } = column;
  if (!offsets) return column;
  const out = blankColumn<TimeColumn>(TIMESTAMP, column.size);
  for (let k = 0; k < rows.length; k++)
    out.setMoment(rows[k], days[rows[k]], ticks[rows[k]] + offsets[rows[k]] * TICKS_PER_MINUTE);
  return out;
}
