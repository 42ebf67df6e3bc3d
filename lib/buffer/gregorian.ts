// The Gregorian calendar in 32-bit integers; day 0 is 0001-01-01. This file is both TypeScript and
// AssemblyScript, so that the SIMD kernel and the rest share it.

// Counting years from March puts the leap day last, where it shifts no other day.
const DAYS_FROM_MARCH_TO_JANUARY = 306;

export function daysInMonth(year: i32, month: i32): i32 {
  if (month !== 2) return 30 + ((month + (month >> 3)) & 1);
  return year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0) ? 29 : 28;
}

export function isDate(year: i32, month: i32, day: i32): boolean {
  // Any part out of range makes this negative. No branch depends on the day, which could not be predicted.
  const outside = (year - 1) | (month - 1) | (12 - month) | (day - 1) | (30 + ((month + (month >> 3)) & 1) - day);
  return outside >= 0 && (((month ^ 2) | ((day - 29) >>> 31)) !== 0 || day <= daysInMonth(year, month));
}

export function dayNumber(year: i32, month: i32, day: i32): i32 {
  const early = (month - 3) >>> 31;
  const marchYear = year - early;
  const century = (marchYear * 5243) >> 19;
  const dayOfYear = ((979 * (month + 12 * early) - 2919) >> 5) + day - 1;
  return ((1461 * marchYear) >> 2) - century + (century >> 2) + dayOfYear - DAYS_FROM_MARCH_TO_JANUARY;
}

/** The date of a day number, packed in one integer for `yearIn`, `monthIn` and `dayIn`. */
export function dateOf(days: i32): i32 {
  const quarterDays = (4 * (days + DAYS_FROM_MARCH_TO_JANUARY) + 3) | 0;
  const century = (quarterDays / 146097) | 0;
  const dayOfCentury = (quarterDays - century * 146097) >> 2;
  const yearOfCentury = ((4 * dayOfCentury + 3) / 1461) | 0;
  const dayOfYear = dayOfCentury - ((1461 * yearOfCentury) >> 2);
  // Within a year, multiplying and shifting divides exactly by the 30.6 days of a month.
  const monthFromMarch = (2141 * dayOfYear + 1305) >> 16;
  const day = dayOfYear - ((979 * monthFromMarch + 18) >> 5) + 1;
  const late = (9 - monthFromMarch) >>> 31;
  return ((100 * century + yearOfCentury + late) << 9) | ((monthFromMarch + 3 - 12 * late) << 5) | day;
}

export function yearIn(date: i32): i32 {
  return date >> 9;
}

export function monthIn(date: i32): i32 {
  return (date >> 5) & 15;
}

export function dayIn(date: i32): i32 {
  return date & 31;
}
