// The head of a segment: starts a task for each buffer, or for each of its slices, on the main thread or a worker.

import type { Layout, Parcel } from '../buffer/pack.js';
import { copyBytes } from '../buffer/scratch.js';
import { Block, QueuedBlock } from './blocks.js';
import { inOrder, type Started } from './channel.js';
import { flowsAtWork, mainThreadIsDue, poolIsRunning, runOnWorker } from './pool.js';
import type { FirstStep } from './ports.js';
import { runSegment, type SegmentInput, type TaskResult } from './segment.js';
import { planSegment, type Segment } from './segment-plan.js';
import { BUFFER_BYTES, FEW_BUFFERS, settings } from './settings.js';
import { trackSharedMemory } from './shared-memory.js';
import { createPackedSlicer, type OutputRange } from './slicing.js';
import type { Binding, InputSlicer } from './step.js';
import { Ticket } from './ticket.js';
import { tryWithTimeLimit } from './time-limit.js';

/** One buffer's worth of input for a step. */
export interface Job extends Parcel {
  /** The block that holds the bytes, if one does. The job takes over one hold on it. */
  block?: Block;
  rowCount: number;
  /** It is known that more follows, so workers are worth starting. */
  more?: boolean;
}

/** Some of a job's rows. `rowCount` is its share of the job's, which need not be an integer. */
interface JobSlice extends Job {
  range?: OutputRange;
  isSingleRow?: boolean;
}

/** A task's ticket or, if it exceeded its size limit, the function that starts smaller tasks in its stead. */
export type Outcome = Ticket | (() => Iterable<Started<Outcome>>);

/** Yields the tickets of tasks in order. An aborted task is redone in its turn, under the consumer's backpressure. */
export async function* awaitTickets(
  tasks: AsyncIterable<Started<Outcome>> | Iterable<Started<Outcome>>,
): AsyncGenerator<Ticket> {
  for await (const outcome of inOrder(tasks)) {
    if (outcome instanceof Ticket) yield outcome;
    else yield* awaitTickets(outcome());
  }
}

/** Returns the job with its bytes in a block, where workers can read them and its producer cannot reuse them. */
function copyToBlock(job: JobSlice): JobSlice & { block: Block } {
  if (job.block) return { ...job, block: job.block };
  const block = Block.take(job.bytes.length);
  copyBytes(job.bytes, block.bytes);
  return { ...job, bytes: block.bytes.subarray(0, job.bytes.length), block };
}

/** The plans of the latest buffers. */
const recent: number[] = [];

/** How many buffers a segment may have under way. Those that are at work together share what keeps the threads busy. */
function windowFor(planId: number): number {
  // What the main thread finishes must wait for the workers' earlier buffers, and needs room of its own.
  const all = 2 * settings.threads + (settings.useMainThread ? 8 : 1);
  if (recent.push(planId) > 2 * all) recent.shift();
  const share = Math.ceil(all / Math.min(2, new Set(recent).size));
  // Buffers under way are not counted in the budget, but a small one asks for few.
  return Math.max(settings.threads + 2, Math.min(share, Math.floor(settings.memory / (16 * BUFFER_BYTES))));
}

/** Output that outgrows its block needs new memory, which for a flow of one buffer would be every time. */
const FIRST_GUESS = 2;
/** Less than this is done sooner than a worker could prepare its steps. */
const LEAST_SHARED_BYTES = 64 << 10;
let bytesSideBySide = 0;
/** Once steps have taken this long in all, any input of more than one buffer is worth the workers. */
const WORTH_WORKERS_MILLISECONDS = 150;
let millisecondsWorked = 0;

/** Whether a small flow is one of several at a time that together are worth the workers. */
function addsUp({ bytes }: Job): boolean {
  if (flowsAtWork.size < 2 || bytes.length < LEAST_SHARED_BYTES) return false;
  bytesSideBySide += bytes.length;
  return bytesSideBySide > 2 * BUFFER_BYTES;
}

export class Dispatcher {
  private segment: Segment | undefined;
  private rowsSeen = 0;
  /** A little more than any buffer has delivered so far. */
  private outputBytes = 0;
  /** A buffer has exceeded the main thread's time limit, so the rest go to the workers, which can be terminated. */
  private hasTimedOut = false;

  constructor(
    private readonly head: FirstStep,
    private readonly decodes: boolean,
  ) {}

  /** Starts the tasks for a job: one, unless the segment's rows are known to grow. */
  *dispatch(job: Job, binding: Binding): Generator<Started<Outcome>> {
    const segment = this.plan(binding);
    const { maxRows } = segment.sizer;
    this.rowsSeen += job.rowCount;
    // Only a task that has a range is measured without the first step, so that is kept up once it has been needed.
    const needsSlices = job.rowCount > (segment.slices === 'output' && Number.isFinite(maxRows) ? 0 : maxRows);
    if (segment.slices && needsSlices) yield* this.dispatchSlices(segment, job, 1);
    else yield this.startTask(segment, job);
  }

