// What one run does in one database: one transaction, and the order in which its writers have it.

import { type Flow, MillraceError, type Schema, UsageError, warnInTask } from 'millrace/kernel';
import type { Access } from './database.js';
import type { Table } from './dialect.js';
import { type Lease, untilAborted } from './lease.js';
import { Once } from './once.js';

export interface Writer {
  /** Its table's name as it was given. */
  name: string;
  /** That table, if it is there. */
  table: Promise<Table | undefined>;
  /** Its table is to be emptied first. */
  replaces?: boolean;
  /** It takes its input for all the rows that there are. */
  needsAllRows?: boolean;
  /** It inserts each buffer with a statement of its own. */
  insertsByBuffer?: boolean;
  dryRun?: boolean;
}

interface Reader {
  run: object;
  ended: PromiseWithResolvers<void>;
}

/** By database, the sources of the whole process that are reading it. A plain pipeline has no run to tell its destination of them. */
const readers = new Map<string, Set<Reader>>();
const runsThatRead = new WeakSet<object>();
const units = new WeakMap<object, Map<unknown, Unit>>();

const runOf = (flow: Flow): object => flow.run ?? flow;

/** Notes that a source reads a database, until what this returns is called. */
export function noteReader(flow: Flow, { pool }: Access): () => void {
  const reader = { run: runOf(flow), ended: Promise.withResolvers<void>() };
  runsThatRead.add(reader.run);
  const open = readers.getOrInsert(pool.identity, new Set()).add(reader);
  return () => {
    if (open.delete(reader) && open.size === 0) readers.delete(pool.identity);
    reader.ended.resolve();
  };
}

/** Those that a run has so far. All its components have made theirs before any row moves. */
export function unitsOf(flow: Flow): Map<unknown, Unit> {
  return units.getOrInsert(runOf(flow), new Map());
}

export const unitKey = ({ within, pool }: Access): unknown => within ?? `${pool.user} ${pool.identity}`;

export function unitOf(flow: Flow, access: Access): Unit {
  return unitsOf(flow).getOrInsertComputed(unitKey(access), () => new Unit(access));
}

export class Unit {
  /** In the order of the flow, each with what opens when it has written. */
  readonly writers = new Map<Writer, PromiseWithResolvers<void>>();
  /** Done last, in the same transaction. */
  readonly beforeCommit: ((lease: Lease) => Promise<void>)[] = [];
  private readonly failure = Promise.withResolvers<unknown>();
  private transaction: Promise<Lease> | undefined;
  /** In a job: its note, and what each writer was given, in this run and in one that has committed. */
  private once: Once | undefined;
  readonly inputs: Record<string, string> = {};
  inputsBefore: Record<string, string> | undefined;

  constructor(readonly access: Access) {}

  /** In a job, the inputs of a run that has committed, for a source that must know them before any row moves. */
  async notedInputs(signal: AbortSignal): Promise<Unit['inputsBefore']> {
    const { once, access } = this;
    if (!once || access.pool.file?.exists() === false) return undefined;
    return (await access.use('read', (lease) => once.noted(lease), signal))?.result as Unit['inputsBefore'];
  }

  /** Runs a writer's whole work. If that fails, those that wait for their turn fail with it. */
  async enlist(flow: Flow, writer: Writer, work: () => Promise<void>): Promise<void> {
    if (flow.outlivesRun && this.access.within)
      throw new UsageError('Rejects are kept even if the run fails, so give them the database and not a transaction.');
    const done = Promise.withResolvers<void>();
    if (this.writers.size === 0 && !this.access.within) this.once = Once.inJob(['flow', writer.name]);
    this.writers.set(writer, done);
    // The rejects are written in a transaction of their own, which a file's one lock would not allow.
    if (this.access.pool.file) flow.usesFile('read', this.access.pool.file.path);
    try {
      await work();
      done.resolve();
    } catch (error) {
      this.once?.undo();
      this.failure.resolve(error);
      throw error;
    }
  }

  /** Whether a writer must hold its rows back until its turn, as writing them now could block a reader or another writer. */
  get isContended(): boolean {
    return this.writers.size > 1 || this.access.within !== undefined || readers.has(this.access.pool.identity);
  }

  /** Waits for the run's sources and for the writers that go first, and then has the transaction for some work. */
  async inTurn(flow: Flow, writer: Writer, { origin }: Schema, work: (lease: Lease) => Promise<void>): Promise<void> {
    const failed = this.failure.promise.then((error) => Promise.reject(error));
    const order = await untilAborted(Promise.race([failed, this.waitForTurn(flow, writer)]), flow.signal);
    this.transaction ??= this.begin(flow, order);
    const lease = await this.transaction;
    await untilAborted(this.unlessDone(flow, lease, origin, work), flow.signal).catch(async (error) => {
      await lease.end();
      throw error;
    });
  }

