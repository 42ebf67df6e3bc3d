import type { BadRow } from '../errors.js';

/** What one component did in a run. */
export interface ComponentRecord {
  /** Its `name` option or its kind, numbered if several have the same. */
  name: string;
  kind: string;
  /** Components with the same number worked on each buffer in one task. */
  segment: number;
  /** Whether it holds rows back: until its input ends, or only while it waits for another. */
  blocking: 'non-blocking' | 'partly blocking' | 'blocking';
  /** The time in its own work, added up over all threads. Waiting is not counted. */
  milliseconds: number;
  /** How long the run waited for it, and for a stream of the user's own that reads it. */
  held: number;
  heldByStream: number;
  /** The rows that came in and went out, by port. A port of bytes is left out. */
  inputs: Record<string, number>;
  outputs: Record<string, number>;
  /** Those of each output that gave any. */
  columns: Record<string, { name: string; type: string }[]>;
  /** Whichever apply of `rejected`, `ignored`, `emptyRowsDropped`, `spilledBytes`, and a component's own. */
  counts: Record<string, number>;
}

/** A pipe between two components' ports. */
export interface EdgeRecord {
  from: string;
  output: string;
  to: string;
  input: string;
}

/** When a thread worked on the run's buffers, in milliseconds from its start. Thread 0 is the main one. */
export interface ThreadRecord {
  thread: number;
  busy: [from: number, to: number][];
}

/** What a run did, as plain data that can be stored as JSON. */
export interface RunRecord {
  /** Of this format. */
  version: 1;
  name?: string;
  status: 'succeeded' | 'failed';
  /** The message of the error that failed it. */
  error?: string;
  /** The component in which that began. */
  failedIn?: string;
  /** In ISO form, UTC. */
  startedAt: string;
  milliseconds: number;
  /** How many rows went to the run's rejects. */
  rejected: number;
  /** The first of them, without their other columns. */
  rejectedSample: Pick<BadRow, 'source' | 'line' | 'component' | 'column' | 'value' | 'problem'>[];
  /** Each comes after those that feed it. */
  components: ComponentRecord[];
  edges: EdgeRecord[];
  threads: ThreadRecord[];
}
