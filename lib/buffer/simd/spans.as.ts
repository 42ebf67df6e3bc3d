// Loops over spans of bytes.

import { held, intAt } from './vectors.as';

/**
 * For each row, copies one span from each piece. A piece is three int32: its starts, its ends, and a
 * byte to put after it or -1. Where `starts` and `ends` are given they receive each row's span.
 */
export function join(
  pieces: usize,
  pieceCount: usize,
  rows: usize,
  count: usize,
  starts: usize,
  ends: usize,
  out: usize,
  limit: usize,
): i32 {
  const lastPiece = pieces + pieceCount * 12;
  for (let k: usize = 0; k < count; k++) {
    const offset = intAt(rows, k) << 2;
    if (starts) store<i32>(starts + offset, <i32>out);
    for (let piece = pieces; piece < lastPiece; piece += 12) {
      const from = <usize>load<i32>(<usize>load<i32>(piece) + offset);
      const length = <usize>load<i32>(<usize>load<i32>(piece, 4) + offset) - from;
      if (out + length >= limit) return -1;
      // Most spans are short, and copying too much is cheaper than a branch on the length.
      v128.store(out, v128.load(from));
      v128.store(out, v128.load(from, 16), 16);
      for (let done: usize = 32; done < length; done += 64) {
        v128.store(out + done, v128.load(from + done));
        v128.store(out + done, v128.load(from + done, 16), 16);
        v128.store(out + done, v128.load(from + done, 32), 32);
        v128.store(out + done, v128.load(from + done, 48), 48);
      }
      const after = load<i32>(piece, 8);
      store<u8>(out + length, after);
      out += length + <usize>(after >= 0);
    }
    if (ends) store<i32>(ends + offset, <i32>out);
  }
  return <i32>out;
}

/** How many bytes two places begin with in common. It stops counting some way past `enough`. */
export function commonLength(a: usize, b: usize, enough: i32): i32 {
  let same = 0;
  let equal = i8x16.bitmask(i8x16.eq(v128.load(a), v128.load(b)));
  while (<i32>(equal === 0xffff) & <i32>(same + 16 < enough)) {
    same += 16;
    equal = i8x16.bitmask(i8x16.eq(v128.load(a + same), v128.load(b + same)));
  }
  return same + ctz(~equal);
}

/** Compares spans. Bits 0, 1 and 2 of `outcomes` are the results for less, equal and greater. */
export function compareSpans(
  aStarts: usize,
  aEnds: usize,
  bStarts: usize,
  bEnds: usize,
  rows: usize,
  count: usize,
  outcomes: i32,
  values: usize,
): void {
  for (let k: usize = 0; k < count; k++) {
    const row = intAt(rows, k);
    const a = intAt(aStarts, row);
    const b = intAt(bStarts, row);
    const aLength = <i32>(intAt(aEnds, row) - a);
    const bLength = <i32>(intAt(bEnds, row) - b);
    const shorter = bLength + ((aLength - bLength) & ((aLength - bLength) >> 31));
    const same = inline.always(commonLength(a, b, shorter));
    const differing = (same - shorter) >> 31;
    const sign = ((<i32>load<u8>(a + same) - <i32>load<u8>(b + same)) & differing) | ((aLength - bLength) & ~differing);
    store<f64>(values + (row << 3), <f64>((outcomes >> (<i32>(sign >= 0) + <i32>(sign > 0))) & 1));
  }
}

/** Copies spans to `out`, changing the case of the 26 letters from `firstLetter` on. */
export function changeCase(
  starts: usize,
  ends: usize,
  rows: usize,
  count: usize,
  firstLetter: u8,
  newStarts: usize,
  newEnds: usize,
  others: usize,
  out: usize,
  limit: usize,
): i32 {
  const toLowest = held(i8x16.splat(<i8>(128 - <i32>firstLetter)));
  const pastLetters = held(i8x16.splat(<i8>(26 - 128)));
  const caseBit = held(i8x16.splat(32));
  let otherCount = 0;
  for (let k: usize = 0; k < count; k++) {
    const row = intAt(rows, k);
    const start = intAt(starts, row);
    const length = intAt(ends, row) - start;
    if (out + length >= limit) return -1;
    let done: usize = 0;
    let ascii: usize = 0;
    do {
      const text = v128.load(start + done);
      v128.store(out + done, v128.xor(text, v128.and(i8x16.gt_s(pastLetters, i8x16.add(text, toLowest)), caseBit)));
      ascii = done + <usize>ctz(i8x16.bitmask(text) | 0x10000);
      done += 16;
    } while (<i32>(ascii === done) & <i32>(done < length));
    store<i32>(newStarts + (row << 2), <i32>out);
    out += length;
    store<i32>(newEnds + (row << 2), <i32>out);
    // The list begins with its length. It names the rows that are not ASCII, which the caller must do again.
    store<i32>(others + 4 + (otherCount << 2), <i32>row);
    otherCount += <i32>(ascii < length);
  }
  store<i32>(others, otherCount);
  return <i32>out;
}

