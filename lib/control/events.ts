import type { Progress } from '../flow/ambient.js';
import type { TaskRecord } from '../report/task-record.js';

export type Happening =
  | { type: 'start' | 'end' }
  | ({ type: 'progress' } & Progress)
  | { type: 'warning'; message: string }
  | { type: 'error'; message: string; error: unknown };

/** Something that happened in a run. A task that is disabled or restored has an `end` and no `start`. */
export type PackageEvent = Happening & {
  /** The names of the tasks from the package down to this one. The package's own is empty. */
  path: readonly string[];
  /** The task's record, which is complete at its `end`. */
  task: TaskRecord;
};
