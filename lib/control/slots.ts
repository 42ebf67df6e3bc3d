// MaxConcurrentExecutables. A task lends its own slot to its children, so one child can always run, and only the
// further ones draw on the package's spare slots. That counts just the tasks at work, and cannot deadlock.

import { availableParallelism } from 'node:os';
import { UsageError } from '../errors.js';

export function checkMaxConcurrent(maxConcurrent: number): void {
  if (maxConcurrent === -1 || (Number.isSafeInteger(maxConcurrent) && maxConcurrent > 0)) return;
  throw new UsageError(
    `maxConcurrent cannot be ${String(maxConcurrent)}. Give 1 or more, or -1 for the number of processors plus 2.`,
  );
}

interface Waiter {
  slots: Slots;
  start(): void;
}

interface Spare {
  /** It is below zero when more work has come back from workers than there are slots. */
  count: number;
  /** It was set by the number of processors, so it does not limit work on other machines. */
  isLocal: boolean;
  /** In the order that they asked. */
  waiting: Set<Waiter>;
}

/** The slots of one task's children. */
export class Slots {
  private running = 0;
  private readonly waiting = new Set<Waiter>();

  private constructor(private readonly spare: Spare) {}

  static ofPackage(maxConcurrent: number): Slots {
    const all = maxConcurrent === -1 ? availableParallelism() + 2 : maxConcurrent;
    return new Slots({ count: all - 1, isLocal: maxConcurrent === -1, waiting: new Set() });
  }

  forChild(): Slots {
    return new Slots(this.spare);
  }

  async take(): Promise<void> {
    if (this.running > 0 && this.spare.count <= 0) {
      return new Promise((start) => {
        const waiter = { slots: this, start };
        this.waiting.add(waiter);
        this.spare.waiting.add(waiter);
      });
    }
    if (this.running++ > 0) this.spare.count--;
  }

  release(): void {
    const isParents = --this.running === 0;
    if (isParents) this.start(this.waiting);
    else this.giveBack();
  }

  /** Waits for work that another machine does. */
  async whileElsewhere<T>(work: () => Promise<T>): Promise<T> {
    if (!this.spare.isLocal) return work();
    this.giveBack();
    return work().finally(() => this.spare.count--);
  }

  private giveBack(): void {
    if (this.spare.count < 0 || !this.start(this.spare.waiting)) this.spare.count++;
  }

  private start([next]: Set<Waiter>): boolean {
    if (!next) return false;
    next.slots.waiting.delete(next);
    this.spare.waiting.delete(next);
    next.slots.running++;
    next.start();
    return true;
  }
}
