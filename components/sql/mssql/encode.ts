// Rows as a TDS bulk load takes them. The driver's own types go through doubles and Dates, and send 19.99 as 19.9899.

import {
  type Column,
  calendar,
  type ExactColumn,
  type Fault,
  type NumberColumn,
  type ReportFault,
  type Selection,
  type TextColumn,
  type TimeColumn,
} from 'millrace/kernel';
import { cellsOf, setUnits, setWhole, totalLength } from '../cells.js';
import type { CellEncoder, TableColumn } from '../dialect.js';
import { codePages, DECIMAL_BYTES, GUID_ORDER, timeBytes } from './layout.js';
import { NO_LENGTH } from './tokens.js';
import { DAY_1900, sqlTypeOf, type Wire } from './types.js';

const NULL = Uint8Array.of(0);
const TICKS_PER_MILLISECOND = 10_000;
const FIRST_DATETIME = calendar.dayNumber(1753, 1, 1);
const LAST_DATETIME = calendar.dayNumber(9999, 12, 31);
const MINUTES_PER_DAY = 24 * 60;
const STEPS_PER_DAY = MINUTES_PER_DAY * 60 * 300;

/** Writes a value, or returns what is wrong with it. */
// biome-ignore lint/suspicious/noConfusingVoidType: most have no return statement
type Write<C> = (view: DataView, at: number, values: C, row: number) => Fault | void;

/** Cells that are one byte of length, and then so many. */
function fixed<C extends Column>(length: number, write: Write<C>): CellEncoder {
  return (values, rows, report) => [
    {
      text: cellsOf(values, rows, rows.length * (1 + length) + 8, NULL, (view, at, row) => {
        view.setUint8(at, length);
        const fault = write(view, at + 1, values as C, row);
        if (fault) report(row, { value: values.text(row), ...fault });
        return fault ? -1 : at + 1 + length;
      }),
    },
  ];
}

const outside = (kind: string, range: string): Fault => ({
  problem: `outside the range of ${kind}, ${range}`,
  remedy: 'Correct the value, or use a wider column.',
});
const rounded = (kind: string, step: string): Fault => ({
  problem: `${kind} would round it to ${step}`,
  remedy: 'Use a datetime2 column, or round it first.',
  truncation: true,
  rounding: true,
});
const NOT_FINITE: Fault = { problem: 'SQL Server has no NaN or infinity', remedy: 'Replace it first.' };

const writeMoney: Write<ExactColumn> = (view, at, column, row) => {
  setUnits(view, at, column, row, true);
  // The high half comes first.
  const low = view.getInt32(at, true);
  view.setInt32(at, view.getInt32(at + 4, true), true);
  view.setInt32(at + 4, low, true);
};

const writeDecimal: Write<ExactColumn> = (view, at, column, row) => {
  const value = column.values[row];
  const units = Number.isNaN(value) ? column.units(row) : undefined;
  view.setUint8(at, +((units ?? value) >= 0));
  if (units === undefined) setWhole(view, at + 1, Math.abs(value), true);
  else view.setBigUint64(at + 1, units < 0n ? -units : units, true);
  if (units === undefined) setWhole(view, at + 9, 0, true);
  else view.setBigUint64(at + 9, (units < 0n ? -units : units) >> 64n, true);
};

const writeDatetime: Write<TimeColumn> = (view, at, { days, ticks }, row) => {
  const milliseconds = ticks[row] / TICKS_PER_MILLISECOND;
  const steps = Math.round(milliseconds * 0.3);
  const day = days[row] + Math.floor(steps / STEPS_PER_DAY);
  view.setInt32(at, day - DAY_1900, true);
  view.setInt32(at + 4, steps % STEPS_PER_DAY, true);
  if (day < FIRST_DATETIME || day > LAST_DATETIME) return outside('datetime', '1753 to 9999');
  return Math.round(steps / 0.3) === milliseconds ? undefined : rounded('datetime', 'a 300th of a second');
};

const writeSmallDatetime: Write<TimeColumn> = (view, at, { days, ticks }, row) => {
  const minutes = Math.round(ticks[row] / calendar.TICKS_PER_MINUTE);
  const day = days[row] + Math.floor(minutes / MINUTES_PER_DAY) - DAY_1900;
  view.setUint16(at, day, true);
  view.setUint16(at + 2, minutes % MINUTES_PER_DAY, true);
  if (day < 0 || day > 0xffff) return outside('smalldatetime', '1900-01-01 to 2079-06-06');
  return ticks[row] % calendar.TICKS_PER_MINUTE === 0 ? undefined : rounded('smalldatetime', 'a minute');
};

/** The time in units of its last digit, then three bytes of days, then the offset. Each write may run over into what follows it. */
function times({ kind, scale }: Wire): CellEncoder {
  const [time, unit] = [kind === 'date' ? 0 : timeBytes(scale), 10 ** (7 - scale)];
  return fixed<TimeColumn>(
    time + (kind === 'time' ? 0 : kind === 'datetimeoffset' ? 5 : 3),
    (view, at, { days, ticks, offsets }, row) => {
      setWhole(view, at, ticks[row] / unit, true);
      view.setInt32(at + time, days[row], true);
      if (offsets) view.setInt16(at + time + 3, offsets[row], true);
    },
  );
}

