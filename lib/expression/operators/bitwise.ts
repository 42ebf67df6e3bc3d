import type { ExactColumn } from '../../buffer/columns/index.js';
import { AND, lanewise, OR, XOR } from '../../buffer/lanewise.js';
import { isUnsigned, rangeOf } from '../../buffer/types.js';
import type { Checker } from '../checker.js';
import { meetingType } from '../promotion.js';
import type { Span } from '../syntax.js';
import type { Term } from '../term.js';
import { addExact } from './exact.js';

export function bitwise(checker: Checker, at: Span, operator: '&' | '|' | '^', left: Term, right: Term): Term {
  const operands = [left, right].map((term) => checker.want(term, 'integer', `The operator ${operator}`));
  if (isUnsigned(operands[0].type) !== isUnsigned(operands[1].type)) {
    throw checker.error(at, `The operator ${operator} needs two signed or two unsigned integers. Cast one of them.`);
  }
  const operation = { '&': AND, '|': OR, '^': XOR }[operator];
  const type = meetingType(checker, at, `use ${operator} on`, operands);
  return checker.strict<ExactColumn, [ExactColumn, ExactColumn]>(type, at, operands, ({ out, rows }, a, b) => {
    for (const row of lanewise(operation, [a.values, 1], [b.values, 1], out, rows)) {
      const [x, y] = [a.units(row), b.units(row)];
      out.setUnits(row, operation === AND ? x & y : operation === OR ? x | y : x ^ y);
    }
  });
}

export function complement(checker: Checker, at: Span, operand: Term): Term {
  const term = checker.want(operand, 'integer', 'The operator ~');
  const allOnes = isUnsigned(term.type) ? rangeOf(term.type).max : -1n;
  return checker.strict<ExactColumn, [ExactColumn, ExactColumn]>(
    term.type,
    at,
    [checker.literal(term.type, allOnes, at), term],
    addExact(-1),
  );
}
