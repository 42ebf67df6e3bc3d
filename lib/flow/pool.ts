import type { Piscina } from 'piscina';
import { MillraceError, messageOf } from '../errors.js';
import { runCancellable, TASK_STATE_BYTES } from './cancel-task.js';
import type { TaskResult } from './segment.js';
import { settings } from './settings.js';
import { getCollectedBytes } from './shared-memory.js';
import type { SegmentTask } from './task.js';
import { countAffordableThreads, onStartFailure, startThreads, stopThreads } from './threads.js';

/** Tasks wait at each worker, so that none idles while the main thread is busy. */
const TASKS_PER_WORKER = 3;
/** A shortage of threads may pass. */
const RETRY_MILLISECONDS = 60_000;

/** The runs that have begun and not ended. */
export const flowsAtWork = new Set<object>();

interface SharedPool {
  /** The number of workers that the settings asked for. */
  requestedCount: number;
  /** Absent if no worker can be started. */
  threads?: Piscina;
  /** Each worker increments it when it has loaded. */
  loadedCount: Int32Array;
  /** If it has no threads, when to try again to start some. */
  retryTime: number;
  /** Set once it has been replaced. Resolves when all its workers have exited. */
  stopped?: Promise<void>;
}

let shared: SharedPool | undefined;
/** A flag for each task under way, which its worker sets. The result itself may wait long for a busy main thread. */
const underWay = new Set<Int32Array>();
const spareFlags: Int32Array[] = [];

const workerCount = () => Math.max(1, settings.threads - +settings.useMainThread);

/** Whether the main thread should take the next buffer itself. `isEarly` says that few rows have come so far. */
export function mainThreadIsDue(isEarly: boolean): boolean {
  if (settings.threads === 1) return true;
  const { threads, loadedCount } = getSharedPool();
  if (!threads || !settings.useMainThread) return !threads;
  // A few megabytes are done before a worker has loaded.
  if (isEarly && Atomics.load(loadedCount, 0) === 0) return true;
  const waiting = [...underWay].filter((done) => Atomics.load(done, 0) === 0).length;
  return waiting >= TASKS_PER_WORKER * threads.maxThreads;
}

/** The pool that all flows share, started if need be. */
function getSharedPool(): SharedPool {
  if (shared?.requestedCount !== workerCount() || (!shared.threads && performance.now() > shared.retryTime)) {
    if (shared?.threads) shared.stopped = stopThreads(shared.threads, true).catch(() => {});
    shared = startPool(workerCount());
  }
  return shared;
}

function createEmptyPool(): SharedPool {
  const loadedCount = new Int32Array(new SharedArrayBuffer(4));
  return { requestedCount: workerCount(), loadedCount, retryTime: performance.now() + RETRY_MILLISECONDS };
}

/** Starts up to `maxCount` workers. If one fails to start, the pool is replaced by one with as many as did start. */
function startPool(maxCount: number): SharedPool {
  const pool = createEmptyPool();
  const count = Math.min(maxCount, countAffordableThreads());
  if (count === 0) return pool;
  try {
    pool.threads = startThreads(new URL('./worker.js', import.meta.url), count, {
      concurrentTasksPerWorker: TASKS_PER_WORKER * (settings.useMainThread ? 3 : 1),
      workerData: pool.loadedCount,
      // Steps keep their data in scratch memory, so a large nursery would only sit there.
      resourceLimits: { maxYoungGenerationSizeMb: 6 },
    });
  } catch (error) {
    if (error instanceof MillraceError) return pool;
    throw error;
  }
  const { threads } = pool;
  onStartFailure(threads, () => {
    if (pool.stopped) return;
    const emptyPool = createEmptyPool();
    shared = emptyPool;
    // piscina would leave queued tasks waiting for ever. Stopping it rejects them, and they are then sent again.
    pool.stopped = stopThreads(threads).then(() => {
      if (shared === emptyPool) shared = startPool(Math.min(count - 1, Atomics.load(pool.loadedCount, 0)));
    });
  });
  return pool;
}

/** Starts the workers now, for an input that is known to be large, so that they load while it is opened. */
export function warmUp(): void {
  if (settings.threads > 1) getSharedPool();
}

export function poolIsRunning(): boolean {
  return shared?.threads !== undefined;
}

/**
 * Runs a task on a worker or, if none can be started, by calling `runOnMainThread`. Whether it resolves or rejects,
 * no thread can touch the task's memory afterwards.
 */
export async function runOnWorker(
  task: Omit<SegmentTask, 'done' | 'collectedBytes'>,
  signal: AbortSignal,
  runOnMainThread: () => TaskResult,
): Promise<TaskResult> {
  const pool = getSharedPool();
  if (!pool.threads) return runOnMainThread();
  const done = (spareFlags.pop() ?? new Int32Array(new SharedArrayBuffer(TASK_STATE_BYTES))).fill(0);
  underWay.add(done);
  try {
    const message = { ...task, done, collectedBytes: getCollectedBytes() };
    const result = await runCancellable<TaskResult>(pool.threads, message, signal);
    spareFlags.push(done);
    if (result) return result;
  } catch (cause) {
    if (!pool.stopped && !signal.aborted)
      throw new MillraceError(`A worker thread failed: ${messageOf(cause)}`, { cause });
  } finally {
    underWay.delete(done);
  }
  // A pool that is stopped rejects its tasks before their workers have exited.
  await pool.stopped;
  signal.throwIfAborted();
  return runOnWorker(task, signal, runOnMainThread);
}
