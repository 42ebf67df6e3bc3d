// Numbers to and from text.

import { digitPairs, held, intAt, laneNumbers, sixteenDigits, wholeOf } from './vectors.as';

/**
 * Reads plain numbers (a minus, digits, one point; 16 characters at most) as whole units of `scale`, or,
 * where `scales` is given, each with its own scale. Rows that are not plain or not within `low` and
 * `high` are listed in `others`. Returns twice their count, plus 1 if any number read is not canonical.
 */
export function readNumbers(
  starts: usize,
  ends: usize,
  rows: usize,
  count: usize,
  point: i32,
  scale: i32,
  low: f64,
  high: f64,
  values: usize,
  scales: usize,
  others: usize,
): i32 {
  const lanes = laneNumbers();
  const zeros = held(i8x16.splat(48));
  const pastNine = held(i8x16.splat(118));
  const tensAndOnes = held(i16x8.splat(2561));
  const hundreds = held(i32x4.splat(0x10064));
  const tenThousands = held(i32x4.splat(0x12710));
  let other = others;
  let unusual = 0;
  for (let next = rows, last = rows + (count << 2); next < last; next += 4) {
    const row = <usize>load<i32>(next);
    const end = intAt(ends, row);
    let start = intAt(starts, row);
    const negative = <i32>(load<u8>(start) === 45);
    start += negative;
    let whole = <i32>(end - start);
    // Negative if the number is not plain.
    let wrong = (whole - 1) | (16 - whole);
    let digits = v128.and(i8x16.sub(v128.load(end - 16), zeros), i8x16.gt_s(lanes, i8x16.splat(<i8>(15 - whole))));
    const strangers = i8x16.bitmask(i8x16.add_sat_u(digits, pastNine));
    let fraction = 0;
    if (strangers) {
      const at = ctz(strangers);
      fraction = 15 - at;
      whole -= fraction + 1;
      wrong |= (whole - 1) | (fraction - 1) | -((strangers & (strangers - 1)) | (<i32>load<u8>(end - 16 + at) ^ point));
      // Move the digits before the point one place right, over it.
      digits = i8x16.swizzle(digits, i8x16.add(lanes, i8x16.gt_s(i8x16.splat(<i8>(at + 1)), lanes)));
    }
    const fours = i32x4.dot_i16x8_s(digitPairs(digits, tensAndOnes), hundreds);
    const eights = <u64>i64x2.extract_lane(i32x4.dot_i16x8_s(i16x8.narrow_i32x4_s(fours, fours), tenThousands), 0);
    const units = <i64>((eights & 0xffffffff) * 100000000 + (eights >> 32));
    let value = <f64>((units ^ -(<i64>negative)) + <i64>negative);
    if (scales) store<f64>(scales + (row << 3), <f64>fraction);
    else if (fraction !== scale) {
      unusual = 1;
      wrong |= scale - fraction;
      for (; fraction < scale; fraction++) value *= 10;
    }
    unusual |= <i32>(load<u8>(start) === 48) & <i32>(whole > 1);
    store<f64>(values + (row << 3), value);
    if (wrong < 0 || value < low || value > high || negative & <i32>(units === 0)) {
      store<i32>(other, <i32>row);
      other += 4;
    }
  }
  return <i32>((other - others) >> 1) | unusual;
}

/**
 * Writes whole units as decimal text, backwards from `out`, before which each row needs 20 bytes: each
 * value's leading zeros are then overwritten by the next. Rows that hold NaN or 2^52 or more,
 * or whose scale is over 15, are listed in `others`. Returns their count.
 */
