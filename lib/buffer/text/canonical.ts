// Checking that text is canonical is a third of the work of reading it, and is all that an unused column needs.

import { powerOfTen } from '../decimal.js';
import { scratch, simd } from '../scratch.js';
import { type DataType, isExact, rangeOf, type TextFormat } from '../types.js';
import { numberStyle } from './number-style.js';

/** Some spans of scratch memory. */
export interface Spans {
  starts: Int32Array;
  ends: Int32Array;
  /** The places in those two arrays to look at. */
  rows: Int32Array;
  /** They are the fields of a file: `starts` has the byte before each, and an empty one is NULL. */
  fields: boolean;
}

const MINUS = 45;

/** Whether all the spans are plainly the canonical text of values of a type. If not, they may still be. */
export function isCanonical({ starts, ends, rows, fields }: Spans, type: DataType, format: TextFormat = {}): boolean {
  const spans = [scratch.addressOf(starts), scratch.addressOf(ends), scratch.addressOf(rows), rows.length, +fields];
  if (type.kind === 'date' || type.kind === 'timestamp')
    return format.dateFormat === undefined && simd.checkTimes(...spans, type.kind === 'date' ? 10 : 19) === 1;
  if (!isExact(type) || type.kind === 'numeric' || type.scale > 14 || numberStyle(format.locale).point !== '.')
    return false;
  const { min, max } = rangeOf(type);
  const tooLarge = String((max + 1n) / powerOfTen(type.scale));
  return simd.checkNumbers(...spans, type.scale, tooLarge.length, tooLarge.charCodeAt(0), min < 0n ? MINUS : -1) === 1;
}
