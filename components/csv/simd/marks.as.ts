// Swaps the marks of another dialect for those of plain CSV. It judges nothing: the scanner reads what it writes.

import { anyOf, CR, held, LF, SPACE } from './bytes.as';

const QUOTE: u8 = 34;
const COMMA: u8 = 44;
const TAB: u8 = 9;
/** Stands for a byte after a closing quote that plain CSV would take for a mark. */
const STRAY: u8 = 63;

/** The marks are a table of these, each a start and a length, which is 0 for one that the dialect lacks. */
const DELIMITER: usize = 0;
const OPENER: usize = 8;
const ESCAPE: usize = 16;
const COMMENT: usize = 24;
const LINE_END: usize = 32;

/** Where the last whole record ended. */
export let swappedEnd: usize = 0;
/** The most fields of any record so far. */
export let widest: i32 = 0;

/** The length of a mark if it stands at a place, else 0. */
function lengthAt(at: usize, end: usize, mark: usize): usize {
  const start = <usize>load<i32>(mark);
  const length = <usize>load<i32>(mark, 4);
  if (at + length > end) return 0;
  for (let k: usize = 0; k < length; k++) if (load<u8>(at + k) !== load<u8>(start + k)) return 0;
  return length;
}

function lineEndAt(at: usize, end: usize, marks: usize): usize {
  if (load<i32>(marks + LINE_END, 4)) return lengthAt(at, end, marks + LINE_END);
  const byte = load<u8>(at);
  return byte === CR && at + 1 < end && load<u8>(at + 1) === LF ? 2 : <usize>(byte === LF || byte === CR);
}

function firstByte(mark: usize): v128 {
  return held(i8x16.splat(load<i32>(mark, 4) ? load<u8>(<usize>load<i32>(mark)) : QUOTE));
}

/** Writes a byte of a value that stands in quotes. */
function put(out: usize, byte: u8): usize {
  store<u16>(out, <u16>byte * 257);
  return out + 1 + <usize>(byte === QUOTE);
}

/**
 * Writes the whole records of some bytes at `out`, which has room for four times as many, and returns where they end.
 * Unless they are `final`, the last needs a line end. `width` is `widest` so far.
 */
export function swapMarks(at: usize, end: usize, marks: usize, trim: bool, final: bool, width: i32, out: usize): usize {
  const delimiters = firstByte(marks + DELIMITER);
  const openers = firstByte(marks + OPENER);
  const escapes = firstByte(marks + ESCAPE);
  const lineEnds = firstByte(marks + LINE_END);
  const quotes = held(i8x16.splat(QUOTE));
  const commas = held(i8x16.splat(COMMA));
  const feeds = held(i8x16.splat(LF));
  const returns = held(i8x16.splat(CR));
  let whole = out;
  swappedEnd = at;
  while (at < end) {
    let lineEnd: usize = 0;
    let fields = 0;
    const isComment = lengthAt(at, end, marks + COMMENT) > 0;
    while (isComment && at < end && !lineEndAt(at, end, marks)) at++;
    if (isComment && at < end) lineEnd = lineEndAt(at, end, marks);
    const record = out;

    while (!isComment) {
      fields++;
      while (
        trim &&
        at < end &&
        (load<u8>(at) === SPACE || load<u8>(at) === TAB) &&
        !lengthAt(at, end, marks + DELIMITER)
      )
        at++;
      const field = out;
      const opener = inline.always(lengthAt(at, end, marks + OPENER));
      if (opener) store<u8>(out++, QUOTE);
      for (at += opener; opener && at < end;) {
        const text = v128.load(at);
        v128.store(out, text);
        const clear = min(<usize>ctz(i8x16.bitmask(anyOf(openers, escapes, quotes, quotes, text)) | 0x10000), end - at);
        at += clear;
        out += clear;
        if (clear === 16 || at === end) continue;
        const closer = lengthAt(at, end, marks + OPENER);
        if (closer && !lengthAt(at + closer, end, marks + OPENER)) {
          store<u8>(out++, QUOTE);
          at += closer;
          break;
        }
        at += closer ? closer : lengthAt(at, end, marks + ESCAPE);
        for (let left = max<usize>(1, lengthAt(at, end, marks + OPENER)); left > 0 && at < end; left--)
          out = put(out, load<u8>(at++));
      }

      // The value if it has no quotes, or else whatever follows them, which the scanner will refuse.
      let delimiter: usize = 0;
      let isWrapped = false;
      while (at < end) {
        const text = v128.load(at);
        v128.store(out, text);
        const own = v128.or(i8x16.eq(text, delimiters), i8x16.eq(text, lineEnds));
        const clear = min(
          <usize>ctz(i8x16.bitmask(v128.or(own, anyOf(commas, quotes, feeds, returns, text))) | 0x10000),
          end - at,
        );
        at += clear;
        out += clear;
        if (clear === 16 || at === end) continue;
        lineEnd = inline.always(lineEndAt(at, end, marks));
        delimiter = lineEnd ? 0 : inline.always(lengthAt(at, end, marks + DELIMITER));
        if (lineEnd | delimiter) break;
        const byte = load<u8>(at++);
        if (opener) {
          store<u8>(out++, STRAY);
          continue;
        }
        if (!isWrapped && (byte === COMMA || byte === QUOTE || byte === LF || byte === CR)) {
          memory.copy(field + 1, field, out++ - field);
          store<u8>(field, QUOTE);
          isWrapped = true;
        }
        out = put(out, byte);
      }
      if (isWrapped) store<u8>(out++, QUOTE);
      if (!delimiter) break;
      store<u8>(out++, COMMA);
      at += delimiter;
    }

    at += lineEnd;
    // A CR may be the first half of a line end.
    if (!final && (!lineEnd || (at === end && load<u8>(at - 1) === CR && !load<i32>(marks + LINE_END, 4)))) break;
    if (out > record) width = max(width, fields);
    // A comment leaves a blank line, so that later ones keep their numbers. In a single column that would be a NULL.
    if (!isComment || width !== 1) store<u8>(out++, LF);
    whole = out;
    swappedEnd = at;
  }
  widest = width;
  return whole;
}
