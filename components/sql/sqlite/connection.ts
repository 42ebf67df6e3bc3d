// One synchronous connection. It also runs in a child process, so it imports nothing of Millrace's at run time, and
// the arguments and results of its methods are structured-cloneable.

import type { DatabaseSync, SQLInputValue, StatementSync } from 'node:sqlite';
import type { Value } from 'millrace/kernel';
import type { Statement } from '../dialect.js';

export interface ReadLimits {
  /** The rows whose values give the type of a column that has none declared. */
  sampleRowCount: number;
  maxRowCount: number;
  maxLength: number;
  maxMilliseconds: number;
}

/** Rows as CSV records. */
export interface RecordBatch {
  bytes: Uint8Array;
  rowCount: number;
  isLast: boolean;
}

export interface ColumnDescription {
  name: string;
  declaredType: string | null;
  /** The distinct results of `typeof` for the sample's values that are not NULL. */
  valueTypes: string[];
}

const MAX_PREPARED_COUNT = 16;
const CHANGES_ROWS = /^(?:\s|--[^\n]*\n|\/\*.*?\*\/)*(?:INSERT|UPDATE|DELETE|REPLACE|WITH)/is;
const NEEDS_NO_QUOTES = /^[ \x2d-\x7f]{1,40}$/;
const ROWS_PER_CLOCK_CHECK = 1000;

export const isLockError = (error: unknown): boolean => /database is locked/.test(Object(error).message);

/** The driver binds every number as a REAL, which a TEXT column would store as "5.0". */
function toInputValue(value: Value): SQLInputValue {
  return typeof value === 'boolean' || Number.isSafeInteger(value) ? BigInt(value as number) : (value as SQLInputValue);
}

function toParameters(values: readonly Value[] = []): Record<string, SQLInputValue> {
  return Object.fromEntries(values.map((value, index) => [`:p${index + 1}`, toInputValue(value)]));
}

function formatField(value: unknown): string {
  if (typeof value === 'string') return NEEDS_NO_QUOTES.test(value) ? value : `"${value.replaceAll('"', '""')}"`;
  if (value === null) return '';
  return typeof value === 'object' ? `0x${(value as Uint8Array).toHex()}` : String(value);
}

function formatRecord(row: readonly unknown[]): string {
  let record = formatField(row[0]);
  for (let index = 1; index < row.length; index++) record += `,${formatField(row[index])}`;
  return `${record}\n`;
}

export class Connection {
  private readonly database: DatabaseSync;
  private readonly prepared = new Map<string, StatementSync>();
  private cursor: { sample: Iterator<unknown[]>; rest?: Iterator<unknown[]>; limits: ReadLimits } | undefined;

  constructor(path: string) {
    this.database = new (process.getBuiltinModule('node:sqlite').DatabaseSync)(path);
  }

  get inTransaction(): boolean {
    return this.database.isOpen && this.database.isTransaction;
  }

  /** A view or a trigger makes a plain SELECT or INSERT run arbitrary SQL. */
  hasViewOrTrigger(): boolean {
    return this.database.prepare("SELECT 1 FROM sqlite_schema WHERE type IN ('view', 'trigger')").get() !== undefined;
  }

  /** Runs `statements` in order. It returns early at a lock error after the first, so that a retry repeats none. */
  execute(statements: readonly Statement[]): { executedCount: number; changedRowCount: number } {
    const result = { executedCount: 0, changedRowCount: 0 };
    try {
      for (const { sql, values } of statements) {
        const { changes } = this.prepare(sql).run(toParameters(values));
        // After any other statement, `changes` is still that of the last one that changed rows.
        if (CHANGES_ROWS.test(sql)) result.changedRowCount += Number(changes);
        result.executedCount++;
      }
    } catch (error) {
      if (result.executedCount === 0 || !isLockError(error)) throw error;
    }
    return result;
  }

  startRead({ sql, values }: Statement, limits: ReadLimits): { columns: ColumnDescription[]; batch: RecordBatch } {
    const statement = this.prepare(sql);
    // The types of node:sqlite do not follow setReturnArrays.
    const rows = statement.iterate(toParameters(values)) as Iterator<unknown> as Iterator<unknown[]>;
    const sample: unknown[][] = [];
    for (let next = rows.next(); !next.done && sample.push(next.value) < limits.sampleRowCount;) next = rows.next();
    const columns = statement.columns().map(({ name, type }, index) => ({
      name,
      declaredType: type,
      valueTypes: type ? [] : [...new Set(sample.flatMap((row) => (row[index] === null ? [] : typeof row[index])))],
    }));
    this.cursor = { sample: sample.values(), rest: sample.length < limits.sampleRowCount ? undefined : rows, limits };
    return { columns, batch: this.readBatch() };
  }

  /** After the last batch it returns empty ones. */
  readBatch(): RecordBatch {
    const { cursor } = this;
    if (!cursor) return { bytes: new Uint8Array(), rowCount: 0, isLast: true };
    // It stays unset after an error, since another step would restart the statement.
    this.cursor = undefined;
    const { maxRowCount, maxLength, maxMilliseconds } = cursor.limits;
    const deadline = performance.now() + maxMilliseconds;
    let text = '';
    let rowCount = 0;
    do {
      const row = cursor.sample.next().value ?? cursor.rest?.next().value;
      if (!row) return { bytes: Buffer.from(text), rowCount, isLast: true };
      text += formatRecord(row);
    } while (
      ++rowCount < maxRowCount &&
      text.length < maxLength &&
      (rowCount % ROWS_PER_CLOCK_CHECK > 0 || performance.now() < deadline)
    );
    this.cursor = cursor;
    return { bytes: Buffer.from(text), rowCount, isLast: false };
  }

  /** Rolls back and closes. `recover` also rolls back a journal that a full disk or a killed process has left. */
  close(recover: boolean): void {
    try {
      if (this.inTransaction) this.database.exec('ROLLBACK');
      if (recover) this.database.exec('PRAGMA schema_version');
    } catch {}
    this.database.close();
  }

  private prepare(sql: string): StatementSync {
    const statement = this.prepared.get(sql) ?? this.database.prepare(sql, { readBigInts: true, returnArrays: true });
    if (sql.includes(':p1') && this.prepared.size < MAX_PREPARED_COUNT) this.prepared.set(sql, statement);
    return statement;
  }
}

/** The methods of `Connection` that a session calls. */
export type Operations = Pick<Connection, 'execute' | 'startRead' | 'readBatch' | 'close'>;

/** A `Connection` in this process or in another. Calls run in the order that they were made. */
export interface ConnectionHandle {
  readonly inTransaction: boolean;
  call<Name extends keyof Operations>(
    name: Name,
    ...args: Parameters<Operations[Name]>
  ): Promise<ReturnType<Operations[Name]>>;
  /** Rolls back and closes. If `isBroken`, a running statement is interrupted. */
  close(isBroken: boolean): Promise<void>;
}
