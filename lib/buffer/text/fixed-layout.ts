// A date format of fixed width is the ISO form with its digits moved about, which SIMD does in one step.

import { TextColumn } from '../columns/index.js';
import { scratch, simd } from '../scratch.js';
import type { Selection } from '../selection.js';
import { STRING } from '../types.js';
import { type DateToken, datePattern } from './date-pattern.js';

/** For each byte, its mark, or the name of the digit that stands there. */
type Layout = (number | string)[];

const MOST_BYTES = 32;
const DIGITS: Partial<Record<DateToken['kind'], number>> = { year: 4, month: 2, day: 2, hour: 2, minute: 2, second: 2 };
const ZERO = 48;

/** The layout of a format, if it is all marks and numbers at their full width. */
export function layoutOf(tokens: readonly DateToken[]): Layout | undefined {
  if (!tokens.every(({ kind, width, text }) => text || DIGITS[kind] === width)) return undefined;
  const layout = tokens.flatMap(
    ({ kind, width, text }): Layout => (text ? [...text] : Array.from({ length: width }, (_, digit) => kind + digit)),
  );
  return layout.length <= MOST_BYTES ? layout : undefined;
}

export const ISO_DATE = layoutOf(datePattern('yyyy-MM-dd')) as Layout;
export const ISO_TIMESTAMP = layoutOf(datePattern('yyyy-MM-dd HH:mm:ss')) as Layout;

/** Text in another layout. A digit that the first lacks is 0, and a value that is not in the first becomes empty. */
export function rearranged(
  text: TextColumn,
  rows: Selection,
  from: Layout,
  to: Layout,
  out = TextColumn.blank(STRING, text.size),
): TextColumn {
  const template = scratch.zeros(Uint8Array, 4 * MOST_BYTES);
  for (const [at, mark] of from.entries()) {
    if (typeof mark === 'string') continue;
    template[at] = mark;
    template[MOST_BYTES + at] = 0xff;
  }
  for (const [at, wanted] of to.entries()) {
    const place = typeof wanted === 'string' ? from.indexOf(wanted) : -1;
    template[2 * MOST_BYTES + at] = place;
    if (place < 0) template[3 * MOST_BYTES + at] = typeof wanted === 'string' ? ZERO : wanted;
  }
  const [starts, ends, rowsAt, newStarts, newEnds] = [text.starts, text.ends, rows, out.starts, out.ends].map(
    scratch.addressOf,
  );
  simd.rearrange(
    starts,
    ends,
    rowsAt,
    rows.length,
    from.length,
    to.length,
    template.byteOffset,
    newStarts,
    newEnds,
    scratch.allocate(rows.length * MOST_BYTES),
  );
  return out;
}
