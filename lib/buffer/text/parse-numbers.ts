import type { Fault, ReportFault } from '../../errors.js';
import { blankColumn, columnToFill, type ExactColumn, type NumberColumn, type TextColumn } from '../columns/index.js';
import {
  decimalText,
  NUMBER_PATTERN,
  POWERS_OF_TEN,
  parseDecimal,
  powerOfTen,
  rescale,
  withoutTrailingZeros,
} from '../decimal.js';
import { scratch, simd } from '../scratch.js';
import type { Selection } from '../selection.js';
import {
  type DataType,
  familyOf,
  MAX_PRECISION,
  NUMERIC,
  rangeOf,
  SAFE_DIGITS,
  type TextFormat,
  typeName,
} from '../types.js';
import { looksLikeNumber, numberStyle } from './number-style.js';
import { readEach } from './read-each.js';

/** No number of any type is longer, and BigInt would take long over a huge one. */
const LONGEST_NUMBER = 400;

/** Reads with SIMD the numbers that are plainly written. Returns the other rows. */
function readPlain(text: TextColumn, rows: Selection, out: ExactColumn, point: string) {
  const others = scratch.array(Int32Array, rows.length);
  const { low, high } = rangeOf(out.type);
  const outcome = simd.readNumbers(
    text.starts.byteOffset,
    text.ends.byteOffset,
    scratch.addressOf(rows),
    rows.length,
    point.charCodeAt(0),
    out.type.scale,
    low,
    high,
    out.values.byteOffset,
    scratch.addressOf(out.scales),
    others.byteOffset,
  );
  return { others: others.subarray(0, outcome >> 1), canonical: (outcome & 1) === 0 && point === '.' };
}

const INT64_MAX = 2n ** 63n - 1n;
const [MINUS, POINT, ZERO] = Buffer.from('-.0');

/** Reads the canonical numbers past 2^53 that fit 64 bits, such as ids. Returns the other rows. */
function readLong({ starts, ends }: TextColumn, rows: Selection, out: ExactColumn): Selection {
  const { min, max } = rangeOf(out.type);
  if (rows.length === 0 || max < INT64_MAX || min > -INT64_MAX) return rows;
  const longs = scratch.array(BigInt64Array, rows.length);
  const from = [starts, ends, rows].map(scratch.addressOf);
  simd.readLongs(...from, rows.length, out.type.scale, longs.byteOffset, scratch.addressOf(out.scales));
  let otherCount = 0;
  for (let k = 0; k < rows.length; k++) {
    const units = longs[k];
    if (units === 0n) rows[otherCount++] = rows[k];
    else out.setWide(rows[k], units);
  }
  return rows.subarray(0, otherCount);
}

/** Likewise any that were too long for SIMD, straight from their bytes, which is five times faster than by way of a string. */
function readLonger({ bytes, starts, ends }: TextColumn, rows: Selection, out: ExactColumn): Selection {
  const { min, max } = rangeOf(out.type);
  let otherCount = 0;
  for (let k = 0; k < rows.length; k++) {
    const row = rows[k];
    const end = ends[row];
    const first = starts[row] + +(bytes[starts[row]] === MINUS);
    let plain =
      end - first > SAFE_DIGITS &&
      end - first <= MAX_PRECISION + 1 &&
      (bytes[first] !== ZERO || bytes[first + 1] === POINT);
    let units = 0n;
    let scale = 0;
    for (let at = first; plain && at < end;) {
      let group = 0;
      let digits = 0;
      for (; at < end && digits < SAFE_DIGITS; at++) {
        const digit = bytes[at] - ZERO;
        if (digit >= 0 && digit <= 9) {
          group = group * 10 + digit;
          digits++;
        } else if (bytes[at] === POINT && scale === 0 && at > first && at + 1 < end) scale = end - at - 1;
        else plain = false;
      }
      units = units === 0n ? BigInt(group) : units * powerOfTen(digits) + BigInt(group);
    }
    if (first > starts[row]) units = -units;
    if (plain && units !== 0n && units >= min && units <= max && (out.scales || scale === out.type.scale)) {
      out.setUnits(row, units);
      if (out.scales) out.scales[row] = scale;
    } else rows[otherCount++] = row;
  }
  return rows.subarray(0, otherCount);
}

function notANumber(value: string, type: DataType, { locale }: TextFormat): Fault {
  const problem = type.kind === 'numeric' ? 'not a number' : `not a valid ${typeName(type)}`;
  if (value.length > LONGEST_NUMBER || !looksLikeNumber(value)) {
    return { problem, remedy: 'Correct the value, or treat the column as a string.' };
  }
  const remedy = locale
    ? `That is not how the locale ${locale} writes numbers. Correct the value or the locale (--locale).`
    : 'To read decimal commas or thousands separators, give the locale: --locale de-DE or --locale en-US, say.';
  return { problem, remedy };
}