export function writeNumbers(
  values: usize,
  scales: usize,
  scale: i32,
  rows: usize,
  count: usize,
  starts: usize,
  ends: usize,
  out: usize,
  others: usize,
): i32 {
  const lanes = laneNumbers();
  const zeros = held(i8x16.splat(48));
  const byHundred = held(i32x4.splat(5243));
  const hundred = held(i32x4.splat(100));
  const byTen = held(i16x8.splat(103));
  const ten = held(i16x8.splat(10));
  let other = others;
  for (let next = rows, last = rows + (count << 2); next < last; next += 4) {
    const row = <usize>load<i32>(next);
    const value = load<f64>(values + (row << 3));
    if (scales) scale = <i32>wholeOf(load<f64>(scales + (row << 3)));
    if (!(abs(value) < 4503599627370496.0) || scale > 15) {
      store<i32>(other, <i32>row);
      other += 4;
      continue;
    }
    const units = wholeOf(abs(value));
    const high = units / 100000000;
    const digits = sixteenDigits(high, units - high * 100000000, byHundred, hundred, byTen, ten);
    const text = v128.or(digits, zeros);
    const leading = <usize>ctz(i8x16.bitmask(i8x16.gt_s(text, zeros)) | (0x8000 >> scale));
    store<i32>(ends + (row << 2), <i32>out);
    v128.store(out - 16, text);
    if (scale) {
      // The whole part stands one place further left than the fraction, which leaves room for the point.
      v128.store(out - 17, i8x16.swizzle(text, i8x16.add(lanes, i8x16.gt_s(lanes, i8x16.splat(<i8>(15 - scale))))));
      store<u8>(--out - scale, 46);
    }
    out += leading - 16;
    store<u8>(out - 1, 45);
    out -= <usize>(value < 0);
    store<i32>(starts + (row << 2), <i32>out);
  }
  return <i32>(other - others) >> 2;
}

/**
 * Whether every span is a canonical number with `scale` decimals, 14 at most, and under 32 characters, that has fewer than
 * `digits` before its point, or that many with the first below `firstBelow`.
 * With `fields` 1, each span begins a byte after its start, and may be empty.
 */
export function checkNumbers(
  starts: usize,
  ends: usize,
  rows: usize,
  count: usize,
  fields: usize,
  scale: i32,
  digits: i32,
  firstBelow: i32,
  minus: i32,
): i32 {
  const zeros = held(i8x16.splat(48));
  const pastNine = held(i8x16.splat(118));
  const fraction = scale ? scale + 1 : 0;
  // Counted from a number's end, its point is always in the same lane.
  const point = v128.and(i8x16.eq(laneNumbers(), i8x16.splat(<i8>(15 - scale))), i32x4.splat(-(<i32>(scale > 0))));
  const pattern = v128.bitselect(i8x16.splat(46), zeros, point);
  const past = v128.bitselect(i8x16.splat(127), pastNine, point);
  const limit = (digits + fraction) * 16 + firstBelow - 1;
  // It turns negative at a span that is wrong.
  let wrong = 0;
  for (let next = rows, last = rows + (count << 2); next < last; next += 4) {
    const row = <usize>load<i32>(next);
    const end = intAt(ends, row);
    const from = intAt(starts, row) + fields;
    const start = from + <usize>(<i32>load<u8>(from) === minus);
    const length = <i32>(end - start);
    const first = <i32>load<u8>(start);
    let strangers = i8x16.bitmask(i8x16.add_sat_u(i8x16.sub(v128.load(end - 16), pattern), past)) << 16;
    if (length > 16) {
      if (length > 31) return 0;
      strangers |= i8x16.bitmask(i8x16.add_sat_u(i8x16.sub(v128.load(end - 32), zeros), pastNine));
    }
    const found = (clz(strangers) - length) | (length - fraction - 1) | (limit - length * 16 - first);
    wrong |= found & (<i32>(from - end) | (<i32>fields - 1));
    // Neither 07 nor -0.00 is canonical.
    if (first === 48 && (length > fraction + 1 || (start > from && isZero(end, length, pattern)))) return 0;
  }
  return <i32>(wrong >= 0);
}

function isZero(end: usize, length: i32, pattern: v128): bool {
  return clz(~i8x16.bitmask(i8x16.eq(v128.load(end - 16), pattern)) << 16) >= length;
}
