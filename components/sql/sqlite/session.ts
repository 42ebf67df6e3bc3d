// The driver is synchronous, so it is never left to wait for a lock: this thread may be the one that must give it up.

import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { setImmediate, setTimeout } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import {
  Block,
  BUFFER_BYTES,
  breathe,
  Channel,
  copyBytes,
  dataType,
  LINGER_MILLISECONDS,
  MillraceError,
  messageOf,
  realPath,
  SAMPLE_ROWS,
  settings,
} from 'millrace/kernel';
import type { Records } from '../../csv/index.js';
import {
  DatabaseError,
  type Pool,
  type ResultColumn,
  type Rowset,
  type Session,
  type Statement,
  type TableColumn,
} from '../dialect.js';
import { Turns } from '../turns.js';
import { quote } from './catalogue.js';
import { type ColumnDescription, type ConnectionHandle, isLockError, type RecordBatch } from './connection.js';
import { openConnection } from './open-connection.js';
import { columnOf } from './types.js';

export const BEGIN_WRITING = 'BEGIN IMMEDIATE';
const LOCK_SECONDS = 60;
/** A lock that this process holds is surely being used. */
const OWN_LOCK_SECONDS = 600;
const READ_AHEAD_BATCH_COUNT = 3;

/** By file, its sessions in this process, and their turns to write. */
const files = new Map<string, { sessions: number; writing: Turns }>();

const REMEDIES: [RegExp, string][] = [
  [/unable to open/, 'Check the path, and who owns the file and its folder.'],
  [/is locked/, 'Another connection has held its lock for too long.'],
  [/disk is full|disk I\/O/, 'Check the space on its disk, and on that of temporary files (TMPDIR).'],
];

function explain(name: string, error: unknown): DatabaseError {
  const { errcode, code } = error as { errcode?: number; code?: string };
  const problem = messageOf(error);
  const remedy = REMEDIES.find(([words]) => words.test(problem))?.[1];
  // The low byte of the code is 19 for a constraint and 20 for a mismatch.
  return new DatabaseError(name, problem, errcode ?? code, [19, 20].includes((errcode ?? 0) & 255), remedy);
}

/** A column with no declared type gets that of its first values. */
function toResultColumn({ name, declaredType, valueTypes }: ColumnDescription): ResultColumn {
  if (declaredType) return columnOf(name, declaredType);
  const kinds = { bigint: 'int64', number: 'float64', object: 'binary' } as const;
  const kind = valueTypes.length === 1 ? kinds[valueTypes[0] as keyof typeof kinds] : undefined;
  return { name, sqlType: '', type: dataType(kind ?? 'undeclared') };
}

function toRecords({ bytes, rowCount }: RecordBatch): Records {
  const block = Block.take(bytes.length);
  copyBytes(bytes, block.bytes);
  return { bytes: block.bytes.subarray(0, bytes.length), count: rowCount, block };
}

class SqliteSession implements Session {
  private readonly file;
  private endTurn: (() => void) | undefined;
  private closed = false;

  constructor(
    private readonly name: string,
    private readonly path: string,
    private readonly connection: ConnectionHandle,
  ) {
    this.file = files.get(path) ?? { sessions: 0, writing: new Turns() };
    files.set(path, this.file);
    this.file.sessions++;
  }

  get inTransaction(): boolean {
    return !this.closed && this.connection.inTransaction;
  }

  async execute(statement: Statement): Promise<number> {
    if (statement.sql === BEGIN_WRITING) this.endTurn = await this.file.writing.take();
    if (this.closed) this.endTurn?.();
    return this.executeAll([statement]);
  }

  async executeAll(statements: readonly Statement[]): Promise<number> {
    let total = 0;
    for (let remaining = statements; remaining.length > 0;) {
      const { executedCount, changedRowCount } = await this.whenFree(() => this.connection.call('execute', remaining));
      remaining = remaining.slice(executedCount);
      total += changedRowCount;
    }
    return total;
  }

