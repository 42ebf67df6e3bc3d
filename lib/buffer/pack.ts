// A buffer as one run of bytes, which is how it leaves a step: for another thread, a stream, or the disk.

import { type Column, type FixedColumn, fixedColumn, joinText, laneCount, TextColumn } from './columns/index.js';
import { lazyColumn, RowBuffer, type Source } from './row-buffer.js';
import type { Schema } from './schema.js';
import { copyBytes, scratch, simd } from './scratch.js';
import { allRows, gatherArray, type Selection } from './selection.js';
import { type DataType, STRING } from './types.js';

/** Bytes, and plain data that says how to read them. */
export interface Parcel<Meta = unknown> {
  bytes: Uint8Array;
  meta: Meta;
}

export interface PackedColumn {
  /** Where its lanes start, or for text its offsets, which are one more than the rows. */
  at: number;
  nullsAt?: number;
  wide?: bigint[];
}

/** Where the columns of a packed buffer lie. The positions of its rows come first. */
export interface Layout {
  rowCount: number;
  sources: readonly Source[];
  columns: PackedColumn[];
}

/** A length rounded up to whole vectors, so that what follows it can be viewed as any array. */
export const aligned = (length: number): number => Math.ceil(length / 16) * 16;

/** Packs the rows in play into scratch memory. They may be listed in any order. */
export function pack(buffer: RowBuffer): Parcel<Layout> {
  const { rows, rowCount, origin } = buffer;
  // All that allocates for other ends comes first, so that what follows is one unbroken run.
  const columns = buffer.columns.map((_, index) => buffer.column(index));
  const ownPositions = scratch.owns(origin.positions) ? origin.positions : scratch.array(Float64Array, buffer.size);
  if (ownPositions !== origin.positions) ownPositions.set(origin.positions);
  const spans = TextColumn.blank(STRING, buffer.size);

  const base = gatherArray(ownPositions, rows).byteOffset;
  const layout = columns.map((column): PackedColumn => {
    const packed = column instanceof TextColumn ? packText(column, rows, spans, base) : packLanes(column, rows, base);
    return column.nulls ? { ...packed, nullsAt: gatherArray(column.nulls, rows).byteOffset - base } : packed;
  });
  const end = scratch.allocate(0);
  return { bytes: scratch.bytes.subarray(base, end), meta: { rowCount, sources: origin.sources, columns: layout } };
}

function packText(text: TextColumn, rows: Selection, spans: TextColumn, base: number): PackedColumn {
  const offsets = scratch.array(Int32Array, rows.length + 1);
  offsets[0] = joinText([{ text }], rows, spans).byteOffset;
  gatherArray(spans.ends, rows, offsets.subarray(1));
  simd.shift(offsets.byteOffset, offsets.length, -base);
  return { at: offsets.byteOffset - base };
}

function packLanes(column: Column, rows: Selection, base: number): PackedColumn {
  const { lanes, wide } = column as FixedColumn;
  const values = scratch.array(Float64Array, lanes.length * rows.length);
  for (const [index, lane] of lanes.entries()) gatherArray(lane, rows, values.subarray(index * rows.length));
  return { at: values.byteOffset - base, wide: wide && Array.from(rows, (row) => wide[row]) };
}

/** Views the packed buffer that starts at `base` in `memory`. */
function view(schema: Schema, layout: Layout, memory: Buffer, base: number, rows: Selection): RowBuffer {
  const { rowCount, sources } = layout;
  const start = memory.byteOffset + base;
  const lane = (at: number) => new Float64Array(memory.buffer, start + at, rowCount);
  const unpackColumn = (type: DataType, { at, nullsAt, wide }: PackedColumn): Column => {
    const nulls = nullsAt === undefined ? undefined : new Uint8Array(memory.buffer, start + nullsAt, rowCount);
    const lanes = Array.from({ length: laneCount(type) }, (_, index) => lane(at + index * rowCount * 8));
    if (lanes.length > 0) return Object.assign(fixedColumn(type, lanes), { nulls, wide });
    const offsets = new Int32Array(memory.buffer, start + at, rowCount + 1);
    if (base > 0) simd.shift(offsets.byteOffset, offsets.length, base);
    return new TextColumn(
      type,
      offsets.subarray(0, rowCount),
      offsets.subarray(1),
      nulls,
      scratch.owns(memory) ? undefined : memory,
    );
  };
  const columns = schema.fields.map(({ type }, index) => lazyColumn(() => unpackColumn(type, layout.columns[index])));
  return new RowBuffer(schema, columns, rows, { sources, positions: lane(0) });
}

/** Copies a packed buffer into scratch memory, for a step to work on. */
export function unpack(schema: Schema, { bytes, meta }: Parcel<Layout>): RowBuffer {
  const base = scratch.load(bytes);
  const rows = allRows(meta.rowCount);
  return view(schema, meta, scratch.bytes, base, rows);
}

/** A copy in memory of its own, which nothing will reuse. */
export function ownCopy(bytes: Uint8Array): Buffer {
  const copy = Buffer.allocUnsafeSlow(bytes.length);
  copyBytes(bytes, copy);
  return copy;
}

// Keyed by origin, which a finished buffer shares with each narrowed view of it.
const finished = new WeakMap<object, { parcel: Parcel<Layout>; columns: RowBuffer['columns'] }>();

/** A finished buffer: one that code outside a step may read and keep. It takes over the parcel's bytes. */
export function finishedBuffer(schema: Schema, bytes: Buffer, meta: Layout): RowBuffer {
  const buffer = view(
    schema,
    meta,
    bytes,
    0,
    scratch.scope(() => allRows(meta.rowCount).slice()),
  );
  finished.set(buffer.origin, { parcel: { bytes, meta }, columns: buffer.columns });
  return buffer;
}

/** Runs `make` in scratch memory and returns its buffer finished. */
export function finish(make: () => RowBuffer): RowBuffer {
  return scratch.scope(() => {
    const buffer = make();
    const { bytes, meta } = pack(buffer);
    return finishedBuffer(buffer.schema, ownCopy(bytes), meta);
  });
}

/** The packed form of a finished buffer, which may have been narrowed. */
export function parcelOf(buffer: RowBuffer): Parcel<Layout> {
  const known = finished.get(buffer.origin);
  if (known?.columns !== buffer.columns) {
    throw new TypeError('Outside a step a row buffer can be read or narrowed, but its columns cannot be changed.');
  }
  if (buffer.rowCount === buffer.size) return known.parcel;
  return parcelOf(finish(() => unpack(buffer.schema, known.parcel).narrow(buffer.rows)));
}
