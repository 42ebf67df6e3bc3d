// Reads the operating system's process table on POSIX: from /proc on Linux, where ps may be absent, and from ps elsewhere.

import { readdirSync, readFileSync } from 'node:fs';

export interface ProcessEntry {
  pid: number;
  parentPid: number;
  groupId: number;
  /** It has exited, and its parent has not reaped it. In a container without an init process, none ever will. */
  isZombie: boolean;
  /** Distinguishes it from a later process with the same pid. Linux only. */
  startTime?: string;
}

function readProcFile(pid: number, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, 'latin1');
  } catch {
    return '';
  }
}

function parseEntry(pid: number, [state, parentPid, groupId]: string[]): ProcessEntry {
  return { pid, parentPid: Number(parentPid), groupId: Number(groupId), isZombie: state.startsWith('Z') };
}

/** Returns undefined if the process does not exist, or if there is no /proc. */
export function readProcessEntry(pid: number): ProcessEntry | undefined {
  const stat = readProcFile(pid, 'stat');
  if (!stat) return undefined;
  // The command name, in parentheses, may contain any character.
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return { ...parseEntry(pid, fields), startTime: fields[19] };
}

/** Always false if there is no /proc. */
export function hasEnvironmentVariable(pid: number, name: string): boolean {
  return readProcFile(pid, 'environ').includes(`${name}=`);
}

export function listProcesses(): ProcessEntry[] {
  if (readProcessEntry(process.pid))
    return readdirSync('/proc').flatMap((name) => (/^\d+$/.test(name) && readProcessEntry(Number(name))) || []);
  const { spawnSync } = process.getBuiltinModule('node:child_process');
  const columns = ['pid=', 'stat=', 'ppid=', 'pgid='].flatMap((column) => ['-o', column]);
  const { stdout } = spawnSync('ps', ['-A', ...columns], { encoding: 'latin1' });
  return (stdout?.match(/\d.*/g) ?? []).map((line) => {
    const [pid, ...fields] = line.split(/\s+/);
    return parseEntry(Number(pid), fields);
  });
}
