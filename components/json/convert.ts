// The step that turns a run of whole JSON records into batches of CSV.

import { isUtf8 } from 'node:buffer';
import { copyBytes, defineStep, type Fault, ownCopy, type Parcel, scratch } from 'millrace/kernel';
import { type BatchHead, firstInvalidLine, invalidText } from '../csv/index.js';
import { jsonKernel, loadText } from './kernel.js';
import { type Flatten, Keys } from './keys.js';
import { Fault as Code, MOST_DEPTH } from './simd/codes.js';
import { createRunSlicer } from './slicer.js';

export interface ConvertOptions {
  source: string;
  encoding?: string;
  /** Whether the records are lines, or elements with commas between. */
  lines: boolean;
  flatten: Flatten;
  bufferRows: number;
  /** Set if a broken line fails the run. It then ends its batch, so that no key after it becomes a column. */
  endsBatchAtFault: boolean;
}

/** What a run gave. Its lines, and the rows of an array, count from 0. */
export interface Converted {
  batches: (Omit<BatchHead, 'source' | 'unit' | 'fatal'> & { end: number })[];
  lineCount: number;
  fatal?: Fault & { line: number };
}

const [LF, COMMA] = [10, 44];
/** Rows of many columns may be nearly all NULLs, so their text does not limit the size of a batch. */
const MOST_CELLS = 1 << 21;
const SHOWN_BYTES = 60;
const PROBLEMS: Record<number, Fault> = {
  [Code.Syntax]: { problem: 'not valid JSON', remedy: 'Correct it, or check that the file is whole.' },
  [Code.HalfCharacter]: { problem: 'an escape stands for half of a character', remedy: 'Complete it or remove it.' },
  [Code.TooDeep]: { problem: `the value is nested over ${MOST_DEPTH} deep`, remedy: 'Store it as a string.' },
  [Code.RepeatedKey]: { problem: 'the record has a key twice, so a value would be lost', remedy: 'Remove one.' },
};

function lineEndAfter(at: number, end: number): number {
  const found = scratch.bytes.subarray(at, end).indexOf(LF);
  return found < 0 ? end : at + found;
}

/** The fault that the kernel stopped at. A line is shown whole, as that is what the rejects must keep. */
function faultOf(start: number, end: number, lines: boolean): Fault {
  const { fault, faultAt, cursor } = jsonKernel();
  const at = Math.min(faultAt.value, end);
  const { problem, remedy } = PROBLEMS[fault.value];
  const text = (from: number, to: number) => scratch.bytes.toString('utf8', from, to);
  if (!lines)
    return { problem, remedy, value: text(Math.max(start, at - SHOWN_BYTES), Math.min(end, at + SHOWN_BYTES)).trim() };
  const value = text(cursor.value, lineEndAfter(cursor.value, end)).trimEnd();
  return { problem: `${problem}, at character ${text(cursor.value, at).length + 1}`, remedy, value };
}

export const convertJson = defineStep<ConvertOptions, Parcel>(import.meta.url, 'convertJson', (options) => {
  const { source, lines: inLines, bufferRows } = options;
  const kernel = jsonKernel();
  const keys = new Keys(options.flatten);

  /** Gives nothing if it met new keys, as the rows before them then lack fields. */
  function attempt(start: number, end: number): Parcel<Converted> | undefined {
    const width = keys.names.length;
    const most = Math.min(bufferRows, Math.ceil(MOST_CELLS / width), end - start + 1);
    const found = scratch.array(Int32Array, most);
    const meta: Converted = { batches: [], lineCount: kernel.countFeeds(start, end) };
    const pieces: Uint8Array[] = [];
    let [at, passed, length] = [start, 0, 0];
    while (at <= end && !meta.fatal && !(options.endsBatchAtFault && meta.batches.at(-1)?.faults)) {
      const [lines, faults] = [[] as number[], [] as NonNullable<BatchHead['faults']>];
      while (at <= end && !meta.fatal && lines.length < most) {
        const room = most - lines.length;
        const written = scratch.produce((out, limit) =>
          kernel.convert(at, end + 1, +inLines, room, found.byteOffset, out, limit),
        );
        for (let row = 0; row < kernel.rowsWritten.value; row++) lines.push(passed + found[row]);
        [at, passed, length] = [kernel.cursor.value, passed + kernel.linesPassed.value, length + written.length];
        pieces.push(written);
        const faultAt = kernel.faultAt.value;
        if (kernel.fault.value === Code.NewKey)
          keys.learn(kernel.newParent.value, ownCopy(scratch.bytes.subarray(faultAt, kernel.newEnd.value)), source);
        else if (kernel.fault.value !== Code.None && !inLines)
          meta.fatal = { ...faultOf(start, end, false), line: kernel.countFeeds(start, faultAt) };
        else if (kernel.fault.value !== Code.None) {
          faults.push({ row: lines.push(passed++) - 1, fault: faultOf(start, end, true) });
          pieces.push(Buffer.alloc(width, COMMA).fill(LF, width - 1));
          [at, length] = [lineEndAfter(at, end) + 1, length + width];
          if (options.endsBatchAtFault) break;
        }
      }
      const [firstLine = passed] = lines;
      const hasGaps = lines.length > 0 && lines.at(-1) !== firstLine + lines.length - 1;
      meta.batches.push({
        end: length,
        width,
        columns: keys.takeSeen(),
        firstLine,
        recordCount: lines.length,
        lines: hasGaps ? lines.map((line) => line - firstLine) : undefined,
        faults: faults.length > 0 ? faults : undefined,
      });
    }
    if (keys.names.length > width) return undefined;
    return { bytes: pieces.length === 1 ? pieces[0] : joined(pieces, length), meta };
  }

  const convertRecords = (start: number, end: number) =>
    attempt(start, end) ?? (attempt(start, end) as Parcel<Converted>);

  return {
    badRows: false,
    createSlicer: ({ bytes }) => createRunSlicer(bytes, inLines),
    run({ bytes }, context) {
      const { start, end } = loadText(bytes, inLines ? LF : COMMA);
      keys.load();
      if (isUtf8(scratch.bytes.subarray(start, end))) return context.deliver(convertRecords(start, end));
      const at = firstInvalidLine(start, end);
      const fault = invalidText(scratch.bytes.subarray(at, lineEndAfter(at, end)), options.encoding);
      const fatal = { ...fault, line: kernel.countFeeds(start, at) };
      // The lines before the invalid one are read, as they would be if they had arrived in an earlier chunk.
      const validEnd = inLines ? scratch.bytes.subarray(start, at).lastIndexOf(LF) : -1;
      const valid =
        validEnd < 0
          ? { bytes: new Uint8Array(0), meta: { batches: [], lineCount: 0 } }
          : convertRecords(start, start + validEnd);
      context.deliver({ bytes: valid.bytes, meta: { ...valid.meta, fatal } satisfies Converted });
    },
  };
});

function joined(pieces: readonly Uint8Array[], length: number): Buffer {
  const start = scratch.allocate(length);
  let at = start;
  for (const piece of pieces) {
    copyBytes(piece, scratch.bytes, at);
    at += piece.length;
  }
  return scratch.bytes.subarray(start, at);
}
