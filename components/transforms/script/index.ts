import { setMaxListeners } from 'node:events';
import {
  asynchronous,
  BadRowError,
  breathe,
  bufferOf,
  Channel,
  comparePlaces,
  type DestinationComponent,
  defineStep,
  destination,
  type Fault,
  type Flow,
  inOrder,
  MillraceError,
  messageOf,
  OutageDetector,
  type Place,
  pack,
  type Row,
  type RowBuffer,
  type RowErrorOptions,
  Schema,
  type Started,
  type TransformComponent,
  UsageError,
  wholeNumber,
  withPatience,
} from 'millrace/kernel';
import { columnsRead } from '../columns-read.js';
import { MOST_OBJECTS } from '../gather-objects.js';
import { BATCH_ROWS } from '../js.js';
import { portNames } from '../port-names.js';
import { Call, type Caller, type Emission, type Emit } from './call.js';
import { sendEmissions } from './outputs.js';

export type { Emit } from './call.js';

/** Gets each row. `signal` is aborted when the run fails or is cancelled. */
export type ScriptFunction<Output extends string = string> = (
  row: Row,
  emit: Emit<Output>,
  signal: AbortSignal,
) => unknown;

/** Options of `script`. */
export interface ScriptOptions<Output extends string = string> extends RowErrorOptions {
  /** How many calls may be under way at once; 1 by default. Rows still leave in the order of their calls. */
  concurrency?: number;
  /** The columns that it emits. By default its first 1,000 rows give them, as in `fromRows`, and wait until then. */
  schema?: Schema<unknown>;
  /** Called after the last call has settled, to emit any last rows. */
  end?: (emit: Emit<Output>, signal: AbortSignal) => unknown;
}

/** How many groups of finished calls may wait behind a slow one, for each that may be under way. */
const LOOKAHEAD = 16;

/** An async function that waits for nothing is over within so many turns of the promise queue. */
const QUICK_TURNS = 3;
/** Calls that were over at once are passed on together, until they and the rows that they emitted are this many. */
const GROUP_SIZE = 256;
/** Larger emitted rows count towards GROUP_SIZE in proportion to their size. */
const GROUP_BYTES_PER_ROW = 1024;

const pick = defineStep<readonly string[]>(import.meta.url, 'script.pick', (names, input) => {
  const schema = new Schema(names.map((name) => input.schema.field(name)));
  const columnsOf = (buffer: RowBuffer) => names.map((name) => buffer.column(name));
  return {
    schema,
    badRows: false,
    run: (buffer, { deliver }) => deliver(pack(buffer.withColumns(schema, columnsOf(buffer)))),
  };
});

async function* someColumns(flow: Flow, names: readonly string[]): AsyncGenerator<RowBuffer> {
  for await (const delivery of flow.deliveries(pick, names)) yield bufferOf(delivery);
}

class Group {
  readonly calls: Call[] = [];
  size = 0;

  add(call: Call): number {
    this.calls.push(call);
    this.size += 1 + Math.max(call.held.length, call.emittedBytes / GROUP_BYTES_PER_ROW);
    return this.size;
  }
}

class ScriptRun {
  private readonly channels: Map<string, Channel<Emission>>;
  private readonly caller: Caller;
  private readonly pending = new Set<Call>();
  private readonly controller = new AbortController();
  private slot: PromiseWithResolvers<void> | undefined;
  private stopped = false;

  constructor(
    private readonly flow: Flow,
    private readonly work: ScriptFunction,
    private readonly options: ScriptOptions,
    private readonly schemas: ReadonlyMap<string, Schema | undefined>,
  ) {
    this.channels = new Map([...schemas.keys()].map((output) => [output, new Channel()]));
    this.caller = {
      outputs: new Map([...schemas].map(([output, schema]) => [output, schema?.names])),
      firstOutput: [...schemas.keys()][0],
      onMistake: (error) => flow.fail(error),
    };
    // Every call under way may listen to it.
    setMaxListeners(0, this.controller.signal);
    flow.signal.addEventListener('abort', () => this.stop(flow.signal.reason));
  }

