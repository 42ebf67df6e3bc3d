// A source that is a pattern, or a list of paths.

import { existsSync } from 'node:fs';
import { MillraceError, UsageError } from '../errors.js';
import { type ByteReader, type ByteSource, checkByteSource, openBytes, pathOf, type Reading } from './byte-reader.js';
import { matchFiles } from './files.js';

/** One source of bytes, a pattern such as `in/*.csv`, or a list of paths. */
export type ByteSources = ByteSource | readonly (string | URL)[];

const isPattern = (from: unknown): from is string =>
  typeof from === 'string' && /[*?[{]/.test(from) && !existsSync(from);
const isList = (from: ByteSources): from is readonly (string | URL)[] => Array.isArray(from);

export const mayBeSeveral = (from: ByteSources): boolean => isList(from) || isPattern(from);

export function checkByteSources(from: ByteSources): void {
  if (!isList(from)) checkByteSource(from);
  else if (
    from.length === 0 ||
    !from.every((each) => (typeof each === 'string' && each !== '-') || each instanceof URL)
  )
    throw new UsageError('A list of sources must have at least one, and only paths.');
}

/** One source, or the paths of several. */
export async function listSources(from: ByteSources, flow: Reading): Promise<ByteSource[]> {
  if (isList(from)) return from.map(pathOf);
  if (!isPattern(from)) return [from];
  const paths = await matchFiles(from);
  if (paths.length === 0) throw new MillraceError(`No file matches ${from}. Check the pattern.`);
  for (const path of paths) flow.usesFile('match', path);
  return paths;
}

/** Opens each source in turn, and gives all that `read` makes of it. A look at their heads is no progress. */
export async function* readEach<T>(
  sources: readonly ByteSource[],
  flow: Reading & { afterwards(cleanUp: () => Promise<void>): void },
  read: (reader: ByteReader, index: number) => AsyncIterable<T>,
  isProgress = true,
): AsyncGenerator<T> {
  let close = async () => {};
  // Whatever takes these may be left waiting, and never end them.
  flow.afterwards(() => close());
  for (const [index, source] of sources.entries()) {
    flow.signal.throwIfAborted();
    const amongAll = ([done, size]: [number, number]): [number, number] => [index * size + done, sources.length * size];
    const opened = await openBytes(source, {
      signal: flow.signal,
      usesFile: (use, path) => flow.usesFile(use, path),
      readsFrom: (feed) =>
        flow.readsFrom(
          feed.extent ? { extent: () => (isProgress ? amongAll(feed.extent?.() ?? [0, 0]) : [0, 1]) } : feed,
        ),
    });
    close = opened.close;
    try {
      flow.signal.throwIfAborted();
      yield* read(opened.reader, index);
    } finally {
      await close();
    }
  }
}
