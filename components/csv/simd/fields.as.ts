// From the borders that a scan found to the spans of a column.

import { CR, held, holds, SPACE } from './bytes.as';

/**
 * The spans, from the field `first` through the field `last`, of each of `count` rows. `rowFields` gives
 * each row's place in `fields`, which holds the byte before its first field. An empty span is NULL.
 */
export function extract(
  fields: usize,
  rowFields: usize,
  count: usize,
  first: usize,
  last: usize,
  endsLine: bool,
  starts: usize,
  ends: usize,
  nulls: usize,
): void {
  const firsts = fields + (first << 2);
  const lasts = fields + (last << 2) + 4;
  for (let offset: usize = 0; offset < count << 2; offset += 4) {
    const place = (<usize>load<i32>(rowFields + offset)) << 2;
    const start = load<i32>(firsts + place) + 1;
    let end = load<i32>(lasts + place);
    // A carriage return can stand last in a field only as half of the line's end.
    if (endsLine) end = max(start, end - <i32>(load<u8>(end - 1) === CR));
    store<i32>(starts + offset, start);
    store<i32>(ends + offset, end);
    store<u8>(nulls + (offset >> 2), <u8>(start === end));
  }
}

/** Takes the padding and the quotes off spans. A value with doubled quotes is rewritten at `out`. */
export function unquote(
  count: usize,
  quote: u8,
  padded: bool,
  starts: usize,
  ends: usize,
  nulls: usize,
  out: usize,
): i32 {
  const quotes = held(i8x16.splat(quote));
  for (let row: usize = 0; row < count; row++) {
    let start = <usize>load<i32>(starts + (row << 2));
    let end = <usize>load<i32>(ends + (row << 2));
    if (padded) {
      while (start < end && load<u8>(start) === SPACE) start++;
      store<u8>(nulls + row, <u8>(start === end));
    }
    if (load<u8>(start) === quote && end > start + 1) {
      start++;
      end--;
      if (holds(start, end, quotes, quotes, quotes, quotes)) {
        let at = start;
        for (start = out; at < end; out++) {
          const byte = load<u8>(at);
          store<u8>(out, byte);
          at += 1 + <usize>(byte === quote);
        }
        end = out;
      }
    }
    store<i32>(starts + (row << 2), <i32>start);
    store<i32>(ends + (row << 2), <i32>end);
  }
  return <i32>out;
}
