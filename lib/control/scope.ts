// One attempt at a task: the work that it has started, and what that work inherits.

import { setImmediate } from 'node:timers/promises';
import { type Ambient, ambientStorage, type JobWrite, type Progress, type Provisional } from '../flow/ambient.js';
import { withPatience } from '../flow/patience.js';
import type { Taps } from '../flow/taps.js';
import type { RunRecord } from '../report/run-record.js';
import type { TaskRecord } from '../report/task-record.js';
import type { Secrets } from '../secrets.js';
import type { Happening, PackageEvent } from './events.js';
import type { Entry, Finished } from './finished.js';
import type { JobRequest } from './job.js';
import type { Slots } from './slots.js';
import { WatchedPromise } from './watched-promise.js';

/** What all the tasks of a run share, those of child packages too. */
export interface Shared {
  secrets: Secrets;
  /** The errors that have had their event. */
  reported: Set<unknown>;
  onEvent?(event: PackageEvent): void;
  checkpoint?: Finished;
  /** Where the run is a job, names its writes. */
  job?: { write(scope: Scope, what: unknown): JobWrite };
  /** Where the run has a queue, has a worker do the calling task's work. */
  send?<T>(request: JobRequest): Promise<T> | undefined;
  taps?: Taps;
}

export interface Setting {
  shared: Shared;
  parent?: Scope;
  record: TaskRecord;
  path: readonly string[];
  /** What tells it from every other task in a checkpoint. */
  address: readonly string[];
  /** Likewise in a job, where tasks that are alike may share it. */
  trail?: string;
  signal: AbortSignal;
  slots: Slots;
  /** How many of its children have had each key. */
  keys: Map<string, number>;
  /** Where its finished children are noted. Without it they are neither noted nor restored. */
  keep?(entry: Entry): void;
}

export class Scope implements Ambient {
  /** A commit that could no longer be stopped succeeded after `signal` had aborted. */
  hasCommittedLate = false;
  private ended = false;
  /** Whether its own code, and not a child, has deleted rows. */
  private clearing = { done: false, told: false };
  private readonly pending = new Set<Promise<unknown>>();
  private readonly unseenFailures = new Map<object, unknown>();

  constructor(readonly setting: Setting) {}

  get signal(): AbortSignal {
    return this.setting.signal;
  }

  get path(): readonly string[] {
    return this.setting.path;
  }

  get secrets(): Secrets {
    return this.setting.shared.secrets;
  }

  get taps(): Taps | undefined {
    return this.setting.shared.taps;
  }

  get onProgress(): Ambient['onProgress'] {
    return this.setting.shared.onEvent && ((progress: Progress) => this.emit({ type: 'progress', ...progress }));
  }

  /** Code that outlives a cancelled task stays cancelled, unless it is looking for a home `forCleanUp`. */
  nearest(forCleanUp = false): Scope | undefined {
    return !this.ended || (this.signal.aborted && !forCleanUp) ? this : this.setting.parent?.nearest(forCleanUp);
  }

  /** Calls a function as this task, and settles when it and all that it started have. */
  async run<T>(work: () => Promise<T> | T): Promise<T> {
    const { signal } = this;
    const stopped = Promise.withResolvers<void>();
    const stop = () => stopped.resolve();
    let outcome: { value: T } | { error: unknown } | undefined;
    signal.addEventListener('abort', stop);
    const working = ambientStorage
      .run(this, async () => {
        signal.throwIfAborted();
        return work();
      })
      .then(
        (value) => {
          // A function may return early when it sees the signal. Only a flow's record proves that the work was done.
          const proven = !signal.aborted || this.setting.record.flows?.includes(value as RunRecord);
          outcome = proven ? { value } : { error: signal.reason };
        },
        (error) => {
          outcome = { error: signal.aborted ? signal.reason : error };
        },
      )
      .then(stop);
    await stopped.promise;
    signal.removeEventListener('abort', stop);
    if (!outcome) await withPatience([working]);
    while (this.pending.size > 0) {
      await Promise.all(this.pending);
      // What was waiting for that work may be about to start more.
      await setImmediate();
    }
    this.ended = true;
    if (!outcome) throw signal.reason;
    if ('error' in outcome) throw outcome.error;
    for (const error of this.unseenFailures.values()) throw error;
    return outcome.value;
  }

  adopt<T>(work: Promise<T>): Promise<T> {
    if (this.ended) return work;
    let seen = false;
    const settled: Promise<unknown> = work.then(
      () => this.pending.delete(settled),
      (error) => {
        this.pending.delete(settled);
        if (!seen) this.unseenFailures.set(work, error);
      },
    );
    this.pending.add(settled);
    return WatchedPromise.of(work, (next) => {
      seen = true;
      this.unseenFailures.delete(work);
      return this.adopt(next);
    });
  }

  async provisionally<T>(work: Provisional<T>): Promise<T> {
    const { keep, slots } = this.setting;
    const held: Entry[] = [];
    const inner = new Scope({
      ...this.setting,
      parent: this,
      slots: slots.forChild(),
      keep: keep && ((entry) => held.push(entry)),
    });
    inner.clearing = this.clearing;
    // It takes locks, so its tasks must not have to wait for the slots of others that wait for those.
    await slots.take();
    const result = await work((part) => inner.run(part)).finally(() => slots.release());
    for (const entry of held) keep?.(entry);
    return result;
  }

  get isInJob(): boolean {
    return this.setting.shared.job !== undefined;
  }

  jobWrite(what: unknown): JobWrite | undefined {
    return this.setting.shared.job?.write(this, what);
  }

  noteClearing(): void {
    this.clearing.done = true;
  }

  noteCommit(): void {
    this.hasCommittedLate ||= this.signal.aborted;
    this.setting.parent?.noteCommit();
  }

  /** A restart would clear again what later children had loaded, so those must run again too. */
  keepForChild(): Setting['keep'] {
    const { clearing, setting } = this;
    if (!clearing.done || !setting.keep) return setting.keep;
    if (!clearing.told)
      this.warn(
        'It deletes rows and then starts tasks, so a restart repeats those. Give the delete a task of its own.',
      );
    clearing.told = true;
    return undefined;
  }

  noteFlow(flow: RunRecord): void {
    const { record } = this.setting;
    record.flows ??= [];
    record.flows.push(flow);
    if (flow.rejected > 0) this.warn(`${flow.rejected} bad row${flow.rejected === 1 ? ' was' : 's were'} rejected.`);
  }

  warn(text: string): void {
    const { shared, record } = this.setting;
    const message = shared.secrets.hide(String(text));
    record.warnings ??= [];
    record.warnings.push(message);
    this.emit({ type: 'warning', message });
  }

  emit(happening: Happening): void {
    const { shared, path, record } = this.setting;
    shared.onEvent?.({ ...happening, path, task: record });
  }
}

/** The task that the calling code is part of, even if that has ended. */
export const callingScope = () => ambientStorage.getStore() as Scope | undefined;
