import { type TextColumn, TextWriter } from '../../buffer/columns/index.js';
import { scratch, simd } from '../../buffer/scratch.js';
import type { Selection } from '../../buffer/selection.js';
import { characterLength, codePointAt, writeCodePoint } from '../../buffer/text/utf8.js';
import { STRING } from '../../buffer/types.js';
import type { Work } from '../term.js';
import { strictFunction } from './define.js';

/** Changes with SIMD the values that are ASCII. Returns the other rows. */
function changeAscii(text: TextColumn, rows: Selection, firstLetter: string, out: TextColumn): Selection {
  const others = scratch.array(Int32Array, rows.length + 1);
  const from = [text.starts, text.ends, rows].map(scratch.addressOf);
  const to = [out.starts, out.ends, others].map(scratch.addressOf);
  scratch.produce((start, limit) =>
    simd.changeCase(...from, rows.length, firstLetter.charCodeAt(0), ...to, start, limit),
  );
  return others.subarray(1, 1 + others[0]);
}

/** A mapping of one character to one character, the same in every locale, filled in as characters are met. */
function caseChanger(firstLetter: string, change: (character: string) => string) {
  const known = new Int32Array(0x20000);
  const mapped = (code: number): number => {
    const [first, second] = change(String.fromCodePoint(code));
    // İ lowers to an i and a combining dot; any other character that would become two stays as it is.
    return second === undefined || code === 0x130 ? (first.codePointAt(0) as number) : code;
  };
  const ascii = Uint8Array.from({ length: 128 }, (_, code) => mapped(code));

  return ({ out, rows: all }: Work<TextColumn>, text: TextColumn): void => {
    const rows = changeAscii(text, all, firstLetter, out);
    const { bytes, starts, ends } = text;
    const writer = new TextWriter(out);
    for (let k = 0; k < rows.length; k++) {
      const row = rows[k];
      const end = ends[row];
      // A character of two bytes may become one of three.
      const target = writer.reserve(2 * (end - starts[row]));
      let to = writer.at;
      for (let at = starts[row]; at < end;) {
        const byte = bytes[at];
        if (byte < 128) {
          target[to++] = ascii[byte];
          at++;
          continue;
        }
        const code = codePointAt(bytes, at);
        at += characterLength(byte);
        if (code < known.length) known[code] ||= mapped(code);
        to = writeCodePoint(code < known.length ? known[code] : code, target, to);
      }
      writer.commit(row, to);
    }
  };
}

export const LETTER_CASE_FUNCTIONS = [
  strictFunction({
    signature: 'UPPER(text)',
    description: 'The text in capitals. A letter with no single capital, such as ß, stays as it is.',
    takes: ['string'],
    returns: STRING,
    kernel: caseChanger('a', (character) => character.toUpperCase()),
  }),
  strictFunction({
    signature: 'LOWER(text)',
    description: 'The text in small letters.',
    takes: ['string'],
    returns: STRING,
    kernel: caseChanger('A', (character) => character.toLowerCase()),
  }),
];
