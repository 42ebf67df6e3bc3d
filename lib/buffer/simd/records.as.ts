// The records of a hash table. Each begins on a cell of eight bytes, and is known by the number of that cell. A slot
// is 0, or a record's number under the top bits of its key's hash. Slots are searched four at a time, from a multiple of four.

import { order } from './keys.as';
import { held, intAt, laneNumbers } from './vectors.as';

const TAG: usize = 0xf8000000;
/** Few enough that what they need stays in the nearest caches. */
const KEYS_AT_ONCE = 512;

/** Lists the first slot of each hash. A short loop that does not branch lets the processor wait for many at once. */
function fetchSlots(hashes: usize, count: usize, slots: usize, mask: usize, list: usize): void {
  for (let at: usize = 0; at < count << 2; at += 4)
    store<i32>(list + at, <i32>intAt(slots, intAt(hashes + at, 0) & mask & ~3));
}

/** The first slot from this one on that is empty or has the bits of a hash that `tags` selects. */
function firstLike(hash: usize, from: usize, slots: usize, mask: usize, tags: v128): usize {
  const wanted = i32x4.splat(<i32>hash);
  let four = (from & mask & ~3) - 4;
  let allowed = 15 << (<i32>from & 3);
  let found: i32;
  do {
    four = (four + 4) & mask;
    const entries = v128.load(slots + (four << 2));
    const unlike = v128.and(v128.xor(entries, wanted), tags);
    found = i32x4.bitmask(i32x4.eq(i32x4.min_u(entries, unlike), i32x4.splat(0))) & allowed;
    allowed = 15;
  } while (!found);
  return four + ctz(found);
}

/** As `fetchSlots` does, reads ahead the records of a list of rows, from the offset `from` to a little past `to`. */
function fetchRecords(list: usize, last: usize, records: usize, from: usize, to: usize): void {
  let sum = 0;
  const end = to + 8;
  for (let at = list; at < last; at += 4) {
    const record = intAt(records, intAt(at, 0)) << 3;
    for (let offset = from; offset < end; offset += 64) sum ^= load<u8>(record + offset);
    sum ^= load<u8>(record + end);
  }
  store<i32>(0, sum);
}

/**
 * Gives each of `count` keys its record or 0, and flags in `isNew` those that have none. A key lies `keyAt` into its record.
 * `list` has room for an int32 for each.
 */
export function findRecords(
  starts: usize,
  ends: usize,
  count: usize,
  hashes: usize,
  slots: usize,
  mask: usize,
  keyAt: usize,
  busyAt: usize,
  busyEnd: usize,
  records: usize,
  isNew: usize,
  list: usize,
): void {
  const tags = held(i32x4.splat(<i32>TAG));
  for (let first: usize = 0; first < count; first += KEYS_AT_ONCE) {
    const some = min<usize>(KEYS_AT_ONCE, count - first);
    fetchSlots(hashes + (first << 2), some, slots, mask, list);
    let last = list;
    for (let row = first; row < first + some; row++) {
      const hash = intAt(hashes, row);
      const record = intAt(slots, inline.always(firstLike(hash, hash & ~3, slots, mask, tags))) & ~TAG;
      store<i32>(records + (row << 2), <i32>record);
      store<u8>(isNew + row, <u8>!record);
      store<i32>(last, <i32>row);
      last += (<usize>(record !== 0)) << 2;
    }
    fetchRecords(list, last, records, busyAt, busyEnd);
    for (let at = list; at < last; at += 4) {
      const row = intAt(at, 0);
      if (!inline.always(order(intAt(starts, row), intAt(ends, row), (intAt(records, row) << 3) + keyAt))) continue;
      // Another key has the same tag.
      let slot = (intAt(hashes, row) & ~3) - 1;
      let record: usize;
      do {
        slot = firstLike(intAt(hashes, row), slot + 1, slots, mask, tags);
        record = intAt(slots, slot) & ~TAG;
      } while (record && order(intAt(starts, row), intAt(ends, row), (record << 3) + keyAt));
      store<i32>(records + (row << 2), <i32>record);
      store<u8>(isNew + row, <u8>!record);
    }
  }
}

/** Gives a slot to each of some records, whose keys have none. `list` has room for an int32 for each. */
export function placeRecords(
  hashes: usize,
  records: usize,
  count: usize,
  slots: usize,
  mask: usize,
  list: usize,
): void {
  for (let first: usize = 0; first < count; first += KEYS_AT_ONCE) {
    const some = min<usize>(KEYS_AT_ONCE, count - first);
    fetchSlots(hashes + (first << 2), some, slots, mask, list);
    for (let k = first; k < first + some; k++) {
      // With all bits selected, only an empty slot is like a hash of 0.
      const slot = inline.always(firstLike(0, intAt(hashes, k) & ~3, slots, mask, i32x4.splat(-1)));
      store<i32>(slots + (slot << 2), <i32>((intAt(hashes, k) & TAG) | intAt(records, k)));
    }
  }
}

