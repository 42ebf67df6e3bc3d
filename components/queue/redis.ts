// What a parent and a worker share: BullMQ itself, and the server that a URL names.

import { realpathSync } from 'node:fs';
import { setTimeout as pause } from 'node:timers/promises';
import type { Queue } from 'bullmq';
import {
  fromEnvironment,
  type JobOutcome,
  MillraceError,
  messageOf,
  type QueuedJob,
  type QueueOptions,
  UsageError,
} from 'millrace/kernel';

const CONNECT_MILLISECONDS = 10_000;
const RECONNECT_MILLISECONDS = 250;
/** The server keeps the last events, which hold records, for parents that are a little behind. */
const KEPT_EVENTS = 2000;

export type JobData = QueuedJob & { cancelled?: boolean };
export type Jobs = Queue<JobData, JobOutcome>;

async function loadBullMq(): Promise<typeof import('bullmq')> {
  try {
    return (await Promise.all([import('bullmq'), import('ioredis')]))[0];
  } catch (cause) {
    if (Object(cause).code !== 'ERR_MODULE_NOT_FOUND') throw cause;
    throw new UsageError('A queue needs BullMQ, which is not installed. Run: npm install bullmq ioredis', { cause });
  }
}

function addressIn(given: string): URL {
  const text = fromEnvironment(given);
  const url = URL.canParse(String(text)) ? new URL(String(text)) : undefined;
  // What was given may hold a password, so it is not repeated.
  if (!url?.host || !/^rediss?:$/.test(url.protocol))
    throw new UsageError('A queue is redis://HOST:PORT, rediss://HOST:PORT or env:VARIABLE.');
  return url;
}

function folderAt(root: string): string {
  try {
    return realpathSync(root);
  } catch (cause) {
    throw new UsageError(`There is no folder ${root}. Check the root (--root).`, { cause });
  }
}

/** Rejects if the server has not answered in time. BullMQ itself would wait for ever. */
export async function inTime<T>(milliseconds: number, asking: Promise<T>): Promise<T> {
  const answered = new AbortController();
  const late = pause(milliseconds, undefined, answered).then(() => Promise.reject(new Error('it does not answer')));
  return Promise.race([asking, late]).finally(() => answered.abort());
}

/** Connects, or says at once why it cannot. Later it connects again for as long as it is open. */
export async function reach({ url: given, name = 'millrace', root = '.' }: QueueOptions) {
  const url = addressIn(given);
  if (!/^[\w.-]+$/.test(name)) throw new UsageError('The name of a queue may hold letters, digits, ".", "_" and "-".');
  const [folder, bullmq] = [folderAt(root), await loadBullMq()];
  const shown = `${url.protocol}//${url.host}${url.pathname}`;
  const connection = { url: url.href, retryStrategy: () => RECONNECT_MILLISECONDS, maxRetriesPerRequest: null };
  const queue: Jobs = new bullmq.Queue(name, { connection, streams: { events: { maxLen: KEPT_EVENTS } } });
  const refused = new Promise((_, reject) => queue.on('error', reject));
  try {
    await inTime(CONNECT_MILLISECONDS, Promise.race([queue.waitUntilReady(), refused]));
  } catch (cause) {
    await queue.close().catch(() => {});
    const why = (messageOf(cause) || Object(cause).code).replace(/\.$/, '');
    throw new MillraceError(`Cannot reach the queue at ${shown}: ${why}. Check its URL, and that Redis is running.`);
  }
  return { bullmq, name, connection, queue, shown, root: folder };
}

export type Server = Awaited<ReturnType<typeof reach>>;
