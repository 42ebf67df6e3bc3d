// A temporary file is named for the process that made it, so that a later one can remove what a kill has left.

import { readlinkSync } from 'node:fs';
import { opendir, rm } from 'node:fs/promises';
import { hostname } from 'node:os';
import { join } from 'node:path';

const TEMPORARY_NAME = /^\..*\.millrace-(\w+)-(\d+)-\w*\.tmp$/s;
const MOST_REMEMBERED = 1000;
const swept = new Set<string>();
let machineTag: string | undefined;

/** Stands for the processes whose ids mean something here. A folder may be shared with other hosts and containers. */
function machine(): string {
  machineTag ??= [...(hostname() + processNamespace())]
    .reduce((hash, letter) => (Math.imul(hash, 65_599) + letter.charCodeAt(0)) >>> 0, 0)
    .toString(36);
  return machineTag;
}

function processNamespace(): string {
  try {
    return readlinkSync('/proc/self/ns/pid');
  } catch {
    return '';
  }
}

function hasEnded(pid: number): boolean {
  try {
    return !process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH';
  }
}

/** A hidden path in a folder, that no one else has. */
export function temporaryPath(folder: string, name: string): string {
  const owner = `millrace-${machine()}-${process.pid}`;
  return join(folder, `.${name.slice(0, 60)}.${owner}-${Math.random().toString(36).slice(2)}.tmp`);
}

/** Removes the temporary files of processes that have ended. A folder is read once, as a loop may fill it with files. */
export async function removeAbandoned(folder: string): Promise<void> {
  if (swept.has(folder)) return;
  if (swept.size === MOST_REMEMBERED) swept.clear();
  swept.add(folder);
  // A folder may be writable and not readable, and a file another user's.
  try {
    for await (const { name } of await opendir(folder, { bufferSize: 1024 })) {
      const [, madeOn, pid] = TEMPORARY_NAME.exec(name) ?? [];
      if (madeOn === machine() && hasEnded(Number(pid))) await rm(join(folder, name)).catch(() => {});
    }
  } catch {}
}
