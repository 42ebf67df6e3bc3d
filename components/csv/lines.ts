// Rows as lines of canonical CSV, which is how components hold them and put them in order. A line is one span
// however many columns it has, it comes almost free from a CSV source, and a CSV destination copies it as it is.

import {
  allRows,
  type Column,
  dataType,
  type Field,
  gatherInto,
  isText,
  joinText,
  type LazyColumn,
  parseColumn,
  type RowBuffer,
  repeatedText,
  scratch,
  TextColumn,
} from 'millrace/kernel';
import { COMMA, LF, QUOTE } from './dialect.js';
import { csvPieces } from './encode.js';
import { scanFields } from './scanner.js';
import { type CsvText, Table, TableColumn, type TableShape } from './table.js';

const STRING = dataType('string');

/** That of CSV which Millrace has written itself. */
export function canonicalShape(width: number): TableShape {
  const dialect = { separator: COMMA, quote: QUOTE, padded: false };
  return { dialect, width, trailingSeparator: false, maxRecordBytes: Number.POSITIVE_INFINITY };
}

/** Some columns of the rows in play, as one line for each row. */
export function linesOf({ columns, rows, size }: RowBuffer, indexes: readonly number[]): TextColumn {
  if (indexes.length === 0) return TextColumn.blank(STRING, size);
  const pieces = csvPieces(
    indexes.map((index) => columns[index]),
    rows,
    COMMA,
  );
  if (pieces.length === 1) return new TextColumn(STRING, pieces[0].text.starts, pieces[0].text.ends);
  const lines = new TextColumn(STRING, scratch.array(Int32Array, size), scratch.array(Int32Array, size));
  joinText(pieces, rows, lines);
  return lines;
}

/** Lines of so many NULLs. */
export function blankLines(width: number, size: number): TextColumn {
  return repeatedText(','.repeat(Math.max(0, width - 1)), size);
}

/** The lines of the listed rows, and one of NULLs for each -1. */
export function gatherLines(lines: Column, width: number, from: Int32Array): TextColumn {
  return gatherInto(blankLines(width, from.length), lines, from);
}

/** It is scanned only if something needs less than the whole of each line. */
class Lines implements CsvText {
  private scanned: Table | undefined;

  constructor(
    private readonly lines: TextColumn,
    private readonly width: number,
  ) {}

  get table(): Table {
    if (!this.scanned) {
      const { lines, width } = this;
      const shape = canonicalShape(width);
      const scan = scanFields(
        joinText([{ text: lines, after: LF }], allRows(lines.size)),
        shape.dialect,
        1,
        lines.size,
        width,
      );
      this.scanned = new Table(scan, lines.size, shape);
    }
    return this.scanned;
  }

  isWrittenAsRead(_: number, separator: number): boolean {
    return separator === COMMA;
  }

  span(first: number, last: number): TextColumn {
    return first === 0 && last === this.width - 1 ? this.lines : this.table.span(first, last);
  }
}

/** The columns that lines were made of. Every row must have a line, in play or not. */
export function columnsOfLines(lines: Column, fields: readonly Field[]): LazyColumn[] {
  const held = new Lines(lines as TextColumn, fields.length);
  return fields.map(({ type }, index) => {
    const values = () => {
      const text = held.table.text(isText(type) ? type : STRING, index);
      return isText(type) ? text : parseColumn(text, allRows(lines.size), type, () => {});
    };
    return new TableColumn(held, index, values);
  });
}
