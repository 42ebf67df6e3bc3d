import {
  type ByteTarget,
  type DestinationComponent,
  type RowErrorOptions,
  type TransformComponent,
  UsageError,
} from 'millrace/kernel';
import { delimiterOf, isPunctuation } from './dialect.js';
import { encodeCsv, encodeHeader } from './encode.js';
import { encodeUnusual, unusualRecord } from './encode-unusual.js';
import { checkDialect } from './unusual.js';
import { ENCODING_OPTIONS, type EncodingOptions, formatter, type Writer, writer } from './writer.js';

/** How to write CSV. By default it is UTF-8, quoted only where needed; NULL is an empty field and the empty string is `""`. */
export interface CsvWriteOptions extends RowErrorOptions, EncodingOptions {
  /** The separator; a comma by default. */
  delimiter?: string;
  /** Whether to write the names of the columns first; true by default. */
  header?: boolean;
  /** `\n` by default. */
  lineEnd?: string;
  /** `"` by default. With null, a value that would need quotes is a bad row. */
  quote?: string | null;
  /** What stands before a quote inside quotes; by default another quote. */
  escape?: string;
  /** Puts every value but NULL in quotes. */
  quoteAll?: boolean;
  /** What to write for NULL. */
  null?: string;
}

const optionNames = [...ENCODING_OPTIONS, 'delimiter', 'header', 'lineEnd', 'quote', 'escape', 'quoteAll', 'null'];

function writerOf(options: CsvWriteOptions): Writer {
  const { header = true, lineEnd = '\n', quote = '"', quoteAll = false, null: nullText = '' } = options;
  const delimiter = delimiterOf(options.delimiter ?? ',');
  const dialect = { delimiter, lineEnd, quote, escape: options.escape ?? quote ?? undefined, quoteAll, nullText };
  checkDialect(dialect);
  if (quoteAll && quote === null) throw new UsageError('quoteAll needs a quote.');
  const usual = { separator: delimiter.charCodeAt(0), crlf: lineEnd === '\r\n' };
  const isUsual =
    isPunctuation(delimiter) &&
    /^\r?\n$/.test(lineEnd) &&
    quote === '"' &&
    dialect.escape === quote &&
    !quoteAll &&
    !nullText;
  return {
    options,
    optionNames,
    encode: (flow) => (isUsual ? flow.deliveries(encodeCsv, usual) : flow.deliveries(encodeUnusual, dialect)),
    before({ names }) {
      if (!header || names.length === 0) return '';
      return isUsual ? encodeHeader(names, usual) : unusualRecord(names, dialect);
    },
  };
}

/** Writes CSV to a file, to standard output (`-`), or to any Writable. A file appears only when it is whole. */
export function csvDestination(to: ByteTarget, options: CsvWriteOptions = {}): DestinationComponent {
  return writer('csvDestination', to, writerOf(options));
}

/** Turns rows into the bytes of CSV, for any stream to take. */
export function csvFormatter(options: CsvWriteOptions = {}): TransformComponent {
  return formatter('csvFormatter', writerOf(options));
}
