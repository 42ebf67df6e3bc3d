// A run's side of the queue. Events bring news quickly, and a sweep makes up for all that a restart of Redis can lose.

import { setTimeout as pause } from 'node:timers/promises';
import type { QueueEvents } from 'bullmq';
import {
  checkOptions,
  type JobEvent,
  type JobListener,
  type JobOutcome,
  type JobQueue,
  MillraceError,
  messageOf,
  type QueuedJob,
  type QueueOptions,
  wholeNumber,
} from 'millrace/kernel';
import { inTime, reach, type Server } from './redis.js';

const SWEEP_MILLISECONDS = 1000;
const NO_WORKER_MILLISECONDS = 5000;
const CLOSE_MILLISECONDS = 2000;
/** How often a job is started if its process dies. */
const ATTEMPTS = 3;
/** How long an outcome waits for a parent that has died. */
const KEPT = { age: 7 * 24 * 3600 };

interface Waiting {
  job: QueuedJob;
  listener: JobListener;
  signal: AbortSignal;
  since: number;
  resolve(outcome: JobOutcome): void;
  reject(error: unknown): void;
}

export class Client implements JobQueue {
  readonly root: string;
  private readonly waiting = new Map<string, Waiting>();
  private readonly events: QueueEvents;
  private readonly closed = new AbortController();
  private readonly removals = new Set<Promise<unknown>>();
  private heardAt = performance.now();
  private hasWarned = false;

  private constructor(
    private readonly server: Server,
    private readonly timeout: number,
  ) {
    const { bullmq, name, connection } = server;
    this.root = server.root;
    this.events = new bullmq.QueueEvents(name, { connection })
      .on('error', () => {})
      .on('progress', ({ jobId, data }) => this.waiting.get(jobId)?.listener.events(data as JobEvent[]))
      .on('completed', ({ jobId, returnvalue }) => this.settle(jobId, returnvalue as JobOutcome))
      .on('failed', ({ jobId, failedReason }) => this.settle(jobId, died(failedReason)))
      .on('stalled', ({ jobId }) => this.waiting.get(jobId)?.listener.warn('Its worker has gone, so it is run again.'));
    this.sweep().catch(() => {});
  }

  static async open(options: QueueOptions): Promise<Client> {
    checkOptions('queue', options, ['url', 'name', 'root', 'timeout']);
    const timeout = wholeNumber('queue.timeout', options.timeout ?? 60_000, 1);
    return new Client(await reach(options), timeout);
  }

  run(job: QueuedJob, listener: JobListener, signal: AbortSignal): Promise<JobOutcome> {
    const id = `${job.id}.${job.round}`;
    const update = () => this.update(id).catch(() => {});
    signal.addEventListener('abort', update);
    return new Promise<JobOutcome>((resolve, reject) => {
      this.waiting.set(id, { job, listener, signal, since: performance.now(), resolve, reject });
      void update();
    }).finally(() => signal.removeEventListener('abort', update));
  }

  async close(): Promise<void> {
    const { queue } = this.server;
    this.closed.abort();
    await inTime(CLOSE_MILLISECONDS, Promise.all(this.removals)).catch(() => {});
    await inTime(CLOSE_MILLISECONDS, Promise.allSettled([this.events.close(), queue.close()])).catch(() => {});
    queue.disconnect().catch(() => {});
  }

  /** Makes the server's job what this run wants it to be, or takes its outcome. */
  private async update(id: string): Promise<void> {
    const { queue } = this.server;
    const stored = await queue.getJob(id);
    // A server that is full or read-only answers this, but takes no job.
    if (stored) this.heardAt = performance.now();
    const waiting = this.waiting.get(id);
    if (!waiting) return;
    if (stored?.finishedOn) return this.settle(id, stored.returnvalue ?? died(stored.failedReason));
    const { job, signal } = waiting;
    if (!stored && !signal.aborted) {
      const name = 'path' in job.package ? job.package.path : job.package.builtIn;
      await queue.add(name, job, { jobId: id, attempts: ATTEMPTS, removeOnComplete: KEPT, removeOnFail: KEPT });
      this.heardAt = performance.now();
    }
    if (!signal.aborted) return;
    // One that a worker holds cannot be removed. That worker looks for the mark.
    if ((await queue.remove(id)) === 1) this.settle(id, { cancelled: true });
    else await stored?.updateData({ ...job, cancelled: true });
  }

  private settle(id: string, outcome: JobOutcome | MillraceError): void {
    const waiting = this.waiting.get(id);
    if (!waiting) return;
    this.waiting.delete(id);
    if (outcome instanceof MillraceError) waiting.reject(outcome);
    else waiting.resolve(outcome);
    const removal = this.server.queue.remove(id).catch(() => {});
    this.removals.add(removal);
    void removal.then(() => this.removals.delete(removal));
  }

  private async sweep(): Promise<void> {
    for (;;) {
      await pause(SWEEP_MILLISECONDS, undefined, this.closed);
      if (this.waiting.size === 0) this.heardAt = performance.now();
      try {
        for (const id of [...this.waiting.keys()]) await inTime(SWEEP_MILLISECONDS * 2, this.update(id));
        await inTime(SWEEP_MILLISECONDS * 2, this.lookForWorkers());
      } catch (cause) {
        if (performance.now() - this.heardAt > this.timeout) this.giveUp(cause);
      }
    }
  }

  private async lookForWorkers(): Promise<void> {
    const [oldest] = this.waiting.values();
    if (this.hasWarned || !oldest || performance.now() - oldest.since < NO_WORKER_MILLISECONDS) return;
    const { queue, shown, name } = this.server;
    if ((await queue.getActiveCount()) > 0 || (await queue.getWorkersCount()) > 0) return;
    this.hasWarned = true;
    oldest.listener.warn(
      `It waits, as no worker serves the queue ${name} at ${shown}. Start one with: millrace worker`,
    );
  }

  private giveUp(cause: unknown): void {
    const refusal = Object(cause).name === 'ReplyError' ? `, but for: ${messageOf(cause).replace(/\.$/, '')}` : '';
    const message = `The queue at ${this.server.shown} has not answered for ${this.timeout / 1000} s${refusal}. Its jobs may still run; a rerun with the same checkpoint takes them up.`;
    for (const [id, { reject }] of this.waiting) {
      this.waiting.delete(id);
      reject(new MillraceError(message, { cause }));
    }
  }
}

const died = (reason: string) =>
  new MillraceError(
    `The job was started ${ATTEMPTS} times and never came to an end: ${reason}. See its workers' logs.`,
  );
