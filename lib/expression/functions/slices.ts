// Functions whose result is a part of their text, and so copy nothing.

import type { ExactColumn, TextColumn } from '../../buffer/columns/index.js';
import { countCharacters, isContinuation, skipCharacters } from '../../buffer/text/utf8.js';
import { INT32, STRING } from '../../buffer/types.js';
import type { Work } from '../term.js';
import { atLeast, countAt, type FunctionDefinition, strictFunction } from './define.js';

const SPACE = 32;

function trimmer(signature: string, where: string, left: boolean, right: boolean): FunctionDefinition {
  return strictFunction({
    signature,
    description: `The text without the spaces (U+0020 only) at ${where}.`,
    takes: ['string'],
    returns: STRING,
    kernel({ out, rows }: Work<TextColumn>, { bytes, starts, ends }) {
      for (let k = 0; k < rows.length; k++) {
        const row = rows[k];
        let start = starts[row];
        let end = ends[row];
        if (left) while (start < end && bytes[start] === SPACE) start++;
        if (right) while (start < end && bytes[end - 1] === SPACE) end--;
        out.starts[row] = start;
        out.ends[row] = end;
      }
    },
  });
}

const length = strictFunction({
  signature: 'LEN(text)',
  description: 'The number of characters, spaces included. For `DT_NTEXT`, twice that, as SSIS counts its bytes.',
  takes: ['string'],
  returns: INT32,
  kernel({ out, rows }: Work<ExactColumn>, { starts, ends, type }) {
    const width = type.ssis === 'DT_NTEXT' ? 2 : 1;
    for (let k = 0; k < rows.length; k++) out.values[rows[k]] = width * countCharacters(starts[rows[k]], ends[rows[k]]);
  },
});

export const SLICE_FUNCTIONS = [
  trimmer('TRIM(text)', 'both ends', true, true),
  trimmer('LTRIM(text)', 'its start', true, false),
  trimmer('RTRIM(text)', 'its end', false, true),
  length,
  strictFunction({
    signature: 'SUBSTRING(text, start, length)',
    description: 'Up to `length` characters from `start`, which counts from 1. A start past the end gives "".',
    takes: ['string', 'integer', 'integer'],
    returns: STRING,
    kernel({ out, rows, fail }: Work<TextColumn>, { starts, ends }, firsts, lengths) {
      for (let k = 0; k < rows.length; k++) {
        const row = rows[k];
        const first = countAt(firsts, row);
        const count = countAt(lengths, row);
        if (first < 1 || count < 0) {
          fail(row, first < 1 ? atLeast(1, 'start') : atLeast(0, 'length'));
          continue;
        }
        out.starts[row] = skipCharacters(starts[row], ends[row], first - 1);
        out.ends[row] = skipCharacters(out.starts[row], ends[row], count);
      }
    },
  }),
  strictFunction({
    signature: 'LEFT(text, length)',
    description: 'The first `length` characters, or all if there are fewer.',
    takes: ['string', 'integer'],
    returns: STRING,
    kernel({ out, rows, fail }: Work<TextColumn>, { starts, ends }, lengths) {
      for (let k = 0; k < rows.length; k++) {
        const row = rows[k];
        const count = countAt(lengths, row);
        if (count < 0) fail(row, atLeast(0, 'length'));
        out.starts[row] = starts[row];
        out.ends[row] = skipCharacters(starts[row], ends[row], count);
      }
    },
  }),
  strictFunction({
    signature: 'RIGHT(text, length)',
    description: 'The last `length` characters, or all if there are fewer.',
    takes: ['string', 'integer'],
    returns: STRING,
    kernel({ out, rows, fail }: Work<TextColumn>, { bytes, starts, ends }, lengths) {
      for (let k = 0; k < rows.length; k++) {
        const row = rows[k];
        let left = countAt(lengths, row);
        if (left < 0) fail(row, atLeast(0, 'length'));
        let at = ends[row];
        while (left > 0 && at > starts[row]) if (!isContinuation(bytes[--at])) left--;
        out.starts[row] = at;
        out.ends[row] = ends[row];
      }
    },
  }),
];
