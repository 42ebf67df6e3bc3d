// From plain objects to row buffers.

import {
  allRows,
  checkRequired,
  columnFrom,
  dataType,
  type Fault,
  inColumn,
  lazyColumn,
  type Origin,
  type Row,
  RowBuffer,
  type Schema,
  type StepContext,
  stringifyNested,
} from 'millrace/kernel';
import { createInferredColumn, createNewKeyFault, type Inference } from './object-schema.js';

const UNDECLARED = dataType('undeclared');

/** Stands in for an object whose getter threw. */
export class UnreadableRow {
  constructor(readonly fault: Fault) {}
}

export function isRow(value: unknown): value is Row {
  return (
    typeof value === 'object' &&
    value !== null &&
    !Array.isArray(value) &&
    !ArrayBuffer.isView(value) &&
    !(value instanceof Map) &&
    !(value instanceof UnreadableRow)
  );
}

function copyOf(value: unknown): unknown {
  if (typeof value !== 'object' || value === null || value instanceof Promise) return value;
  if (value instanceof Date) return new Date(value);
  if (value instanceof Uint8Array) return Buffer.from(value);
  try {
    return stringifyNested(value);
  } catch (error) {
    // The error is thrown again when the column is made, where it becomes that row's fault.
    return {
      toJSON() {
        throw error;
      },
    };
  }
}

/** A row as it is now. It waits for its buffer, and its maker may meanwhile change it and send it again. */
export function snapshot(row: unknown, names: readonly string[] = []): unknown {
  if (!isRow(row) || row instanceof RowBuffer) return row;
  const copy = { ...row };
  // A class may give its columns by getters.
  if (row.constructor !== Object) for (const name of names) if (!(name in Object.prototype)) copy[name] = row[name];
  for (const name in copy) if (typeof copy[name] === 'object') copy[name] = copyOf(copy[name]);
  return copy;
}

/** The same columns as text, which is how objects that do not fit their schema are shown. */
export function asText(schema: Schema): Schema {
  return schema.withFields(schema.fields.map(({ name }) => ({ name, type: UNDECLARED })));
}

/** One column of some objects. */
export function valuesOf(objects: readonly Row[], name: string): unknown[] {
  // A row with no key "constructor" must not get Object's.
  const inherited = name in Object.prototype;
  const values = new Array(objects.length).fill(undefined);
  for (let k = 0; k < objects.length; k++)
    if (!inherited || Object.hasOwn(objects[k], name)) values[k] = objects[k][name];
  return values;
}

/**
 * Makes a buffer of objects inside a step. Given the `inference` that `schema` came from, a key or a value that
 * contradicts it is a fault. `inputRows` has a script's input row for each object.
 */
export function bufferFrom(
  objects: readonly unknown[],
  schema: Schema,
  inference: Inference | undefined,
  origin: Origin,
  context: StepContext,
  inputRows: readonly Row[] = [],
): RowBuffer {
  const size = objects.length;
  const rows = allRows(size);
  const [inOrder, names] = [schema.names, new Set(schema.names)];
  const checked = objects.map((object, row): Row => {
    if (!isRow(object)) {
      const fault = { problem: 'not an object of columns', remedy: 'Give each row as { column: value }.' };
      context.report(row, object instanceof UnreadableRow ? object.fault : { ...fault, value: String(object) });
      return {};
    }
    if (inference) {
      let place = 0;
      for (const key in object) {
        if (key === inOrder[place++] || names.has(key) || object[key] === undefined || object[key] === null) continue;
        context.report(row, createNewKeyFault(key, object[key]));
      }
    }
    return object;
  });
  const texts = schema.names.map((name) =>
    lazyColumn(() => columnFrom(UNDECLARED, size, rows, valuesOf(checked, name), () => {})),
  );
  const raw = new RowBuffer(asText(schema), texts, rows, origin);
  context.reportOn(raw);
  const columns = schema.fields.map((field) => {
    const [values, report] = [valuesOf(checked, field.name), inColumn(field.name, context.report)];
    const column = inference
      ? createInferredColumn(field, inference, rows, values, inputRows, report)
      : columnFrom(field.type, size, rows, values, report);
    checkRequired(field, column, rows, report);
    return column;
  });
  return raw.withColumns(schema, columns);
}
