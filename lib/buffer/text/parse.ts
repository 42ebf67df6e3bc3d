import type { Fault, ReportFault } from '../../errors.js';
import { blankColumn, type Column, type NumberColumn, TextColumn, TextWriter } from '../columns/index.js';
import { scratch, simd } from '../scratch.js';
import { type Selection, unflagged } from '../selection.js';
import { type DataType, dataType, familyOf, type TextFormat, typeName } from '../types.js';
import { dateReader } from './date-reader.js';
import { numberStyle } from './number-style.js';
import { parseExact, parseFloats } from './parse-numbers.js';
import { parseTimes } from './parse-times.js';
import { readEach } from './read-each.js';
import { skipCharacters } from './utf8.js';

/** The locale and date format among some options, checked. */
export function textFormat({ locale, dateFormat }: TextFormat): TextFormat {
  const format = { locale, dateFormat };
  numberStyle(locale);
  if (dateFormat !== undefined) dateReader(format);
  return format;
}

/**
 * Reads text as values of a type. A value that does not fit is reported and becomes NULL; one that was
 * cut to fit is reported as a truncation and stays, cut.
 */
export function parseColumn(
  text: TextColumn,
  selected: Selection,
  type: DataType,
  report: ReportFault,
  format: TextFormat = text.type.format ?? {},
  cast = false,
): Column {
  const rows = unflagged(selected, text.nulls);
  switch (familyOf(type)) {
    case 'integer':
    case 'decimal':
      return parseExact(text, rows, type, format, report);
    case 'float':
      return parseFloats(text, rows, type, format, report);
    case 'temporal':
      return parseTimes(text, rows, type, format, report, cast);
    case 'boolean':
      return parseBooleans(text, rows, type, report);
    case 'guid':
      return parseGuids(text, rows, type, report);
    case 'binary':
      return fitLength(
        rewrite(text, rows, TextColumn.blank(dataType('binary'), text.size), report, writeHex),
        selected,
        type,
        report,
      );
    default:
      return fitLength(text, rows, type, report);
  }
}

/** Up to five ASCII characters as one number, whatever their case. */
function wordKey(bytes: Uint8Array, start: number, end: number): number {
  let key = 0;
  for (let at = start; at < end; at++)
    key = key * 256 + (bytes[at] >= 65 && bytes[at] <= 90 ? bytes[at] + 32 : bytes[at]);
  return key * 8 + end - start;
}

const BOOLEAN_WORDS = new Map(
  [
    ['false', 'f', 'no', 'n', '0'],
    ['true', 't', 'yes', 'y', '1', '-1'],
  ].flatMap((words, value) => words.map((word) => [wordKey(Buffer.from(word), 0, word.length), value] as const)),
);

function booleanIn(bytes: Uint8Array, start: number, end: number): number | undefined {
  return end - start > 5 ? undefined : BOOLEAN_WORDS.get(wordKey(bytes, start, end));
}

function parseBooleans(text: TextColumn, rows: Selection, type: DataType, report: ReportFault): Column {
  const out = blankColumn<NumberColumn>(type, text.size);
  out.nulls = text.nulls;
  const { bytes, starts, ends } = text;
  const others = scratch.array(Int32Array, rows.length);
  let otherCount = 0;
  for (let k = 0; k < rows.length; k++) {
    const value = booleanIn(bytes, starts[rows[k]], ends[rows[k]]);
    if (value === undefined) others[otherCount++] = rows[k];
    else out.values[rows[k]] = value;
  }
  readEach(text, others.subarray(0, otherCount), out, report, (word, row) => {
    const value = booleanIn(Buffer.from(word), 0, Buffer.byteLength(word));
    if (value === undefined) return { problem: 'not a boolean', remedy: 'Write true or false, yes or no, or 1 or 0.' };
    out.values[row] = value;
    return undefined;
  });
  return out;
}

type Rewrite = (value: string, row: number, writer: TextWriter) => Fault | undefined;

function rewrite(text: TextColumn, rows: Selection, out: TextColumn, report: ReportFault, write: Rewrite): TextColumn {
  const writer = new TextWriter(out);
  writer.column.nulls = text.nulls;
  readEach(text, rows, writer.column, report, (value, row) => write(value, row, writer));
  return writer.column;
}

const GUID_BYTES = 36;

function parseGuids(text: TextColumn, rows: Selection, type: DataType, report: ReportFault): TextColumn {
  const [out, others] = [TextColumn.blank(type, text.size), scratch.array(Int32Array, rows.length)];
  const [from, to] = [
    [text.starts, text.ends, rows],
    [out.starts, out.ends],
  ].map((arrays) => arrays.map(scratch.addressOf));
  const outcome = simd.readGuids(
    ...from,
    rows.length,
    ...to,
    scratch.allocate(GUID_BYTES * rows.length),
    others.byteOffset,
  );
  return outcome === 0 ? text.retyped(type) : rewrite(text, others.subarray(0, outcome >> 1), out, report, writeGuid);
}

const writeGuid: Rewrite = (value, row, writer) => {
  const bare = value.startsWith('{') && value.endsWith('}') ? value.slice(1, -1) : value;
  if (!/^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i.test(bare)) {
    return { problem: 'not a valid guid', remedy: 'Write it like 0a1b2c3d-1111-2222-3333-444455556666.' };
  }
  writer.write(row, bare.toLowerCase());
  return undefined;
};

const writeHex: Rewrite = (value, row, writer) => {
  const digits = value.replace(/^[0\\]x/i, '');
  if (digits.length % 2 === 1 || /[^\da-f]/i.test(digits)) {
    return { problem: 'not a valid binary value', remedy: 'Write two hexadecimal digits for each byte, as in 0x01FF.' };
  }
  writer.writeBytes(row, Buffer.from(digits, 'hex'));
  return undefined;
};

function longestSpan({ starts, ends }: TextColumn, rows: Selection): number {
  let longest = 0;
  for (let k = 0; k < rows.length; k++) longest = Math.max(longest, (ends[rows[k]] - starts[rows[k]]) | 0);
  return longest;
}

/** A string or binary column under a type that may be shorter than its values. */
export function fitLength(text: TextColumn, rows: Selection, type: DataType, report: ReportFault): TextColumn {
  if (text.type.length <= type.length || longestSpan(text, rows) <= type.length) return text.retyped(type);
  const { starts } = text;
  const ends = scratch.zeros(Int32Array, text.size);
  ends.set(text.ends);
  const binary = type.kind === 'binary';
  for (let k = 0; k < rows.length; k++) {
    const row = rows[k];
    if (ends[row] - starts[row] <= type.length) continue;
    ends[row] = binary ? starts[row] + type.length : skipCharacters(starts[row], ends[row], type.length);
    if (ends[row] === text.ends[row] || text.isNull(row)) continue;
    report(row, {
      value: text.text(row),
      problem: `longer than the ${type.length} ${binary ? 'bytes' : 'characters'} of ${typeName(type)}`,
      remedy: 'Shorten the value, or use a longer type.',
      truncation: true,
    });
  }
  return new TextColumn(type, starts, ends, text.nulls);
}
