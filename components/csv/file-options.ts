// What every reader of files takes, whatever the format.

import {
  type ColumnTypes,
  checkEncoding,
  declaredFields,
  type Field,
  type RowErrorOptions,
  settings,
  type TextFormat,
  textFormat,
  UsageError,
  wholeNumber,
} from 'millrace/kernel';

/** Options of every source of files. */
export interface FileReadOptions extends RowErrorOptions, Pick<TextFormat, 'dateFormat'> {
  /** Types by column name, or a `schema()`. Each is checked on every row. Other columns keep their text. */
  types?: ColumnTypes;
  /** Adds a column of this name, with the path of each row's file. */
  fileColumn?: string;
  /** The most rows in a buffer, in place of the process's setting. */
  bufferRows?: number;
}

/** Options of the sources whose files are text. */
export interface TextReadOptions extends FileReadOptions {
  /** Such as `windows-1252`; UTF-8 by default. A byte-order mark overrules it. */
  encoding?: string;
  /** A longer record is refused. 64 MB by default, 256 MB at most. */
  maxRecordBytes?: number;
}

export const FILE_OPTIONS = ['types', 'dateFormat', 'fileColumn', 'bufferRows'];
export const TEXT_OPTIONS = [...FILE_OPTIONS, 'encoding', 'maxRecordBytes'];

const MEGABYTE = 1 << 20;
const MOST_RECORD_BYTES = 256 * MEGABYTE;

/** Those options, checked and with their defaults. */
export interface FileSettings extends Pick<TextReadOptions, 'fileColumn' | 'encoding'> {
  declared: readonly Field[];
  format: TextFormat;
  bufferRows: () => number;
  maxRecordBytes: number;
}

export function fileSettings(options: TextReadOptions & TextFormat): FileSettings {
  const { types = {}, fileColumn, encoding, bufferRows, maxRecordBytes = 64 * MEGABYTE } = options;
  if (wholeNumber('maxRecordBytes', maxRecordBytes, 1) > MOST_RECORD_BYTES)
    throw new UsageError('maxRecordBytes may be 256 MB at most.');
  wholeNumber('bufferRows', bufferRows ?? 1, 1);
  if (fileColumn !== undefined && (typeof fileColumn !== 'string' || fileColumn === ''))
    throw new UsageError("fileColumn is the name of the column to add: fileColumn: 'file'.");
  checkEncoding(encoding);
  return {
    declared: declaredFields(types),
    format: textFormat(options),
    fileColumn,
    encoding,
    bufferRows: () => bufferRows ?? settings.bufferRows,
    maxRecordBytes,
  };
}

/** The fault of a record past the limit. */
export function tooLong(maxRecordBytes: number) {
  const size = maxRecordBytes % MEGABYTE === 0 ? `${maxRecordBytes / MEGABYTE} MB` : `${maxRecordBytes} bytes`;
  return {
    problem: `the record that starts here is longer than ${size}`,
    remedy:
      'Look for a quote that is never closed. If the record really is so long, raise maxRecordBytes (--max-record-size).',
  };
}
