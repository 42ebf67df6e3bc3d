import type { RowBuffer } from '../buffer/row-buffer.js';
import { sampleColumn } from '../buffer/sample.js';
import { Schema } from '../buffer/schema.js';
import type { Scope } from '../expression/checker.js';
import { MultiInputBuffer } from './multi-input-buffer.js';
import { Failure, type Inlet } from './ports.js';
import type { Chunk } from './step-runner.js';

/** The columns of an input, and its first buffers. */
export interface Preview extends Scope {
  buffers: readonly RowBuffer[];
}

/** The rows that come into one component. Its inputs may be read in any order, and looked at first. */
export class Inputs {
  private readonly multiInput: MultiInputBuffer | undefined;
  private readonly opened = new Set<Inlet>();
  private readonly peeked = new Map<Inlet, RowBuffer[]>();

  constructor(inlets: readonly Inlet[]) {
    this.multiInput = inlets.length > 1 ? new MultiInputBuffer(inlets) : undefined;
  }

  async peek(inlet: Inlet, rows: number): Promise<Preview> {
    const held = this.peeked.get(inlet) ?? [];
    this.peeked.set(inlet, held);
    let count = held.reduce((sum, buffer) => sum + buffer.rowCount, 0);
    for await (const buffer of held.length === 0 || count < rows ? this.readBuffers(inlet) : []) {
      if (buffer.rowCount > 0 || held.length === 0) held.push(buffer);
      count += buffer.rowCount;
      if (count >= rows) break;
    }
    return {
      schema: held[0]?.schema ?? new Schema([]),
      sample: (column) => sampleColumn(held, column),
      buffers: [...held],
    };
  }

  buffers(inlet: Inlet): AsyncGenerator<RowBuffer> {
    this.opened.add(inlet);
    inlet.takesFinishedRows = true;
    const buffers = this.afterPeeked(inlet, this.readBuffers(inlet));
    return (async function* () {
      for await (const buffer of buffers) {
        inlet.rows += buffer.rowCount;
        yield buffer;
      }
    })();
  }

  /** What a step is to run on. */
  chunks(inlet: Inlet): AsyncIterable<Chunk> {
    this.opened.add(inlet);
    this.multiInput?.decideSpilling(inlet);
    return this.afterPeeked(inlet, this.readChunks(inlet));
  }

  /** Whether the component ignored `inlet`. A peek counts as reading it, unless the component has output to commit. */
  isIgnored(inlet: Inlet, hasCommit: boolean): boolean {
    return inlet.cargo === 'rows' && !this.opened.has(inlet) && (hasCommit || !this.peeked.has(inlet));
  }

  /** Returns how many bytes went to disk. */
  async close(): Promise<number> {
    await this.multiInput?.close();
    return this.multiInput?.spilledBytes ?? 0;
  }

  private readChunks(inlet: Inlet): AsyncIterable<Chunk> {
    return this.multiInput?.readChunks(inlet) ?? (inlet.channel as AsyncIterable<Chunk>);
  }

  /** For an input to which no step is attached, and which therefore receives no tickets. */
  private async *readBuffers(inlet: Inlet): AsyncGenerator<RowBuffer> {
    for await (const chunk of this.readChunks(inlet)) {
      if (chunk instanceof Failure) throw chunk.error;
      yield chunk as RowBuffer;
    }
  }

  private afterPeeked<T>(inlet: Inlet, rest: AsyncIterable<T>): AsyncIterable<RowBuffer | T> {
    const held = this.peeked.get(inlet);
    if (!held) return rest;
    return (async function* () {
      for (let buffer = held.shift(); buffer; buffer = held.shift()) yield buffer;
      yield* rest;
    })();
  }
}
