import type { Column } from '../buffer/columns/index.js';
import { type Conversion, convertColumn } from '../buffer/convert.js';
import type { RowBuffer } from '../buffer/row-buffer.js';
import { type Rule, readingOf, type Sample, sampleOf } from '../buffer/sample.js';
import type { Schema, Value } from '../buffer/schema.js';
import { scratch } from '../buffer/scratch.js';
import { allRows, type Selection } from '../buffer/selection.js';
import {
  BOOLEAN,
  type DataType,
  dataType,
  FLOAT64,
  familyOf,
  formatFor,
  INT64,
  isNumber,
  isText,
  NUMERIC,
  sameType,
  speltLike,
  type TextFormat,
  typeName,
} from '../buffer/types.js';
import { columnFrom, inColumn } from '../buffer/values.js';
import { type Fault, MillraceError, quoted, type ReportFault } from '../errors.js';
import { pointAt, type Span } from './syntax.js';
import { type Frame, type Kernel, repeated, runStrictly, type Term } from './term.js';

/** A variable's value with the type to read it as. */
export interface TypedValue {
  type: string;
  value: unknown;
}

/** What an expression may use besides columns. */
export interface ExpressionOptions extends TextFormat {
  /** Values for `@name`, `@[User::name]` and `@[$Package::name]`, by name with or without the namespace. */
  variables?: Readonly<Record<string, Value | Date | TypedValue>>;
}

/** The same for every row and thread of a run. */
export interface Environment extends ExpressionOptions {
  /** What GETDATE gives: milliseconds since 1970, and the machine's minutes east of UTC then. */
  clock: { now: number; offset: number };
}

/** Where an expression's columns are looked up. */
export interface Scope {
  schema: Schema;
  sample(column: string): Sample;
}

/** What an operator or function can ask of an operand. */
export type Wanted = 'string' | 'boolean' | 'number' | 'integer' | 'float' | 'date' | 'any';

const CAST_HINTS: Record<Exclude<Wanted, 'any'>, string> = {
  string: 'Cast it: (DT_WSTR,50)x.',
  boolean: 'Compare it with something, or cast it: (DT_BOOL)x.',
  number: 'Cast it: (DT_NUMERIC,18,2)x.',
  integer: 'Cast it: (DT_I4)x.',
  float: 'Cast it: (DT_R8)x.',
  date: 'Cast it: (DT_DBTIMESTAMP)x.',
};

/** The tools with which operators and functions check their operands and build their terms. */
export class Checker {
  /** Inside a choice, whose branches may never be taken. */
  guarded = false;
  readonly columnsRead = new Set<string>();

  constructor(
    readonly source: string,
    readonly scope: Scope,
    readonly environment: Environment,
  ) {}

  error(at: Span, message: string): MillraceError {
    return new MillraceError(`${message}\n${pointAt(this.source, at)}`);
  }

  /** Builds a term that chooses which of its operands to work out. */
  choice(build: () => Term): Term {
    const { guarded } = this;
    this.guarded = true;
    const term = build();
    this.guarded = guarded;
    return term;
  }

  /** A part of the expression's text, for messages. */
  excerpt({ start, end }: Span): string {
    return quoted(this.source.slice(start, end));
  }

  column(index: number, at: Span): Term {
    const { name, type } = this.scope.schema.fields[index];
    this.columnsRead.add(name);
    return {
      type,
      at,
      constant: false,
      columns: [name],
      evaluate: ({ buffer }) => (buffer as RowBuffer).column(index),
    };
  }

  literal(type: DataType, value: unknown, at: Span): Term {
    return {
      type,
      at,
      constant: true,
      evaluate: (frame, rows) => columnFrom(type, frame.size, rows, [value], frame.report),
    };
  }

  /** A term over operands. `evaluate` must use the operands that it is handed, in which constants are repeated. */
  term(
    type: DataType,
    at: Span,
    operands: readonly Term[],
    evaluate: (operands: Term[], frame: Frame, rows: Selection) => Column,
  ): Term {
    const constant = operands.every((operand) => operand.constant);
    const ready = operands.map((operand) => (constant ? operand : this.forEveryRow(operand)));
    const varies = operands.some((operand) => operand.varies);
    const spelt = speltLike(
      type,
      operands.map((operand) => operand.type),
    );
    return { type: spelt, at, constant, varies, evaluate: (frame, rows) => evaluate(ready, frame, rows) };
  }

  /** A term that is NULL where any operand is, and otherwise what the kernel makes. */
  strict<Out extends Column, Operands extends Column[]>(
    type: DataType,
    at: Span,
    operands: readonly Term[],
    kernel: Kernel<Out, Operands>,
  ): Term {
    const place = `in ${this.excerpt(at)}, `;
    const column = operands.length === 1 && operands[0].columns?.length === 1 ? operands[0].columns[0] : undefined;
    return this.term(type, at, operands, (terms, frame, rows) => {
      const columns: Column[] = [];
      for (const term of terms) columns.push(term.evaluate(frame, rows));
      const report = (row: number, fault: Fault) => {
        const value = columns.map((operand) => operand.text(row)).join(', ');
        frame.report(row, { column, value, ...fault, problem: place + fault.problem });
      };
      return runStrictly(type, columns, kernel, { ...frame, report }, rows);
    });
  }

