// Floats to and from text, with the results that JavaScript gives. The sum of two doubles is precise enough to decide
// nearly every case, and any other is left to the caller. `powers` are those of ten, as doubles.

import { decimals, digitCount, MOST_DIGITS, readDigits, units as unitsRead } from './digits.as';
import { held, intAt, sixteenDigits } from './vectors.as';

/** The highest power of ten that a double holds exactly. Two hold its square. */
const EXACT_POWER = 22;
const LEAST_UNITS: i64 = 10_000_000_000_000_000;
/** Nearer than this to a tie, in units of the 17th digit, a case is left to the caller. */
const MARGIN = 1e-6;

/** The first 26 bits of a double, whose product with as many of another is exact. */
function upperHalf(value: f64): f64 {
  const spread = value * 134217729.0;
  return spread - (spread - value);
}

/** What the product of two doubles lost when it was rounded. */
function lostIn(product: f64, a: f64, b: f64): f64 {
  const aUpper = inline.always(upperHalf(a));
  const bUpper = inline.always(upperHalf(b));
  return aUpper * bUpper - product + aUpper * (b - bUpper) + (a - aUpper) * bUpper + (a - aUpper) * (b - bUpper);
}

/** What the double nearest to a power of ten lacks of it. */
function restOfPower(powers: usize, exponent: i32): f64 {
  if (exponent <= EXACT_POWER) return 0;
  const other = load<f64>(powers + ((exponent - EXACT_POWER) << 3));
  return lostIn(load<f64>(powers + (exponent << 3)), 1e22, other);
}

/** The float nearest to some units times a power of ten, or NaN if that is in doubt. */
function nearestFloat(units: u64, exponent: i32, powers: usize): f64 {
  const power = load<f64>(powers + (abs(exponent) << 3));
  const powerRest = inline.always(restOfPower(powers, abs(exponent)));
  const high = <f64>(<i64>(units >> 11)) * 2048;
  const whole = high + <f64>(<i32>(units & 2047));
  const rest = high - whole + <f64>(<i32>(units & 2047));
  const value = exponent < 0 ? whole / power : whole * power;
  const more =
    exponent < 0
      ? (whole - value * power - inline.always(lostIn(value * power, value, power)) + rest - value * powerRest) / power
      : inline.always(lostIn(value, whole, power)) + rest * power + whole * powerRest;
  const doubt = value * 1e-26;
  return value + (more - doubt) === value + (more + doubt) ? value + more : NaN;
}

/**
 * Reads numbers of up to 19 digits and, after a point that is a dot, an exponent. Lists the other rows, and those whose size is over
 * `most`, in `others`. Returns their count.
 */
export function readFloats(
  starts: usize,
  ends: usize,
  rows: usize,
  count: usize,
  point: i32,
  most: f64,
  powers: usize,
  values: usize,
  others: usize,
): i32 {
  let other = others;
  for (let k: usize = 0; k < count; k++) {
    const row = intAt(rows, k);
    const end = intAt(ends, row);
    const negative = load<u8>(intAt(starts, row)) === 45;
    let at = readDigits(intAt(starts, row) + <usize>negative, end, point);
    let exponent = 0;
    if (at && at < end && point === 46 && (load<u8>(at) | 32) === 101) {
      const sign = load<u8>(++at);
      at += <usize>(sign === 45 || sign === 43);
      const first = at;
      for (; at < end && at < first + 3 && <u32>load<u8>(at) - 48 < 10; at++)
        exponent = exponent * 10 + load<u8>(at) - 48;
      if (sign === 45) exponent = -exponent;
      if (at === first) at = 0;
    }
    exponent -= decimals;
    const isPlain = at === end && digitCount <= MOST_DIGITS && abs(exponent) <= 2 * EXACT_POWER;
    const value = isPlain ? inline.always(nearestFloat(unitsRead, exponent, powers)) : NaN;
    store<f64>(values + (row << 3), negative ? -value : value);
    store<i32>(other, <i32>row);
    other += (<usize>!(value <= most)) << 2;
  }
  return <i32>(other - others) >> 2;
}

/**
 * The 17 digits of a positive value times a power of ten, or 0 if they are in doubt. They are the nearest number of 15,
 * 16 or 17 digits that lies within half a step between floats. No two numbers of 15 digits are the same float.
 */
