// Branches that fork and rejoin deadlock if the join waits on one while the other is full, as the fork then waits
// too. So while a join waits for one input, those that could block it are read into spill queues.

import { finishedBuffer, type Layout, parcelOf } from '../buffer/pack.js';
import type { RowBuffer } from '../buffer/row-buffer.js';
import type { Schema } from '../buffer/schema.js';
import { Failure, type Inlet } from './ports.js';
import { SpillQueue } from './spill-queue.js';
import type { Chunk } from './step-runner.js';
import { canBlockSiblings } from './topology.js';

class InputQueue {
  readonly queue = new SpillQueue<Layout>();
  /** The one chunk that waits outside `queue`, which is all that an input needs if it is read in step. */
  front: Chunk | undefined;
  failure: Failure | undefined;
  schema: Schema | undefined;
  state: 'new' | 'idle' | 'reading' | 'ended' = 'new';
  /** Set while the component waits for this input. */
  wake: (() => void) | undefined;
  private readonly source: AsyncIterator<Chunk>;
  private spillDecision: boolean | undefined;

  constructor(readonly inlet: Inlet) {
    this.source = (inlet.channel as AsyncIterable<Chunk>)[Symbol.asyncIterator]();
  }

  /** Decides once whether the input may be queued. Only materialized buffers can be, so it then receives no tickets. */
  decideSpilling(): boolean {
    this.spillDecision ??= canBlockSiblings(this.inlet);
    this.inlet.takesFinishedRows ||= this.spillDecision;
    return this.spillDecision;
  }

  /** Moves one chunk from the inlet's channel to `front` or `queue`. */
  async readChunk(): Promise<void> {
    this.state = 'reading';
    try {
      const { done, value } = await this.source.next();
      if (value instanceof Failure) this.failure = value;
      else if (!done) await this.enqueue(value);
      this.state = done || this.failure ? 'ended' : 'idle';
    } catch (error) {
      this.failure = new Failure(error);
      this.state = 'ended';
    }
    this.wake?.();
    this.wake = undefined;
  }

  private async enqueue(chunk: Chunk): Promise<void> {
    if (!this.front && this.queue.length === 0) {
      this.front = chunk;
      return;
    }
    const buffer = chunk as RowBuffer;
    this.schema = buffer.schema;
    if (buffer.rowCount > 0)
      await this.queue.push(parcelOf(buffer)).catch((error) => this.inlet.stage.interrupt(error));
  }
}

/** The inputs of a component that has several. It is the only reader of their channels. */
export class MultiInputBuffer {
  private readonly inputs: InputQueue[];

  constructor(inlets: readonly Inlet[]) {
    this.inputs = inlets.map((inlet) => new InputQueue(inlet));
  }

  get spilledBytes(): number {
    return this.inputs.reduce((sum, { queue }) => sum + queue.spilled, 0);
  }

  /** Must be called before a step is attached to `inlet`, since the segment upstream may then send tickets. */
  decideSpilling(inlet: Inlet): void {
    this.findInput(inlet).decideSpilling();
  }

  async *readChunks(inlet: Inlet): AsyncGenerator<Chunk> {
    const input = this.findInput(inlet);
    for (;;) {
      inlet.stage.signal.throwIfAborted();
      const { front, queue } = input;
      input.front = undefined;
      if (front) yield front;
      else if (queue.length > 0) {
        const parcel = await queue.shift();
        if (parcel) yield finishedBuffer(input.schema as Schema, parcel.bytes as Buffer, parcel.meta);
      } else if (input.state === 'ended') break;
      else {
        await new Promise<void>((wake) => {
          input.wake = wake;
          this.scheduleReads();
        });
      }
    }
    if (input.failure) yield input.failure;
  }

  async close(): Promise<void> {
    await Promise.all(this.inputs.map(({ queue }) => queue.close()));
  }

  private findInput(inlet: Inlet): InputQueue {
    return this.inputs.find((input) => input.inlet === inlet) as InputQueue;
  }

  private scheduleReads(): void {
    if (!this.inputs.some(({ wake }) => wake)) return;
    for (const input of this.inputs) {
      // The first chunk needs no queue, so the decision waits until rows flow and the graph upstream is complete.
      if (input.state === 'new' || (input.state === 'idle' && (input.wake || input.decideSpilling())))
        void input.readChunk().then(() => this.scheduleReads());
    }
  }
}