  private async unlessDone(
    flow: Flow,
    lease: Lease,
    origin: string | undefined,
    work: (lease: Lease) => Promise<void>,
  ) {
    if (!this.inputsBefore) await work(lease);
    else for await (const _ of flow.buffers());
    if (!this.once) return;
    if (this.inputsBefore && !flow.errorsFail && !flow.outlivesRun)
      warnInTask(`${flow.name} was committed before, so any rows that it refused then are not found again.`);
    // A table may have grown meanwhile, and the load stands for it as it was. Rejects lack what a load had refused.
    const mayVary = runsThatRead.has(runOf(flow)) || flow.outlivesRun;
    this.inputs[flow.name] = this.once.digest([origin, mayVary || flow.rowsIn]);
    const before = this.inputsBefore ?? this.inputs;
    if (Object.entries(this.inputs).some(([name, input]) => before[name] !== input)) throw this.once.differs(lease);
  }

  private async waitForTurn(flow: Flow, writer: Writer): Promise<[Writer, Table | undefined][]> {
    const open = [...(readers.get(this.access.pool.identity) ?? [])].filter(({ run }) => run === runOf(flow));
    await Promise.all(open.map(({ ended }) => ended.promise));
    const all = await Promise.all(
      [...this.writers.keys()].map(async (each): Promise<[Writer, Table | undefined]> => [each, await each.table]),
    );
    const order = parentsFirst(all);
    for (const [earlier] of order) {
      if (earlier === writer) break;
      await this.writers.get(earlier)?.promise;
    }
    return order;
  }

  private async begin(flow: Flow, order: readonly [Writer, Table | undefined][]): Promise<Lease> {
    // Checking a foreign key that has no index takes quadratic time.
    const mayRunLong = order.some(([writer, table]) => !writer.insertsByBuffer || table?.dependants.length);
    const lease = await this.access.lease('write', flow.signal, { mayRunLong });
    const writeBookkeeping = async () => {
      for (const work of this.beforeCommit) await work(lease);
      await this.once?.note(lease, this.inputs);
    };
    const commit = async (signal: AbortSignal) => {
      if (this.inputsBefore) return lease.end();
      await untilAborted(writeBookkeeping(), signal);
      await lease.commit();
    };
    const rollBack = () => {
      this.once?.undo();
      return lease.end();
    };
    flow.stageOutput({ name: lease.name, kind: 'database', commit, rollBack });
    const prepare = async () => {
      await lease.begin();
      this.inputsBefore = (await this.once?.earlier(lease))?.result as Unit['inputsBefore'];
      if (this.inputsBefore) return;
      for (const [{ replaces, dryRun }, table] of order.toReversed())
        if (replaces && table && !dryRun) await empty(lease, table);
    };
    await untilAborted(prepare(), flow.signal);
    return lease;
  }
}

/** Keeps the order given, except that a table comes before those with a foreign key to it. */
function parentsFirst(writers: readonly [Writer, Table | undefined][]): [Writer, Table | undefined][] {
  const ordered = new Set<(typeof writers)[number]>();
  const seen = new Set<unknown>();
  const visit = (entry: (typeof writers)[number]) => {
    if (seen.has(entry)) return;
    seen.add(entry);
    const own = entry[1]?.sql;
    for (const other of writers)
      if (other[1]?.sql !== own && other[1]?.dependants.some(({ sql }) => sql === own)) visit(other);
    ordered.add(entry);
  };
  for (const entry of writers) visit(entry);
  return [...ordered];
}

export async function empty(lease: Lease, table: Table): Promise<void> {
  const lock = lease.dialect.sql.lock?.(table.sql);
  if (lock) await lease.run(lock);
  for (const { sql } of table.dependants.filter((other) => other.cascades && other.sql !== table.sql)) {
    const [{ found }] = await lease.query(`SELECT CASE WHEN EXISTS (SELECT 1 FROM ${sql}) THEN 1 ELSE 0 END AS found`);
    if (Number(found) === 1)
      throw new MillraceError(
        `Replacing the rows of ${table.sql} would delete or change those of ${sql}, by a foreign key. Use the mode merge.`,
      );
  }
  await lease.run(`DELETE FROM ${table.sql}`);
}
