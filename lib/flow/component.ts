// What a component's author uses. No stream plumbing shows through it.

import { pipeline, type Readable, type Transform, type Writable } from 'node:stream';
import type { Layout } from '../buffer/pack.js';
import { RowBuffer } from '../buffer/row-buffer.js';
import { Schema } from '../buffer/schema.js';
import type { Place } from '../errors.js';
import { type ByteReader, type Feed, pulledReader, streamName } from './byte-reader.js';
import type { Channel } from './channel.js';
import type { Staged } from './commit.js';
import type { Job } from './dispatch.js';
import type { FileUse } from './file-claims.js';
import type { Chain } from './graph.js';
import { Inputs, type Preview } from './inputs.js';
import { verifyAtEnd, verifyEmpty } from './row-accounting.js';
import { NOT_NEEDED, type RowErrorOptions, Stage, type StageShape } from './stage.js';
import type { Step } from './step.js';
import { type Delivery, StepRunner } from './step-runner.js';
import { mainStream, type Ports } from './streams.js';

/** A component that starts a chain. */
export type SourceComponent<Input extends string = never, Output extends string = never> = Readable &
  Ports<Input, Output>;
/** A component that stands inside a chain. */
export type TransformComponent<Input extends string = never, Output extends string = never> = Transform &
  Ports<Input, Output>;
/** A component that ends a chain. */
export type DestinationComponent<Input extends string = never, Output extends string = never> = Writable &
  Ports<Input, Output>;

/** What a component's work can do. Its outputs end when the work returns, and fail when it throws. */
export class Flow {
  private readonly inputs: Inputs;
  private readonly cleanUps: (() => Promise<void> | void)[] = [];

  private constructor(private readonly stage: Stage) {
    this.inputs = new Inputs(stage.inlets);
  }

  /** Runs a component's work for its stage, and cleans up after it. */
  static async work(stage: Stage, work: (flow: Flow) => Promise<void>): Promise<void> {
    const flow = new Flow(stage);
    // Outside a run. An error in one of these reaches the stage through its input.
    for (const chain of stage.ownChains.splice(0)) pipeline(chain as never, () => {});
    try {
      await work(flow);
      for (const inlet of stage.inlets)
        if (flow.inputs.isIgnored(inlet, stage.staged.length > 0)) await verifyEmpty(inlet, flow.buffers(inlet.name));
    } finally {
      await flow.runCleanUps();
    }
  }

  /** Runs every clean-up even if one throws, as the others return memory to the budget. */
  private async runCleanUps(): Promise<void> {
    const errors: unknown[] = [];
    this.cleanUps.unshift(async () => this.stage.count('spilledBytes', await this.inputs.close()));
    for (const cleanUp of this.cleanUps) await Promise.try(cleanUp).catch((error) => errors.push(error));
    if (errors.length > 0) throw errors[0];
  }

  /** The component's name. */
  get name(): string {
    return this.stage.name;
  }

  /** The `runFlow` that it is part of, which is the same object for all that run's components. */
  get run(): { readonly rejected: number } | undefined {
    return this.stage.run;
  }

  /** Whether it takes the rejects of a run, or a tap. */
  get outlivesRun(): boolean {
    return this.stage.outlivesRun;
  }

  /** Whether an error in a row fails the run. */
  get errorsFail(): boolean {
    return this.stage.fates().error === 'fail';
  }

  /** Whether its bad rows go to a port or to the rejects, with their columns. */
  get showsBadRows(): boolean {
    const { error, truncation } = this.stage.fates();
    return [error, truncation].some((fate) => fate === 'port' || fate === 'rejects');
  }

  /** How many rows have come in. */
  get rowsIn(): number {
    return this.stage.inlets.reduce((sum, inlet) => sum + inlet.rows, 0);
  }

  /** Aborted when the run fails or is cancelled, or no more rows are needed. */
  get signal(): AbortSignal {
    return this.stage.signal;
  }

