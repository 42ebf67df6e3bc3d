/**
 * Writes the UTF-8 of single-byte text, which may be three times as long, and returns where it ended. For each byte
 * the table has four: those of its character, and then how many there are.
 */
export function widen(at: usize, end: usize, table: usize, out: usize): usize {
  while (at < end) {
    const text = v128.load(at);
    v128.store(out, text);
    const ascii = min(<usize>ctz(i8x16.bitmask(text) | 0x10000), end - at);
    at += ascii;
    out += ascii;
    if (ascii === 16) continue;
    for (; at < end && load<i8>(at) < 0; at++) {
      const character = load<u32>(table + ((<usize>load<u8>(at)) << 2));
      store<u32>(out, character);
      out += character >> 24;
    }
  }
  return out;
}

/**
 * The reverse, by a table of a byte for each code point below 65,536. Returns where it ended, or -1 at a character
 * whose byte there is 0. The count of line feeds is left at address 0.
 */
export function narrow(at: usize, end: usize, table: usize, out: usize): i32 {
  let lines = 0;
  while (at < end) {
    const text = v128.load(at);
    v128.store(out, text);
    const ascii = min(<usize>ctz(i8x16.bitmask(text) | 0x10000), end - at);
    lines += popcnt(i8x16.bitmask(i8x16.eq(text, i8x16.splat(10))) & ((1 << (<i32>ascii)) - 1));
    at += ascii;
    out += ascii;
    if (ascii === 16 || at === end) continue;
    const first = <usize>load<u8>(at);
    const two = ((first & 31) << 6) | (<usize>load<u8>(at, 1) & 63);
    const byte = first < 240 ? load<u8>(table + (first < 224 ? two : (two << 6) | (<usize>load<u8>(at, 2) & 63))) : 0;
    if (!byte) return -1;
    store<u8>(out++, byte);
    at += first < 224 ? 2 : 3;
  }
  store<i32>(0, lines);
  return <i32>out;
}
