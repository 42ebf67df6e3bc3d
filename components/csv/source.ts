import {
  asUtf8,
  asynchronous,
  type ByteReader,
  type ByteSources,
  checkByteSources,
  type Flow,
  type Job,
  listSources,
  MillraceError,
  mayBeSeveral,
  pulledReader,
  readBytes,
  readEach,
  type Schema,
  SMALL_INPUT_BYTES,
  type SourceComponent,
  source,
  type Traits,
  type TransformComponent,
  uniteNames,
  warmUp,
} from 'millrace/kernel';
import { ByteWindow } from './byte-window.js';
import { schemaOf, withFileName } from './columns.js';
import { cutRecords } from './cutter.js';
import { type Chunk, decodeCsv, type Part } from './decode.js';
import { type Head, passHead, readHead } from './head.js';
import { type CsvReadOptions, READ_OPTIONS, type ReadSettings, readSettings } from './read-options.js';

interface Opened extends Disposable {
  window: ByteWindow;
  head: Head;
  part: Part;
}

async function open(given: ByteReader, options: ReadSettings, known?: Head): Promise<Opened> {
  const text = await asUtf8(given, options.encoding);
  using resources = new DisposableStack();
  const converted = options.asCsv?.(text);
  // Ending the generator releases its own window. It is not awaited, as it may be waiting for input.
  resources.defer(() => void converted?.return(undefined).catch(() => {}));
  const window = resources.use(new ByteWindow(converted ? { ...text, ...pulledReader(text, converted) } : text));
  const head = known ?? (await readHead(window, given.name, options));
  if (known && !(await passHead(window, known)))
    throw new MillraceError(`The header of ${given.name} changed while it was read. Run again once it is whole.`);
  const { dialect, names, trailingSeparator } = head;
  const { maxRecordBytes, ragged, fits } = options;
  const shape = { dialect, width: names.length, trailingSeparator, maxRecordBytes, fits };
  const part = { ...shape, source: given.name, encoding: text.encoding, ragged };
  return Object.assign(resources.move(), { window, head, part });
}

function decode(
  flow: Flow,
  options: ReadSettings,
  schema: Schema,
  jobs: AsyncIterable<Job>,
  part?: Part,
): Promise<void> {
  return flow.decode(
    decodeCsv,
    { format: options.format, nullText: options.null, defaults: options.defaults, part },
    schema,
    jobs,
  );
}

async function readOne(reader: ByteReader, options: ReadSettings, flow: Flow): Promise<void> {
  if ((reader.size ?? 0) > SMALL_INPUT_BYTES) warmUp();
  using opened = await open(reader, options);
  const { window, head, part } = opened;
  const schema = schemaOf(head.names, `${reader.name}, line ${head.line}`, options);
  const places = withFileName([...head.names.keys()], options);
  await decode(flow, options, schema, cutRecords(window, head, reader.name, options, flow), { ...part, places });
}

/** The head of each file is read first, as any of them may have a column of its own. */
async function readSeveral(paths: readonly string[], origin: string, options: ReadSettings, flow: Flow): Promise<void> {
  const headsByFile = new Map<string, Head>();
  let bytes = 0;
  const heads = readEach(
    paths,
    flow,
    async function* (reader) {
      if (reader.size === 0) return;
      bytes += reader.size ?? 0;
      if (bytes > SMALL_INPUT_BYTES) warmUp();
      using opened = await open(reader, options);
      yield [reader.name, opened.head] as const;
    },
    false,
  );
  for await (const [path, head] of heads) headsByFile.set(path, head);
  if (headsByFile.size === 0) throw new MillraceError(`Every file of ${origin} is empty, so there is no header.`);
  const filled = paths.filter((path) => headsByFile.has(path));
  const united = uniteNames(filled.map((path) => (headsByFile.get(path) as Head).names));

  const jobs = readEach(filled, flow, async function* (reader, index) {
    using opened = await open(reader, options, headsByFile.get(reader.name));
    const { window, head, part } = opened;
    const places = withFileName(united.places[index], options);
    for await (const job of cutRecords(window, head, reader.name, options, flow)) {
      const meta = { ...(job.meta as Chunk), part: { ...part, places } };
      if (index === 0 || job.bytes.length > 0) yield { ...job, meta, more: job.more || bytes > SMALL_INPUT_BYTES };
    }
  });
  await decode(flow, options, schemaOf(united.names, origin, options), jobs);
}

/** A source of CSV, or of text that the settings turn into that. */
export function flatSource(traits: Traits, from: ByteSources, options: ReadSettings): SourceComponent {
  checkByteSources(from);
  return source({ ...traits, reorders: mayBeSeveral(from) }, async (flow) => {
    const all = await listSources(from, flow);
    if (all.length > 1)
      await readSeveral(all as string[], Array.isArray(from) ? 'The files' : String(from), options, flow);
    else await readBytes(all[0], flow, (reader) => readOne(reader, options, flow));
  });
}

/** Likewise, of the bytes that are piped in. */
export function flatParser(traits: Traits, options: ReadSettings): TransformComponent {
  return asynchronous({ ...traits, takes: 'bytes' }, async (flow) => readOne(await flow.bytes(), options, flow));
}

/**
 * Reads CSV from a file, from all that match a pattern, from standard input (`-`), or from any stream of bytes.
 *
 * @example csvSource('orders.csv', { types: { quantity: 'int32', unit_price: 'decimal(9,2)' } })
 */
export function csvSource(from: ByteSources, options: CsvReadOptions = {}): SourceComponent {
  return flatSource({ kind: 'csvSource', options, optionNames: READ_OPTIONS }, from, readSettings(options));
}

/** Reads CSV from the bytes that are piped into it. */
export function csvParser(options: CsvReadOptions = {}): TransformComponent {
  return flatParser({ kind: 'csvParser', options, optionNames: READ_OPTIONS }, readSettings(options));
}
