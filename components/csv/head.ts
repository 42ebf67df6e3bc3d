// Reads the top of a file with csv-parse: its dialect, and the names of its columns.

import { isUtf8 } from 'node:buffer';
import { createRequire } from 'node:module';
import { BadRowError, type Fault, MillraceError, quoted } from 'millrace/kernel';
import type { ByteWindow } from './byte-window.js';
import { afterLine, CR, countLines, type Dialect, LF, SPACE } from './dialect.js';
import { invalidText, UNCLOSED_QUOTE } from './malformed.js';
import type { ReadSettings } from './read-options.js';

/** What the top of a file says about the rest. */
export interface Head {
  dialect: Dialect;
  names: string[];
  /** The line of the header. */
  line: number;
  /** Rows end in a separator that begins no field. */
  trailingSeparator: boolean;
  /** The bytes before the header, and the header's own as text, if it is no row. */
  offset: number;
  text: string;
}

const SEPARATORS = [...Buffer.from(',;\t|')];
/** How many records settle a doubt about the separator or the header. */
const RECORDS_IN_DOUBT = 20;
/** The header must end within this many bytes, and no more are looked at. */
const HEAD_BYTES = 1 << 20;
const MAX_COLUMNS = 16384;

export const TITLE: Fault = {
  problem: 'this looks like a title above the table, and not its header',
  remedy: 'Pass over the lines above the header with skip (--skip N). If it is the header, say --skip 0.',
};

/** Loaded on first use, which spares the workers it. */
let csvParse: typeof import('csv-parse/sync') | undefined;

/** The first records, as one separator would have them. */
interface Reading {
  separator: number;
  records: string[][];
  headerBytes: number;
}

/** Reads up to the first row of data, waiting for no more input than it needs. */
export async function readHead(window: ByteWindow, source: string, options: ReadSettings): Promise<Head> {
  const refuse = (fault: Fault) => new BadRowError({ source, unit: 'line', line: window.line, ...fault });
  const written = await skipToHeader(window, options);
  const separators = (options.separator ?? written) ? [(options.separator ?? written) as number] : SEPARATORS;
  if (window.bytes.length === 0) {
    if (!options.columns)
      throw new MillraceError(`${source} is empty, so it has no header. Check the file, and skip (--skip) if given.`);
    const dialect = { separator: separators[0], quote: options.quote, padded: false };
    return {
      dialect,
      names: uniqueNames(options.columns),
      line: window.line,
      trailingSeparator: false,
      offset: window.offset,
      text: '',
    };
  }

  const read = async (count: number): Promise<Reading[]> => {
    for (; ; await window.readSome()) {
      const { readings, isComplete } = sampleRecords(window.bytes, window.ended, separators, count, options);
      if (isComplete) return readings;
    }
  };
  const splitting = (readings: Reading[], record: number) =>
    readings.filter(({ records }) => records[record]?.length > 1);

  let readings = await read(2);
  const candidates = splitting(readings, 0);
  const isSeparatorInDoubt = candidates.length > 1 && candidates.filter(isCleanlyQuoted).length !== 1;
  const checksForTitle = options.header && options.skip === undefined;
  // A first record of one field is either the header of one column or a title.
  const mayBeTitle = candidates.length === 0 && checksForTitle;
  if (isSeparatorInDoubt || (mayBeTitle && !(await deferTitleCheck(window, source, separators, options))))
    readings = await read(RECORDS_IN_DOUBT);
  const { separator, records, headerBytes } = choose(splitting(readings, 0), refuse) ?? readings[0];
  if (records.length === 0) {
    throw refuse(
      window.ended
        ? UNCLOSED_QUOTE
        : { problem: 'the header is longer than 1 MB', remedy: 'Look for a quote that is never closed.' },
    );
  }

  const line = window.line;
  const headerText = window.bytes.subarray(0, headerBytes);
  if (!isUtf8(headerText) || headerText.includes(0))
    throw refuse(invalidText(headerText.subarray(0, afterLine(headerText, 0, true)), window.reader.encoding));
  if (records[0].length > MAX_COLUMNS)
    throw refuse({
      problem: `there are over ${MAX_COLUMNS} columns`,
      remedy: 'Check the line ends and the delimiter.',
    });
  if (checksForTitle && looksLikeTitle(records, readings)) {
    throw refuse({ ...TITLE, value: records[0][0] });
  }

  const mayBePadded = options.header && separator !== SPACE && headerText.includes(SPACE);
  const padded = options.trim ?? (mayBePadded && isPadded(headerText, separator, options));
  const [first, second] = records;
  const headerTrails =
    first.length > 1 &&
    first.at(-1) === '' &&
    (second === undefined || second.length < first.length || second.at(-1) === '');
  const cells = headerTrails && options.header ? first.slice(0, -1) : first;
  const names = uniqueNames(options.columns ?? (options.header ? cells : cells.map(() => '')));
  const firstRow = options.header ? second : first;
  const trailingSeparator = cells !== first || (firstRow?.length === names.length + 1 && firstRow.at(-1) === '');
  const dialect = { separator, quote: options.quote, padded };
  const text = options.header ? headerText.toString('latin1') : '';
  const head = { dialect, names, line, trailingSeparator, offset: window.offset, text };
  await passHead(window, head);
  return head;
}

