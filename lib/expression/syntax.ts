import type { Value } from '../buffer/schema.js';
import type { DataType } from '../buffer/types.js';
import { UsageError } from '../errors.js';

/** A stretch of an expression's text. */
export interface Span {
  start: number;
  end: number;
}

export type UnaryOperator = '-' | '!' | '~';
export type BinaryOperator =
  '*' | '/' | '%' | '+' | '-' | '<' | '>' | '<=' | '>=' | '==' | '!=' | '&' | '^' | '|' | '&&' | '||';

/** A parsed expression. */
export type Syntax = Span &
  (
    | { kind: 'literal'; type: DataType; value: Value }
    | { kind: 'column'; name: string; qualifier?: string }
    | { kind: 'variable'; name: string }
    | { kind: 'unary'; operator: UnaryOperator; operand: Syntax }
    | { kind: 'cast'; type: DataType; operand: Syntax }
    | { kind: 'binary'; operator: BinaryOperator; left: Syntax; right: Syntax }
    | { kind: 'conditional'; condition: Syntax; ifTrue: Syntax; ifFalse: Syntax }
    | { kind: 'call'; name: string; operands: Syntax[] }
  );

const CONTEXT = 50;

/** The text around a span, with carets under the span. */
export function pointAt(text: string, { start, end }: Span): string {
  const from = Math.max(0, start - CONTEXT);
  const to = Math.min(text.length, start + 2 * CONTEXT);
  const before = (from > 0 ? '…' : '') + text.slice(from, start);
  const line = (before + text.slice(start, to) + (to < text.length ? '…' : '')).replace(/\p{Cc}/gu, ' ');
  const carets = '^'.repeat(Math.max(1, [...text.slice(start, Math.min(end, to))].length));
  return `  ${line}\n  ${' '.repeat([...before].length)}${carets}`;
}

/** An expression that cannot be parsed. */
export function syntaxError(text: string, at: Span, message: string): UsageError {
  return new UsageError(`${message}\n${pointAt(text, at)}`);
}
