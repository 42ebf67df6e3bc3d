// The process in which a worker runs one job. Its working directory is the worker's root.

import { realpathSync } from 'node:fs';
import { isAbsolute, relative, sep } from 'node:path';
import { configure, type JobOutcome, messageOf, Package, type QueuedJob, Secrets, UsageError } from 'millrace/kernel';
import type { FromJobProcess, ToJobProcess } from '../queue/index.js';
import { copyTablesJob } from './copy-group.js';

const cancelled = new AbortController();
const send = (message: FromJobProcess, then = () => {}) => process.send?.(message, then);

function fileUnderRoot(path: string): string | undefined {
  try {
    const file = realpathSync(path);
    const inside = relative(realpathSync('.'), file);
    const isBarred = isAbsolute(inside) || inside.split(sep).some((part) => part === '..' || part === 'node_modules');
    return isAbsolute(path) || isBarred ? undefined : file;
  } catch {
    return undefined;
  }
}

function packageOf({ package: named }: QueuedJob, worker: string): Promise<Package> | Package {
  if ('builtIn' in named && named.builtIn === 'copy-tables') return copyTablesJob();
  const path = 'path' in named ? named.path : named.builtIn;
  const file = fileUnderRoot(path);
  if (file) return Package.load(file);
  throw new UsageError(
    `The worker ${worker} has no package ${path} under its root, ${process.cwd()}. Deploy it there.`,
  );
}

async function run({ job, worker, settings }: Exclude<ToJobProcess, 'cancel'>): Promise<JobOutcome> {
  const failed = new AbortController();
  const fail = (error: unknown) => failed.abort(error);
  // Node would end the process and print the error with its secrets, and the job would be run again as if it had died.
  process.on('uncaughtException', fail);
  try {
    configure({ useMainThread: true, ...settings });
    const loaded = await packageOf(job, worker);
    return await loaded.runJob(job, {
      worker,
      signal: cancelled.signal,
      fault: failed.signal,
      onEvents: (events) => send({ events }),
    });
  } catch (error) {
    return { error: { name: Object(error).name, message: new Secrets().hide(messageOf(error)) } };
  } finally {
    process.off('uncaughtException', fail);
  }
}

// A terminal or a service manager signals the whole group, but the worker is to finish its jobs first.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => {});
// The worker has died, so the job will be run elsewhere. Databases roll back what is not committed.
process.on('disconnect', () => process.exit(1));
process.on('message', async (message: ToJobProcess) => {
  if (message === 'cancel') return cancelled.abort();
  // A package that waits for nothing must be able to find that out.
  process.channel?.unref();
  const outcome = await run(message);
  process.stdout.write('', () => send({ outcome }, () => process.exit()));
});
