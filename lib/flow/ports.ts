// The two ends of a pipe between components, over whichever Node streams stand for them.

import type { IncomingMessage } from 'node:http';
import { type Duplex, Readable, type Writable } from 'node:stream';
import { RowBuffer } from '../buffer/row-buffer.js';
import type { Schema } from '../buffer/schema.js';
import { MillraceError, type Place, UsageError } from '../errors.js';
import type { Feed } from './byte-reader.js';
import { Channel } from './channel.js';
import { isServerRequest } from './http.js';
import { findUndeliveredRows } from './row-accounting.js';
import type { Binding } from './step.js';
import { Ticket } from './ticket.js';

/** What a port's chunks are. */
export type Cargo = 'rows' | 'bytes' | 'objects';

/**
 * An error on its way downstream, behind the rows that came before it. So the earliest error is the one
 * that arrives, and one past a `limit` never does, whatever the size of the buffers.
 */
export class Failure {
  constructor(readonly error: unknown) {}
}

/** What a port needs of the component that it belongs to. */
export interface PortOwner {
  readonly name: string;
  readonly signal: AbortSignal;
  /** Set if it is part of a `runFlow`. */
  readonly run: { readonly takesRejects: boolean } | undefined;
  /** For a source, what it reads from. */
  readonly feed: Feed | undefined;
  readonly hasStarted: boolean;
  /** The component at the head of its segment. */
  segment: PortOwner;
  readonly inlets: readonly Inlet[];
  /** More than one of its outputs has been asked for. */
  readonly forks: boolean;
  readonly shape: { readonly reorders?: boolean };
  start(): void;
  /** A thread has worked on a buffer of its segment. */
  noteWork(thread: number, start: number, end: number): void;
  interrupt(reason: unknown): void;
  outletStopped(last: Place | undefined): void;
  raise(error: unknown): void;
  destroy(error: unknown): void;
}

/** The step that an inlet's rows go through first, as the head of a segment sees it. */
export interface FirstStep {
  readonly stage: PortOwner;
  readonly portable: boolean;
  readonly light: boolean;
  bind(input: Schema): Binding | undefined;
  outlets(): Outlet[];
}

export function alreadyRun({ name }: PortOwner): UsageError {
  return new UsageError(`${name} has been run already. Make a new one for each run.`);
}

const outletOf = new WeakMap<object, Outlet>();

/** Objects come one to a write, and are taken in batches. */
const WAITING_OBJECTS = 4096;

function countRows(chunk: unknown, cargo: Cargo): number {
  if (chunk instanceof Ticket) return chunk.result.taken;
  return chunk instanceof RowBuffer ? chunk.rowCount : Number(cargo === 'objects');
}

export class Inlet {
  readonly channel = new Channel<unknown>();
  /** The step that its rows go through first, which the segment upstream can run as well. */
  runner: FirstStep | undefined;
  /** It is known that no step will join the segment upstream. */
  takesFinishedRows = false;
  /** The rows that its component has processed. */
  rows = 0;
  /** The rows that have been written to it. */
  receivedRows = 0;
  stream: Writable | undefined;
  /** The stream last piped into it. */
  feeder: Readable | undefined;
  /** The error that its rows ended in. */
  failure: Failure | undefined;
  private readonly inputEnd = Promise.withResolvers<void>();
  private onFailure: ((error: unknown) => void) | undefined;

  constructor(
    readonly stage: PortOwner,
    readonly name: string,
    readonly cargo: Cargo,
  ) {}

  get upstream(): Outlet | undefined {
    return this.feeder && outletOf.get(this.feeder);
  }

  /** Whether another component feeds it with nothing between. A pipe comes undone at its end. */
  get direct(): boolean {
    const { upstream } = this;
    return upstream !== undefined && (upstream.soleConsumer === this || upstream.ended);
  }

  attach(stream: Writable): void {
    this.stream = stream;
    let feeders = 0;
    stream.on('pipe', (feeder: Readable) => {
      const used = stream.writableEnded ? this.stage : feeder.readableEnded && outletOf.get(feeder)?.stage;
      if (used) for (const end of [feeder, stream]) end.destroy(alreadyRun(used));
      this.feeder = feeder;
      outletOf.get(feeder)?.consumers.add(this);
      // The first of two to end would end the input, and the other's rows would be lost unseen.
      if (++feeders > 1 && this.cargo === 'rows') {
        this.stage.destroy(new UsageError(`Two streams are piped into ${this.stage.name}. Join them with unionAll.`));
      }
    });
    stream.on('unpipe', (feeder: Readable) => {
      feeders--;
      outletOf.get(feeder)?.consumers.delete(this);
    });
  }

