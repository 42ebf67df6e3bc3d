import type { Readable, Writable } from 'node:stream';
import { checkOptions, oneOf, type Place, quoted, suggest, UsageError } from '../errors.js';
import { ambient } from './ambient.js';
import type { Fate, Fates, RejectedBatch } from './bad-rows.js';
import type { Feed } from './byte-reader.js';
import { sharedClock } from './clock.js';
import { commitAll, rollBackAll, type Staged } from './commit.js';
import type { FileUse } from './file-claims.js';
import { type Cargo, Inlet, Outlet, type PortOwner } from './ports.js';
import { verifyPushedRows } from './row-accounting.js';
import type { StepResult } from './segment.js';
import { registerFork } from './topology.js';

/** What to do with a bad row: fail the run, send the row to the `error` port or the run's rejects, or keep it. */
export type Disposition = 'fail' | 'redirect' | 'ignore';

/** Options that every component takes. */
export interface ComponentOptions {
  /** Its name in errors and in the run record. */
  name?: string;
}

/** Options of the components that can meet bad rows. Both default to `redirect` if there is somewhere to redirect to, else `fail`. */
export interface RowErrorOptions extends ComponentOptions {
  /** For a value that cannot be worked out. `ignore` keeps the row, with NULL in its place. */
  onError?: Disposition;
  /** For a value that is cut to fit its type. `ignore` keeps the row, with the cut value. */
  onTruncation?: Disposition;
  /** `ignore` lets pass a truncation that drops only decimals, or the finer part of a time. */
  onRounding?: 'ignore';
}

export type Blocking = 'blocking' | 'partly blocking';

/** How a component is joined up. */
export interface StageShape {
  kind: string;
  options?: RowErrorOptions;
  /** The names of its options besides `name`, `onError` and `onTruncation`. Any other is refused. */
  optionNames?: readonly string[];
  inputs: readonly string[];
  outputs: readonly string[];
  /** Outputs that may be left unconnected, besides `error`. */
  optional?: readonly string[];
  /** Its rows do not leave in the order of the lines of one source. */
  reorders?: boolean;
  /** If it holds rows back: until its input ends, or only while it waits for another. */
  blocking?: Blocking;
  takes?: Cargo;
  gives?: Cargo;
}

/** What a stage needs from the `runFlow` that it is part of. */
export interface Run {
  readonly takesRejects: boolean;
  /** How many rows have been rejected so far. */
  readonly rejected: number;
  readonly timeline: { note(thread: number, start: number, end: number): void };
  /** Takes rows that are in order within their `lane`. Returns the error to fail with if there are now too many. */
  reject(stage: Stage, lane: object, rows: RejectedBatch[]): Promise<Error | undefined>;
  /** An error has come to the end of a branch. */
  raise(error: unknown): void;
  /** An error that counts only if the run fails anyway. */
  consider(error: unknown): void;
}

/** Thrown into a stage whose consumers need no more. */
export const NOT_NEEDED = new Error('No more rows are needed.');

/** The life of one component: its ports, its work, and how that ends. */
export class Stage implements PortOwner {
  readonly inlets: Inlet[];
  readonly outlets: Outlet[];
  /** What it has written but not yet committed. */
  readonly staged: Staged[] = [];
  /** Chains that were given to it, and lead into its inputs. Whoever wires them takes them from here. */
  readonly ownChains: (readonly unknown[])[] = [];
  name: string;
  run: Run | undefined;
  /** The stage at the head of its segment. */
  segment: PortOwner = this;
  /** It makes new buffers, whatever step of its own ran in the segment before. */
  opensSegment = false;
  milliseconds = 0;
  /** Counts that are particular to it, such as the rows that it ignored or rejected. */
  readonly counts: Record<string, number> = {};
  /** If it was stopped early, the last row that was used. */
  lastUsed: Place | undefined;
  /** For a source, what it reads from. */
  feed: Feed | undefined;
  blocking: Blocking | undefined;
  /** When its work ended, and the error that it ended with. */
  endedAt = 0;
  failedWith: unknown;
  /** How long its segment kept the main thread. */
  onMainThread = 0;
  /** For a source, the rows that it has begun to decode. */
  rowsBegun = 0;
  /** Told of each file that it reads or writes, if it is in a run. It throws if that would lose data. */
  onFile: ((use: FileUse, path: string) => void) | undefined;
  /** It takes the rejects of a run, or a tap, which are kept however that ends. */
  outlivesRun = false;
  failed = false;
  private state: 'new' | 'working' | 'ended' = 'new';
  private destroyed = false;
  private readonly signalOfTask = ambient()?.signal;
  private readonly controller = new AbortController();
  private readonly ending = Promise.withResolvers<void>();

