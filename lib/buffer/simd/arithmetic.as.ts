// Arithmetic on whole numbers held in doubles, two at a time.

import {
  ABSOLUTE,
  ADD,
  AND,
  CEILING,
  COMPARE,
  FLOOR,
  HALF_EVEN,
  HALF_UP,
  MULTIPLY,
  OR,
  REMAINDER,
  TRUNCATE,
  XOR,
} from './operations';
import { held } from './vectors.as';

/** NaN where either is past the limit, which as all bits set is what a comparison gives. */
function beyond(x: v128, y: v128, limit: v128): v128 {
  return v128.not(f64x2.le(f64x2.add(f64x2.abs(x), f64x2.abs(y)), limit));
}

/**
 * `(a * aFactor) operation (b * bFactor)` for all `size` rows: skipping some would cost
 * more than it saves. A result is exact, or else past 2^53 or NaN. Within 2^53 a quotient is never rounded
 * across a whole number, nor onto a half, so the divisions are exact too. Returns whether every result is
 * within `low` and `high`.
 */
export function lanewise(
  operation: i32,
  a: usize,
  aFactor: f64,
  b: usize,
  bFactor: f64,
  out: usize,
  size: usize,
  low: f64,
  high: f64,
): i32 {
  const lows = f64x2.splat(low);
  const highs = f64x2.splat(high);
  let within = i32x4.splat(-1);
  const aFactors = f64x2.splat(aFactor);
  const bFactors = f64x2.splat(bFactor);

  const zero = held(f64x2.splat(0));
  const one = held(f64x2.splat(1));
  const safe = held(f64x2.splat(operation >= AND && operation <= XOR ? 1125899906842624.0 : 9007199254740991.0));
  // Adding this leaves a small whole number, in two's complement, in the low bits.
  const bias = held(f64x2.splat(6755399441055744.0));
  const ifLess = held(f64x2.splat(<f64>(operation & 1)));
  const ifEqual = held(f64x2.splat(<f64>((operation >> 1) & 1)));
  const ifGreater = held(f64x2.splat(<f64>((operation >> 2) & 1)));
  for (let at: usize = 0; at < size << 3; at += 16) {
    const x = f64x2.mul(v128.load(a + at), aFactors);
    const y = f64x2.mul(v128.load(b + at), bFactors);
    let result = x;
    if (operation === ADD) result = v128.or(f64x2.add(x, y), beyond(x, y, safe));
    else if (operation === MULTIPLY) result = f64x2.mul(x, y);
    else if (operation >= COMPARE) {
      // One side is not scaled and so is exact. The other, if it was rounded, is still the larger.
      result = v128.or(
        v128.bitselect(ifLess, v128.bitselect(ifGreater, ifEqual, f64x2.gt(x, y)), f64x2.lt(x, y)),
        v128.or(f64x2.ne(x, x), f64x2.ne(y, y)),
      );
    } else if (operation === ABSOLUTE) result = f64x2.abs(x);
    else if (operation >= AND && operation <= XOR) {
      const p = i64x2.sub(f64x2.add(x, bias), bias);
      const q = i64x2.sub(f64x2.add(y, bias), bias);
      const bits = operation === AND ? v128.and(p, q) : operation === OR ? v128.or(p, q) : v128.xor(p, q);
      result = v128.or(f64x2.sub(i64x2.add(bits, bias), bias), beyond(x, y, safe));
    } else {
      const quotient = f64x2.div(x, y);
      const whole = f64x2.trunc(quotient);
      if (operation === TRUNCATE) result = whole;
      else if (operation === REMAINDER) result = f64x2.sub(x, f64x2.mul(whole, y));
      else if (operation === FLOOR) result = f64x2.floor(quotient);
      else if (operation === CEILING) result = f64x2.ceil(quotient);
      else if (operation === HALF_EVEN) result = f64x2.nearest(quotient);
      else if (operation === HALF_UP) {
        const fraction = f64x2.sub(quotient, whole);
        result = f64x2.add(whole, f64x2.trunc(f64x2.mul(f64x2.add(one, one), fraction)));
      }
    }
    // Adding zero makes a negative zero plain.
    result = f64x2.add(result, zero);
    v128.store(out + at, result);
    within = v128.and(within, v128.and(f64x2.le(lows, result), f64x2.le(result, highs)));
  }
  return <i32>i32x4.all_true(within);
}
