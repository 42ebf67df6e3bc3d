/** Milliseconds on a clock that all threads share. */
export const sharedClock = (): number => performance.timeOrigin + performance.now();
