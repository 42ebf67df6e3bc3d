import {
  type DataType,
  type Field,
  MillraceError,
  noteCommit,
  type Row,
  Schema,
  UnknownCommitError,
  UsageError,
} from 'millrace/kernel';
import { objectsOfRecords, uniqueNames } from '../csv/index.js';
import {
  DatabaseError,
  type Dialect,
  type ResultColumn,
  type Rowset,
  type Session,
  type Statement,
  type Table,
  type TableName,
} from './dialect.js';
import { type SqlParams, statementsOf } from './statements.js';

let savepoints = 0;

/** The columns of a result. Blank and repeated names are told apart as in a CSV header. */
export function schemaOf({ columns }: Pick<Rowset, 'columns'>, origin?: string): Schema {
  const names = uniqueNames(columns.map(({ name }) => name));
  return new Schema(
    columns.map(({ type }, index): Field => ({ name: names[index], type })),
    origin,
  );
}

/** The sole use of a session for a while. Inside a user's transaction it is `nested`, and its own is a savepoint. */
export class Lease {
  private state: 'idle' | 'open' | 'ended' = 'idle';
  private savepoint = '';
  private onlyReads = false;
  private work: Promise<unknown> | undefined;
  private released: Promise<void> | void = undefined;

  constructor(
    readonly dialect: Dialect,
    readonly name: string,
    readonly session: Session,
    readonly nested: boolean,
    private readonly giveBack: (broken: boolean) => Promise<void> | void,
  ) {}

  /** Has the session do something. Once the server has ended a transaction, later statements must not run outside it. */
  async use<T>(action: (session: Session) => Promise<T>): Promise<T> {
    if (this.state === 'ended') throw new MillraceError(`The connection to ${this.name} is no longer in use here.`);
    if ((this.nested || this.state === 'open') && !this.session.inTransaction)
      throw new MillraceError(`${this.name}: the transaction was ended by an earlier error, so nothing of it is kept.`);
    const work = action(this.session);
    this.work = work;
    try {
      return await work;
    } finally {
      if (this.work === work) this.work = undefined;
    }
  }

  run(statement: Statement | string): Promise<number> {
    return this.use((session) => session.execute(typeof statement === 'string' ? { sql: statement } : statement));
  }

  /** Runs `statements` in order, and returns how many rows they changed. */
  async runAll(statements: readonly Statement[]): Promise<number> {
    const { executeAll } = this.session;
    if (executeAll) return this.use((session) => executeAll.call(session, statements));
    let changed = 0;
    for (const statement of statements) changed += await this.run(statement);
    return changed;
  }

  async execute(sql: string, params?: SqlParams): Promise<number> {
    let changed = 0;
    for (const statement of statementsOf(sql, this.dialect, params)) changed += await this.run(statement);
    return changed;
  }

  /** The rows of a script's last batch. */
  async query(sql: string, params?: SqlParams): Promise<Row[]> {
    return (await this.resultOf(sql, params)).rows;
  }

  async resultOf(sql: string, params?: SqlParams): Promise<{ columns: ResultColumn[]; rows: Row[] }> {
    const statements = statementsOf(sql, this.dialect, params);
    const last = statements.pop();
    if (!last) throw new UsageError('The query is empty.');
    for (const statement of statements) await this.run(statement);
    return this.rowsOf(last);
  }

  /** The whole result of a statement. With a type, every column is read as that. */
  rowsOf(statement: Statement, type?: DataType): Promise<{ columns: ResultColumn[]; rows: Row[] }> {
    return this.use(async (session) => {
      const { columns, records } = await session.read(statement, false);
      const all = [];
      // Read to its end first, so that a bad value leaves the session free.
      for await (const some of records) all.push(some);
      const schema = schemaOf({ columns: columns.map((column) => ({ ...column, type: type ?? column.type })) });
      return { columns, rows: objectsOfRecords(`The query on ${this.name}`, schema, all) };
    });
  }

  describe(table: TableName): Promise<Table | undefined> {
    return this.dialect.describe(this, table, this.session);
  }

