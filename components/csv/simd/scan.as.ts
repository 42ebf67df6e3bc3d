// Finds the borders of fields and records, 64 bytes at a time.

import { anyOf, CR, held, LF, SPACE } from './bytes.as';

/** One bit for each of the 64 bytes that equals `wanted`. */
function bitsOf(a: v128, b: v128, c: v128, d: v128, wanted: v128): u64 {
  const low = <u32>i8x16.bitmask(i8x16.eq(a, wanted)) | ((<u32>i8x16.bitmask(i8x16.eq(b, wanted))) << 16);
  const high = <u32>i8x16.bitmask(i8x16.eq(c, wanted)) | ((<u32>i8x16.bitmask(i8x16.eq(d, wanted))) << 16);
  return <u64>low | ((<u64>high) << 32);
}

/** Each bit becomes the parity of itself and all below it: set from an opening quote up to its closing one. */
function prefixXor(bits: u64): u64 {
  bits ^= bits << 1;
  bits ^= bits << 2;
  bits ^= bits << 4;
  bits ^= bits << 8;
  bits ^= bits << 16;
  return bits ^ (bits << 32);
}

function beginsField(at: usize, start: usize, separator: u8): bool {
  const before = load<u8>(at - 1);
  return <bool>(<i32>(at === start) | <i32>(before === separator) | <i32>(before === LF) | <i32>(before === CR));
}

/** Whether only spaces stand between the start of a field and this byte. */
function followsPadding(at: usize, start: usize, separator: u8): bool {
  while (at > start && load<u8>(at - 1) === SPACE) at--;
  return beginsField(at, start, separator);
}

/** Stores the address of the lowest bit, and returns the other bits. */
function storeLowest(out: usize, at: usize, bits: u64): u64 {
  store<i32>(out, <i32>at + <i32>ctz(bits));
  return bits & (bits - 1);
}

// What a scan has found besides its arrays, which scanner.ts reads afterwards.
export let lastEnd: usize = 0;
export let lastLine: f64 = 0;
export let recordsLeft = 0;
export let afterBadClose: usize = 0;
export let strays = 0;
export let irregular = 0;
export let fieldTotal = 0;

/**
 * Scans from a record's start to `end`, which 64 zero bytes must follow, and returns how many entries it
 * made. An entry is the line after a record, in `lines`, and an int32 in `marks`.
 *
 * Without `fields`, every `every`-th record gets an entry, whose mark is the address after it. With them,
 * each record gets one, whose mark is the count of fields so far; `fields` gets the address of the byte that
 * ends each field, and `quoted` a 1 for each of the `width` columns in which a quote opens.
 */
