import { decimalText } from '../decimal.js';
import type { Value } from '../schema.js';
import { bitsOf, familyOf } from '../types.js';
import { FixedColumn } from './fixed-column.js';

const MAX_SAFE = BigInt(Number.MAX_SAFE_INTEGER);

/**
 * Integers and decimals, as whole units of their last digit. A double holds those exactly up to 2^53.
 * A larger one is a BigInt in `wide` and NaN in `values`; NaN spreads through arithmetic and fails every
 * range check, so one test in a loop sends overflows and wide values alike to the BigInt path.
 */
export class ExactColumn extends FixedColumn {
  readonly values = this.lanes[0];
  /** Each value's own scale, for the type `numeric`. */
  readonly scales: Float64Array | undefined = this.lanes[1];
  private readonly scale = this.type.scale | 0;
  private readonly seenAs = familyOf(this.type) === 'decimal' ? 'text' : bitsOf(this.type) === 64 ? 'bigint' : 'number';

  scaleAt(row: number): number {
    return this.scales ? this.scales[row] | 0 : this.scale;
  }

  units(row: number): bigint {
    const value = this.values[row];
    return Number.isNaN(value) ? (this.wide as bigint[])[row] : BigInt(value);
  }

  setUnits(row: number, units: bigint): void {
    if (units <= MAX_SAFE && units >= -MAX_SAFE) this.values[row] = Number(units);
    else this.setWide(row, units);
  }

  /** For units that are known to be past 2^53. */
  setWide(row: number, units: bigint): void {
    this.values[row] = Number.NaN;
    this.wide ??= new Array(this.size);
    this.wide[row] = units;
  }

  protected valueAt(row: number): Value {
    if (this.seenAs === 'number') return this.values[row];
    return this.seenAs === 'bigint' ? this.units(row) : this.textAt(row);
  }

  protected textAt(row: number): string {
    const value = this.values[row];
    return decimalText(Number.isNaN(value) ? this.units(row) : value, this.scaleAt(row));
  }
}