  /** Starts a task for each of at least `minCount` slices of a job, if it has that many rows. */
  private *dispatchSlices(jobSegment: Segment, job: JobSlice, minCount: number): Generator<Started<Outcome>> {
    const { rowCount, slice } = this.createSlicer(jobSegment, job);
    try {
      for (let from = 0; from < rowCount;) {
        // Steps that have joined since spare the packing of wide rows. A user's function must not overtake earlier rows.
        const latestSegment = this.plan(jobSegment.binding);
        const segment = latestSegment.sizer.isRepeatable ? latestSegment : jobSegment;
        const maxRows = Math.min((segment.sizer.maxRows * rowCount) / job.rowCount, rowCount / minCount);
        const remaining = rowCount - from;
        const length = Math.ceil(remaining / Math.ceil(remaining / Math.max(1, Math.floor(maxRows))));
        const input = slice(from, from + length);
        from += length;
        yield this.startTask(segment, {
          ...input,
          block: input.bytes.buffer === job.block?.bytes.buffer ? job.block.retain() : undefined,
          rowCount: (job.rowCount * length) / rowCount,
          more: job.more || minCount > 1,
          isSingleRow: length === 1,
        });
      }
    } finally {
      job.block?.release();
    }
  }

  private createSlicer({ root, slices }: Segment, job: JobSlice): InputSlicer<Parcel & Pick<JobSlice, 'range'>> {
    const { bytes, meta, range = { from: 0, to: Math.ceil(job.rowCount), count: Math.ceil(job.rowCount) } } = job;
    if (slices === 'output') {
      return {
        rowCount: range.to - range.from,
        slice: (from, to) => ({ bytes, meta, range: { ...range, from: range.from + from, to: range.from + to } }),
      };
    }
    if (!this.decodes) return createPackedSlicer(root.input, job as Parcel<Layout>);
    return root.prepared.createSlicer?.({ bytes, meta }) as InputSlicer<Parcel>;
  }

  private startTask(segment: Segment, job: JobSlice): Started<Outcome> {
    const { root, plan, planId, shared, shape, slices, sizer } = segment;
    const output = (job.rowCount > 0 ? Block.takeAmple : Block.take)(
      this.outputBytes || FIRST_GUESS * job.bytes.length,
    );
    const large =
      job.more ||
      this.rowsSeen > FEW_BUFFERS * settings.bufferRows ||
      ((poolIsRunning() || millisecondsWorked > WORTH_WORKERS_MILLISECONDS) && this.rowsSeen > job.rowCount) ||
      addsUp(job);
    // Until the segment is complete its rows are packed, which is dear, so few are started.
    const window = settings.threads === 1 || shape.includes('?') ? 2 : windowFor(planId);
    const canRedo = slices && sizer.isRepeatable && job.rowCount > 0 && !job.isSingleRow;
    const createTask = ({ bytes, meta, range }: JobSlice): SegmentInput => ({
      decodes: this.decodes,
      input: { bytes, meta },
      output: output.bytes,
      shared,
      range,
      limit: canRedo ? sizer.limit : undefined,
    });
    const isForMainThread =
      !plan || !large || job.rowCount === 0 || mainThreadIsDue(this.rowsSeen <= settings.bufferRows);
    if (!plan || (isForMainThread && !this.hasTimedOut)) {
      const run = () => runSegment(root, createTask(job));
      const result = plan ? tryWithTimeLimit(run) : run();
      if (result) return { result: this.finishTask(segment, job, output, result), window: large && plan ? window : 2 };
      this.hasTimedOut = true;
    }
    const sharedJob = copyToBlock(job);
    const task = createTask(sharedJob);
    const { signal } = this.head.stage;
    const result = runOnWorker({ planId, plan: plan as Uint8Array, ...task }, signal, () =>
      runSegment(root, task),
    ).then(
      (taskResult) => this.finishTask(segment, sharedJob, output, taskResult),
      (error) => {
        for (const block of [sharedJob.block, output]) block.release();
        throw error;
      },
    );
    return { result, window };
  }

  private finishTask(segment: Segment, job: JobSlice, output: Block, result: TaskResult): Outcome {
    const { stage } = this.head;
    if (result === 'overflow') {
      output.release();
      segment.sizer.recordOverflow(job.rowCount);
      const keptJob = copyToBlock(job);
      const input = new QueuedBlock(keptJob.block, stage.signal);
      return () => this.dispatchSlices(segment, { ...keptJob, block: input.claim() }, 2);
    }
    const { steps, grown, span, size } = result;
    stage.noteWork(...span);
    if (segment.plan) millisecondsWorked += span[2] - span[1];
    job.block?.release();
    if (job.rowCount > 0) {
      const delivered = steps.reduce((end, step) => Math.max(end, step.delivered?.end ?? 0), 0);
      this.outputBytes = Math.max(this.outputBytes, Math.ceil(delivered * 1.05));
      segment.sizer.recordSize(job.rowCount, size, job.isSingleRow === true);
    }
    if (!grown) return new Ticket(segment.root, steps, output, stage.signal);
    output.release();
    trackSharedMemory(grown, grown.byteLength);
    return new Ticket(segment.root, steps, new Block(Buffer.from(grown)), stage.signal);
  }

  private plan(binding: Binding): Segment {
    const segment = planSegment(this.head, binding, this.decodes, this.segment);
    if (segment !== this.segment) this.outputBytes = 0;
    this.segment = segment;
    return segment;
  }
}
