import { scratch, simd } from './scratch.js';

/** The rows of a buffer that are in play, as ascending positions in its columns. */
export type Selection = Int32Array;

/** Fills a whole array of scratch memory with 0, 1, 2 and so on. */
export function countUp<T extends Int32Array | Float64Array>(array: T): T {
  simd.countUp(array.byteOffset, array.byteLength, array.BYTES_PER_ELEMENT);
  return array;
}

/** Every row of a buffer of this size. */
export function allRows(size: number): Selection {
  return countUp(scratch.array(Int32Array, size));
}

/** The rows whose flag is 0. With a column's NULL flags, the rows that hold a value. */
export function unflagged(rows: Selection, flags: Uint8Array | undefined): Selection {
  return flags ? without(rows, flags, 1) : rows;
}

/** The rows whose flag is 1. */
export function flagged(rows: Selection, flags: Uint8Array | undefined): Selection {
  return flags ? without(rows, flags, 0) : rows.subarray(0, 0);
}

/** The rows that a kernel lists. It is given the rows, their count, and where to list them. */
function keep(rows: Selection, kernel: (rows: number, count: number, kept: number) => number): Selection {
  const kept = scratch.array(Int32Array, rows.length + 1);
  const count = kernel(scratch.addressOf(rows), rows.length, kept.byteOffset);
  return count === rows.length ? rows : kept.subarray(0, count);
}

function without(rows: Selection, flags: Uint8Array, unwanted: 0 | 1): Selection {
  return keep(rows, (...lists) => simd.keepByFlag(scratch.addressOf(flags), unwanted, ...lists));
}

/** The rows at which a boolean column's values are `wanted`. */
export function rowsWhere(rows: Selection, values: Float64Array, wanted: 0 | 1): Selection {
  return keep(rows, (...lists) => simd.keepByValue(scratch.addressOf(values), wanted, wanted, 1, ...lists));
}

/** The rows whose values are out of a range, or NaN. */
export function rowsOutside(rows: Selection, values: Float64Array, low: number, high: number): Selection {
  return keep(rows, (...lists) => simd.keepByValue(scratch.addressOf(values), low, high, 0, ...lists));
}

/** The rows whose text has a byte from `low` through `high`, or one of up to two others. */
export function rowsHolding(
  text: { starts: Int32Array; ends: Int32Array },
  rows: Selection,
  low: number,
  high: number,
  a = low,
  b = low,
): Selection {
  const spans = [text.starts, text.ends].map(scratch.addressOf);
  return keep(rows, (...lists) => simd.keepByBytes(...spans, low, high, a, b, ...lists));
}

/** Copies the elements at the places `from` to the places `to` of an array in scratch memory. */
export function move<T extends Float64Array | Int32Array | Uint8Array>(
  source: T,
  from: Int32Array,
  target: T,
  to: Int32Array,
): void {
  simd.move(
    source.BYTES_PER_ELEMENT,
    scratch.addressOf(source),
    scratch.addressOf(from),
    target.byteOffset,
    scratch.addressOf(to),
    to.length,
  );
}

/** The elements at some places of an array, in a new one or at the start of `target`. */
export function gatherArray<T extends Float64Array | Int32Array | Uint8Array>(
  source: T,
  from: Int32Array,
  target = scratch.array<T>(source.constructor as never, from.length),
): T {
  simd.gather(
    source.BYTES_PER_ELEMENT,
    scratch.addressOf(source),
    scratch.addressOf(from),
    target.byteOffset,
    from.length,
  );
  return target;
}

/** Flags the given rows and no other. */
export function flagsOf(size: number, rows: Selection): Uint8Array {
  const flags = scratch.zeros(Uint8Array, size);
  move(scratch.filled(Uint8Array, size, 1), rows, flags, rows);
  return flags;
}

/** Flags that are set where either is. It may be one of the two, so it must not be changed. */
export function eitherFlag(a: Uint8Array | undefined, b: Uint8Array | undefined): Uint8Array | undefined {
  if (!a || !b || a === b) return a ?? b;
  const flags = scratch.array(Uint8Array, a.length);
  const [into, first, second] = [flags, a, b].map((array) => {
    // Four at a time. Arrays in scratch memory begin on a whole word, and have room to end on one.
    const address = scratch.addressOf(array);
    return new Int32Array(scratch.bytes.buffer, address, Math.ceil(a.length / 4));
  });
  for (let word = 0; word < into.length; word++) into[word] = first[word] | second[word];
  return flags;
}
