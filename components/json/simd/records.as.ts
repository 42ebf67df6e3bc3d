// Writes JSON records as CSV.
//
// A key is five words: its parent (the number of the key of the object that it is in, or -1), the address and length
// of its text with the closing quote, its column, and whether an object there is flattened.
// A column is six: the kind, span and `stringHolds` of its value in this record, all its kinds so far, and the
// address of its first value. Column 0 takes a record that is not an object.

import { Fault, Kind } from './codes';
import {
  BACKSLASH,
  CLOSE_OBJECT,
  COMMA,
  copy,
  copyCompact,
  fail,
  hexAt,
  LF,
  OPEN_OBJECT,
  QUOTE,
  setLines,
  skipColon,
  skipScalar,
  skipSpace,
  skipString,
  skipValue,
  stringHolds,
  unescaped,
} from './values.as';

const KEY_BYTES: usize = 20;
const COLUMN_BYTES: usize = 24;

/** Where the last call stopped, the lines that it passed, and the rows that it wrote. */
export let cursor: usize = 0;
export let linesPassed: i32 = 0;
export let rowsWritten: i32 = 0;
/** The parent of a new key, and the end of its text. */
export let newParent: i32 = 0;
export let newEnd: usize = 0;

let keys: usize = 0;
let keyCount: i32 = 0;
let columns: usize = 0;
let width: usize = 0;

export function setTables(keyTable: usize, count: i32, columnTable: usize, columnCount: usize): void {
  keys = keyTable;
  keyCount = count;
  columns = columnTable;
  width = columnCount;
}

function startsWith(at: usize, text: usize, length: i32): bool {
  while (true) {
    const same = ctz(~i8x16.bitmask(i8x16.eq(v128.load(at), v128.load(text))));
    if (same >= length) return true;
    if (same < 16) return false;
    at += 16;
    text += 16;
    length -= 16;
  }
}

/** Keys mostly come in the same order, so the search begins after the last. */
function findKey(at: usize, parent: i32, last: i32): i32 {
  for (let tried = 0; tried < keyCount; tried++) {
    if (++last === keyCount) last = 0;
    const key = keys + <usize>last * KEY_BYTES;
    if (load<i32>(key) === parent && startsWith(at, load<usize>(key, 4), load<i32>(key, 8))) return last;
  }
  newParent = parent;
  newEnd = skipString(at);
  if (newEnd) fail(Fault.NewKey, at);
  return -1;
}

function readCell(start: usize, column: usize): usize {
  if (load<i32>(column)) return fail(Fault.RepeatedKey, start);
  const first = load<u8>(start);
  let kind = Kind.Text;
  let end: usize = 0;
  if (first === QUOTE) {
    end = skipString(start + 1);
    store<i32>(column, stringHolds, 12);
  } else if ((first | 32) === OPEN_OBJECT) {
    kind = Kind.Nested;
    end = skipValue(start, 1);
  } else {
    kind = first <= 57 ? Kind.Number : first === 110 ? Kind.Null : Kind.Boolean;
    end = skipScalar(start);
  }
  store<i32>(column, kind);
  store<usize>(column, start, 4);
  store<usize>(column, end, 8);
  return end;
}

function readObject(at: usize, parent: i32): usize {
  at = skipSpace(at + 1);
  if (load<u8>(at) === CLOSE_OBJECT) return at + 1;
  for (let found = parent; ; at = skipSpace(at + 1)) {
    if (load<u8>(at) !== QUOTE) return fail(Fault.Syntax, at);
    found = findKey(at + 1, parent, found);
    if (found < 0) return 0;
    const key = keys + <usize>found * KEY_BYTES;
    at = skipColon(at + 1 + load<usize>(key, 8));
    if (!at) return 0;
    if (load<i32>(key, 16) && load<u8>(at) === OPEN_OBJECT) at = readObject(at, found);
    else at = readCell(at, columns + load<usize>(key, 12) * COLUMN_BYTES);
    if (!at) return 0;
    at = skipSpace(at);
    if (load<u8>(at) !== COMMA) break;
  }
  return load<u8>(at) === CLOSE_OBJECT ? at + 1 : fail(Fault.Syntax, at);
}

function writeCharacter(code: i32, out: usize): usize {
  const following = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  store<u8>(out++, (following ? 0xff80 >> following : 0) | (code >> (6 * following)));
  for (let shift = 6 * following - 6; shift >= 0; shift -= 6) store<u8>(out++, 0x80 | ((code >> shift) & 63));
  if (code === <i32>QUOTE) store<u8>(out++, QUOTE);
  return out;
}

function writeUnescaped(at: usize, end: usize, out: usize): usize {
  while (at < end) {
    if (load<u8>(at) !== BACKSLASH) {
      store<u8>(out++, load<u8>(at++));
      continue;
    }
    let code = <i32>unescaped(load<u8>(at + 1));
    at += code ? 2 : 6;
    if (!code) code = hexAt(at - 4);
    if ((code & 0xf800) === 0xd800) {
      code = 0x10000 + ((code & 1023) << 10) + (hexAt(at + 2) & 1023);
      at += 6;
    }
    out = writeCharacter(code, out);
  }
  return out;
}

function writeRow(out: usize): usize {
  for (let column = columns, last = columns + width * COLUMN_BYTES; column < last; column += COLUMN_BYTES) {
    const kind = load<i32>(column);
    const start = load<usize>(column, 4);
    const end = load<usize>(column, 8);
    if (kind === Kind.Text && (load<i32>(column, 12) !== 0 || end - start === 2)) out = writeUnescaped(start, end, out);
    else if (kind === Kind.Text) out = copy(start + 1, end - 1, out);
    else if (kind === Kind.Nested) {
      store<u8>(out, QUOTE);
      out = copyCompact(start, end, out + 1, true);
      store<u8>(out++, QUOTE);
    } else if (kind > Kind.Null) out = copy(start, end, out);
    store<u8>(out++, COMMA);
    const before = load<i32>(column, 16);
    if (!before) store<usize>(column, start, 20);
    store<i32>(column, before | kind, 16);
    store<i32>(column, 0);
  }
  store<u8>(out - 1, LF);
  return out;
}

function forgetRecord(): void {
  for (let column: usize = 0; column < width; column++) store<i32>(columns + column * COLUMN_BYTES, 0);
}

/**
 * Converts up to `most` records, each followed by a line feed or, in an array, by a comma. It stops at the start of a
 * faulty one. `lines` gets how many lines came before each.
 */
export function convert(at: usize, end: usize, inLines: bool, most: i32, lines: usize, out: usize, limit: usize): i32 {
  setLines(inLines);
  fail(Fault.None, 0);
  forgetRecord();
  let passed = 0;
  let rows = 0;
  while (at < end && rows < most) {
    let next = skipSpace(at);
    if (!inLines || load<u8>(next) !== LF) {
      next = load<u8>(next) === OPEN_OBJECT ? readObject(next, -1) : readCell(next, columns);
      if (next) next = skipSpace(next);
      if (next && load<u8>(next) !== (inLines ? LF : COMMA)) next = fail(Fault.Syntax, next);
      if (!next) break;
      if (out + 2 * (next - at) + 3 * width + 16 > limit) return -1;
      out = writeRow(out);
      store<i32>(lines + 4 * rows++, passed);
    }
    passed++;
    at = next + 1;
  }
  cursor = at;
  linesPassed = passed;
  rowsWritten = rows;
  return <i32>out;
}
