import { LINGER_MILLISECONDS } from './settings.js';

/** Waits for input on behalf of a part-filled buffer, which must not wait long. */
export class Linger {
  private waiting: Promise<boolean> | undefined;
  private timer: NodeJS.Timeout | undefined;
  private expired = false;
  private wake: ((outcome: 'pause') => void) | undefined;

  /** `ready` resolves to whether there is more input. */
  constructor(private readonly ready: () => Promise<boolean>) {}

  /** Starts the clock if it is not running. Call it when input is put by for a buffer. */
  start(): void {
    this.timer ??= setTimeout(() => {
      this.expired = true;
      this.wake?.('pause');
    }, LINGER_MILLISECONDS);
  }

  /** Stops the clock. Call it when the buffer has left, and at the end. */
  reset(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    this.expired = false;
  }

  /** `pause` says that the time is up, and the buffer should leave as it is. */
  async next(): Promise<'more' | 'end' | 'pause'> {
    if (this.expired) return 'pause';
    this.waiting ??= this.ready();
    const waiting = this.waiting;
    const outcome = await new Promise<boolean | 'pause'>((resolve, reject) => {
      this.wake = resolve;
      waiting.then(resolve, reject);
    });
    if (outcome === 'pause') return outcome;
    this.waiting = undefined;
    return outcome ? 'more' : 'end';
  }
}
