import { setMaxListeners } from 'node:events';
import { Readable, Stream, type Writable } from 'node:stream';
import { BadRowError, checkOptions, MillraceError, messageOf, UsageError, wholeNumber } from '../errors.js';
import type { RunRecord } from '../report/run-record.js';
import { Secrets } from '../secrets.js';
import { ambient, inCurrentTask, type Progress } from './ambient.js';
import type { RejectedBatch } from './bad-rows.js';
import { commitAll, rollBackAll } from './commit.js';
import { FileClaims } from './file-claims.js';
import { type Chain, type Graph, graphOf, stagesIn, withOwnChains } from './graph.js';
import { destroyInput } from './http.js';
import { onStall, withPatience } from './patience.js';
import { pipeChains } from './pipe-chains.js';
import { flowsAtWork } from './pool.js';
import { describe, nameUniquely, progressOf } from './record.js';
import { comparePlaces, Rejects } from './rejects.js';
import type { Run, Stage } from './stage.js';
import { type TapOptions, Taps } from './taps.js';
import { Timeline } from './timing.js';

/** Options of `runFlow`. */
export interface RunOptions {
  /** Cancels the run, which then rejects with the signal's reason. */
  signal?: AbortSignal;
  /** A destination, or a chain that ends in one, for bad rows. With it a bad row no longer fails the run. */
  rejects?: Writable | readonly Writable[];
  /** The run fails if more rows than this are rejected. By default there is no limit. */
  maxRejects?: number;
  /** What its record and report call it. */
  name?: string;
  /** Is told five times a second, and at the end, how many rows have been read. */
  onProgress?(progress: Progress): void;
  /** Copies the rows on some edges. */
  taps?: TapOptions;
}

const PROGRESS_MILLISECONDS = 200;

/** Sent down from the sources after a bad row has failed the run. */
const HALTED = new Error('The run has failed elsewhere.');

/**
 * Runs chains that meet at named ports, as one unit: every destination is committed, or none is. It settles
 * once all work and clean-up is over. The error of a failed run has the run's record as its `run`.
 *
 * @example
 * const split = conditionalSplit({ large: 'gross > 1000' });
 * await runFlow([
 *   [csvSource('orders.csv'), split],
 *   [split.output('large'), csvDestination('large.csv')],
 *   [split.output('default'), discard()],
 * ]);
 */
export function runFlow(chains: readonly Chain[], options: RunOptions = {}): Promise<RunRecord> {
  return inCurrentTask((ofTask) => {
    const signal = ofTask && options.signal ? AbortSignal.any([ofTask, options.signal]) : (ofTask ?? options.signal);
    return checkAndRun(chains, { ...options, signal });
  });
}

async function checkAndRun(given: readonly Chain[], options: RunOptions): Promise<RunRecord> {
  if (!Array.isArray(given) || !given.every(Array.isArray)) {
    throw new UsageError('runFlow takes a list of chains: runFlow([[source, step, destination]]).');
  }
  // The caller may begin to read an output just after this call.
  await undefined;
  let chains = withOwnChains(given);
  let graph: Graph;
  try {
    options.signal?.throwIfAborted();
    if (options.maxRejects !== undefined && !options.rejects)
      throw new UsageError('maxRejects (--max-rejects) needs rejects (--rejects).');
    if (options.maxRejects !== Number.POSITIVE_INFINITY) wholeNumber('maxRejects', options.maxRejects ?? 0, 0);
    checkOptions('runFlow', options, ['signal', 'rejects', 'maxRejects', 'name', 'onProgress', 'taps']);
    checkRejects(options.rejects);
    graph = graphOf(chains);
    const own = options.taps && new Taps(options.taps);
    const taps = own ?? (ambient()?.taps as Taps | undefined);
    if (taps) {
      nameUniquely(graph);
      chains = taps.applyTo(chains, graph, ambient()?.path);
      for (const sentence of own?.unmatched ?? []) throw new UsageError(sentence);
      graph = graphOf(chains);
    }
  } catch (error) {
    for (const stage of stagesIn([...chains, [options.rejects ?? []].flat()])) if (!stage.run) stage.destroy(undefined);
    for (const [first] of chains) if (first instanceof Readable) destroyInput(first.on('error', () => {}));
    throw error;
  }
  return new FlowRun(chains, graph, options).finish();
}

