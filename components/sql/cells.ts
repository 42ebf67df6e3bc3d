// What the dialects' encoders share. They run on the workers.

import {
  type Column,
  dataType,
  type ExactColumn,
  type ReportFault,
  rowsHolding,
  type Selection,
  scratch,
  TextColumn,
  unflagged,
} from 'millrace/kernel';

const BINARY = dataType('binary');
const TWO_TO_THE_32 = 2 ** 32;

/** Writes a row's cell at `at`, and returns where it ends, or -1 for NULL. */
export type WriteCell = (view: DataView, at: number, row: number) => number;

/** The cell of each row. `room` is the most bytes of all together, and `absent` is the cell of a NULL. */
export function cellsOf(
  values: Column,
  rows: Selection,
  room: number,
  absent: Uint8Array,
  write: WriteCell,
): TextColumn {
  const nullAt = scratch.load(absent);
  const [starts, ends] = [nullAt, nullAt + absent.length].map((address) =>
    scratch.filled(Int32Array, values.size, address),
  );
  const present = unflagged(rows, values.nulls);
  let at = scratch.allocate(room);
  const view = new DataView(scratch.bytes.buffer);
  for (let k = 0; k < present.length; k++) {
    const row = present[k];
    const end = write(view, at, row);
    if (end < 0) continue;
    starts[row] = at;
    ends[row] = end;
    at = end;
  }
  return new TextColumn(BINARY, starts, ends);
}

/** The same spans, but empty where they are NULL. */
export function withoutNulls(text: TextColumn, rows: Selection): TextColumn {
  const { nulls, starts } = text;
  if (!nulls) return text;
  const ends = scratch.array(Int32Array, text.size);
  for (let k = 0; k < rows.length; k++) ends[rows[k]] = nulls[rows[k]] ? starts[rows[k]] : text.ends[rows[k]];
  return new TextColumn(BINARY, starts, ends);
}

export function totalLength({ starts, ends }: TextColumn, rows: Selection): number {
  let total = 0;
  for (let k = 0; k < rows.length; k++) total += ends[rows[k]] - starts[rows[k]];
  return total;
}

/** Writes a whole number of up to 53 bits in eight bytes. */
export function setWhole(view: DataView, at: number, value: number, littleEndian: boolean): void {
  view.setInt32(at + (littleEndian ? 4 : 0), Math.floor(value / TWO_TO_THE_32), littleEndian);
  view.setUint32(at + (littleEndian ? 0 : 4), value >>> 0, littleEndian);
}

/** Writes the units of an exact number in eight bytes. */
export function setUnits(view: DataView, at: number, column: ExactColumn, row: number, littleEndian: boolean): void {
  if (Number.isNaN(column.values[row])) view.setBigInt64(at, column.units(row), littleEndian);
  else setWhole(view, at, column.values[row], littleEndian);
}

export function refuseNul(text: TextColumn, rows: Selection, report: ReportFault): void {
  const fault = {
    problem: 'the database cannot store the NUL character in text',
    remedy: 'Remove it, or use a binary column.',
  };
  for (const row of rowsHolding(text, unflagged(rows, text.nulls), 0, 0))
    report(row, { ...fault, value: text.text(row) });
}
