import { dateOf, dayIn, monthIn, TICKS_PER_SECOND, weekdayOf, yearIn } from '../../buffer/calendar.js';
import { TextColumn, TextWriter, type TimeColumn } from '../../buffer/columns/index.js';
import { POWERS_OF_TEN } from '../../buffer/decimal.js';
import { calendarNames, type DateToken, datePattern } from '../../buffer/text/date-pattern.js';
import { ISO_DATE, ISO_TIMESTAMP, layoutOf, rearranged } from '../../buffer/text/fixed-layout.js';
import { formatColumn, writePlainTimes } from '../../buffer/text/format.js';
import { dataType, MAX_TIME_SCALE, STRING } from '../../buffer/types.js';
import { messageOf } from '../../errors.js';
import type { Checker } from '../checker.js';
import type { Kernel, Term } from '../term.js';
import { clockTimes } from './date-parts.js';
import type { FunctionDefinition } from './define.js';

const [ZERO, COLON, PLUS, MINUS] = Buffer.from('0:+-');
/** No number or offset is written longer. */
const LONGEST_NUMBER = 7;

function formatIn(checker: Checker, term: Term): { dateFormat: string; tokens: DateToken[] } {
  const dateFormat = checker.fixedText(term, 'The format');
  try {
    return { dateFormat, tokens: datePattern(dateFormat) };
  } catch (error) {
    throw checker.error(term.at, messageOf(error));
  }
}

const hasAny = (tokens: DateToken[], kinds: DateToken['kind'][]) => tokens.some(({ kind }) => kinds.includes(kind));
const hasDate = (tokens: DateToken[]) => hasAny(tokens, ['year', 'month', 'monthName', 'day', 'weekdayName']);

/** Writes a number with at least `width` digits. */
function writeDigits(value: number, width: number, out: Uint8Array, start: number): number {
  const end = start + (width === 1 && value > 9 ? 2 : width);
  for (let at = end - 1, rest = value; at >= start; at--, rest = (rest / 10) | 0) out[at] = ZERO + (rest % 10);
  return end;
}

/** The texts that a token chooses from, if it is no number. */
function wordsFor({ kind, width, text }: DateToken, locale: string | undefined): Buffer[] | undefined {
  if (text) return [text];
  if (kind === 'meridiem') return ['AM', 'PM'].map((word) => Buffer.from(word.slice(0, width)));
  if (kind !== 'monthName' && kind !== 'weekdayName') return undefined;
  return calendarNames(kind === 'monthName' ? 'month' : 'weekday', width > 3 ? 'long' : 'short', locale).map((name) =>
    Buffer.from(name),
  );
}

/** A token's number, or its place among its words. */
function partOf({ kind, width }: DateToken, days: number, date: number, seconds: number, ticks: number): number {
  switch (kind) {
    case 'literal':
      return 0;
    case 'year':
      return yearIn(date);
    case 'month':
      return monthIn(date);
    case 'day':
      return dayIn(date);
    case 'hour':
      return (seconds / 3600) | 0;
    case 'minute':
      return ((seconds / 60) | 0) % 60;
    case 'second':
      return seconds % 60;
    case 'monthName':
      return monthIn(date) - 1;
    case 'weekdayName':
      return weekdayOf(days);
    case 'hour12':
      return ((seconds / 3600) | 0) % 12 || 12;
    case 'meridiem':
      return (seconds / 43200) | 0;
    default:
      return ((ticks - seconds * TICKS_PER_SECOND) / POWERS_OF_TEN[MAX_TIME_SCALE - width]) | 0;
  }
}

function formatter(tokens: DateToken[], locale: string | undefined): Kernel<TextColumn, [TimeColumn]> {
  const layout = layoutOf(tokens);
  const words = tokens.map((token) => wordsFor(token, locale));
  const longest = words.reduce(
    (sum, choices) => sum + Math.max(...(choices?.map((word) => word.length) ?? [LONGEST_NUMBER])),
    0,
  );
  return ({ out, rows }, times) => {
    const clock = clockTimes(times, rows);
    if (layout && times.type.kind === 'date') {
      rearranged(formatColumn(times, rows), rows, ISO_DATE, layout, out);
      return;
    }
    if (layout) {
      const iso = TextColumn.blank(STRING, out.size);
      writePlainTimes(clock, rows, iso, 19);
      rearranged(iso, rows, ISO_TIMESTAMP, layout, out);
      return;
    }
    const writer = new TextWriter(out);
    for (let k = 0; k < rows.length; k++) {
      const row = rows[k];
      const days = clock.days[row] | 0;
      const date = dateOf(days);
      const ticks = clock.ticks[row];
      const seconds = (ticks / TICKS_PER_SECOND) | 0;
      const target = writer.reserve(longest);
      let at = writer.at;
      for (let index = 0; index < tokens.length; index++) {
        const token = tokens[index];
        if (token.kind === 'offset') {
          const offset = times.offsets ? times.offsets[row] | 0 : 0;
          target[at] = offset < 0 ? MINUS : PLUS;
          target[writeDigits((Math.abs(offset) / 60) | 0, 2, target, at + 1)] = COLON;
          at = writeDigits(Math.abs(offset) % 60, 2, target, at + 4);
          continue;
        }
        const value = partOf(token, days, date, seconds, ticks);
        const word = words[index]?.[value];
        if (word) for (let byte = 0; byte < word.length; byte++) target[at++] = word[byte];
        else at = writeDigits(value, token.width, target, at);
      }
      writer.commit(row, at);
    }
  };
}

export const DATE_TEXT_FUNCTIONS: FunctionDefinition[] = [
  {
    signature: 'PARSEDATE(text, format)',
    description:
      'The text read by a constant [date format](types.md#locales-and-date-formats), such as `"dd/MM/yyyy"`.',
    takes: ['string', 'string'],
    result: 'date, time, timestamp or timestamptz, as the format has',
    compile(checker, _, [text, format]) {
      const { dateFormat, tokens } = formatIn(checker, format);
      const timed = hasAny(tokens, ['hour', 'hour12', 'minute']);
      const kind = hasAny(tokens, ['offset'])
        ? 'timestamptz'
        : !timed
          ? 'date'
          : hasDate(tokens)
            ? 'timestamp'
            : 'time';
      return checker.convert(text, dataType(kind), {
        format: { ...checker.formatOf(text, dataType(kind)), dateFormat },
      });
    },
  },
  {
    signature: 'FORMATDATE(date, format)',
    description: "The date written by a constant date format. Names are in English, or in the expression's `locale`.",
    takes: ['date', 'string'],
    result: 'string',
    compile(checker, at, [date, format]) {
      const { tokens } = formatIn(checker, format);
      if (date.type.kind === 'time' && hasDate(tokens))
        throw checker.error(format.at, 'A time of day has no date to write. Use a format such as "HH:mm".');
      return checker.strict(STRING, at, [date], formatter(tokens, checker.environment.locale));
    },
  },
];
