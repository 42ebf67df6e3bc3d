// The step that ends the segment upstream of a profile. It counts each column's values, and lists those of some pairs.

import {
  type Column,
  type DataType,
  dataType,
  defineStep,
  flagged,
  isText,
  joinText,
  ownKeys,
  type RowBuffer,
  Schema,
  scratch,
  TextColumn,
  unflagged,
} from 'millrace/kernel';
import { combine, KEY, ones, type PartialPages, type Shape, wishedPages } from '../transforms/index.js';

/** No UTF-8 has this byte, so text that ends in it is a key. */
const END_OF_TEXT = 0xff;
const COUNT = { name: 'count', type: dataType('int64') };

/** Text is its own key, and is not held twice. The key of NULL is flagged as NULL. */
export function valueShape(type: DataType): Shape {
  return isText(type)
    ? { fields: [KEY, COUNT], roles: ['first', 'sum'], needed: [0, 1] }
    : { fields: [KEY, COUNT, { name: 'value', type }], roles: ['first', 'sum', 'first'], needed: [1, 2] };
}

function keysOf(column: Column, { rows, size }: RowBuffer): TextColumn {
  if (!isText(column.type)) return ownKeys([column], { rows, size });
  const keys = new TextColumn(KEY.type, scratch.array(Int32Array, size), scratch.array(Int32Array, size), column.nulls);
  joinText([{ text: column as TextColumn, after: END_OF_TEXT }], unflagged(rows, column.nulls), keys);
  const nulls = flagged(rows, column.nulls);
  if (nulls.length > 0) joinText([{ text: TextColumn.blank(KEY.type, size), after: END_OF_TEXT - 1 }], nulls, keys);
  return keys;
}

/** The values of a type, from the rows of their shape. */
export function valuesOf(groups: RowBuffer, type: DataType): Column {
  if (!isText(type)) return groups.column(2);
  const { starts, ends, nulls } = groups.column(0) as TextColumn;
  const shorter = scratch.array(Int32Array, ends.length);
  for (let row = 0; row < ends.length; row++) shorter[row] = ends[row] - 1;
  return new TextColumn(type, starts, shorter, nulls);
}

export const PAIR_SHAPE: Shape = { fields: [KEY], roles: ['first'], needed: [] };

export interface Tally {
  /** A page for each column, and then for each pair. */
  pages: PartialPages;
  rowCount: number;
}

export const tally = defineStep<{ pairs: number[][] }>(import.meta.url, 'tally', ({ pairs }, input) => {
  const shapes = input.schema.fields.map(({ type }) => valueShape(type));
  const [pairSchema, ...schemas] = [PAIR_SHAPE, ...shapes].map(({ fields }) => new Schema(fields));
  return {
    badRows: false,
    run(buffer, context) {
      const { rows, size, rowCount } = buffer;
      const keys = shapes.map((_, index) => keysOf(buffer.column(index), buffer));
      const counts = ones(size);
      const ofColumn =
        ({ roles }: Shape, index: number) =>
        () =>
          combine(
            buffer.withColumns(schemas[index], [keys[index], counts, buffer.column(index)].slice(0, roles.length)),
            roles,
          );
      const ofPair = (pair: number[]) => () => {
        const both = TextColumn.blank(KEY.type, size);
        joinText(
          pair.map((index) => ({ text: keys[index] })),
          rows,
          both,
        );
        return combine(buffer.withColumns(pairSchema, [both]), PAIR_SHAPE.roles);
      };
      const { bytes, meta: pages } = wishedPages(context, [...shapes.map(ofColumn), ...pairs.map(ofPair)]);
      context.deliver({ bytes, meta: { pages, rowCount } satisfies Tally });
    },
  };
});
