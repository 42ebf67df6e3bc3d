// A value that an aggregate only carries along. Numbers past 2^53 are objects, which are slow to send to another
// thread and to hold, so those of a type that may have any are carried as text.

import { type Column, type DataType, type LazyColumn, mayBeWide, type RowBuffer } from 'millrace/kernel';
import { columnsOfLines, linesOf } from '../../csv/index.js';
import { LINE } from '../keyed/index.js';

export const carriedType = (type: DataType): DataType => (mayBeWide(type) ? LINE.type : type);

export function carried(column: Column, buffer: RowBuffer): Column {
  return mayBeWide(column.type) ? linesOf(buffer.withColumns(buffer.schema, [column]), [0]) : column;
}

/** The values of a type that a column has carried. */
export function restored(column: Column, type: DataType): Column | LazyColumn {
  return mayBeWide(type) ? columnsOfLines(column, [{ name: '', type }])[0] : column;
}
