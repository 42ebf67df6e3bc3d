// Cuts bytes into runs of whole records, on the main thread. Quoted text can look exactly like rows, so
// a border is known only by scanning from the last one.

import { BadRowError, type Flow, type Job } from 'millrace/kernel';
import type { ByteWindow } from './byte-window.js';
import type { Chunk } from './decode.js';
import { afterLine, CR, isLineEnd } from './dialect.js';
import { tooLong } from './file-options.js';
import type { Head } from './head.js';
import type { ReadSettings } from './read-options.js';
import { findCuts } from './scanner.js';

/** The length of the bytes without the rows of bare separators at their end, which may prove to be the file's last. */
function contentLength(bytes: Buffer, final: boolean, { dialect, names }: Head, keepsAll = false): number {
  const undecided = !final && bytes.at(-1) === CR ? bytes.length - 1 : bytes.length;
  if (names.length === 1 || keepsAll) return undecided;
  let last = bytes.length - 1;
  while (last >= 0 && (bytes[last] === dialect.separator || isLineEnd(bytes[last]))) last--;
  const end = last < 0 ? 0 : afterLine(bytes, last, final);
  return end < 0 ? undecided : end;
}

/** The jobs for the rest of a file. The first is empty, so that the columns are known downstream at once. */
export async function* cutRecords(
  window: ByteWindow,
  head: Head,
  source: string,
  options: ReadSettings,
  flow: Flow,
): AsyncGenerator<Job> {
  yield { bytes: new Uint8Array(0), meta: { firstLine: window.line, recordCount: 0 }, rowCount: 0 };
  const bufferRows = options.bufferRows();
  for (let first = true; ; first = false) {
    const full = await window.fill(first);
    const { bytes, ended } = window;
    const content = contentLength(bytes, ended, head, options.fits);
    const cuts = findCuts(bytes.subarray(0, content), head.dialect, ended, window.line, bufferRows);
    let done = 0;
    for (const cut of cuts) {
      const meta: Chunk = { firstLine: window.line, recordCount: cut.recordCount };
      const job = { bytes: bytes.subarray(done, cut.end), meta, block: window.hold(), rowCount: cut.recordCount };
      window.skip(cut.end - done, cut.nextLine - window.line);
      done = cut.end;
      yield { ...job, more: cuts.length > 1 || (full && window.mayBeLarge) };
    }
    if (ended) return flow.count('emptyRowsDropped', bytes.toString('latin1', content).match(/[^\r\n]+/g)?.length ?? 0);
    if (window.bytes.length >= options.maxRecordBytes) {
      throw new BadRowError({ source, unit: 'line', line: window.line, ...tooLong(options.maxRecordBytes) });
    }
  }
}
