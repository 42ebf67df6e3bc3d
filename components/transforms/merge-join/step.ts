import {
  allRows,
  type BatchParcel,
  type Column,
  convertColumn,
  copyValues,
  defineStep,
  eitherOrigin,
  type Field,
  type LazyColumn,
  lazyColumn,
  nullColumn,
  placesOfRows,
  quoted,
  RowBuffer,
  type Schema,
  typeName,
  unpackBatch,
} from 'millrace/kernel';
import { columnsOfLines, gatherLines } from '../../csv/index.js';
import { losslessType } from '../union-schema.js';
import { type JoinType, type Pairs, SIDES } from './pairs.js';

/** For the left and then the right: its columns, and the places of its key among them. */
interface Shape {
  fields: (readonly Field[])[];
  keys: number[][];
  type: JoinType;
}

export function joinedSchema({ fields: [left, right], keys, type }: Shape, leftSchema: Schema): Schema {
  const fields = left.map(({ name, type: own }, index): Field => {
    const other = type === 'full' ? right[keys[1][keys[0].indexOf(index)]]?.type : undefined;
    const united = other ? losslessType(own, other) : own;
    if (united) return { name, type: united };
    throw leftSchema.error(
      `the key ${quoted(name)} is ${typeName(own)} on the left and ${typeName(other ?? own)} on the right, and no type holds both exactly. Convert one of them first.`,
    );
  });
  const others = right.filter((_, index) => !keys[1].includes(index));
  return leftSchema.withFields([...fields, ...others.map(({ name, type }) => ({ name, type }))]);
}

export const joinRows = defineStep<Shape, BatchParcel<Pairs>>(
  import.meta.url,
  'mergeJoin',
  ({ fields, keys, type }, { schema }) => ({
    badRows: false,
    run(batch) {
      const pairs = batch.meta.extra;
      const size = pairs[0].length;
      const pages = unpackBatch(SIDES, batch);
      const sides = pages.map((page, side) =>
        columnsOfLines(gatherLines(page.column(1), fields[side].length, pairs[side]), fields[side]),
      );

      // A row of a full join that only the right has takes its key from there.
      const eitherKey = (index: number): Column => {
        const column = nullColumn(schema.fields[index].type, size);
        for (const side of [1, 0]) {
          const rows = placesOfRows(pairs[side]);
          const own = sides[side][keys[side][keys[0].indexOf(index)]].resolve();
          copyValues(
            convertColumn(own, rows, column.type, () => {}),
            rows,
            column,
            rows,
          );
        }
        return column;
      };
      const columns: LazyColumn[] = [
        ...sides[0].map((column, index) =>
          type === 'full' && keys[0].includes(index) ? lazyColumn(() => eitherKey(index)) : column,
        ),
        ...sides[1].filter((_, index) => !keys[1].includes(index)),
      ];
      return new RowBuffer(
        schema,
        columns,
        allRows(size),
        eitherOrigin(pages[0].origin, pairs[0], pages[1].origin, pairs[1]),
      );
    },
  }),
);
