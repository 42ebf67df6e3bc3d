import { hostname } from 'node:os';
import { setInterval } from 'node:timers/promises';
import type { Job } from 'bullmq';
import {
  checkOptions,
  type JobOutcome,
  messageOf,
  type QueueOptions,
  type Settings,
  wholeNumber,
} from 'millrace/kernel';
import { runInProcess } from './processes.js';
import { inTime, type JobData, reach } from './redis.js';

/** Options of `startWorker`. Its `root` is the only folder that it runs packages from, and their working directory. */
export interface WorkerOptions extends Omit<QueueOptions, 'timeout'> {
  /** The most jobs at a time; 1 by default. */
  concurrency?: number;
  /** The milliseconds of silence after which a worker counts as dead, 10,000 by default. */
  lease?: number;
  /** Those of `configure`, for each job. */
  settings?: Partial<Settings>;
  onEvent?(event: WorkerEvent): void;
}

/** A job has `started` or ended, or there is a `warning` of the connection. */
export interface WorkerEvent {
  type: 'started' | 'succeeded' | 'failed' | 'cancelled' | 'warning';
  message: string;
}

/** A worker that is taking jobs. */
export interface Worker {
  /** Its host and process, as records show them. */
  name: string;
  /** Takes no more jobs, and waits for those that it has. */
  close(): Promise<void>;
}

const CANCEL_MILLISECONDS = 250;
const CLOSE_MILLISECONDS = 5000;
const WARNING_MILLISECONDS = 10_000;

export async function start(options: WorkerOptions): Promise<Worker> {
  checkOptions('startWorker', options, ['url', 'name', 'root', 'concurrency', 'lease', 'settings', 'onEvent']);
  const { settings = {}, onEvent = () => {} } = options;
  const concurrency = wholeNumber('concurrency', options.concurrency ?? 1, 1);
  const lease = wholeNumber('lease', options.lease ?? 10_000, 500);
  const { bullmq, name, connection, queue, shown, root } = await reach(options);
  const worker = `${hostname()}:${process.pid}`;
  const running = new Set<Promise<unknown>>();

  async function run(job: Job<JobData, JobOutcome>): Promise<JobOutcome> {
    if (job.data.cancelled) return { cancelled: true };
    const tell = (type: WorkerEvent['type'], more?: string) =>
      onEvent({ type, message: `${job.name} (${job.id})${more ? `: ${more}` : ''}` });
    const cancelled = new AbortController();
    const ended = new AbortController();
    const watch = async () => {
      for await (const _ of setInterval(CANCEL_MILLISECONDS, undefined, ended))
        if ((await queue.getJob(job.id as string).catch(() => {}))?.data.cancelled) cancelled.abort();
    };
    watch().catch(() => {});
    tell('started');
    const work = runInProcess({ job: job.data, worker, settings }, root, cancelled.signal, (events) =>
      job.updateProgress(events).catch(() => {}),
    );
    running.add(work);
    try {
      const outcome = await work;
      tell(outcome.cancelled ? 'cancelled' : outcome.error ? 'failed' : 'succeeded', outcome.error?.message);
      return outcome;
    } catch (error) {
      tell('failed', messageOf(error));
      throw error;
    } finally {
      running.delete(work);
      ended.abort();
    }
  }

  let warnedAt = Number.NEGATIVE_INFINITY;
  const taker = new bullmq.Worker<JobData, JobOutcome>(name, run, {
    connection,
    concurrency,
    lockDuration: lease,
    lockRenewTime: lease / 4,
    stalledInterval: lease / 2,
    maxStalledCount: 2,
    runRetryDelay: 1000,
  }).on('error', (error) => {
    if (performance.now() - warnedAt < WARNING_MILLISECONDS) return;
    warnedAt = performance.now();
    onEvent({ type: 'warning', message: `The queue at ${shown}: ${messageOf(error) || Object(error).code}` });
  });

  return {
    name: worker,
    async close() {
      const closing = taker.close();
      while (running.size > 0) await Promise.allSettled(running);
      // If Redis is away, the outcomes are lost, and their jobs are run again without their writes.
      await inTime(
        CLOSE_MILLISECONDS,
        closing.then(() => queue.close()),
      ).catch(() => {
        for (const each of [taker, queue]) each.disconnect().catch(() => {});
      });
    },
  };
}
