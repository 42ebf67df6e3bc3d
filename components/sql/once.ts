// A job may be run again after it has committed. So each of its writes notes itself in a table, in its own
// transaction, and is left out if that note is there.

import { dataType, isInJob, type JobWrite, jobWrite, MillraceError } from 'millrace/kernel';
import type { Dialect } from './dialect.js';
import type { Lease } from './lease.js';
import { NAME_TYPE, ownTable } from './own-table.js';
import { bareWords, type SqlParams, textOfParams } from './statements.js';

const TABLE = { name: 'millrace_jobs' };
const FORMAT_VERSION = 1;
const COLUMNS = { job_id: NAME_TYPE, detail: NAME_TYPE, result: dataType('string'), written_at: NAME_TYPE };

export const CLEARS = /(?:^|[;\n])\s*(?:DELETE|TRUNCATE|DROP)\b/i;
const WRITES = /\b(?:INSERT|UPDATE|DELETE|MERGE|TRUNCATE|INTO|CREATE|DROP|ALTER|EXEC|EXECUTE|CALL|DO)\b/i;
/** What no transaction can hold. It is noted just afterwards. */
const STANDS_ALONE =
  /(?:^|[;\n])\s*(?:COMMIT|ROLLBACK|BEGIN(?:\s*;|\s+TRAN)|CALL|VACUUM|PRAGMA|\w+\s+(?:DATABASE|SYSTEM|TABLESPACE)|\w+\s+(?:UNIQUE\s+)?INDEX\s+CONCURRENTLY)/i;

export class Once {
  private constructor(
    private readonly write: JobWrite,
    /** It must be the same if the job is run again. */
    private readonly detail: string,
    private readonly standsAlone = false,
  ) {}

  /** `what` tells it from the other writes of its task. */
  static inJob(what: unknown): Once | undefined {
    const write = jobWrite(what);
    return write && new Once(write, '');
  }

  /** Leaving out a load after repeating the delete before it would lose rows, so a delete's values are only detail. */
  static ofStatement(sql: string, params: SqlParams | undefined, dialect: Dialect): Once | undefined {
    if (!isInJob() || !WRITES.test(sql) || !WRITES.test(bareWords(sql, dialect))) return undefined;
    const values = textOfParams(params);
    const write = jobWrite(CLEARS.test(sql) ? sql : [sql, values]);
    return write && new Once(write, write.digest(values), STANDS_ALONE.test(sql));
  }

  /** In an open transaction: waits for any other run of this write to end, and gives its result if one has committed. */
  async earlier(lease: Lease): Promise<{ result: unknown } | undefined> {
    const { claimName } = lease.dialect.sql;
    if (claimName) await lease.query(claimName, { name: `millrace job ${this.write.name}` });
    return this.noted(lease);
  }

  /** Its result, if it has committed by now. */
  async noted(lease: Lease): Promise<{ result: unknown } | undefined> {
    const { name, job } = this.write;
    const table = await lease.describe(TABLE);
    const [row] = table ? await lease.query(`SELECT * FROM ${table.sql} WHERE name = @name`, { name }) : [];
    if (!row) return undefined;
    if (Number(row.format_version) !== FORMAT_VERSION)
      throw new MillraceError(`The job ${job} was begun by a later Millrace. Upgrade this worker.`);
    if (row.detail !== this.detail) throw this.differs(lease);
    return { result: this.write.decode(row.result) };
  }

  differs({ name }: Lease): MillraceError {
    return new MillraceError(
      `The job ${this.write.job} is being run again, and has other input for a write that it had committed to ${name}. ` +
        'That write stands. Have the package choose its input by its parameters, or give each write a task named after its input.',
    );
  }

  /** Last in the write's own transaction. */
  async note(lease: Lease, result?: unknown): Promise<void> {
    const { name, job, encode } = this.write;
    await lease.execute(
      `INSERT INTO ${await ownTable(lease, TABLE, COLUMNS)} (name, format_version, ${Object.keys(COLUMNS).join(', ')})
       VALUES (@name, ${FORMAT_VERSION}, @job, @detail, @result, @at)`,
      { name, job, detail: this.detail, result: encode(result), at: new Date().toISOString() },
    );
  }

  digest(value: unknown): string {
    return this.write.digest(value);
  }

  undo(): void {
    this.write.undo();
  }

  /** Does some work on a session that has no transaction, unless it has been done. */
  async alone<T>(lease: Lease, work: () => Promise<T>): Promise<T> {
    await lease.begin();
    const earlier = await this.earlier(lease);
    if (earlier) return earlier.result as T;
    const result = await (this.standsAlone ? lease.outside(work) : work());
    await this.note(lease, result);
    await lease.commit();
    return result;
  }
}

/** Says so if a write fails. */
export function orUndone<T>(once: Once | undefined, writing: Promise<T>): Promise<T> {
  return once
    ? writing.catch((error) => {
        once.undo();
        throw error;
      })
    : writing;
}
