import type { Value } from '../schema.js';
import { copyBytes, FIRST_ADDRESS, scratch, simd } from '../scratch.js';
import type { Selection } from '../selection.js';
import type { DataType } from '../types.js';
import { Column } from './column.js';

/**
 * Strings as spans of UTF-8, so that no JavaScript string is made until one is asked for. Binary values
 * and GUIDs (in their canonical text) are spans too. Each selected row has a valid span, even if NULL.
 */
export class TextColumn extends Column {
  constructor(
    type: DataType,
    readonly starts: Int32Array,
    readonly ends: Int32Array,
    nulls?: Uint8Array,
    /** The memory of a finished buffer. */
    private readonly ownBytes?: Buffer,
  ) {
    super(type, starts.length);
    this.nulls = nulls;
  }

  /** A column of empty spans. */
  static blank(type: DataType, size: number): TextColumn {
    const starts = scratch.filled(Int32Array, size, FIRST_ADDRESS);
    const ends = scratch.filled(Int32Array, size, FIRST_ADDRESS);
    return new TextColumn(type, starts, ends);
  }

  /** What the spans point into. Inside a step it is the whole of scratch memory, as large as that now is. */
  get bytes(): Buffer {
    return this.ownBytes ?? scratch.bytes;
  }

  retyped(type: DataType): TextColumn {
    return new TextColumn(type, this.starts, this.ends, this.nulls, this.ownBytes);
  }

  /** The bytes of a value, not copied. */
  span(row: number): Buffer {
    return this.bytes.subarray(this.starts[row], this.ends[row]);
  }

  protected valueAt(row: number): Value {
    return this.type.kind === 'binary' ? Buffer.from(this.span(row)) : this.textAt(row);
  }

  protected textAt(row: number): string {
    if (this.type.kind === 'binary') return `0x${this.span(row).toString('hex').toUpperCase()}`;
    return this.bytes.toString('utf8', this.starts[row], this.ends[row]);
  }
}

const REGION_BYTES = 65536;
/** Keeps the scratch memory of a task in proportion to its rows, however many columns it writes. */
const REGION_BYTES_PER_ROW = 16;
const VECTOR_BYTES = 16;
/** Up to this length, a loop beats the call into Node's encoder. */
const SHORT_STRING = 48;

/** Writes new values into a text column, in any order of rows. */
export class TextWriter {
  /** Where the next byte goes in `column.bytes`. */
  at = FIRST_ADDRESS;
  private limit = FIRST_ADDRESS;

  constructor(readonly column: TextColumn) {}

  /** Makes room at `at` for one value, and returns the memory to write it in. */
  reserve(length: number): Buffer {
    if (this.at + length > this.limit) {
      const size = Math.max(length, Math.min(REGION_BYTES, REGION_BYTES_PER_ROW * this.column.size));
      // A vector copy may run a little past the value that it writes.
      this.at = scratch.allocate(size + VECTOR_BYTES);
      this.limit = this.at + size;
    }
    return scratch.bytes;
  }

  /** Gives the row what was written from `at` up to `end`. */
  commit(row: number, end: number): void {
    this.column.starts[row] = this.at;
    this.column.ends[row] = end;
    this.at = end;
  }

  write(row: number, text: string): void {
    const bytes = this.reserve(text.length * 3);
    const { at } = this;
    let ascii = 0;
    if (text.length <= SHORT_STRING) {
      for (; ascii < text.length && text.charCodeAt(ascii) < 128; ascii++) bytes[at + ascii] = text.charCodeAt(ascii);
    }
    this.commit(row, at + (ascii === text.length ? ascii : bytes.write(text, at, text.length * 3)));
  }

  writeBytes(row: number, value: Uint8Array): void {
    const bytes = this.reserve(value.length);
    copyBytes(value, bytes, this.at);
    this.commit(row, this.at + value.length);
  }
}

/** A column to take a span from for each row, and a byte to put after it. */
export interface Piece {
  text: TextColumn;
  after?: number;
}

/**
 * Copies the pieces of each row one after another, and returns all the bytes. `into` receives the span of
 * each row. NULL is not looked at.
 */
export function joinText(pieces: readonly Piece[], rows: Selection, into?: TextColumn): Buffer {
  const table = scratch.array(Int32Array, pieces.length * 3);
  pieces.forEach(({ text, after = -1 }, index) => {
    if (!scratch.owns(text.bytes)) throw new Error('A step can use only the columns of the buffer that it was given.');
    table.set([text.starts.byteOffset, text.ends.byteOffset, after], index * 3);
  });
  const rowsAt = scratch.addressOf(rows);
  const starts = scratch.addressOf(into?.starts);
  const ends = scratch.addressOf(into?.ends);
  const joined = scratch.produce((out, limit) =>
    simd.join(table.byteOffset, pieces.length, rowsAt, rows.length, starts, ends, out, limit),
  );
  return joined;
}
