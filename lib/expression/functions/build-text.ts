// Functions that make new text, or a number of it.

import { type ExactColumn, type TextColumn, TextWriter } from '../../buffer/columns/index.js';
import { simd } from '../../buffer/scratch.js';
import { characterLength, codePointAt } from '../../buffer/text/utf8.js';
import { bitsOf, dataType, STRING } from '../../buffer/types.js';
import type { Work } from '../term.js';
import { atLeast, countAt, LONGEST_RESULT, strictFunction, TOO_LONG } from './define.js';

const HEX_DIGITS = Buffer.from('0123456789ABCDEF');
const WORD = 2 ** 32;

export const BUILD_TEXT_FUNCTIONS = [
  strictFunction({
    signature: 'REPLICATE(text, times)',
    description: 'The text repeated 0 or more times.',
    takes: ['string', 'integer'],
    returns: STRING,
    kernel({ out, rows, fail }: Work<TextColumn>, { starts, ends }, counts) {
      const writer = new TextWriter(out);
      for (let k = 0; k < rows.length; k++) {
        const row = rows[k];
        const times = countAt(counts, row);
        const length = (ends[row] - starts[row]) * times;
        if (times < 0 || length > LONGEST_RESULT) {
          fail(row, times < 0 ? atLeast(0, 'number of times') : TOO_LONG);
          continue;
        }
        writer.reserve(length);
        const end = writer.at + length;
        for (let at = writer.at; at < end;) at = simd.copy(starts[row], ends[row], at);
        writer.commit(row, end);
      }
    },
  }),
  strictFunction({
    signature: 'REVERSE(text)',
    description: 'The characters in reverse order.',
    takes: ['string'],
    returns: STRING,
    kernel({ out, rows }: Work<TextColumn>, { bytes, starts, ends }) {
      const writer = new TextWriter(out);
      for (let k = 0; k < rows.length; k++) {
        const row = rows[k];
        const end = ends[row];
        const target = writer.reserve(end - starts[row]);
        // A character at `at` goes to `mirror - at`, less its own length.
        const mirror = writer.at + end;
        for (let at = starts[row], length = 0; at < end; at += length) {
          length = characterLength(bytes[at]);
          for (let index = 0; index < length; index++) target[mirror - at - length + index] = bytes[at + index];
        }
        writer.commit(row, mirror - starts[row]);
      }
    },
  }),
  strictFunction({
    signature: 'CODEPOINT(text)',
    description:
      'The UTF-16 code of the first character, or NULL for "". Past U+FFFF it is the first of the pair, as in SSIS.',
    takes: ['string'],
    returns: dataType('uint16'),
    kernel({ out, rows }: Work<ExactColumn>, { bytes, starts, ends }) {
      for (let k = 0; k < rows.length; k++) {
        const row = rows[k];
        if (starts[row] === ends[row]) out.setNull(row);
        else {
          const code = codePointAt(bytes, starts[row]);
          out.values[row] = code > 0xffff ? 0xd7c0 + (code >> 10) : code;
        }
      }
    },
  }),
  strictFunction({
    signature: 'HEX(integer)',
    description:
      "Hexadecimal in capitals, with no prefix or padding. A negative number is in two's complement at the width of its type.",
    takes: ['integer'],
    returns: STRING,
    kernel({ out, rows }: Work<TextColumn>, integers) {
      const writer = new TextWriter(out);
      const bits = bitsOf(integers.type);
      for (let k = 0; k < rows.length; k++) {
        const row = rows[k];
        const value = integers.values[row];
        if (!(value >= 0 && value < WORD)) {
          writer.write(row, BigInt.asUintN(bits, integers.units(row)).toString(16).toUpperCase());
          continue;
        }
        const target = writer.reserve(8);
        let at = writer.at;
        for (let shift = (31 - Math.clz32(value | 1)) & ~3; shift >= 0; shift -= 4)
          target[at++] = HEX_DIGITS[(value >>> shift) & 15];
        writer.commit(row, at);
      }
    },
  }),
];