/** The fault of a number that an exact type cannot hold. */
export function outOfRange(type: DataType): Fault {
  if (type.kind === 'numeric' || (type.kind === 'decimal' && type.precision === MAX_PRECISION)) {
    return { problem: `needs more than ${MAX_PRECISION} digits`, remedy: 'Use fewer decimals, or the type float64.' };
  }
  const { min, max } = rangeOf(type);
  return {
    problem: `outside the range of ${typeName(type)}, ${decimalText(min, type.scale)} to ${decimalText(max, type.scale)}`,
    remedy: 'Correct the value, or use a wider type.',
  };
}

/** Reads integers and decimals. A value that the type would round is a fault. */
export function parseExact(text: TextColumn, rows: Selection, type: DataType, format: TextFormat, report: ReportFault) {
  const out = columnToFill<ExactColumn>(type, text.size);
  out.nulls = text.nulls;
  const style = numberStyle(format.locale);
  const { min, max } = rangeOf(type);
  const plain = readPlain(text, rows, out, style.point);
  let { canonical } = plain;
  const others = style.point === '.' ? readLonger(text, readLong(text, plain.others, out), out) : plain.others;
  readEach(text, others, out, report, (value, row) => {
    const read = value.length > LONGEST_NUMBER ? undefined : parseDecimal(style.normalise(value));
    if (!read) return notANumber(value, type, format);
    const { units, scale } = read.scale > MAX_PRECISION ? withoutTrailingZeros(read) : read;
    const stored = out.scales ? units : rescale(units, scale, type.scale);
    if (stored < min || stored > max || (out.scales && scale > MAX_PRECISION)) return outOfRange(type);
    out.setUnits(row, stored);
    if (out.scales) out.scales[row] = scale;
    canonical &&= out.text(row) === value && text.ends[row] - text.starts[row] === value.length;
    const cut = !out.scales && scale > type.scale && rescale(stored, type.scale, scale) !== units;
    return cut ? tooManyDecimals(type) : undefined;
  });
  if (canonical && out.nulls === text.nulls) out.canonicalText = text;
  return out;
}

export function tooManyDecimals(type: DataType): Fault {
  return {
    problem:
      type.scale === 0
        ? `not a whole number, as ${typeName(type)} needs`
        : `more decimals than ${typeName(type)} holds`,
    remedy: 'Correct the value, or use a type with more decimals.',
    truncation: true,
    rounding: familyOf(type) === 'decimal',
  };
}

/** Both operands are exact, so the quotient is the correctly rounded value. */
function divideByScales({ lanes: [units, scales] }: ExactColumn, rows: Selection, values: Float64Array): void {
  for (let k = 0; k < rows.length; k++) values[rows[k]] = units[rows[k]] / POWERS_OF_TEN[scales[rows[k]] | 0];
}

/** A little less than the largest single-precision value. */
const LARGE_SINGLE = 3.4e38;

/** Reads floats, to the nearest value of the type. */
export function parseFloats(
  text: TextColumn,
  rows: Selection,
  type: DataType,
  format: TextFormat,
  report: ReportFault,
) {
  const out = blankColumn<NumberColumn>(type, text.size);
  out.nulls = text.nulls;
  const style = numberStyle(format.locale);
  const exact = blankColumn<ExactColumn>(NUMERIC, text.size);
  const { others: longer } = readPlain(text, rows, exact, style.point);
  const { values } = out;
  if (longer.length < rows.length) divideByScales(exact, rows, values);
  const single = type.kind === 'float32';
  const most = single ? LARGE_SINGLE : Number.MAX_VALUE;
  const from = [text.starts, text.ends, longer].map(scratch.addressOf);
  const [point, powers] = [style.point.charCodeAt(0), scratch.addressOf(POWERS_OF_TEN)];
  const others = longer.subarray(
    0,
    simd.readFloats(...from, longer.length, point, most, powers, values.byteOffset, longer.byteOffset),
  );
  readEach(text, others, out, report, (value, row) => {
    const normal = style.normalise(value);
    const special = /^(?:NaN|[+-]?Infinity)$/.test(normal);
    if (!special && !NUMBER_PATTERN.test(normal)) return notANumber(value, type, format);
    values[row] = Number(normal);
    if (special || Number.isFinite(single ? Math.fround(values[row]) : values[row])) return undefined;
    return { problem: `too large for ${type.kind}`, remedy: 'Correct the value, or treat the column as a string.' };
  });
  if (single) for (let k = 0; k < rows.length; k++) values[rows[k]] = Math.fround(values[rows[k]]);
  return out;
}
