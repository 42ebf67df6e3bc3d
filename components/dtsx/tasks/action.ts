/** A task that has been translated, with the values that its variables have now. */
export interface Action {
  run(signal: AbortSignal): Promise<unknown> | unknown;
  /** Its timeout, if over 0. */
  seconds?: number;
}
