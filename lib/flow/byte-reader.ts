import { closeSync, openSync, readSync, statSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { Readable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { copyBytes } from '../buffer/scratch.js';
import { UsageError } from '../errors.js';
import { Channel } from './channel.js';
import { fileError } from './files.js';
import { gunzipped, isGzip } from './gzip.js';
import { destroyInput, isServerRequest } from './http.js';
import { breathe } from './patience.js';

/** A path, a file URL, `-` for standard input, or any stream of bytes. */
export type ByteSource = string | URL | AsyncIterable<Uint8Array | string>;

/** Bytes from a file or a stream, read straight into the caller's memory. */
export interface ByteReader {
  /** Its name in messages. */
  readonly name: string;
  /** The size of its file, if it has one. Without one it may have to wait for its bytes. */
  readonly size?: number;
  /** What it was decoded from, if that is not UTF-8. */
  readonly encoding?: string;
  /** Waits until `read` will not have to (true), or the bytes have ended (false). */
  ready(): Promise<boolean>;
  /** Returns how many bytes it put in, which may be none. */
  read(into: Buffer): Promise<number> | number;
}

/** What a source reads from. */
export interface Feed {
  /** The stream or iterable that it reads, unless it reads a file. */
  readonly stream?: object;
  /** The bytes that it has read, and how many there are. */
  extent?(): [read: number, size: number];
}

/** What reading needs of a component's `Flow`. */
export interface Reading {
  readonly signal: AbortSignal;
  readsFrom(feed: Feed): void;
  usesFile(use: 'read' | 'match', path: string): void;
}

interface Opened {
  reader: ByteReader;
  close(): Promise<void>;
}

const CHUNK_BYTES = 1 << 20;

/** A reader of some chunks, which stands for another. A chunk may be reused once the next is asked for. */
export function pulledReader(
  { name, size }: Pick<ByteReader, 'name' | 'size'>,
  chunks: AsyncIterable<Uint8Array>,
): ByteReader {
  const iterator = chunks[Symbol.asyncIterator]();
  let chunk: Uint8Array = new Uint8Array(0);
  let pulling: Promise<boolean> | undefined;
  const pull = async () => {
    const next = await iterator.next();
    [chunk, pulling] = [next.done ? chunk : next.value, undefined];
    return !next.done;
  };
  return {
    name,
    size,
    async ready() {
      if (chunk.length > 0) return true;
      pulling ??= pull();
      return pulling;
    },
    read(into) {
      const length = Math.min(chunk.length, into.length);
      copyBytes(chunk.subarray(0, length), into);
      chunk = chunk.subarray(length);
      return length;
    },
  };
}

/** The bytes of a reader as they come. Each chunk's memory is reused for the next. */
export async function* chunksOf(reader: ByteReader): AsyncGenerator<Buffer, undefined> {
  const memory = Buffer.allocUnsafeSlow(CHUNK_BYTES);
  while (await reader.ready()) yield memory.subarray(0, await reader.read(memory));
}

const streamsInUse = new WeakSet<object>();

function streamReader(name: string, given: AsyncIterable<Uint8Array | string>, flow: Reading): ByteReader {
  const { signal } = flow;
  if (given instanceof Readable || 'next' in given) {
    if (streamsInUse.has(given))
      throw new UsageError(
        `Two sources read one stream (${name}), and each would get a part. Use one source and a multicast.`,
      );
    streamsInUse.add(given);
    signal.addEventListener('abort', () => streamsInUse.delete(given));
  }
  // Only a Node stream can be let go while it waits.
  const stream = 'getReader' in given ? Readable.fromWeb(given as never) : given;
  const channel = new Channel<Uint8Array>();
  flow.readsFrom({ stream });
  const pump = async () => {
    for await (const chunk of isServerRequest(stream) ? stream.iterator({ destroyOnReturn: false }) : stream) {
      if (typeof chunk !== 'string' && !(chunk instanceof Uint8Array))
        throw new UsageError(`${name} gives objects, and not bytes. Use fromRows() for those.`);
      await channel.send(typeof chunk === 'string' ? Buffer.from(chunk) : chunk, 1);
      if (channel.closed) return;
    }
  };
  pump().then(
    () => channel.end(),
    (error) => channel.fail(error),
  );
  signal.addEventListener('abort', () => {
    channel.cancel(signal.reason);
    if (stream instanceof Readable) destroyInput(stream);
  });
  return pulledReader({ name }, channel);
}

function fileReader(name: string, size: number, flow: Reading, read: ByteReader['read']): ByteReader {
  let [ended, position] = [false, 0];
  flow.readsFrom({ extent: () => [position, size] });
  return {
    name,
    size,
    ready: async () => !ended,
    async read(into) {
      try {
        const bytesRead = await read(into);
        ended = bytesRead === 0;
        position += bytesRead;
        return bytesRead;
      } catch (cause) {
        throw fileError('read', name, cause);
      }
    },
  };
}

/** A small file is read sooner than Node's own threads could be asked to, which tells when there are thousands. */
function openIfSmall(path: string, flow: Reading): Opened | undefined {
  try {
    const stats = statSync(path);
    if (!stats.isFile() || stats.size > CHUNK_BYTES || isGzip(path)) return undefined;
    let fd = openSync(path, 'r');
    const close = async () => {
      if (fd >= 0) closeSync(fd);
      fd = -1;
    };
    return { reader: fileReader(path, stats.size, flow, (into) => readSync(fd, into)), close };
  } catch (cause) {
    throw fileError('read', path, cause);
  }
}

/** A path as the user gave it, or that of a file URL. */
export function pathOf(location: string | URL): string {
  return location instanceof URL ? fileURLToPath(location) : location;
}

/** Checks a source when its component is made. Until it is read, a stream keeps its error for the reader. */
export function checkByteSource(source: ByteSource): void {
  if (source instanceof Readable) source.on('error', () => {});
  if (typeof source === 'string' || source instanceof URL || source?.[Symbol.asyncIterator]) return;
  throw new UsageError('A source must be a path, a file URL, "-" for standard input, or a stream.');
}

/** Opens a source. A `.gz` file is unpacked, and a stream is let go when the signal aborts. */
export async function openBytes(source: ByteSource, flow: Reading): Promise<Opened> {
  const ofStream = (name: string, stream: AsyncIterable<Uint8Array | string>) => ({
    reader: streamReader(name, stream, flow),
    async close() {},
  });
  if (source === '-') return ofStream('standard input', process.stdin);
  if (typeof source !== 'string' && !(source instanceof URL)) return ofStream(streamName(source), source);
  const path = pathOf(source);
  flow.usesFile('read', path);
  await breathe();
  const small = openIfSmall(path, flow);
  if (small) return small;
  const file = await open(path).catch((cause) => {
    throw fileError('read', path, cause);
  });
  const stats = await file.stat();
  // A pipe or a device can make its reader wait, which only a stream allows for.
  if (!stats.isFile() && !stats.isDirectory()) return ofStream(path, file.createReadStream());
  const reader = fileReader(path, stats.size, flow, async (into) => (await file.read(into, 0, into.length)).bytesRead);
  if (!isGzip(path)) return { reader, close: () => file.close() };
  const packed = file.createReadStream({ highWaterMark: CHUNK_BYTES }).on('error', () => {});
  flow.readsFrom({ extent: () => [packed.bytesRead, stats.size] });
  const close = async () => {
    packed.destroy();
    await file.close();
  };
  return { reader: pulledReader(reader, gunzipped(path, packed)), close };
}

/** Opens a source for `use`, and closes it afterwards. */
export async function readBytes(
  source: ByteSource,
  flow: Reading,
  use: (reader: ByteReader) => Promise<void>,
): Promise<void> {
  const { reader, close } = await openBytes(source, flow);
  await use(reader).finally(close);
}

/** What to call a stream in messages: the path of a file's, else `input`. */
export function streamName(stream: object | undefined): string {
  const { path } = (stream ?? {}) as { path?: unknown };
  return stream === process.stdin ? 'standard input' : typeof path === 'string' ? path : 'input';
}
