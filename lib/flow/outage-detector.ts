import { type BadRow, BadRowError } from '../errors.js';
import type { CallbackThrows } from './bad-rows.js';

/** One failed call cannot be told from one bad row. */
const MIN_CALL_COUNT = 2;

/** What one step did with one buffer, as far as its users' functions are concerned. */
export interface CallbackResult {
  /** The rows that the step took. */
  taken: number;
  /** By callback, if it was not called for every row taken. */
  callCounts?: Map<string, number>;
  throws?: Map<string, CallbackThrows>;
}

/** Detects a user's function that threw for every row of a whole input, which is an outage and not bad data. */
export class OutageDetector {
  private rowCount = 0;
  private readonly callCounts = new Map<string, number>();
  private readonly throws = new Map<string, CallbackThrows>();

  /** An explicit `onError: 'redirect'` declares that any number of rows may throw. */
  constructor(private readonly onError: string | undefined) {}

  /** Call it in row order. */
  addResult({ taken, callCounts, throws }: CallbackResult): void {
    this.rowCount += taken;
    for (const [callback, count] of callCounts ?? [])
      this.callCounts.set(callback, (this.callCounts.get(callback) ?? 0) + count);
    for (const [callback, { count, lastRow }] of throws ?? [])
      this.throws.set(callback, { count: (this.throws.get(callback)?.count ?? 0) + count, lastRow });
  }

  /** Call it at the end of the input. The error is at the last row, so that any other row's error takes precedence. */
  throwIfOutage(component: string): void {
    if (this.onError === 'redirect') return;
    for (const [callback, { count, lastRow }] of this.throws) {
      if (count >= MIN_CALL_COUNT && count === (this.callCounts.get(callback) ?? this.rowCount))
        throw new BadRowError({ ...lastRow, ...this.describeOutage(lastRow, count), component });
    }
  }

  private describeOutage({ problem }: BadRow, callCount: number) {
    const alternative =
      this.onError === 'ignore' ? 'catch the error in the function' : "set onError: 'redirect' on the component";
    return {
      isProgramError: true,
      problem: `all ${callCount} calls failed, and in the last ${problem}`,
      remedy: `Check the function and the services that it calls. If every row may be bad, ${alternative}.`,
    };
  }
}