  /**
   * The buffers of an input, to read and to keep. The first comes even if there are no rows. Several inputs may be
   * read in any order: one that must move so that another can is queued, on disk if need be.
   */
  buffers(input = 'input'): AsyncGenerator<RowBuffer> {
    const inlet = this.stage.inlet(input);
    return verifyAtEnd(inlet, this.inputs.buffers(inlet));
  }

  /** The columns of an input, and a sample of its first `rows` rows. Those are still to be read afterwards. */
  peek(input = 'input', rows = 0): Promise<Preview> {
    return this.inputs.peek(this.stage.inlet(input), rows);
  }

  /** What a step delivers for each buffer of an input. The step runs at the end of the segment upstream. */
  deliveries<Options, Meta = unknown>(
    step: Step<Options>,
    options: Options,
    input = 'input',
    shared?: SharedArrayBuffer,
  ): AsyncGenerator<Delivery<Meta>> {
    return this.onRows(new StepRunner(this.stage, step, options, [], shared), input) as AsyncGenerator<Delivery<Meta>>;
  }

  /** Runs a step on each buffer of an input, and sends what it returns to the outputs. */
  async apply<Options>(
    step: Step<Options>,
    options: Options,
    input = 'input',
    shared?: SharedArrayBuffer,
  ): Promise<void> {
    for await (const _ of this.onRows(new StepRunner(this.stage, step, options, undefined, shared), input));
  }

  /** What a step delivers for each of some finished buffers, such as those that the component has held back. */
  deliveriesOf<Options, Meta = unknown>(
    step: Step<Options>,
    options: Options,
    buffers: AsyncIterable<RowBuffer>,
  ): AsyncGenerator<Delivery<Meta>> {
    return new StepRunner(this.stage, step, options, []).onRows(undefined, buffers) as AsyncGenerator<Delivery<Meta>>;
  }

  private onRows(runner: StepRunner, input: string): AsyncGenerator<Delivery> {
    const inlet = this.stage.inlet(input);
    return verifyAtEnd(inlet, runner.onRows(inlet, this.inputs.chunks(inlet)));
  }

  /** What a step delivers for each job, for work that lies between a component's input and its output. */
  results<Options, Input, Meta = Layout>(
    step: Step<Options, Input>,
    options: Options,
    jobs: AsyncIterable<Job> | Iterable<Job>,
  ): AsyncGenerator<Delivery<Meta>> {
    return new StepRunner(this.stage, step, options, []).onJobs(new Schema([]), jobs) as AsyncGenerator<Delivery<Meta>>;
  }

  /** Runs a step that makes rows out of each job, for the given outputs or all. It heads a new segment. */
  async decode<Options, Input>(
    step: Step<Options, Input>,
    options: Options,
    schema: Schema,
    jobs: AsyncIterable<Job> | Iterable<Job>,
    outputs?: readonly string[],
  ): Promise<void> {
    for await (const _ of new StepRunner(this.stage, step, options, outputs).onJobs(schema, jobs));
  }

  /** A reader of an input that takes bytes. */
  async bytes(input = 'input'): Promise<ByteReader> {
    // The stream that feeds it, whose name goes into messages, may not be piped in yet.
    await this.chunks(input).ready();
    return pulledReader({ name: streamName(this.stage.inlet(input).feeder) }, this.chunks(input));
  }

  /** The chunks of an input that takes objects. */
  chunks<Chunk>(input = 'input'): Channel<Chunk> {
    return this.stage.inlet(input).channel as Channel<Chunk>;
  }

  /** Sends a finished buffer (or bytes, for a component that gives those), and waits until there is room for more. */
  send(chunk: RowBuffer | Uint8Array, output = 'output'): Promise<void> {
    const outlet = this.stage.outlet(output);
    if (chunk instanceof RowBuffer) {
      outlet.rows += chunk.rowCount;
      outlet.schema = chunk.schema;
    }
    outlet.push(chunk);
    return outlet.room();
  }

  /** Sends objects, for a component that gives those. */
  sendObjects(objects: readonly object[]): Promise<void> {
    const outlet = this.stage.outlet('output');
    outlet.rows += objects.length;
    for (const object of objects) outlet.push(object);
    return outlet.room();
  }

