import { type Column, type FixedColumn, gatherColumn, joinText, sliceColumn, TextColumn } from './columns/index.js';
import type { Row, Value } from './schema.js';
import { scratch } from './scratch.js';
import { allRows, type Selection } from './selection.js';
import { formatColumn } from './text/format.js';
import { familyOf } from './types.js';

/** A string sliced from another keeps its parent alive, so parents stay small. */
const PARENT_BYTES = 4096;

/** An array that begins with NULLs need not change its form for numbers, which would slow every store into one. */
const blankValues = (length: number) => new Array<Value>(length).fill(null);

/** Decodes neighbouring values in one call and slices them apart, which is several times faster than one by one. */
function textValues({ bytes, starts, ends, nulls }: TextColumn, rows: Selection): Value[] {
  const values = blankValues(rows.length);
  for (let first = 0, next = 0; first < rows.length; first = next) {
    const base = starts[rows[first]];
    let end = ends[rows[first]];
    for (next = first + 1; next < rows.length && starts[rows[next]] === end && end - base < PARENT_BYTES; next++) {
      end = ends[rows[next]];
    }
    const parent = bytes.toString('utf8', base, end);
    const ascii = parent.length === end - base;
    for (let k = first, at = 0; k < next; k++) {
      const row = rows[k];
      const length = ascii ? ends[row] - starts[row] : utf16Length(bytes, starts[row], ends[row]);
      values[k] = nulls !== undefined && nulls[row] === 1 ? null : parent.slice(at, at + length);
      at += length;
    }
  }
  return values;
}

/** Inside a step, the values of a column may lie apart, as between the other fields of a file. */
function gatheredValues(column: TextColumn, rows: Selection): Value[] {
  const text = gatherColumn(column, rows);
  const all = allRows(rows.length);
  const together = new TextColumn(
    text.type,
    scratch.array(Int32Array, text.size),
    scratch.array(Int32Array, text.size),
    text.nulls,
  );
  joinText([{ text }], all, together);
  return textValues(together, all);
}

/** How many UTF-16 code units start with a byte, by its top four bits. */
const CODE_UNITS = Uint8Array.of(1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 1, 1, 1, 2);

function utf16Length(bytes: Uint8Array, start: number, end: number): number {
  let length = 0;
  for (let at = start; at < end; at++) length += CODE_UNITS[bytes[at] >> 4];
  return length;
}

/** Decimals, dates and times, written all at once. Of a finished buffer, only the stretch that they lie in is copied. */
function writtenValues(column: FixedColumn, selected: Selection): Value[] {
  const [first, rows] = [selected[0], scratch.array(Int32Array, selected.length)];
  for (let k = 0; k < rows.length; k++) rows[k] = selected[k] - first;
  return gatheredValues(formatColumn(sliceColumn(column, first, selected[rows.length - 1] + 1), rows), rows);
}

/** Fewer values than this are made sooner one at a time. */
const FEW_VALUES = 32;

/** The values of some rows of a column, as JavaScript sees them. */
export function columnValues(column: Column, rows: Selection): Value[] {
  if (column instanceof TextColumn && column.type.kind !== 'binary')
    return scratch.owns(column.bytes) ? scratch.scope(() => gatheredValues(column, rows)) : textValues(column, rows);
  const family = familyOf(column.type);
  if ((family === 'decimal' || family === 'temporal') && rows.length > FEW_VALUES)
    return scratch.scope(() => writtenValues(column as FixedColumn, rows));
  const values = blankValues(rows.length);
  for (let k = 0; k < rows.length; k++) values[k] = column.get(rows[k]);
  return values;
}

type Assemble = (count: number, columns: Value[][]) => Row[];

const assemblers = new Map<string, Assemble>();
const MOST_ASSEMBLERS = 256;

/**
 * A loop made for one set of names, so that each of its stores sees a single shape of object: five times
 * faster than a shared loop. Its source holds only positions. The names are passed in, as data.
 */
function assemblerFor(names: readonly string[]): Assemble {
  const key = JSON.stringify(names);
  let assemble = assemblers.get(key);
  if (!assemble) {
    if (assemblers.size === MOST_ASSEMBLERS) assemblers.clear();
    const each = (write: (index: number) => string) => names.map((_, index) => write(index)).join('');
    assemble = new Function(
      'names',
      'shape',
      `${each((index) => `const name${index} = names[${index}];`)}
      return (count, columns) => {
        const rows = new Array(count);
        for (let k = 0; k < count; k++) {
          const row = { ...shape };
          ${each((index) => `row[name${index}] = columns[${index}][k];`)}
          rows[k] = row;
        }
        return rows;
      };`,
    )(names, JSON.parse(JSON.stringify(Object.fromEntries(names.map((name) => [name, null]))))) as Assemble;
    assemblers.set(key, assemble);
  }
  return assemble;
}

/** Some rows of these columns as plain objects. */
export function rowObjects(names: readonly string[], columns: readonly Column[], rows: Selection): Row[] {
  return assemblerFor(names)(
    rows.length,
    columns.map((column) => columnValues(column, rows)),
  );
}
