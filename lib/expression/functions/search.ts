// Functions that look inside text. UTF-8 can be searched byte by byte, as no character is part of another.

import { type ExactColumn, type TextColumn, TextWriter } from '../../buffer/columns/index.js';
import { simd } from '../../buffer/scratch.js';
import { characterLength, countCharacters } from '../../buffer/text/utf8.js';
import { INT32, STRING } from '../../buffer/types.js';
import { firstPresent } from '../operators/logic.js';
import type { Work } from '../term.js';
import { atLeast, countAt, LONGEST_RESULT, strictFunction, TOO_LONG } from './define.js';

/** Moves past the characters that are delimiters, or past those that are not. */
function skipWhile(
  isDelimiter: boolean,
  bytes: Uint8Array,
  start: number,
  end: number,
  from: number,
  to: number,
): number {
  let at = start;
  // One delimiter of one byte is by far the commonest case.
  if (to - from === 1) while (at < end && (bytes[at] === bytes[from]) === isDelimiter) at++;
  else {
    for (let length = 0; at < end; at += length) {
      length = characterLength(bytes[at]);
      if (simd.find(from, to, at, at + length) >= 0 !== isDelimiter) break;
    }
  }
  return at;
}

export const SEARCH_FUNCTIONS = [
  strictFunction({
    signature: 'FINDSTRING(text, sought, occurrence)',
    description: 'The position, from 1, of that occurrence, or 0. Case counts, and occurrences do not overlap.',
    takes: ['string', 'string', 'integer'],
    returns: INT32,
    kernel({ out, rows, fail }: Work<ExactColumn>, { starts, ends }, sought, occurrences) {
      for (let k = 0; k < rows.length; k++) {
        const row = rows[k];
        const from = sought.starts[row];
        const to = sought.ends[row];
        let left = countAt(occurrences, row);
        if (left < 1) fail(row, atLeast(1, 'occurrence'));
        let found = simd.find(starts[row], ends[row], from, to);
        while (--left > 0 && found >= 0) found = simd.find(found + to - from, ends[row], from, to);
        out.values[row] = found < 0 ? 0 : countCharacters(starts[row], found) + 1;
      }
    },
  }),
  strictFunction({
    signature: 'REPLACE(text, sought, replacement)',
    description: 'The text with every occurrence replaced. Case counts. Seeking "" changes nothing.',
    takes: ['string', 'string', 'string'],
    returns: STRING,
    kernel({ out, rows, fail }: Work<TextColumn>, { starts, ends }, sought, replacement) {
      const writer = new TextWriter(out);
      for (let k = 0; k < rows.length; k++) {
        const row = rows[k];
        const end = ends[row];
        const from = sought.starts[row];
        const to = sought.ends[row];
        let at = starts[row];
        let found = simd.find(at, end, from, to);
        if (found < 0) {
          out.starts[row] = at;
          out.ends[row] = end;
          continue;
        }
        const growth = replacement.ends[row] - replacement.starts[row] - (to - from);
        let length = end - at;
        if (growth > 0)
          for (let next = found; next >= 0; next = simd.find(next + to - from, end, from, to)) length += growth;
        if (length > LONGEST_RESULT) {
          fail(row, TOO_LONG);
          continue;
        }
        writer.reserve(length);
        let written = writer.at;
        for (; found >= 0; found = simd.find(at, end, from, to)) {
          written = simd.copy(replacement.starts[row], replacement.ends[row], simd.copy(at, found, written));
          at = found + to - from;
        }
        writer.commit(row, simd.copy(at, end, written));
      }
    },
  }),
  strictFunction({
    signature: 'TOKEN(text, delimiters, occurrence)',
    description:
      'That piece of the text, or "" past the last. Each character of `delimiters` splits it, and empty pieces do not count.',
    takes: ['string', 'string', 'integer'],
    returns: STRING,
    kernel({ out, rows, fail }: Work<TextColumn>, { bytes, starts, ends }, delimiters, occurrences) {
      for (let k = 0; k < rows.length; k++) {
        const row = rows[k];
        const from = delimiters.starts[row];
        const to = delimiters.ends[row];
        let left = countAt(occurrences, row);
        if (left < 1) fail(row, atLeast(1, 'occurrence'));
        let start = starts[row];
        let end = start;
        for (; left > 0 && start < ends[row]; left--) {
          start = skipWhile(true, bytes, end, ends[row], from, to);
          end = skipWhile(false, bytes, start, ends[row], from, to);
        }
        out.starts[row] = start;
        out.ends[row] = end;
      }
    },
  }),
  strictFunction({
    signature: 'TOKENCOUNT(text, delimiters)',
    description: 'How many pieces TOKEN finds. NULL text has 0.',
    takes: ['string', 'string'],
    returns: INT32,
    kernel({ out, rows }: Work<ExactColumn>, { bytes, starts, ends }, delimiters) {
      for (let k = 0; k < rows.length; k++) {
        const row = rows[k];
        const from = delimiters.starts[row];
        const to = delimiters.ends[row];
        let count = 0;
        for (let at = skipWhile(true, bytes, starts[row], ends[row], from, to); at < ends[row]; count++) {
          at = skipWhile(true, bytes, skipWhile(false, bytes, at, ends[row], from, to), ends[row], from, to);
        }
        out.values[row] = count;
      }
    },
    prepare: (checker, at, [text, delimiters]) => [
      firstPresent(checker, at, [text, checker.literal(STRING, '', at)]),
      delimiters,
    ],
  }),
];
