// Dates and timestamps to and from text.

import { dateOf, dayIn, dayNumber, isDate, monthIn, yearIn } from '../gregorian';
import { areDigits, digitPairs, eightDigits, held, intAt, sixteenDigits, wholeOf } from './vectors.as';

const SECONDS_PER_DAY = 86400;
const MOST_OFFSET = 14 * 60;

/** The minutes of `+HH:mm`, whose colon is known to be there. Anything else gives more than an offset can have. */
function offsetAt(at: usize): i32 {
  const hours = <i32>load<u16>(at, 1) ^ 0x3030;
  const minutes = <i32>load<u16>(at, 4) ^ 0x3030;
  const sign = 44 - <i32>load<u8>(at);
  if (abs(sign) !== 1 || (hours & 255) > 1 || hours >> 8 > 9 || (minutes & 255) > 5 || minutes >> 8 > 9)
    return MOST_OFFSET + 1;
  return sign * ((hours & 255) * 600 + (hours >> 8) * 60 + (minutes & 255) * 10 + (minutes >> 8));
}

/**
 * Reads `yyyy-MM-dd` and, given a `scale` of 0 or more, `yyyy-MM-dd HH:mm:ss` with up to that many decimals
 * and a space or T: nearly every date in a large file is written so. A Z or an offset `+HH:mm` may follow, which must be
 * zero unless `offsets` is given. Lists and returns as `readNumbers` does.
 */
export function readTimes(
  starts: usize,
  ends: usize,
  rows: usize,
  count: usize,
  scale: i32,
  days: usize,
  ticks: usize,
  offsets: usize,
  others: usize,
): i32 {
  // Less its pattern, a byte is at most 9 where a digit belongs and 0 where a mark does. `most` says which.
  const pattern = held(i8x16(48, 48, 48, 48, 45, 48, 48, 45, 48, 48, 32, 48, 48, 58, 48, 48));
  const mostInDate = held(i8x16(9, 9, 9, 9, 0, 9, 9, 0, 9, 9, -1, -1, -1, -1, -1, -1));
  const most = held(i8x16(9, 9, 9, 9, 0, 9, 9, 0, 9, 9, -1, 9, 9, 0, 5, 9));
  const gather = held(i8x16(0, 1, 2, 3, 5, 6, 8, 9, 11, 12, 14, 15, -1, -1, -1, -1));
  const tensAndOnes = held(i16x8.splat(2561));
  let otherCount = 0;
  let unusual = 0;
  for (let k: usize = 0; k < count; k++) {
    const row = intAt(rows, k);
    const start = intAt(starts, row);
    let length = <i32>(intAt(ends, row) - start);
    const digits = i8x16.sub(v128.load(start), pattern);
    const pairs = digitPairs(i8x16.swizzle(digits, gather), tensAndOnes);
    const year = <i32>i16x8.extract_lane_u(pairs, 0) * 100 + <i32>i16x8.extract_lane_u(pairs, 1);
    const month = <i32>i16x8.extract_lane_u(pairs, 2);
    const day = <i32>i16x8.extract_lane_u(pairs, 3);
    let valid = isDate(year, month, day);
    let number = dayNumber(year, month, day);
    let offset = 0;
    if (length === 10 || scale < 0) {
      valid = valid && length === 10 && !v128.any_true(i8x16.sub_sat_u(digits, mostInDate));
      unusual |= <i32>(scale >= 0);
      store<f64>(ticks + (row << 3), 0);
    } else {
      valid = valid && !v128.any_true(i8x16.sub_sat_u(digits, most));
      const hour = <i32>i16x8.extract_lane_u(pairs, 4);
      const tens = <u32>load<u8>(start, 17) - 48;
      const ones = <u32>load<u8>(start, 18) - 48;
      valid = valid && hour < 24 && load<u8>(start, 16) === 58 && tens < 6 && ones < 10;
      if (load<u8>(start, 10) !== 32) {
        unusual = 1;
        valid = valid && load<u8>(start, 10) === 84;
      }
      if (length > 19 && load<u8>(start + length - 1) === 90) {
        length--;
        unusual = 1;
      } else if (length > 24 && load<u8>(start + length - 3) === 58) {
        offset = offsetAt(start + length - 6);
        valid = valid && abs(offset) <= MOST_OFFSET && (offsets !== 0 || offset === 0);
        length -= 6 + <i32>(load<u8>(start + length - 7) === 32);
        unusual = 1;
      }
      let fraction: u64 = 0;
      if (length !== 19) {
        valid = valid && length > 20 && length <= 20 + scale && load<u8>(start, 19) === 46;
        unusual |= <i32>(load<u8>(start + length - 1) === 48);
        // The point becomes a leading zero, and what follows the digits trailing zeros.
        fraction =
          ((load<u64>(start, 19) ^ 0x303030303030302e) << (<u64>(8 * (27 - length)))) >> <u64>(8 * (27 - length));
        valid = valid && inline.always(areDigits(fraction));
        fraction = inline.always(eightDigits(fraction));
      }
      let seconds = (hour * 60 + <i32>i16x8.extract_lane_u(pairs, 5) - offset) * 60 + <i32>(tens * 10 + ones);
      if (offset) {
        const carry = <i32>(seconds >= SECONDS_PER_DAY) - <i32>(seconds < 0);
        seconds -= carry * SECONDS_PER_DAY;
        number += carry;
        valid = valid && number >= 0 && number <= dayNumber(9999, 12, 31);
      }
      store<f64>(ticks + (row << 3), <f64>(<i64>seconds * 10000000 + <i64>fraction));
    }
    store<f64>(days + (row << 3), <f64>number);
    if (offsets) store<f64>(offsets + (row << 3), <f64>offset);
    if (!valid) store<i32>(others + (otherCount++ << 2), <i32>row);
  }
  return (otherCount << 1) | unusual;
}