export function scan(
  start: usize,
  end: usize,
  separator: u8,
  quote: u8,
  padded: bool,
  every: i32,
  marks: usize,
  lines: usize,
  fields: usize,
  width: u32,
  quoted: usize,
): i32 {
  const separators = held(i8x16.splat(separator));
  const quoteMarks = held(i8x16.splat(quote));
  const feedMarks = held(i8x16.splat(LF));
  const returnMarks = held(i8x16.splat(CR));
  const firstLine = load<f64>(lines - 8);
  // Carried from block to block: all ones inside quotes, and 1 if a quote closed on the last byte.
  let inQuotes: u64 = 0;
  let justClosed: u64 = 0;
  let due = every;
  let entries: usize = 0;
  let lineCount = 0;
  let fieldCount = 0;
  let unquoted = fields ? width : 0;
  afterBadClose = strays = irregular = 0;
  store<u64>(32, <u64>start);

  for (let at = start; at < end; at += 64) {
    const a = v128.load(at);
    const b = v128.load(at, 16);
    const c = v128.load(at, 32);
    const d = v128.load(at, 48);
    let lineEnds = bitsOf(a, b, c, d, feedMarks);
    let inside = inQuotes;
    const rare = v128.or(anyOf(a, b, c, d, quoteMarks), anyOf(a, b, c, d, returnMarks));
    if (<u64>v128.any_true(rare) | justClosed) {
      const returns = bitsOf(a, b, c, d, returnMarks);
      const breaks = lineEnds | returns;
      lineEnds |= returns & ~((lineEnds >> 1) | ((<u64>(load<u8>(at, 64) === LF)) << 63));
      let quotes = bitsOf(a, b, c, d, quoteMarks);
      if (quotes | justClosed) {
        const between = bitsOf(a, b, c, d, separators);
        const borders = between | breaks;
        inside ^= prefixXor(quotes);
        // A quote that would open in the middle of a field, such as an inch mark, is only text.
        let mayOpen = justClosed | <u64>beginsField(at, start, separator);
        for (;;) {
          const stray = quotes & inside & ~(((borders | (quotes & ~inside)) << 1) | mayOpen);
          if (!stray) break;
          const first = stray & (0 - stray);
          if (padded && followsPadding(at + <usize>ctz(stray), start, separator)) mayOpen |= first;
          else {
            strays = 1;
            quotes ^= first;
            inside ^= 0 - first;
          }
        }
        const closing = quotes & ~inside;
        const trailing = ((closing << 1) | justClosed) & ~(borders | quotes);
        if (trailing && !afterBadClose) afterBadClose = at + <usize>ctz(trailing);
        inQuotes = <u64>(<i64>inside >> 63);
        justClosed = closing >> 63;
        for (let opening = quotes & inside; opening && unquoted; opening &= opening - 1) {
          const before = (between | lineEnds) & ~inside & (opening ^ (opening - 1));
          const flag = quoted + ((<u32>fieldCount + <u32>popcnt(before)) % width);
          unquoted -= <u32>load<u8>(flag) ^ 1;
          store<u8>(flag, 1);
        }
      }
    }

    let recordEnds = lineEnds & ~inside;
    if (fields) {
      const fieldEnds = (bitsOf(a, b, c, d, separators) & ~inside) | recordEnds;
      // Twelve at a time whether or not there are so many, which saves a branch that cannot be predicted.
      let left = fieldEnds;
      let out = fields + ((<usize>fieldCount) << 2);
      do {
        left = storeLowest(
          out + 12,
          at,
          storeLowest(out + 8, at, storeLowest(out + 4, at, storeLowest(out, at, left))),
        );
        left = storeLowest(
          out + 28,
          at,
          storeLowest(out + 24, at, storeLowest(out + 20, at, storeLowest(out + 16, at, left))),
        );
        left = storeLowest(
          out + 44,
          at,
          storeLowest(out + 40, at, storeLowest(out + 36, at, storeLowest(out + 32, at, left))),
        );
        out += 48;
      } while (left);
      // Likewise one entry is written, and counted only if a record did end.
      do {
        const through = recordEnds ^ (recordEnds - 1);
        store<i32>(marks + (entries << 2), fieldCount + <i32>popcnt(fieldEnds & through));
        store<f64>(lines + (entries << 3), firstLine + <f64>(lineCount + <i32>popcnt(lineEnds & through)));
        entries += <usize>(recordEnds !== 0);
        recordEnds &= ~through;
      } while (recordEnds);
      fieldCount += <i32>popcnt(fieldEnds);
    } else {
      // The last record's end is kept by storing each block's, in a spare place if it has none. That needs no branch.
      const note: usize = 32 + ((<usize>(recordEnds === 0)) << 3);
      store<i32>(note, <i32>at + 64 - <i32>clz(recordEnds));
      store<i32>(note, lineCount + <i32>popcnt(lineEnds << clz(recordEnds)), 4);
      while (<i32>popcnt(recordEnds) >= due) {
        for (; due > 1; due--) recordEnds &= recordEnds - 1;
        const through = recordEnds ^ (recordEnds - 1);
        store<i32>(marks + (entries << 2), <i32>at + <i32>popcnt(through));
        store<f64>(lines + (entries << 3), firstLine + <f64>(lineCount + <i32>popcnt(lineEnds & through)));
        entries++;
        recordEnds &= ~through;
        due = every;
      }
      due -= <i32>popcnt(recordEnds);
    }
    lineCount += <i32>popcnt(lineEnds);
  }
  lastEnd = <usize>load<i32>(32);
  lastLine = firstLine + <f64>load<i32>(36);
  recordsLeft = every - due;
  fieldTotal = fieldCount;
  if (fields) {
    for (let entry: usize = 0; entry < entries; entry++)
      irregular |= load<i32>(marks + (entry << 2)) ^ <i32>(width * <u32>(entry + 1));
  }
  return <i32>entries;
}
