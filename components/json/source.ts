import {
  asUtf8,
  asynchronous,
  type ByteReader,
  type ByteSources,
  checkByteSources,
  type Fault,
  type Flow,
  listSources,
  MillraceError,
  mayBeSeveral,
  type Parcel,
  quoted,
  readEach,
  SMALL_INPUT_BYTES,
  type SourceComponent,
  source,
  type TransformComponent,
  UsageError,
  warmUp,
} from 'millrace/kernel';
import {
  type Batch,
  ByteWindow,
  fileSettings,
  sendColumns,
  sendSurveyed,
  TEXT_OPTIONS,
  type TextReadOptions,
  tooLong,
} from '../csv/index.js';
import { type Converted, convertJson } from './convert.js';
import { findRuns, TOO_LONG } from './cutter.js';
import { checkKeyCount } from './keys.js';
import { checkPath } from './names.js';

/** How to read JSON. */
export interface JsonReadOptions extends TextReadOptions {
  /** Whether it is JSON Lines. By default the file's extension says, or else its first lines. */
  lines?: boolean;
  /** Where the array of rows is, such as `data.items`. By default it is the whole document. */
  path?: string;
  /** The paths of nested objects whose keys become columns, such as `address.city`, or `true` for all. */
  flatten?: boolean | readonly string[];
  /** Reads just these keys. Rows then flow at once; otherwise they wait until every key has been seen. */
  columns?: readonly string[];
}

const optionNames = [...TEXT_OPTIONS, 'lines', 'path', 'flatten', 'columns'];

function settingsOf(options: JsonReadOptions) {
  const { lines, columns, flatten = columns?.filter((name) => name.includes('.')) ?? false } = options;
  const path = checkPath(options);
  if (typeof flatten !== 'boolean' && !Array.isArray(flatten))
    throw new UsageError("flatten is true, or a list of paths: flatten: ['address'].");
  if (columns !== undefined && !(Array.isArray(columns) && columns.length > 0))
    throw new UsageError("columns is a list of keys: columns: ['id', 'address.city'].");
  return { ...fileSettings(options), lines, path, flatten, columns };
}

type Settings = ReturnType<typeof settingsOf>;

async function* batchesOf(given: ByteReader, settings: Settings, flow: Flow): AsyncGenerator<Batch> {
  if ((given.size ?? 0) > SMALL_INPUT_BYTES) warmUp();
  const reader = await asUtf8(given, settings.encoding);
  const { name: source, encoding } = reader;
  using window = new ByteWindow(reader);
  const { lines, firstLine, jobs } = await findRuns(window, settings);
  const options = {
    source,
    encoding,
    lines,
    flatten: settings.flatten,
    bufferRows: settings.bufferRows(),
    endsBatchAtFault: flow.errorsFail,
  };
  const unit = lines ? 'line' : 'row';
  // Each thread counts only the keys of its own runs.
  const columnNames = new Set<string>();
  let [line, row] = [firstLine, 1];
  const failing = (fault: Fault, linesDown = 0): Batch => ({
    bytes: new Uint8Array(0),
    meta: {
      source,
      unit,
      width: 1,
      columns: [],
      firstLine,
      recordCount: 0,
      fatal: { ...fault, source, unit: 'line', line: line + linesDown },
    },
  });
  try {
    for await (const { bytes, meta } of flow.results<typeof options, Parcel, Converted>(convertJson, options, jobs)) {
      const before = lines ? line : row;
      let start = 0;
      for (const { end, ...batch } of meta.batches) {
        for (const { name } of batch.columns) columnNames.add(name);
        checkKeyCount(columnNames.size, source);
        yield {
          bytes: bytes.subarray(start, end),
          meta: { ...batch, source, unit, firstLine: before + batch.firstLine },
        };
        [start, row] = [end, row + batch.recordCount];
      }
      if (meta.fatal) return yield failing(meta.fatal, meta.fatal.line);
      line += meta.lineCount + +lines;
    }
  } catch (error) {
    if (error !== TOO_LONG) throw error;
    yield failing(tooLong(settings.maxRecordBytes));
  }
}

async function* checkingPaths(batches: AsyncIterable<Batch>, paths: readonly string[]): AsyncGenerator<Batch> {
  const unseen = new Set(paths);
  let source: string | undefined;
  for await (const batch of batches) {
    const { columns, recordCount } = batch.meta;
    for (const path of unseen) if (columns.some(({ name }) => `${name}.`.startsWith(`${path}.`))) unseen.delete(path);
    if (recordCount > 0) source = batch.meta.source;
    yield batch;
  }
  for (const path of source === undefined ? [] : unseen)
    throw new MillraceError(`No record of ${source} has a value at ${quoted(path)}. Check flatten (--flatten).`);
}

function send(flow: Flow, batches: AsyncIterable<Batch>, settings: Settings): Promise<void> {
  const { columns, flatten } = settings;
  if (columns) return sendColumns(flow, batches, columns, settings);
  return sendSurveyed(flow, checkingPaths(batches, typeof flatten === 'boolean' ? [] : flatten), settings);
}

/**
 * Reads an array of objects, or JSON Lines, from wherever `csvSource` does. Numbers keep every digit.
 *
 * @example jsonSource('orders.json', { path: 'data.orders', flatten: ['customer'] })
 */
export function jsonSource(from: ByteSources, options: JsonReadOptions = {}): SourceComponent {
  const settings = settingsOf(options);
  checkByteSources(from);
  return source({ kind: 'jsonSource', options, optionNames, reorders: mayBeSeveral(from) }, async (flow) => {
    const all = await listSources(from, flow);
    await send(
      flow,
      readEach(all, flow, (reader) => batchesOf(reader, settings, flow)),
      settings,
    );
  });
}

/** Reads JSON from the bytes that are piped into it. */
export function jsonParser(options: JsonReadOptions = {}): TransformComponent {
  const settings = settingsOf(options);
  return asynchronous({ kind: 'jsonParser', options, optionNames, takes: 'bytes' }, async (flow) =>
    send(flow, batchesOf(await flow.bytes(), settings, flow), settings),
  );
}