/** Each separator's reading of the first `count` records. It is complete if no later byte can change it. */
function sampleRecords(all: Buffer, ended: boolean, separators: number[], count: number, options: ReadSettings) {
  const [bytes, isCut] = [all.subarray(0, HEAD_BYTES), all.length > HEAD_BYTES];
  const readings = separators
    .filter((separator, index) => index === 0 || bytes.includes(separator))
    .map((separator) => readRecords(ended && !isCut ? bytes : wholeLines(bytes), separator, count, options));
  return { readings, isComplete: ended || isCut || readings.every(({ records }) => records.length >= count) };
}

/**
 * If the input pauses while every record has one field, returns true, so that a slow feed flows. The check for a title
 * is then made when its records have come, and fails the run just as it would have at the start.
 */
async function deferTitleCheck(window: ByteWindow, source: string, separators: number[], options: ReadSettings) {
  await window.fill(true);
  const { line } = window;
  const sample = (bytes: Buffer) => sampleRecords(bytes, window.ended, separators, RECORDS_IN_DOUBT, options);
  const first = sample(window.bytes);
  if (first.isComplete || first.readings.some(({ records }) => records.some((record) => record.length > 1)))
    return false;
  let head = Buffer.from(window.bytes);
  window.onRead = (bytes) => {
    head = Buffer.concat([head, bytes]);
    const { readings, isComplete } = sample(head);
    if (!isComplete) return;
    window.onRead = undefined;
    const { records } = readings[0];
    if (looksLikeTitle(records, readings))
      throw new BadRowError({ source, unit: 'line', line, ...TITLE, value: records[0][0] });
  };
  return true;
}

/** Moves to the first row of data. Returns whether the header is still there, in a file that is opened again. */
export async function passHead(window: ByteWindow, { offset, line, text }: Head): Promise<boolean> {
  for (; ; await window.readSome()) {
    window.skip(Math.min(offset - window.offset, window.bytes.length), line - window.line);
    if (window.ended || (window.offset === offset && window.bytes.length >= text.length)) break;
  }
  if (window.bytes.toString('latin1', 0, text.length) !== text) return false;
  window.skip(text.length, countLines(window.bytes.subarray(0, text.length), 0, text.length));
  return true;
}

/** Passes the lines to skip and empty rows. Returns the separator that Excel's `sep=` line names. */
async function skipToHeader(window: ByteWindow, options: ReadSettings): Promise<number | undefined> {
  let written: number | undefined;
  for (;;) {
    const end = afterLine(window.bytes.subarray(0, HEAD_BYTES), 0, window.ended && window.bytes.length <= HEAD_BYTES);
    if (end < 0 && window.bytes.length <= HEAD_BYTES) {
      await window.readSome();
      continue;
    }
    const text = window.bytes.toString('latin1', 0, Math.max(end, 0));
    const named = /^"?sep=([^\w"])"?[\r\n]*$/i.exec(text)?.[1];
    const empty = options.header && /^[\s,;|]+$/.test(text);
    if (end <= 0 || !(window.line <= (options.skip ?? 0) || named || empty)) return written;
    written ??= named?.charCodeAt(0);
    window.skip(end, 1);
  }
}

