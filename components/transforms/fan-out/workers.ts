import { fileURLToPath } from 'node:url';
import { createResourceError, MillraceError, messageOf, startThreads, stopThreads } from 'millrace/kernel';
import type { Assignment, Reply, Slice, SliceResult } from './protocol.js';

interface Worker {
  // A pool of one thread each, because a worker's place in a larger pool shifts when another dies.
  pool: ReturnType<typeof startThreads>;
  turns: number;
}

/** The threads of one fanOut. They hold a user's code, so they are its own and end with it. */
export class Workers {
  private readonly all: Worker[] = [];
  private readonly free: Worker[];
  private readonly waiting: ((worker: Worker) => void)[] = [];
  private death: Error | undefined;
  private stopped: Promise<unknown> | undefined;

  constructor(
    private readonly name: string,
    private readonly assignment: Assignment,
    requestedCount: number,
  ) {
    const entry = new URL('./fan-out-worker.js', import.meta.url);
    // With piscina's default, the timers of a user's module would not fire between tasks.
    const options = { atomics: 'disabled', stricterFIFO: true, env: process.env, workerData: assignment } as const;
    try {
      while (this.all.length < requestedCount) this.all.push({ pool: startThreads(entry, 1, options), turns: 0 });
    } catch (cause) {
      // Fewer threads give the same rows.
      if (this.all.length === 0) throw this.failure(messageOf(cause), cause);
    }
    this.free = [...this.all];
    for (const { pool } of this.all) {
      pool.on('error', (cause) => {
        this.death ??= this.explainDeath(cause);
      });
    }
  }

  get count(): number {
    return this.all.length;
  }

  /** Loads the module on every thread. Later, checks that each is still the thread that it was. */
  async check(): Promise<void> {
    await Promise.all(this.all.map((worker) => this.ask(worker)));
  }

  /** Runs a slice on the given worker, after those sent to it before. */
  async runOn(index: number, slice: Slice): Promise<SliceResult> {
    return (await this.ask(this.all[index], slice)) as SliceResult;
  }

  /** Runs a slice on whichever worker is free first. */
  async runOnAny(slice: Slice): Promise<SliceResult> {
    const worker = this.free.pop() ?? (await new Promise<Worker>((resolve) => this.waiting.push(resolve)));
    try {
      return (await this.ask(worker, slice)) as SliceResult;
    } finally {
      const next = this.waiting.shift();
      if (next) next(worker);
      else this.free.push(worker);
    }
  }

  stop(): Promise<unknown> {
    this.stopped ??= Promise.allSettled(this.all.map(({ pool }) => stopThreads(pool)));
    return this.stopped;
  }

  private async ask(worker: Worker, slice?: Slice): Promise<SliceResult | undefined> {
    if (this.stopped || this.death) throw this.death ?? this.failure('it was stopped');
    const reply: Reply = await worker.pool.run({ turn: worker.turns++, slice }).catch((cause) => {
      this.death ??= this.explainDeath(cause);
      throw this.death;
    });
    if (this.death || reply.error !== undefined) throw this.death ?? this.failure(reply.error as string);
    return reply.result;
  }

  private explainDeath(cause: unknown): MillraceError {
    const neverStarted = (cause as NodeJS.ErrnoException)?.code === 'ERR_WORKER_INIT_FAILED';
    const problem = neverStarted
      ? createResourceError('start a worker thread', cause).message
      : `its worker thread died: ${messageOf(cause)}`;
    return this.failure(problem, cause);
  }

  private failure(problem: string, cause?: unknown): MillraceError {
    return new MillraceError(`${this.name} cannot run ${fileURLToPath(this.assignment.module)}: ${problem}`, { cause });
  }
}