  write(chunk: unknown, done: (error?: Error) => void): void {
    if (chunk instanceof Failure) {
      this.failure = chunk;
      this.onFailure?.(chunk.error);
      this.channel.put(chunk, Number.POSITIVE_INFINITY, () => {});
      done();
    } else if (
      this.cargo !== 'rows' ? chunk instanceof RowBuffer : !(chunk instanceof RowBuffer || chunk instanceof Ticket)
    ) {
      const remedy =
        this.cargo === 'rows'
          ? 'Put a parser or fromRows() before it.'
          : 'Its input is already row buffers, so leave it out.';
      done(new UsageError(`${this.stage.name} takes ${this.cargo === 'rows' ? 'row buffers' : this.cargo}. ${remedy}`));
    } else if (this.channel.closed) {
      if (chunk instanceof Ticket) chunk.release();
      done();
    } else {
      this.receivedRows += countRows(chunk, this.cargo);
      if (this.cargo === 'objects') this.rows++;
      this.channel.put(chunk, this.cargo === 'objects' ? WAITING_OBJECTS : 1, done);
    }
    this.stage.start();
  }

  /** Its stream has ended. The component sees that end only if every row that was sent has arrived. */
  end(): void {
    // A failure of rows is already in the channel. A channel that is closed ignores all of this.
    const error = findUndeliveredRows(this);
    if (this.failure && this.cargo !== 'rows') this.channel.fail(this.failure.error);
    else if (error) this.channel.fail(error);
    else this.channel.end();
    this.inputEnd.resolve();
    this.stage.start();
  }

  /**
   * Waits for the input of the first component upstream, if `compose()` or a generator writes to it. It has no pipe
   * that could be stopped, and a composed stream never finishes if its output ends before its input.
   */
  waitForWriter(): Promise<void> | undefined {
    const { stream, feeder, upstream } = this;
    if (feeder)
      return this.direct && upstream?.stage.inlets[0]?.name === 'input'
        ? upstream.stage.inlets[0].waitForWriter()
        : undefined;
    if (!stream?.writable || stream.listenerCount('drain') === 0) return undefined;
    stream.once('close', this.inputEnd.resolve);
    return this.inputEnd.promise;
  }

  /** Calls back with the error that its rows have ended in, or come to end in, even if no one reads that far. */
  watchForFailure(listener: (error: unknown) => void): void {
    this.onFailure = listener;
    if (this.failure) listener(this.failure.error);
  }

  /** Whether its rows come down one line of components from one source, and so in the order of their lines. */
  get linear(): boolean {
    if (this.cargo !== 'rows') return true;
    const stage = this.direct ? this.upstream?.stage : undefined;
    if (!stage || stage.forks || stage.shape.reorders) return false;
    return stage.inlets.length <= 1 && stage.inlets.every((inlet) => inlet.linear);
  }

  /** Tells what feeds it that no more is needed. `last` is the last row that was used. */
  askToEnd(last?: Place): void {
    const { feeder, upstream } = this;
    if (feeder && !upstream) endEarly(feeder);
    else if (!this.direct) return;
    else if (this.cargo === 'rows') upstream?.stop(last);
    // Bytes and objects carry no source location, so `last` cannot select the rejects upstream. All are then kept.
    else if (!this.stage.run?.takesRejects) upstream?.stop();
  }
}

/**
 * A pipeline is done only when all its streams have ended, and fails if one is destroyed. So another's
 * source is ended as if it had run out. Any other stream is left to drain: a transform has a source of its
 * own to wait for, and a server's request must keep its socket for the answer.
 */
function endEarly(feeder: Readable): void {
  const { writable, writableEnded, writableFinished } = feeder as Partial<Duplex>;
  if (
    !(feeder instanceof Readable) ||
    writable ||
    (writableEnded && !writableFinished) ||
    isServerRequest(feeder) ||
    feeder.listenerCount('data') > 1 ||
    !feeder.readable
  )
    return;
  // A response that is cut short must not hand its connection on to the next request.
  const { socket, complete } = feeder as Partial<IncomingMessage>;
  if (complete === false) feeder.prependOnceListener('end', () => socket?.destroy());
  feeder.push(null);
  feeder.push = () => false;
}

