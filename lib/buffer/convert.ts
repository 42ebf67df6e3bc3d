import type { Fault, ReportFault } from '../errors.js';
import {
  blankColumn,
  type Column,
  columnToFill,
  ExactColumn,
  type NumberColumn,
  TextColumn,
  TimeColumn,
} from './columns/index.js';
import { type Decimal, POWERS_OF_TEN, parseDecimal, type Rounding, rescale } from './decimal.js';
import { ADD, commonScale, DIVISIONS, lanewise, REMAINDER } from './lanewise.js';
import { scratch } from './scratch.js';
import { eitherFlag, flagged, flagsOf, move, rowsOutside, type Selection, unflagged } from './selection.js';
import { formatColumn } from './text/format.js';
import { fitLength, parseColumn } from './text/parse.js';
import { outOfRange, tooManyDecimals } from './text/parse-numbers.js';
import { tickUnit, tooFine } from './text/parse-times.js';
import {
  type DataType,
  familyOf,
  INT64,
  isExact,
  isNumber,
  isText,
  MAX_PRECISION,
  rangeOf,
  sameType,
  type TextFormat,
} from './types.js';

/** How to convert, where there is a choice. */
export interface Conversion {
  /** How to drop decimals. Without it, dropping any is reported as a truncation. */
  rounding?: Rounding;
  /** Whatever of a time the type has no place for is dropped, and not reported. */
  dropsTime?: boolean;
  /** Text may hold more than a time's type: a date beside a time of day, or an offset, which then gives UTC. */
  cast?: boolean;
  /** How text spells numbers and dates, if not as its source said. */
  format?: TextFormat;
}

/** Whether `convertColumn` has a way from one type to the other. */
export function canConvert(from: DataType, to: DataType): boolean {
  if (isText(from) || isText(to) || from.kind === to.kind) return true;
  if (familyOf(from) === 'temporal') return familyOf(to) === 'temporal' && from.kind !== 'time';
  return (isNumber(from) || from.kind === 'boolean') && (isNumber(to) || to.kind === 'boolean');
}

/** A column's values in another type. Faults are reported as by `parseColumn`. */
export function convertColumn(
  column: Column,
  selected: Selection,
  type: DataType,
  report: ReportFault,
  how: Conversion = {},
): Column {
  if (sameType(column.type, type)) return column.type === type ? column : column.retyped(type);
  if (column instanceof TextColumn && isText(column.type)) {
    const quiet: ReportFault = (row, fault) => fault.truncation || report(row, fault);
    return parseColumn(column, selected, type, how.dropsTime ? quiet : report, how.format, how.cast);
  }
  if (isText(type)) return formatToFit(column, selected, type, report);
  if (column instanceof TextColumn) return fitLength(column, selected, type, report);

  const rows = unflagged(selected, column.nulls);
  const out = columnToFill(type, column.size);
  out.nulls = column.nulls;
  const fail = (row: number, fault: Fault) => {
    if (!fault.truncation) out.setNull(row);
    report(row, { ...fault, value: column.text(row) });
  };
  const number = column as ExactColumn | NumberColumn;
  if (column instanceof TimeColumn) timeToTime(column, rows, out as TimeColumn, how.dropsTime ? undefined : fail);
  else if (type.kind === 'boolean') toBoolean(number, rows, out as NumberColumn);
  else if (!isExact(type)) toFloat(number, rows, out as NumberColumn, fail);
  else if (column instanceof ExactColumn) exactToExact(column, rows, out as ExactColumn, fail, how.rounding);
  else floatToExact(column as NumberColumn, rows, out as ExactColumn, fail, how.rounding);
  return out;
}

/** Part of a number or date is another value, so one that is too long is an error and no truncation. */
function formatToFit(column: Column, rows: Selection, type: DataType, report: ReportFault): Column {
  const tooLong: number[] = [];
  const text = fitLength(formatColumn(column, rows), rows, type, (row, fault) => {
    tooLong.push(row);
    report(row, { ...fault, truncation: false });
  });
  for (const row of tooLong) text.setNull(row);
  return text;
}

function toBoolean({ values }: ExactColumn | NumberColumn, rows: Selection, out: NumberColumn): void {
  for (let k = 0; k < rows.length; k++) out.values[rows[k]] = +(values[rows[k]] !== 0);
}

/** The largest power of ten that a double holds exactly. */
const EXACT_POWERS = 22;

function toFloat(column: ExactColumn | NumberColumn, rows: Selection, out: NumberColumn, fail: ReportFault): void {
  const { values } = column;
  const exact = column instanceof ExactColumn;
  const single = out.type.kind === 'float32';
  for (let k = 0; k < rows.length; k++) {
    const row = rows[k];
    let value = values[row];
    if (exact) {
      const scale = column.scaleAt(row);
      value = Number.isNaN(value) || scale > EXACT_POWERS ? Number(column.text(row)) : value / POWERS_OF_TEN[scale];
    }
    out.values[row] = single ? Math.fround(value) : value;
    if (single && Number.isFinite(value) && !Number.isFinite(out.values[row])) {
      fail(row, { problem: 'too large for float32', remedy: 'Use the type float64.' });
    }
  }
}

