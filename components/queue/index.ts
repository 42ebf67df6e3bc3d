import type { JobQueue, QueueOptions } from 'millrace/kernel';
import type { Worker, WorkerOptions } from './worker.js';

export type { FromJobProcess, ToJobProcess } from './processes.js';
export type { Worker, WorkerEvent, WorkerOptions } from './worker.js';

export async function openQueue(options: string | QueueOptions): Promise<JobQueue> {
  return (await import('./client.js')).Client.open(typeof options === 'string' ? { url: options } : options);
}

/**
 * Takes jobs from a queue and runs each in a process of its own, until it is closed.
 *
 * @example const worker = await startWorker({ url: 'redis://queue.example.com', root: '/srv/etl', concurrency: 2 })
 */
export async function startWorker(options: WorkerOptions): Promise<Worker> {
  return (await import('./worker.js')).start(options);
}
