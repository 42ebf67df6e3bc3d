/** Lets callers have something one at a time, in the order that they ask. */
export class Turns {
  private last: Promise<void> = Promise.resolve();

  /** Waits for a turn, and returns what ends it. */
  async take(): Promise<() => void> {
    const [before, own] = [this.last, Promise.withResolvers<void>()];
    this.last = own.promise;
    await before;
    return own.resolve;
  }
}