  /** A term ready to run on a whole buffer. A constant is tried now, so that it cannot fail once rows move. */
  forEveryRow(term: Term): Term {
    if (term.constant && !(term.varies && this.guarded)) this.valueOf(term);
    return term.constant ? repeated(term) : term;
  }

  /** Works out a constant term, and reads its one row. A fault in it is a mistake in the expression. */
  read<T>(term: Term, read: (column: Column) => T, allowTruncation = false): T {
    const report = (_: number, { value, problem, remedy, truncation }: Fault) => {
      if (truncation && allowTruncation) return;
      throw this.error(term.at, `${value ? `Value ${quoted(value)}` : 'This fails'}: ${problem}. ${remedy}`);
    };
    return scratch.scope(() => read(term.evaluate({ size: 1, report }, allRows(1))));
  }

  /** The value of a constant term. If it is cut, the component's `onTruncation` decides, when there are rows. */
  valueOf(term: Term): Value {
    return this.read(term, (column) => column.get(0), true);
  }

  /** The run's moment, as a Date whose UTC fields show the machine's clock or else UTC. */
  now(local: boolean): Date {
    const { now, offset } = this.environment.clock;
    return new Date(now + (local ? offset * 60_000 : 0));
  }

  /** The value of an operand that must be a string known before rows move. */
  fixedText(term: Term, what: string): string {
    const value = term.constant && isText(term.type) ? this.valueOf(term) : null;
    if (typeof value !== 'string')
      throw this.error(term.at, `${what} must be a string in double quotes, or a variable.`);
    return value;
  }

  /**
   * How to read a term's text as a type: as the expression's options say, or else as its source did. A date
   * in a literal is spelt like those of the input.
   */
  formatOf(term: Term, as: DataType): TextFormat {
    const inInput = term.constant && !term.type.format && familyOf(as) === 'temporal';
    const { type } =
      (inInput && this.scope.schema.fields.find((field) => field.type.format && !field.type.format.canonical)) || term;
    return formatFor(type, this.environment);
  }

  /** The term in another type. A value that does not fit is a bad row. */
  convert(term: Term, type: DataType, how: Conversion = {}): Term {
    if (sameType(term.type, type)) return term;
    const conversion = { format: this.formatOf(term, type), ...how };
    const column = term.columns?.length === 1 ? term.columns[0] : undefined;
    const converted = this.term(type, term.at, [term], ([operand], frame, rows) =>
      convertColumn(
        operand.evaluate(frame, rows),
        rows,
        type,
        column ? inColumn(column, frame.report) : frame.report,
        conversion,
      ),
    );
    return { ...converted, columns: term.columns };
  }

  /** The term as what `user` wants. Undeclared text is read as that; any other type must be it already. */
  want(term: Term, wanted: Wanted, user: string): Term {
    const family = familyOf(term.type);
    const undeclared = family === 'undeclared';
    if (wanted === 'any' || (wanted === 'string' && isText(term.type))) return term;
    if (wanted === 'boolean' && (undeclared || family === 'boolean')) return this.convert(term, BOOLEAN);
    if (wanted === 'float' && (undeclared || isNumber(term.type))) return this.convert(term, FLOAT64);
    if (wanted === 'number' && (undeclared || isNumber(term.type)))
      return undeclared ? this.convert(term, NUMERIC) : term;
    if (wanted === 'integer' && family === 'integer') return term;
    if (wanted === 'integer' && (undeclared || family === 'float' || term.type.kind === 'numeric'))
      return this.whole(term);
    if (wanted === 'date' && family === 'temporal') return term;
    if (wanted === 'date' && isText(term.type)) return this.convert(term, dataType('timestamptz'));
    const needed = wanted === 'integer' ? 'an integer' : `a ${wanted === 'float' ? 'number' : wanted}`;
    throw this.error(
      term.at,
      `${user} needs ${needed}, but this is of type ${typeName(term.type)}. ${CAST_HINTS[wanted]}`,
    );
  }

  /** A number with no declared scale serves as an integer wherever it is whole. A fraction is no truncation to ignore. */
  private whole(term: Term): Term {
    const converted = this.convert(term, INT64);
    const notWhole = {
      problem: 'not a whole number',
      remedy: 'Correct the value, or round it with ROUND(x, 0).',
      truncation: false,
    };
    return {
      ...converted,
      evaluate(frame, rows) {
        const report: ReportFault = (row, fault) =>
          frame.report(row, fault.truncation ? { ...fault, ...notWhole } : fault);
        return converted.evaluate({ ...frame, report }, rows);
      },
    };
  }

  /** What the first rows say that these undeclared terms hold. */
  reading(terms: readonly Term[], rule: Rule) {
    const samplesOf = (term: Term) =>
      term.constant
        ? [sampleOf([this.valueOf(term)])]
        : (term.columns ?? []).map((column) => this.scope.sample(column));
    return readingOf(terms.flatMap(samplesOf), rule);
  }
}
