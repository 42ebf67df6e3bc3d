import { isTypeName, typeFrom } from '../buffer/type-names.js';
import { BOOLEAN, type DataType } from '../buffer/types.js';
import { messageOf, UsageError } from '../errors.js';
import { type Token, tokenise } from './lexer.js';
import { type BinaryOperator, type Span, type Syntax, syntaxError, type UnaryOperator } from './syntax.js';

/** The deepest nesting, and so the longest chain of operators, that an expression may have. */
const MAX_DEPTH = 1000;
/** The most characters that an expression may have. */
const MAX_LENGTH = 1_000_000;

const LOOSEST_FIRST = [
  ['||'],
  ['&&'],
  ['|'],
  ['^'],
  ['&'],
  ['==', '!='],
  ['<', '>', '<=', '>='],
  ['+', '-'],
  ['*', '/', '%'],
];
const PRECEDENCE = new Map(LOOSEST_FIRST.flatMap((operators, level) => operators.map((operator) => [operator, level])));

const SQL_WORDS = new Map([
  ['and', 'Write && for "and".'],
  ['or', 'Write || for "or".'],
  ['is', 'Write ISNULL(x) or !ISNULL(x) to test for NULL.'],
  ['in', 'Write x == 1 || x == 2 to test for one of several values.'],
  ['between', 'Write x >= 1 && x <= 2 to test for a range.'],
  ['like', 'Use FINDSTRING or REGEXMATCH to look for a pattern.'],
]);

/** Parses an expression, or throws a UsageError that points at the mistake. */
export function parseExpression(source: string): Syntax {
  if (typeof source !== 'string') throw new UsageError(`An expression must be a string, not a ${typeof source}.`);
  if (source.length > MAX_LENGTH) throw new UsageError(`An expression may have ${MAX_LENGTH} characters at most.`);
  return new Parser(source).whole();
}

class Parser {
  private readonly tokens: Token[];
  private index = 0;
  private depth = 0;
  private readonly heights = new Map<Syntax, number>();

  constructor(private readonly source: string) {
    this.tokens = tokenise(source);
  }

  whole(): Syntax {
    const syntax = this.conditional();
    if (this.next.kind !== 'end') throw this.unexpected('an operator');
    return syntax;
  }

  private get next(): Token {
    return this.tokens[this.index];
  }

  private sees(symbol: string, ahead = 0): boolean {
    const token = this.tokens[this.index + ahead];
    return token?.kind === 'symbol' && token.text === symbol;
  }

  private take(symbol: string): boolean {
    const seen = this.sees(symbol);
    if (seen) this.index++;
    return seen;
  }

  private expect(symbol: string): void {
    if (!this.take(symbol)) throw this.unexpected(`"${symbol}"`);
  }

  private unexpected(wanted: string) {
    const { kind, text } = this.next;
    const previous = this.tokens[this.index - 1];
    let hint = kind === 'word' ? SQL_WORDS.get(text.toLowerCase()) : undefined;
    if (kind === 'word' && previous?.kind === 'word') {
      hint ??= /^not$/i.test(previous.text)
        ? 'Write ! for "not".'
        : `Write [${previous.text} ${text}] for a name with a space.`;
    }
    const found = kind === 'end' ? 'the expression ends' : 'this stands';
    return syntaxError(this.source, this.next, `Expected ${wanted} where ${found}.${hint ? ` ${hint}` : ''}`);
  }

  /** From a token or node to the last token taken. */
  private since({ start }: Span): Span {
    return { start, end: this.tokens[this.index - 1].end };
  }

  private checkDepth(depth: number): void {
    if (depth <= MAX_DEPTH) return;
    throw syntaxError(
      this.source,
      this.next,
      `An expression may nest ${MAX_DEPTH} deep at most. Split it into several columns.`,
    );
  }

  private over(children: Syntax[], node: Syntax): Syntax {
    const height = children.reduce((highest, child) => Math.max(highest, this.heights.get(child) ?? 0), 0) + 1;
    this.checkDepth(height);
    this.heights.set(node, height);
    return node;
  }

  private conditional(): Syntax {
    this.checkDepth(this.depth++);
    const first = this.next;
    let syntax = this.binary(0);
    if (this.take('?')) {
      const ifTrue = this.conditional();
      this.expect(':');
      const ifFalse = this.conditional();
      syntax = this.over([syntax, ifTrue, ifFalse], {
        kind: 'conditional',
        condition: syntax,
        ifTrue,
        ifFalse,
        ...this.since(first),
      });
    }
    this.depth--;
    return syntax;
  }

