// Starts and stops worker threads, for the shared pool and for components that need their own.

import { createRequire } from 'node:module';
import type { Piscina } from 'piscina';
import { createResourceError, getFreeAddressSpace } from '../address-space.js';
import { SCRATCH_ADDRESS_BYTES } from '../buffer/scratch.js';

type PoolOptions = ConstructorParameters<typeof Piscina>[0];

/** The address space of a thread besides its scratch memory: V8's code range and heap, its stack and a malloc arena. */
const THREAD_ADDRESS_BYTES = 768 << 20;
/** The share of the free address space that threads may take. The rest is for rows. */
const THREAD_ADDRESS_SHARE = 0.8;

/** A thread reserves its address space some time after it is started, so they are counted instead of measured. */
const livePools = new Set<Piscina>();
let maxThreadCount: number | undefined;

/** Returns how many more threads fit in the process's address space. It is Infinity unless that is limited. */
export function countAffordableThreads(): number {
  maxThreadCount ??= Math.floor(
    (THREAD_ADDRESS_SHARE * getFreeAddressSpace()) / (THREAD_ADDRESS_BYTES + SCRATCH_ADDRESS_BYTES),
  );
  return Math.max(
    0,
    [...livePools].reduce((count, pool) => count - pool.maxThreads, maxThreadCount),
  );
}

/** A pool of exactly this many threads, which does not keep the process alive while idle. */
export function startThreads(entry: URL, threads: number, options: PoolOptions): Piscina {
  if (threads > countAffordableThreads()) throw createResourceError('start a worker thread');
  // Loaded here, because small inputs never need it.
  const { Piscina: Pool } = createRequire(import.meta.url)('piscina') as typeof import('piscina');
  let pool: Piscina;
  try {
    // Flags such as --input-type, if inherited, stop a worker from starting.
    pool = new Pool({
      filename: entry.href,
      minThreads: threads,
      maxThreads: threads,
      execArgv: [],
      recordTiming: false,
      ...options,
    });
  } catch (cause) {
    throw (cause as NodeJS.ErrnoException).code === 'ERR_WORKER_INIT_FAILED'
      ? createResourceError('start a worker thread', cause)
      : cause;
  }
  // A worker's death also rejects its tasks, which is where it is reported.
  pool.on('error', () => {});
  livePools.add(pool);
  return pool;
}

/** Calls `listener` when a thread of the pool, or the replacement of one, fails before it has loaded its entry. */
export function onStartFailure(pool: Piscina, listener: () => void): void {
  const watched = new WeakSet<object>();
  const watchNewThreads = () => {
    for (const thread of pool.threads.filter((candidate) => !watched.has(candidate))) {
      watched.add(thread);
      // A thread's first message tells piscina that it has loaded.
      thread.prependOnceListener('error', listener).once('message', () => thread.off('error', listener));
    }
  };
  watchNewThreads();
  pool.on('workerDestroy', () => queueMicrotask(watchNewThreads));
}

/** Terminates a pool's threads, at once or after its tasks if `drain` is true. Resolves when they have exited. */
export async function stopThreads(pool: Piscina, drain = false): Promise<void> {
  // Otherwise the late exit of a failed worker makes piscina start another.
  pool.options.minThreads = 0;
  await (drain ? pool.close() : pool.destroy()).finally(() => livePools.delete(pool));
}
