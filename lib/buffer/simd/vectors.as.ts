// What the other files share.

export function intAt(array: usize, index: usize): usize {
  return <usize>load<i32>(array + (index << 2));
}

/** V8 builds a constant vector anew at each use. One that has been through memory stays in a register. */
export function held(constant: v128): v128 {
  v128.store(0, constant);
  return v128.load(0);
}

export function laneNumbers(): v128 {
  return held(i8x16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
}

/** Sixteen digits as eight numbers of two. */
export function digitPairs(digits: v128, tensAndOnes: v128): v128 {
  return i16x8.shr_u(i16x8.mul(digits, tensAndOnes), 8);
}

/** Whether each of eight bytes is below ten. */
export function areDigits(eight: u64): bool {
  return ((eight | (eight + 0x0606060606060606)) & 0xf0f0f0f0f0f0f0f0) === 0;
}

/** The number that eight such digits make, the first in the lowest byte. */
export function eightDigits(eight: u64): u64 {
  const pairs = ((eight * 2561) >> 8) & 0x00ff00ff00ff00ff;
  return ((((pairs * 6553601) >> 16) & 0x0000ffff0000ffff) * 42949672960001) >> 32;
}

/** A whole number below 2^52 as an integer. The usual conversion checks for a trap, and costs five times as much. */
export function wholeOf(value: f64): u64 {
  return reinterpret<u64>(value + 4503599627370496.0) & 0xfffffffffffff;
}

/** A number below 10^8 as two of four digits, the first in the low half. */
function splitFours(value: u64): u64 {
  const high = (value * 109951163) >> 40;
  return high | ((value - high * 10000) << 32);
}

/** The sixteen digits of two numbers below 10^8, one to a byte. The vectors hold 5243, 100, 103 and 10. */
export function sixteenDigits(high: u64, low: u64, byHundred: v128, hundred: v128, byTen: v128, ten: v128): v128 {
  const fours = i64x2.replace_lane(i64x2.splat(splitFours(high)), 1, splitFours(low));
  const hundreds = i32x4.shr_u(i32x4.dot_i16x8_s(fours, byHundred), 19);
  const pairs = v128.or(hundreds, i32x4.shl(i16x8.sub(fours, i16x8.mul(hundreds, hundred)), 16));
  const tens = i16x8.shr_u(i16x8.mul(pairs, byTen), 10);
  return v128.or(tens, i16x8.shl(i16x8.sub(pairs, i16x8.mul(tens, ten)), 8));
}
