// Cancels one task of the shared pool. Piscina's own `signal` would let a worker hold only one task at a time.

import { addAbortListener } from 'node:events';
import { threadId } from 'node:worker_threads';
import type { Piscina } from 'piscina';

/** The elements of a task's shared state: whether it is done, and the thread that runs it. */
export const TASK_STATE_BYTES = 8;
const DONE_INDEX = 0;
const OWNER_INDEX = 1;
const UNCLAIMED = 0;
const CANCELLED = -1;

/** A normal task ends well within this, and a new worker has to load and warm up. */
const GRACE_MILLISECONDS = 500;

let terminatedWorkerCount = 0;

/** Called by the worker before it touches the task's blocks, which a cancelled task no longer holds. */
export function claimTask(state: Int32Array): void {
  if (Atomics.compareExchange(state, OWNER_INDEX, UNCLAIMED, threadId) !== UNCLAIMED)
    throw new Error('The task was cancelled before it started.');
}

function terminateOwner(pool: Piscina, state: Int32Array): void {
  if (Atomics.load(state, DONE_INDEX) !== 0) return;
  const owner = pool.threads.find((thread) => thread.threadId === Atomics.load(state, OWNER_INDEX));
  // Piscina's own listener rejects the worker's tasks and starts a replacement.
  owner?.prependOnceListener('exit', () => terminatedWorkerCount++).terminate();
}

/**
 * Runs `task` on `pool`. When `signal` aborts, a queued task is dropped, and the worker of one that keeps running is
 * terminated. It settles only when no thread can touch the task's memory. After a rejection, `task.done` must not be reused.
 * Resolves to undefined if the task was lost with a worker that was terminated for another, and must be run again.
 */
export async function runCancellable<Result>(
  pool: Piscina,
  task: { done: Int32Array },
  signal: AbortSignal,
): Promise<Result | undefined> {
  signal.throwIfAborted();
  const countAtStart = terminatedWorkerCount;
  const { promise, resolve, reject } = Promise.withResolvers<Result>();
  let timer: NodeJS.Timeout | undefined;
  using _abortListener = addAbortListener(signal, () => {
    if (Atomics.compareExchange(task.done, OWNER_INDEX, UNCLAIMED, CANCELLED) === UNCLAIMED) reject(signal.reason);
    else timer = setTimeout(terminateOwner, GRACE_MILLISECONDS, pool, task.done);
  });
  try {
    pool.run(task).then(resolve, reject);
    return await promise;
  } catch (error) {
    if (signal.aborted || terminatedWorkerCount === countAtStart) throw error;
    return undefined;
  } finally {
    clearTimeout(timer);
  }
}
