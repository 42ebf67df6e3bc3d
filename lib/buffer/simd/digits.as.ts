// Numbers of up to 19 digits, which are too long for one vector.

import { areDigits, eightDigits, intAt } from './vectors.as';

export const MOST_DIGITS = 19;

/** What `readDigits` found: the digits as a whole number, how many count, and how many come after the point. */
export let units: u64 = 0;
export let digitCount = 0;
export let decimals = 0;

function addDigits(at: usize, end: usize): usize {
  let sum = units;
  for (; at + 8 <= end; at += 8) {
    const eight = load<u64>(at) ^ 0x3030303030303030;
    if (!inline.always(areDigits(eight))) break;
    sum = sum * 100000000 + inline.always(eightDigits(eight));
  }
  for (; at < end && <u32>load<u8>(at) - 48 < 10; at++) sum = sum * 10 + <u64>load<u8>(at) - 48;
  units = sum;
  return at;
}

/** Reads digits, and maybe a point and more. Returns where they end, or 0 if either part has none. */
export function readDigits(start: usize, end: usize, point: i32): usize {
  units = 0;
  let at = inline.always(addDigits(start, end));
  if (at === start) return 0;
  digitCount = <i32>(at - start);
  decimals = 0;
  if (at === end || <i32>load<u8>(at) !== point) return at;
  const first = ++at;
  if (digitCount === 1 && units === 0) {
    digitCount = 0;
    while (at < end && load<u8>(at) === 48) at++;
  }
  const counted = at;
  at = inline.always(addDigits(at, end));
  digitCount += <i32>(at - counted);
  decimals = <i32>(at - first);
  return decimals ? at : 0;
}

/**
 * Reads the canonical numbers whose units are past 2^53 and fit an int64, with `scale` decimals or, where `scales` is
 * given, any. By place in `rows`, `values` gets those units, and 0 for any other row.
 */
export function readLongs(
  starts: usize,
  ends: usize,
  rows: usize,
  count: usize,
  scale: i32,
  values: usize,
  scales: usize,
): void {
  for (let k: usize = 0; k < count; k++) {
    const row = intAt(rows, k);
    const end = intAt(ends, row);
    const negative = <i64>(load<u8>(intAt(starts, row)) === 45);
    const start = intAt(starts, row) + <usize>negative;
    const isLong =
      start < end &&
      readDigits(start, end, 46) === end &&
      digitCount <= MOST_DIGITS &&
      <i64>units >= 1 << 53 &&
      (scales ? decimals <= 38 : decimals === scale) &&
      (load<u8>(start) !== 48 || load<u8>(start, 1) === 46);
    store<i64>(values + (k << 3), isLong ? (<i64>units ^ -negative) + negative : 0);
    if (scales && isLong) store<f64>(scales + (row << 3), <f64>decimals);
  }
}
