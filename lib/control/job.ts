// A child package that runs on another machine: what travels there and back, as plain data.

import type { Progress } from '../flow/ambient.js';
import type { TaskRecord } from '../report/task-record.js';
import type { Entry } from './finished.js';

/** Of the format of a job, which may wait in its queue while workers are upgraded. */
export const JOB_VERSION = 1;

/** A package and its inputs. */
export interface JobRequest {
  package: { file: string } | { builtIn: string };
  params: Record<string, unknown>;
  withheld?: string[];
  /** By its own names, the connections or addresses that it is given. */
  connections: Record<string, unknown>;
}

/** What tells one piece of work from all others, however often it is sent. */
export interface JobIdentity {
  id: string;
  /** How many times it has ended without success. */
  round: number;
  /** The writes of the tasks that finished in earlier rounds. Another of the like takes the next turn. */
  spent: string[];
}

export interface Job extends JobIdentity {
  version: number;
  /** A path from the root folder, with `/`, or the name of a package of Millrace's own. */
  package: { path: string } | { builtIn: string };
  /** In the text of a checkpoint. */
  params: string | undefined;
  /** Secret parameters that the parent has. The worker must have them too. */
  withheld: string[];
  /** For each connection of the child, the variables that may hold it, in the order to try. */
  connections: Record<string, string[]>;
  maxConcurrent?: number;
  /** Its tasks that a checkpoint shows to have finished. Without a checkpoint there is no list. */
  finished?: Entry[];
}

/** An event of a task inside a job. `number` tells that task from the others. */
export type JobEvent = { number: number; path: readonly string[]; task: TaskRecord } & (
  | { type: 'start' | 'end' }
  | ({ type: 'progress' } & Progress)
  | { type: 'warning' | 'error'; message: string }
);

export interface JobOutcome {
  /** It has none if it never started. */
  record?: TaskRecord;
  result?: Omit<Entry, 'task'>;
  /** The name, the message and the plain fields of what it threw. */
  error?: { name: string; message: string };
  cancelled?: boolean;
  spent?: string[];
  /** A rerun is to repeat a write. That may undo later ones, even those of a process that died, so it must repeat all. */
  startsOver?: boolean;
  finished?: Entry[];
  /** Those that were not sent before. */
  events?: JobEvent[];
}

export interface JobListener {
  events(events: JobEvent[]): void;
  warn(message: string): void;
}

/** Where jobs go. The kernel knows no server. */
export interface JobQueue {
  /** The folder that paths are relative to. */
  readonly root: string;
  /** Adds a job unless it is there, and waits for it. The signal cancels the job, which may still give an outcome. */
  run(job: Job, listener: JobListener, signal: AbortSignal): Promise<JobOutcome>;
  close(): Promise<void>;
}

/** The queue of a run. */
export interface QueueOptions {
  /** `redis://…`, `rediss://…` or `env:VARIABLE`. */
  url: string;
  /** Keeps apart several queues on one server; `millrace` by default. */
  name?: string;
  /** The folder that a job's path is relative to. By default the working directory. */
  root?: string;
  /** The milliseconds that a run waits for a server that it has lost, 60,000 by default. */
  timeout?: number;
}
