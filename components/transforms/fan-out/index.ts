import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import {
  asynchronous,
  Block,
  BUFFER_BYTES,
  type ColumnTypes,
  copyBytes,
  createPackedSlicer,
  type Delivery,
  declaredFields,
  type ExactColumn,
  type Field,
  type Flow,
  finishedBuffer,
  inOrder,
  type Job,
  type Layout,
  messageOf,
  type RowErrorOptions,
  Schema,
  type Started,
  settings,
  type TransformComponent,
  UsageError,
  wholeNumber,
} from 'millrace/kernel';
import { columnNames } from '../keyed/index.js';
import { Partitions } from './partitions.js';
import type { Slice, SliceResult } from './protocol.js';
import { addResults, type Gathered, packForWorkers } from './steps.js';
import { Workers } from './workers.js';

/** Options of `fanOut`. */
export interface FanOutOptions extends RowErrorOptions {
  /** The columns that the module's function returns, by name and type. */
  adds: ColumnTypes;
  /** The columns that it is given; by default all. */
  reads?: string | readonly string[];
  /** Rows that agree in these columns go to one instance of the function, in order. */
  partitionBy?: string | readonly string[];
  /** Plain data for the module's default export. */
  params?: unknown;
  /** How many workers to start; by default the process's `threads`. */
  threads?: number;
}

type Checked = FanOutOptions & { reads?: string[]; partitionBy?: string[] };

/** Small enough that the workers finish together, large enough to hide the cost of a message. */
const MOST_SLICE_ROWS = 4096;
const SLICES_PER_WORKER = 4;
/** How much may be at the workers. Input that is sorted by key spreads only over the keys within this. */
const MOST_ROWS_IN_FLIGHT = 1 << 17;
const MOST_BYTES_IN_FLIGHT = 32 << 20;
const MOST_BUFFERS_IN_FLIGHT = 256;
const INITIAL_RESULT_BYTES = 4096;

/** Sends buffers to the workers, and gives each back with what they made of it. */
class Distributor {
  private readonly partitions: Partitions;
  /** The size of the module's results for one row. Until some are known, they are assumed to be wide. */
  private resultBytesPerRow = INITIAL_RESULT_BYTES;

  constructor(
    private readonly flow: Flow,
    private readonly workers: Workers,
    private readonly options: Checked,
    private readonly input: Schema,
  ) {
    this.partitions = new Partitions(workers.count);
  }

  /** Starts a delivery, in several parts if the module's results for all its rows would be large. */
  *startParts(delivery: Delivery<Layout>): Generator<Started<Job>> {
    const { rowCount, slice } = createPackedSlicer(delivery.schema, delivery);
    let from = 0;
    do {
      const to = Math.min(rowCount, from + Math.ceil((2 * BUFFER_BYTES) / this.resultBytesPerRow));
      yield this.start(to - from === rowCount ? delivery : { ...slice(from, to), schema: delivery.schema });
      from = to;
    } while (from < rowCount);
  }