  private binary(loosest: number): Syntax {
    const first = this.next;
    let left = this.prefixed();
    for (;;) {
      const token = this.next;
      const level = token.kind === 'symbol' ? PRECEDENCE.get(token.text) : undefined;
      if (level === undefined || level < loosest) return left;
      this.index++;
      const right = this.nested(() => this.binary(level + 1));
      const operator = token.text as BinaryOperator;
      left = this.over([left, right], { kind: 'binary', operator, left, right, ...this.since(first) });
    }
  }

  private nested(parse: () => Syntax): Syntax {
    this.checkDepth(this.depth++);
    const syntax = parse();
    this.depth--;
    return syntax;
  }

  private prefixed(): Syntax {
    const first = this.next;
    if (this.take('-') || this.take('!') || this.take('~')) {
      const operand = this.nested(() => this.prefixed());
      return this.over([operand], {
        kind: 'unary',
        operator: first.text as UnaryOperator,
        operand,
        ...this.since(first),
      });
    }
    if (!this.seesCast()) return this.primary();
    const type = this.typeInParentheses();
    const operand = this.nested(() => this.prefixed());
    return this.over([operand], { kind: 'cast', type, operand, ...this.since(first) });
  }

  /** `(date)` is a cast before an operand, and otherwise a column in parentheses. */
  private seesCast(): boolean {
    const name = this.tokens[this.index + 1];
    if (!this.sees('(') || name.kind !== 'word') return false;
    if (/^dt_/i.test(name.text) && (isTypeName(name.text) || this.sees(',', 2))) return true;
    if (!this.sees(')', 2)) return isTypeName(name.text) && (this.sees('(', 2) || this.sees(',', 2));
    const after = this.tokens[this.index + 3];
    if (after.kind === 'word') return !SQL_WORDS.has(after.text.toLowerCase());
    return after.kind === 'symbol' ? ['(', '!', '~'].includes(after.text) : after.kind !== 'end';
  }

  /** `(DT_NUMERIC,9,2)` or `(decimal(9,2))`. */
  private typeInParentheses(): DataType {
    this.expect('(');
    const name = this.next;
    if (name.kind !== 'word') throw this.unexpected('a type');
    this.index++;
    const parameters: number[] = [];
    const enclosed = this.take('(');
    if (enclosed || this.take(',')) {
      do {
        if (!/^\d+$/.test(this.next.text) || this.next.kind !== 'literal') throw this.unexpected('a whole number');
        parameters.push(Number(this.tokens[this.index++].text));
      } while (this.take(','));
    }
    if (enclosed) this.expect(')');
    const span = this.since(name);
    this.expect(')');
    try {
      return typeFrom(name.text, parameters, true);
    } catch (error) {
      throw syntaxError(this.source, span, messageOf(error));
    }
  }

  private primary(): Syntax {
    const token = this.next;
    if (this.take('(')) {
      const inner = this.conditional();
      this.expect(')');
      return inner;
    }
    if (token.kind === 'symbol' || token.kind === 'end') throw this.unexpected('a value');
    this.index++;
    const span = this.since(token);
    if (token.kind === 'literal') return { kind: 'literal', type: token.type, value: token.value, ...span };
    if (token.kind === 'variable') return { kind: 'variable', name: token.text, ...span };
    if (token.kind === 'word') {
      const word = token.text.toUpperCase();
      if (word === 'TRUE' || word === 'FALSE')
        return { kind: 'literal', type: BOOLEAN, value: word === 'TRUE', ...span };
      if (word === 'NULL') return this.typedNull(token);
      if (this.take('(')) return this.call(token);
    }
    if (!this.take('.')) return { kind: 'column', name: token.text, ...span };
    if (this.next.kind !== 'word' && this.next.kind !== 'bracketed') throw this.unexpected('a column name');
    return { kind: 'column', qualifier: token.text, name: this.tokens[this.index++].text, ...this.since(token) };
  }

  private typedNull(token: Token): Syntax {
    if (this.sees('(')) {
      const typed: Syntax = { kind: 'literal', type: this.typeInParentheses(), value: null, ...this.since(token) };
      return { kind: 'call', name: token.text, operands: [typed], ...this.since(token) };
    }
    throw syntaxError(this.source, token, 'NULL needs a type, as in NULL(DT_I4). To test for NULL, write ISNULL(x).');
  }

  private call(name: Token): Syntax {
    const operands: Syntax[] = [];
    if (/^date(?:add|diff|part)$/i.test(name.text) && this.next.kind === 'word' && this.sees(',', 1)) {
      throw syntaxError(this.source, this.next, `The date part goes in double quotes: "${this.next.text}".`);
    }
    if (!this.take(')')) {
      do operands.push(this.conditional());
      while (this.take(','));
      this.expect(')');
    }
    return this.over(operands, { kind: 'call', name: name.text, operands, ...this.since(name) });
  }
}