/** Up to the last line end that is known to be whole. */
function wholeLines(bytes: Buffer): Buffer {
  return bytes.subarray(0, Math.max(bytes.lastIndexOf(LF), bytes.length > 1 ? bytes.lastIndexOf(CR, -2) : -1) + 1);
}

function readRecords(
  bytes: Buffer,
  separator: number,
  count: number,
  { quote, trim }: ReadSettings,
  keepSpaces = false,
): Reading {
  csvParse ??= createRequire(import.meta.url)('csv-parse/sync') as typeof import('csv-parse/sync');
  const { CsvError, parse } = csvParse;
  const reading: Reading = { separator, records: [], headerBytes: 0 };
  try {
    parse(bytes, {
      delimiter: Buffer.of(separator),
      quote: Buffer.of(quote),
      escape: Buffer.of(quote),
      record_delimiter: ['\r\n', '\n', '\r'],
      ltrim: !keepSpaces && trim !== false && separator > SPACE,
      relax_quotes: true,
      relax_column_count: true,
      skip_empty_lines: true,
      to: count,
      on_record(record: string[], info) {
        reading.headerBytes ||= info.bytes;
        reading.records.push(record);
        return record;
      },
    });
  } catch (error) {
    // The bytes may stop inside a quoted value. A real fault in a row is reported when that row is read.
    if (!(error instanceof CsvError)) throw error;
  }
  return reading;
}

function isPadded(header: Buffer, separator: number, options: ReadSettings): boolean {
  const cells =
    readRecords(header, separator, 1, options, true)
      .records[0]?.slice(1)
      .filter((cell) => cell !== '') ?? [];
  return cells.length > 0 && cells.every((cell) => cell.startsWith(' '));
}

/** A wrong separator cuts through quoted names, and leaves their quotes behind. */
function isCleanlyQuoted({ records }: Reading): boolean {
  return !records[0].some((cell) => cell.includes('"'));
}

function isRegular(records: string[][]): boolean {
  return records.every((record) => record.length === records[0].length);
}

function choose(readings: Reading[], refuse: (fault: Fault) => Error): Reading | undefined {
  const merit = (reading: Reading) =>
    (2 * +isCleanlyQuoted(reading) + +isRegular(reading.records)) * HEAD_BYTES + reading.records[0].length;
  const [best, next] = readings.sort((a, b) => merit(b) - merit(a));
  if (!next || merit(best) > merit(next)) return best;
  const [a, b] = [best, next].map(({ separator }) => quoted(String.fromCharCode(separator)));
  throw refuse({ problem: `the separator could be ${a} or ${b}`, remedy: 'Say which with delimiter (--delimiter).' });
}

/** One cell above a table: alone on its line, or followed by a spreadsheet's empty cells. */
function looksLikeTitle([first, ...rest]: string[][], readings: Reading[]): boolean {
  if (rest.length === 0) return false;
  // Headings over groups of columns, with the real names under them.
  const isSparse = first.length > 3 && 2 * first.filter(Boolean).length <= first.length;
  if (isSparse && rest[0].every((cell) => /^\s*\p{L}/u.test(cell))) return true;
  if (first.slice(1).some((cell) => cell !== '')) return false;
  if (first.length > 1) return first.length > 2 || rest[0][1]?.length > 0;
  return readings.some(({ records }) => {
    const table = records.slice(records.findIndex((record) => record.length > 1));
    return table[0].length > 1 && isRegular(table) && (table.length > 1 || records.length === 2);
  });
}

/** Names without their surrounding spaces. A blank one is numbered by its place, and a repeated one by its turn. */
export function uniqueNames(cells: readonly string[]): string[] {
  const wanted = cells.map((cell, index) => cell.trim() || `column_${index + 1}`);
  const written = new Set(wanted);
  const turns = new Map<string, number>();
  return wanted.map((name) => {
    let turn = (turns.get(name) ?? 0) + 1;
    while (turn > 1 && written.has(`${name}_${turn}`)) turn++;
    turns.set(name, turn);
    const unique = turn === 1 ? name : `${name}_${turn}`;
    written.add(unique);
    return unique;
  });
}
