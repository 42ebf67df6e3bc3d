import type { TextColumn } from '../buffer/columns/index.js';
import { scratch, simd } from '../buffer/scratch.js';
import { type Selection, unflagged } from '../buffer/selection.js';

/** The rows of a buffer that have equal keys, numbered in order of first appearance. */
export interface Groups {
  /** By row, the number of its group. */
  of: Int32Array;
  /** By group, its first row. */
  firsts: Selection;
}

/** A hash of each key, in the order of the rows. It is the same on every thread. */
export function hashKeys({ starts, ends }: TextColumn, rows: Selection): Int32Array {
  const hashes = scratch.array(Int32Array, rows.length);
  simd.hashSpans(...[starts, ends, rows].map(scratch.addressOf), rows.length, hashes.byteOffset);
  return hashes;
}

/** The size of a hash table for so many keys: a power of two, which they fill no more than half of. */
export function slotsFor(count: number): number {
  return 2 ** Math.ceil(Math.log2(2 * count + 2));
}

/** Groups rows by keys from `encodeKeys`. */
export function groupKeys(keys: TextColumn, rows: Selection): Groups {
  const table = scratch.zeros(Int32Array, slotsFor(rows.length));
  const [of, firsts] = [scratch.array(Int32Array, keys.size), scratch.array(Int32Array, rows.length)];
  const count = simd.groupSpans(
    ...[keys.starts, keys.ends, rows].map(scratch.addressOf),
    rows.length,
    hashKeys(keys, rows).byteOffset,
    table.byteOffset,
    table.length - 1,
    of.byteOffset,
    firsts.byteOffset,
  );
  return { of, firsts: firsts.subarray(0, count) };
}

/** By group, the first row that has its least key, or -1 if all are NULL. */
export function leastOfGroups(keys: TextColumn, selected: Selection, { of, firsts }: Groups): Int32Array {
  const rows = unflagged(selected, keys.nulls);
  const least = scratch.filled(Int32Array, firsts.length, -1);
  simd.leastSpans(
    ...[keys.starts, keys.ends, rows].map(scratch.addressOf),
    rows.length,
    of.byteOffset,
    least.byteOffset,
  );
  return least;
}

/** Adds each row's value to its group's sum, if that stays within `most`. Returns the other rows, such as those of NaN. */
export function addToGroups(
  values: Float64Array,
  rows: Selection,
  of: Int32Array,
  sums: Float64Array,
  most: number,
): Selection {
  const others = scratch.array(Int32Array, rows.length);
  const count = simd.sumGroups(
    scratch.addressOf(values),
    scratch.addressOf(rows),
    rows.length,
    of.byteOffset,
    most,
    sums.byteOffset,
    others.byteOffset,
  );
  return others.subarray(0, count);
}
