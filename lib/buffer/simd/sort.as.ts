// A stable radix sort of keys, eight bytes at a time. An entry is 16 bytes: those eight as a number, then the
// key's row and where the key ends.

import { order, swapped } from './keys.as';
import { intAt } from './vectors.as';

/** A run of no more entries than this is sorted by insertion. */
const FEW = 12;

/** Loads each entry's bytes from `depth` on. Returns whether any key has some. */
function loadWords(first: usize, last: usize, starts: usize, depth: usize): bool {
  let any = 0;
  for (let entry = first; entry < last; entry += 16) {
    const start = intAt(starts, intAt(entry, 2)) + depth;
    const left = min(<i32>(intAt(entry, 3) - start), 8);
    any |= <i32>(left > 0);
    store<u64>(
      entry,
      left > 0 ? inline.always(swapped(load<u64>(start))) & (u64.MAX_VALUE << (<u64>(64 - 8 * left))) : 0,
    );
  }
  return <bool>any;
}

function insertionSort(first: usize, last: usize, starts: usize): void {
  for (let next = first + 16; next < last; next += 16) {
    const word = load<u64>(next);
    if (load<u64>(next - 16) < word) continue;
    const moving = v128.load(next);
    const row = intAt(next, 2);
    const end = intAt(next, 3);
    let place = next;
    for (; place > first; place -= 16) {
      const before = load<u64>(place - 16);
      if (
        before < word ||
        (before === word && order(intAt(starts, row), end, intAt(starts, intAt(place - 16, 2))) >= 0)
      )
        break;
      v128.store(place, v128.load(place - 16));
    }
    v128.store(place, moving);
  }
}

/** Puts the rows in the order of their keys in `sorted`. `work` has 48 bytes for each row, and 256 more. */
export function sortKeys(starts: usize, ends: usize, rows: usize, count: usize, work: usize, sorted: usize): void {
  const spare = count << 4;
  const counts = work + 2 * spare;
  // Runs that are still to be sorted: where each begins and ends, and the depth of its words.
  const bottom = counts + (count << 3) + 64;
  for (let k: usize = 0; k < count; k++) {
    store<i32>(work + (k << 4), <i32>intAt(rows, k), 8);
    store<i32>(work + (k << 4), <i32>intAt(ends, intAt(rows, k)), 12);
  }
  loadWords(work, work + spare, starts, 0);
  v128.store(bottom, i32x4(<i32>work, <i32>(work + spare), 0, 0));
  for (let top = bottom + 16; top > bottom;) {
    top -= 16;
    const first = intAt(top, 0);
    const last = intAt(top, 1);
    const depth = intAt(top, 2);
    let low = u64.MAX_VALUE;
    let high: u64 = 0;
    for (let entry = first; entry < last; entry += 16) {
      low = min(low, load<u64>(entry));
      high = max(high, load<u64>(entry));
    }
    if (low >= high) {
      if (loadWords(first, last, starts, depth + 8)) {
        store<i32>(top, <i32>depth + 8, 8);
        top += 16;
      }
      continue;
    }

    // About one bucket for each entry, spread over the words that there are.
    const shift = <u64>max(0, 64 - <i32>clz(high - low) - (32 - <i32>clz<u32>(<u32>(last - first) >> 4)));
    const lastCount = counts + ((<usize>((high - low) >> shift)) << 2);
    memory.fill(counts, 0, lastCount + 4 - counts);
    for (let entry = first; entry < last; entry += 16) {
      const bucket = counts + ((<usize>((load<u64>(entry) - low) >> shift)) << 2);
      store<i32>(bucket, load<i32>(bucket) + 16);
      v128.store(entry + spare, v128.load(entry));
    }
    const crowded = top;
    for (let bucket = counts, place = first; bucket <= lastCount; bucket += 4) {
      const length = intAt(bucket, 0);
      store<i32>(bucket, <i32>place);
      if (length > <usize>(FEW << 4)) {
        v128.store(top, i32x4(<i32>place, <i32>(place + length), <i32>depth, 0));
        top += 16;
      }
      place += length;
    }
    for (let entry = first + spare; entry < last + spare; entry += 16) {
      const bucket = counts + ((<usize>((load<u64>(entry) - low) >> shift)) << 2);
      v128.store(intAt(bucket, 0), v128.load(entry));
      store<i32>(bucket, load<i32>(bucket) + 16);
    }
    let from = first;
    for (let run = crowded; run < top; run += 16) {
      insertionSort(from, intAt(run, 0), starts);
      from = intAt(run, 1);
    }
    insertionSort(from, last, starts);
  }
  for (let k: usize = 0; k < count; k++) store<i32>(sorted + (k << 2), load<i32>(work + (k << 4), 8));
}

/** Flags in `opens` each place in `rows` whose key is not the one before. Stops at the first that is below it, and returns its place or -1. */
export function compareNeighbours(starts: usize, ends: usize, rows: usize, count: usize, opens: usize): i32 {
  store<i8>(opens, 1);
  for (let k: usize = 1; k < count; k++) {
    const row = intAt(rows, k);
    const sign = inline.always(order(intAt(starts, row), intAt(ends, row), intAt(starts, intAt(rows, k - 1))));
    if (sign < 0) return <i32>k;
    store<i8>(opens + k, <i8>(sign > 0));
  }
  return -1;
}

/**
 * Merges the rows before the place `split` with those from it on, each of which are in order. `opens` has what
 * `compareNeighbours` found of each, and `newOpens` gets the same for `sorted`.
 */
export function mergeTwo(
  starts: usize,
  ends: usize,
  rows: usize,
  count: usize,
  split: usize,
  opens: usize,
  sorted: usize,
  newOpens: usize,
): void {
  let a: usize = 0;
  let b = split;
  for (let out: usize = 0; out < count;) {
    const row = intAt(rows, a);
    const sign =
      a === split
        ? 1
        : b === count
          ? -1
          : inline.always(order(intAt(starts, row), intAt(ends, row), intAt(starts, intAt(rows, b))));
    const first = out;
    if (sign <= 0) {
      do {
        store<i32>(sorted + (out << 2), <i32>intAt(rows, a++));
        store<u8>(newOpens + out++, 0);
      } while (a < split && !load<u8>(opens + a));
    }
    if (sign >= 0) {
      do {
        store<i32>(sorted + (out << 2), <i32>intAt(rows, b++));
        store<u8>(newOpens + out++, 0);
      } while (b < count && !load<u8>(opens + b));
    }
    store<u8>(newOpens + first, 1);
  }
}
