// The task of a package that the calling code is part of. Work finds it here, so that no signal need be passed along.

import { AsyncLocalStorage } from 'node:async_hooks';
import type { RunRecord } from '../report/run-record.js';
import type { Secrets } from '../secrets.js';

/** How far some work has come. */
export interface Progress {
  done: number;
  total?: number;
  /** What is counted, such as `rows`. */
  unit?: string;
  /** From 0 to 1, where that is known otherwise than by a `total`. */
  fraction?: number;
}

/** `whole` calls a function, and settles when all that it started has. */
export type Provisional<T> = (whole: <Part>(part: () => Promise<Part> | Part) => Promise<Part>) => Promise<T>;

/** A change to a database by a job, which may be run again after it has committed. */
export interface JobWrite {
  job: string;
  /** The same each time that the job is run, and that of no other write. */
  name: string;
  digest(value: unknown): string;
  encode(result: unknown): string;
  decode(text: string): unknown;
  /** Says that it was not committed. */
  undo(): void;
}

export interface Ambient {
  readonly signal: AbortSignal;
  /** Itself, or the nearest task around it that has not ended. */
  nearest(): Ambient | undefined;
  /** Keeps the task open until some work settles, and fails it if nothing awaits that work's failure. */
  adopt<T>(work: Promise<T>): Promise<T>;
  readonly secrets: Secrets;
  /** Takes a flow's progress, if anything listens, and then its record. */
  readonly onProgress?: (progress: Progress) => void;
  noteFlow(record: RunRecord): void;
  /** The names of the tasks down to it, and the edges that its run is to tap. */
  readonly path: readonly string[];
  readonly taps?: object;
  provisionally<T>(work: Provisional<T>): Promise<T>;
  noteClearing(): void;
  noteCommit(): void;
  readonly isInJob: boolean;
  jobWrite(what: unknown): JobWrite | undefined;
  warn(message: string): void;
}

export const ambientStorage = new AsyncLocalStorage<Ambient>();

export const ambient = (): Ambient | undefined => ambientStorage.getStore()?.nearest();

/** Starts work as a part of the calling task, if there is one: the task waits for it, and its signal cancels it. */
export function inCurrentTask<T>(work: (signal?: AbortSignal) => Promise<T>): Promise<T> {
  const task = ambient();
  return task ? task.adopt(work(task.signal)) : work();
}

/** For work that is undone if it fails: the tasks inside it reach a checkpoint only when it has succeeded. */
export function provisionally<T>(work: Provisional<T>): Promise<T> {
  return ambient()?.provisionally(work) ?? work(async (part) => part());
}

/** Says that the calling task deletes rows, which a restart of it would do again. */
export function noteClearing(): void {
  ambient()?.noteClearing();
}

/** Says that the calling task has committed a transaction, which a retry of it would repeat. */
export function noteCommit(): void {
  ambient()?.noteCommit();
}

/** Whether the calling task is part of a job. */
export const isInJob = (): boolean => ambient()?.isInJob === true;

/** Names a write that is about to be made, if the calling task is part of a job. `what` is plain data. */
export function jobWrite(what: unknown): JobWrite | undefined {
  return ambient()?.jobWrite(what);
}

/** Raises a warning in the calling task, if there is one. */
export function warnInTask(message: string): void {
  ambient()?.warn(message);
}
