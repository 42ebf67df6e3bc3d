// Rows in a new order, or from several buffers. Text is not copied, only its spans.

import { type Column, copyValues, gatherColumn, TextColumn } from './columns/index.js';
import { lazyColumn, type Origin, POSITIONS_PER_SOURCE, RowBuffer } from './row-buffer.js';
import { copyBytes, scratch, simd } from './scratch.js';
import { allRows, gatherArray, rowsWhere, type Selection } from './selection.js';

/** A buffer of the listed rows, in that order. A row may be listed many times. */
export function gatherRows(buffer: RowBuffer, from: Int32Array): RowBuffer {
  const columns = buffer.columns.map((_, index) => lazyColumn(() => gatherColumn(buffer.column(index), from)));
  const { sources, positions } = buffer.origin;
  return new RowBuffer(buffer.schema, columns, allRows(from.length), {
    sources,
    positions: gatherArray(positions, from),
  });
}

/** The places at which a list holds a row, and not -1. */
export function placesOfRows(from: Int32Array): Selection {
  const places = scratch.array(Int32Array, from.length + 1);
  let count = 0;
  for (let place = 0; place < from.length; place++) {
    places[count] = place;
    count += (from[place] >>> 31) ^ 1;
  }
  return places.subarray(0, count);
}

/** Puts the values of the rows `from` in a column that is being made, leaving it as it is where the list has -1. */
export function gatherInto<C extends Column>(target: C, column: Column, from: Int32Array): C {
  const places = placesOfRows(from);
  copyValues(column, gatherArray(from, places), target, places);
  return target;
}

function stackArrays<T extends Float64Array | Int32Array>(first: T, second: T): T {
  const both = scratch.array<T>(first.constructor as never, first.length + second.length);
  let at = both.byteOffset;
  for (const part of [first, second]) {
    const start = scratch.addressOf(part);
    copyBytes(scratch.bytes.subarray(start, start + part.byteLength), scratch.bytes, at);
    at += part.byteLength;
  }
  return both;
}

/** The spans of one column, then those of another. NULL is not looked at. */
export function stackText(first: TextColumn, second: TextColumn): TextColumn {
  return new TextColumn(first.type, stackArrays(first.starts, second.starts), stackArrays(first.ends, second.ends));
}

/** For each place, the origin of the row that `firstRows` lists or, where that has -1, of the one that `secondRows` does. */
export function eitherOrigin(first: Origin, firstRows: Int32Array, second: Origin, secondRows: Int32Array): Origin {
  const positions = scratch.array(Float64Array, firstRows.length);
  const shift = first.sources.length * POSITIONS_PER_SOURCE;
  for (let place = 0; place < positions.length; place++) {
    const row = firstRows[place];
    positions[place] = row >= 0 ? first.positions[row] : second.positions[secondRows[place]] + shift;
  }
  return { sources: [...first.sources, ...second.sources], positions };
}

/** The rows at which two columns hold other bytes, or just one is NULL. */
export function rowsThatDiffer(a: TextColumn, b: TextColumn, rows: Selection): Selection {
  const differs = scratch.array(Float64Array, a.size);
  simd.compareSpans(
    ...[a.starts, a.ends, b.starts, b.ends, rows].map(scratch.addressOf),
    rows.length,
    0b101,
    differs.byteOffset,
  );
  if (a.nulls || b.nulls) {
    for (let k = 0; k < rows.length; k++) {
      const row = rows[k];
      if (a.isNull(row) || b.isNull(row)) differs[row] = +(a.isNull(row) !== b.isNull(row));
    }
  }
  return rowsWhere(rows, differs, 1);
}
