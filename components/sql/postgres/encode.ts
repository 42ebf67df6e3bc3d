// COPY's binary format, which the server reads much faster than text. A cell is its length in four bytes, then its value.

import {
  type Column,
  calendar,
  type ExactColumn,
  formatColumn,
  type NumberColumn,
  type Selection,
  type TextColumn,
  type TimeColumn,
} from 'millrace/kernel';
import { cellsOf, refuseNul, setUnits, setWhole, totalLength, withoutNulls } from '../cells.js';
import type { CellEncoder, TableColumn } from '../dialect.js';
import type { Wire } from './types.js';

const NULL = Uint8Array.of(255, 255, 255, 255);
const EPOCH = calendar.dayNumber(2000, 1, 1);
const MICROSECONDS_PER_DAY = 86_400_000_000;
/** So many days from the epoch are still under 2^53 microseconds. */
const SAFE_DAYS = 100_000;
const [MINUS, POINT, ZERO] = Buffer.from('-.0');

/** Cells whose values all have one length. */
function fixed<C extends Column>(
  length: number,
  write: (view: DataView, at: number, values: C, row: number) => void,
): CellEncoder {
  return (values, rows) => [
    {
      text: cellsOf(values, rows, rows.length * (4 + length), NULL, (view, at, row) => {
        view.setInt32(at, length);
        write(view, at + 4, values as C, row);
        return at + 4 + length;
      }),
    },
  ];
}

function writeTimestamp(view: DataView, at: number, { days, ticks }: TimeColumn, row: number): void {
  const day = days[row] - EPOCH;
  if (Math.abs(day) < SAFE_DAYS) setWhole(view, at, day * MICROSECONDS_PER_DAY + ticks[row] / 10, false);
  else view.setBigInt64(at, BigInt(day) * BigInt(MICROSECONDS_PER_DAY) + BigInt(ticks[row] / 10));
}

/** A number is four 16-bit words (how many groups, the place of the first, its sign, its scale), then groups of four digits. */
function numbers(values: Column, rows: Selection): TextColumn {
  const text = formatColumn(values, rows);
  const { starts, ends } = text;
  return cellsOf(values, rows, 16 * rows.length + totalLength(text, rows), NULL, (view, start, row) => {
    const negative = view.getUint8(starts[row]) === MINUS;
    const scale = (values as ExactColumn).scaleAt(row);
    const whole = ends[row] - starts[row] - +negative - (scale > 0 ? scale + 1 : 0);
    let at = start + 12;
    let group = 0;
    let digits = (4 - (whole & 3)) & 3;
    for (let from = starts[row] + +negative; from < ends[row] || digits > 0; from++) {
      const byte = from < ends[row] ? view.getUint8(from) : ZERO;
      if (byte === POINT) continue;
      group = group * 10 + byte - ZERO;
      if (++digits < 4) continue;
      view.setInt16(at, group);
      at += 2;
      group = digits = 0;
    }
    view.setInt32(start, at - start - 4);
    view.setInt16(start + 4, (at - start - 12) >> 1);
    view.setInt16(start + 6, (whole - 1) >> 2);
    view.setUint16(start + 8, negative ? 0x4000 : 0);
    view.setInt16(start + 10, scale);
    return at;
  });
}

/** A value that is its own bytes. That of jsonb has a version before them. */
function spans(isText: boolean, versioned = false): CellEncoder {
  return (values, rows, report) => {
    const text = values as TextColumn;
    if (isText) refuseNul(text, rows, report);
    const lengths = cellsOf(text, rows, 5 * rows.length, NULL, (view, at, row) => {
      view.setInt32(at, text.ends[row] - text.starts[row] + +versioned);
      view.setInt8(at + 4, 1);
      return at + 4 + +versioned;
    });
    return [{ text: lengths }, { text: withoutNulls(text, rows) }];
  };
}

const ENCODERS: Record<Wire, CellEncoder> = {
  bool: fixed<NumberColumn>(1, (view, at, { values }, row) => view.setInt8(at, values[row])),
  int2: fixed<ExactColumn>(2, (view, at, { values }, row) => view.setInt16(at, values[row])),
  int4: fixed<ExactColumn>(4, (view, at, { values }, row) => view.setInt32(at, values[row])),
  int8: fixed<ExactColumn>(8, (view, at, column, row) => setUnits(view, at, column, row, false)),
  float4: fixed<NumberColumn>(4, (view, at, { values }, row) => view.setFloat32(at, values[row])),
  float8: fixed<NumberColumn>(8, (view, at, { values }, row) => view.setFloat64(at, values[row])),
  numeric: (values, rows) => [{ text: numbers(values, rows) }],
  date: fixed<TimeColumn>(4, (view, at, { days }, row) => view.setInt32(at, days[row] - EPOCH)),
  time: fixed<TimeColumn>(8, (view, at, { ticks }, row) => setWhole(view, at, ticks[row] / 10, false)),
  timestamp: fixed(8, writeTimestamp),
  uuid: fixed<TextColumn>(16, (_, at, guids, row) =>
    guids.bytes.write((guids.text(row) as string).replaceAll('-', ''), at, 16, 'hex'),
  ),
  bytea: spans(false),
  text: spans(true),
  json: spans(true),
  jsonb: spans(true, true),
  other: spans(true),
};

export function encoder({ wire }: TableColumn<Wire>, staged: boolean): CellEncoder {
  return ENCODERS[staged && wire === 'jsonb' ? 'text' : wire];
}
