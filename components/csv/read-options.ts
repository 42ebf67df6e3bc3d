import { type ByteReader, type Fault, oneOf, type TextFormat, UsageError, wholeNumber } from 'millrace/kernel';
import { COMMA, delimiterOf, isPunctuation, QUOTE, quoteByte } from './dialect.js';
import { type FileSettings, fileSettings, TEXT_OPTIONS, type TextReadOptions } from './file-options.js';
import { checkDialect, isUsualLineEnd, rewritten } from './unusual.js';

/** Options that CSV and fixed-width files share. */
export interface FlatReadOptions extends TextReadOptions, TextFormat {
  /** Lines to pass over at the top, such as a title. */
  skip?: number;
  /** Text that means NULL when it is not quoted, besides the empty field. */
  null?: string;
  /** By column, the text that an empty field stands for. With null, `""` is NULL too. */
  defaults?: Readonly<Record<string, string | null>>;
}

/** How to read CSV. */
export interface CsvReadOptions extends FlatReadOptions {
  /** The separator. By default a comma, semicolon, tab or pipe, whichever the header uses. */
  delimiter?: string;
  /** The quote character: `"` by default, null for none. */
  quote?: string | null;
  /** What stands before a quote inside quotes; by default another quote. */
  escape?: string;
  /** Lines that begin with this are passed over. */
  comment?: string;
  /** What ends a record, if that is not LF, CRLF or CR. */
  lineEnd?: string;
  /** Whether spaces after a separator are dropped. By default they are if the header has them. */
  trim?: boolean;
  /** Whether the first row names the columns; true by default. */
  header?: boolean;
  /** Names for the columns, in place of the header's. */
  columns?: readonly string[];
  /** With `fit`, a short row gets empty fields and a long one has the rest in its last column. By default it is a bad row. */
  ragged?: 'error' | 'fit';
}

export const FLAT_OPTIONS = [...TEXT_OPTIONS, 'locale', 'skip', 'null', 'header', 'trim', 'lineEnd', 'defaults'];
export const READ_OPTIONS = [...FLAT_OPTIONS, 'delimiter', 'quote', 'escape', 'comment', 'columns', 'ragged'];

/** The options, checked and with their defaults. */
export interface ReadSettings
  extends FileSettings,
    Pick<CsvReadOptions, 'trim' | 'skip' | 'columns' | 'null' | 'defaults'> {
  separator?: number;
  quote: number;
  header: boolean;
  /** Gives text of another form as plain CSV, line for line. */
  asCsv?(reader: ByteReader): AsyncGenerator<Uint8Array>;
  /** What is wrong with a record that has another number of fields. */
  ragged?: Fault;
  fits?: boolean;
}

export function readSettings(options: CsvReadOptions): ReadSettings {
  const { trim, skip, header = true, columns, quote = '"', comment, lineEnd = '\n' } = options;
  const delimiter = options.delimiter === undefined ? undefined : delimiterOf(options.delimiter);
  wholeNumber('skip', skip ?? 0, 0);
  checkDialect({ ...options, delimiter });
  const fits = oneOf('ragged', options.ragged ?? 'error', ['error', 'fit']) === 'fit';
  const shared = {
    ...fileSettings(options),
    null: options.null,
    defaults: options.defaults,
    fits,
    skip,
    header,
    columns,
  };
  const isUsual =
    [delimiter, quote].every((mark) => !mark || isPunctuation(mark)) &&
    (options.escape ?? quote) === quote &&
    comment === undefined &&
    isUsualLineEnd(lineEnd);
  if (isUsual) return { ...shared, separator: delimiter?.charCodeAt(0), quote: quoteByte(quote), trim };
  if (quote === null && options.escape !== undefined)
    throw new UsageError('escape works inside quotes, so it needs a quote.');
  const asCsv = (reader: ByteReader) => rewritten(reader, { ...options, delimiter }, shared.maxRecordBytes);
  return { ...shared, separator: COMMA, quote: QUOTE, trim: false, asCsv };
}
