import { POWERS_OF_TEN } from '../decimal.js';
import type { Value } from '../schema.js';
import { FixedColumn } from './fixed-column.js';

/** Floats, and booleans as 0 and 1. */
export class NumberColumn extends FixedColumn {
  readonly values = this.lanes[0];

  protected valueAt(row: number): Value {
    return this.type.kind === 'boolean' ? this.values[row] === 1 : this.values[row];
  }

  protected textAt(row: number): string {
    const value = this.values[row];
    if (this.type.kind === 'boolean') return String(value === 1);
    return String(this.type.kind === 'float32' ? shortestSingle(value) : value);
  }
}

/** Within these, a single-precision value times the powers of ten that it needs is exact. */
const [LEAST_PLAIN, MOST_PLAIN] = [1e-4, 1e6];

/** The number of the fewest digits that reads back as the same single-precision value. */
export function shortestSingle(value: number): number {
  const size = Math.abs(value);
  const isPlain = size >= LEAST_PLAIN && size < MOST_PLAIN;
  let scale = 0;
  while (isPlain && size * POWERS_OF_TEN[scale] < 1e5) scale++;
  for (let digits = 6; ; digits++, scale++) {
    const power = POWERS_OF_TEN[scale];
    const short = isPlain ? (Math.sign(value) * Math.round(size * power)) / power : Number(value.toPrecision(digits));
    if (digits === 9 || Math.fround(short) === value) return short;
  }
}
