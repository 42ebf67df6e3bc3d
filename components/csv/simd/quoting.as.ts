// Quotes values for writing.

import { anyOf, CR, held, holds, LF } from './bytes.as';

/** Whether some rows can be written as they are: none holds a separator, quote or line end, and just the NULLs are empty. */
export function needNoQuotes(
  starts: usize,
  ends: usize,
  nulls: usize,
  rows: usize,
  count: usize,
  separator: u8,
  quote: u8,
): bool {
  const separators = held(i8x16.splat(separator));
  const quotes = held(i8x16.splat(quote));
  const feeds = held(i8x16.splat(LF));
  const returns = held(i8x16.splat(CR));
  for (let next = rows, last = rows + (count << 2); next < last; next += 4) {
    const row = <usize>load<i32>(next);
    const start = <usize>load<i32>(starts + (row << 2));
    const length = <usize>load<i32>(ends + (row << 2)) - start;
    const isNull = nulls ? <i32>load<u8>(nulls + row) : 0;
    const clear = <usize>ctz(i8x16.bitmask(anyOf(separators, quotes, feeds, returns, v128.load(start))) | 0x10000);
    if (<i32>(length === 0) !== isNull) return false;
    if (clear < length && holds(start + clear, start + length, separators, quotes, feeds, returns)) return false;
  }
  return true;
}

/** The spans to write for some rows: NULL as nothing, and a value that needs quotes, or `all` others, rewritten at `out` with them. */
export function enquote(
  starts: usize,
  ends: usize,
  nulls: usize,
  rows: usize,
  count: usize,
  separator: u8,
  quote: u8,
  all: i32,
  newStarts: usize,
  newEnds: usize,
  out: usize,
  limit: usize,
): i32 {
  const separators = held(i8x16.splat(separator));
  const quotes = held(i8x16.splat(quote));
  const feeds = held(i8x16.splat(LF));
  const returns = held(i8x16.splat(CR));
  for (let k: usize = 0; k < count; k++) {
    const row = <usize>load<i32>(rows + (k << 2));
    const isNull = nulls ? <i32>load<u8>(nulls + row) : 0;
    let start = <usize>load<i32>(starts + (row << 2));
    let end = start + ((<usize>load<i32>(ends + (row << 2)) - start) & <usize>(isNull - 1));
    if (<i32>holds(start, end, separators, quotes, feeds, returns) | ((<i32>(start === end) | all) & (isNull ^ 1))) {
      if (out + 2 * (end - start) + 2 >= limit) return -1;
      let at = start;
      start = out;
      store<u8>(out++, quote);
      while (at < end) {
        const text = v128.load(at);
        v128.store(out, text);
        const clear = min(<usize>ctz(i8x16.bitmask(i8x16.eq(text, quotes)) | 0x10000), end - at);
        at += clear;
        out += clear;
        if (clear < 16 && at < end) {
          store<u16>(out, <u16>quote * 257);
          out += 2;
          at++;
        }
      }
      store<u8>(out++, quote);
      end = out;
    }
    store<i32>(newStarts + (row << 2), <i32>start);
    store<i32>(newEnds + (row << 2), <i32>end);
  }
  return <i32>out;
}
