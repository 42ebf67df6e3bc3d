import { statSync } from 'node:fs';
import { UsageError } from '../errors.js';
import { realPath } from './files.js';

/** A `match` is a file that a pattern has found. Rejects and taps are written `aside`. */
export type FileUse = 'read' | 'match' | 'write' | 'aside';

/** The files of one run. Of two outputs to one file only the last would be left, and rejects must not replace a source. */
export class FileClaims {
  private readonly uses = new Map<string, Set<FileUse>>();
  private readonly identities = new Map<string, string>();

  claim(use: FileUse, path: string): void {
    const key = this.identities.get(path) ?? identityOf(path);
    if (key === undefined) return;
    this.identities.set(path, key);
    const earlier = this.uses.get(key) ?? new Set();
    if (earlier.has('aside') || (use === 'aside' && earlier.size > 0) || (use === 'write' && earlier.has('write'))) {
      const clash =
        use === 'aside' || earlier.has('aside')
          ? 'Taps and rejects need a file of their own'
          : 'Two destinations cannot share a file';
      throw new UsageError(`${clash}, but ${path} is used twice. Name another.`);
    }
    this.uses.set(key, earlier.add(use));
    if (earlier.has('match') && earlier.has('write'))
      throw new UsageError(
        `${path} matches the source's pattern, so its rows would be read again. Write it elsewhere.`,
      );
  }
}

/** Nothing for a device, which can be shared, or for a bad path, which is explained when it is opened. */
function identityOf(path: string): string | undefined {
  try {
    return path === '-'
      ? path
      : statSync(path, { throwIfNoEntry: false })?.isFile() === false
        ? undefined
        : realPath(path);
  } catch {
    return undefined;
  }
}
