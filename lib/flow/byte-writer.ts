import { closeSync, fchmodSync, fstatSync, openSync, renameSync, rmSync, statSync, write } from 'node:fs';
import { open } from 'node:fs/promises';
import { basename, dirname } from 'node:path';
import { Readable, type Writable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { promisify } from 'node:util';
import { ownCopy } from '../buffer/pack.js';
import { UsageError } from '../errors.js';
import { pathOf } from './byte-reader.js';
import { commitAll, rollBackAll, type Staged } from './commit.js';
import type { Flow } from './component.js';
import { fileError, realPath } from './files.js';
import { gzipped, isGzip } from './gzip.js';
import { destroyOutput } from './http.js';
import { removeAbandoned, temporaryPath } from './temporary-files.js';

/** A path, a file URL, `-` for standard output, or any Writable. */
export type ByteTarget = string | URL | Writable;

/** These stand for a file that the shell has opened, perhaps to append to it. */
const OPEN_DESCRIPTOR = /^\/(?:dev\/std(?:out|err)$|(?:dev|proc\/self)\/fd\/)/;

/** Checks a target when its component is made. */
export function checkByteTarget(target: ByteTarget): void {
  if (typeof target === 'string' || target instanceof URL) return;
  if (typeof target?.write !== 'function')
    throw new UsageError('A destination must be a path, a file URL, "-" for standard output, or a stream.');
  target.on('error', () => {});
}

/** Writes chunks, whose memory may be reused once the next is asked for. A file appears whole or not at all, and a `.gz` is packed. */
export async function writeBytes(
  target: ByteTarget,
  flow: Pick<Flow, 'signal' | 'usesFile' | 'stageOutput'>,
  plain: AsyncIterable<Uint8Array>,
): Promise<void> {
  if (typeof target !== 'string' && !(target instanceof URL)) return writeToStream(target, flow.signal, plain);
  const path = pathOf(target);
  const chunks = isGzip(path) ? gzipped(plain) : plain;
  flow.usesFile('write', path);
  if (path === '-') return writeToStream(process.stdout, flow.signal, chunks);
  const explain = <T>(action: () => T): T => {
    try {
      return action();
    } catch (cause) {
      throw fileError('write', path, cause);
    }
  };
  const existing = explain(() => statSync(path, { throwIfNoEntry: false }));
  if ((existing && !existing.isFile()) || OPEN_DESCRIPTOR.test(path)) {
    // A device or a pipe cannot be replaced by renaming.
    const device = await open(path, 'a').catch((cause) => Promise.reject(fileError('write', path, cause)));
    return writeToFile(path, device.fd, chunks).finally(() => device.close());
  }
  const real = explain(() => realPath(path));
  const temporary = temporaryPath(dirname(real), basename(real));
  // Opened and removed synchronously, so that no failure can fall between the file and the note of it.
  const fd = explain(() => openSync(temporary, 'wx', existing ? 0o600 : 0o666));
  try {
    const remove = removeOnExit(temporary);
    const commit = () => {
      renameSync(temporary, real);
      remove();
    };
    flow.stageOutput({ name: path, kind: 'file', commit, rollBack: remove });
    if (existing) explain(() => fchmodSync(fd, existing.mode));
    await removeAbandoned(dirname(real));
    await writeToFile(path, fd, chunks);
  } finally {
    explain(() => closeSync(fd));
  }
}

/** Writes a file outside any flow, whole or not at all. */
export async function writeWholeFile(path: string, text: string): Promise<void> {
  const staged: Staged[] = [];
  const { signal } = new AbortController();
  const stageOutput = (output: Staged) => void staged.push(output);
  try {
    await writeBytes(path, { signal, usesFile() {}, stageOutput }, Readable.from([Buffer.from(text)]));
    await commitAll(staged, signal);
  } finally {
    await rollBackAll(staged);
  }
}

const unfinished = new Set<string>();

function removeUnfinished(): void {
  for (const path of unfinished) rmSync(path, { force: true });
}

/** Has a file removed if the process exits. Returns the function that removes it sooner. */
function removeOnExit(path: string): () => void {
  if (unfinished.size === 0) process.once('exit', removeUnfinished);
  unfinished.add(path);
  return () => {
    unfinished.delete(path);
    if (unfinished.size === 0) process.off('exit', removeUnfinished);
    rmSync(path, { force: true });
  };
}

const writeAsync = promisify(write);

async function writeToFile(path: string, fd: number, chunks: AsyncIterable<Uint8Array>): Promise<void> {
  for await (const chunk of chunks) {
    for (let done = 0; done < chunk.length;) {
      const { bytesWritten } = await writeAsync(fd, chunk, done, chunk.length - done).catch((cause) =>
        Promise.reject(fileError('write', path, cause)),
      );
      done += bytesWritten;
    }
  }
}

/** Writes to a stream and ends it. `destroyOutput` closes it if `chunks` fails, so that it cannot pass for complete. */
export async function writeToStream(
  stream: Writable,
  signal: AbortSignal,
  chunks: AsyncIterable<Uint8Array>,
): Promise<void> {
  // Node's stream for a file takes a short write, which a full disk gives, for a whole one.
  if (stream === process.stdout && fstatSync(1).isFile()) return writeToFile('-', 1, chunks);
  const explained = (error: NodeJS.ErrnoException) =>
    stream === process.stdout && error?.syscall ? fileError('write', '-', error) : error;
  const standard = stream === process.stdout || stream === process.stderr;
  // A stream that closes or fails may never call a write back.
  let interrupt: (error: unknown) => void = () => {};
  const watch = new AbortController();
  const closed = finished(stream, { readable: false, signal: AbortSignal.any([signal, watch.signal]), cleanup: true });
  let broken: { error: unknown } | undefined;
  closed.catch((error) => {
    broken = { error: explained(error) };
    interrupt(broken.error);
  });
  try {
    for await (const chunk of chunks) {
      if (broken) throw broken.error;
      await new Promise<void>((resolve, reject) => {
        interrupt = reject;
        // Another's stream may keep what it is given.
        stream.write(standard ? chunk : ownCopy(chunk), (error) => (error ? reject(explained(error)) : resolve()));
      });
    }
    if (standard) return;
    stream.end();
    await closed;
  } catch (error) {
    // The stream reports a failed write again as an event, a moment later.
    if (standard) stream.once('error', () => {});
    else destroyOutput(stream, error);
    throw error;
  } finally {
    watch.abort();
  }
}