  async run(): Promise<void> {
    const { schema: input } = await this.flow.peek();
    const reads = columnsRead(this.work, input.names);
    const names = this.flow.showsBadRows ? input.names : reads;
    const buffers = names.length < input.fields.length ? someColumns(this.flow, names) : this.flow.buffers();
    const sending = this.sendOutputs(input, reads);
    const outageDetector = new OutageDetector(this.options.onError);
    try {
      for await (const calls of inOrder(this.calls(buffers))) {
        await this.pass(calls);
        const { input, place, fault } = calls[calls.length - 1];
        const throws = fault && new Map([['', { count: 1, lastRow: { ...fault, ...place } }]]);
        outageDetector.addResult({ taken: calls.length, throws });
        if (!fault) continue;
        // The output's step sees emitted rows and not calls, so it must not count this throw.
        await this.send([{ output: this.caller.firstOutput, input, place, fault: { ...fault, callback: undefined } }]);
        // The fault fails the run when its turn comes.
        if (this.failsRun(fault)) return;
      }
      outageDetector.throwIfOutage(this.flow.name);
      await this.finish();
    } finally {
      this.endOutputs(new Error('The script has stopped.'));
      await sending;
      await withPatience([...this.pending].flatMap((call) => call.done ?? []));
    }
  }

  /** Each output has its own sample and pace, so the first to fail need not have the earliest bad row. */
  private async sendOutputs(input: Schema, reads: readonly string[]): Promise<void> {
    const results = await Promise.allSettled(
      Array.from(this.channels, ([output, channel]) =>
        sendEmissions(this.flow, channel, output, this.schemas.get(output), input, reads).catch((error) => {
          if (!(error instanceof BadRowError)) this.flow.fail(error);
          this.endOutputs(error);
          throw error;
        }),
      ),
    );
    const errors = results.flatMap((result) => (result.status === 'rejected' ? [result.reason] : []));
    const [earliest] = errors.filter((error) => error instanceof BadRowError).sort(comparePlaces);
    if (earliest) this.flow.fail(earliest);
  }

  /** The rows of earlier calls still go out, as one of them may hold an earlier error. */
  private endOutputs(reason: unknown): void {
    this.stop(reason);
    for (const channel of this.channels.values()) channel.end();
  }

  private failsRun(fault: Fault): boolean {
    return fault.isProgramError || this.flow.errorsFail;
  }

  /** In groups, of which only the last may have thrown or be under way. */
  private async *calls(buffers: AsyncIterable<RowBuffer>): AsyncGenerator<Started<Call[]>> {
    const { concurrency = 1 } = this.options;
    const { signal } = this.controller;
    for await (const buffer of buffers) {
      for (let at = 0; at < buffer.rowCount; at += BATCH_ROWS) {
        const batch = buffer.narrow(buffer.rows.subarray(at, at + BATCH_ROWS));
        const rows = batch.toObjects();
        for (let next = 0, group = new Group(); next < rows.length;) {
          while (this.pending.size >= concurrency && !signal.aborted) {
            this.slot = Promise.withResolvers<void>();
            await this.slot.promise;
          }
          signal.throwIfAborted();
          next = this.startSome(batch, rows, next, group);
          const call = group.calls[group.calls.length - 1];
          for (let turn = 0; turn < QUICK_TURNS && !call.over; turn++) await undefined;
          if (!call.over || call.fault || call.early || group.size >= GROUP_SIZE || next === rows.length) {
            yield { result: group.calls, window: concurrency * LOOKAHEAD };
            if (call.fault && this.failsRun(call.fault)) return;
            group = new Group();
            await breathe();
          }
        }
      }
    }
  }

  /** Adds calls to a group, from the row `next` on, for as long as each is over at once. Returns the row after those. */
  private startSome(batch: RowBuffer, rows: readonly Row[], next: number, group: Group): number {
    const { signal } = this.controller;
    const started = performance.now();
    let call: Call;
    do {
      const row = rows[next];
      call = this.start(row, batch.placeOf(batch.rows[next++]), (emit) => this.work({ ...row }, emit, signal));
    } while (
      group.add(call) < GROUP_SIZE &&
      call.over &&
      !call.fault &&
      !call.early &&
      !this.stopped &&
      next < rows.length
    );
    this.flow.addTime(performance.now() - started);
    return next;
  }

