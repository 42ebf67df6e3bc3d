// Rows as records, so that all of one row lies together. A record is cells of eight bytes (its position, then each
// column's lanes or the span of its text), a NULL flag for each column, and the texts, of which the key is first.
// The columns that are read again and again are next to the key, so that a cache line or two hold them all.

import { type Column, type FixedColumn, fixedColumn, laneCount, TextColumn } from '../buffer/columns/index.js';
import { lazyColumn, RowBuffer } from '../buffer/row-buffer.js';
import type { Schema } from '../buffer/schema.js';
import { type ArrayType, scratch, simd } from '../buffer/scratch.js';
import { allRows, gatherArray, type Selection } from '../buffer/selection.js';
import { SourceList, WIDE_OVERHEAD } from './page.js';

const CELL_BYTES = 8;
/** A SIMD loop may write a vector past the end. */
const VECTOR_BYTES = 16;
/** Memory that is never written to costs nothing, so room is made seldom. */
const MOST_SPARE_BYTES = 32 << 20;

const MOST_BUSY_TEXT = 128;

type Values = Float64Array | Int32Array | Uint8Array;

/** The rows of one schema as records in scratch memory. A record is known by the number of its first cell. */
export class Records {
  /** The memory that they take. */
  bytes = 0;
  /** Where in a record its key begins. */
  readonly keyAt: number;
  /** Where the cells that are often read begin. */
  readonly busyAt: number;
  private readonly flagsAt: number;
  /** The columns of text, in the order that they lie in. */
  private readonly texts: number[];
  private readonly busyTexts: number[];
  private readonly fields: { at: number; lanes: number; hasNulls: boolean; wide: bigint[] }[];
  private readonly origins = new SourceList();
  private end = 0;
  private limit = 0;

  /** `busy` says by column whether it is one of those that are often read. */
  constructor(
    private readonly schema: Schema,
    busy: readonly boolean[],
  ) {
    this.fields = schema.fields.map(({ type }) => ({ at: 0, lanes: laneCount(type), hasNulls: false, wide: [] }));
    const [often, seldom] = [true, false].map((wanted) => [...busy.keys()].filter((index) => busy[index] === wanted));
    const lay = (indexes: number[], start: number) =>
      indexes.reduce((at, index) => {
        this.fields[index].at = at;
        return at + CELL_BYTES * Math.max(1, this.fields[index].lanes);
      }, start);
    this.busyAt = lay(seldom, CELL_BYTES);
    this.flagsAt = lay(often, this.busyAt);
    this.keyAt = this.flagsAt + busy.length;
    this.texts = [...new Set([0, ...often, ...seldom])].filter((index) => this.fields[index].lanes === 0);
    this.busyTexts = this.texts.filter((index) => index === 0 || busy[index]);
  }

  /** About where in a record, like those of a page, the bytes that are often read end. */
  busyEnd(buffer: RowBuffer): number {
    const lengths = this.busyTexts.map((index) => {
      const { starts, ends } = buffer.column(index) as TextColumn;
      return Math.ceil((ends[buffer.size - 1] - starts[0]) / buffer.size);
    });
    return lengths.reduce((end, length) => end + Math.min(length, MOST_BUSY_TEXT), this.keyAt);
  }

  /** The most that so many rows can take, which are so many bytes as a page. */
  bytesFor(rowCount: number, pageBytes: number): number {
    return rowCount * (this.keyAt + CELL_BYTES) + pageBytes;
  }

  /** Must come before the scope in which so many bytes are added. */
  makeRoom(bytes: number): void {
    if (this.end + bytes <= this.limit) return;
    const room = bytes + Math.min(4 * (bytes + this.bytes), MOST_SPARE_BYTES);
    this.end = scratch.allocate(room + VECTOR_BYTES);
    this.limit = this.end + room;
  }

  /** Makes a record of each of some rows, and lists them. */
  add(buffer: RowBuffer, rows: Selection): Int32Array {
    const texts = this.texts.flatMap((index) => {
      const { starts, ends } = buffer.column(index) as TextColumn;
      return [starts.byteOffset, ends.byteOffset, this.fields[index].at];
    });
    const records = scratch.array(Int32Array, rows.length);
    const [textsAt, rowsAt] = [Int32Array.from(texts), rows].map(scratch.addressOf);
    const { flagsAt, keyAt, end } = this;
    this.useUpTo(
      simd.beginRecords(textsAt, texts.length / 3, rowsAt, rows.length, flagsAt, keyAt, records.byteOffset, end),
    );
    const positions = gatherArray(buffer.origin.positions, rows);
    this.origins.copy(buffer.origin.sources, positions, 0, rows.length, positions, 0);
    write(positions, allRows(rows.length), 0, records);
    for (const index of this.fields.keys()) this.writeCells(index, buffer.column(index), rows, records);
    return records;
  }

