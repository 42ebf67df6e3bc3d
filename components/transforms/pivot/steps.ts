import {
  allRows,
  type BatchParcel,
  type Column,
  copyValues,
  defineStep,
  encodeKeys,
  type Field,
  flagged,
  flagsOf,
  formatColumn,
  gatherArray,
  gatherRows,
  groupKeys,
  KeyOrder,
  type Layout,
  NumberColumn,
  pack,
  type RowBuffer,
  Schema,
  type Sorted,
  scratch,
  TextColumn,
  unflagged,
  unpackBatch,
} from 'millrace/kernel';
import { columnsOfLines, gatherLines, linesOf } from '../../csv/index.js';
import { KEY, LINE, ORDINAL, ordinalPage, ordinalsOf } from '../keyed/index.js';

/**
 * The key of a row's group, the number of its label, its ordinal, and three lines: of the columns to keep (only for the
 * first row of a group), of its value, and of all its columns (only if bad rows are shown).
 */
export const CELLS = new Schema([KEY, ORDINAL, ORDINAL, LINE, LINE, LINE]);
export const LABEL_COLUMN = 1;
export const ORDINAL_COLUMN = 2;
const [KEPT_COLUMN, VALUE_COLUMN, ROW_COLUMN] = [3, 4, 5];

export interface CellOptions {
  group: number[];
  kept: number[];
  label: number;
  value: number;
  /** The columns that a bad row shows. */
  shown: number[];
  /** The only labels allowed. */
  known?: string[];
}

export interface CellsMeta extends Layout {
  size: number;
  /** In order of first appearance, which gives their numbers. */
  labels: string[];
  /** The rows came in the order of their keys. */
  wereInOrder: boolean;
}

function asDoubles(numbers: Int32Array): Column {
  const values = scratch.array(Float64Array, numbers.length);
  values.set(numbers);
  return new NumberColumn(ORDINAL.type, [values]);
}

/** The rows that begin each key. */
function firstsOf({ rows, opens }: Sorted): Int32Array {
  return gatherArray(rows, flagged(allRows(rows.length), opens()));
}

/** The different labels among some rows, and by row the number of its own. */
function labelsIn(texts: TextColumn, { rows, size }: RowBuffer): { labels: string[]; of: Int32Array } {
  const { of, firsts } = groupKeys(encodeKeys([texts], rows, size), rows);
  return { labels: Array.from(firsts, (row) => texts.text(row) as string), of };
}

export const makeCells = defineStep<CellOptions>(import.meta.url, 'pivot', (options, input) => {
  const { group, kept, label, value, shown, known } = options;
  const column = input.schema.names[label];
  const allowed = known && new Set(known);
  return {
    run(all, context) {
      const texts = formatColumn(all.column(label), all.rows);
      for (const row of flagged(all.rows, texts.nulls))
        context.report(row, {
          column,
          value: null,
          problem: 'NULL cannot name a column',
          remedy: 'Filter such rows out, or use REPLACENULL first.',
        });
      let buffer = all.narrow(unflagged(all.rows, texts.nulls));
      const { labels, of } = labelsIn(texts, buffer);
      const strange = labels.map((value) => allowed?.has(value) === false);
      if (strange.includes(true)) {
        const rows = buffer.rows.filter((row) => strange[of[row]]);
        for (const row of rows)
          context.report(row, {
            column,
            value: labels[of[row]],
            problem: 'not one of the columns of the pivot',
            remedy: 'Add it to columns, or filter such rows out.',
          });
        buffer = buffer.narrow(unflagged(buffer.rows, flagsOf(buffer.size, rows)));
      }
      buffer = context.withoutBadRows(buffer);
      const keys = encodeKeys(
        group.map((index) => buffer.column(index)),
        buffer.rows,
        buffer.size,
      );
      const sorted = new KeyOrder().sort(keys, buffer.rows);
      const firsts = flagged(buffer.rows, flagsOf(buffer.size, firstsOf(sorted)));
      const keptLines = TextColumn.blank(LINE.type, buffer.size);
      copyValues(linesOf(buffer.narrow(firsts), kept), firsts, keptLines, firsts);
      const cells = [
        keys,
        asDoubles(of),
        ordinalsOf(buffer),
        keptLines,
        linesOf(buffer, [value]),
        linesOf(buffer, shown),
      ];
      const { bytes, meta } = pack(buffer.withColumns(CELLS, cells).narrow(sorted.rows));
      const wereInOrder = sorted.rows === buffer.rows;
      context.deliver({ bytes, meta: { ...meta, size: buffer.size, labels, wereInOrder } satisfies CellsMeta });
    },
  };
});

