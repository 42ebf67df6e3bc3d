// Finds where the elements of an array end, without checking them.

import { BACKSLASH, CLOSE_OBJECT, COMMA, LF, OPEN_OBJECT, QUOTE } from './values.as';

/** The last comma between two elements that `findClose` passed, or 0. */
export let lastComma: usize = 0;

/** The address of the bracket that closes the array, or 0. `at` is between two elements. */
export function findClose(start: usize, end: usize): usize {
  let depth = 0;
  let inString = false;
  let escaped: usize = 0;
  lastComma = 0;
  for (let block = start; block < end; block += 16) {
    const text = v128.load(block);
    const folded = v128.or(text, i8x16.splat(32));
    const brackets = v128.or(i8x16.eq(folded, i8x16.splat(OPEN_OBJECT)), i8x16.eq(folded, i8x16.splat(CLOSE_OBJECT)));
    const quoting = v128.or(i8x16.eq(text, i8x16.splat(QUOTE)), i8x16.eq(text, i8x16.splat(BACKSLASH)));
    let marks = i8x16.bitmask(v128.or(v128.or(brackets, quoting), i8x16.eq(text, i8x16.splat(COMMA))));
    for (; marks; marks &= marks - 1) {
      const at = block + ctz(marks);
      const byte = load<u8>(at);
      if (at >= end || at === escaped) continue;
      if (byte === QUOTE) inString = !inString;
      else if (inString) escaped = byte === BACKSLASH ? at + 1 : 0;
      else if (byte === COMMA) lastComma = depth ? lastComma : at;
      else if ((byte | 32) === OPEN_OBJECT) depth++;
      else if (byte !== BACKSLASH && --depth < 0) return at;
    }
  }
  return 0;
}

export function countFeeds(at: usize, end: usize): i32 {
  let count = 0;
  for (; at + 16 <= end; at += 16) count += popcnt(i8x16.bitmask(i8x16.eq(v128.load(at), i8x16.splat(LF))));
  for (; at < end; at++) count += <i32>(load<u8>(at) === LF);
  return count;
}
