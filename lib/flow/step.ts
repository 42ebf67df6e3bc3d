import type { Parcel } from '../buffer/pack.js';
import type { RowBuffer } from '../buffer/row-buffer.js';
import type { Sample } from '../buffer/sample.js';
import type { Schema } from '../buffer/schema.js';
import type { BadRow, ReportFault } from '../errors.js';
import type { Scope } from '../expression/checker.js';
import type { Fates } from './bad-rows.js';

/** What a step can do besides return rows. */
export interface StepContext {
  /** Marks a row as bad. It leaves the step's outputs, unless the component was told to ignore such faults. */
  readonly report: ReportFault;
  /** The memory that the component gave with the step, which all threads see. */
  readonly shared?: SharedArrayBuffer;
  /** Hands bytes to the component's own code on the main thread. */
  deliver(parcel: Parcel): void;
  /** Adds to one of the component's counts or, by its name, to the rows of an output that nothing reads. */
  count(what: string, more: number): void;
  /** For a user's function that gets only some of the rows: adds to the calls of the `callback` that its faults name. */
  countCalls(callback: string, callCount: number): void;
  /** The buffer without the rows reported so far, for a step that delivers. */
  withoutBadRows(buffer: RowBuffer): RowBuffer;
  /** For a step that decodes: the rows that `report` refers to, in the schema `badRows`. */
  reportOn(buffer: RowBuffer): void;
  /** For a step that decodes: fails the run after the rows that it returns. No option can redirect this. */
  abandon(row: BadRow): void;
}

/** Divides the input of a step that decodes. Running the step on each slice in turn must equal running it on the whole. */
export interface InputSlicer<Input> {
  rowCount: number;
  /** Returns the input for the rows `from` up to `to`, which is never an empty range. */
  slice(from: number, to: number): Input;
}

/** A step that has been checked against its input. It keeps no state from one buffer to the next. */
export interface PreparedStep<Input = RowBuffer> {
  /** The columns of its outputs. By default, those of its input. */
  schema?: Schema;
  /** The columns of the named outputs that differ from `schema`. */
  outputs?: Readonly<Record<string, Schema>>;
  /** The columns of the rows on its `error` port: by default those of its input, and `false` if it reports none. */
  badRows?: Schema | false;
  /** For a step that decodes: divides a job that needs too much memory. Without it, the step's output is divided. */
  createSlicer?(input: Input): InputSlicer<Input>;
  /** Returns the rows of the main output, or of each output by name. */
  // biome-ignore lint/suspicious/noConfusingVoidType: a step that only delivers has no return statement
  run(input: Input, context: StepContext): RowBuffer | Record<string, RowBuffer> | void;
}

/** Checks options against the input's columns, and throws if they do not suit. It runs once on each thread. */
export type Prepare<Options, Input> = (options: Options, input: Scope) => PreparedStep<Input>;

/** Work on one buffer, which can run on any thread. */
export interface Step<Options = never, Input = RowBuffer> {
  readonly name: string;
  /** The URL from which a worker loads it. A step with none runs on the main thread. */
  readonly module?: string;
  readonly prepare: Prepare<Options, Input>;
  /** It costs less than packing its rows would, so beside a step that is held to the main thread it runs there too. */
  readonly light?: boolean;
}

/** A step of any options and input. */
// biome-ignore lint/suspicious/noExplicitAny: the engine passes both through untouched
export type AnyStep = Step<any, any>;

/** A step that has been prepared for its input. */
export interface Binding {
  step: AnyStep;
  options: unknown;
  input: Schema;
  prepared: PreparedStep<unknown>;
  /** What it asked of the first rows, so that the workers get the same answers. */
  samples: Map<string, Sample>;
  fates: Fates;
  shared?: SharedArrayBuffer;
}

const defined = new Map<string, AnyStep>();

/**
 * Defines a step at the top level of the module whose `import.meta.url` is given. A worker imports that
 * module to find the step, and gets a structured clone of its options.
 */
export function defineStep<Options, Input = RowBuffer>(
  module: string,
  name: string,
  prepare: Prepare<Options, Input>,
  { light }: Pick<Step, 'light'> = {},
): Step<Options, Input> {
  const step = { name, module, prepare, light };
  defined.set(`${module}#${name}`, step);
  return step;
}

/** The same step held to the main thread, for options that cannot be cloned, such as functions. */
export function onMainThread<Options, Input>({ name, prepare }: Step<Options, Input>): Step<Options, Input> {
  return { name, prepare };
}

export function definedStep(module: string, name: string): AnyStep | undefined {
  return defined.get(`${module}#${name}`);
}
