import { pipeline, type Readable } from 'node:stream';
import { ownCopy } from '../buffer/pack.js';
import { MillraceError, messageOf } from '../errors.js';
import { fileError } from './files.js';
import { BUFFER_BYTES } from './settings.js';

/** zlib works on a thread of its own, but waits for the event loop after each chunk. */
const LARGE_CHUNKS = { chunkSize: BUFFER_BYTES, readableHighWaterMark: 2 * BUFFER_BYTES };

export const isGzip = (path: string): boolean => /\.gz$/i.test(path);

export async function* gunzipped(path: string, file: Readable): AsyncGenerator<Buffer> {
  const gunzip = pipeline(file, (await import('node:zlib')).createGunzip(LARGE_CHUNKS), () => {});
  try {
    yield* gunzip;
  } catch (cause) {
    if (!(cause as NodeJS.ErrnoException).code?.startsWith('Z_')) throw fileError('read', path, cause);
    throw new MillraceError(
      `${path} is not whole gzip (${messageOf(cause)}). Fetch it again or, if it is plain, rename it.`,
    );
  }
}

export async function* gzipped(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Buffer> {
  async function* copies() {
    for await (const chunk of chunks) yield ownCopy(chunk);
  }
  yield* pipeline(copies, (await import('node:zlib')).createGzip(LARGE_CHUNKS), () => {});
}