function checkRejects(rejects: RunOptions['rejects']): void {
  for (const stream of rejects === undefined ? [] : [rejects].flat()) {
    if (typeof stream?.write !== 'function')
      throw new UsageError("rejects must be a destination: csvDestination('bad.csv').");
    if (!stream.writable)
      throw new UsageError('The destination for rejects has been used already. Make a new one for each run.');
  }
}

class FlowRun implements Run {
  readonly takesRejects: boolean;
  rejected = 0;
  readonly timeline = new Timeline();
  private readonly started = { at: new Date(), clock: performance.now() };
  private readonly rejects: Rejects | undefined;
  private readonly pipelines: Promise<unknown>[];
  private readonly cancelPipelines = new AbortController();
  /** The first error that was raised, and every bad row that might prove earlier than it. */
  private failure: { error: unknown } | undefined;
  private readonly badRows: BadRowError[] = [];
  private readonly failed = Promise.withResolvers<void>();
  private readonly beyondRepair = Promise.withResolvers<void>();
  private readonly task = ambient();

  constructor(
    private readonly chains: readonly Chain[],
    private readonly graph: Graph,
    private readonly options: RunOptions,
  ) {
    const { rejects, maxRejects = Number.POSITIVE_INFINITY } = options;
    const raise = (error: unknown) => this.raise(error);
    nameUniquely(graph);
    setMaxListeners(0, this.cancelPipelines.signal);
    this.takesRejects = rejects !== undefined;
    const files = new FileClaims();
    for (const stage of graph.stages) stage.onFile = (use, path) => files.claim(use, path);
    for (const stage of stagesIn([[rejects ?? []].flat()])) {
      stage.onFile = (_, path) => files.claim('aside', path);
      stage.outlivesRun = true;
    }
    this.rejects = rejects && new Rejects(rejects, maxRejects, graph.stages, raise);
    for (const stage of graph.stages) stage.run = this;
    this.pipelines = pipeChains(chains, this.cancelPipelines.signal).map((piped) => piped.catch(raise));
    for (const stage of graph.stages) stage.start();
  }

  reject(stage: Stage, lane: object, rows: RejectedBatch[]): Promise<Error | undefined> {
    for (const { count } of rows) this.rejected += count;
    return (this.rejects as Rejects).add(stage, lane, rows);
  }

  consider(error: unknown): void {
    if (error instanceof BadRowError) this.badRows.push(error);
  }

  raise(error: unknown): void {
    if (error === HALTED) return;
    // A function that throws destroys its input first, so its own error arrives second.
    if (!this.failure || (this.isAbandonment(this.failure.error) && !this.isAbandonment(error)))
      this.failure = { error };
    this.consider(error);
    this.failed.resolve();
    if (!(error instanceof BadRowError)) this.beyondRepair.resolve();
  }

  /** Whether `error` is what Node destroys a stream with when its iterator is left early. */
  private isAbandonment(error: unknown): boolean {
    return Object(error).code === 'ABORT_ERR' && error !== this.options.signal?.reason;
  }

