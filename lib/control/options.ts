// What a package is defined and run with.

import type { TapOptions } from '../flow/taps.js';
import type { Connector } from './connections.js';
import type { PackageEvent } from './events.js';
import type { JobQueue, QueueOptions } from './job.js';
import type { Parameters } from './parameters.js';
import type { TaskOptions } from './task.js';

/** What a package needs, and how much of it may run at once. */
export interface PackageOptions<P extends Parameters = Parameters, Name extends string = string> {
  /** Its name in records and checkpoints. By default that of its file. */
  name?: string;
  params?: P;
  /** The names of its connections. */
  connections?: readonly Name[];
  /** The most tasks at a time. -1, the default, is the number of processors plus 2. */
  maxConcurrent?: number;
}

/** The values of a package's parameters and the targets of its connections. The environment gives those left out. */
export interface PackageInputs {
  params?: Readonly<Record<string, unknown>>;
  connections?: Readonly<Record<string, unknown>>;
}

/** Options of one run of a package. */
export interface PackageRunOptions extends PackageInputs {
  /** A file that notes each finished task, so that a rerun does only what is left. It is removed on success. */
  checkpoint?: string | URL;
  /** Replaces that of the package, and of each of its children. */
  maxConcurrent?: number;
  /** Cancels the run, which then rejects with the signal's reason. */
  signal?: AbortSignal;
  onEvent?(event: PackageEvent): void;
  /** Copies the rows on some edges of its flows. */
  taps?: TapOptions;
  /** Has workers run the children that are named by their paths: the URL of a Redis server, or more options. */
  queue?: string | QueueOptions;
}

export const RUN_OPTIONS = [
  'params',
  'connections',
  'checkpoint',
  'maxConcurrent',
  'signal',
  'onEvent',
  'taps',
  'queue',
];

/** Options of `runPackage`. */
export interface ChildOptions extends TaskOptions, Pick<PackageInputs, 'connections'> {
  /** The name of its task. */
  name?: string;
}

/** What the kernel leaves to components. */
export interface PackageHost {
  connector: Connector<unknown>;
  openQueue(options: string | QueueOptions): Promise<JobQueue>;
}
