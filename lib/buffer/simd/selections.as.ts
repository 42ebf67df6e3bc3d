// Loops that pick and move rows. None branches on a row's value.

import { intAt } from './vectors.as';

/** Lists in `kept` the rows whose flag is not `unwanted`. Returns their count. */
export function keepByFlag(flags: usize, unwanted: i32, rows: usize, count: usize, kept: usize): i32 {
  let next = kept;
  for (let k: usize = 0; k < count; k++) {
    const row = intAt(rows, k);
    store<i32>(next, <i32>row);
    next += (<i32>load<u8>(flags + row) ^ unwanted) << 2;
  }
  return <i32>(next - kept) >> 2;
}

/** Lists in `kept` the rows whose value is within `low` and `high` or, if `within` is 0, is not. NaN is not. Returns their count. */
export function keepByValue(
  values: usize,
  low: f64,
  high: f64,
  within: i32,
  rows: usize,
  count: usize,
  kept: usize,
): i32 {
  const lows = f64x2.splat(low);
  const highs = f64x2.splat(high);
  let next = kept;
  for (let k: usize = 0; k < count; k++) {
    const row = intAt(rows, k);
    const value = v128.load64_zero(values + (row << 3));
    store<i32>(next, <i32>row);
    next += (i32x4.extract_lane(v128.and(f64x2.le(lows, value), f64x2.le(value, highs)), 0) ^ (within - 1)) & 4;
  }
  return <i32>(next - kept) >> 2;
}

/** Copies elements of 1, 4 or 8 bytes from the places `from` to the places `to`. */
export function move(width: i32, source: usize, from: usize, target: usize, to: usize, count: usize): void {
  if (width === 8)
    for (let k: usize = 0; k < count; k++)
      store<u64>(target + (intAt(to, k) << 3), load<u64>(source + (intAt(from, k) << 3)));
  if (width === 4)
    for (let k: usize = 0; k < count; k++)
      store<u32>(target + (intAt(to, k) << 2), load<u32>(source + (intAt(from, k) << 2)));
  if (width === 1)
    for (let k: usize = 0; k < count; k++) store<u8>(target + intAt(to, k), load<u8>(source + intAt(from, k)));
}

/** The same, to the first `count` places. */
export function gather(width: i32, source: usize, from: usize, target: usize, count: usize): void {
  if (width === 8)
    for (let k: usize = 0; k < count; k++) store<u64>(target + (k << 3), load<u64>(source + (intAt(from, k) << 3)));
  if (width === 4)
    for (let k: usize = 0; k < count; k++) store<u32>(target + (k << 2), load<u32>(source + (intAt(from, k) << 2)));
  if (width === 1) for (let k: usize = 0; k < count; k++) store<u8>(target + k, load<u8>(source + intAt(from, k)));
}

/** Fills whole vectors with an eight-byte pattern. On shared memory JavaScript's `fill` goes an element at a time. */
export function fill(start: usize, length: usize, low: u32, high: u32): void {
  const pattern = i64x2.splat(<u64>low | ((<u64>high) << 32));
  if (!(low | high)) memory.fill(start, 0, length);
  else for (let at = start; at < start + length; at += 16) v128.store(at, pattern);
}

/** Fills whole vectors with 0, 1, 2 and so on, as int32 or as doubles. */
export function countUp(start: usize, length: usize, width: i32): void {
  const step = i32x4.splat(16 / width);
  for (let at = start, numbers = i32x4(0, 1, 2, 3); at < start + length; at += 16, numbers = i32x4.add(numbers, step))
    v128.store(at, width === 4 ? numbers : f64x2.convert_low_i32x4_s(numbers));
}

/** Adds a number to each of `count` int32. */
export function shift(array: usize, count: usize, amount: i32): void {
  for (let at = array; at < array + (count << 2); at += 4) store<i32>(at, load<i32>(at) + amount);
}
