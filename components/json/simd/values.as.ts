// The grammar of JSON. Each function returns the address after what it read, or 0 with `fault` and `faultAt` set.
// The text must end in a byte below 32, other than white space.

import { Fault, MOST_DEPTH } from './codes';

export const LF: u8 = 10;
export const QUOTE: u8 = 34;
export const COMMA: u8 = 44;
export const COLON: u8 = 58;
export const OPEN_ARRAY: u8 = 91;
export const BACKSLASH: u8 = 92;
export const CLOSE_ARRAY: u8 = 93;
export const OPEN_OBJECT: u8 = 123;
export const CLOSE_OBJECT: u8 = 125;

export let fault: i32 = 0;
export let faultAt: usize = 0;
/** What the last string held: 1 for a comma, 2 for an escape. */
export let stringHolds: i32 = 0;
/** A line feed is white space, except in JSON Lines. */
let feed: u8 = LF;

export function setLines(lines: bool): void {
  feed = lines ? 32 : LF;
}

export function fail(code: i32, at: usize): usize {
  fault = code;
  faultAt = at;
  return 0;
}

export function skipSpace(at: usize): usize {
  for (let byte = load<u8>(at); byte <= 32 && (byte === 32 || byte === feed || byte === 13 || byte === 9);)
    byte = load<u8>(++at);
  return at;
}

/** A bit for each byte that cannot stand in a string as it is. */
export function specialBytes(text: v128): i32 {
  const marks = v128.or(i8x16.eq(text, i8x16.splat(QUOTE)), i8x16.eq(text, i8x16.splat(BACKSLASH)));
  return i8x16.bitmask(v128.or(marks, i8x16.lt_u(text, i8x16.splat(32))));
}

/** The value of four hexadecimal digits, or -1. */
export function hexAt(at: usize): i32 {
  let value = 0;
  for (let end = at + 4; at < end; at++) {
    const digit = <u32>load<u8>(at) - 48;
    const letter = (<u32>load<u8>(at) | 32) - 97;
    if (digit > 9 && letter > 5) return -1;
    value = (value << 4) | (digit <= 9 ? digit : letter + 10);
  }
  return value;
}

/** What a letter after a backslash stands for, or 0. */
export function unescaped(letter: u8): u8 {
  if (letter === QUOTE || letter === BACKSLASH || letter === 47) return letter;
  return letter === 110 ? 10 : letter === 114 ? 13 : letter === 116 ? 9 : letter === 98 ? 8 : letter === 102 ? 12 : 0;
}

function skipEscape(at: usize): usize {
  if (unescaped(load<u8>(at + 1))) return at + 2;
  const unit = load<u8>(at + 1) === 117 ? hexAt(at + 2) : -1;
  if (unit < 0) return fail(Fault.Syntax, at);
  if ((unit & 0xf800) !== 0xd800) return at + 6;
  const isPair = unit < 0xdc00 && load<u16>(at + 6) === 0x755c && (hexAt(at + 8) & 0xfc00) === 0xdc00;
  return isPair ? at + 12 : fail(Fault.HalfCharacter, at);
}

/** From the byte after its opening quote. */
export function skipString(at: usize): usize {
  let holds = 0;
  while (at) {
    const text = v128.load(at);
    const clear = ctz(specialBytes(text) | 0x10000);
    holds |= <i32>(ctz(i8x16.bitmask(i8x16.eq(text, i8x16.splat(COMMA)))) < clear);
    at += clear;
    if (clear === 16) continue;
    if (load<u8>(at) === QUOTE) {
      stringHolds = holds;
      return at + 1;
    }
    holds |= 2;
    at = load<u8>(at) === BACKSLASH ? skipEscape(at) : fail(Fault.Syntax, at);
  }
  return 0;
}

function skipDigits(start: usize): usize {
  let at = start;
  while (<u32>load<u8>(at) - 48 <= 9) at++;
  return at > start ? at : fail(Fault.Syntax, at);
}

/** A number, true, false or null. */
export function skipScalar(at: usize): usize {
  if (load<u8>(at) > 57) {
    const word = load<u32>(at);
    if (word === 0x65757274 || word === 0x6c6c756e) return at + 4;
    return word === 0x736c6166 && load<u8>(at + 4) === 101 ? at + 5 : fail(Fault.Syntax, at);
  }
  if (load<u8>(at) === 45) at++;
  at = load<u8>(at) === 48 ? at + 1 : skipDigits(at);
  if (at && load<u8>(at) === 46) at = skipDigits(at + 1);
  if (at && (load<u8>(at) | 32) === 101)
    at = skipDigits(at + (load<u8>(at + 1) === 43 || load<u8>(at + 1) === 45 ? 2 : 1));
  return at;
}

/** From the end of a key to its value. */
export function skipColon(end: usize): usize {
  const at = skipSpace(end);
  return load<u8>(at) === COLON ? skipSpace(at + 1) : fail(Fault.Syntax, at);
}

export function skipValue(at: usize, depth: i32): usize {
  const first = load<u8>(at);
  if (first === QUOTE) return skipString(at + 1);
  if ((first | 32) !== OPEN_OBJECT) return skipScalar(at);
  if (depth === MOST_DEPTH) return fail(Fault.TooDeep, at);
  at = skipSpace(at + 1);
  if (load<u8>(at) === first + 2) return at + 1;
  while (true) {
    if (first === OPEN_OBJECT) at = load<u8>(at) === QUOTE ? skipString(at + 1) : fail(Fault.Syntax, at);
    if (at && first === OPEN_OBJECT) at = skipColon(at);
    if (at) at = skipValue(at, depth + 1);
    if (!at) return 0;
    at = skipSpace(at);
    if (load<u8>(at) !== COMMA) break;
    at = skipSpace(at + 1);
  }
  return load<u8>(at) === first + 2 ? at + 1 : fail(Fault.Syntax, at);
}

/** Copies up to 15 bytes too many. */
export function copy(at: usize, end: usize, out: usize): usize {
  const last = out + end - at;
  do {
    v128.store(out, v128.load(at));
    at += 16;
    out += 16;
  } while (at < end);
  return last;
}

/** Copies sound JSON without its white space, and with each quote doubled if it is for CSV. */
export function copyCompact(at: usize, end: usize, out: usize, doubled: bool): usize {
  for (let inString = false, escaped = false; at < end; at++) {
    const byte = load<u8>(at);
    store<u16>(out, <u16>byte * 257);
    if (byte > 32 || inString) out += byte === QUOTE && doubled ? 2 : 1;
    if (byte === QUOTE && !escaped) inString = !inString;
    escaped = byte === BACKSLASH && !escaped;
  }
  return out;
}
