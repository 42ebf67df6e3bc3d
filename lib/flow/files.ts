import { lstatSync, readlinkSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, resolve, sep } from 'node:path';
import { MillraceError, messageOf } from '../errors.js';

const EXPLANATIONS: Record<string, string> = {
  ENOENT: 'there is no such file or folder. Check the path.',
  ENOTDIR: 'a part of the path is not a folder. Check the path.',
  EISDIR: 'it is a folder. Name a file.',
  EACCES: 'permission is denied. Check who owns it and its folder.',
  ENOSPC: 'the disk is full. Free some space, or use another disk.',
  EDQUOT: 'the disk quota is used up. Free some space, or use another disk.',
  EFBIG: 'the file is larger than the disk or a limit allows. Use another disk.',
  EPIPE: 'its reader has gone. Have that read to the end, or write to a file.',
  EROFS: 'the disk is read-only. Use another one.',
};

/** The path with its links followed, even if the file is not there yet. */
export function realPath(path: string): string {
  const folder = realpathSync.native(dirname(path));
  return lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()
    ? realPath(resolve(folder, readlinkSync(path)))
    : join(folder, basename(path));
}

/** The files that match a pattern such as `in/**\/*.csv`, in the order of their names, with 2 before 10. */
export async function matchFiles(pattern: string): Promise<string[]> {
  if (statSync(pattern, { throwIfNoEntry: false })?.isFile()) return [pattern];
  const { glob } = await import('tinyglobby');
  const options = { absolute: isAbsolute(pattern), expandDirectories: false };
  // A name may come in capitals from Windows, but the folders must be spelled as they are.
  const found = await glob(pattern.replaceAll(sep, '/'), { ...options, caseSensitiveMatch: false });
  const padded = (path: string) => `${path.replace(/\d+/g, (digits) => digits.padStart(20, '0'))}\0${path}`;
  return found.sort((a, b) => (padded(a) < padded(b) ? -1 : 1));
}

/** An error of the file system, in words that name the user's own path. It has `code` and `path`, as Node's do. */
export function fileError(action: 'read' | 'write', path: string, cause: unknown): MillraceError {
  const { code = '' } = cause as NodeJS.ErrnoException;
  const name = action === 'write' && path === '-' ? 'standard output' : path;
  return Object.assign(
    new MillraceError(`Cannot ${action} ${name}: ${EXPLANATIONS[code] ?? messageOf(cause)}`, { cause }),
    { code, path },
  );
}
