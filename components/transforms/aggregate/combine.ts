// Makes one partial row of all those that have the same key. An input row is a partial row of its own, so this is
// all the arithmetic that an aggregate has.

import {
  addToGroups,
  allRows,
  type BatchParcel,
  blankColumn,
  type Column,
  commonScale,
  dataType,
  defineStep,
  ExactColumn,
  type Field,
  type FixedColumn,
  flagged,
  type Groups,
  gatherArray,
  gatherColumn,
  gatherInto,
  groupKeys,
  isExact,
  leastOfGroups,
  nullColumn,
  POWERS_OF_TEN,
  type Repeats,
  RowBuffer,
  rescale,
  Schema,
  type Selection,
  scratch,
  sortedPage,
  type TextColumn,
  unflagged,
  unpackBatch,
} from 'millrace/kernel';

/** What becomes of a column: its first value, its sum, its least key, or the value that is beside that key. */
export type Role = 'first' | 'sum' | 'least' | 'beside';

function addFloats(values: Float64Array, rows: Selection, of: Int32Array, sums: Float64Array): void {
  for (const row of addToGroups(values, rows, of, sums, Number.POSITIVE_INFINITY)) sums[of[row]] = Number.NaN;
}

function raiseScale(sums: ExactColumn, group: number, scale: number): void {
  const raised = sums.values[group] * POWERS_OF_TEN[scale - sums.scaleAt(group)];
  if (Number.isSafeInteger(raised)) sums.values[group] = raised;
  else sums.setUnits(group, rescale(sums.units(group), sums.scaleAt(group), scale));
  sums.lanes[1][group] = scale;
}

/** Gives each sum the largest scale among its values, and returns their units at that scale. */
function atGroupScales({ values, lanes }: ExactColumn, rows: Selection, of: Int32Array, sums: ExactColumn) {
  const [own, scales] = [lanes[1], sums.lanes[1]];
  // As a rule the scales are all alike, which a loop that does not branch finds sooner.
  if (scalesDiffer(own, scales, rows, of) === 0) return values;
  for (let k = 0; k < rows.length; k++)
    if (own[rows[k]] > scales[of[rows[k]]]) raiseScale(sums, of[rows[k]], own[rows[k]] | 0);
  const units = scratch.array(Float64Array, values.length);
  for (let k = 0; k < rows.length; k++) {
    const row = rows[k];
    units[row] = values[row] * POWERS_OF_TEN[(scales[of[row]] - own[row]) | 0];
  }
  return units;
}

function scalesDiffer(own: Float64Array, scales: Float64Array, rows: Selection, of: Int32Array): number {
  let bits = 0;
  for (let k = 0; k < rows.length; k++) bits |= own[rows[k]] ^ scales[of[rows[k]]];
  return bits;
}

function addExact(column: ExactColumn, rows: Selection, of: Int32Array, sums: ExactColumn, atOneScale: boolean): void {
  const units = atOneScale ? column.values : atGroupScales(column, rows, of, sums);
  const others = addToGroups(units, rows, of, sums.values, Number.MAX_SAFE_INTEGER);
  for (let k = 0; k < others.length; k++) {
    const row = others[k];
    const group = of[row];
    const more = atOneScale ? column.units(row) : rescale(column.units(row), column.scaleAt(row), sums.scaleAt(group));
    sums.setUnits(group, sums.units(group) + more);
  }
}

function addTo(sums: FixedColumn, column: FixedColumn, rows: Selection, of: Int32Array, atOneScale: boolean): void {
  if (isExact(column.type)) addExact(column as ExactColumn, rows, of, sums as ExactColumn, atOneScale);
  else addFloats(column.lanes[0], rows, of, sums.lanes[0]);
}

/** NULLs are passed over, and the sum of nothing else is NULL. A sum may be past its type until it is finished. */
function sumOf(column: FixedColumn, selected: Selection, { of, firsts }: Groups): Column {
  const rows = unflagged(selected, column.nulls);
  const sums = blankColumn<FixedColumn>(column.type, firsts.length);
  const scale = commonScale(column as ExactColumn, rows);
  // A group with no value gets the scale too, but is NULL.
  if (sums.lanes[1] && scale !== undefined) scratch.fill(sums.lanes[1], scale);
  addTo(sums, column, rows, of, scale !== undefined);
  if (rows !== selected) {
    sums.nulls = scratch.filled(Uint8Array, firsts.length, 1);
    for (let k = 0; k < rows.length; k++) sums.nulls[of[rows[k]]] = 0;
  }
  return sums;
}

/** One row for each key, which is the first column, in order of first appearance. */
export function combine(buffer: RowBuffer, roles: readonly Role[]): RowBuffer {
  const { rows, schema, origin } = buffer;
  const groups = groupKeys(buffer.column(0) as TextColumn, rows);
  const { firsts } = groups;
  let least = firsts;
  const columns = roles.map((role, index) => {
    const column = buffer.column(index);
    if (role === 'first') return gatherColumn(column, firsts);
    if (role === 'sum') return sumOf(column as FixedColumn, rows, groups);
    if (role === 'least') least = leastOfGroups(column as TextColumn, rows, groups);
    return gatherInto(nullColumn(column.type, firsts.length), column, least);
  });
  return new RowBuffer(schema, columns, allRows(firsts.length), {
    ...origin,
    positions: gatherArray(origin.positions, firsts),
  });
}

/** The same, for partial rows whose groups a table holds already. */
export function combineInto({ buffer, rows: repeated, held, of }: Repeats, roles: readonly Role[]): void {
  const replace = (index: number, rows: Selection) => {
    if (rows.length > 0) held.replace(index, buffer.column(index), rows, gatherArray(of, rows));
  };
  for (const [index, role] of roles.entries()) {
    if (role === 'first' || role === 'beside') continue;
    const column = buffer.column(index);
    const valued = unflagged(repeated, column.nulls);
    if (valued.length === 0) continue;
    const wasNull = held.nulls(index, of);
    const [rows, firstValued] = [unflagged(valued, wasNull), flagged(valued, wasNull)];
    if (role === 'sum') {
      addTo(held.inPlace(index), column as FixedColumn, rows, of, column.type.kind !== 'numeric');
      replace(index, firstValued);
      continue;
    }
    const lesser = held.lesser(index, column as TextColumn, rows, of);
    for (const each of [index, index + 1]) for (const some of [lesser, firstValued]) replace(each, some);
  }
}

/** 1 for each row, or for each that has a value. */
export function ones(size: number, counted?: Column): Column {
  const column = new ExactColumn(dataType('int64'), [scratch.filled(Float64Array, size, 1)]);
  column.nulls = counted?.nulls;
  return column;
}

/** The columns of partial rows, and the role of each. */
export interface Shape {
  fields: readonly Field[];
  roles: readonly Role[];
  /** The places of those that are still needed once all the rows are combined. */
  needed: readonly number[];
}

export const combinePages = defineStep<Shape, BatchParcel>(
  import.meta.url,
  'aggregate.combine',
  ({ fields, roles }) => {
    const schemas = [new Schema(fields)];
    return {
      badRows: false,
      run: (batch, { deliver }) => deliver(sortedPage(combine(unpackBatch(schemas, batch)[0], roles))),
    };
  },
);