/** Whether every span is the first `length` bytes of a valid `yyyy-MM-dd HH:mm:ss`. `fields` is as for `checkNumbers`. */
export function checkTimes(starts: usize, ends: usize, rows: usize, count: usize, fields: usize, length: usize): i32 {
  const pattern = held(i8x16(48, 48, 48, 48, 45, 48, 48, 45, 48, 48, 32, 48, 48, 58, 48, 48));
  const unused = length === 10 ? held(i8x16(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, -1, -1, -1, -1, -1, -1)) : i32x4.splat(0);
  const most = v128.or(held(i8x16(9, 9, 9, 9, 0, 9, 9, 0, 9, 9, 0, 9, 9, 0, 5, 9)), unused);
  // The century, the month, the day and the hour.
  const gather = held(i8x16(0, 1, 5, 6, 8, 9, 11, 12, -1, -1, -1, -1, -1, -1, -1, -1));
  const tensAndOnes = held(i16x8.splat(2561));
  const lowest = held(i16x8(1, 1, 1, 0, 0, 0, 0, 0));
  const highest = held(i16x8(99, 12, 0, 23, 0, 0, 0, 0));
  const monthLengths = held(i8x16(0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31, 0, 0, 0));
  const monthAsDay = held(i8x16(-1, -1, -1, -1, 2, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1));
  for (let k: usize = 0; k < count; k++) {
    const row = intAt(rows, k);
    const start = intAt(starts, row) + fields;
    const found = intAt(ends, row) - start;
    if (found !== length) {
      if (found || !fields) return 0;
      continue;
    }
    const digits = i8x16.sub(v128.load(start), pattern);
    const pairs = digitPairs(i8x16.swizzle(v128.andnot(digits, unused), gather), tensAndOnes);
    const limits = v128.or(highest, i8x16.swizzle(monthLengths, i8x16.swizzle(pairs, monthAsDay)));
    const outside = v128.or(i16x8.sub_sat_u(lowest, pairs), i16x8.sub_sat_u(pairs, limits));
    if (v128.any_true(v128.or(i8x16.sub_sat_u(digits, most), outside))) {
      // A leap day or the first century, unless it is no date.
      const year =
        <i32>i16x8.extract_lane_u(pairs, 0) * 100 + <i32>load<u8>(start, 2) * 10 + <i32>load<u8>(start, 3) - 528;
      if (v128.any_true(i8x16.sub_sat_u(digits, most)) || i16x8.extract_lane_u(pairs, 3) > 23) return 0;
      if (!isDate(year, i16x8.extract_lane_u(pairs, 1), i16x8.extract_lane_u(pairs, 2))) return 0;
    }
    if (
      length === 19 &&
      (load<u8>(start, 16) !== 58 || <u32>load<u8>(start, 17) - 48 > 5 || <u32>load<u8>(start, 18) - 48 > 9)
    )
      return 0;
  }
  return 1;
}

