// Infers a schema from a sample of objects, and checks later values against what the sample decided.

import { isDeepStrictEqual } from 'node:util';
import {
  type Column,
  columnFrom,
  type DataType,
  dataType,
  type Fault,
  type Field,
  isExact,
  type ReportFault,
  type Row,
  Schema,
  type Selection,
  typeName,
} from 'millrace/kernel';

/** The JavaScript types of values, each with the column type that it implies. A nested value is JSON text by now. */
const COLUMN_KINDS = {
  string: 'undeclared',
  number: 'float64',
  bigint: 'int64',
  boolean: 'boolean',
  Date: 'timestamp',
  Buffer: 'binary',
} as const;

type ValueType = keyof typeof COLUMN_KINDS;

/** What a sample decided. */
export interface Inference {
  schema: Schema;
  /** By column name, the JavaScript types in the sample. */
  valueTypes: ReadonlyMap<string, readonly ValueType[]>;
  /** The columns that have the type of the script's input column of the same name. */
  passedOn?: ReadonlySet<string>;
}

/** Returns undefined for NULL, and for a value that no column can hold. */
function getValueType(value: unknown): ValueType | undefined {
  if (typeof value === 'string') return 'string';
  if (typeof value === 'number') return 'number';
  if (typeof value === 'boolean') return 'boolean';
  if (typeof value === 'bigint') return 'bigint';
  if (value instanceof Date) return 'Date';
  return value instanceof Uint8Array ? 'Buffer' : undefined;
}

/** A column of strings, mixed values or only NULLs is undeclared text. */
export function inferSchema(sample: readonly Row[]): Inference {
  const valueTypes = new Map<string, ValueType[]>();
  for (const row of sample) {
    for (const [name, value] of Object.entries(row)) {
      const [types, type] = [valueTypes.getOrInsert(name, []), getValueType(value)];
      if (type && !types.includes(type)) types.push(type);
    }
  }
  const fields = Array.from(valueTypes, ([name, types]) => ({
    name,
    type: dataType(types.length === 1 ? COLUMN_KINDS[types[0]] : 'undeclared'),
  }));
  return { schema: new Schema(fields), valueTypes };
}

/** `onlyValue` is given if the column has had no other value, so that its type can be suggested. */
function formatRemedy(onlyValue?: unknown): string {
  const kind = COLUMN_KINDS[getValueType(onlyValue) ?? 'string'];
  const type = kind === 'undeclared' ? 'string' : kind;
  return `Declare all the columns with schema({ … }), and give this one a type that holds its values, such as '${type}?'.`;
}

function formatValue(value: unknown): string {
  if (value instanceof Date) return String(value.toJSON());
  return value instanceof Buffer ? `0x${value.toString('hex').toUpperCase()}` : String(value);
}

export function createNewKeyFault(column: string, value: unknown): Fault {
  const problem = 'this key was in none of the first rows, which gave the columns';
  return { column, value: formatValue(value), problem, remedy: formatRemedy(value) };
}

/** Replaces with NULL, and reports, each value whose JavaScript type contradicts `sampleTypes`. */
function rejectOtherTypes(values: unknown[], sampleTypes: readonly ValueType[], report: ReportFault): void {
  const usualType = sampleTypes.length === 1 ? sampleTypes[0] : 'string';
  for (let row = 0; row < values.length; row++) {
    const value = values[row];
    const type = getValueType(value);
    if (type === usualType || type === undefined || sampleTypes.includes(type)) continue;
    const sampled = sampleTypes.map((name) => `${name}s`).join(' and ') || 'NULLs';
    report(row, {
      value: formatValue(value),
      problem: `a ${type}, but the first rows, which gave the column its type, held only ${sampled}`,
      remedy: formatRemedy(sampleTypes.length === 0 ? value : undefined),
    });
    values[row] = null;
  }
}

const PLAIN_DECIMAL = /^-?(?:0|[1-9]\d*)(?:\.\d+)?$/;

/** Whether `column` holds `value` unchanged, given that storing it reported no rounding or truncation. */
function isStoredUnchanged(value: unknown, column: Column, row: number): boolean {
  const [stored, { type }] = [column.get(row), column];
  if (isDeepStrictEqual(value, stored)) return true;
  if (value instanceof Date) return type.kind === 'timestamp' || type.kind === 'timestamptz';
  if (!isExact(type)) return false;
  return typeof value === 'string' ? typeof stored === 'string' && PLAIN_DECIMAL.test(value) : stored !== null;
}

/** Makes one column of a buffer under an inferred schema. A value that contradicts it is reported, and becomes NULL. */
export function createInferredColumn(
  { name, type }: Field,
  { valueTypes, passedOn }: Inference,
  rows: Selection,
  values: unknown[],
  inputRows: readonly Row[],
  report: ReportFault,
): Column {
  const isPassedOn = passedOn?.has(name);
  if (!isPassedOn) rejectOtherTypes(values, valueTypes.get(name) ?? [], report);
  const changedRows = new Set<number>();
  const column = columnFrom(type, rows.length, rows, values, (row, fault) => {
    // A fault with no value is about the value itself, which no other type would hold either.
    if (fault.value === undefined) report(row, fault);
    else changedRows.add(row);
  });
  for (let row = 0; isPassedOn && row < values.length; row++) {
    const value = values[row];
    if (value !== inputRows[row][name] && getValueType(value) && !isStoredUnchanged(value, column, row))
      changedRows.add(row);
  }
  for (const row of changedRows) {
    report(row, createChangedValueFault(values[row], type));
    column.setNull(row);
  }
  return column;
}

function createChangedValueFault(value: unknown, type: DataType): Fault {
  return {
    value: formatValue(value),
    problem: `the first rows gave the column the type ${typeName(type)}, which does not hold this ${getValueType(value)} unchanged`,
    remedy: formatRemedy(),
  };
}
