// Divides a run of JSON records. A record of few keys becomes a row of all the columns, so a run can grow a thousandfold.

import { type InputSlicer, type Parcel, scratch } from 'millrace/kernel';
import { jsonKernel, loadText } from './kernel.js';

const LF = 10;
/** Records are grouped into pieces of about this many bytes, which the slicer treats as its rows. */
const PIECE_BYTES = 512;

function findLineSeparators(bytes: Uint8Array): number[] {
  const offsets: number[] = [];
  for (let offset = bytes.indexOf(LF, PIECE_BYTES); offset >= 0; offset = bytes.indexOf(LF, offset + PIECE_BYTES))
    offsets.push(offset);
  return offsets;
}

function findElementSeparators(bytes: Uint8Array): number[] {
  const kernel = jsonKernel();
  return scratch.scope(() => {
    const { start, end } = loadText(bytes);
    const offsets: number[] = [];
    for (let from = start, length = PIECE_BYTES; from + length < end;) {
      kernel.findClose(from, from + length);
      const comma = kernel.lastComma.value;
      if (comma > 0) offsets.push(comma - start);
      [from, length] = comma > 0 ? [comma + 1, PIECE_BYTES] : [from, 2 * length];
    }
    return offsets;
  });
}

/** Like a run, a slice excludes the line feed or comma that separates it from the next. */
export function createRunSlicer(bytes: Uint8Array, isJsonLines: boolean): InputSlicer<Parcel> {
  const separators = [-1, ...(isJsonLines ? findLineSeparators : findElementSeparators)(bytes), bytes.length];
  return {
    rowCount: separators.length - 1,
    slice: (from, to) => ({ bytes: bytes.subarray(separators[from] + 1, separators[to]), meta: undefined }),
  };
}
