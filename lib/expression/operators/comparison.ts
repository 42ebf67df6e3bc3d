import type { ExactColumn, NumberColumn, TextColumn, TimeColumn } from '../../buffer/columns/index.js';
import { rescale } from '../../buffer/decimal.js';
import { aligned, COMPARE, lanewise } from '../../buffer/lanewise.js';
import { scratch, simd } from '../../buffer/scratch.js';
import { looksLikeDate } from '../../buffer/text/date-reader.js';
import { dataType, familyOf, isExact, isText, NUMERIC, typeName } from '../../buffer/types.js';
import { isBlob } from '../casts/legal.js';
import type { Checker } from '../checker.js';
import { meetingType } from '../promotion.js';
import type { Span } from '../syntax.js';
import type { Kernel, Term } from '../term.js';

/** For each operator, its result when the left is less, equal, greater, or NaN. */
const OUTCOMES = {
  '<': Uint8Array.of(1, 0, 0, 0),
  '<=': Uint8Array.of(1, 1, 0, 0),
  '==': Uint8Array.of(0, 1, 0, 0),
  '!=': Uint8Array.of(1, 0, 1, 1),
  '>=': Uint8Array.of(0, 1, 1, 0),
  '>': Uint8Array.of(0, 0, 1, 0),
};

export type ComparisonOperator = keyof typeof OUTCOMES;
type Compare<C extends ExactColumn | NumberColumn | TextColumn | TimeColumn> = (
  outcomes: Uint8Array,
) => Kernel<NumberColumn, [C, C]>;

const asBits = (outcomes: Uint8Array) => outcomes[0] | (outcomes[1] << 1) | (outcomes[2] << 2);

const compareFloats: Compare<NumberColumn> =
  (outcomes) =>
  ({ out, rows }, a, b) => {
    for (let k = 0; k < rows.length; k++) {
      const x = a.values[rows[k]];
      const y = b.values[rows[k]];
      out.values[rows[k]] = outcomes[3 - 3 * +(x < y) - 2 * +(x === y) - +(x > y)];
    }
  };

const compareExact: Compare<ExactColumn> =
  (outcomes) =>
  ({ out, rows }, a, b) => {
    for (const row of lanewise(COMPARE + asBits(outcomes), ...aligned(a, b, rows), out, rows)) {
      const scale = Math.max(a.scaleAt(row), b.scaleAt(row));
      const difference = rescale(a.units(row), a.scaleAt(row), scale) - rescale(b.units(row), b.scaleAt(row), scale);
      out.values[row] = outcomes[+(difference >= 0n) + +(difference > 0n)];
    }
  };

const compareTimes: Compare<TimeColumn> =
  (outcomes) =>
  ({ out, rows }, a, b) => {
    for (let k = 0; k < rows.length; k++) {
      const row = rows[k];
      const difference = a.days[row] - b.days[row] || a.ticks[row] - b.ticks[row];
      out.values[row] = outcomes[+(difference >= 0) + +(difference > 0)];
    }
  };

const compareText: Compare<TextColumn> =
  (outcomes) =>
  ({ out, rows }, a, b) => {
    const addresses = [a.starts, a.ends, b.starts, b.ends, rows].map(scratch.addressOf);
    simd.compareSpans(...addresses, rows.length, asBits(outcomes), out.values.byteOffset);
  };

/** Holds any date or timestamp; one with no offset is taken as UTC, as in SSIS. */
const ANY_MOMENT = dataType('timestamptz');

/** The type to compare two pieces of text in. Numbers and dates, compared as text, would come out wrong unseen. */
function typeForText(checker: Checker, left: Term, right: Term, equality: boolean) {
  const undeclared = [left, right].filter((term) => term.type.kind === 'undeclared');
  if (undeclared.length === 2) {
    const reading = checker.reading(undeclared, equality ? 'equal' : 'order');
    return reading === 'string' ? undefined : reading === 'number' ? NUMERIC : ANY_MOMENT;
  }
  const literal = [left, right].find((term) => term.constant && term.type.kind === 'string');
  const text = literal && undeclared.length === 1 ? String(checker.valueOf(literal)) : '';
  // Equal dates in one spelling are equal text, so only an ISO date, which the column may spell otherwise, needs reading.
  if (equality)
    return /^\d{4}-\d\d-\d\d/.test(text) && looksLikeDate(text) && checker.reading(undeclared, 'equal') === 'date'
      ? ANY_MOMENT
      : undefined;
  return text !== '' && looksLikeDate(text, checker.formatOf(undeclared[0], ANY_MOMENT)) ? ANY_MOMENT : undefined;
}

export function comparison(checker: Checker, at: Span, operator: ComparisonOperator, left: Term, right: Term): Term {
  const outcomes = OUTCOMES[operator];
  const equality = operator === '==' || operator === '!=';
  const typed = [left, right].find((term) => !isText(term.type));
  const other = typed === left ? right : left;
  // A date or a GUID has no literal of its own, so a string stands for one.
  const spelt = typed && isText(other.type) && (familyOf(typed.type) === 'temporal' || typed.type.kind === 'guid');
  const met = spelt
    ? dataType(typed.type.kind === 'time' || typed.type.kind === 'guid' ? typed.type.kind : 'timestamptz')
    : ((typed ? undefined : typeForText(checker, left, right, equality)) ??
      meetingType(checker, at, 'compare', [left, right]));
  const family = familyOf(met);
  if (!equality && (family === 'boolean' || family === 'guid' || family === 'binary')) {
    throw checker.error(at, `Values of type ${typeName(met)} have no order. Only == and != compare them.`);
  }
  if ([left, right].some((term) => isBlob(term.type)) && !equality) {
    throw checker.error(at, 'Large text values have no order. Cast them first: (DT_WSTR,4000)x.');
  }
  // Exact numbers of any scale compare as they are, and so do all dates and all strings.
  const operands = [left, right].map((term) =>
    family === 'float' || (isText(term.type) && !isText(met)) ? checker.convert(term, met) : term,
  );
  const boolean = dataType('boolean');
  if (isExact(met)) return checker.strict(boolean, at, operands, compareExact(outcomes));
  if (family === 'temporal') return checker.strict(boolean, at, operands, compareTimes(outcomes));
  if (family === 'float' || family === 'boolean') return checker.strict(boolean, at, operands, compareFloats(outcomes));
  return checker.strict(boolean, at, operands, compareText(outcomes));
}
