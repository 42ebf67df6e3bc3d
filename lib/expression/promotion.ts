// Which type two operands meet in.

import {
  bitsOf,
  type DataType,
  dataType,
  familyOf,
  isNumber,
  isText,
  isUnsigned,
  MAX_PRECISION,
  NUMERIC,
  STRING,
  type TypeKind,
  typeName,
} from '../buffer/types.js';
import type { Checker } from './checker.js';
import type { Span } from './syntax.js';
import type { Term } from './term.js';

type Typed = Pick<Term, 'type' | 'digits'>;

/** A decimal that keeps its scale. One that would be too long is checked for overflow row by row. */
export function decimalType(wholeDigits: number, scale: number): DataType {
  return dataType('decimal', { precision: Math.max(1, Math.min(MAX_PRECISION, wholeDigits + scale)), scale });
}

/** The digits that an exact term may have before its point. */
export function wholeDigits(term: Typed): number {
  return term.digits ?? term.type.precision - term.type.scale;
}

function integerType(a: DataType, b: DataType): DataType | undefined {
  const signed = !isUnsigned(a) || !isUnsigned(b);
  const [aBits, bBits] = [a, b].map((type) => bitsOf(type) * (signed && isUnsigned(type) ? 2 : 1));
  const bits = Math.max(aBits, bBits);
  return bits > 64 ? undefined : dataType(`${signed ? 'int' : 'uint'}${bits}` as TypeKind);
}

function numberType(left: Typed, right: Typed): DataType | undefined {
  const [a, b] = [left.type, right.type];
  const leading = (['float64', 'float32', 'numeric'] as const).find((kind) => a.kind === kind || b.kind === kind);
  if (leading) return dataType(leading);
  if (familyOf(a) === 'integer' && familyOf(b) === 'integer') return integerType(a, b);
  if (a.kind === 'currency' && b.kind === 'currency') return a;
  return decimalType(Math.max(wholeDigits(left), wholeDigits(right)), Math.max(a.scale, b.scale));
}

function temporalType(a: DataType, b: DataType): DataType | undefined {
  if ((a.kind === 'time') !== (b.kind === 'time')) return undefined;
  const kind = (['timestamptz', 'timestamp', 'time'] as const).find((known) => a.kind === known || b.kind === known);
  return dataType(kind ?? 'date', { scale: Math.max(a.scale, b.scale) });
}

/** The type that holds the values of both, if there is one. Undeclared text takes the other's meaning. */
export function commonType(left: Typed, right: Typed): DataType | undefined {
  const [a, b] = [left.type, right.type];
  if (isText(a) && isText(b)) {
    return a.kind === 'undeclared' && b.kind === 'undeclared'
      ? a
      : dataType('string', { length: Math.max(a.length, b.length) });
  }
  if (a.kind === 'undeclared') return commonType(right, left);
  if (b.kind === 'undeclared') {
    if (isNumber(a)) return familyOf(a) === 'float' ? a : NUMERIC;
    return dataType(a.kind);
  }
  if (isNumber(a) && isNumber(b)) return numberType(left, right);
  if (familyOf(a) === 'temporal' && familyOf(b) === 'temporal') return temporalType(a, b);
  return a.kind === b.kind ? dataType(a.kind, { length: Math.max(a.length, b.length) }) : undefined;
}

/** The common type of terms that must have one. `what` completes "Cannot …". */
export function meetingType(checker: Checker, at: Span, what: string, terms: readonly Typed[]): DataType {
  const met = terms.reduce((left, right) => {
    const type = commonType(left, right);
    if (type) return { type };
    const hint = [left.type, right.type].some((found) => found.kind === STRING.kind)
      ? 'Cast one of them, as in (DT_WSTR,50)x or (DT_I4)x.'
      : 'Cast one of them to the type of the other.';
    throw checker.error(at, `Cannot ${what} ${typeName(left.type)} and ${typeName(right.type)}. ${hint}`);
  });
  return met.type;
}
