// Writes the rows of a TDS result as CSV. The driver's own reading goes through doubles and Dates, and drops offsets.

import { calendar, dataType, decimalText, MillraceError, quoted, TimeColumn } from 'millrace/kernel';
import type { RecordWriter } from '../../csv/index.js';
import { codePages, GUID_ORDER, timeBytes } from './layout.js';
import { NO_LENGTH } from './tokens.js';
import { columnOf, DAY_1900, FIXED_LENGTHS, type Metadata, type Wire } from './types.js';

/** How a value's length is given. */
enum Framing {
  None,
  Byte,
  Short,
  Chunks,
  TextPointer,
  Long,
}

type WriteValue = (out: RecordWriter, bytes: Buffer, at: number, length: number) => void;

const [QUOTE, COMMA] = Buffer.from('",');
const TWO_TO_THE_32 = 2 ** 32;
/** A high half below this leaves the whole under 2^53. */
const SAFE_HIGH = 2 ** 21;
const LONGEST_TIME = 36;

function wholeOf(high: number, low: number): number | bigint {
  return Math.abs(high) < SAFE_HIGH ? high * TWO_TO_THE_32 + low : (BigInt(high) << 32n) + BigInt(low);
}

function unitsOf(bytes: Buffer, at: number, length: number): number | bigint {
  let last = at + length - 1;
  while (last > at && bytes[last] === 0) last--;
  let units: number | bigint = last > at && last - at <= 6 ? bytes.readUIntLE(at + 1, last - at) : 0;
  if (last - at > 6)
    units = BigInt(
      `0x${Buffer.from(bytes.subarray(at + 1, last + 1))
        .reverse()
        .toString('hex')}`,
    );
  return bytes[at] === 1 ? units : -units;
}

/** `read` puts a value's day, ticks and offset in the lanes of a column of one row. */
function moments(
  kind: 'date' | 'time' | 'timestamp' | 'timestamptz',
  read: (time: TimeColumn, bytes: Buffer, at: number) => void,
): WriteValue {
  const time = new TimeColumn(
    dataType(kind),
    Array.from({ length: kind === 'timestamptz' ? 3 : 2 }, () => new Float64Array(1)),
  );
  return (out, bytes, at) => {
    read(time, bytes, at);
    const into = out.reserve(LONGEST_TIME);
    out.at = time.writeText(0, into, out.at);
    into[out.at++] = COMMA;
  };
}

function times({ kind, scale }: Wire): WriteValue {
  const [length, unit] = [kind === 'date' ? 0 : timeBytes(scale), 10 ** (7 - scale)];
  return moments(
    kind === 'datetime2' ? 'timestamp' : kind === 'datetimeoffset' ? 'timestamptz' : (kind as 'date'),
    (time, bytes, at) => {
      if (length > 0) time.ticks[0] = bytes.readUIntLE(at, length) * unit;
      if (kind !== 'time') time.days[0] = bytes.readUIntLE(at + length, 3);
      if (time.offsets) time.offsets[0] = bytes.readInt16LE(at + length + 3);
    },
  );
}

/** Most text is ASCII that needs no quotes, and is copied with no string made. `step` is the bytes of such a character. */
function texts(step: 1 | 2, decode: (bytes: Buffer) => string): WriteValue {
  return (out, bytes, at, length) => {
    const into = out.reserve(length + 1);
    const end = at + length;
    let to = out.at;
    let from = at;
    for (; from < end; from += step) {
      const byte = bytes[from];
      if (byte > 127 || byte < 32 || byte === QUOTE || byte === COMMA || (step === 2 && bytes[from + 1] !== 0)) break;
      into[to++] = byte;
    }
    if (from < end || length === 0) return out.text(decode(bytes.subarray(at, end)));
    into[to] = COMMA;
    out.at = to + 1;
  };
}

