import { joinText, type TextColumn } from '../../buffer/columns/index.js';
import { REMAINDER, TRUNCATE } from '../../buffer/lanewise.js';
import { type DataType, familyOf, isText, isUnsigned, MAX_PRECISION, STRING, typeName } from '../../buffer/types.js';
import type { Checker } from '../checker.js';
import { decimalType, meetingType, wholeDigits } from '../promotion.js';
import type { Span } from '../syntax.js';
import type { Term } from '../term.js';
import { addExact, DIVISION_BY_ZERO, divideDecimals, divideIntegers, multiplyExact, negateExact } from './exact.js';
import { floatArithmetic, negateFloats } from './float.js';

export type ArithmeticOperator = '+' | '-' | '*' | '/' | '%';

const EXACT_KERNELS = {
  '+': addExact(1),
  '-': addExact(-1),
  '*': multiplyExact,
  '/': divideDecimals,
  '%': divideIntegers(REMAINDER),
};
const LEAST_QUOTIENT_SCALE = 6;
const LEAST_ROUNDED_SCALE = 18;

/** T-SQL's rules, except that only a division, and a product of what comes of one, ever rounds. */
function decimalResult(checker: Checker, at: Span, operator: ArithmeticOperator, a: Term, b: Term): DataType {
  if (operator === '/') {
    const whole = wholeDigits(a) + b.type.scale;
    const wanted = a.type.scale + wholeDigits(b) + b.type.scale + 1;
    return decimalType(whole, Math.max(LEAST_QUOTIENT_SCALE, Math.min(wanted, MAX_PRECISION - whole)));
  }
  if (operator !== '*')
    return decimalType(Math.max(wholeDigits(a), wholeDigits(b)) + 1, Math.max(a.type.scale, b.type.scale));
  const scale = a.type.scale + b.type.scale;
  const whole = wholeDigits(a) + wholeDigits(b) + 1;
  if (a.type.rounded || b.type.rounded)
    return decimalType(whole, Math.min(scale, Math.max(LEAST_ROUNDED_SCALE, MAX_PRECISION - whole)));
  if (scale <= MAX_PRECISION) return decimalType(whole, scale);
  throw checker.error(
    at,
    `This product would have ${scale} decimals, and ${MAX_PRECISION} is the most. Cast an operand to fewer.`,
  );
}

function joinsStrings(checker: Checker, left: Term, right: Term): boolean {
  if (!isText(left.type) || !isText(right.type)) return false;
  return (
    left.type.kind === 'string' || right.type.kind === 'string' || checker.reading([left, right], 'add') !== 'number'
  );
}

function concatenate(checker: Checker, at: Span, left: Term, right: Term): Term {
  const parts = [...(left.parts ?? [left]), ...(right.parts ?? [right])];
  const joined = checker.strict<TextColumn, TextColumn[]>(STRING, at, parts, ({ out, rows }, ...columns) => {
    joinText(
      columns.map((text) => ({ text })),
      rows,
      out,
    );
  });
  return { ...joined, parts };
}

export function arithmetic(checker: Checker, at: Span, operator: ArithmeticOperator, left: Term, right: Term): Term {
  if (operator === '+' && joinsStrings(checker, left, right)) return concatenate(checker, at, left, right);
  if (operator === '+' && (left.type.kind === 'string' || right.type.kind === 'string')) {
    checker.want(isText(left.type) ? right : left, 'string', 'Joining strings with +');
  }
  const float = operator !== '%' && [left, right].some((term) => familyOf(term.type) === 'float');
  const [a, b] = [left, right].map((term) => {
    if (float && term.type.kind === 'undeclared') return term;
    return checker.want(term, operator === '%' ? 'integer' : 'number', `The operator ${operator}`);
  });
  if (
    (operator === '/' || operator === '%') &&
    b.constant &&
    !(b.varies && checker.guarded) &&
    Number(checker.valueOf(b) ?? 1) === 0
  ) {
    throw checker.error(b.at, `This fails: ${DIVISION_BY_ZERO.problem}. Divide by something else.`);
  }
  const met = meetingType(checker, at, `use ${operator} on`, [a, b]);
  if (float)
    return checker.strict(met, at, [checker.convert(a, met), checker.convert(b, met)], floatArithmetic(operator));
  const sized = met.kind === 'decimal' ? decimalResult(checker, at, operator, a, b) : met;
  const rounded = familyOf(met) === 'decimal' && (operator === '/' || a.type.rounded || b.type.rounded);
  const type = rounded ? { ...sized, rounded } : sized;
  return checker.strict(
    type,
    at,
    [a, b],
    operator === '/' && familyOf(type) === 'integer' ? divideIntegers(TRUNCATE) : EXACT_KERNELS[operator],
  );
}

export function negate(checker: Checker, at: Span, operand: Term): Term {
  const term = checker.want(operand, 'number', 'The operator -');
  if (isUnsigned(term.type))
    throw checker.error(at, `A ${typeName(term.type)} cannot be negative. Cast it first: (DT_I8)x.`);
  if (familyOf(term.type) === 'float') return checker.strict(term.type, at, [term], negateFloats);
  return { ...checker.strict(term.type, at, [term], negateExact(false)), digits: term.digits };
}
