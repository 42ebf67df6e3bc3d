// Writes fixed-width records as CSV, line for line.

import { CR, LF, SPACE } from './bytes.as';

const QUOTE: u8 = 34;
const COMMA: u8 = 44;

/** Where the last call stopped reading. */
export let widthsEnd: usize = 0;
/** How many characters the last `advance` fell short by. */
let lacking: i32 = 0;

function advance(at: usize, end: usize, characters: i32): usize {
  while (characters >= 16 && at + 16 < end && i8x16.bitmask(v128.load(at)) === 0) {
    at += 16;
    characters -= 16;
  }
  if (characters < 16 && at + characters < end && ctz(i8x16.bitmask(v128.load(at)) | 0x10000) > characters) {
    lacking = 0;
    return at + characters;
  }
  for (; characters > 0 && at < end; characters--) {
    do at++;
    while (at < end && (load<u8>(at) & 0xc0) === 0x80);
  }
  lacking = characters;
  return at;
}

function lineEnd(at: usize, end: usize): usize {
  for (; at < end; at += 16) {
    const text = v128.load(at);
    const found = i8x16.bitmask(v128.or(i8x16.eq(text, i8x16.splat(LF)), i8x16.eq(text, i8x16.splat(CR))));
    if (found) return min(at + ctz(found), end);
  }
  return end;
}

function writeField(start: usize, end: usize, out: usize): usize {
  let plain = true;
  for (let at = start; at < end; at++) {
    const byte = load<u8>(at);
    store<u8>(out + at - start, byte);
    if (byte <= COMMA && (byte === COMMA || byte === QUOTE || byte === LF || byte === CR)) plain = false;
  }
  if (plain) return out + end - start;
  store<u8>(out++, QUOTE);
  for (let at = start; at < end; at++) {
    store<u8>(out++, load<u8>(at));
    if (load<u8>(at) === QUOTE) store<u8>(out++, QUOTE);
  }
  store<u8>(out, QUOTE);
  return out + 1;
}

/**
 * Converts the whole records among some bytes. A last width of -1 takes the rest of its line, and lets lines be short.
 * With `total`, a record is that many characters, and has no line end. One of the wrong length gets a field too many.
 */
export function splitWidths(
  at: usize,
  end: usize,
  final: bool,
  widths: usize,
  count: usize,
  total: i32,
  trim: bool,
  out: usize,
  limit: usize,
): i32 {
  const ragged = load<i32>(widths + ((count - 1) << 2)) < 0;
  while (at < end) {
    const stop = total ? advance(at, end, total) : lineEnd(at, end);
    if (!final && stop + 1 >= end && (total || stop === end || load<u8>(stop) === CR)) break;
    if (out + 2 * (stop - at) + 3 * count + 4 > limit) return -1;
    const isLastLineEnd = total && lacking && stop - at <= 2 && lineEnd(at, end) === at;
    if (stop > at && !isLastLineEnd) {
      let short = false;
      for (let field: usize = 0; field < count; field++) {
        const width = load<i32>(widths + (field << 2));
        let start = at;
        at = width < 0 ? stop : advance(at, stop, width);
        if (!ragged && lacking) short = true;
        let last = at;
        if (trim) {
          while (last > start && load<u8>(last - 1) === SPACE) last--;
          while (start < last && load<u8>(start) === SPACE) start++;
        }
        out = writeField(start, last, out);
        store<u8>(out++, COMMA);
      }
      while (at < stop && load<u8>(at) === SPACE) at++;
      if (at < stop) out = writeField(at, stop, out);
      else if (short) store<u8>(out++, 63);
      else out--;
    }
    if (!isLastLineEnd) store<u8>(out++, LF);
    at = total ? stop : stop + (stop + 1 < end && load<u16>(stop) === 0x0a0d ? 2 : 1);
  }
  widthsEnd = min(at, end);
  return <i32>out;
}
