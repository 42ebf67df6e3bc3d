import type { ChildProcess, SpawnOptions } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { registerExitCommand } from './exit-hook.js';
import { readProcessEntry } from './process-table.js';
import { type ProcessTree, terminateTree } from './terminate-tree.js';

function hasControllingTerminal(): boolean {
  try {
    closeSync(openSync('/dev/tty', 'r'));
    return true;
  } catch {
    return false;
  }
}

/** A child process that can be terminated with its descendants. Until it is disposed, they also end if this process does. */
export class SupervisedProcess<Child extends ChildProcess> implements Disposable {
  readonly child: Child;
  private readonly tree: ProcessTree | undefined;
  private readonly cancelExitCommand: (() => void) | undefined;

  /** `spawnChild` must pass its argument on to `spawn` or `fork`. */
  constructor(spawnChild: (options: Pick<SpawnOptions, 'detached' | 'env'>) => Child) {
    // Node can create a process group only as a new session, which would lose the terminal: prompts, Ctrl-C and Ctrl-Z.
    const detached = process.platform !== 'win32' && !hasControllingTerminal();
    const markerVariable = `MILLRACE_TREE_${process.pid}_${process.hrtime.bigint()}`;
    this.child = spawnChild({ detached, env: detached ? process.env : { ...process.env, [markerVariable]: '1' } });
    const rootPid = this.child.pid;
    if (rootPid === undefined) return;
    const root = readProcessEntry(rootPid);
    const sharedGroup = root && !detached ? { id: root.groupId, markerVariable } : undefined;
    this.tree = { rootPid, rootStartTime: root?.startTime, sharedGroup };
    const script = fileURLToPath(new URL('./terminate-orphans.js', import.meta.url));
    this.cancelExitCommand = registerExitCommand([process.execPath, script, JSON.stringify(this.tree)]);
  }

  /** Resolves when the child and its descendants have exited. */
  async terminate(): Promise<void> {
    const { child, tree } = this;
    if (!tree) return;
    if (process.platform !== 'win32') await terminateTree(tree);
    else if (child.exitCode === null) {
      const { execFile } = process.getBuiltinModule('node:child_process');
      await new Promise((resolve) => execFile('taskkill', ['/pid', String(tree.rootPid), '/t', '/f'], resolve));
    }
    // For a system whose processes cannot be listed.
    child.kill('SIGKILL');
  }

  [Symbol.dispose](): void {
    this.cancelExitCommand?.();
  }
}