  /** Says which file it reads or writes, so that a run can refuse to write one twice. */
  usesFile(use: FileUse, path: string): void {
    this.stage.onFile?.(use, path);
  }

  /** For a source: says which stream it reads, or how much of its file it has read. */
  readsFrom(feed: Feed): void {
    this.stage.feed = feed;
  }

  /** Has output committed when the whole run succeeds, and rolled back if it does not. */
  stageOutput(output: Staged): void {
    if (this.signal.aborted) void output.rollBack();
    else this.stage.staged.push(output);
    this.signal.throwIfAborted();
  }

  /** Says that in this run it gives or writes nothing until its input has ended. */
  blocks(): void {
    this.stage.blocking = 'blocking';
  }

  /** Whether anything reads an output. */
  isConnected(output: string): boolean {
    return this.stage.outlet(output).connected;
  }

  /** Has something done when the work has ended, in whatever way. */
  afterwards(cleanUp: () => Promise<void> | void): void {
    this.cleanUps.push(cleanUp);
  }

  /** Adds to one of the component's own counts in the run record. */
  count(what: string, more: number): void {
    this.stage.count(what, more);
  }

  /** Adds to the component's time in the run record, for work that is not a step's. */
  addTime(milliseconds: number): void {
    this.stage.milliseconds += milliseconds;
  }

  /** Fails the component from outside its work's own line of awaits, such as from a callback. If it has already succeeded, this throws. */
  fail(error: unknown): void {
    const { hasEnded, failed, outlets } = this.stage;
    if (!hasEnded) this.stage.interrupt(error);
    else if (!failed && !outlets.some((outlet) => outlet.stopped)) throw error;
  }

  /** Asks what feeds `input` to end. `last` is the last row that was used: bad rows after it are no concern of the run's. */
  stopReading(last: Place | 'none'): void {
    const inlet = this.stage.inlet('input');
    inlet.channel.cancel(NOT_NEEDED);
    // Which rejects came before `last` can be told only by their lines. Failing that, all the input is read, so that none is lost.
    if (this.stage.run?.takesRejects && !inlet.linear) return;
    inlet.askToEnd(last === 'none' ? { source: '', unit: 'row', line: 0 } : last);
  }
}

/** A component's ports and other traits. By default it has one input and one output of row buffers, as its kind allows. */
export type Traits = Partial<StageShape> & {
  kind: string;
  /** By input, a chain that leads into it and starts when the component does. */
  feeds?: Readonly<Record<string, Chain>>;
};

export type ComponentWork = (flow: Flow) => Promise<void>;

function component(traits: Traits, inputs: string[], outputs: string[], work: ComponentWork) {
  const stage = new Stage({ inputs, outputs, ...traits }, (started) => Flow.work(started, work));
  const stream = mainStream(stage);
  for (const [input, chain] of Object.entries(traits.feeds ?? {}))
    stage.ownChains.push([...chain, stream.input(input)]);
  return stream;
}

/** A Readable whose work sends rows to `output`. It may have named inputs. */
export function source<Input extends string = never, Output extends string = never>(
  traits: Traits,
  work: ComponentWork,
) {
  return component(traits, [], ['output'], work) as SourceComponent<Input, Output>;
}

/** A Transform whose work reads `input` and sends to `output`. It makes new buffers, and so opens a new segment. */
export function asynchronous<Input extends string = never, Output extends string = never>(
  traits: Traits,
  work: ComponentWork,
) {
  return component(traits, ['input'], ['output'], work) as TransformComponent<Input, Output>;
}

/** A Writable whose work reads `input`. It may have named outputs. */
export function destination<Input extends string = never, Output extends string = never>(
  traits: Traits,
  work: ComponentWork,
) {
  return component(traits, ['input'], [], work) as DestinationComponent<Input, Output>;
}

/** A Transform that runs a step on each buffer, in the same task as the steps before and after it. */
export function synchronous<Options>(
  step: Step<Options>,
  options: Options,
  common?: RowErrorOptions,
  optionNames?: readonly string[],
): TransformComponent {
  return asynchronous({ kind: step.name, options: common, optionNames }, (flow) => flow.apply(step, options));
}
