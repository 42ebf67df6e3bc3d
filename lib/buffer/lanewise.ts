import type { ExactColumn, FixedColumn } from './columns/index.js';
import type { Rounding } from './decimal.js';
import { POWERS_OF_TEN } from './decimal.js';
import { scratch, simd } from './scratch.js';
import { rowsOutside, type Selection } from './selection.js';
import { CEILING, FLOOR, HALF_EVEN, HALF_UP, TRUNCATE } from './simd/operations.js';
import { isExact, rangeOf } from './types.js';

export * from './simd/operations.js';

/** The division that rounds in each way. */
export const DIVISIONS: Record<Rounding, number> = {
  truncate: TRUNCATE,
  floor: FLOOR,
  ceiling: CEILING,
  'half-up': HALF_UP,
  'half-even': HALF_EVEN,
};

/** A column's units, and what to multiply each by first. */
export type Operand = readonly [values: Float64Array, factor: number];

/**
 * Fills a column of exact numbers, or of booleans, by one of the operations of arithmetic.as.ts. Returns the
 * rows whose result may be inexact or does not fit the type, for the caller to do again in BigInt.
 */
export function lanewise(
  operation: number,
  [a, aFactor]: Operand,
  [b, bFactor]: Operand,
  out: FixedColumn,
  rows: Selection,
): Selection {
  const [values] = out.lanes;
  const { low, high } = isExact(out.type) ? rangeOf(out.type) : { low: 0, high: 1 };
  const within = simd.lanewise(
    operation,
    scratch.addressOf(a),
    aFactor,
    scratch.addressOf(b),
    bFactor,
    values.byteOffset,
    out.size,
    low,
    high,
  );
  return within ? rows.subarray(0, 0) : rowsOutside(rows, values, low, high);
}

/** For each of the rows, what a function gives. It is for scales that differ from row to row, and is not fast. */
export function eachRow(size: number, rows: Selection, compute: (row: number) => number): Float64Array {
  const values = scratch.zeros(Float64Array, size);
  for (let k = 0; k < rows.length; k++) values[rows[k]] = compute(rows[k]);
  return values;
}

/** The scale of these rows, if they all have the same, as those of an undeclared column mostly do. */
export function commonScale(column: ExactColumn, rows: Selection): number | undefined {
  if (!column.scales || rows.length === 0) return column.type.scale;
  const first = column.scaleAt(rows[0]);
  return rowsOutside(rows, column.scales, first, first).length === 0 ? first : undefined;
}

/** Two columns at the larger of their scales, which is put in `scales` if either's varies. */
export function aligned(a: ExactColumn, b: ExactColumn, rows: Selection, scales?: Float64Array): [Operand, Operand] {
  const [aCommon, bCommon] = [commonScale(a, rows), commonScale(b, rows)];
  if (aCommon !== undefined && bCommon !== undefined) {
    const scale = Math.max(aCommon, bCommon);
    if (scales) scratch.fill(scales, scale);
    return [
      [a.values, POWERS_OF_TEN[scale - aCommon]],
      [b.values, POWERS_OF_TEN[scale - bCommon]],
    ];
  }
  const [xs, ys] = [scratch.array(Float64Array, a.size), scratch.array(Float64Array, a.size)];
  for (let k = 0; k < rows.length; k++) {
    const row = rows[k];
    const aScale = a.scaleAt(row);
    const bScale = b.scaleAt(row);
    const scale = Math.max(aScale, bScale);
    xs[row] = a.values[row] * POWERS_OF_TEN[scale - aScale];
    ys[row] = b.values[row] * POWERS_OF_TEN[scale - bScale];
    if (scales) scales[row] = scale;
  }
  return [
    [xs, 1],
    [ys, 1],
  ];
}