/** Stores one number in BigInt arithmetic. */
function storeDecimal(
  out: ExactColumn,
  row: number,
  { units, scale }: Decimal,
  fail: ReportFault,
  rounding?: Rounding,
): void {
  const to = out.scales ? Math.min(scale, MAX_PRECISION) : out.type.scale;
  const stored = rescale(units, scale, to, rounding);
  const { min, max } = rangeOf(out.type);
  if (stored < min || stored > max) {
    fail(row, outOfRange(out.type));
    return;
  }
  out.setUnits(row, stored);
  if (out.scales) out.scales[row] = to;
  if (!rounding && rescale(stored, to, scale) !== units) fail(row, tooManyDecimals(out.type));
}

/** Whole units divided by powers of ten. Returns the rows left to do, which with no `rounding` include the inexact. */
function divideInto(
  out: ExactColumn,
  units: Float64Array,
  divisors: Float64Array,
  rows: Selection,
  rounding?: Rounding,
): Selection {
  const left = lanewise(DIVISIONS[rounding ?? 'truncate'], [units, 1], [divisors, 1], out, rows);
  if (rounding) return left;
  const remainders = blankColumn<ExactColumn>(INT64, out.size);
  lanewise(REMAINDER, [units, 1], [divisors, 1], remainders, rows);
  const inexact = rowsOutside(rows, remainders.values, 0, 0);
  return inexact.length === 0 ? left : flagged(rows, eitherFlag(flagsOf(out.size, left), flagsOf(out.size, inexact)));
}

function exactToExact(
  column: ExactColumn,
  rows: Selection,
  out: ExactColumn,
  fail: ReportFault,
  rounding?: Rounding,
): void {
  const { size, values } = column;
  const { scale } = out.type;
  const from = commonScale(column, rows);
  const shift = scale - (from ?? 0);
  let left: Selection;
  if (out.scales) scratch.fill(out.scales, column.type.scale);
  if (out.scales || (from !== undefined && shift >= 0))
    left = lanewise(ADD, [values, out.scales ? 1 : POWERS_OF_TEN[shift]], [values, 0], out, rows);
  else if (from !== undefined)
    left = divideInto(out, values, scratch.filled(Float64Array, size, POWERS_OF_TEN[-shift]), rows, rounding);
  else {
    const [units, divisors] = [scratch.array(Float64Array, size), scratch.array(Float64Array, size)];
    for (let k = 0; k < rows.length; k++) {
      const more = scale - column.scaleAt(rows[k]);
      units[rows[k]] = values[rows[k]] * POWERS_OF_TEN[Math.max(0, more)];
      divisors[rows[k]] = POWERS_OF_TEN[Math.max(0, -more)];
    }
    left = divideInto(out, units, divisors, rows, rounding);
  }
  for (const row of left)
    storeDecimal(out, row, { units: column.units(row), scale: column.scaleAt(row) }, fail, rounding);
}

/** A float stands for the shortest decimal that reads back as it, so 19.99 is not cut to 19.98. */
function floatToExact(
  column: NumberColumn,
  rows: Selection,
  out: ExactColumn,
  fail: ReportFault,
  rounding?: Rounding,
): void {
  const unit = POWERS_OF_TEN[out.type.scale + 3];
  const thousandths = scratch.array(Float64Array, out.size);
  for (let k = 0; k < rows.length; k++) {
    const value = column.values[rows[k]];
    const nearest = Math.round(value * unit);
    // Below 10^15 only one such decimal reads back as the value. Failing that, digits past the thousandths of a unit matter only next to a half or a whole.
    const decides = (nearest / unit === value && unit <= 1e22) || (rounding !== undefined && nearest % 500 !== 0);
    thousandths[rows[k]] = decides && Math.abs(nearest) < 1e15 ? nearest : Number.NaN;
  }
  for (const row of out.scales || column.type.kind === 'float32'
    ? rows
    : divideInto(out, thousandths, scratch.filled(Float64Array, out.size, 1000), rows, rounding)) {
    const value = column.values[row];
    const whole = Number.isInteger(value) && familyOf(out.type) === 'integer';
    const decimal = whole ? { units: BigInt(value), scale: 0 } : parseDecimal(column.text(row) as string);
    if (decimal) storeDecimal(out, row, decimal, fail, rounding);
    else fail(row, outOfRange(out.type));
  }
}

/** Dropping an offset leaves the time in UTC, as SSIS does. */
function timeToTime(column: TimeColumn, rows: Selection, out: TimeColumn, fail?: ReportFault): void {
  const { size, ticks } = column;
  const cut = blankColumn<ExactColumn>(INT64, size);
  const kept = new ExactColumn(INT64, [out.ticks]);
  lanewise(REMAINDER, [ticks, 1], [scratch.filled(Float64Array, size, tickUnit(out.type)), 1], cut, rows);
  lanewise(ADD, [ticks, 1], [cut.values, -1], kept, rows);
  if (out.type.kind !== 'time') move(column.days, rows, out.days, rows);
  if (out.offsets && column.offsets) move(column.offsets, rows, out.offsets, rows);
  if (fail) for (const row of rowsOutside(rows, cut.values, 0, 0)) fail(row, tooFine(out.type));
}
