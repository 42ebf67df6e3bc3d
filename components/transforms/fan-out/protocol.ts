// What fanOut and its workers say to each other.

import type { Fault, Field, Layout, Parcel } from 'millrace/kernel';

/** Given to a worker once, when it starts. */
export interface Assignment {
  module: string;
  params: unknown;
  adds: readonly Field[];
}

/** Some rows of a buffer for a worker to run the module on. */
export interface Slice {
  buffer: Parcel<Layout>;
  fields: readonly Field[];
  rows: Int32Array;
  /** The names by which the module reads columns, and their places. */
  reads: [name: string, index: number][];
  /** The columns of the key: by name as the module sees them, and the place of the bytes that identify it. */
  key: [name: string, index: number][];
  keyBytes?: number;
}

export interface Request {
  /** How many requests this worker has had. One that has had fewer is the replacement of one that died. */
  turn: number;
  /** Without one, the worker only loads the module. */
  slice?: Slice;
}

/** The added columns for the rows of a slice, in their order. */
export interface SliceResult {
  rows: Int32Array;
  added: Parcel<Layout>;
  faults: [row: number, fault: Fault][];
  milliseconds: number;
}

export type Reply = { result?: SliceResult; error?: string };
