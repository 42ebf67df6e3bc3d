// Time is a day number and the ticks since midnight. A tick is 100 nanoseconds.

export * from './gregorian.js';

export const TICKS_PER_SECOND = 10_000_000;
export const TICKS_PER_MINUTE = 60 * TICKS_PER_SECOND;
export const TICKS_PER_HOUR = 60 * TICKS_PER_MINUTE;
export const TICKS_PER_DAY = 24 * TICKS_PER_HOUR;
/** 9999-12-31. */
export const LAST_DAY = 3_652_058;

/** 0 for Sunday to 6 for Saturday. */
export const weekdayOf = (days: number): number => (days + 1) % 7;
