// From JavaScript values to columns.

import { isProgramError, thrownFault } from '../callback-errors.js';
import { type Fault, messageOf, type ReportFault } from '../errors.js';
import { blankColumn, type Column, type FixedColumn, TextColumn, TextWriter } from './columns/index.js';
import type { RowBuffer } from './row-buffer.js';
import type { Field } from './schema.js';
import type { Selection } from './selection.js';
import { parseColumn } from './text/parse.js';
import { parseType } from './type-names.js';
import { type DataType, familyOf, isText, rangeOf, UNDECLARED } from './types.js';

/** Thrown for a value that no column can hold, as opposed to an exception from the value's own getter or `toJSON`. */
class InvalidValueError extends RangeError {}

/** The text that a value is read from. A nested value is JSON. */
function textOf(value: unknown, type: DataType): string {
  if (typeof value === 'string') return value;
  if (value instanceof Date) {
    if (Number.isNaN(value.getTime())) throw new InvalidValueError('it is an invalid Date');
    const iso = value.toISOString().replace('T', ' ');
    return type.kind === 'timestamptz' ? iso : iso.replace(/(?:\.000)?Z$/, '');
  }
  if (value instanceof Uint8Array) return `0x${Buffer.from(value).toString('hex').toUpperCase()}`;
  if (value instanceof Promise) {
    value.catch(() => {});
    throw new TypeError('it is a promise, and only script and fanOut wait for one');
  }
  if (typeof value === 'function' || typeof value === 'symbol') throw new TypeError(`it is a ${typeof value}`);
  if (
    typeof value === 'number' &&
    !Number.isSafeInteger(value) &&
    Number.isInteger(value) &&
    familyOf(type) === 'integer'
  ) {
    throw new InvalidValueError('a number past 2^53 may have been rounded already, so it must be a bigint');
  }
  return typeof value === 'object' ? stringifyNested(value) : String(value);
}

/** The JSON of a nested value. Throws for a Map or a Set, whose entries `JSON.stringify` would drop. */
export function stringifyNested(value: unknown): string {
  const json = JSON.stringify(value);
  if (json?.includes('{}'))
    JSON.stringify(value, (_, member) => {
      if (!(member instanceof Map || member instanceof Set) || member.size === 0) return member;
      throw new TypeError('it holds a Map or a Set, which has no JSON form; convert it to an object or an array');
    });
  return json;
}

/** Stores values that are already what the type's lane holds. Gives up at the first that is not. */
function storeDirectly(type: DataType, size: number, rows: Selection, values: readonly unknown[]): Column | undefined {
  const integer = familyOf(type) === 'integer';
  if (!integer && type.kind !== 'float64' && type.kind !== 'boolean') return undefined;
  const { low, high } = rangeOf(type);
  const column = blankColumn<FixedColumn>(type, size);
  const [lane] = column.lanes;
  const expected = type.kind === 'boolean' ? 'boolean' : 'number';
  for (let k = 0; k < rows.length; k++) {
    const value = values[k];
    if (value === null || value === undefined) {
      column.setNull(rows[k]);
      continue;
    }
    if (typeof value !== expected && !(integer && typeof value === 'bigint')) return undefined;
    const number = Number(value);
    if (integer && !(Number.isInteger(number) && number >= low && number <= high)) return undefined;
    lane[rows[k]] = integer ? number + 0 : number;
  }
  return column;
}

function createStoreFault(thrown: unknown): Fault {
  const problem = `the value cannot be stored: ${messageOf(thrown)}`;
  const remedy = 'Correct the code that made it.';
  if (thrown instanceof InvalidValueError) return { problem, remedy };
  if (!isProgramError(thrown)) return { ...thrownFault(thrown), problem, remedy };
  return { ...thrownFault(thrown), problem, remedy: `${remedy} To reject the row, throw a plain Error there.` };
}

/** A column from one value for each of the rows. Whatever is not in the type's own form is read as its text. */
export function columnFrom(
  type: DataType,
  size: number,
  rows: Selection,
  values: readonly unknown[],
  report: ReportFault,
): Column {
  const direct = storeDirectly(type, size, rows, values);
  if (direct) return direct;
  const writer = new TextWriter(TextColumn.blank(UNDECLARED, size));
  for (let k = 0; k < rows.length; k++) {
    const value = values[k];
    if (value === null || value === undefined) {
      writer.column.setNull(rows[k]);
      continue;
    }
    try {
      const text = textOf(value, type);
      if (isText(type) && !text.isWellFormed()) throw new InvalidValueError('it holds half of a surrogate pair');
      writer.write(rows[k], text);
    } catch (thrown) {
      writer.column.setNull(rows[k]);
      report(rows[k], createStoreFault(thrown));
    }
  }
  return parseColumn(writer.column, rows, type, report);
}

/**
 * A new column for a buffer, with the value that `compute` gives for each row in play. A throw, or a value
 * that does not fit the type, is reported as that row's fault. A program error among them fails the run.
 */
export function computeColumn(
  buffer: RowBuffer,
  type: DataType | string,
  compute: (row: number) => unknown,
  report: ReportFault,
): Column {
  const { rows } = buffer;
  const values = new Array<unknown>(rows.length);
  for (let k = 0; k < rows.length; k++) {
    try {
      values[k] = compute(rows[k]);
    } catch (thrown) {
      report(rows[k], thrownFault(thrown));
    }
  }
  return columnFrom(typeof type === 'string' ? parseType(type) : type, buffer.size, rows, values, report);
}

/** Puts a column's name to the faults reported through it, unless they name another. */
export function inColumn(column: string, report: ReportFault): ReportFault {
  return (row, fault) => report(row, { ...fault, column: fault.column ?? column });
}

/** Reports the NULLs of a column whose field allows none. */
export function checkRequired(field: Field, column: Column, rows: Selection, report: ReportFault): void {
  if (!field.required || !column.nulls) return;
  const fault = {
    value: null,
    problem: 'a value is required',
    remedy: 'Fill it in, or allow NULL with a ? after the type.',
  };
  for (let k = 0; k < rows.length; k++) if (column.nulls[rows[k]]) report(rows[k], fault);
}
