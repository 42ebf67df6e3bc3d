import type { NumberColumn } from '../../buffer/columns/index.js';
import type { Kernel, Work } from '../term.js';
import { DIVISION_BY_ZERO } from './exact.js';

export type FloatKernel = Kernel<NumberColumn, [NumberColumn, NumberColumn]>;

/** Rounds results to the type, and reports those that are not finite although their operands were. */
export function settleFloats({ out, rows, fail }: Work<NumberColumn>, operands: NumberColumn[]): void {
  const { values } = out;
  const single = out.type.kind === 'float32';
  for (let k = 0; k < rows.length; k++) {
    const row = rows[k];
    if (single) values[row] = Math.fround(values[row]);
    if (
      Number.isFinite(values[row]) ||
      out.isNull(row) ||
      !operands.every((operand) => Number.isFinite(operand.values[row]))
    )
      continue;
    const problem = Number.isNaN(values[row]) ? 'the result is undefined' : `the result is beyond ${out.type.kind}`;
    fail(row, { problem, remedy: 'Correct the value, or test for it first with ? and :.' });
  }
}

export function floatArithmetic(operator: '+' | '-' | '*' | '/'): FloatKernel {
  const code = '+-*/'.indexOf(operator);
  return (work, a, b) => {
    const { out, rows, fail } = work;
    for (let k = 0; k < rows.length; k++) {
      const row = rows[k];
      const x = a.values[row];
      const y = b.values[row];
      out.values[row] = code === 0 ? x + y : code === 1 ? x - y : code === 2 ? x * y : x / y;
      if (code === 3 && y === 0) fail(row, DIVISION_BY_ZERO);
    }
    settleFloats(work, [a, b]);
  };
}

export const negateFloats: Kernel<NumberColumn, [NumberColumn]> = ({ out, rows }, { values }) => {
  for (let k = 0; k < rows.length; k++) out.values[rows[k]] = -values[rows[k]];
};
