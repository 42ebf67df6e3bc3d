import { blankColumn, type Column, columnToFill, repeatValue } from '../buffer/columns/index.js';
import type { RowBuffer } from '../buffer/row-buffer.js';
import { allRows, eitherFlag, type Selection, unflagged } from '../buffer/selection.js';
import type { DataType } from '../buffer/types.js';
import type { Fault, ReportFault } from '../errors.js';
import type { Span } from './syntax.js';

/** What an expression is evaluated on. A constant has no buffer, and a size of 1. */
export interface Frame {
  readonly buffer?: RowBuffer;
  readonly size: number;
  readonly report: ReportFault;
}

/** A type-checked part of an expression, and the column loop that works it out for some rows. */
export interface Term {
  readonly type: DataType;
  readonly at: Span;
  /** It uses no column. */
  readonly constant: boolean;
  /** It uses a variable, so a branch that holds it may be there to guard against that variable's value. */
  readonly varies?: boolean;
  /** The columns whose own values it gives: one for a column, more for a choice between columns. */
  readonly columns?: readonly string[];
  /** For an integer literal, how many digits were written. */
  readonly digits?: number;
  /** For a concatenation, its parts, so that a chain of them is copied once. */
  readonly parts?: readonly Term[];
  evaluate(frame: Frame, rows: Selection): Column;
}

/** What a kernel works on: the rows at which no operand is NULL, and the column to fill for them. */
export interface Work<Out extends Column = Column> {
  readonly out: Out;
  readonly rows: Selection;
  /** Reports a fault, and makes the row NULL unless it is a truncation. */
  fail(row: number, fault: Fault): void;
}

export type Kernel<Out extends Column, Operands extends Column[]> = (work: Work<Out>, ...operands: Operands) => void;

/** Runs a kernel under the usual rule for NULL: if any operand is NULL, so is the result. */
export function runStrictly<Out extends Column, Operands extends Column[]>(
  type: DataType,
  operands: Column[],
  kernel: Kernel<Out, Operands>,
  frame: Frame,
  rows: Selection,
): Out {
  const out = columnToFill<Out>(type, frame.size);
  for (const operand of operands) out.nulls = eitherFlag(out.nulls, operand.nulls);
  const fail = (row: number, fault: Fault) => {
    if (!fault.truncation) out.setNull(row);
    frame.report(row, fault);
  };
  kernel({ out, rows: unflagged(rows, out.nulls), fail }, ...(operands as Operands));
  return out;
}

/** A constant term, worked out once and repeated for each row. */
export function repeated(term: Term): Term {
  return {
    ...term,
    evaluate(frame, rows) {
      if (rows.length === 0) return blankColumn(term.type, frame.size);
      const report: ReportFault = (_, fault) => {
        for (const row of rows) frame.report(row, fault);
      };
      return repeatValue(term.evaluate({ size: 1, report }, allRows(1)), frame.size);
    },
  };
}
