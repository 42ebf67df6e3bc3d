// The life of a task: skipped, or tried until it succeeds, with its record and events.

import { setMaxListeners } from 'node:events';
import { setTimeout as pause } from 'node:timers/promises';
import { checkOptions, MillraceError, messageOf, quoted, UsageError, wholeNumber } from '../errors.js';
import type { Progress } from '../flow/ambient.js';
import { UnknownCommitError } from '../flow/commit.js';
import { breathe } from '../flow/patience.js';
import type { TaskRecord } from '../report/task-record.js';
import type { Finished } from './finished.js';
import { callingScope, Scope, type Setting } from './scope.js';
import type { Slots } from './slots.js';

/** Options of a task, of each iteration of a loop, and of a child package. */
export interface TaskOptions {
  /** It is skipped, counts as a success, and gives `undefined`. */
  disabled?: boolean;
  /** How many more times to try after a failure; none by default. */
  retries?: number;
  /** The milliseconds before the first retry, 1000 by default. Each further wait is twice as long, up to 5 minutes. */
  backoff?: number;
  /** The milliseconds that each try may take, from when it has its slot. */
  timeout?: number;
  /** With `false` it runs, with all its children, even if a checkpoint shows that it had finished. */
  checkpoint?: boolean;
  /** With `false` it runs even after the run was cancelled, as clean-up must. */
  cancellable?: boolean;
}

/** What a task's function is given. */
export interface TaskContext {
  /** Aborted by a timeout or a cancelled run. Flows and queries obey it unasked; pass it to other work. */
  signal: AbortSignal;
  /** 1 on the first try. */
  attempt: number;
  warn(message: string): void;
  progress(progress: Progress): void;
}

export type TaskWork<T> = (context: TaskContext) => Promise<T> | T;

/** The error of a task that ran past its `timeout`. */
export class TimeoutError extends MillraceError {
  override name = 'TimeoutError';
}

/** A timeout that fired while a commit was under way, which then succeeded. */
class LateCommitError extends TimeoutError {
  constructor(cause: TimeoutError) {
    super(`${cause.message} A commit that was under way succeeded, so running it again would repeat that load.`, {
      cause,
    });
  }
}

export interface Task {
  name: string;
  kind: TaskRecord['kind'];
  options: TaskOptions;
  /** What tells it from its siblings in a checkpoint; its name by default. */
  key?: string;
  /** Any sibling with the same key does the same work. */
  interchangeable?: boolean;
  /** For a package, its own. */
  slots?: Slots;
}

const LONGEST_BACKOFF = 300_000;
const LONGEST_TIMER = 2 ** 31 - 1;

export function checkTask(user: string, name: unknown, options: TaskOptions, more: readonly string[] = []): void {
  if (typeof name !== 'string' || name === '') throw new UsageError(`${user} takes a name first.`);
  checkOptions(user, options, ['disabled', 'retries', 'backoff', 'timeout', 'checkpoint', 'cancellable', ...more]);
  wholeNumber('retries', options.retries ?? 0, 0);
  if (
    Math.max(wholeNumber('backoff', options.backoff ?? 0, 0), wholeNumber('timeout', options.timeout ?? 1, 1)) >
    LONGEST_TIMER
  )
    throw new UsageError('A timeout or backoff is in milliseconds, and may be 24 days at most.');
}

/** The task under which a new one runs. `root` stands in where a callback has lost the calling task's trail. */
export function parentFor(root: Scope, { cancellable }: TaskOptions): Scope {
  const caller = callingScope();
  const parent = (caller?.setting.shared === root.setting.shared ? caller : root).nearest(cancellable === false);
  if (!parent) throw new UsageError('This run has ended. Start every task before the package returns.');
  return parent;
}

function keyOf({ setting }: Scope, { name, kind, key = name, interchangeable }: Task): string {
  const turn = (setting.keys.get(key) ?? 0) + 1;
  setting.keys.set(key, turn);
  if (turn === 1) return key;
  if (interchangeable) return `${key} #${turn}`;
  // Which of the two had finished would depend on their order, which may differ from run to run.
  const [twins, remedy] = kind === 'iteration' ? ['items have the key', 'key'] : ['tasks are named', 'name'];
  throw new UsageError(
    `Two ${twins} ${quoted(name)}, so a checkpoint cannot tell them apart. Give each its own ${remedy}.`,
  );
}

/** A child's own setting. Its record joins its parent's when it starts. */
export function settingFor(parent: Scope, given: Task): Setting {
  const { shared, path, address, signal, slots } = parent.setting;
  const keep = parent.keepForChild();
  const task = { ...given, name: shared.secrets.hide(given.name) };
  const { name, kind, options } = task;
  const kept = keep && options.checkpoint !== false && !options.disabled;
  return {
    shared,
    parent,
    record: { name, kind, status: 'running', startedAt: '', milliseconds: 0 },
    path: [...path, name],
    address: kept ? [...address, keyOf(parent, task)] : address,
    trail: shared.job && `${parent.setting.trail ?? ''}\n${task.key ?? name}`,
    signal: options.cancellable === false ? sharedSignal(new AbortController()) : signal,
    slots: task.slots ?? slots.forChild(),
    keys: new Map(),
    keep: kept ? keep : undefined,
  };
}