export interface Shape {
  output: readonly Field[];
  shown: readonly Field[];
  keptCount: number;
  /** The name of the column of labels, and its values by number. */
  labelName: string;
  labels: string[];
  /** Rows go straight to the output, and not into pages that are still to be put in order. */
  inOrder: boolean;
}

/** By label and then by group, the row that fills each cell, or -1. Returns the rows that came second, each with its cell. */
function fill(cells: Int32Array, opens: Uint8Array, labels: Float64Array, count: number): number[][] {
  const seconds: number[][] = [];
  for (let row = 0, group = -1; row < labels.length; row++) {
    group += opens[row];
    const cell = (labels[row] | 0) * count + group;
    if (cells[cell] < 0) cells[cell] = row;
    else seconds.push([row, cell]);
  }
  return seconds;
}

/** Makes a row of each group of a batch. */
export const spread = defineStep<Shape, BatchParcel>(import.meta.url, 'pivot.spread', (shape) => {
  const { output, shown, keptCount, labelName, labels, inOrder } = shape;
  const [shownSchema, schema] = [new Schema(shown), new Schema(output)];
  return {
    badRows: shownSchema,
    run(batch, context) {
      const [given] = unpackBatch([CELLS], batch);
      const sorted = new KeyOrder().sort(given.column(0) as TextColumn, given.rows);
      // Bad rows leave in the order of their places, which must not depend on how the batch was put together.
      const page = sorted.rows === given.rows ? given : gatherRows(given, sorted.rows);
      context.reportOn(page.withColumns(shownSchema, columnsOfLines(page.column(ROW_COLUMN), shown)));
      const opens = sorted.opens();
      const firsts = flagged(page.rows, opens);
      const [groups, size] = [gatherRows(page, firsts), firsts.length];
      const cells = scratch.filled(Int32Array, labels.length * size, -1);
      const numbers = (page.column(LABEL_COLUMN) as NumberColumn).values;
      const seconds = fill(cells, opens, numbers, size);
      for (const [row, cell] of seconds) {
        const { unit, line } = page.placeOf(cells[cell]);
        context.report(row, {
          column: labelName,
          value: labels[numbers[row]],
          problem: `its group has a value for this column already, on ${unit} ${line}`,
          remedy: 'Aggregate the rows first, or add a column to groupBy.',
        });
      }
      const filled = output.slice(keptCount).flatMap((field, number) => {
        const from = cells.subarray(number * size, (number + 1) * size);
        return columnsOfLines(gatherLines(page.column(VALUE_COLUMN), 1, from), [field]);
      });
      const all = groups.withColumns(schema, [
        ...columnsOfLines(groups.column(KEPT_COLUMN), output.slice(0, keptCount)),
        ...filled,
      ]);
      const count = batch.meta.partial ? 0 : size;
      const rows = all.narrow(all.rows.subarray(0, count));
      if (!inOrder) return context.deliver(ordinalPage(rows, groups.column(ORDINAL_COLUMN)));
      if (seconds.length === 0) return rows;
      // Bad rows are taken out of what a step returns by their places, so each group must have that of its first row.
      const groupOf = scratch.zeros(Int32Array, page.size);
      for (const [group, row] of firsts.entries()) groupOf[row] = group;
      return gatherRows(all, groupOf).narrow(firsts.subarray(0, count));
    },
  };
});
