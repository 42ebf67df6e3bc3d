// Keys: a row's values as bytes that compare as the values do. No key is the beginning of another, so the parts
// of a composite key simply follow one another. NULL is zeros, and so comes first.

import { NUMBER_KEY, TEXT_KEY, TIME_KEY } from './key-kinds';
import { commonLength } from './spans.as';
import { held, intAt, wholeOf } from './vectors.as';

/** A byte for the sign and the count of whole digits, then the digits in pairs, each with a bit for whether more follow. */
function writeNumber(start: usize, end: usize, point: usize, flip: i32, out: usize): usize {
  if (load<u8>(start) === 45) {
    start++;
    flip = ~flip;
  }
  while (start < end && (load<u8>(start) === 48 || start === point)) start++;
  if (start === end) {
    store<u8>(out, 128 ^ flip);
    return out + 1;
  }
  while (load<u8>(end - 1) === 48 || end - 1 === point) end--;
  store<u8>(out, (176 + <i32>(point - start) + <i32>(start > point)) ^ flip);
  do {
    const second = start + 1 + <usize>(start + 1 === point);
    const pair = <i32>load<u8>(start) * 10 + (((<i32>load<u8>(second) - 48) & -(<i32>(second < end))) - 480);
    start = second + 1 + <usize>(second + 1 === point);
    store<u8>(++out, (pair * 2 + <i32>(start < end)) ^ flip);
  } while (start < end);
  return out + 1;
}

function floatBits(value: f64): u64 {
  // Adding zero makes a negative zero plain. NaN comes last.
  const bits = reinterpret<i64>(value + 0.0);
  return value >= -Infinity ? <u64>(bits ^ ((bits >> 63) | i64.MIN_VALUE)) : u64.MAX_VALUE;
}

/** Below zero if the first of two keys comes first, and zero if they are the same. */
export function order(a: usize, aEnd: usize, b: usize): i32 {
  const length = <i32>(aEnd - a);
  const same = inline.always(commonLength(a, b, length));
  return (<i32>load<u8>(a + same) - <i32>load<u8>(b + same)) & ((same - length) >> 31);
}

export function swapped(word: u64): u64 {
  const pairs = ((word >> 8) & 0x00ff00ff00ff00ff) | ((word & 0x00ff00ff00ff00ff) << 8);
  return rotr<u64>(((pairs >> 16) & 0x0000ffff0000ffff) | ((pairs & 0x0000ffff0000ffff) << 16), 32);
}

/**
 * Writes each row's key. A part is six int32: its kind, two arrays (starts and ends, or lanes), its NULL flags or 0,
 * -1 to descend or else 0, and last a number's scale (-1 if that varies), or for text 1 to put the shortest first.
 */
export function writeKeys(
  parts: usize,
  partCount: usize,
  rows: usize,
  count: usize,
  starts: usize,
  ends: usize,
  out: usize,
  limit: usize,
): i32 {
  const two = held(i8x16.splat(2));
  for (let k: usize = 0; k < count; k++) {
    const row = intAt(rows, k);
    store<i32>(starts + (row << 2), <i32>out);
    for (let part = parts, last = parts + partCount * 24; part < last; part += 24) {
      const kind = load<i32>(part);
      const nulls = intAt(part, 3);
      const present = nulls ? <i32>load<u8>(nulls + row) - 1 : -1;
      const flip = load<i32>(part, 16);
      if (kind > NUMBER_KEY) {
        if (out + 8 >= limit) return -1;
        const value = load<f64>(intAt(part, 1) + (row << 3));
        const word =
          kind === TIME_KEY
            ? (wholeOf(value + 2) << 40) | wholeOf(load<f64>(intAt(part, 2) + (row << 3)))
            : floatBits(value);
        store<u64>(out, swapped((word & <u64>(<i64>present)) ^ <u64>(<i64>flip)));
        out += 8;
        continue;
      }
      const start = intAt(intAt(part, 1), row);
      const length = (intAt(intAt(part, 2), row) - start) & <usize>present;
      if (out + length + 3 >= limit) return -1;
      const scale = load<i32>(part, 20);
      if (kind === TEXT_KEY && scale) store<u8>(out++, <i32>min<usize>(length, 255) ^ flip);
      if (kind === TEXT_KEY || !present) {
        // UTF-8 never uses the highest bytes, so adding 2 frees 0 for NULL and 1 for the end.
        const flips = i32x4.splat(flip);
        v128.store(out, v128.xor(i8x16.add(v128.load(start), two), flips));
        for (let done: usize = 16; done < length; done += 16)
          v128.store(out + done, v128.xor(i8x16.add(v128.load(start + done), two), flips));
        store<u8>(out + length, (present & 1) ^ flip);
        out += length + 1;
      } else {
        let point = scale > 0 ? start + length - scale - 1 : start + length;
        if (scale < 0) for (point = start; point < start + length && load<u8>(point) !== 46;) point++;
        out = writeNumber(start, start + length, point, flip, out);
      }
    }
    store<i32>(ends + (row << 2), <i32>out);
  }
  return <i32>out;
}