  async read(statement: Statement): Promise<Rowset> {
    const limits = {
      sampleRowCount: SAMPLE_ROWS,
      maxRowCount: settings.bufferRows,
      maxLength: BUFFER_BYTES,
      maxMilliseconds: LINGER_MILLISECONDS,
    };
    const { columns, batch } = await this.whenFree(() => this.connection.call('startRead', statement, limits));
    const records = new Channel<Records>();
    this.sendBatches(batch, records).then(
      () => records.end(),
      (error) => records.fail(explain(this.name, error)),
    );
    return { columns: columns.map(toResultColumn), records };
  }

  async load(table: string, columns: readonly TableColumn[], records: readonly Uint8Array[]): Promise<void> {
    const values = columns.map(({ type }, index) =>
      type.kind === 'binary' ? `unhex(substr(value ->> ${index}, 3))` : `value ->> ${index}`,
    );
    const sql = `INSERT INTO ${table} (${columns.map(({ name }) => quote(name))}) SELECT ${values} FROM jsonb_each(CAST(:p1 AS TEXT))`;
    for (const some of records) {
      // The comma after the last record becomes the end of the array.
      const json = Buffer.concat([Buffer.from('['), some]).fill(']', some.length);
      await this.execute({ sql, values: [json] });
      await setImmediate();
    }
  }

  async release(broken: boolean): Promise<void> {
    this.closed = true;
    await this.connection.close(broken);
    this.endTurn?.();
    if (--this.file.sessions === 0) files.delete(this.path);
  }

  private async sendBatches(first: RecordBatch, records: Channel<Records>): Promise<void> {
    const requestBatch = async () => {
      await setImmediate();
      this.assertOpen();
      return this.connection.call('readBatch');
    };
    // With two requests pending, a child process goes on reading while this thread is busy.
    const requests: Promise<RecordBatch>[] = [];
    for (let batch = first; ; batch = await (requests.shift() as Promise<RecordBatch>)) {
      while (!batch.isLast && requests.length < 2) {
        requests.push(requestBatch());
        requests.at(-1)?.catch(() => {});
      }
      if (batch.rowCount > 0) await records.send(toRecords(batch), READ_AHEAD_BATCH_COUNT);
      if (batch.isLast) break;
    }
    // A request that was sent later would read from the session's next statement.
    await Promise.all(requests);
  }

  /** After `release`, the connection's process may be serving another session. */
  private assertOpen(): void {
    if (this.closed) throw new Error('the session was closed');
  }

  private async whenFree<T>(action: () => Promise<T>): Promise<T> {
    await breathe();
    for (let pause = 1, started = performance.now(); ; pause = Math.min(2 * pause, 50)) {
      try {
        this.assertOpen();
        return await action();
      } catch (error) {
        const limit = 1000 * (this.file.sessions > 1 ? OWN_LOCK_SECONDS : LOCK_SECONDS);
        if (!isLockError(error) || performance.now() - started > limit)
          throw error instanceof MillraceError ? error : explain(this.name, error);
      }
      await setTimeout(pause);
    }
  }
}

let temporaryDirectory: string | undefined;
let temporaryFileCount = 0;

/** Each session needs a connection of its own, so a database "in memory" is a temporary file. */
function temporaryFile(): string {
  if (!temporaryDirectory) {
    const directory = mkdtempSync(join(tmpdir(), 'millrace-'));
    process.once('exit', () => rmSync(directory, { recursive: true, force: true }));
    temporaryDirectory = directory;
  }
  return join(temporaryDirectory, `memory-${++temporaryFileCount}.db`);
}

export function openFile(address: string): Pool {
  const name = address.startsWith('file:') ? fileURLToPath(address) : address.replace(/^sqlite:(?:\/\/)?/i, '');
  const given = name === ':memory:' ? temporaryFile() : resolve(name);
  const path = existsSync(join(given, '..')) ? realPath(given) : given;
  return {
    name,
    identity: path,
    file: { path, exists: () => existsSync(path) },
    async acquire(purpose, use) {
      if (purpose === 'read' && !existsSync(path))
        throw new MillraceError(`Cannot read ${name}: there is no such file. Check the path.`);
      try {
        return new SqliteSession(name, path, await openConnection(path, use));
      } catch (error) {
        throw explain(name, error);
      }
    },
    async close() {},
  };
}
