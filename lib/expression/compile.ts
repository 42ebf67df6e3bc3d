import type { Column, NumberColumn } from '../buffer/columns/index.js';
import type { RowBuffer } from '../buffer/row-buffer.js';
import { sampleOf } from '../buffer/sample.js';
import { Schema, type Value } from '../buffer/schema.js';
import type { Selection } from '../buffer/selection.js';
import { textFormat } from '../buffer/text/parse.js';
import { type DataType, familyOf, typeName } from '../buffer/types.js';
import { MillraceError, type ReportFault } from '../errors.js';
import { cast } from './casts/index.js';
import { Checker, type Environment, type ExpressionOptions, type Scope } from './checker.js';
import { call } from './functions/index.js';
import { arithmetic, negate } from './operators/arithmetic.js';
import { bitwise, complement } from './operators/bitwise.js';
import { comparison } from './operators/comparison.js';
import { conditional, logical, not, rowsWhereIs } from './operators/logic.js';
import { parseExpression } from './parser.js';
import type { Syntax } from './syntax.js';
import type { Term } from './term.js';
import { variable } from './variables.js';

/** An expression that has been checked against a schema. */
export interface Expression {
  readonly type: DataType;
  /** If its type is `undeclared`, the columns whose text it gives. */
  readonly columns?: readonly string[];
  /** Its value for each row in play. A row on which it fails is reported, and is NULL. */
  evaluate(buffer: RowBuffer, report: ReportFault): Column;
}

/** A boolean expression that has been checked against a schema. */
export interface Condition {
  /** The columns that it reads, if they are known. */
  readonly reads: readonly string[];
  /** The rows in play at which it is true, and its value at each. */
  test(buffer: RowBuffer, report: ReportFault): { passed: Selection; outcome: Column };
}

/** The names of ExpressionOptions. */
export const EXPRESSION_OPTIONS = ['variables', 'locale', 'dateFormat'];

/** Fixes what expressions see besides columns, as plain data for a step's options. */
export function environmentOf(options: ExpressionOptions = {}): Environment {
  const now = new Date();
  return {
    ...textFormat(options),
    variables: options.variables,
    clock: { now: now.getTime(), offset: -now.getTimezoneOffset() },
  };
}

/** Type-checks an expression and compiles it to column loops. */
export function compileExpression(source: string, scope: Scope, environment: Environment): Expression {
  const checker = new Checker(source, scope, environment);
  return expressionOf(checker, compileTerm(checker, parseExpression(source)));
}

/** Likewise for an expression that must be boolean. */
export function compileCondition(source: string, scope: Scope, environment: Environment): Condition {
  const checker = new Checker(source, scope, environment);
  const expression = expressionOf(
    checker,
    checker.want(compileTerm(checker, parseExpression(source)), 'boolean', 'A condition'),
  );
  return {
    reads: [...checker.columnsRead],
    test(buffer, report) {
      const outcome = expression.evaluate(buffer, report) as NumberColumn;
      return { passed: rowsWhereIs(outcome, buffer.rows, 1), outcome };
    },
  };
}

/** The type and value of an expression, and the value's canonical text. */
export interface Evaluation {
  type: string;
  value: Value;
  text: string | null;
}

/**
 * Works out an expression that uses no column.
 *
 * @example evaluate('19.99 * @n', { variables: { n: 3 } }).value // '59.97'
 */
export function evaluate(source: string, options: ExpressionOptions = {}): Evaluation {
  const scope = { schema: new Schema([]), sample: () => sampleOf([]) };
  const checker = new Checker(source, scope, environmentOf(options));
  const term = compileTerm(checker, parseExpression(source));
  return checker.read(term, (column) => ({ type: typeName(term.type), value: column.get(0), text: column.text(0) }));
}

function expressionOf(checker: Checker, root: Term): Expression {
  const term = checker.forEveryRow(root);
  return {
    type: term.type,
    columns: term.columns,
    evaluate(buffer, report) {
      const failed: number[] = [];
      const noting: ReportFault = (row, fault) => {
        if (!fault.truncation) failed.push(row);
        report(row, fault);
      };
      const column = term.evaluate({ buffer, size: buffer.size, report: noting }, buffer.rows);
      if (failed.length === 0) return column;
      // ISNULL and its kin would turn a failure inside them into a value.
      const result = column.retyped(column.type);
      for (const row of failed) result.setNull(row);
      return result;
    },
  };
}

function columnTerm(checker: Checker, syntax: Syntax & { kind: 'column' }): Term {
  const { schema } = checker.scope;
  const dotted = `${syntax.qualifier}.${syntax.name}`;
  let index: number;
  try {
    index = schema.indexOf(syntax.qualifier !== undefined && schema.find(dotted) >= 0 ? dotted : syntax.name);
  } catch (error) {
    throw error instanceof MillraceError ? checker.error(syntax, error.message) : error;
  }
  return checker.column(index, syntax);
}

function compileAll(checker: Checker, nodes: readonly Syntax[]): Term[] {
  const terms: Term[] = [];
  // A plain loop, as `map` would cost the deepest expressions a third of the stack.
  for (const node of nodes) terms.push(compileTerm(checker, node));
  return terms;
}

function compileTerm(checker: Checker, syntax: Syntax): Term {
  switch (syntax.kind) {
    case 'literal': {
      const counted = familyOf(syntax.type) === 'integer' && syntax.value !== null;
      return {
        ...checker.literal(syntax.type, syntax.value, syntax),
        digits: counted ? String(syntax.value).length : undefined,
      };
    }
    case 'column':
      return columnTerm(checker, syntax);
    case 'variable':
      return variable(checker, syntax, syntax.name);
    case 'cast':
      return cast(checker, syntax, compileTerm(checker, syntax.operand), syntax.type);
    case 'unary':
      return { '-': negate, '!': not, '~': complement }[syntax.operator](
        checker,
        syntax,
        compileTerm(checker, syntax.operand),
      );
    case 'conditional':
      return checker.choice(() => {
        const [condition, ifTrue, ifFalse] = compileAll(checker, [syntax.condition, syntax.ifTrue, syntax.ifFalse]);
        return conditional(checker, syntax, condition, ifTrue, ifFalse);
      });
    case 'call':
      return call(checker, syntax, syntax.name, () => compileAll(checker, syntax.operands));
    case 'binary':
      return binaryTerm(checker, syntax);
  }
}

function binaryTerm(checker: Checker, syntax: Syntax & { kind: 'binary' }): Term {
  const { operator } = syntax;
  if (operator === '&&' || operator === '||') {
    return checker.choice(() =>
      logical(checker, syntax, operator, compileTerm(checker, syntax.left), compileTerm(checker, syntax.right)),
    );
  }
  const left = compileTerm(checker, syntax.left);
  const right = compileTerm(checker, syntax.right);
  switch (operator) {
    case '&':
    case '|':
    case '^':
      return bitwise(checker, syntax, operator, left, right);
    case '+':
    case '-':
    case '*':
    case '/':
    case '%':
      return arithmetic(checker, syntax, operator, left, right);
    default:
      return comparison(checker, syntax, operator, left, right);
  }
}
