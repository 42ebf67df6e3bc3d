// The formats of files: which a name means, and the options that each takes.

import { Writable } from 'node:stream';
import type { Command } from 'commander';
import { InvalidArgumentError } from 'commander';
import {
  csvDestination,
  csvSource,
  type DestinationComponent,
  excelDestination,
  excelSource,
  fixedWidthDestination,
  fixedWidthSource,
  jsonDestination,
  jsonSource,
  type SourceComponent,
  UsageError,
} from 'millrace';
import { assignments, byteSize, gathered, names, wholeNumber, widths, withEscapes } from './arguments.js';

/** The values of a command's options, by Commander's names for them. */
export type Flags = Readonly<Record<string, unknown>>;

interface Format {
  extensions?: RegExp;
  read(path: string, options: never): SourceComponent;
  write(to: string | Writable, options: never): DestinationComponent;
  /** The flags that it takes. Each that is for writing is named as the option is, after `to`. */
  reading: readonly string[];
  writing: readonly string[];
  /** The option that a `#` after the path gives. */
  inside?: string;
  /** What says the format, where the name does not. */
  fixed?: object;
}

const ANY = ['type', 'dateFormat', 'fileColumn'];
const TEXT = [...ANY, 'encoding', 'maxRecordSize'];
const FLAT = [...TEXT, 'locale', 'null', 'skip', 'header', 'lineEnd', 'trim'];
const FLAT_OUT = ['toEncoding', 'toBom', 'toLineEnd', 'toHeader'];
const JSON_FORMAT = { read: jsonSource, write: jsonDestination, reading: [...TEXT, 'flatten', 'columns'], writing: [] };
const CSV: Format = {
  extensions: /\.csv$/,
  read: csvSource,
  write: csvDestination,
  reading: [...FLAT, 'delimiter', 'quote', 'escape', 'comment', 'columns'],
  writing: [...FLAT_OUT, 'toDelimiter', 'toQuoteAll', 'toNull'],
};

const FORMATS: Record<string, Format> = {
  csv: CSV,
  tsv: {
    ...CSV,
    extensions: /\.tsv$/,
    write: (path, options: object) => csvDestination(path, { delimiter: '\t', ...options }),
  },
  json: { ...JSON_FORMAT, extensions: /\.json$/, reading: [...JSON_FORMAT.reading, 'path'], inside: 'path' },
  jsonl: { ...JSON_FORMAT, extensions: /\.(?:jsonl|ndjson)$/, fixed: { lines: true } },
  xlsx: {
    extensions: /\.xls[xm]$/,
    read: excelSource,
    write: excelDestination,
    reading: [...ANY, 'null', 'skip', 'header', 'sheet'],
    writing: ['toHeader'],
    inside: 'sheet',
  },
  fixed: {
    read: fixedWidthSource,
    write: fixedWidthDestination,
    reading: [...FLAT, 'widths'],
    writing: [...FLAT_OUT, 'toWidths'],
  },
};

export const READING_FLAGS = [...new Set(Object.values(FORMATS).flatMap(({ reading }) => reading))];
export const WRITING_FLAGS = [...new Set(Object.values(FORMATS).flatMap(({ writing }) => writing))];

const UNREADABLE = /\.(?:xlsb?|ods|zip|7z|bz2|xz|zst|parquet|avro|xml)$/;
const OPTION_NAMES: Record<string, string> = { type: 'types', maxRecordSize: 'maxRecordBytes' };

function formatName(text: string): string {
  const name = { ndjson: 'jsonl', excel: 'xlsx' }[text.toLowerCase()] ?? text.toLowerCase();
  if (Object.hasOwn(FORMATS, name)) return name;
  throw new InvalidArgumentError(`The formats are ${Object.keys(FORMATS).join(', ')}.`);
}