  /** Gives the listed records the values that some rows have in a column. */
  replace(index: number, column: Column, rows: Selection, records: Int32Array): void {
    if (this.fields[index].hasNulls && !column.nulls)
      write(scratch.zeros(Uint8Array, column.size), rows, this.flagsAt + index, records);
    this.writeCells(index, column, rows, records);
    if (!(column instanceof TextColumn)) return;
    const from = [column.starts, column.ends, rows].map(scratch.addressOf);
    this.useUpTo(simd.replaceTexts(...from, rows.length, records.byteOffset, this.fields[index].at, this.end));
  }

  /** The rows whose key comes before the one that their record has in a column. `of` gives each row's record. */
  lesser(index: number, keys: TextColumn, rows: Selection, of: Int32Array): Selection {
    const kept = scratch.array(Int32Array, rows.length);
    const from = [keys.starts, keys.ends, rows].map(scratch.addressOf);
    return kept.subarray(
      0,
      simd.lesserKeys(...from, rows.length, of.byteOffset, this.fields[index].at, kept.byteOffset),
    );
  }

  /** The NULL flags of the listed records in a column, if it has any. */
  nulls(index: number, records: Int32Array): Uint8Array | undefined {
    return this.fields[index].hasNulls ? read(Uint8Array, this.flagsAt + index, records) : undefined;
  }

  /** The values of the listed records in a column. */
  column(index: number, records: Int32Array): Column {
    const [{ at, lanes, wide }, { type }] = [this.fields[index], this.schema.fields[index]];
    const nulls = this.nulls(index, records);
    if (lanes === 0)
      return new TextColumn(type, read(Int32Array, at, records), read(Int32Array, at + 4, records), nulls);
    const values = Array.from({ length: lanes }, (_, lane) => read(Float64Array, at + CELL_BYTES * lane, records));
    const own = wide.length > 0 ? Array.from(records, (record) => wide[record]) : undefined;
    return Object.assign(fixedColumn(type, values), { nulls, wide: own });
  }

  /** A column of numbers whose rows are the numbers of the records, so that they can be changed in place. It has no NULL flags. */
  inPlace(index: number): FixedColumn {
    const [{ at, lanes, wide }, { type }] = [this.fields[index], this.schema.fields[index]];
    const cells = Math.ceil(this.end / CELL_BYTES);
    const values = Array.from({ length: lanes }, (_, lane) =>
      new Float64Array(scratch.bytes.buffer, 0, cells).subarray(at / CELL_BYTES + lane),
    );
    return Object.assign(fixedColumn(type, values), { wide });
  }

  /** The listed records as rows. */
  rows(records: Int32Array): RowBuffer {
    const columns = this.fields.map((_, index) => lazyColumn(() => this.column(index, records)));
    const origin = { sources: [...this.origins.sources], positions: read(Float64Array, 0, records) };
    return new RowBuffer(this.schema, columns, allRows(records.length), origin);
  }

  private writeCells(index: number, column: Column, rows: Selection, records: Int32Array): void {
    const field = this.fields[index];
    if (column.nulls) write(column.nulls, rows, this.flagsAt + index, records);
    field.hasNulls ||= column.nulls !== undefined;
    if (field.lanes === 0) return;
    const { lanes, wide } = column as FixedColumn;
    for (const [lane, values] of lanes.entries()) write(values, rows, field.at + CELL_BYTES * lane, records);
    for (let k = 0; wide && k < rows.length; k++) {
      if (!Number.isNaN(lanes[0][rows[k]])) continue;
      if (field.wide[records[k]] === undefined) this.bytes += 2 * WIDE_OVERHEAD;
      field.wide[records[k]] = wide[rows[k]];
    }
  }

  private useUpTo(end: number): void {
    this.bytes += end - this.end;
    this.end = end;
  }
}

/** What the listed records have at an offset. */
function read<T extends Values>(Type: ArrayType<T>, offset: number, records: Int32Array): T {
  const values = scratch.array(Type, records.length);
  simd.readCells(Type.BYTES_PER_ELEMENT, offset, records.byteOffset, records.length, values.byteOffset);
  return values;
}

function write(values: Float64Array | Uint8Array, rows: Selection, offset: number, records: Int32Array): void {
  simd.writeCells(
    values.BYTES_PER_ELEMENT,
    values.byteOffset,
    rows.byteOffset,
    offset,
    records.byteOffset,
    rows.length,
  );
}
