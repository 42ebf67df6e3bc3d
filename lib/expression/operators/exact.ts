// Arithmetic on integers and decimals. It is done in doubles, and a row is done again in BigInt when an
// operand is wide or the result may be inexact; either shows as a failed range check.

import { ExactColumn } from '../../buffer/columns/index.js';
import {
  type Decimal,
  divideUnits,
  magnitude,
  POWERS_OF_TEN,
  powerOfTen,
  rescale,
  withoutTrailingZeros,
} from '../../buffer/decimal.js';
import {
  ABSOLUTE,
  ADD,
  aligned,
  HALF_UP,
  lanewise,
  MULTIPLY,
  type REMAINDER,
  TRUNCATE,
} from '../../buffer/lanewise.js';
import { scratch } from '../../buffer/scratch.js';
import { move, rowsOutside } from '../../buffer/selection.js';
import { INT32, MAX_PRECISION, rangeOf, typeName } from '../../buffer/types.js';
import type { Fault } from '../../errors.js';
import type { Kernel, Work } from '../term.js';

export type ExactKernel = Kernel<ExactColumn, [ExactColumn, ExactColumn]>;

export const DIVISION_BY_ZERO: Fault = {
  problem: 'the divisor is zero',
  remedy: 'Guard the division: b == 0 ? NULL(DT_I4) : a / b.',
};

/** A number without the zeros at its end and, if it may be rounded, without the decimals past 38 digits. */
function shortened({ units, scale }: Decimal, mayRound = false): Decimal {
  const excess = Math.max(String(magnitude(units)).length + 1 - MAX_PRECISION, scale - MAX_PRECISION);
  const kept = mayRound ? Math.max(0, scale - excess) : scale;
  return withoutTrailingZeros({ units: rescale(units, scale, kept, 'half-up'), scale: kept });
}

/** Stores a result from BigInt arithmetic, or reports that it does not fit. */
export function storeExact({ out, fail }: Work<ExactColumn>, row: number, result: Decimal): void {
  const { min, max } = rangeOf(out.type);
  const fits = result.units >= min && result.units <= max && result.scale <= MAX_PRECISION;
  const stored = out.scales && !fits ? shortened(result, out.type.rounded) : result;
  if (!fits && (stored.units < min || stored.units > max || stored.scale > MAX_PRECISION)) {
    const remedy =
      out.type.precision < MAX_PRECISION
        ? 'Cast an operand to a wider type.'
        : 'Round an operand first, or cast it to DT_R8.';
    fail(row, {
      problem: `the result overflows ${out.scales ? `${MAX_PRECISION} digits` : typeName(out.type)}`,
      remedy,
    });
    return;
  }
  out.setUnits(row, stored.units);
  if (out.scales) out.scales[row] = stored.scale;
}

export function addExact(sign: 1 | -1): ExactKernel {
  return (work, a, b) => {
    const { rows, out } = work;
    const [x, [ys, factor]] = aligned(a, b, rows, out.scales);
    for (const row of lanewise(ADD, x, [ys, factor * sign], out, rows)) {
      const scale = out.scaleAt(row);
      const units =
        rescale(a.units(row), a.scaleAt(row), scale) + BigInt(sign) * rescale(b.units(row), b.scaleAt(row), scale);
      storeExact(work, row, { units, scale });
    }
  };
}

export const multiplyExact: ExactKernel = (work, a, b) => {
  const { rows, out } = work;
  const { scales } = out;
  let wide = lanewise(MULTIPLY, [a.values, 1], [b.values, 1], out, rows);
  if (scales) {
    const [x, y] = [a, b].map((column) => column.scales ?? scratch.filled(Float64Array, out.size, column.type.scale));
    lanewise(ADD, [x, 1], [y, 1], new ExactColumn(INT32, [scales]), rows);
    if (rowsOutside(rows, scales, 0, MAX_PRECISION).length > 0) wide = rows;
  } else if (out.type.scale < a.type.scale + b.type.scale) {
    lanewise(
      HALF_UP,
      [out.values, 1],
      [scratch.filled(Float64Array, out.size, POWERS_OF_TEN[a.type.scale + b.type.scale - out.type.scale]), 1],
      out,
      rows,
    );
  }
  for (let k = 0; k < wide.length; k++) {
    const row = wide[k];
    const [from, scale] = [a.scaleAt(row) + b.scaleAt(row), out.scaleAt(row)];
    const units = a.units(row) * b.units(row);
    storeExact(work, row, { units: from === scale ? units : rescale(units, from, scale, 'half-up'), scale });
  }
};