export class Outlet {
  readonly consumers = new Set<Inlet>();
  /** The rows that its component has produced for it. */
  rows = 0;
  /** The rows that have been pushed to its stream. */
  pushedRows = 0;
  stream: Readable | undefined;
  schema: Schema | undefined;
  /** The milliseconds for which its component has waited for room. */
  blocked = 0;
  /** Its consumer needs no more. */
  stopped = false;
  ended = false;
  /** A chain of `runFlow` reads it, though it may not have begun to. */
  inChain = false;
  private full = false;
  private waitingSince = 0;
  /** Several may wait at once: a script's outputs share one `error` port. */
  private change: PromiseWithResolvers<void> | undefined;

  constructor(
    readonly stage: PortOwner,
    readonly name: string,
    readonly cargo: Cargo,
  ) {}

  attach(stream: Readable): void {
    this.stream = stream;
    outletOf.set(stream, this);
  }

  /** Whether anything reads it. A `pipeline()` listens for `close` at once, though its function may read later. */
  get connected(): boolean {
    const { stream } = this;
    return (
      this.inChain || (stream !== undefined && (stream.readableFlowing !== null || stream.listenerCount('close') > 0))
    );
  }

  /** The component that it is piped into, if nothing else sees its chunks. */
  get soleConsumer(): Inlet | undefined {
    const { stream, consumers } = this;
    if (consumers.size !== 1 || stream?.listenerCount('data') !== 1 || stream.listenerCount('readable') > 0)
      return undefined;
    const [inlet] = consumers;
    return inlet.cargo === this.cargo ? inlet : undefined;
  }

  /** The inlet that may be sent tickets. */
  get consumer(): Inlet | undefined {
    return this.cargo === 'rows' ? this.soleConsumer : undefined;
  }

  /** The stream asks for more. */
  demand(): void {
    this.full = false;
    this.interrupt();
    // An async function, generator or web stream reads at once, while other chains are still being piped.
    if (!this.stage.hasStarted) process.nextTick(() => this.stage.start());
  }

  push(chunk: unknown): void {
    if (this.stopped || !this.stream) {
      if (chunk instanceof Ticket) chunk.release();
      return;
    }
    if (chunk instanceof Ticket && !this.consumer) {
      throw new MillraceError(
        `The output of ${this.stage.name} was piped anew, or listened to, while rows flowed. Wire it before.`,
      );
    }
    this.pushedRows += countRows(chunk, this.cargo);
    this.full = true;
    if (this.stream.push(chunk)) this.full = false;
  }

  /** Waits until the stream has room. Throws if the stage is interrupted. */
  async room(): Promise<void> {
    while (this.full && !this.stopped && !this.stage.signal.aborted) {
      if (!this.change) this.waitingSince = performance.now();
      this.change ??= Promise.withResolvers<void>();
      await this.change.promise;
    }
    this.stage.signal.throwIfAborted();
  }

  interrupt(): void {
    if (this.change) this.blocked += performance.now() - this.waitingSince;
    this.change?.resolve();
    this.change = undefined;
  }

  stop(last?: Place): void {
    this.stopped = true;
    this.interrupt();
    this.stage.outletStopped(last);
  }

  end(): void {
    if (!this.ended) this.stream?.push(null);
    this.ended = true;
  }

  /** Passes an error on after the rows sent so far. Another's stream gets it once it has read those. */
  fail(error: unknown): void {
    const { stream } = this;
    if (!stream || this.stopped || this.ended) {
      this.end();
    } else if (this.consumer) {
      this.push(new Failure(error));
      this.end();
    } else if (this.soleConsumer) {
      // A stream of bytes cannot carry a Failure, so the inlet raises it when the stream has ended.
      this.soleConsumer.failure = new Failure(error);
      this.end();
    } else if (stream.readableLength === 0 || !this.connected || this.stage.run) {
      this.stage.raise(error);
    } else {
      const read = stream.read;
      stream.read = (size) => {
        const chunk = read.call(stream, size);
        if (stream.readableLength === 0) process.nextTick(() => this.stage.raise(error));
        return chunk;
      };
    }
  }
}
