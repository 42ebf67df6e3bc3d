import { parseDecimal } from '../buffer/decimal.js';
import { parseType } from '../buffer/type-names.js';
import { type DataType, dataType, FLOAT64, INT32, INT64, MAX_PRECISION, NUMERIC, STRING } from '../buffer/types.js';
import { quoted, suggest } from '../errors.js';
import type { Checker, TypedValue } from './checker.js';
import type { Span } from './syntax.js';
import type { Term } from './term.js';

const bareName = (name: string) => name.slice(name.lastIndexOf(':') + 1);

/** A number with a fraction is an exact decimal, so that a rate given in JavaScript does not turn money into floats. */
function typeOf(value: unknown): DataType {
  if (typeof value === 'number') {
    if (Number.isSafeInteger(value)) return value === (value | 0) ? INT32 : INT64;
    const { scale = Number.POSITIVE_INFINITY } = parseDecimal(String(value)) ?? {};
    if (Number.isInteger(value) || scale > MAX_PRECISION) return FLOAT64;
    return dataType('decimal', { precision: scale + String(Math.trunc(Math.abs(value)) || '').length, scale });
  }
  if (typeof value === 'bigint') return value === BigInt.asIntN(64, value) ? INT64 : NUMERIC;
  if (value instanceof Date) return dataType('timestamp', { scale: 3 });
  if (value instanceof Uint8Array) return dataType('binary');
  return typeof value === 'boolean' ? dataType('boolean') : value === null ? dataType('undeclared') : STRING;
}

function isTyped(value: unknown): value is TypedValue {
  return typeof (value as TypedValue)?.type === 'string';
}

/** The term for `@name`. Where either the expression or the option leaves the namespace out, any matches. */
export function variable(checker: Checker, at: Span, name: string): Term {
  const { variables = {} } = checker.environment;
  const known = Object.keys(variables).filter((key) => variables[key] !== undefined);
  const matches = known.includes(name)
    ? [name]
    : known.filter((key) => key === bareName(name) || bareName(key) === name);
  if (matches.length > 1)
    throw checker.error(
      at,
      `This could be ${matches.map(quoted).join(' or ')}. Write its namespace: @[${matches[0]}].`,
    );
  if (matches.length === 0) {
    const hint =
      known.length > 0 ? suggest(name, known, 'variables') : 'Give it in the option variables (--set NAME=VALUE).';
    throw checker.error(at, `There is no variable ${quoted(name)}. ${hint}`);
  }
  const given = variables[matches[0]];
  const [type, value] = isTyped(given) ? [parseType(given.type), given.value] : [typeOf(given), given];
  const term = checker.literal(type, value, at);
  checker.valueOf(term);
  return { ...term, varies: true };
}
