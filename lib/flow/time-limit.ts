// Keeps a computation of unbounded cost, such as a regular expression, from blocking the main thread's timers and signals.

import type { Context, Script } from 'node:vm';

/** Far above the normal time for a buffer. Exceeding it changes only the thread that does the work. */
const LIMIT_MILLISECONDS = 500;

let attempt: { hasTimedOut: boolean } | undefined;
let sandbox: { context: Context; script: Script } | undefined;

/** Returns undefined if a `runInterruptibly` inside `work` timed out. The caller then repeats `work` on a worker. */
export function tryWithTimeLimit<T extends object | string>(work: () => T): T | undefined {
  const outer = attempt;
  const current = { hasTimedOut: false };
  attempt = current;
  try {
    const result = work();
    return current.hasTimedOut ? undefined : result;
  } catch (error) {
    if (current.hasTimedOut) return undefined;
    throw error;
  } finally {
    attempt = outer;
  }
}

/** Inside `tryWithTimeLimit`, `work` may be terminated at any point, without running its `finally` blocks. */
export function runInterruptibly(work: () => void): void {
  if (!attempt) {
    work();
    return;
  }
  if (attempt.hasTimedOut) throw new Error('An earlier computation exceeded the time limit.');
  const vm = process.getBuiltinModule('node:vm');
  sandbox ??= { context: vm.createContext(vm.constants.DONT_CONTEXTIFY), script: new vm.Script('work()') };
  const { context, script } = sandbox;
  context.work = work;
  try {
    script.runInContext(context, { timeout: LIMIT_MILLISECONDS, displayErrors: false });
  } catch (error) {
    attempt.hasTimedOut = Object(error).code === 'ERR_SCRIPT_EXECUTION_TIMEOUT';
    throw error;
  } finally {
    context.work = undefined;
  }
}