/** `a * 10^shift / b`, rounded half up, by long division in as few steps as doubles allow. NaN if they cannot. */
function shiftedQuotient(a: number, b: number, shift: number): number {
  const divisor = Math.abs(b);
  const step = 15 - digitCount(divisor);
  if (!(step > 0)) return Number.NaN;
  let quotient = Math.floor(Math.abs(a) / divisor);
  let remainder = Math.abs(a) - quotient * divisor;
  for (let left = shift; left > 0; left -= step) {
    const power = POWERS_OF_TEN[Math.min(step, left)];
    const digits = Math.floor((remainder * power) / divisor);
    remainder = remainder * power - digits * divisor;
    quotient = quotient * power + digits;
  }
  quotient += +(2 * remainder >= divisor);
  return a < 0 === b < 0 ? quotient : 0 - quotient;
}

/** The digits of a whole number that is not negative. Zero has none, and NaN stays NaN. */
function digitCount(value: number): number {
  let count = 0;
  while (value >= POWERS_OF_TEN[count]) count++;
  return Number.isNaN(value) ? value : count;
}

/** A quotient with no declared scale has at least these decimals, and about these digits, before its zeros are dropped. */
const LEAST_DECIMALS = 6;
const QUOTIENT_DIGITS = 15;

function quotientScale(a: ExactColumn, b: ExactColumn, row: number): number {
  const digitsOf = (column: ExactColumn) =>
    Number.isNaN(column.values[row])
      ? String(magnitude(column.units(row))).length
      : digitCount(Math.abs(column.values[row]));
  const wholeDigits = digitsOf(a) - a.scaleAt(row) - (digitsOf(b) - b.scaleAt(row)) + 1;
  const wanted = Math.max(LEAST_DECIMALS, a.scaleAt(row), QUOTIENT_DIGITS - wholeDigits);
  return Math.max(0, Math.min(wanted, MAX_PRECISION, MAX_PRECISION - wholeDigits));
}

/** A decimal quotient is rounded half up at the scale of the result. */
export const divideDecimals: ExactKernel = (work, a, b) => {
  const { rows, out, fail } = work;
  const { low, high } = rangeOf(out.type);
  for (let k = 0; k < rows.length; k++) {
    const row = rows[k];
    const x = a.values[row];
    const y = b.values[row];
    if (y === 0) {
      fail(row, DIVISION_BY_ZERO);
      continue;
    }
    let scale = out.scales ? quotientScale(a, b, row) : out.type.scale;
    const shift = scale + b.scaleAt(row) - a.scaleAt(row);
    let quotient = shift >= 0 ? shiftedQuotient(x, y, shift) : Number.NaN;
    if (quotient >= low && quotient <= high) {
      if (out.scales) {
        for (; scale > 0 && Math.trunc(quotient / 10) * 10 === quotient; scale--) quotient /= 10;
        out.scales[row] = scale;
      }
      out.values[row] = quotient;
    } else {
      const dividend = a.units(row) * powerOfTen(Math.max(0, shift));
      const units = divideUnits(dividend, b.units(row) * powerOfTen(Math.max(0, -shift)), 'half-up');
      storeExact(work, row, out.scales ? withoutTrailingZeros({ units, scale }) : { units, scale });
    }
  }
};

/** An integer quotient is cut toward zero, and a remainder takes the sign of the dividend. */
export function divideIntegers(operation: typeof TRUNCATE | typeof REMAINDER): ExactKernel {
  return (work, a, b) => {
    for (const row of lanewise(operation, [a.values, 1], [b.values, 1], work.out, work.rows)) {
      const [dividend, divisor] = [a.units(row), b.units(row)];
      if (divisor === 0n) work.fail(row, DIVISION_BY_ZERO);
      else storeExact(work, row, { units: operation === TRUNCATE ? dividend / divisor : dividend % divisor, scale: 0 });
    }
  };
}

/** Negates every value, or with `negativesOnly` gives the absolute value. */
export function negateExact(negativesOnly: boolean): Kernel<ExactColumn, [ExactColumn]> {
  return (work, a) => {
    const { rows, out } = work;
    if (out.scales && a.scales) move(a.scales, rows, out.scales, rows);
    for (const row of lanewise(negativesOnly ? ABSOLUTE : ADD, [a.values, -1], [a.values, 0], out, rows)) {
      storeExact(work, row, { units: negativesOnly ? magnitude(a.units(row)) : -a.units(row), scale: a.scaleAt(row) });
    }
  };
}
