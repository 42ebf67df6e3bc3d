import { setTimeout } from 'node:timers/promises';
import { hasEnvironmentVariable, listProcesses, type ProcessEntry } from './process-table.js';

/** Identifies a child process and the processes that it started. It is serializable as JSON. */
export interface ProcessTree {
  rootPid: number;
  rootStartTime?: string;
  /** If the root shares the process group of its parent: that group, and a variable that only the tree inherits. */
  sharedGroup?: { id: number; markerVariable: string };
}

/** The time from SIGTERM to SIGKILL. */
const GRACE_MILLISECONDS = 5000;
/** How long to wait for a process that SIGKILL does not end: one of another user, or one that is blocked in the kernel. */
const KILL_TIMEOUT_MILLISECONDS = 5000;
const MAX_POLL_MILLISECONDS = 100;
/** Bounds the search if a process of another user, which cannot be stopped, keeps forking. */
const MAX_STOP_PASSES = 10;

/** Returns the live processes of `tree`. `knownPids` is the previous result, since orphans lose their parent pid. */
function findMembers(tree: ProcessTree, knownPids: ReadonlySet<number>): Set<number> {
  const { rootPid, rootStartTime, sharedGroup } = tree;
  const processes = listProcesses().filter(({ isZombie }) => !isZombie);
  const isPidReused = processes.some(({ pid, startTime }) => pid === rootPid && startTime !== rootStartTime);
  const isMember = ({ pid, groupId }: ProcessEntry) =>
    knownPids.has(pid) ||
    (!isPidReused && (pid === rootPid || groupId === rootPid)) ||
    (groupId === sharedGroup?.id && hasEnvironmentVariable(pid, sharedGroup.markerVariable));
  const members = new Set(processes.filter(isMember).map(({ pid }) => pid));
  const childrenByParent = Map.groupBy(processes, ({ parentPid }) => parentPid);
  // The iteration also visits the elements that it adds.
  for (const pid of members) for (const child of childrenByParent.get(pid) ?? []) members.add(child.pid);
  return members;
}

function sendSignal(pids: Iterable<number>, signal: NodeJS.Signals): void {
  for (const pid of pids) {
    try {
      process.kill(pid, signal);
    } catch {
      // It has exited since it was listed, or belongs to another user.
    }
  }
}

/** Sends SIGTERM to every process of `tree`, then SIGKILL after the grace period. Resolves when all have exited. */
export async function terminateTree(tree: ProcessTree): Promise<void> {
  let members = findMembers(tree, new Set());
  // A stopped process cannot fork, so this loop ends with the complete tree.
  for (let stopped = new Set<number>(), pass = 0; !members.isSubsetOf(stopped) && pass < MAX_STOP_PASSES; pass++) {
    sendSignal(members, 'SIGSTOP');
    stopped = members;
    members = findMembers(tree, members);
  }
  sendSignal(members, 'SIGTERM');
  sendSignal(members, 'SIGCONT');
  const killTime = performance.now() + GRACE_MILLISECONDS;
  for (let delay = 2; members.size > 0; delay = Math.min(2 * delay, MAX_POLL_MILLISECONDS)) {
    await setTimeout(delay);
    members = findMembers(tree, members);
    if (performance.now() >= killTime) sendSignal(members, 'SIGKILL');
    if (performance.now() >= killTime + KILL_TIMEOUT_MILLISECONDS) return;
  }
}
