import type { ExactColumn, NumberColumn } from '../../buffer/columns/index.js';
import { POWERS_OF_TEN, type Rounding, rescale } from '../../buffer/decimal.js';
import { DIVISIONS, eachRow, lanewise, MULTIPLY } from '../../buffer/lanewise.js';
import { scratch } from '../../buffer/scratch.js';
import { move, rowsOutside } from '../../buffer/selection.js';
import { FLOAT64, familyOf, INT32 } from '../../buffer/types.js';
import type { Checker } from '../checker.js';
import { negateExact, storeExact } from '../operators/exact.js';
import { settleFloats } from '../operators/float.js';
import { decimalType, wholeDigits } from '../promotion.js';
import type { Span } from '../syntax.js';
import type { Kernel, Term, Work } from '../term.js';
import { atLeast, countAt, type FunctionDefinition, strictFunction } from './define.js';

/** Rounds to the decimals that a second operand gives, or to none. A declared scale is kept, as in SSIS. */
function roundExact(rounding: Rounding): Kernel<ExactColumn, [ExactColumn, ExactColumn]> {
  return (work, number, decimals?) => {
    const { out, rows, fail } = work;
    const kept = (row: number) => Math.min(number.scaleAt(row), decimals ? countAt(decimals, row) : 0);
    const powerAt = (row: number) => POWERS_OF_TEN[number.scaleAt(row) - kept(row)] ?? Number.NaN;
    const uniform = !number.scales && (!decimals || decimals.uniform);
    const powers = uniform ? scratch.filled(Float64Array, out.size, powerAt(0)) : eachRow(out.size, rows, powerAt);
    let left = lanewise(DIVISIONS[rounding], [number.values, 1], [powers, 1], out, rows);
    if (out.scales) move(eachRow(out.size, rows, kept), rows, out.scales, rows);
    else left = lanewise(MULTIPLY, [out.values, 1], [powers, 1], out, rows);
    if (decimals && rowsOutside(rows, decimals.values, 0, Number.MAX_SAFE_INTEGER).length > 0) left = rows;
    for (const row of left) {
      const [to, scale] = [kept(row), out.scaleAt(row)];
      if (to < 0) fail(row, atLeast(0, 'number of decimals'));
      else
        storeExact(work, row, {
          units: rescale(rescale(number.units(row), number.scaleAt(row), to, rounding), to, scale),
          scale,
        });
    }
  };
}

/** Next to a tie the product may have been rounded the wrong way, so the point is moved in the number's text. */
function roundAsWritten(value: number, places: number, scaled: number): number {
  if (Math.abs(scaled - Math.floor(scaled) - 0.5) > scaled * 1e-15) return Math.round(scaled);
  const [digits, exponent] = value.toExponential().split('e');
  return Math.round(Number(`${digits}e${Number(exponent) + places}`));
}

function roundFloats(rounding: Rounding): Kernel<NumberColumn, [NumberColumn, ExactColumn]> {
  return (work, number, decimals?) => {
    const { out, rows, fail } = work;
    for (let k = 0; k < rows.length; k++) {
      const row = rows[k];
      const value = number.values[row];
      if (!decimals) {
        out.values[row] = (rounding === 'floor' ? Math.floor(value) : Math.ceil(value)) + 0;
        continue;
      }
      const places = countAt(decimals, row);
      if (places < 0) fail(row, atLeast(0, 'number of decimals'));
      const power = POWERS_OF_TEN[Math.max(0, Math.min(places, POWERS_OF_TEN.length - 1))];
      const scaled = Math.abs(value) * power;
      // Past 2^52 a float has no fraction left to round.
      out.values[row] =
        scaled < 2 ** 52 && places < POWERS_OF_TEN.length
          ? (Math.sign(value) * roundAsWritten(Math.abs(value), places, scaled)) / power + 0
          : value;
    }
    settleFloats(work, [number]);
  };
}

function rounder(signature: string, description: string, rounding: Rounding): FunctionDefinition {
  const [exact, floats] = [roundExact(rounding), roundFloats(rounding)];
  return {
    signature,
    description,
    takes: signature.includes(',') ? ['number', 'integer'] : ['number'],
    result: 'that of `number`',
    compile(checker: Checker, at: Span, operands: Term[]) {
      const [{ type }] = operands;
      if (familyOf(type) === 'float') return checker.strict(type, at, operands, floats);
      // 9.9 rounds to a number with one digit more.
      return checker.strict(
        type.kind === 'decimal' ? decimalType(wholeDigits(operands[0]) + 1, type.scale) : type,
        at,
        operands,
        exact,
      );
    },
  };
}

function floatFunction(
  signature: string,
  description: string,
  compute: (x: number, y: number) => number,
): FunctionDefinition {
  return strictFunction({
    signature,
    description,
    takes: signature.split(',').map(() => 'float' as const),
    returns: FLOAT64,
    kernel(work: Work<NumberColumn>, ...operands) {
      const { out, rows } = work;
      const [xs, ys = xs] = operands.map((operand) => operand.values);
      for (let k = 0; k < rows.length; k++) out.values[rows[k]] = compute(xs[rows[k]], ys[rows[k]]);
      settleFloats(work, operands);
    },
  });
}

const absoluteFloats: Kernel<NumberColumn, [NumberColumn]> = ({ out, rows }, { values }) => {
  for (let k = 0; k < rows.length; k++) out.values[rows[k]] = Math.abs(values[rows[k]]);
};

export const MATH_FUNCTIONS: FunctionDefinition[] = [
  {
    signature: 'ABS(number)',
    description: 'The number without its sign.',
    takes: ['number'],
    result: 'that of `number`',
    compile: (checker, at, [number]) =>
      familyOf(number.type) === 'float'
        ? checker.strict(number.type, at, [number], absoluteFloats)
        : checker.strict(number.type, at, [number], negateExact(true)),
  },
  rounder('CEILING(number)', 'The least whole number that is not below it. A declared scale is kept.', 'ceiling'),
  rounder('FLOOR(number)', 'The greatest whole number that is not above it. A declared scale is kept.', 'floor'),
  rounder(
    'ROUND(number, decimals)',
    'Rounded to 0 or more decimals, with ties away from zero. A declared scale is kept.',
    'half-up',
  ),
  strictFunction({
    signature: 'SIGN(number)',
    description: '-1, 0 or 1.',
    takes: ['number'],
    returns: INT32,
    kernel({ out, rows, fail }: Work<ExactColumn>, { values, wide }) {
      for (let k = 0; k < rows.length; k++) {
        const row = rows[k];
        out.values[row] = +(values[row] > 0) - +(values[row] < 0);
        if (!Number.isNaN(values[row])) continue;
        if (wide) out.values[row] = wide[row] > 0n ? 1 : -1;
        else fail(row, { problem: 'NaN has no sign', remedy: 'Correct the value.' });
      }
    },
  }),
  floatFunction('SQRT(number)', 'The square root. That of a negative number is an error.', Math.sqrt),
  floatFunction('SQUARE(number)', 'The number times itself.', (x) => x * x),
  floatFunction('EXP(number)', 'e to that power.', Math.exp),
  floatFunction('LN(number)', 'The natural logarithm. That of zero or less is an error.', (x) =>
    x > 0 ? Math.log(x) : Number.NaN,
  ),
  floatFunction('LOG(number)', 'The logarithm to base 10. That of zero or less is an error.', (x) =>
    x > 0 ? Math.log10(x) : Number.NaN,
  ),
  floatFunction(
    'POWER(number, power)',
    'The number to a power, which may be a fraction. An undefined result is an error.',
    Math.pow,
  ),
];
