// The process that runs one job. Only a process keeps a package's crash or memory away from the worker.

import { fork } from 'node:child_process';
import { addAbortListener } from 'node:events';
import type { JobEvent, JobOutcome, QueuedJob, Settings } from 'millrace/kernel';
import { SupervisedProcess } from '../processes/index.js';

export type ToJobProcess = { job: QueuedJob; worker: string; settings: Partial<Settings> } | 'cancel';
export type FromJobProcess = { events: JobEvent[] } | { outcome: JobOutcome };

/** A cancelled package has 5 seconds to stop, and then some to clean up. */
const KILL_MILLISECONDS = 30_000;

/** Rejects only if the process dies without an outcome. */
export async function runInProcess(
  order: Exclude<ToJobProcess, 'cancel'>,
  root: string,
  signal: AbortSignal,
  onEvents: (events: JobEvent[]) => void,
): Promise<JobOutcome> {
  const execArgv = process.execArgv.filter((flag) => /^--max-(?:old|semi)-space-size=/.test(flag));
  const entry = new URL('./job-process.js', import.meta.url);
  using supervised = new SupervisedProcess((options) =>
    fork(entry, { ...options, cwd: root, execArgv, stdio: ['ignore', 1, 2, 'ipc'] }),
  );
  const { child } = supervised;
  const send = (message: ToJobProcess) => child.send(message, () => {});
  const { promise, resolve, reject } = Promise.withResolvers<JobOutcome>();
  let hasOutcome = false;
  let timer: NodeJS.Timeout | undefined;
  using _abortListener = addAbortListener(signal, () => {
    send('cancel');
    timer = setTimeout(resolve, KILL_MILLISECONDS, { cancelled: true });
  });
  child.on('message', (message: FromJobProcess) => {
    if ('events' in message) return onEvents(message.events);
    hasOutcome = true;
    resolve(message.outcome);
  });
  child.on('error', reject).on('close', (code, killedBy) => {
    if (signal.aborted) resolve({ cancelled: true });
    else reject(new Error(`its process on ${order.worker} ended with ${killedBy ?? `the code ${code}`}`));
  });
  send(order);
  try {
    return await promise;
  } finally {
    clearTimeout(timer);
    // The job may be run again, so nothing of this attempt may remain.
    if (!hasOutcome) await supervised.terminate();
  }
}
