import { existsSync, readdirSync } from 'node:fs';
import { basename, dirname, join, resolve, sep } from 'node:path';
import { Lack } from './problems.js';

export const bare = (path: string): string => path.trim().replace(/^"(.*)"$/, '$1');
export const isWindows = (path: string): boolean => /^(?:[a-z]:(?:[\\/]|$)|\\)/i.test(path);
const folded = (path: string) => `${path.replace(/[\\/]+/g, '/').replace(/\/$/, '')}/`.toLowerCase();

/** Windows ignores case, so a package may spell a file otherwise than the disk does. */
function asOnDisk(path: string): string {
  if (existsSync(path) || dirname(path) === path) return path;
  const folder = asOnDisk(dirname(path));
  let names: string[] = [];
  try {
    names = readdirSync(folder);
  } catch {
    // What is wrong with the folder is told when the path is used.
  }
  return join(folder, names.find((name) => name.toLowerCase() === basename(path).toLowerCase()) ?? basename(path));
}

/** Where the paths that a package names are on this machine. */
export class Paths {
  private readonly pairs: [from: string, to: string][];

  constructor(mapPath: Readonly<Record<string, string>> = {}) {
    this.pairs = Object.entries(mapPath).sort(([a], [b]) => b.length - a.length);
  }

  /** Nothing, if no mapping covers it. */
  mapped(path: string): string | undefined {
    const [from, to] = this.pairs.find(([each]) => folded(path).startsWith(folded(each))) ?? [];
    if (from === undefined || to === undefined) return undefined;
    return asOnDisk(resolve(to, path.replace(/[\\/]+/g, '/').slice(folded(from).length)));
  }

  local(given: string): string {
    const path = bare(given);
    const mapped = this.mapped(path);
    if (mapped !== undefined) return mapped;
    if (path === '') throw new Lack('path', 'Its path is empty. Give it with --set or --connection.');
    if (isWindows(path) && sep === '/') {
      const folder = path.replace(/[\\/][^\\/]*\.[^\\/]*$|[\\/]$/, '');
      throw new Lack('path', `${path} is a path of Windows. Give --map-path '${folder}=FOLDER'.`);
    }
    return asOnDisk(resolve(path.replaceAll('\\', sep)));
  }
}