  constructor(
    readonly shape: StageShape,
    private readonly work: (stage: Stage) => Promise<void>,
  ) {
    const { kind, options = {}, inputs, outputs, takes = 'rows', gives = 'rows' } = shape;
    this.name = options.name ?? kind;
    this.blocking = shape.blocking ?? (inputs.length > 1 ? 'partly blocking' : undefined);
    checkOptions(kind, options, [...(shape.optionNames ?? []), 'name', 'onError', 'onTruncation', 'onRounding']);
    oneOf('onRounding', options.onRounding ?? 'ignore', ['ignore']);
    for (const option of ['onError', 'onTruncation'] as const)
      oneOf(option, options[option] ?? 'fail', ['fail', 'redirect', 'ignore']);
    for (const names of [inputs, [...outputs, 'error']]) {
      const twice = names.find((name, index) => names.indexOf(name) !== index);
      if (twice !== undefined)
        throw new UsageError(`${kind} already has a port named ${quoted(twice)}. Choose another name.`);
    }
    this.inlets = inputs.map((name) => new Inlet(this, name, takes));
    this.outlets = [...outputs.map((name) => new Outlet(this, name, gives)), new Outlet(this, 'error', 'rows')];
  }

  /** Aborted when the work should end early, for whatever reason. */
  get signal(): AbortSignal {
    return this.controller.signal;
  }

  /** Resolves, and never rejects, when its work has ended in any way. */
  get settled(): Promise<void> {
    return this.ending.promise;
  }

  get hasStarted(): boolean {
    return this.state !== 'new';
  }

  get hasEnded(): boolean {
    return this.state === 'ended';
  }

  inlet(name: string): Inlet {
    return this.port(this.inlets, name, 'input');
  }

  outlet(name: string): Outlet {
    return this.port(this.outlets, name, 'output');
  }

  private port<Port extends { name: string }>(ports: Port[], name: string, side: string): Port {
    const port = ports.find((known) => known.name === name);
    if (port) return port;
    const names = ports.map((known) => known.name);
    throw new UsageError(
      `${this.name} has no ${side} ${quoted(String(name))}. ${suggest(String(name), names, `${side}s`)}`,
    );
  }

  get forks(): boolean {
    return this.outlets.filter((outlet) => outlet.stream).length > 1;
  }

  private isOptional({ name }: Outlet): boolean {
    return name === 'error' || this.shape.optional?.includes(name) === true;
  }

  /** An output that is left unconnected would lose rows, unless it is one of the optional ones. */
  checkMayBeUnconnected(outlet: Outlet): void {
    if (this.isOptional(outlet)) return;
    throw new UsageError(
      `The output ${quoted(outlet.name)} of ${this.name} is not connected. Pipe it on, or into discard().`,
    );
  }

  /** The outputs that get rows. One that has been asked for may yet be read, unless it is optional. */
  connectedOutlets(): Outlet[] {
    for (const outlet of this.outlets) if (!outlet.stream) this.checkMayBeUnconnected(outlet);
    return this.outlets.filter((outlet) => outlet.connected || !this.isOptional(outlet));
  }

  fates(): Fates {
    const elsewhere = this.outlet('error').connected ? 'port' : this.run?.takesRejects ? 'rejects' : undefined;
    const fateOf = (disposition: Disposition | undefined): Fate => {
      if (disposition === 'fail' || disposition === 'ignore') return disposition;
      if (elsewhere || !disposition) return elsewhere ?? 'fail';
      throw new UsageError(
        `${this.name} is to redirect bad rows, but has nowhere to. Connect its "error" output, or give the run rejects.`,
      );
    };
    const { onError, onTruncation, onRounding } = this.shape.options ?? {};
    return { error: fateOf(onError), truncation: fateOf(onTruncation), ignoresRounding: onRounding === 'ignore' };
  }

  noteWork(thread: number, start: number, end: number): void {
    this.run?.timeline.note(thread, start, end);
    if (thread === 0) this.onMainThread += end - start;
  }

  count(what: string, more: number): void {
    if (more > 0) this.counts[what] = (this.counts[what] ?? 0) + more;
  }

