import type { RunRecord } from './run-record.js';

/** What a task, a loop, an iteration or a package did, as plain data. */
export interface TaskRecord {
  name: string;
  kind: 'package' | 'task' | 'loop' | 'iteration';
  /** One that is `restored` had finished in an earlier run, as the checkpoint shows. */
  status: 'running' | 'succeeded' | 'failed' | 'cancelled' | 'disabled' | 'restored';
  /** When it got its slot, in ISO form, UTC. */
  startedAt: string;
  milliseconds: number;
  /** How often it was tried, if more than once. */
  attempts?: number;
  /** The host and process of the worker that ran it, if it was a job. */
  worker?: string;
  /** The message of the error that ended it. */
  error?: string;
  warnings?: string[];
  /** Each `runFlow` that it called, in the order that they ended. */
  flows?: RunRecord[];
  /** Its children, in the order that they started. */
  tasks?: TaskRecord[];
}

/** What a run of a package did. It can be stored as JSON. */
export interface PackageRecord extends TaskRecord {
  /** Of this format. */
  version: 1;
}
