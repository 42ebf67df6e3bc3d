import { held, intAt } from './vectors.as';

/** In each lane, all ones if it is not a dash where `dashes` has one, or else not a hexadecimal digit. */
function strangers(bytes: v128, dashes: v128): v128 {
  const digit = i8x16.le_u(i8x16.sub(bytes, i8x16.splat(48)), i8x16.splat(9));
  const letter = i8x16.le_u(i8x16.sub(v128.or(bytes, i8x16.splat(32)), i8x16.splat(97)), i8x16.splat(5));
  return v128.not(v128.bitselect(i8x16.eq(bytes, i8x16.splat(45)), v128.or(digit, letter), dashes));
}

/**
 * Copies the GUIDs that are plainly written to `out` in lower case, 36 bytes for each. Lists and returns as
 * `readNumbers` does.
 */
export function readGuids(
  starts: usize,
  ends: usize,
  rows: usize,
  count: usize,
  newStarts: usize,
  newEnds: usize,
  out: usize,
  others: usize,
): i32 {
  const firstDashes = held(i8x16(0, 0, 0, 0, 0, 0, 0, 0, -1, 0, 0, 0, 0, -1, 0, 0));
  const secondDashes = held(i8x16(0, 0, -1, 0, 0, 0, 0, -1, 0, 0, 0, 0, 0, 0, 0, 0));
  const lastDashes = held(i8x16(0, 0, 0, -1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0));
  // Digits and dashes have this bit already.
  const lower = held(i8x16.splat(32));
  let common = lower;
  let otherCount = 0;
  for (let k: usize = 0; k < count; k++, out += 36) {
    const row = intAt(rows, k);
    const start = intAt(starts, row);
    const first = v128.load(start);
    const second = v128.load(start, 16);
    const last = v128.load(start, 20);
    const wrong = v128.or(
      v128.or(inline.always(strangers(first, firstDashes)), inline.always(strangers(second, secondDashes))),
      inline.always(strangers(last, lastDashes)),
    );
    if (intAt(ends, row) - start !== 36 || v128.any_true(wrong)) {
      store<i32>(others + (otherCount++ << 2), <i32>row);
      continue;
    }
    common = v128.and(v128.and(common, first), v128.and(second, last));
    v128.store(out, v128.or(first, lower));
    v128.store(out, v128.or(second, lower), 16);
    v128.store(out, v128.or(last, lower), 20);
    store<i32>(newStarts + (row << 2), <i32>out);
    store<i32>(newEnds + (row << 2), <i32>out + 36);
  }
  return (otherCount << 1) | <i32>!i8x16.all_true(common);
}
