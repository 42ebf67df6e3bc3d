import { realpathSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { finishedBuffer, type Layout, ownCopy, type Parcel, parcelOf } from '../buffer/pack.js';
import type { RowBuffer } from '../buffer/row-buffer.js';
import { SAMPLE_ROWS, type Sample, sampleColumn } from '../buffer/sample.js';
import type { Schema } from '../buffer/schema.js';
import { BadRowError, MillraceError } from '../errors.js';
import type { Block } from './blocks.js';
import type { Started } from './channel.js';
import { awaitTickets, Dispatcher, type Job, type Outcome } from './dispatch.js';
import { OutageDetector } from './outage-detector.js';
import { breathe } from './patience.js';
import { Failure, type FirstStep, type Inlet, type Outlet } from './ports.js';
import { type StepResult, schemaAt } from './segment.js';
import type { Stage } from './stage.js';
import type { AnyStep, Binding } from './step.js';
import { Ticket } from './ticket.js';

/** What a step delivered for one buffer. Its bytes are reused once the next delivery is asked for. */
export interface Delivery<Meta = unknown> extends Parcel<Meta> {
  /** The step's `schema`. */
  schema: Schema;
}

/** A delivery of packed rows as a buffer that can be kept. */
export function bufferOf({ schema, bytes, meta }: Delivery): RowBuffer {
  return finishedBuffer(schema, ownCopy(bytes), meta as Layout);
}

/** What comes down a pipe of rows. */
export type Chunk = RowBuffer | Ticket | Failure;

const SAMPLE_NEEDED = Symbol('sample needed');

let mainScript: string | undefined;

/** A worker that imported the program's own script would run the whole program again. */
function isMainScript(module: string): boolean {
  try {
    mainScript ??= pathToFileURL(realpathSync(process.argv[1])).href;
  } catch {
    mainScript = '';
  }
  return module === mainScript || /\/\[(?:eval|stdin)\d*\]$/.test(decodeURI(module));
}

/** A component's use of a step: it gets each buffer's results in order, and passes them to the component's outputs. */
export class StepRunner implements FirstStep {
  /** Whether it can run on a worker. */
  readonly portable: boolean;
  readonly light: boolean;
  private binding: Binding | undefined;
  private needsSample = false;

  /** `ports` names the outputs that the step feeds besides `error`, if not all. */
  constructor(
    readonly stage: Stage,
    private readonly step: AnyStep,
    private readonly options: unknown,
    private readonly ports?: readonly string[],
    private readonly shared?: SharedArrayBuffer,
  ) {
    this.portable = step.module !== undefined && !isMainScript(step.module);
    this.light = step.light === true;
  }

  outlets(): Outlet[] {
    return this.stage
      .connectedOutlets()
      .filter((outlet) => !this.ports || [...this.ports, 'error'].includes(outlet.name));
  }

  /** Prepares the step, once. Gives nothing while it needs the first rows and has not been shown them. */
  bind(input: Schema, firstRows?: readonly RowBuffer[]): Binding | undefined {
    if (this.binding) {
      if (this.binding.input === input || String(this.binding.input) === String(input)) return this.binding;
      throw new MillraceError(
        `The columns into ${this.stage.name} changed from (${this.binding.input}) to (${input}). Join rowsets with unionAll.`,
      );
    }
    if (this.needsSample && !firstRows) return undefined;
    const samples = new Map<string, Sample>();
    const sample = (column: string) => {
      if (!firstRows) throw SAMPLE_NEEDED;
      if (!samples.has(column)) samples.set(column, sampleColumn(firstRows, column));
      return samples.get(column) as Sample;
    };
    try {
      const { step, options } = this;
      this.binding = {
        step,
        options,
        input,
        samples,
        prepared: step.prepare(options, { schema: input, sample }),
        fates: this.stage.fates(),
        shared: this.shared,
      };
    } catch (thrown) {
      if (thrown !== SAMPLE_NEEDED) throw thrown;
      this.needsSample = true;
    }
    return this.binding;
  }

  /** Runs the step on the chunks that come into an inlet. */
  onRows(inlet: Inlet | undefined, chunks: AsyncIterable<Chunk>): AsyncGenerator<Delivery> {
    if (inlet) inlet.runner = this;
    return this.settle(this.startRows(chunks), inlet);
  }

  /** Runs a step that makes rows, of about this schema, out of other data. */
  onJobs(schema: Schema, jobs: AsyncIterable<Job> | Iterable<Job>): AsyncGenerator<Delivery> {
    const binding = this.bind(schema, []) as Binding;
    this.stage.opensSegment = true;
    const dispatcher = new Dispatcher(this, true);
    const { stage, ports } = this;
    async function* start() {
      for await (const job of jobs) {
        if (ports?.length !== 0) stage.rowsBegun += job.rowCount;
        yield* dispatcher.dispatch(job, binding);
      }
    }
    return this.settle(start());
  }

  private async *startRows(chunks: AsyncIterable<Chunk>): AsyncGenerator<Started<Outcome>> {
    const dispatcher = new Dispatcher(this, false);
    const held: RowBuffer[] = [];
    const release = function* (binding: Binding) {
      for (const buffer of held.splice(0))
        yield* dispatcher.dispatch({ ...parcelOf(buffer), rowCount: buffer.rowCount }, binding);
    };
    let heldRows = 0;
    let failure: Failure | undefined;
    for await (const chunk of chunks) {
      if (chunk instanceof Failure) {
        failure = chunk;
        break;
      }
      if (chunk instanceof Ticket) {
        yield { result: chunk, window: 1 };
        continue;
      }
      if (chunk.rowCount > 0 || held.length === 0) held.push(chunk);
      heldRows += chunk.rowCount;
      const binding = this.bind(chunk.schema, heldRows >= SAMPLE_ROWS ? held : undefined);
      if (binding) yield* release(binding);
    }
    if (held.length > 0) yield* release(this.bind(held[0].schema, held) as Binding);
    if (failure) throw failure.error;
  }

  private async *settle(started: AsyncIterable<Started<Outcome>>, inlet?: Inlet): AsyncGenerator<Delivery> {
    const outageDetector = new OutageDetector(this.stage.shape.options?.onError);
    for await (const ticket of awaitTickets(started)) {
      const { result, node } = ticket;
      outageDetector.addResult(result);
      const noted = this.account(result, inlet);
      const refused = noted && (await noted);
      const block = ticket.output.claim();
      const outlets = this.passOn(ticket, block);
      // A consumer that never resumes may still have a write pending on the bytes, so the block is then not reused.
      if (result.delivered) yield getDelivery(block, result, schemaAt('output', node.input, node.prepared));
      block.release();
      if (refused) throw refused;
      if (result.failure) throw new BadRowError({ ...result.failure, component: this.stage.name });
      for (const outlet of outlets) await outlet.room();
      // A flow in memory on the main thread would otherwise never let a timeout or a signal be handled.
      await breathe();
    }
    outageDetector.throwIfOutage(this.stage.name);
  }

  /** Takes the step's counts and rejects, as `Stage.note` does. Throws if the step did. */
  private account(result: StepResult, inlet: Inlet | undefined) {
    const { stage } = this;
    stage.signal.throwIfAborted();
    if (result.crash) {
      const { explained, message, stack } = result.crash;
      throw explained ? new MillraceError(message) : new Error(`${stage.name} failed: ${message}`, { cause: stack });
    }
    if (inlet) inlet.rows += result.taken;
    return stage.note(result, this);
  }

  /** Sends the buffer to every output at once, so that no branch gets ahead of another. Returns those outputs. */
  private passOn({ node, results }: Ticket, block: Block): Outlet[] {
    return node.children.map(([port, child]) => {
      const outlet = this.stage.outlet(port);
      outlet.schema = child.input;
      outlet.push(
        child.collects
          ? bufferOf(getDelivery(block, results[child.index], child.input))
          : new Ticket(child, results, block.retain(), (outlet.consumer ?? outlet).stage.signal),
      );
      return outlet;
    });
  }
}

function getDelivery(block: Block, { delivered, crash }: StepResult, schema: Schema): Delivery {
  if (!delivered) throw new MillraceError(crash?.message);
  return { bytes: block.bytes.subarray(delivered.start, delivered.end), meta: delivered.meta, schema };
}
