// Finds equal keys by hashing, and works on the groups that they make.

import { order } from './keys.as';
import { intAt, laneNumbers } from './vectors.as';

/** Up to 16 bytes of a span, then zeros. */
function head(start: usize, length: usize, lanes: v128): v128 {
  return v128.and(v128.load(start), i8x16.gt_s(i8x16.splat(<i8>min<usize>(length, 16)), lanes));
}

function mixed(hash: u64, bytes: v128): u64 {
  hash = (hash ^ <u64>i64x2.extract_lane(bytes, 0)) * 0x9e3779b97f4a7c15;
  hash = (hash ^ (hash >> 32) ^ <u64>i64x2.extract_lane(bytes, 1)) * 0xd6e8feb86659fd93;
  return hash ^ (hash >> 32);
}

/** A 32-bit hash of each row's span, in the order of the rows. */
export function hashSpans(starts: usize, ends: usize, rows: usize, count: usize, hashes: usize): void {
  const lanes = laneNumbers();
  for (let k: usize = 0; k < count; k++) {
    const start = intAt(starts, intAt(rows, k));
    const length = intAt(ends, intAt(rows, k)) - start;
    let hash = inline.always(mixed(<u64>length, inline.always(head(start, length, lanes))));
    for (let done: usize = 16; done < length; done += 16)
      hash = inline.always(mixed(hash, inline.always(head(start + done, length - done, lanes))));
    store<u32>(hashes + (k << 2), <u32>((hash * 0x9e3779b97f4a7c15) >> 32));
  }
}

/**
 * Numbers the different keys in order of first appearance. `groups` gets each row's number and `firsts` each number's
 * first row. `table` is `mask + 1` zeroed int32, more than there are rows. Returns how many groups there are.
 */
export function groupSpans(
  starts: usize,
  ends: usize,
  rows: usize,
  count: usize,
  hashes: usize,
  table: usize,
  mask: usize,
  groups: usize,
  firsts: usize,
): i32 {
  let groupCount: usize = 0;
  for (let k: usize = 0; k < count; k++) {
    const row = intAt(rows, k);
    const hash = intAt(hashes, k);
    const start = intAt(starts, row);
    // An entry is one more than a group's number, under the bits of its hash that the slot does not imply.
    let entry: usize = 0;
    for (let slot = hash & mask; ; slot = (slot + 1) & mask) {
      entry = intAt(table, slot);
      if (!entry) {
        store<i32>(firsts + (groupCount << 2), <i32>row);
        entry = (hash & ~mask) | ++groupCount;
        store<i32>(table + (slot << 2), <i32>entry);
        break;
      }
      if ((entry ^ hash) & ~mask) continue;
      if (!inline.always(order(start, intAt(ends, row), intAt(starts, intAt(firsts, (entry & mask) - 1))))) break;
    }
    store<i32>(groups + (row << 2), <i32>(entry & mask) - 1);
  }
  return <i32>groupCount;
}

/**
 * Adds each row's value to its group's sum, while that stays within `most`. Lists in `others` the rows that it could
 * not add, and returns their count.
 */
export function sumGroups(
  values: usize,
  rows: usize,
  count: usize,
  groups: usize,
  most: f64,
  sums: usize,
  others: usize,
): i32 {
  let other = others;
  for (let k: usize = 0; k < count; k++) {
    const row = intAt(rows, k);
    const place = sums + (intAt(groups, row) << 3);
    const value = load<f64>(values + (row << 3));
    if (abs(load<f64>(place)) + abs(value) <= most) store<f64>(place, load<f64>(place) + value);
    else {
      store<i32>(other, <i32>row);
      other += 4;
    }
  }
  return <i32>(other - others) >> 2;
}

/** Puts in `least`, which begins with a row for each group or -1, the first row of each group that has its least key. */
export function leastSpans(starts: usize, ends: usize, rows: usize, count: usize, groups: usize, least: usize): void {
  for (let k: usize = 0; k < count; k++) {
    const row = intAt(rows, k);
    const place = least + (intAt(groups, row) << 2);
    const best = load<i32>(place);
    if (best < 0 || inline.always(order(intAt(starts, row), intAt(ends, row), intAt(starts, best))) < 0)
      store<i32>(place, <i32>row);
  }
}
