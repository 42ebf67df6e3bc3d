// The child processes that all SQLite files share. Each serves one session at a time, so a kill affects no other.

import { availableParallelism } from 'node:os';
import { SqliteProcess } from './process-client.js';

const IDLE_MILLISECONDS = 5000;
/**
 * Past this count, another process is started only after a delay in which none was released. There is no hard limit,
 * since a session that holds a process may be waiting for one that has none yet.
 */
const getSoftLimit = () => availableParallelism() + 2;
const DELAY_MILLISECONDS_PER_EXTRA_PROCESS = 25;

/** With the timer that ends each. */
const idleProcesses = new Map<SqliteProcess, NodeJS.Timeout>();
const waiters: PromiseWithResolvers<SqliteProcess>[] = [];
let processCount = 0;
let growthTimer: NodeJS.Timeout | undefined;

function removeIdleProcess(child: SqliteProcess): SqliteProcess {
  clearTimeout(idleProcesses.get(child));
  idleProcesses.delete(child);
  return child;
}

function startProcessForWaiter(): void {
  const waiter = waiters.shift();
  try {
    const child = new SqliteProcess();
    processCount++;
    child.exited.then(() => {
      processCount--;
      removeIdleProcess(child);
      serveWaiters();
    });
    waiter?.resolve(child);
  } catch (error) {
    waiter?.reject(error);
  }
}

function serveWaiters(): void {
  clearTimeout(growthTimer);
  while (waiters.length > 0) {
    const [idle] = idleProcesses.keys();
    if (idle) waiters.shift()?.resolve(removeIdleProcess(idle));
    else if (processCount < getSoftLimit()) startProcessForWaiter();
    else {
      const delay = DELAY_MILLISECONDS_PER_EXTRA_PROCESS * (processCount - getSoftLimit() + 1);
      growthTimer = setTimeout(() => {
        startProcessForWaiter();
        serveWaiters();
      }, delay);
      return;
    }
  }
}

export function acquireProcess(): Promise<SqliteProcess> {
  const waiter = Promise.withResolvers<SqliteProcess>();
  // With earlier waiters the timer is running, and a steady flow of new ones must not keep restarting it.
  if (waiters.push(waiter) === 1) serveWaiters();
  return waiter.promise;
}

/** `child` must have no open connection. */
export function releaseProcess(child: SqliteProcess): void {
  if (child.exitError) return;
  idleProcesses.set(child, setTimeout(() => removeIdleProcess(child).kill(), IDLE_MILLISECONDS).unref());
  serveWaiters();
}
