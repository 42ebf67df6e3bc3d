import type { Column, ExactColumn, NumberColumn, TextColumn, TimeColumn } from '../../buffer/columns/index.js';
import { type DataType, typeName } from '../../buffer/types.js';
import type { Fault } from '../../errors.js';
import type { Checker, Wanted } from '../checker.js';
import type { Span } from '../syntax.js';
import type { Kernel, Term } from '../term.js';

/** A function of the expression language: all that the checker, the loops and the docs know of it. */
export interface FunctionDefinition {
  /** `NAME(a, b)`. A last parameter `...` repeats the one before it. */
  signature: string;
  description: string;
  /** The result, as the docs name it. */
  result: string;
  takes: readonly Wanted[];
  /** Some of its operands may never be worked out. */
  chooses?: boolean;
  compile(checker: Checker, at: Span, operands: Term[]): Term;
}

interface ColumnFor {
  string: TextColumn;
  boolean: NumberColumn;
  number: ExactColumn | NumberColumn;
  integer: ExactColumn;
  float: NumberColumn;
  date: TimeColumn;
  any: Column;
}

type ColumnsFor<Takes extends readonly Wanted[]> = { -readonly [Index in keyof Takes]: ColumnFor[Takes[Index]] };

/** A function with a fixed result type, which is NULL where any operand is. */
export function strictFunction<const Takes extends readonly Wanted[], Out extends Column>(definition: {
  signature: string;
  description: string;
  takes: Takes;
  returns: DataType;
  kernel: Kernel<Out, ColumnsFor<Takes>>;
  /** Changes the operands before the kernel gets them. */
  prepare?: (checker: Checker, at: Span, operands: Term[]) => Term[];
}): FunctionDefinition {
  const { returns, kernel, prepare, ...described } = definition;
  return {
    ...described,
    result: typeName(returns),
    compile: (checker, at, operands) =>
      checker.strict(returns, at, prepare?.(checker, at, operands) ?? operands, kernel),
  };
}

export function atLeast(least: number, parameter: string): Fault {
  return {
    problem: `the ${parameter} must be ${least} or more`,
    remedy: 'Correct the value, or test for it first with ? and :.',
  };
}

/** An integer operand. One past 2^53 is as good as infinite here. */
export function countAt(column: ExactColumn, row: number): number {
  const value = column.values[row];
  return Number.isNaN(value) ? Number(column.units(row)) : value;
}

/** The most bytes that a function may make of one row. */
export const LONGEST_RESULT = 64 << 20;
export const TOO_LONG: Fault = { problem: 'the result would be longer than 64 MB', remedy: 'Correct the value.' };