/**
 * Begins a record for each row, from the address `out` on, and returns where the last ends. Its NULL flags, from
 * `flagsAt` up to `keyAt`, are cleared, and then come its texts. A text is three int32: its starts, its ends, and where in
 * the record its span goes.
 */
export function beginRecords(
  texts: usize,
  textCount: usize,
  rows: usize,
  count: usize,
  flagsAt: usize,
  keyAt: usize,
  records: usize,
  out: usize,
): usize {
  for (let k: usize = 0; k < count; k++) {
    const row = intAt(rows, k);
    const record = (out + 7) & ~7;
    store<i32>(records + (k << 2), <i32>(record >> 3));
    for (let at = flagsAt; at < keyAt; at += 8) store<u64>(record + at, 0);
    out = record + keyAt;
    for (let text = texts; text < texts + textCount * 12; text += 12) {
      const start = intAt(intAt(text, 0), row);
      const length = intAt(intAt(text, 1), row) - start;
      v128.store(out, v128.load(start));
      for (let done: usize = 16; done < length; done += 16) v128.store(out + done, v128.load(start + done));
      store<i32>(record + intAt(text, 2), <i32>out);
      out += length;
      store<i32>(record + intAt(text, 2), <i32>out, 4);
    }
  }
  return out;
}

/** Lists in `kept` the rows whose key comes before the text at `offset` in their record. Returns their count. */
export function lesserKeys(
  starts: usize,
  ends: usize,
  rows: usize,
  count: usize,
  records: usize,
  offset: usize,
  kept: usize,
): i32 {
  let next = kept;
  for (let first: usize = 0; first < count; first += KEYS_AT_ONCE) {
    const last = min<usize>(first + KEYS_AT_ONCE, count);
    let sum = 0;
    // The part of `kept` that is still free holds where those texts are.
    for (let k = first; k < last; k++)
      store<i32>(kept + (k << 2), load<i32>((intAt(records, intAt(rows, k)) << 3) + offset));
    for (let k = first; k < last; k++) sum ^= load<u8>(intAt(kept, k)) ^ load<u8>(intAt(kept, k), 15);
    store<i32>(0, sum);
    for (let k = first; k < last; k++) {
      const row = intAt(rows, k);
      const sign = inline.always(order(intAt(starts, row), intAt(ends, row), intAt(kept, k)));
      store<i32>(next, <i32>row);
      next += (sign >> 31) & 4;
    }
  }
  return <i32>(next - kept) >> 2;
}

/** Gives records other text for the span at `offset`: over their own if it fits, and else from `out` on. Returns where that ends. */
export function replaceTexts(
  starts: usize,
  ends: usize,
  rows: usize,
  count: usize,
  records: usize,
  offset: usize,
  out: usize,
): usize {
  const lanes = laneNumbers();
  for (let k: usize = 0; k < count; k++) {
    const start = intAt(starts, intAt(rows, k));
    const length = intAt(ends, intAt(rows, k)) - start;
    const span = (intAt(records, k) << 3) + offset;
    let at = intAt(span, 0);
    if (length > intAt(span, 1) - at) {
      at = out;
      out += length;
    }
    for (let done: usize = 0; done < length; done += 16) {
      const within = i8x16.gt_s(i8x16.splat(<i8>min<usize>(length - done, 16)), lanes);
      v128.store(at + done, v128.bitselect(v128.load(start + done), v128.load(at + done), within));
    }
    store<i32>(span, <i32>at);
    store<i32>(span, <i32>(at + length), 4);
  }
  return out;
}

/** Lists the 1, 4 or 8 bytes that records have at an offset. */
export function readCells(width: i32, offset: usize, records: usize, count: usize, values: usize): void {
  if (width === 8)
    for (let k: usize = 0; k < count; k++) store<u64>(values + (k << 3), load<u64>((intAt(records, k) << 3) + offset));
  if (width === 4)
    for (let k: usize = 0; k < count; k++) store<u32>(values + (k << 2), load<u32>((intAt(records, k) << 3) + offset));
  if (width === 1)
    for (let k: usize = 0; k < count; k++) store<u8>(values + k, load<u8>((intAt(records, k) << 3) + offset));
}

/** Puts the values of some rows, of 1 or 8 bytes, at an offset in records. */
export function writeCells(width: i32, values: usize, rows: usize, offset: usize, records: usize, count: usize): void {
  if (width === 8)
    for (let k: usize = 0; k < count; k++)
      store<u64>((intAt(records, k) << 3) + offset, load<u64>(values + (intAt(rows, k) << 3)));
  else
    for (let k: usize = 0; k < count; k++)
      store<u8>((intAt(records, k) << 3) + offset, load<u8>(values + intAt(rows, k)));
}
