import { scratch } from '../scratch.js';
import { gatherArray, move, type Selection } from '../selection.js';
import { type DataType, familyOf, isExact, STRING } from '../types.js';
import type { Column } from './column.js';
import { ExactColumn } from './exact-column.js';
import type { FixedColumn } from './fixed-column.js';
import { NumberColumn } from './number-column.js';
import { TextColumn, TextWriter } from './text-column.js';
import { TimeColumn } from './time-column.js';

export { Column } from './column.js';
export { FixedColumn } from './fixed-column.js';
export { shortestSingle } from './number-column.js';
export { joinText, type Piece, TextWriter } from './text-column.js';
export { LONGEST_TIME_TEXT } from './time-column.js';
export { ExactColumn, NumberColumn, TextColumn, TimeColumn };

/** How many doubles a value of the type takes; 0 for types that are spans of bytes. */
export function laneCount(type: DataType): number {
  if (familyOf(type) === 'temporal') return type.kind === 'timestamptz' ? 3 : 2;
  if (type.kind === 'numeric') return 2;
  return isExact(type) || familyOf(type) === 'float' || type.kind === 'boolean' ? 1 : 0;
}

export function fixedColumn(type: DataType, lanes: Float64Array[]): FixedColumn {
  if (familyOf(type) === 'temporal') return new TimeColumn(type, lanes);
  return isExact(type) ? new ExactColumn(type, lanes) : new NumberColumn(type, lanes);
}

/** A new column for a step to fill. The caller names its class, which follows from the type. */
export function blankColumn<C extends Column = Column>(type: DataType, size: number): C {
  const lanes = Array.from({ length: laneCount(type) }, () => scratch.zeros(Float64Array, size));
  return (lanes.length > 0 ? fixedColumn(type, lanes) : TextColumn.blank(type, size)) as Column as C;
}

/** Likewise, but a single lane is not cleared first: for code that sets every row that is not NULL. */
export function columnToFill<C extends Column = Column>(type: DataType, size: number): C {
  return laneCount(type) === 1
    ? (fixedColumn(type, [scratch.array(Float64Array, size)]) as Column as C)
    : blankColumn(type, size);
}

/** A column of NULLs. */
export function nullColumn(type: DataType, size: number): Column {
  const column = blankColumn(type, size);
  column.nulls = scratch.filled(Uint8Array, size, 1);
  return column;
}

/** A column that holds the first value of another in every row. */
export function repeatValue(one: Column, size: number): Column {
  if (one.isNull(0)) return nullColumn(one.type, size);
  if (one instanceof TextColumn) {
    const [starts, ends] = [one.starts, one.ends].map((offsets) => scratch.filled(Int32Array, size, offsets[0]));
    return new TextColumn(one.type, starts, ends);
  }
  const { lanes, wide } = one as FixedColumn;
  const column = fixedColumn(
    one.type,
    lanes.map((lane) => scratch.filled(Float64Array, size, lane[0])),
  );
  column.uniform = true;
  column.wide = wide && new Array(size).fill(wide[0]);
  return column;
}

/** A string column that holds one text in every row. */
export function repeatedText(text: string, size: number): TextColumn {
  const writer = new TextWriter(TextColumn.blank(STRING, 1));
  writer.writeBytes(0, Buffer.from(text));
  return repeatValue(writer.column, size) as TextColumn;
}

/** Copies the values at the rows `from` into the rows `to` of a column of the same type that is being made. */
export function copyValues(source: Column, from: Int32Array, target: Column, to: Selection): void {
  if (source.nulls || target.nulls) {
    target.nulls ??= scratch.zeros(Uint8Array, target.size);
    move(source.nulls ?? scratch.zeros(Uint8Array, source.size), from, target.nulls, to);
  }
  if (source instanceof TextColumn) {
    const text = target as TextColumn;
    move(source.starts, from, text.starts, to);
    move(source.ends, from, text.ends, to);
    return;
  }
  const { lanes, wide } = source as FixedColumn;
  const fixed = target as FixedColumn;
  for (const [index, lane] of lanes.entries()) move(lane, from, fixed.lanes[index], to);
  if (wide) {
    fixed.wide ??= new Array(target.size);
    for (let k = 0; k < to.length; k++) fixed.wide[to[k]] = wide[from[k]];
  }
}

/** A column whose nth value is that of the row `from[n]`. */
export function gatherColumn<C extends Column>(column: C, from: Int32Array): C {
  const nulls = column.nulls && gatherArray(column.nulls, from);
  if (column instanceof TextColumn)
    return new TextColumn(
      column.type,
      gatherArray(column.starts, from),
      gatherArray(column.ends, from),
      nulls,
    ) as Column as C;
  const { lanes, wide } = column as Column as FixedColumn;
  const target = fixedColumn(
    column.type,
    lanes.map((lane) => gatherArray(lane, from)),
  );
  target.nulls = nulls;
  target.wide = wide && Array.from(from, (row) => wide[row]);
  return target as Column as C;
}

/** The rows of a column from `first` up to `end`, not copied. */
export function sliceColumn(column: FixedColumn, first: number, end: number): FixedColumn {
  const { lanes, nulls, wide } = column;
  const slice = fixedColumn(
    column.type,
    lanes.map((lane) => lane.subarray(first, end)),
  );
  slice.nulls = nulls?.subarray(first, end);
  slice.wide = wide?.slice(first, end);
  return slice;
}
