// What the other files share.

export const LF: u8 = 10;
export const CR: u8 = 13;
export const SPACE: u8 = 32;

/** V8 builds a constant vector anew at each use. One that has been through memory stays in a register. */
export function held(constant: v128): v128 {
  v128.store(0, constant);
  return v128.load(0);
}

export function anyOf(a: v128, b: v128, c: v128, d: v128, wanted: v128): v128 {
  return v128.or(v128.or(i8x16.eq(a, wanted), i8x16.eq(b, wanted)), v128.or(i8x16.eq(c, wanted), i8x16.eq(d, wanted)));
}

/** Whether a span holds any of four bytes. */
export function holds(start: usize, end: usize, a: v128, b: v128, c: v128, d: v128): bool {
  let at = start;
  let clear: usize = 0;
  do {
    const text = v128.load(at);
    clear = <usize>ctz(i8x16.bitmask(anyOf(a, b, c, d, text)) | 0x10000);
    at += clear;
  } while ((clear >> 4) & <usize>(at < end));
  return at < end;
}
