// The limit that `ulimit -v` sets. V8 aborts the process when some of its reservations fail, so they must fit beforehand.

import { readFileSync } from 'node:fs';
import { MillraceError, messageOf } from './errors.js';

/** Returns the number after `label` in a file of /proc/self, or NaN if there is none, as on other systems than Linux. */
function readProcessNumber(file: string, label: string): number {
  try {
    return Number(new RegExp(`^${label}\\s+(\\d+)`, 'm').exec(readFileSync(`/proc/self/${file}`, 'latin1'))?.[1]);
  } catch {
    return Number.NaN;
  }
}

const LIMIT_BYTES = readProcessNumber('limits', 'Max address space');

/** Returns the bytes of address space that the process may still reserve, or Infinity if it has no limit. */
export function getFreeAddressSpace(): number {
  if (Number.isNaN(LIMIT_BYTES)) return Number.POSITIVE_INFINITY;
  return Math.max(0, LIMIT_BYTES - 1024 * (readProcessNumber('status', 'VmSize:') || 0));
}

/** Returns the error for a thread or memory that the system refused. `action` completes "Cannot ...". */
export function createResourceError(action: string, cause?: unknown): MillraceError {
  const reason = cause === undefined ? '' : `: ${messageOf(cause).replace(/\.$/, '')}`;
  const remedy = Number.isNaN(LIMIT_BYTES)
    ? 'Lower threads (--threads) or memory (--memory), or raise the limits on memory and threads (ulimit -v, ulimit -u).'
    : `The address space is limited to ${Math.round(LIMIT_BYTES / 2 ** 20)} MB. Raise that limit (ulimit -v) to 12 GB for each thread: the main thread, the workers and those of fanOut.`;
  return new MillraceError(`Cannot ${action}${reason}. ${remedy}`, { cause });
}

/** Returns the result of `allocate`, and explains its RangeError. `description` names what it allocates. */
export function allocateOrExplain<T>(description: string, allocate: () => T): T {
  try {
    return allocate();
  } catch (cause) {
    throw cause instanceof RangeError ? createResourceError(`allocate ${description}`, cause) : cause;
  }
}