  /** Where there is no such table, no other transaction of Millrace's will create it until this one has ended. */
  async describeOrClaim(table: TableName): Promise<Table | undefined> {
    const { claimName } = this.dialect.sql;
    const found = await this.describe(table);
    if (found || !claimName) return found;
    await this.query(claimName, { name: `millrace ${table.name.toLowerCase()}` });
    return this.describe(table);
  }

  /** `snapshot` is the statement that begins a transaction for reading. */
  async begin(snapshot?: string): Promise<void> {
    this.onlyReads = snapshot !== undefined;
    this.savepoint = `millrace_${++savepoints}`;
    await this.run(this.nested ? this.dialect.sql.savepoint(this.savepoint) : (snapshot ?? this.dialect.sql.begin));
    this.state = 'open';
  }

  /** Runs some work under a savepoint. If the server refuses a row, undoes the work and returns that error. */
  async attempt(work: () => Promise<unknown>): Promise<DatabaseError | undefined> {
    const name = `millrace_${++savepoints}`;
    const { savepoint, rollBackTo, release } = this.dialect.sql;
    await this.run(savepoint(name));
    const refusal = await work().then(
      () => undefined,
      async (error) => {
        if (!(error instanceof DatabaseError && error.refusesRow) || this.state === 'ended') throw error;
        await this.session.execute({ sql: rollBackTo(name) }).catch(() => Promise.reject(error));
        return error;
      },
    );
    if (release) await this.run(release(name));
    return refusal;
  }

  /** Gives up its own transaction for some work, and then begins another. */
  async outside<T>(work: () => Promise<T>): Promise<T> {
    await this.run('ROLLBACK');
    this.state = 'idle';
    const result = await work();
    await this.begin();
    return result;
  }

  /** Commits, if it has begun a transaction, and ends the lease. */
  async commit(): Promise<void> {
    const sql = this.nested ? this.dialect.sql.release?.(this.savepoint) : 'COMMIT';
    if (this.state !== 'idle')
      await this.use(async (session) => sql && session.execute({ sql }).catch((error) => this.failCommit(error)));
    if (this.state === 'open' && !this.nested && !this.onlyReads) noteCommit();
    if (this.state === 'open') this.state = 'idle';
    await this.end();
  }

  /** A server that still answers has refused the commit. One that does not may have made it. */
  private async failCommit(cause: unknown): Promise<never> {
    if (!this.nested && !this.onlyReads)
      await this.session.execute({ sql: 'SELECT 1' }).catch(() => {
        throw new UnknownCommitError(
          `${this.name}: the connection was lost during the commit, so it has all of the changes or none. Look which before you run this again.`,
          { cause },
        );
      });
    throw cause;
  }

  /** Ends the lease, and rolls back what is not committed. A statement under way is stopped, unless that would end a user's transaction. */
  async end(stop = false): Promise<void> {
    const { state, session, nested } = this;
    // An abort listener cannot await this, so the clean-up that follows it does.
    if (state === 'ended') return this.released;
    this.state = 'ended';
    let broken = !nested && (stop || this.work !== undefined);
    if (!broken) await this.work?.catch(() => {});
    if (!broken && state === 'open') {
      const { rollBackTo, release } = this.dialect.sql;
      const statements = nested ? [rollBackTo(this.savepoint), release?.(this.savepoint)] : ['ROLLBACK'];
      try {
        for (const sql of statements) if (sql) await session.execute({ sql });
      } catch {
        broken = true;
      }
    }
    this.released = this.giveBack(broken);
    await this.released;
  }
}

/** Waits for a promise, but no longer than until a signal aborts. */
export async function untilAborted<T>(promise: Promise<T>, signal: AbortSignal): Promise<T> {
  let abort = () => {};
  const aborted = new Promise<never>((_, reject) => {
    abort = () => reject(signal.reason);
  });
  if (signal.aborted) abort();
  signal.addEventListener('abort', abort);
  try {
    return await Promise.race([aborted, promise]);
  } finally {
    signal.removeEventListener('abort', abort);
  }
}