export function sharedSignal({ signal }: AbortController): AbortSignal {
  setMaxListeners(0, signal);
  return signal;
}

function begin({ record, parent }: Setting): void {
  record.startedAt = new Date().toISOString();
  if (!parent) return;
  parent.setting.record.tasks ??= [];
  parent.setting.record.tasks.push(record);
}

/** Ends a task that need not run, and gives its result. */
export function skip<T>(setting: Setting, { disabled }: TaskOptions): { result: T } | undefined {
  const { record, address, keep, shared } = setting;
  const finished = disabled ? { result: undefined } : keep && shared.checkpoint?.recall(address);
  if (!finished) return undefined;
  begin(setting);
  record.status = disabled ? 'disabled' : 'restored';
  new Scope(setting).emit({ type: 'end' });
  return finished as { result: T };
}

async function tryOnce<T>(setting: Setting, work: TaskWork<T>, attempt: number, timeout?: number): Promise<T> {
  await breathe();
  const run = (signal: AbortSignal) => {
    const scope = new Scope({ ...setting, signal, keys: new Map() });
    const progress = (given: Progress) => scope.emit({ ...given, type: 'progress' });
    return scope
      .run(() => work({ signal, attempt, warn: (message) => scope.warn(message), progress }))
      .catch((error) => {
        const isOwnTimeout = signal !== setting.signal && !setting.signal.aborted && error instanceof TimeoutError;
        throw isOwnTimeout && scope.hasCommittedLate ? new LateCommitError(error) : error;
      });
  };
  if (timeout === undefined) return run(setting.signal);
  setting.signal.throwIfAborted();
  const controller = new AbortController();
  const passOn = () => controller.abort(setting.signal.reason);
  const timeUp = () =>
    controller.abort(
      new TimeoutError(`The task ${quoted(setting.record.name)} ran past its timeout of ${timeout} ms.`),
    );
  const timer = setTimeout(timeUp, timeout);
  setting.signal.addEventListener('abort', passOn);
  return run(sharedSignal(controller)).finally(() => {
    clearTimeout(timer);
    setting.signal.removeEventListener('abort', passOn);
  });
}

async function tryAll<T>(outer: Scope, options: TaskOptions, work: TaskWork<T>): Promise<T> {
  const { retries = 0, backoff = 1000, timeout } = options;
  const { setting, signal } = outer;
  for (let attempt = 1; ; attempt++) {
    if (attempt > 1) setting.record.attempts = attempt;
    try {
      return await tryOnce(setting, work, attempt, timeout);
    } catch (error) {
      // Only a job can find out whether a commit was made, and so whether a load would be repeated.
      const mayHaveCommitted = error instanceof UnknownCommitError || error instanceof LateCommitError;
      const isFinal = error instanceof UsageError || (mayHaveCommitted && !setting.shared.job);
      if (attempt > retries || signal.aborted || isFinal) throw error;
      const wait = Math.min(backoff * 2 ** Math.min(attempt - 1, 30), Math.max(backoff, LONGEST_BACKOFF));
      outer.warn(`Try ${attempt} of ${retries + 1} failed, and the next is in ${wait} ms: ${messageOf(error)}`);
      await pause(wait, undefined, { signal }).catch(() => signal.throwIfAborted());
    }
  }
}

/** Runs a task that has its slot. */
export async function perform<T>(setting: Setting, options: TaskOptions, work: TaskWork<T>): Promise<T> {
  const { record, shared, signal, address, keep, parent } = setting;
  const outer = new Scope(setting);
  const started = performance.now();
  begin(setting);
  outer.emit({ type: 'start' });
  try {
    const result = await tryAll(outer, options, work);
    // A loop is never noted as a whole, so that a rerun finds the items that have come since.
    if (parent && record.kind !== 'loop') keep?.((shared.checkpoint as Finished).entryFor(address, result));
    record.status = 'succeeded';
    return result;
  } catch (error) {
    const isCancelled = signal.aborted && error === signal.reason;
    shared.secrets.hideIn(error);
    record.status = isCancelled ? 'cancelled' : 'failed';
    record.error = shared.secrets.hide(messageOf(error));
    if (!isCancelled && !shared.reported.has(error)) outer.emit({ type: 'error', message: record.error, error });
    if (!isCancelled) shared.reported.add(error);
    throw error;
  } finally {
    record.milliseconds = Math.round(performance.now() - started);
    outer.emit({ type: 'end' });
  }
}

/** Runs a child of a task, when there is a slot for it. */
export function startTask<T>(parent: Scope, task: Task, work: TaskWork<T>): Promise<T> {
  const run = async () => {
    const setting = settingFor(parent, task);
    const skipped = skip<T>(setting, task.options);
    if (skipped) return skipped.result;
    await parent.setting.slots.take();
    try {
      setting.signal.throwIfAborted();
      return await perform(setting, task.options, work);
    } finally {
      parent.setting.slots.release();
    }
  };
  return parent.adopt(run());
}
