// Exact numbers one at a time. BigInt is the path for what the column loops cannot hold in a double.

/** Powers of ten as doubles. They are exact up to 10^22; a product with a larger one is past 2^53 or zero. */
export const POWERS_OF_TEN = Float64Array.from({ length: 128 }, (_, power) => Number(`1e${power}`));

const bigPowers: bigint[] = [];

export function powerOfTen(power: number): bigint {
  bigPowers[power] ??= 10n ** BigInt(power);
  return bigPowers[power];
}

/** A number as whole units of its last digit: 12.50 is 1250 at scale 2. */
export interface Decimal {
  units: bigint;
  scale: number;
}

export type Rounding = 'truncate' | 'half-up' | 'half-even' | 'floor' | 'ceiling';

/** Integer division by a divisor that is not zero. `half-up` takes ties away from zero. */
export function divideUnits(dividend: bigint, divisor: bigint, rounding: Rounding): bigint {
  const quotient = dividend / divisor;
  const remainder = dividend % divisor;
  if (remainder === 0n || rounding === 'truncate') return quotient;
  const away = dividend < 0n === divisor < 0n ? 1n : -1n;
  if (rounding === 'floor') return away < 0n ? quotient + away : quotient;
  if (rounding === 'ceiling') return away > 0n ? quotient + away : quotient;
  const excess = 2n * magnitude(remainder) - magnitude(divisor);
  const tieStays = rounding === 'half-even' && quotient % 2n === 0n;
  return excess < 0n || (excess === 0n && tieStays) ? quotient : quotient + away;
}

export function magnitude(units: bigint): bigint {
  return units < 0n ? -units : units;
}

/** The units of a number at another scale. */
export function rescale(units: bigint, from: number, to: number, rounding: Rounding = 'truncate'): bigint {
  return to >= from ? units * powerOfTen(to - from) : divideUnits(units, powerOfTen(from - to), rounding);
}

export function decimalText(units: bigint | number, scale: number): string {
  const text = String(units);
  if (scale === 0) return text;
  const sign = units < 0 ? '-' : '';
  const digits = text.slice(sign.length).padStart(scale + 1, '0');
  return `${sign}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

/** A number as programs write it, with an optional exponent. */
export const NUMBER_PATTERN = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d{1,3}))?$/i;

/** Reads text that matches NUMBER_PATTERN. */
export function parseDecimal(text: string): Decimal | undefined {
  const match = NUMBER_PATTERN.exec(text);
  if (!match) return undefined;
  const [, sign, whole, fraction = '', exponent = '0'] = match;
  const units = BigInt(sign + whole + fraction);
  const scale = fraction.length - Number(exponent);
  return scale < 0 ? { units: units * powerOfTen(-scale), scale: 0 } : { units, scale };
}

/** Drops zeros from the end of the fraction, down to the scale `least`. */
export function withoutTrailingZeros({ units, scale }: Decimal, least = 0): Decimal {
  for (; scale > least && units % 10n === 0n; scale--) units /= 10n;
  return { units, scale };
}
