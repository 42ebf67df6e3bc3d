// Cuts JSON into runs of whole records, on the main thread.

import { type Job, MillraceError, scratch } from 'millrace/kernel';
import type { ByteWindow } from '../csv/index.js';
import { JsonDocument } from './document.js';
import { jsonKernel, loadText } from './kernel.js';
import { hasLinesName } from './names.js';

const [LF, OPEN_ARRAY] = [10, 91];
/** How much is looked at to tell JSON Lines from a document. */
const HEAD_BYTES = 1 << 20;

/** The runs of records of a file, and the line on which the first begins. */
export interface Runs {
  lines: boolean;
  firstLine: number;
  jobs: AsyncIterable<Job>;
}

/** Takes so many bytes as a job, and passes the one after them, which the step puts back. */
function take(window: ByteWindow, length: number, lines: number, more: boolean): Job {
  const job = {
    bytes: window.bytes.subarray(0, length),
    block: window.hold(),
    meta: undefined,
    rowCount: 1,
    more: more && window.mayBeLarge,
  };
  window.skip(Math.min(length + 1, window.bytes.length), lines);
  return job;
}

/** Only the taker of the jobs knows the line that they have come to. */
export const TOO_LONG = new Error('A record is too long.');

async function* cutLines(window: ByteWindow, maxRecordBytes: number): AsyncGenerator<Job> {
  for (let first = true; ; first = false) {
    const full = await window.fill(first);
    const length = window.ended ? window.bytes.length : window.bytes.lastIndexOf(LF);
    if (length >= 0) yield take(window, length, 0, full);
    if (window.ended) return;
    if (window.bytes.length >= maxRecordBytes) throw TOO_LONG;
  }
}

async function* cutElements(window: ByteWindow, document: JsonDocument, maxRecordBytes: number): AsyncGenerator<Job> {
  const kernel = jsonKernel();
  for (let first = true, closed = false, isEmpty = true; !closed; first = false) {
    const full = await window.fill(first);
    const { bytes, ended } = window;
    const [length, lines, isLast] = scratch.scope(() => {
      const { start, end } = loadText(bytes);
      // What is left of a file that was cut short goes along too, in case it holds an earlier fault.
      const close = kernel.findClose(start, end) || (ended ? end : 0);
      const cut = close || kernel.lastComma.value || start - 1;
      return [cut - start, kernel.countFeeds(start, cut), close > 0];
    });
    closed = isLast;
    document.line += lines;
    if (closed) document.write(bytes.subarray(length, length + 1));
    if (closed && isEmpty && /^[ \t\r\n]*$/.test(bytes.toString('latin1', 0, length)))
      window.skip(Math.min(length + 1, bytes.length), 0);
    else if (length >= 0) {
      isEmpty = false;
      yield take(window, length, lines, full);
    }
    if (!closed && window.bytes.length >= maxRecordBytes) throw TOO_LONG;
  }
  await readUntil(window, document, undefined);
}

/** Has the document read up to the first element of the array at a path (true), or to its end. */
async function readUntil(window: ByteWindow, document: JsonDocument, path: string | undefined): Promise<boolean> {
  while (window.bytes.length > 0 || !window.ended) {
    if (window.bytes.length === 0) await window.readSome();
    const { bytes } = window;
    const length = (path === undefined ? 0 : bytes.indexOf(OPEN_ARRAY) + 1) || bytes.length;
    document.write(bytes.subarray(0, length));
    window.skip(length, 0);
    if (path !== undefined && document.opened === path) return true;
  }
  document.end();
  return false;
}

/** Failing a name that says so, whether the first line is a record with another after it, or with no array to be the rows. */
async function isInLines(window: ByteWindow): Promise<boolean> {
  const head = (pattern: RegExp) => pattern.exec(window.bytes.toString('utf8', 0, HEAD_BYTES));
  const waitFor = async (pattern: RegExp) => {
    while (!window.ended && window.bytes.length < HEAD_BYTES && !head(pattern)) await window.readSome();
  };
  await waitFor(/\S/);
  if (hasLinesName(window.reader.name)) {
    await waitFor(/\S\s*\S/);
    return !head(/^\s*\[\s*\{/);
  }
  if (window.ended && !head(/\S/))
    throw new MillraceError(`${window.reader.name} is empty. With no rows it would be [].`);
  if (!head(/^\s*[{]/)) return false;
  await waitFor(/^\s*\S[^\n]*\n\s*\S/);
  const [, line, next] = head(/(\S[^\n]*)\s*(\S?)/) ?? [];
  try {
    const values = JSON.parse(line);
    const holdsArray = (value: unknown): boolean =>
      Array.isArray(value) || (typeof value === 'object' && Object.values(value ?? {}).some(holdsArray));
    return next !== '' || !holdsArray(values);
  } catch {
    return false;
  }
}

export async function findRuns(
  window: ByteWindow,
  { lines, path, maxRecordBytes }: { lines?: boolean; path?: string; maxRecordBytes: number },
): Promise<Runs> {
  if (lines ?? (!path && (await isInLines(window))))
    return { lines: true, firstLine: 1, jobs: cutLines(window, maxRecordBytes) };
  const document = await JsonDocument.open(window.reader.name);
  if (!(await readUntil(window, document, path ?? ''))) throw document.lacks(path ?? '');
  return { lines: false, firstLine: document.line, jobs: cutElements(window, document, maxRecordBytes) };
}