  private start(row: Row, place: Place, work: (emit: Emit) => unknown): Call {
    const call = new Call(row, place, this.caller, work);
    if (call.done) this.watch(call, call.done);
    return call;
  }

  private watch(call: Call, done: Promise<void>): void {
    const started = performance.now();
    this.pending.add(call);
    void done.then(() => {
      this.flow.addTime(performance.now() - started);
      this.pending.delete(call);
      this.slot?.resolve();
    });
  }

  /** Passes on what a group of calls emit, until the last has returned. */
  private async pass(calls: readonly Call[]): Promise<void> {
    const last = calls[calls.length - 1];
    const isPlain = last.over && !last.early;
    const ready: Emission[] = [];
    for (const call of calls) if (call !== last || isPlain) for (const emission of call.held) ready.push(emission);
    if (ready.length > 0) await this.send(ready);
    if (isPlain) return;
    if (!last.over) await last.news;
    if (last.early) for await (const emissions of last.early) await this.send(emissions);
    await this.send(last.held);
  }

  private send(emissions: readonly Emission[]): Promise<unknown> {
    const ownOf = (name: string) =>
      this.channels.size === 1 ? emissions : emissions.filter(({ output }) => output === name);
    return Promise.all([...this.channels].map(([name, channel]) => channel.sendAll(ownOf(name), MOST_OBJECTS)));
  }

  private async finish(): Promise<void> {
    const { end } = this.options;
    if (!end) return;
    const started = performance.now();
    const place = { source: `the end of ${this.flow.name}`, unit: 'row', line: this.flow.rowsIn + 1 } as const;
    const call = this.start({}, place, (emit) => end(emit, this.controller.signal));
    this.flow.addTime(performance.now() - started);
    await this.pass([call]);
    if (call.thrown)
      throw new MillraceError(`The end function of ${this.flow.name} threw: ${messageOf(call.thrown.error)}`, {
        cause: call.thrown.error,
      });
  }

  private stop(reason: unknown): void {
    this.stopped = true;
    this.controller.abort(reason);
    this.slot?.resolve();
    for (const call of this.pending) call.cancel(reason);
    if (this.flow.signal.aborted) for (const channel of this.channels.values()) channel.cancel(reason);
  }
}

/** With `outputs`, by name or as a schema for each name, it ends a chain and its rows leave by those ports. */
export function script<const Output extends string>(
  work: ScriptFunction<NoInfer<Output>>,
  options: ScriptOptions<NoInfer<Output>> & { outputs: readonly Output[] | Readonly<Record<Output, Schema<unknown>>> },
): DestinationComponent<never, Output>;
/**
 * Calls an async function for each row, on the main thread. It may emit any number of rows. The outputs end
 * only after the last call has settled.
 *
 * @example script(async (row, emit) => emit({ ...row, rate: await rateOf(row.currency) }), { concurrency: 8 })
 */
export function script(work: ScriptFunction<'output'>, options?: ScriptOptions<'output'>): TransformComponent;
export function script(
  work: ScriptFunction,
  options: ScriptOptions & { outputs?: readonly string[] | Readonly<Record<string, Schema<unknown>>> } = {},
): DestinationComponent<never, string> | TransformComponent {
  if (typeof work !== 'function')
    throw new UsageError('script takes a function: script(async (row, emit) => emit(row)).');
  wholeNumber('concurrency', options.concurrency ?? 1, 1);
  const { outputs = ['output'], schema } = options;
  const names = portNames('script', Array.isArray(outputs) ? outputs : Object.keys(outputs));
  const schemas = new Map(
    names.map((name) => [
      name,
      (Array.isArray(outputs) ? schema : (outputs as Record<string, Schema>)[name]) as Schema | undefined,
    ]),
  );
  for (const declared of schemas.values()) {
    if (declared !== undefined && !(declared instanceof Schema))
      throw new UsageError("A script's columns are given as schema({ id: 'int32' }).");
  }
  const make = options.outputs ? destination : asynchronous;
  return make(
    { kind: 'script', options, optionNames: ['concurrency', 'schema', 'end', 'outputs'], outputs: names },
    (flow) => new ScriptRun(flow, work, options, schemas).run(),
  );
}
