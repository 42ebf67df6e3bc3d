import {
  type Column,
  ExactColumn,
  FixedColumn,
  LONGEST_TIME_TEXT,
  NumberColumn,
  shortestSingle,
  TextColumn,
  TextWriter,
  TimeColumn,
} from '../columns/index.js';
import { POWERS_OF_TEN } from '../decimal.js';
import { scratch, simd } from '../scratch.js';
import { move, rowsWhere, type Selection, unflagged } from '../selection.js';
import { FLOAT64, familyOf, STRING } from '../types.js';

/** What the SIMD loops need for each value. */
const NUMBER_BYTES = 20;
const FLOAT_BYTES = 25;

/** The canonical text of a column's values. It is a string column's own self. */
export function formatColumn(column: Column, selected: Selection): TextColumn {
  if (column instanceof TextColumn && column.type.kind !== 'binary') return column;
  if (column instanceof FixedColumn && column.canonicalText) return column.canonicalText;
  const rows = unflagged(selected, column.nulls);
  const text = TextColumn.blank(STRING, column.size);
  text.nulls = column.nulls;
  if (column instanceof ExactColumn) writeEach(column, writePlainNumbers(column, rows, text), text);
  else if (column instanceof TimeColumn) writeTimes(column, rows, text);
  else if (familyOf(column.type) === 'float') writeFloats(column as NumberColumn, rows, text);
  else if (column.type.kind === 'boolean') writeBooleans(column as NumberColumn, rows, text);
  else writeHex(column as TextColumn, rows, text);
  return text;
}

function asShortDoubles({ values, size }: NumberColumn, rows: Selection): NumberColumn {
  const doubles = scratch.array(Float64Array, size);
  for (let k = 0; k < rows.length; k++) doubles[rows[k]] = shortestSingle(values[rows[k]]);
  return new NumberColumn(FLOAT64, [doubles]);
}

function writeFloats(floats: NumberColumn, rows: Selection, text: TextColumn): void {
  const doubles = floats.type.kind === 'float32' ? asShortDoubles(floats, rows) : floats;
  writeOtherFloats(doubles, writePlainFloats(doubles, rows, text), text);
}

/** Returns the rows that are left to write. */
function writePlainFloats({ values }: NumberColumn, rows: Selection, { starts, ends }: TextColumn): Selection {
  const others = scratch.array(Int32Array, rows.length);
  const from = [values, POWERS_OF_TEN, rows].map(scratch.addressOf);
  const out = scratch.allocate((rows.length + 1) * FLOAT_BYTES);
  return others.subarray(
    0,
    simd.writeFloats(...from, rows.length, starts.byteOffset, ends.byteOffset, out, others.byteOffset),
  );
}

/** Returns the rows that are left to write. */
function writePlainNumbers(column: ExactColumn, rows: Selection, text: TextColumn): Selection {
  const others = scratch.array(Int32Array, rows.length);
  const room = rows.length * NUMBER_BYTES;
  const otherCount = simd.writeNumbers(
    scratch.addressOf(column.values),
    scratch.addressOf(column.scales),
    column.type.scale,
    scratch.addressOf(rows),
    rows.length,
    text.starts.byteOffset,
    text.ends.byteOffset,
    scratch.allocate(room) + room,
    others.byteOffset,
  );
  return others.subarray(0, otherCount);
}

/** Writes the first 10 or 19 bytes of a timestamp, taken as it is, or with no `length` its canonical text. */
export function writePlainTimes(column: TimeColumn, rows: Selection, text: TextColumn, length?: 10 | 19): void {
  const from = [column.days, column.ticks, length ? undefined : column.offsets, rows].map(scratch.addressOf);
  const out = scratch.allocate((rows.length + 1) * (length ?? LONGEST_TIME_TEXT) + LONGEST_TIME_TEXT);
  simd.writeTimes(...from, rows.length, length ?? 0, ...[text.starts, text.ends].map(scratch.addressOf), out);
}

function writeTimes(column: TimeColumn, rows: Selection, text: TextColumn): void {
  const { kind } = column.type;
  writePlainTimes(column, rows, text, kind === 'date' ? 10 : undefined);
  if (kind === 'time') for (let k = 0; k < rows.length; k++) text.starts[rows[k]] += 'yyyy-MM-dd '.length;
}

const HEX = Buffer.from('0123456789ABCDEFx');

function writeHex({ bytes, starts, ends }: TextColumn, rows: Selection, text: TextColumn): void {
  const writer = new TextWriter(text);
  for (let k = 0; k < rows.length; k++) {
    const end = ends[rows[k]];
    const out = writer.reserve(2 + 2 * (end - starts[rows[k]]));
    let { at } = writer;
    out[at++] = HEX[0];
    out[at++] = HEX[16];
    for (let from = starts[rows[k]]; from < end; from++) {
      out[at++] = HEX[bytes[from] >> 4];
      out[at++] = HEX[bytes[from] & 15];
    }
    writer.commit(rows[k], at);
  }
}

const BOOLEANS = Buffer.from('falsetrue');

function writeBooleans({ values }: NumberColumn, rows: Selection, { starts, ends }: TextColumn): void {
  const base = scratch.load(BOOLEANS);
  for (const value of [0, 1] as const) {
    const some = rowsWhere(rows, values, value);
    move(scratch.filled(Int32Array, starts.length, base + 5 * value), some, starts, some);
    move(scratch.filled(Int32Array, starts.length, base + 5 + 4 * value), some, ends, some);
  }
}

/** One call of JSON.stringify writes floats three times as fast as String does one by one, but knows no NaN or infinity. */
function writeOtherFloats(column: NumberColumn, rows: Selection, text: TextColumn): void {
  if (rows.length === 0) return;
  const { values } = column;
  const list: number[] = [];
  for (let k = 0; k < rows.length; k++) list.push(values[rows[k]]);
  const json = JSON.stringify(list);
  const base = scratch.allocate(json.length);
  text.bytes.write(json, base, json.length, 'latin1');
  for (let k = 0, at = 1; k < rows.length; k++, at++) {
    text.starts[rows[k]] = base + at;
    at = k + 1 < rows.length ? json.indexOf(',', at) : json.length - 1;
    text.ends[rows[k]] = base + at;
  }
  if (json.includes('null'))
    writeEach(
      column,
      rows.filter((row) => !Number.isFinite(values[row])),
      text,
    );
}

function writeEach(column: Column, rows: Selection, text: TextColumn): void {
  const writer = new TextWriter(text);
  for (let k = 0; k < rows.length; k++) writer.write(rows[k], column.text(rows[k]) as string);
}
