// Rows go in as one JSON array for each statement, which SQLite takes apart faster than values can be bound one by one.

import {
  type Column,
  copyValues,
  type ExactColumn,
  familyOf,
  flagged,
  formatColumn,
  isText,
  type NumberColumn,
  type Piece,
  type ReportFault,
  repeatedText,
  rowsHolding,
  rowsWhereIs,
  type Selection,
  TextColumn,
  TextWriter,
  unflagged,
} from 'millrace/kernel';
import { withoutNulls } from '../cells.js';
import type { CellEncoder, TableColumn } from '../dialect.js';
import type { Wire } from './types.js';

const [COMMA, QUOTE, BACKSLASH] = Buffer.from(',"\\');
/** A double gives back any number of so many digits. */
const SAFE_DIGITS = 15;

/** The same text with some rows written anew. */
function rewritten(text: TextColumn, all: Selection, some: Selection, write: (row: number) => string): TextColumn {
  if (some.length === 0) return text;
  const writer = new TextWriter(TextColumn.blank(text.type, text.size));
  copyValues(text, all, writer.column, all);
  for (const row of some) writer.write(row, write(row));
  return writer.column;
}

/** One text for each row, and another for each NULL. */
function either(values: Column, rows: Selection, present: string, absent: string): TextColumn {
  const text = repeatedText(present, values.size);
  const nulls = flagged(rows, values.nulls);
  if (nulls.length > 0) copyValues(repeatedText(absent, values.size), nulls, text, nulls);
  return text;
}

function enclosed(values: Column, text: TextColumn, rows: Selection, open: string, close: string): Piece[] {
  const body = { text: withoutNulls(text, rows) };
  if (!values.nulls && open === '') return [{ ...body, after: COMMA }];
  return [{ text: either(values, rows, open, 'null') }, body, { text: either(values, rows, close, ''), after: COMMA }];
}

function floatText(values: NumberColumn, rows: Selection, report: ReportFault): TextColumn {
  const others = unflagged(rows, values.nulls).filter((row) => !Number.isFinite(values.values[row]));
  for (const row of others)
    if (Number.isNaN(values.values[row]))
      report(row, { value: 'NaN', problem: 'SQLite would store NaN as NULL', remedy: 'Replace it first.' });
  return rewritten(formatColumn(values, rows), rows, others, (row) =>
    values.values[row] > 0 ? '9e999' : values.values[row] < 0 ? '-9e999' : 'null',
  );
}

/** Reports what a column that turns text into numbers would not give back. */
function checkAffinity(values: Column, text: TextColumn, rows: Selection, sqlType: string, report: ReportFault): void {
  const exact = isText(values.type) ? undefined : (values as ExactColumn);
  for (const row of rows) {
    if (exact && text.ends[row] - text.starts[row] <= SAFE_DIGITS) continue;
    const value = text.text(row) as string;
    const isInteger = /^-?\d+$/.test(value) && String(BigInt.asIntN(64, BigInt(value))) === value;
    const isKept = exact
      ? value.replace(/\D/g, '').replace(/^0+|0+$/g, '').length <= SAFE_DIGITS && Math.abs(Number(value)) < 1e15
      : !/^\s*[+-]?\.?\d[\d.]*(?:e[+-]?\d+)?\s*$/i.test(value) || String(Number(value)) === value;
    if (!isInteger && !isKept)
      report(row, {
        value,
        problem: `a column declared ${sqlType} would store it as another number`,
        remedy: 'Declare it DECIMAL_TEXT(p,s) or TEXT.',
        truncation: true,
        rounding: true,
      });
  }
}

export function encoder({ wire, sqlType, type }: TableColumn<Wire>): CellEncoder {
  return (values, selected, report) => {
    const rows = unflagged(selected, values.nulls);
    const family = familyOf(values.type);
    if (family === 'float')
      return enclosed(values, floatText(values as NumberColumn, selected, report), selected, '', '');
    if (family === 'boolean') {
      const [text, falses] = [either(values, selected, '1', 'null'), rowsWhereIs(values as NumberColumn, rows, 0)];
      copyValues(repeatedText('0', values.size), falses, text, falses);
      return [{ text, after: COMMA }];
    }
    if (family === 'binary' && type.kind !== 'binary')
      for (const row of rows)
        report(row, {
          problem: 'bytes need a column that is declared BLOB',
          remedy: 'Declare it so, or convert them to text.',
        });
    const text = formatColumn(values, selected);
    if (family === 'integer' && values.type.kind !== 'uint64') return enclosed(values, text, selected, '', '');
    if (wire === 'numeric' && (isText(values.type) || family === 'decimal' || family === 'integer'))
      checkAffinity(values, text, rows, sqlType, report);
    if (!isText(values.type)) return enclosed(values, text, selected, '"', '"');
    const escaped = rewritten(text, selected, rowsHolding(text, rows, 0, 31, QUOTE, BACKSLASH), (row) =>
      JSON.stringify(text.text(row)).slice(1, -1),
    );
    return enclosed(values, escaped, selected, '"', '"');
  };
}