  /** Takes a step's counts and rejects. Returns an error if the run will take no more rejects. */
  note({ given, milliseconds, counts, rejects }: StepResult, lane: object): Promise<Error | undefined> | undefined {
    for (const [port, rows] of Object.entries(given)) this.outlet(port).rows += rows;
    this.milliseconds += milliseconds;
    for (const [what, more] of Object.entries(counts)) {
      const outlet = this.outlets.find(({ name }) => name === what);
      if (outlet) outlet.rows += more;
      else this.count(what, more);
    }
    return rejects?.length ? this.run?.reject(this, lane, rejects) : undefined;
  }

  start(): void {
    if (this.state !== 'new') return;
    this.state = 'working';
    void this.workToTheEnd();
  }

  private async workToTheEnd(): Promise<void> {
    let failure: { error: unknown } | undefined;
    const task = this.run || this.outlivesRun ? undefined : this.signalOfTask;
    const cancel = () => this.destroy(task?.reason);
    if (task?.aborted) cancel();
    task?.addEventListener('abort', cancel);
    try {
      using _fork = this.forks ? registerFork() : undefined;
      this.signal.throwIfAborted();
      await this.work(this);
      this.signal.throwIfAborted();
      for (const outlet of this.outlets) verifyPushedRows(outlet);
      if (!this.run) await commitAll(this.staged, this.signal);
    } catch (thrown) {
      const error = this.signal.aborted ? this.signal.reason : thrown;
      if (error !== NOT_NEEDED) failure = { error };
    }
    task?.removeEventListener('abort', cancel);
    this.state = 'ended';
    this.endedAt = sharedClock();
    if (failure) await this.fail(failure.error);
    else {
      const writing =
        this.outlets.some((outlet) => outlet.stream && !outlet.stopped) && this.inlets[0]?.waitForWriter();
      for (const inlet of this.inlets) if (!inlet.channel.closed) inlet.askToEnd();
      this.interrupt(NOT_NEEDED);
      if (writing) await writing;
      for (const outlet of this.outlets) outlet.end();
    }
    this.ending.resolve();
  }

  private async fail(error: unknown): Promise<void> {
    this.failed = true;
    if (!this.signal.aborted) this.failedWith = error;
    this.interrupt(error);
    if (!this.run) await rollBackAll(this.staged);
    if (this.destroyed) {
      this.run?.raise(error);
      return;
    }
    for (const inlet of this.inlets) {
      // Another input of a join may yet bring the error of an earlier row.
      if (this.run && this.inlets.length > 1) inlet.watchForFailure((other) => this.run?.consider(other));
      else if (inlet.cargo === 'rows' || inlet.direct) inlet.askToEnd();
    }
    const passedOn = this.outlets.some((outlet) => outlet.stream && outlet.name !== 'error');
    if (!passedOn) this.raise(error);
    for (const outlet of this.outlets) outlet.fail(error);
  }

  /** An error can go no further among Millrace's components. */
  raise(error: unknown): void {
    if (this.run) this.run.raise(error);
    else this.destroy(error);
  }

  /** Makes the work throw `reason` wherever it waits. */
  interrupt(reason: unknown): void {
    if (this.signal.aborted) return;
    this.controller.abort(reason);
    for (const inlet of this.inlets) inlet.channel.cancel(reason);
    for (const outlet of this.outlets) outlet.interrupt();
  }

  outletStopped(last: Place | undefined): void {
    if (!this.outlets.every((outlet) => outlet.stopped || (!outlet.connected && this.isOptional(outlet)))) return;
    // Of two limits in a chain, the later may stop sooner.
    if (last && last.line < (this.lastUsed?.line ?? Number.POSITIVE_INFINITY)) this.lastUsed = last;
    this.interrupt(NOT_NEEDED);
    for (const inlet of this.inlets) inlet.askToEnd(this.lastUsed);
  }

  /** Ends the work and every stream at once. */
  destroy(error: unknown): void {
    if (this.destroyed) return;
    this.destroyed = true;
    if (error) this.run?.raise(error);
    this.interrupt(error ?? new Error(`A stream of ${this.name} was closed before its end.`));
    // A pipeline whose source is a generator rejects before its streams have closed, so this cannot be left until then.
    if (!this.run) void rollBackAll(this.staged);
    // A bare pipe would leave its source waiting for ever, with its file open.
    if (!this.run) for (const inlet of this.inlets) if (inlet.direct) inlet.askToEnd();
    for (const { stream } of [...this.inlets, ...this.outlets])
      (stream as Readable | Writable | undefined)?.destroy(error as Error);
    this.start();
  }
}
