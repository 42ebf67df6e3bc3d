// Writes rows as JSON objects.

import { Form } from './codes';
import { BACKSLASH, copy, copyCompact, QUOTE, setLines, skipValue, specialBytes } from './values.as';

function writeString(at: usize, end: usize, out: usize): usize {
  store<u8>(out++, QUOTE);
  while (at < end) {
    const text = v128.load(at);
    v128.store(out, text);
    const clear = min(<usize>ctz(specialBytes(text) | 0x10000), end - at);
    at += clear;
    out += clear;
    if (clear === 16 || at === end) continue;
    const byte = load<u8>(at++);
    const letter: u8 = byte >= 32 ? byte : byte === 10 ? 110 : byte === 13 ? 114 : byte === 9 ? 116 : 0;
    store<u8>(out, BACKSLASH);
    store<u8>(out, letter ? letter : 117, 1);
    out += 2;
    if (letter) continue;
    const low = <u32>byte & 15;
    store<u32>(out, 0x303030 + ((<u32>byte >> 4) << 16) + ((low + (low < 10 ? 48 : 87)) << 24));
    out += 4;
  }
  store<u8>(out, QUOTE);
  return out + 1;
}

function writeIfSound(start: usize, end: usize, out: usize): usize {
  // Only a copy can be given an end that stops the reader.
  const last = copy(start, end, out);
  store<u8>(last, 0);
  const isSound = load<u8>(out) !== QUOTE && skipValue(out, 0) === last;
  if (!isSound) return writeString(start, end, out);
  return load<u8>(out) <= 57 ? last : copyCompact(start, end, out, false);
}

/**
 * A column is six words: the addresses of its starts, ends and NULL flags, its form, and the span of what is written
 * before its value. `close` to `closeEnd` follows each row.
 */
export function writeObjects(
  columns: usize,
  width: usize,
  rows: usize,
  count: usize,
  close: usize,
  closeEnd: usize,
  out: usize,
  limit: usize,
): i32 {
  setLines(false);
  for (let k: usize = 0; k < count; k++) {
    const row = load<usize>(rows + (k << 2));
    for (let column = columns, last = columns + width * 24; column < last; column += 24) {
      const start = load<usize>(load<usize>(column) + (row << 2));
      const end = load<usize>(load<usize>(column, 4) + (row << 2));
      const nulls = load<usize>(column, 8);
      const form = load<i32>(column, 12);
      if (<u64>out + 6 * <u64>(end - start) + (load<usize>(column, 20) - load<usize>(column, 16)) + 32 > limit)
        return -1;
      out = copy(load<usize>(column, 16), load<usize>(column, 20), out);
      if (nulls && load<u8>(nulls + row)) {
        store<u32>(out, 0x6c6c756e);
        out += 4;
      } else if (form === Form.String) out = writeString(start, end, out);
      else out = form === Form.Bare ? copy(start, end, out) : writeIfSound(start, end, out);
    }
    if (out + 32 > limit) return -1;
    out = copy(close, closeEnd, out);
  }
  return <i32>out;
}