  private start({ schema, bytes: delivered, meta }: Delivery<Layout>): Started<Job> {
    const { workers, input } = this;
    const { reads = input.names, partitionBy = [] } = this.options;
    const block = Block.take(delivered.length);
    copyBytes(delivered, block.bytes);
    const bytes = block.bytes.subarray(0, delivered.length);
    const placed = (names: readonly string[]) => names.map((name): [string, number] => [name, input.indexOf(name)]);
    const common = {
      buffer: { bytes, meta },
      fields: schema.fields,
      reads: placed(reads),
      key: placed(partitionBy),
      keyBytes: partitionBy.length > 0 ? input.fields.length : undefined,
    } satisfies Omit<Slice, 'rows'>;

    const buffer = finishedBuffer(schema, bytes, meta);
    const slices: Promise<SliceResult>[] = [];
    if (partitionBy.length > 0) {
      const buckets = buffer.column(schema.fields.length - 1) as ExactColumn;
      for (const [worker, rows] of this.partitions.share(buckets.values).entries()) {
        if (rows.length > 0) slices.push(workers.runOn(worker, { ...common, rows }));
      }
    } else {
      const size = Math.min(MOST_SLICE_ROWS, Math.ceil(meta.rowCount / (workers.count * SLICES_PER_WORKER)));
      for (let first = 0; first < meta.rowCount; first += size) {
        slices.push(workers.runOnAny({ ...common, rows: buffer.rows.slice(first, first + size) }));
      }
    }
    const result = Promise.all(slices).then((done): Job => {
      for (const { milliseconds } of done) this.flow.addTime(milliseconds);
      const resultBytes = done.reduce((sum, { added }) => sum + added.bytes.length, 0);
      if (meta.rowCount > 0) this.resultBytesPerRow = resultBytes / meta.rowCount;
      return { bytes, block, meta: { layout: meta, slices: done } satisfies Gathered, rowCount: meta.rowCount };
    });
    const buffers = Math.min(
      MOST_ROWS_IN_FLIGHT / (meta.rowCount || 1),
      MOST_BYTES_IN_FLIGHT / (block.bytes.length + meta.rowCount * this.resultBytesPerRow),
      MOST_BUFFERS_IN_FLIGHT,
    );
    return { result, window: Math.max(3, buffers) };
  }
}

async function run(flow: Flow, module: string, adds: readonly Field[], options: Checked): Promise<void> {
  const { params, reads = [], partitionBy = [], threads = settings.threads } = options;
  const deliveries = flow.deliveries<{ partitionBy: readonly string[]; reads: readonly string[] }, Layout>(
    packForWorkers,
    { partitionBy, reads },
  );
  const workers = new Workers(flow.name, { module, params, adds }, threads);
  flow.signal.addEventListener('abort', () => workers.stop());
  try {
    await workers.check();
    const { value: first } = await deliveries.next();
    if (!first) return;
    const { fields, origin } = first.schema;
    const input = new Schema(fields.slice(0, fields.length - (partitionBy.length > 0 ? 2 : 0)), origin);
    const distributor = new Distributor(flow, workers, options, input);
    async function* started() {
      yield* distributor.startParts(first);
      for await (const delivery of deliveries) yield* distributor.startParts(delivery);
    }
    await flow.decode(addResults, adds, input, inOrder(started()));
    await workers.check();
  } finally {
    await workers.stop();
  }
}

/**
 * Adds columns that a .js or .ts module works out on worker threads. Rows keep their order. The module's
 * default export is called with `params` and the key, once for each key (or each worker, with no
 * `partitionBy`), and returns the function, which may be async, that gets the rows.
 *
 * @example fanOut(new URL('./score.js', import.meta.url), { reads: ['amount'], adds: { score: 'float64' }, partitionBy: ['customer_id'] })
 */
export function fanOut(module: URL | string, options: FanOutOptions): TransformComponent {
  const url =
    typeof module === 'string' && !module.startsWith('file:') ? pathToFileURL(resolve(module)).href : String(module);
  if (!url.startsWith('file:')) {
    throw new UsageError("fanOut takes the path or file URL of a module: new URL('./score.js', import.meta.url).");
  }
  const adds = declaredFields(options?.adds ?? {});
  if (adds.length === 0)
    throw new UsageError("fanOut needs the columns that the module adds: { adds: { score: 'float64' } }.");
  const [reads, partitionBy] = (['reads', 'partitionBy'] as const).map((option) =>
    options[option] === undefined ? undefined : columnNames(option, options[option]),
  );
  wholeNumber('threads', options.threads ?? 1, 1);
  try {
    structuredClone(options.params);
  } catch (cause) {
    throw new UsageError(`fanOut's params must be plain data, to reach the workers: ${messageOf(cause)}`, { cause });
  }
  return asynchronous(
    { kind: 'fanOut', options, optionNames: ['adds', 'reads', 'partitionBy', 'params', 'threads'] },
    (flow) => run(flow, url, adds, { ...options, reads, partitionBy }),
  );
}
