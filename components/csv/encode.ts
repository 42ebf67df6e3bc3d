import {
  allRows,
  type Column,
  columnFrom,
  dataType,
  defineStep,
  FixedColumn,
  formatColumn,
  joinText,
  type LazyColumn,
  ownCopy,
  type Piece,
  type Selection,
  scratch,
  TextColumn,
} from 'millrace/kernel';
import { CR, LF, QUOTE } from './dialect.js';
import { kernel } from './scanner.js';
import { TableColumn } from './table.js';

export interface EncodeOptions {
  separator: number;
  crlf: boolean;
}

const STRING = dataType('string');
/** The punctuation of numbers and dates. With any other separator they never need quotes. */
const IN_TYPED_VALUES = Buffer.from('+-.: ');

function fieldText(column: Column, rows: Selection, separator: number): TextColumn {
  const text = formatColumn(column, rows);
  // Newly written text is empty where it is NULL; text that was read may not be.
  if (
    column instanceof FixedColumn &&
    (text !== column.canonicalText || !text.nulls) &&
    !IN_TYPED_VALUES.includes(separator)
  )
    return text;
  const from = [text.starts, text.ends, text.nulls, rows].map(scratch.addressOf);
  return kernel.needNoQuotes(...from, rows.length, separator, QUOTE) ? text : enquoted(text, rows, separator, QUOTE);
}

/** New spans, in which each value that needs quotes, or `all`, has them, and NULL is empty. */
export function enquoted(text: TextColumn, rows: Selection, separator: number, quote: number, all = false): TextColumn {
  const from = [text.starts, text.ends, text.nulls, rows].map(scratch.addressOf);
  const starts = scratch.array(Int32Array, text.size);
  const ends = scratch.array(Int32Array, text.size);
  scratch.produce((out, limit) =>
    kernel.enquote(...from, rows.length, separator, quote, +all, starts.byteOffset, ends.byteOffset, out, limit),
  );
  return new TextColumn(STRING, starts, ends);
}

function isCopied(column: Column | LazyColumn | undefined, separator: number): column is TableColumn {
  return column instanceof TableColumn && column.table.isWrittenAsRead(column.index, separator);
}

/** What to join to make each row's CSV, without its line end. */
export function csvPieces(
  columns: readonly (Column | LazyColumn)[],
  rows: Selection,
  separator: number,
  textOf = (column: Column) => fieldText(column, rows, separator),
): Piece[] {
  const pieces: Piece[] = [];
  for (let index = 0; index < columns.length; index++) {
    const column = columns[index];
    if (isCopied(column, separator)) {
      // Untouched neighbours are one span of the bytes that were read, separators and all.
      let last = column.index;
      for (
        let next = columns[index + 1];
        isCopied(next, separator) && next.table === column.table && next.index === last + 1;
        next = columns[++index + 1]
      )
        last++;
      pieces.push({ text: column.table.span(column.index, last), after: separator });
    } else
      pieces.push({
        text: textOf('resolve' in column ? column.resolve() : column),
        after: separator,
      });
  }
  pieces[pieces.length - 1].after = undefined;
  return pieces;
}

function encode(
  columns: readonly (Column | LazyColumn)[],
  rows: Selection,
  size: number,
  { separator, crlf }: EncodeOptions,
): Buffer {
  const pieces = csvPieces(columns, rows, separator);
  pieces[pieces.length - 1].after = crlf ? CR : LF;
  if (crlf) pieces.push({ text: TextColumn.blank(STRING, size), after: LF });
  return joinText(pieces, rows);
}

/** Delivers the rows of each buffer as CSV. */
export const encodeCsv = defineStep<EncodeOptions>(
  import.meta.url,
  'encodeCsv',
  (options, { schema }) => {
    if (schema.fields.length === 0)
      return { run: (_, context) => context.deliver({ bytes: new Uint8Array(0), meta: undefined }) };
    return {
      run: (buffer, context) =>
        context.deliver({ bytes: encode(buffer.columns, buffer.rows, buffer.size, options), meta: undefined }),
    };
  },
  { light: true },
);

export function encodeHeader(names: readonly string[], options: EncodeOptions): Buffer {
  return scratch.scope(() => {
    const row = allRows(1);
    const cells = names.map((name) => columnFrom(STRING, 1, row, [name.toWellFormed()], () => {}));
    // A lone name that holds another separator would be read back as several.
    const other = names.length === 1 ? /[;|\t]/.exec(names[0]) : null;
    const separator = other && !names[0].includes(',') ? other[0].charCodeAt(0) : options.separator;
    return ownCopy(encode(cells, row, 1, { ...options, separator }));
  });
}
