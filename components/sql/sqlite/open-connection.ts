// Chooses where a connection runs. node:sqlite cannot interrupt a statement, and Worker.terminate() waits for one, so
// only killing a process ends it. Starting that process costs as much as a small load, so it is avoided where it can be.

import { existsSync, statSync } from 'node:fs';
import type { SessionUse } from '../dialect.js';
import { Connection, type ConnectionHandle } from './connection.js';
import { acquireProcess, releaseProcess } from './process-pool.js';

/** A scan of a file of up to this size takes a fraction of a second. */
const SMALL_FILE_BYTES = 16 << 20;

function wrapLocalConnection(connection: Connection): ConnectionHandle {
  return {
    get inTransaction() {
      return connection.inTransaction;
    },
    call: async (name, ...args) => Reflect.apply(connection[name], connection, args),
    close: async (isBroken) => connection.close(isBroken),
  };
}

async function openInChildProcess(path: string, isRecovery = false): Promise<ConnectionHandle> {
  const child = await acquireProcess();
  try {
    await child.request({ name: 'open', args: [path, process.cwd()] });
  } catch (error) {
    releaseProcess(child);
    throw error;
  }
  return {
    get inTransaction() {
      return child.inTransaction;
    },
    call: (name, ...args) => child.request({ name, args }) as Promise<never>,
    async close(isBroken) {
      if (isBroken && child.isBusy) await child.kill();
      try {
        await child.request({ name: 'close', args: [isBroken] });
        releaseProcess(child);
      } catch {
        await child.kill();
        if (!isRecovery) await recoverJournal(path);
      }
    },
  };
}

/** After a kill the file is half-written until its journal is rolled back. If this fails, the next reader does it. */
async function recoverJournal(path: string): Promise<void> {
  if (!existsSync(`${path}-journal`)) return;
  const handle = await openInChildProcess(path, true).catch(() => undefined);
  await handle?.close(true);
}

function isSmallAndPlain(path: string, connection: Connection): boolean {
  try {
    return statSync(path).size <= SMALL_FILE_BYTES && !connection.hasViewOrTrigger();
  } catch {
    // The file is locked or invalid. The session's first statement waits, or reports that.
    return false;
  }
}

export async function openConnection(path: string, use: SessionUse): Promise<ConnectionHandle> {
  if (!use.isCancellable || process.permission?.has('child') === false)
    return wrapLocalConnection(new Connection(path));
  if (!use.mayRunLong) {
    const connection = new Connection(path);
    if (isSmallAndPlain(path, connection)) return wrapLocalConnection(connection);
    connection.close(false);
  }
  return openInChildProcess(path);
}