const WRITERS: Record<string, WriteValue> = {
  bit: (out, bytes, at) => out.plain(bytes[at] ? 'true' : 'false'),
  tinyint: (out, bytes, at) => out.plain(String(bytes[at])),
  smallint: (out, bytes, at) => out.plain(String(bytes.readInt16LE(at))),
  int: (out, bytes, at) => out.plain(String(bytes.readInt32LE(at))),
  bigint: (out, bytes, at) => out.plain(String(wholeOf(bytes.readInt32LE(at + 4), bytes.readUInt32LE(at)))),
  real: (out, bytes, at) => out.plain(String(bytes.readFloatLE(at))),
  float: (out, bytes, at) => out.plain(String(bytes.readDoubleLE(at))),
  money: (out, bytes, at) => out.plain(decimalText(wholeOf(bytes.readInt32LE(at), bytes.readUInt32LE(at + 4)), 4)),
  smallmoney: (out, bytes, at) => out.plain(decimalText(bytes.readInt32LE(at), 4)),
  uniqueidentifier(out, bytes, at) {
    const digits = Buffer.from(GUID_ORDER.map((index) => bytes[at + index])).toString('hex');
    out.plain(digits.replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-'));
  },
};

function writerOf(name: string, wire: Wire): WriteValue {
  const { kind, scale, codepage = 'utf-8' } = wire;
  const refuse = (problem: string) => new MillraceError(`Column ${quoted(name)} ${problem}.`);
  if (kind in WRITERS) return WRITERS[kind];
  if (/decimal|numeric/.test(kind))
    return (out, bytes, at, length) => out.plain(decimalText(unitsOf(bytes, at, length), scale));
  if (/binary|image|udt/.test(kind))
    return (out, bytes, at, length) => out.plain(`0x${bytes.toString('hex', at, at + length)}`);
  // A datetime counts 300ths of a second, which the server shows to the nearest millisecond.
  if (kind === 'datetime')
    return moments('timestamp', (time, bytes, at) =>
      time.setMoment(0, DAY_1900 + bytes.readInt32LE(at), Math.round(bytes.readInt32LE(at + 4) / 0.3) * 10_000),
    );
  if (kind === 'smalldatetime')
    return moments('timestamp', (time, bytes, at) =>
      time.setMoment(0, DAY_1900 + bytes.readUInt16LE(at), bytes.readUInt16LE(at + 2) * calendar.TICKS_PER_MINUTE),
    );
  if (/date|time/.test(kind)) return times(wire);
  if (!/char|text|xml/.test(kind)) {
    return () => {
      throw refuse('is a sql_variant. Cast it to a type in the query');
    };
  }
  const wide = /^(?:n|xml)/.test(kind);
  return texts(wide ? 2 : 1, (bytes) => {
    const text = wide ? bytes.toString('utf16le') : codePages().decode(bytes, codepage, { stripBOM: false });
    if (wide ? text.isWellFormed() : codepage === 'utf-8' || !text.includes('\ufffd')) return text;
    throw refuse(`holds bytes that are not ${wide ? 'UTF-16' : codepage} text. Cast it to varbinary in the query`);
  });
}

function framingOf({ type }: Metadata, { kind, length }: Wire): Framing {
  if (/char|binary/.test(kind)) return length === NO_LENGTH ? Framing.Chunks : Framing.Short;
  if (/xml|udt/.test(kind)) return Framing.Chunks;
  if (/text|image/.test(kind)) return Framing.TextPointer;
  if (kind === 'variant') return Framing.Long;
  return kind in FIXED_LENGTHS && !type.name.endsWith('N') ? Framing.None : Framing.Byte;
}

/** Reads the rows of one result. */
export class RowReader {
  readonly columns;
  private readonly framings: Framing[];
  private readonly writers: WriteValue[];
  /** By column, where the value of the row at hand begins and how long it is, or -1 for NULL. */
  private readonly starts: Int32Array;
  private readonly lengths: Int32Array;

  constructor(metadata: readonly Metadata[]) {
    this.columns = metadata.map(columnOf);
    this.framings = this.columns.map(({ wire }, index) => framingOf(metadata[index], wire));
    this.writers = this.columns.map(({ name, wire }) => writerOf(name, wire));
    this.starts = new Int32Array(metadata.length);
    this.lengths = new Int32Array(metadata.length);
  }

  /** Finds the values of a row that begins at `at`, after its token. Returns where it ends, or -1 if it has not all come. */
  measure(bytes: Buffer, start: number, sparse: boolean): number {
    const { framings, starts, lengths } = this;
    let at = sparse ? start + ((framings.length + 7) >> 3) : start;
    for (let index = 0; index < framings.length && at <= bytes.length; index++) {
      let length = -1;
      const framing = sparse && bytes[start + (index >> 3)] & (1 << (index & 7)) ? undefined : framings[index];
      if (framing === Framing.None) length = this.columns[index].wire.length;
      else if (framing === Framing.Byte) length = bytes[at++] || -1;
      else if (framing === Framing.Short) {
        length = bytes[at++] | (bytes[at++] << 8);
        if (length === NO_LENGTH) length = -1;
      } else if (framing !== undefined) {
        at = this.measureLarge(bytes, at, index);
        continue;
      }
      starts[index] = at;
      lengths[index] = length;
      if (length > 0) at += length;
    }
    return at <= bytes.length ? at : -1;
  }

  /** Writes the row that was measured last. */
  write(bytes: Buffer, out: RecordWriter): void {
    const { framings, starts, lengths, writers } = this;
    for (let index = 0; index < writers.length; index++) {
      if (lengths[index] < 0) out.plain('');
      else if (framings[index] !== Framing.Chunks) writers[index](out, bytes, starts[index], lengths[index]);
      else {
        const chunks: Buffer[] = [];
        for (
          let at = starts[index], size = bytes.readInt32LE(at);
          size > 0;
          at += 4 + size, size = bytes.readInt32LE(at)
        )
          chunks.push(bytes.subarray(at + 4, at + 4 + size));
        const whole = chunks.length === 1 ? chunks[0] : Buffer.concat(chunks);
        writers[index](out, whole, 0, whole.length);
      }
    }
    out.endRecord();
  }

  /** Returns where a value ends, which is past the end of the bytes if it has not all come. */
  private measureLarge(bytes: Buffer, start: number, index: number): number {
    const framing = this.framings[index];
    const word = (at: number) => (at + 4 <= bytes.length ? bytes.readInt32LE(at) : 0);
    const found = (at: number, length: number, end: number) => {
      this.starts[index] = at;
      this.lengths[index] = length;
      return end;
    };
    if (framing === Framing.Long) return found(start + 4, word(start) || -1, start + 4 + word(start));
    if (framing === Framing.TextPointer) {
      // A pointer and a timestamp come before the length.
      const at = start + 1 + bytes[start] + 8;
      return bytes[start] ? found(at + 4, word(at), at + 4 + word(at)) : found(start, -1, start + 1);
    }
    if (word(start) === -1 && word(start + 4) === -1) return found(start, -1, start + 8);
    let at = start + 8;
    while (word(at) > 0) at += 4 + word(at);
    return found(start + 8, 0, at + 4);
  }
}