/** The address of the first occurrence of one span in another, or -1. An empty span is never found. */
export function find(start: usize, end: usize, sought: usize, soughtEnd: usize): i32 {
  const length = soughtEnd - sought;
  if (!length) return -1;
  const first = v128.load8_splat(sought);
  const last = v128.load8_splat(soughtEnd - 1);
  for (let at = start; at + length <= end; at += 16) {
    // Only where both the first and the last byte match is the rest worth a look.
    let candidates = i8x16.bitmask(
      v128.and(i8x16.eq(v128.load(at), first), i8x16.eq(v128.load(at + length - 1), last)),
    );
    for (; candidates; candidates &= candidates - 1) {
      const found = at + <usize>ctz(candidates);
      if (found + length > end) return -1;
      if (commonLength(found, sought, <i32>length) >= <i32>length) return <i32>found;
    }
  }
  return -1;
}

/** Copies a span, and up to 16 bytes more. Returns where the span's copy ends. */
export function copy(start: usize, end: usize, out: usize): i32 {
  for (let done: usize = 0; done < end - start; done += 16) v128.store(out + done, v128.load(start + done));
  return <i32>(out + end - start);
}

/** How many characters a span of UTF-8 has. */
export function countCharacters(start: usize, end: usize): i32 {
  let count = 0;
  for (let at = start; at < end; at += 16) {
    const firsts = i8x16.bitmask(i8x16.gt_s(v128.load(at), i8x16.splat(-65)));
    count += popcnt(firsts & ~(-1 << (<i32>min<usize>(end - at, 16))));
  }
  return count;
}

/** The place `count` characters after `start`, or `end` if there are fewer. */
export function skipCharacters(start: usize, end: usize, count: i32): i32 {
  for (let at = start; at < end; at += 16) {
    let firsts = i8x16.bitmask(i8x16.gt_s(v128.load(at), i8x16.splat(-65)));
    if (popcnt(firsts) <= count) {
      count -= popcnt(firsts);
      continue;
    }
    if (firsts === 0xffff) return <i32>min<usize>(at + count, end);
    for (; count > 0; count--) firsts &= firsts - 1;
    return <i32>min<usize>(at + ctz(firsts), end);
  }
  return <i32>end;
}

/**
 * Rewrites spans of exactly `length` bytes, 32 at most, in another fixed layout of `newLength`, into 32 bytes of
 * `out` each. `template` is four runs of 32 bytes: the marks that a span must have and a mask of where, then
 * for each new byte its place in the span or -1, and the new marks. Other rows become empty.
 */
export function rearrange(
  starts: usize,
  ends: usize,
  rows: usize,
  count: usize,
  length: usize,
  newLength: i32,
  template: usize,
  newStarts: usize,
  newEnds: usize,
  out: usize,
): void {
  const sixteen = held(i8x16.splat(16));
  for (let k: usize = 0; k < count; k++, out += 32) {
    const row = intAt(rows, k);
    const start = intAt(starts, row);
    const first = v128.load(start);
    const second = v128.load(start, 16);
    const wrong = v128.or(
      v128.and(v128.xor(first, v128.load(template)), v128.load(template, 32)),
      v128.and(v128.xor(second, v128.load(template, 16)), v128.load(template, 48)),
    );
    for (let half: usize = 0; half < 32; half += 16) {
      const places = v128.load(template + half, 64);
      const moved = v128.or(i8x16.swizzle(first, places), i8x16.swizzle(second, i8x16.sub(places, sixteen)));
      v128.store(out + half, v128.or(moved, v128.load(template + half, 96)));
    }
    const fits = intAt(ends, row) - start === length && !v128.any_true(wrong);
    store<i32>(newStarts + (row << 2), <i32>out);
    store<i32>(newEnds + (row << 2), <i32>out + (fits ? newLength : 0));
  }
}

/** Lists in `kept` the rows whose span has a byte from `low` through `high`, or `a` or `b`. Returns their count. */
export function keepByBytes(
  starts: usize,
  ends: usize,
  low: u8,
  high: u8,
  a: u8,
  b: u8,
  rows: usize,
  count: usize,
  kept: usize,
): i32 {
  const lows = held(i8x16.splat(low));
  const range = held(i8x16.splat(high - low));
  const firsts = held(i8x16.splat(a));
  const seconds = held(i8x16.splat(b));
  let next = kept;
  for (let k: usize = 0; k < count; k++) {
    const end = intAt(ends, intAt(rows, k));
    let at = intAt(starts, intAt(rows, k));
    let found = 0;
    do {
      const text = v128.load(at);
      found = i8x16.bitmask(
        v128.or(i8x16.le_u(i8x16.sub(text, lows), range), v128.or(i8x16.eq(text, firsts), i8x16.eq(text, seconds))),
      );
      at += 16;
    } while (<i32>(found === 0) & <i32>(at < end));
    store<i32>(next, <i32>intAt(rows, k));
    next += (<usize>(<i32>(found !== 0) & <i32>(at - 16 + <usize>ctz(found) < end))) << 2;
  }
  return <i32>(next - kept) >> 2;
}
