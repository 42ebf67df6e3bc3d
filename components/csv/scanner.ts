import { type KernelFunction, loadKernel, scratch } from 'millrace/kernel';
import { type Dialect, isLineEnd, LF } from './dialect.js';

type Findings =
  | 'lastEnd'
  | 'lastLine'
  | 'recordsLeft'
  | 'afterBadClose'
  | 'strays'
  | 'irregular'
  | 'fieldTotal'
  | 'widthsEnd'
  | 'swappedEnd'
  | 'widest';

/** The loops of simd/, and what the last scan found. */
export const kernel = loadKernel<
  Record<'scan' | 'extract' | 'unquote' | 'needNoQuotes' | 'enquote' | 'splitWidths' | 'swapMarks', KernelFunction> &
    Record<Findings, { value: number }>
>(new URL('./scanner.wasm', import.meta.url));

/** The scanner reads whole blocks, and one byte more. */
const PADDING = new Uint8Array(128);

/** Copies bytes into scratch memory for a scan. With `final`, the last record needs no line end. */
function load(bytes: Uint8Array, final: boolean, firstLine: number, entries: number) {
  const start = scratch.load(bytes, PADDING.length);
  let end = start + bytes.length;
  scratch.bytes.set(PADDING, end);
  if (final && bytes.length > 0 && !isLineEnd(bytes[bytes.length - 1])) scratch.bytes[end++] = LF;
  // Each array has one entry before those of the scan, and a spare one after.
  const marks = scratch.array(Int32Array, entries + 2);
  const lines = scratch.array(Float64Array, entries + 2);
  marks[0] = 0;
  lines[0] = firstLine;
  return { start, end, marks, lines };
}

/** A border after some records. */
export interface Cut {
  end: number;
  nextLine: number;
  recordCount: number;
}

/** Finds the end, and the next line number, of every `stride`th record. They are at the indexes 1 to `count`. */
function scanBoundaries(
  bytes: Uint8Array,
  dialect: Dialect,
  final: boolean,
  firstLine: number,
  stride: number,
  maxCount: number,
) {
  const { separator, quote, padded } = dialect;
  const { start, end, marks, lines } = load(bytes, final, firstLine, maxCount);
  const outputs = [marks.byteOffset + 4, lines.byteOffset + 8];
  const count = kernel.scan(start, end, separator, quote, +padded, stride, ...outputs, 0, 0, 0);
  return { start, marks, lines, count };
}

/** The byte offset and line number at which each of `recordCount` whole records begins. */
export function indexRecords(
  bytes: Uint8Array,
  dialect: Dialect,
  firstLine: number,
  recordCount: number,
): { offsets: Int32Array; lineNumbers: Float64Array } {
  return scratch.scope(() => {
    const { start, marks, lines } = scanBoundaries(bytes, dialect, true, firstLine, 1, recordCount);
    const offsets = new Int32Array(recordCount);
    const lineNumbers = new Float64Array(recordCount);
    for (let record = 0; record < recordCount; record++) {
      offsets[record] = record === 0 ? 0 : marks[record] - start;
      lineNumbers[record] = lines[record];
    }
    return { offsets, lineNumbers };
  });
}

/** The borders after every `every` records, and after the last whole one, in bytes that begin with a record. */
export function findCuts(bytes: Uint8Array, dialect: Dialect, final: boolean, firstLine: number, every: number): Cut[] {
  return scratch.scope(() => {
    const stride = Math.min(every, bytes.length + 2);
    const maxCount = Math.ceil(bytes.length / stride) + 1;
    const { start, marks, lines, count } = scanBoundaries(bytes, dialect, final, firstLine, stride, maxCount);
    const cuts: Cut[] = [];
    for (let entry = 1; entry <= count; entry++) {
      cuts.push({ end: Math.min(marks[entry] - start, bytes.length), nextLine: lines[entry], recordCount: every });
    }
    // At the end of the input an unfinished record goes along too, for the worker to report.
    const last = final ? bytes.length : kernel.lastEnd.value - start;
    if (last > (cuts.at(-1)?.end ?? 0))
      cuts.push({ end: last, nextLine: kernel.lastLine.value, recordCount: kernel.recordsLeft.value });
    return cuts;
  });
}

/** The fields of a run of records. Places are addresses in scratch memory. */
export interface FieldScan {
  start: number;
  end: number;
  /** The byte before the first field, then the byte that ends each field. */
  fields: Int32Array;
  /** Each record's place in `fields`, and the place after the last. */
  rowFields: Int32Array;
  /** The line on which each record begins. */
  lines: Float64Array;
  /** For each column, whether any of its fields is quoted. */
  quoted: Uint8Array;
  /** Some record has another number of fields than there are columns. */
  irregular: boolean;
  /** Some quotes stand inside unquoted fields. */
  strays: boolean;
  /** The first byte that follows a closing quote without ending the field, or 0. */
  afterBadClose: number;
}

/** Copies so many whole records into scratch memory, and finds their fields. */
export function scanFields(
  bytes: Uint8Array,
  { separator, quote, padded }: Dialect,
  firstLine: number,
  recordCount: number,
  width: number,
): FieldScan {
  const { start, end, marks, lines } = load(bytes, true, firstLine, recordCount);
  const quoted = scratch.zeros(Uint8Array, width);
  const written = scratch.produce((out, limit) => {
    if (out + 4 * (bytes.length + PADDING.length) > limit) return -1;
    scratch.bytes.writeInt32LE(start - 1, out);
    kernel.scan(
      start,
      end,
      separator,
      quote,
      +padded,
      1,
      marks.byteOffset + 4,
      lines.byteOffset + 8,
      out + 4,
      width,
      quoted.byteOffset,
    );
    return out + 4 * (kernel.fieldTotal.value + 1);
  });
  return {
    start,
    end,
    fields: new Int32Array(written.buffer, written.byteOffset, written.length / 4),
    rowFields: marks.subarray(0, recordCount + 1),
    lines,
    quoted,
    irregular: kernel.irregular.value !== 0,
    strays: kernel.strays.value !== 0,
    afterBadClose: kernel.afterBadClose.value,
  };
}
