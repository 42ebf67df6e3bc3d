import { inCurrentTask, noteClearing, provisionally, type Row, UsageError } from 'millrace/kernel';
import type { Dialect, Pool, Purpose, SessionUse } from './dialect.js';
import { Lease, schemaOf, untilAborted } from './lease.js';
import { CLEARS, Once, orUndone } from './once.js';
import type { SqlParams } from './statements.js';
import { Turns } from './turns.js';

type LeaseOptions = Pick<SessionUse, 'mayRunLong'>;

/** What components need of a database. It is kept apart so that printing a Database shows no secret. */
export class Access {
  /** It has had a session. */
  reached = false;
  private readonly turns = new Turns();
  private ended = false;

  constructor(
    readonly dialect: Dialect,
    readonly pool: Pool,
    /** For a user's transaction, the lease that it runs on. */
    readonly within?: Lease,
  ) {}

  async lease(purpose: Purpose, signal?: AbortSignal, options?: LeaseOptions): Promise<Lease> {
    signal?.throwIfAborted();
    const leasing = this.within
      ? this.leaseWithin(this.within)
      : this.leaseFromPool(purpose, { ...options, isCancellable: signal !== undefined });
    if (!signal) return leasing;
    return untilAborted(leasing, signal).catch((error) => {
      leasing.then(
        (late) => late.end(),
        () => {},
      );
      throw error;
    });
  }

  /** Has a session for as long as some work takes. A signal stops it. */
  async use<T>(
    purpose: Purpose,
    work: (lease: Lease) => Promise<T>,
    signal?: AbortSignal,
    options?: LeaseOptions,
  ): Promise<T> {
    const lease = await this.lease(purpose, signal, options);
    try {
      return await (signal ? untilAborted(work(lease), signal) : work(lease));
    } finally {
      await lease.end();
    }
  }

  /** Waits for what was begun on a user's transaction, and lets nothing more begin. */
  async end(): Promise<void> {
    const done = await this.turns.take();
    this.ended = true;
    done();
  }

  private async leaseFromPool(purpose: Purpose, use: SessionUse): Promise<Lease> {
    const session = await this.pool.acquire(purpose, use);
    this.reached = true;
    return new Lease(this.dialect, this.pool.name, session, false, (broken) => session.release(broken));
  }

  private async leaseWithin({ session }: Lease): Promise<Lease> {
    const done = await this.turns.take();
    if (!this.ended) return new Lease(this.dialect, this.pool.name, session, true, done);
    done();
    throw new UsageError('This transaction has ended. Await all work on it inside the function that it was given to.');
  }
}

const accesses = new WeakMap<object, Access>();

export function accessTo(database: Database, user: string): Access {
  const access = accesses.get(database);
  if (!access) throw new UsageError(`${user} takes a database from connect(): ${user}(connect(url), …).`);
  return access;
}

/** Has a session for some work, which the calling task waits for and can cancel. */
function inTask<T>(
  access: Access,
  sql: string,
  params: SqlParams | undefined,
  work: (lease: Lease) => Promise<T>,
): Promise<T> {
  const once = access.within ? undefined : Once.ofStatement(sql, params, access.dialect);
  const guarded = once ? (lease: Lease) => once.alone(lease, () => work(lease)) : work;
  return inCurrentTask((signal) => orUndone(once, access.use('write', guarded, signal, { mayRunLong: true })));
}

/** As `query`, with the names of the columns in order, which the keys of an object need not be. */
export async function queryInOrder(
  database: Database,
  sql: string,
  params?: SqlParams,
): Promise<{ columns: string[]; rows: Row[] }> {
  const result = await inTask(accessTo(database, 'query'), sql, params, (lease) => lease.resultOf(sql, params));
  return { columns: schemaOf(result).names, rows: result.rows };
}

/** A database, or a transaction on one. Values come as JavaScript sees Millrace's types, so none is rounded. */
export class Database {
  /** Its name in messages, which holds no password. */
  readonly name: string;
  /** `postgres`, `mssql` or `sqlite`. */
  readonly kind: string;

  constructor(dialect: Dialect, pool: Pool, within?: Lease) {
    this.name = pool.name;
    this.kind = dialect.name;
    accesses.set(this, new Access(dialect, pool, within));
  }

  /**
   * All the rows of a query.
   *
   * @example await db.query('SELECT name FROM etl_tables WHERE group_id = @group', { group: 3 })
   */
  query<R = Row>(sql: string, params?: SqlParams): Promise<R[]> {
    return inTask(accessTo(this, 'query'), sql, params, (lease) => lease.query(sql, params) as Promise<R[]>);
  }

  /** Runs statements, or a script of batches with GO between them. Returns how many rows they changed. */
  execute(sql: string, params?: SqlParams): Promise<number> {
    if (CLEARS.test(sql)) noteClearing();
    return inTask(accessTo(this, 'execute'), sql, params, (lease) => lease.execute(sql, params));
  }

  /**
   * Commits what a function does on the database that it is given, flows included, or rolls it back if it throws.
   *
   * @example await db.transaction(async (tx) => { await loadDimension(tx); await loadFacts(tx); })
   */
  transaction<T>(work: (transaction: Database) => Promise<T> | T): Promise<T> {
    const access = accessTo(this, 'transaction');
    const once = access.within ? undefined : Once.inJob('transaction');
    const run = (signal?: AbortSignal) =>
      provisionally(async (whole) => {
        const lease = await access.lease('write', signal, { mayRunLong: true });
        try {
          const begun = lease.begin().then(() => once?.earlier(lease));
          const earlier = await (signal ? untilAborted(begun, signal) : begun);
          if (earlier) return earlier.result as T;
          const transaction = new Database(access.dialect, access.pool, lease);
          // A statement under way is stopped, or the function would go on waiting for it.
          const stop = () => lease.end(true);
          signal?.addEventListener('abort', stop);
          const result = await whole(() => work(transaction)).finally(async () => {
            await accessTo(transaction, 'transaction').end();
            signal?.removeEventListener('abort', stop);
          });
          await once?.note(lease, result);
          await lease.commit();
          return result;
        } finally {
          await lease.end();
        }
      });
    return inCurrentTask((signal) => orUndone(once, run(signal)));
  }

  /** Closes its connections now. A pool that was given to `connect` is left open. */
  async close(): Promise<void> {
    const { pool, within } = accessTo(this, 'close');
    if (!within) await pool.close();
  }
}