  async finish(): Promise<RunRecord> {
    const { stages } = this.graph;
    const { signal } = this.options;
    const cancelled = Promise.withResolvers<void>();
    flowsAtWork.add(this);
    const cancel = (reason: unknown) => {
      this.raise(reason);
      cancelled.resolve();
    };
    const abort = () => cancel(signal?.reason);
    signal?.addEventListener('abort', abort);
    const stopWatching = onStall(() =>
      cancel(new MillraceError('The run cannot go on: it waits for a stream or a promise that nothing will end.')),
    );

    const listeners = [this.options.onProgress, this.task?.onProgress].filter((listener) => listener !== undefined);
    const report = () => {
      try {
        for (const listener of listeners) listener(progressOf(this.graph));
      } catch (error) {
        cancel(error);
      }
    };
    const timer = listeners.length > 0 ? setInterval(report, PROGRESS_MILLISECONDS).unref() : undefined;

    const settled = stages.map((stage) => stage.settled);
    await Promise.race([Promise.all([...settled, ...this.pipelines]), this.failed.promise]);
    clearInterval(timer);
    report();
    if (this.failure) await this.tearDown(settled);
    const excess = await this.rejects?.finish(this.failure !== undefined, cancelled.promise);
    if (excess) this.raise(excess);
    const staged = stages.flatMap((stage) => stage.staged.splice(0));
    // From here the commits decide the outcome: a run that has committed has succeeded, even if `signal` aborted meanwhile.
    signal?.removeEventListener('abort', abort);
    if (!this.failure)
      await commitAll(staged, signal ?? new AbortController().signal).catch((error) => this.raise(error));
    await rollBackAll(staged);
    stopWatching();
    flowsAtWork.delete(this);
    return this.outcome();
  }

  private async tearDown(settled: Promise<void>[]): Promise<void> {
    const { stages } = this.graph;
    if (this.failure?.error instanceof BadRowError) {
      // Rows that have already left the sources may hold an earlier error, so they are let through.
      const sources = stages.filter((stage) => !stage.inlets.some((inlet) => inlet.direct));
      for (const stage of sources) stage.interrupt(HALTED);
      await withPatience([Promise.race([Promise.all(settled), this.beyondRepair.promise])]);
    }
    const error = this.earliestError();
    // The components of a chain that could not be piped have no listener.
    for (const { stream } of stages.flatMap(({ inlets, outlets }) => [...inlets, ...outlets]))
      if (stream?.listenerCount('error') === 0) stream.on('error', () => {});
    for (const stage of stages) stage.destroy(error instanceof Error ? error : new Error(messageOf(error)));
    await Promise.all(settled);
    // By now the chains have passed the error on. This reaches those whose own components had already finished.
    await new Promise(setImmediate);
    this.cancelPipelines.abort();
    const streams = this.chains.flat().filter((stream) => stream instanceof Stream) as Readable[];
    const closing = streams.filter((stream) => stream.destroyed && stream.closed === false);
    await withPatience([
      ...this.pipelines,
      ...closing.map((stream) => new Promise((resolve) => stream.once('close', resolve))),
    ]);
  }

  private earliestError(): unknown {
    const first = this.failure?.error;
    if (!(first instanceof BadRowError)) return first;
    const order = (error: BadRowError) => this.graph.stages.findIndex((stage) => stage.name === error.component);
    return this.badRows
      .filter((error) => error.source === first.source)
      .sort((a, b) => comparePlaces(a, b) || order(a) - order(b))[0];
  }

  private explainAbandonment(error: unknown): unknown {
    if (!this.isAbandonment(error) || (error as Error).cause !== undefined) return error;
    return new MillraceError(
      'A function or stream in a chain stopped before the end of its input. Read to the end, or put limit() before it.',
      { cause: error },
    );
  }

  private outcome(): RunRecord {
    const error = this.explainAbandonment(this.earliestError());
    const secrets = this.task?.secrets ?? new Secrets();
    const failedIn =
      error instanceof BadRowError
        ? error.component
        : this.graph.stages.find((stage) => stage.failedWith === error)?.name;
    const record: RunRecord = {
      version: 1,
      ...(this.options.name !== undefined && { name: secrets.hide(this.options.name) }),
      ...(this.failure
        ? { status: 'failed', error: secrets.hide(messageOf(error)), ...(failedIn && { failedIn }) }
        : { status: 'succeeded' }),
      startedAt: this.started.at.toISOString(),
      milliseconds: Math.round(performance.now() - this.started.clock),
      rejected: this.rejects?.count ?? 0,
      rejectedSample: this.rejects?.sample(secrets) ?? [],
      ...describe(this.graph, this.timeline.started),
      threads: this.timeline.threads,
    };
    this.task?.noteFlow(record);
    if (!this.failure) return record;
    if (error instanceof Error) Reflect.defineProperty(error, 'run', { value: record, configurable: true });
    throw error;
  }
}