/**
 * Writes the first `length` bytes of `yyyy-MM-dd HH:mm:ss` from `out` on. With a `length` of 0 it writes all of them, any
 * fraction of a second and, where `offsets` is given, the time at that offset and then the offset.
 */
export function writeTimes(
  days: usize,
  ticks: usize,
  offsets: usize,
  rows: usize,
  count: usize,
  length: i32,
  starts: usize,
  ends: usize,
  out: usize,
): void {
  const places = held(i8x16(0, 1, 2, 3, -1, 4, 5, -1, 6, 7, -1, 10, 11, -1, 12, 13));
  const pattern = held(i8x16(48, 48, 48, 48, 45, 48, 48, 45, 48, 48, 32, 48, 48, 58, 48, 48));
  const byHundred = held(i32x4.splat(5243));
  const hundred = held(i32x4.splat(100));
  const byTen = held(i16x8.splat(103));
  const ten = held(i16x8.splat(10));
  for (let k: usize = 0; k < count; k++) {
    const row = intAt(rows, k);
    const time = wholeOf(load<f64>(ticks + (row << 3)));
    const fraction = time - (time / 10000000) * 10000000;
    const offset = offsets ? <i32>load<f64>(offsets + (row << 3)) : 0;
    const local = <i32>(time / 10000000) + offset * 60;
    const carry = <i32>(local >= SECONDS_PER_DAY) - <i32>(local < 0);
    const date = inline.always(dateOf(<i32>wholeOf(load<f64>(days + (row << 3))) + carry));
    const seconds = <u32>(local - carry * SECONDS_PER_DAY);
    // Each minute counts 100 and each hour 10,000, and not 60 and 3,600.
    const clock = seconds + (seconds / 60) * 40 + (seconds / 3600) * 4000;
    const digits = sixteenDigits(
      yearIn(date) * 10000 + monthIn(date) * 100 + dayIn(date),
      clock,
      byHundred,
      hundred,
      byTen,
      ten,
    );
    v128.store(out, v128.or(i8x16.swizzle(digits, places), pattern));
    store<u32>(out, ((<u32>i16x8.extract_lane_u(digits, 7)) << 8) | 0x30303a, 16);
    store<i32>(starts + (row << 2), <i32>out);
    out += length === 10 ? 10 : 19;
    if (fraction && !length) {
      // The seven digits have a zero before them, which becomes the point.
      const eight = <u64>i64x2.extract_lane(sixteenDigits(fraction, 0, byHundred, hundred, byTen, ten), 0);
      store<u64>(out, eight | 0x303030303030302e);
      out += 8 - (<usize>clz(eight) >> 3);
    }
    if (offsets) {
      const minutes = <u32>abs(offset);
      const pairs = sixteenDigits((minutes / 60) * 100 + (minutes % 60), 0, byHundred, hundred, byTen, ten);
      const four = <u64>(<u32>i32x4.extract_lane(pairs, 1));
      // " +00:00"
      store<u64>(out, (0x30303a30302b20 + ((<u64>(offset < 0)) << 9)) | ((four & 0xffff) << 16) | ((four >> 16) << 40));
      out += 7;
    }
    store<i32>(ends + (row << 2), <i32>out);
  }
}

/** The packed date of each day number, shifted right and masked. */
export function splitDates(days: usize, rows: usize, count: usize, shift: i32, mask: i32, values: usize): void {
  for (let k: usize = 0; k < count; k++) {
    const place = intAt(rows, k) << 3;
    store<f64>(values + place, <f64>((inline.always(dateOf(<i32>wholeOf(load<f64>(days + place)))) >> shift) & mask));
  }
}