function shortestUnits(value: f64, power: f64, powerRest: f64): i64 {
  const bits = reinterpret<u64>(value);
  const reach = reinterpret<f64>(bits & 0x7ff0000000000000) * power * 1.1102230246251565e-16;
  // Below a power of two, the step is half as long.
  const sure = (bits << 12 ? reach : reach / 2) - MARGIN;
  const lost = inline.always(lostIn(value * power, value, power)) + value * powerRest;
  const units = <i64>(value * power) + <i64>nearest(lost);
  const hundreds = units - (units % 100);
  const rest = <f64>(units - hundreds) + (lost - nearest(lost));
  const coarse = nearest(rest * 0.01) * 100;
  if (abs(rest - coarse) < sure) return hundreds + <i64>coarse;
  const finer = nearest(rest * 0.1) * 10;
  const off = abs(rest - finer);
  if (abs(rest - coarse) < reach + MARGIN || abs(off - 5) < MARGIN) return 0;
  if (off < sure) return hundreds + <i64>finer;
  return off < reach + MARGIN || abs(lost - nearest(lost)) > min(sure, 0.5 - MARGIN) ? 0 : units;
}

/**
 * Writes floats in their fewest digits from `out` on, in up to 25 bytes each and a vector more. Lists in `others` the
 * rows that it leaves, such as the very large, and returns their count.
 */
export function writeFloats(
  values: usize,
  powers: usize,
  rows: usize,
  count: usize,
  starts: usize,
  ends: usize,
  out: usize,
  others: usize,
): i32 {
  const byHundred = held(i32x4.splat(5243));
  const hundred = held(i32x4.splat(100));
  const byTen = held(i16x8.splat(103));
  const ten = held(i16x8.splat(10));
  const zeros = held(i8x16.splat(48));
  let other = others;
  for (let k: usize = 0; k < count; k++) {
    const row = intAt(rows, k);
    const value = load<f64>(values + (row << 3));
    const size = abs(value);
    let units: i64 = 0;
    let scale = 16;
    if (size >= 1e-27 && size < 1e15) {
      // 1233 / 4096 is the logarithm of two.
      scale = 15 - (((<i32>(reinterpret<u64>(size) >> 52) - 1023) * 1233) >> 12);
      scale += <i32>(size * load<f64>(powers + (scale << 3)) < 1e16);
      units = inline.always(
        shortestUnits(size, load<f64>(powers + (scale << 3)), inline.always(restOfPower(powers, scale))),
      );
    }
    if (value !== 0 && (units < LEAST_UNITS || units >= 10 * LEAST_UNITS)) {
      store<i32>(other, <i32>row);
      other += 4;
      continue;
    }
    store<i32>(starts + (row << 2), <i32>out);
    store<u8>(out, 45);
    out += <usize>(value < 0);
    const high = <u64>units / 100000000;
    const first = <u32>high / 100000000;
    const digits = sixteenDigits(
      high - <u64>first * 100000000,
      units - high * 100000000,
      byHundred,
      hundred,
      byTen,
      ten,
    );
    const text = v128.or(digits, zeros);
    const length = 33 - clz(i8x16.bitmask(i8x16.gt_s(text, zeros)));
    const exponent = scale > EXACT_POWER ? scale - 16 : 0;
    const whole = 17 - scale + exponent;
    if (whole <= 0) {
      // "0.000000"
      store<u64>(out, 0x3030303030302e30);
      out += 2 - whole;
    }
    store<u8>(out, 48 + first);
    v128.store(out, text, 1);
    if (whole > 0 && length > whole) {
      v128.store(out + whole, v128.load(out + whole), 1);
      store<u8>(out + whole, 46);
      out++;
    }
    out += max(length, whole);
    if (exponent) {
      // "e-", and one digit or two.
      store<u32>(out, 0x30302d65 + (exponent > 9 ? ((exponent / 10) << 16) | ((exponent % 10) << 24) : exponent << 16));
      out += 3 + <usize>(exponent > 9);
    }
    store<i32>(ends + (row << 2), <i32>out);
  }
  return <i32>(other - others) >> 2;
}