const writeGuid: Write<TextColumn> = (view, at, guids, row) => {
  const bytes = Buffer.from((guids.text(row) as string).replaceAll('-', ''), 'hex');
  for (let index = 0; index < 16; index++) view.setUint8(at + index, bytes[GUID_ORDER[index]]);
};

/** Puts a value's bytes at `at`. Returns how many there are, or -1 if the code page lacks one of its characters. */
function writeSpan(wire: Wire, text: TextColumn, row: number, at: number): number {
  const { bytes } = text;
  const [start, end] = [text.starts[row], text.ends[row]];
  const wide = wire.kind.startsWith('n');
  const asItIs = wire.kind.endsWith('binary') || (!wide && wire.codepage === 'utf-8');
  let from = start;
  if (wide) {
    for (; from < end && bytes[from] < 128; from++, at += 2) {
      bytes[at] = bytes[from];
      bytes[at + 1] = 0;
    }
  } else for (; from < end && (asItIs || bytes[from] < 128); from++) bytes[at++] = bytes[from];
  const done = (from - start) << +wide;
  if (from === end) return done;
  const rest = bytes.toString('utf8', from, end);
  if (wide) return done + bytes.write(rest, at, 2 * rest.length, 'utf16le');
  const encoded = codePages().encode(rest, wire.codepage as string);
  return codePages().decode(encoded, wire.codepage as string, { stripBOM: false }) === rest
    ? done + encoded.copy(bytes, at)
    : -1;
}

/** Two bytes of length and the value or, for `(max)`, eight and then chunks that end in an empty one. */
function spans(wire: Wire, values: Column, rows: Selection, report: ReportFault): TextColumn {
  const text = values as TextColumn;
  const chunked = wire.length === NO_LENGTH;
  const head = chunked ? 12 : 2;
  return cellsOf(
    text,
    rows,
    2 * totalLength(text, rows) + 16 * rows.length,
    new Uint8Array(chunked ? 8 : 2).fill(255),
    (view, at, row) => {
      const length = writeSpan(wire, text, row, at + head);
      if (length < 0 || (!chunked && length > wire.length)) {
        const problem =
          length < 0
            ? `the column's code page, ${wire.codepage}, lacks one of its characters`
            : `longer than ${sqlTypeOf(wire)} holds`;
        report(row, {
          value: text.text(row),
          problem,
          remedy: length < 0 ? 'Use an nvarchar column.' : 'Shorten the value, or use a longer column.',
        });
        return -1;
      }
      if (!chunked) {
        view.setUint16(at, length, true);
        return at + head + length;
      }
      // The total is said to be unknown, as bulk loads have it.
      setWhole(view, at, -2, true);
      view.setInt32(at + 8, length, true);
      if (length > 0) view.setInt32(at + head + length, 0, true);
      return at + head + (length > 0 ? length + 4 : 0);
    },
  );
}

const ENCODERS: Record<string, CellEncoder> = {
  bit: fixed<NumberColumn>(1, (view, at, { values }, row) => view.setUint8(at, values[row])),
  tinyint: fixed<ExactColumn>(1, (view, at, { values }, row) => view.setUint8(at, values[row])),
  smallint: fixed<ExactColumn>(2, (view, at, { values }, row) => view.setInt16(at, values[row], true)),
  int: fixed<ExactColumn>(4, (view, at, { values }, row) => view.setInt32(at, values[row], true)),
  bigint: fixed<ExactColumn>(8, (view, at, column, row) => setUnits(view, at, column, row, true)),
  real: fixed<NumberColumn>(4, (view, at, { values }, row) =>
    Number.isFinite(values[row]) ? view.setFloat32(at, values[row], true) : NOT_FINITE,
  ),
  float: fixed<NumberColumn>(8, (view, at, { values }, row) =>
    Number.isFinite(values[row]) ? view.setFloat64(at, values[row], true) : NOT_FINITE,
  ),
  money: fixed(8, writeMoney),
  smallmoney: fixed<ExactColumn>(4, (view, at, { values }, row) =>
    (values[row] | 0) === values[row]
      ? view.setInt32(at, values[row], true)
      : outside('smallmoney', '-214748.3648 to 214748.3647'),
  ),
  datetime: fixed(8, writeDatetime),
  smalldatetime: fixed(4, writeSmallDatetime),
  uniqueidentifier: fixed(16, writeGuid),
};

export function encoder({ wire }: TableColumn<Wire>): CellEncoder {
  if (/char|binary/.test(wire.kind)) return (values, rows, report) => [{ text: spans(wire, values, rows, report) }];
  if (/decimal|numeric/.test(wire.kind)) return fixed(DECIMAL_BYTES, writeDecimal);
  return ENCODERS[wire.kind] ?? times(wire);
}