export function addFileOptions(command: Command, writes = true): void {
  command
    .optionsGroup('Reading a file:')
    .option('--format <NAME>', 'of - or an unknown extension: csv, tsv, json, jsonl, xlsx or fixed', formatName)
    .option(
      '--type <COL=TYPE>',
      'declare the type of a column, which is then checked on every row',
      assignments('COL=TYPE'),
    )
    .option('--encoding <NAME>', 'such as windows-1252 (default: UTF-8, or what a byte-order mark says)')
    .option('--locale <TAG>', 'how numbers and dates are written, such as de-DE')
    .option('--date-format <F>', 'how dates are written, such as dd/MM/yyyy')
    .option('--null <TEXT>', 'text that means NULL, besides the empty field')
    .option('--skip <N>', 'lines to pass over before the header', wholeNumber)
    .option('--header', 'the first row holds names (the default, but for fixed width)')
    .option('--no-header', 'the first row is data; the columns are column_1, column_2 and so on')
    .option('--columns <A,B>', 'names for the columns of CSV, or the only keys of JSON to read', gathered(names))
    .option('--file-column <NAME>', "add a column with each row's file")
    .option('--delimiter <C>', 'the separator, if the header does not show it; "tab" for a tab')
    .option('--quote <C>', 'the quote character, or "none"')
    .option('--escape <C>', 'what stands before a quote inside quotes (default: another quote)')
    .option('--comment <C>', 'pass over the lines that begin with this')
    .option('--line-end <TEXT>', 'what ends a record, if no usual line end does; "none" for fixed width', withEscapes)
    .option('--trim', 'drop the spaces after each separator (default: if the header has them)')
    .option('--no-trim', 'keep those spaces, and the padding of fixed width')
    .option(
      '--widths <A=5,B=20,C>',
      'read fixed width; a last column with no width runs to the end of the line',
      widths,
    )
    .option('--path <A.B>', 'where the array of a JSON file is; or write FILE#A.B')
    .option('--flatten <A,B.C>', 'make columns of the keys of these nested objects; "*" for all', gathered(names))
    .option('--sheet <NAME>', 'the sheet of a workbook, or its number; or write FILE#NAME')
    .option('--max-record-size <SIZE>', 'refuse a longer record (default: 64MB)', byteSize);
  if (!writes) return;
  command
    .optionsGroup('Writing a file:')
    .option('--to-format <NAME>', "the destination's format, whatever its extension and --format say", formatName)
    .option('--to-delimiter <C>', 'the separator (default: a comma, or a tab for .tsv)')
    .option('--to-encoding <NAME>', 'such as windows-1252 (default: UTF-8)')
    .option('--to-bom', 'begin with a byte-order mark, as Excel needs of UTF-8')
    .option('--to-line-end <TEXT>', 'such as \\r\\n (default: \\n)', withEscapes)
    .option('--to-header <BOOLEAN>', 'whether to write the names first', (text) => !/^(?:false|no|0)$/i.test(text))
    .option('--to-quote-all', 'put every value in quotes')
    .option('--to-null <TEXT>', 'what to write for NULL')
    .option('--to-widths <A=5,B=20,C>', 'write fixed width', widths);
}

/** A file, with its format and the options that its name gives. */
export interface FilePlace {
  path: string;
  name: string;
  format: Format;
  own: object;
}

/** The format that a path's extension names. */
export function formatByName(location: string): string | undefined {
  const bare = location
    .replace(/(\.(?:json|xls[xm])(?:\.gz)?)#.*/is, '$1')
    .toLowerCase()
    .replace(/\.gz$/, '');
  // A URL may hold a password, so it is not repeated.
  if (/^[a-z][a-z\d+:]+:\/\//.test(bare)) throw new UsageError('A URL must begin with postgres:// or mssql://.');
  if (UNREADABLE.test(bare))
    throw new UsageError(
      `${location} is of a format that Millrace does not have. It reads and writes CSV, JSON, .xlsx and fixed width, plain or as .gz.`,
    );
  return Object.keys(FORMATS).find((name) => FORMATS[name].extensions?.test(bare));
}

export function filePlace(location: string, name: string): FilePlace {
  const format = FORMATS[name];
  const [, path = location, part] = (format.inside && /^(.*\.(?:json|xls[xm])(?:\.gz)?)#(.*)$/is.exec(location)) || [];
  return {
    path,
    name,
    format,
    own: {
      ...(formatByName(location) !== name && format.fixed),
      ...(part !== undefined && { [format.inside as string]: part }),
    },
  };
}

function optionsOf(flags: Flags, taken: readonly string[]): object {
  const options: Record<string, unknown> = {};
  for (const flag of taken.filter((each) => flags[each] !== undefined))
    options[OPTION_NAMES[flag] ?? flag.replace(/^to(.)/, (_, first) => first.toLowerCase())] = flags[flag];
  if (options.types) options.types = Object.fromEntries(options.types as [string, string][]);
  if (options.quote === 'none') options.quote = null;
  if (options.lineEnd === 'none') options.lineEnd = '';
  if (String(options.flatten) === '*') options.flatten = true;
  return options;
}

export const fileSource = ({ path, format, own }: FilePlace, flags: Flags): SourceComponent =>
  format.read(path, { ...optionsOf(flags, format.reading), ...own } as never);

export function fileDestination({ path, format, own }: FilePlace, flags: Flags): DestinationComponent {
  if (/\.xlsm$/i.test(path)) throw new UsageError(`${path} would need macros. Name it .xlsx.`);
  const nowhere = () => new Writable({ write: (_chunk, _encoding, done) => done() });
  return format.write(flags.dryRun ? nowhere() : path, { ...optionsOf(flags, format.writing), ...own } as never);
}
