// Walking valid UTF-8 by character. A character is a Unicode code point.

import { simd } from '../scratch.js';

export const isContinuation = (byte: number): boolean => (byte & 0xc0) === 0x80;

/** For a span of scratch memory. */
export const countCharacters: (start: number, end: number) => number = simd.countCharacters;

/** The place in scratch memory `count` characters after `start`, or `end` if there are fewer. */
export function skipCharacters(start: number, end: number, count: number): number {
  return count >= end - start ? end : simd.skipCharacters(start, end, Math.max(0, count));
}

/** How many bytes the character that starts with this byte takes. */
export function characterLength(first: number): number {
  return first < 0x80 ? 1 : Math.clz32(~first << 24);
}

export function codePointAt(bytes: Uint8Array, at: number): number {
  const length = characterLength(bytes[at]);
  if (length === 1) return bytes[at];
  let code = bytes[at] & (0x7f >> length);
  for (let next = 1; next < length; next++) code = (code << 6) | (bytes[at + next] & 0x3f);
  return code;
}

/** Writes a character and returns where it ends. */
export function writeCodePoint(code: number, out: Uint8Array, at: number): number {
  const length = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
  let rest = code;
  for (let index = length - 1; index > 0; index--, rest >>= 6) out[at + index] = 0x80 | (rest & 0x3f);
  out[at] = length === 1 ? rest : (0xf00 >> length) | rest;
  return at + length;
}
