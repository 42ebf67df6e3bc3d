// What becomes of the rows that a step reports, on the thread where the step ran.

import type { RowBuffer } from '../buffer/row-buffer.js';
import type { Field, Schema } from '../buffer/schema.js';
import { flagsOf, unflagged } from '../buffer/selection.js';
import { INT64, STRING } from '../buffer/types.js';
import { columnFrom } from '../buffer/values.js';
import type { BadRow, Fault } from '../errors.js';

/** `port` is the component's `error` output, and `rejects` the run's. */
export type Fate = 'fail' | 'ignore' | 'port' | 'rejects';

export interface Fates {
  error: Fate;
  truncation: Fate;
  ignoresRounding?: boolean;
}

/** A bad row on its way to the run's rejects. */
export interface RejectedRow extends BadRow {
  /** Its columns as a JSON object of their texts. */
  row: string;
}

/** Rejected rows as bytes. A file may hold millions, which as objects would fill the heap on their way. */
export interface RejectedBatch {
  count: number;
  json: Uint8Array;
}

/** The rows for which one of a step's callbacks threw. */
export interface CallbackThrows {
  count: number;
  lastRow: BadRow;
}

const BATCH_ROWS = 1024;

export function rowsIn({ json }: Pick<RejectedBatch, 'json'>): RejectedRow[] {
  return JSON.parse(new TextDecoder().decode(json));
}

const ERROR_FIELDS: Field[] = [
  { name: 'error_source', type: STRING },
  { name: 'error_line', type: INT64 },
  { name: 'error_column', type: STRING },
  { name: 'error_value', type: STRING },
  { name: 'error_problem', type: STRING },
  { name: 'error_remedy', type: STRING },
];

/** The columns of an `error` port: those of the rows, then the fault's, renamed if a name is taken. */
export function errorSchema(rows: Schema): Schema {
  const added = ERROR_FIELDS.map((field) => {
    let name = field.name;
    for (let count = 2; rows.find(name) >= 0; count++) name = `${field.name}_${count}`;
    return { ...field, name };
  });
  return rows.withFields([...rows.fields.map(({ name, type }) => ({ name, type })), ...added]);
}

/** The faults that one step found in one buffer. */
export class BadRows {
  ignored = 0;
  private readonly faults = new Map<number, Fault>();
  private readonly ignoredRows = new Set<number>();
  /** By callback, the rows for which it threw, whatever their fate. */
  private readonly thrownFaults = new Map<string, Map<number, Fault>>();
  /** The first row that fails the run. It and the rows after it go nowhere. */
  private firstFailing = Number.POSITIVE_INFINITY;

  constructor(private readonly fates: Fates) {}

  report(row: number, fault: Fault): void {
    if (fault.truncation && fault.rounding && this.fates.ignoresRounding) return;
    // A later function of the step still gets a bad row, with NULL in place of the bad value, and need not handle it.
    if (fault.isProgramError && this.faults.has(row)) return;
    if (fault.callback !== undefined)
      this.thrownFaults.getOrInsertComputed(fault.callback || (fault.column ?? ''), () => new Map()).set(row, fault);
    const fate = fault.isProgramError ? 'fail' : fault.truncation ? this.fates.truncation : this.fates.error;
    if (fate === 'ignore') {
      this.ignored = this.ignoredRows.add(row).size;
    } else if (fate === 'fail' && row < this.firstFailing) {
      this.firstFailing = row;
      this.faults.set(row, fault);
    } else if (!this.faults.has(row)) this.faults.set(row, fault);
  }

  remove(buffer: RowBuffer): RowBuffer {
    if (this.faults.size === 0) return buffer;
    const bad = flagsOf(buffer.size, Int32Array.from(this.faults.keys()));
    return buffer.narrow(unflagged(buffer.rows, bad.fill(1, Math.min(this.firstFailing, buffer.size))));
  }

  failure(buffer: RowBuffer): BadRow | undefined {
    return this.faults.has(this.firstFailing) ? this.describe(buffer, this.firstFailing) : undefined;
  }

  countThrows(buffer: RowBuffer): Map<string, CallbackThrows> | undefined {
    if (this.thrownFaults.size === 0) return undefined;
    return new Map(
      this.thrownFaults.entries().map(([callback, faults]) => {
        const row = faults.keys().reduce((a, b) => Math.max(a, b));
        return [callback, { count: faults.size, lastRow: this.describe(buffer, row, faults.get(row)) }];
      }),
    );
  }

  /** The redirected rows, for the `error` port. */
  errorRows(buffer: RowBuffer, schema: Schema): RowBuffer {
    const rows = Int32Array.from(this.redirected());
    const described = Array.from(rows, (row) => this.describe(buffer, row));
    const details = (['source', 'line', 'column', 'value', 'problem', 'remedy'] as const).map((key, index) => {
      const values = described.map((row) => (typeof row[key] === 'string' ? row[key].toWellFormed() : row[key]));
      return columnFrom(ERROR_FIELDS[index].type, buffer.size, rows, values, () => {});
    });
    return buffer.withColumns(schema, [...buffer.columns, ...details]).narrow(rows);
  }

  /** The redirected rows, for the run's rejects. */
  rejectedRows(buffer: RowBuffer): RejectedBatch[] {
    const rows = this.redirected();
    // Written by hand because an object would put names such as 2024 first.
    const keys = rows.length > 0 ? buffer.schema.names.map((name) => `${JSON.stringify(name)}:`) : [];
    const rejected = (row: number): RejectedRow => {
      const { source, unit, line, column, value, problem, remedy } = this.describe(buffer, row);
      const pairs = keys.map((key, index) => key + JSON.stringify(buffer.column(index).text(row)));
      return { source, unit, line, column, value, problem, remedy, row: `{${pairs.join(',')}}` };
    };
    const batches: RejectedBatch[] = [];
    for (let first = 0; first < rows.length; first += BATCH_ROWS) {
      const batch = rows.slice(first, first + BATCH_ROWS).map(rejected);
      batches.push({ count: batch.length, json: Buffer.from(JSON.stringify(batch)) });
    }
    return batches;
  }

  private redirected(): number[] {
    return [...this.faults.keys()].filter((row) => row < this.firstFailing).sort((a, b) => a - b);
  }

  private describe(buffer: RowBuffer, row: number, fault = this.faults.get(row) as Fault): BadRow {
    const { problem, remedy, column, value, isProgramError, cause, serializedCause, linesDown = 0 } = fault;
    const { source, unit, line } = buffer.placeOf(row);
    return {
      source,
      unit,
      line: line + linesDown,
      column,
      value,
      problem,
      remedy,
      isProgramError,
      cause,
      serializedCause,
    };
  }
}
