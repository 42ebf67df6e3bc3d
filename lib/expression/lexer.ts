import { parseDecimal } from '../buffer/decimal.js';
import type { Value } from '../buffer/schema.js';
import { type DataType, dataType, FLOAT64, MAX_PRECISION, rangeOf } from '../buffer/types.js';
import { quoted } from '../errors.js';
import { type Span, syntaxError } from './syntax.js';

export type Token = Span &
  (
    | { kind: 'word' | 'bracketed' | 'variable' | 'symbol' | 'end'; text: string }
    | { kind: 'literal'; text: string; type: DataType; value: Value }
  );

const WORD = /[\p{L}_][\p{L}\p{M}\p{N}_@$#]*/uy;
const NUMBER = /(?:0x[\da-f]+|(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)[\p{L}\p{N}_]*/iuy;
const SYMBOL = /===?|!==?|<>|<=|>=|&&|\|\||[-+*/%<>&|^!~?:(),.=]/y;

const FROM_OTHER_LANGUAGES: Record<string, string> = {
  '=': 'Write == to compare.',
  '===': 'Write == to compare.',
  '!==': 'Write != for "not equal".',
  '<>': 'Write != for "not equal".',
};

const ESCAPES: Record<string, string> = {
  a: '\x07',
  b: '\b',
  f: '\f',
  n: '\n',
  r: '\r',
  t: '\t',
  v: '\v',
  '"': '"',
  '\\': '\\',
};
const INTEGER_SUFFIXES = new Map([
  ['', dataType('int32')],
  ['u', dataType('uint32')],
  ['l', dataType('int64')],
  ['ul', dataType('uint64')],
  ['lu', dataType('uint64')],
]);

/** Cuts an expression into tokens, the last of which is `end`. */
export function tokenise(source: string): Token[] {
  const tokens: Token[] = [];
  for (let at = 0; at < source.length;) {
    if (/\s/.test(source[at])) at++;
    else {
      const token = readToken(source, at);
      tokens.push(token);
      at = token.end;
    }
  }
  return [...tokens, { kind: 'end', text: '', start: source.length, end: source.length }];
}

function matchAt(pattern: RegExp, source: string, at: number): string | undefined {
  pattern.lastIndex = at;
  return pattern.exec(source)?.[0];
}

function readToken(source: string, start: number): Token {
  const first = source[start];
  if (first === '"') return readString(source, start);
  if (first === '[') return { kind: 'bracketed', start, ...readBracketed(source, start) };
  if (first === '@' && source[start + 1] === '[')
    return { kind: 'variable', start, ...readBracketed(source, start + 1) };
  const word = matchAt(WORD, source, first === '@' ? start + 1 : start);
  if (word)
    return {
      kind: first === '@' ? 'variable' : 'word',
      text: word,
      start,
      end: start + word.length + +(first === '@'),
    };
  const number = matchAt(NUMBER, source, start);
  if (number) return readNumber(source, number, start);
  const symbol = matchAt(SYMBOL, source, start);
  const at = { start, end: start + (symbol?.length ?? 1) };
  if (symbol && !FROM_OTHER_LANGUAGES[symbol]) return { kind: 'symbol', text: symbol, ...at };
  if (symbol) throw syntaxError(source, at, `${symbol} is not an operator. ${FROM_OTHER_LANGUAGES[symbol]}`);
  if (/['‘’“”`]/.test(first)) throw syntaxError(source, at, 'Strings go in plain double quotes: "like this".');
  const lineage = matchAt(/#\d+/y, source, start);
  if (lineage) return { kind: 'bracketed', text: lineage, start, end: start + lineage.length };
  throw syntaxError(source, at, `${quoted(first)} is not expected. Put a column name that holds it in [brackets].`);
}

/** `]]` stands for a bracket in the name, as in T-SQL. */
function readBracketed(source: string, start: number): { text: string; end: number } {
  let close = source.indexOf(']', start);
  while (close >= 0 && source[close + 1] === ']') close = source.indexOf(']', close + 2);
  if (close < 0) throw syntaxError(source, { start, end: start + 1 }, 'This bracket is never closed. Add a ].');
  return { text: source.slice(start + 1, close).replaceAll(']]', ']'), end: close + 1 };
}

function readString(source: string, start: number): Token {
  let value = '';
  let at = start + 1;
  for (; source[at] !== '"'; at++) {
    if (at >= source.length)
      throw syntaxError(source, { start, end: start + 1 }, 'This string is never closed. Add a ".');
    if (source[at] !== '\\') {
      value += source[at];
      continue;
    }
    const code = matchAt(/x[\da-fA-F]{4}/y, source, at + 1);
    const escaped = code ? String.fromCharCode(Number(`0${code}`)) : ESCAPES[source[at + 1]];
    if (!escaped) {
      throw syntaxError(
        source,
        { start: at, end: at + 2 },
        'This is not an escape. Write \\\\ for a backslash, or \\xhhhh for a character.',
      );
    }
    value += escaped;
    at += code ? code.length : 1;
  }
  const span = { start, end: at + 1 };
  if (value.includes('\0') || !value.isWellFormed()) {
    throw syntaxError(source, span, 'A string cannot hold U+0000 or half of a surrogate pair.');
  }
  return { kind: 'literal', text: value, type: dataType('string'), value, ...span };
}

function readNumber(source: string, text: string, start: number): Token {
  const span = { start, end: start + text.length };
  const literal = (type: DataType, value: Value): Token => ({ kind: 'literal', text, type, value, ...span });
  const [, digits, suffix] = /^(0x[\da-f]+|[\d.]+(?:e[+-]?\d+)?)(.*)$/.exec(text.toLowerCase()) as string[];
  const integerType = /^(?:0x.*|\d+)$/.test(digits) && INTEGER_SUFFIXES.get(suffix);
  if (integerType) {
    if (digits.length < 100 && BigInt(digits) <= rangeOf(integerType).max) return literal(integerType, BigInt(digits));
    const remedy = suffix.includes('l') ? `Write ${digits}.0 for a decimal.` : `Write ${digits}L for an int64.`;
    throw syntaxError(source, span, `This number is too large for ${integerType.kind}. ${remedy}`);
  }
  if (digits.startsWith('0x') || !['', 'f', 'l'].includes(suffix)) {
    throw syntaxError(source, span, `This is not a number. Write [${text}] for a column of that name.`);
  }
  if (suffix !== '' || digits.includes('e')) {
    const value = suffix === 'f' ? Math.fround(Number(digits)) : Number(digits);
    if (!Number.isFinite(value)) throw syntaxError(source, span, 'This number is too large for a float.');
    return literal(suffix === 'f' ? dataType('float32') : FLOAT64, value);
  }
  const precision = Math.max(1, digits.replace(/^0+/, '').length - 1);
  const scale = precision <= MAX_PRECISION && parseDecimal(digits)?.scale;
  if (typeof scale !== 'number') throw syntaxError(source, span, `A decimal holds ${MAX_PRECISION} digits at most.`);
  return literal(dataType('decimal', { precision, scale }), digits);
}
