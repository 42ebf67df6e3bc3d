/** A queue from one producer to one consumer. An error waits its turn behind the items put before it. */
export class Channel<T> implements AsyncIterable<T> {
  private items: T[] = [];
  /** How many items the consumer has taken and not yet come back from. */
  private inUse = 0;
  private ending: { error?: unknown; failed: boolean } | undefined;
  private wakeConsumer: (() => void) | undefined;
  private wakeProducer: (() => void) | undefined;
  private room = 0;
  private byteLimit: { maxBytes: number; estimateBytes(item: T): number } | undefined;
  private queuedBytes = 0;
  /** With a byte limit, the approximate total size of the items that have been taken. */
  takenBytes = 0;

  /** Makes the producer also wait while `maxBytes` or more are queued. */
  limitBytes(maxBytes: number, estimateBytes: (item: T) => number): void {
    this.byteLimit = { maxBytes, estimateBytes };
  }

  /** No more items will be taken in. */
  get closed(): boolean {
    return this.ending !== undefined;
  }

  /** Its consumer is waiting for an item. */
  get starved(): boolean {
    return this.wakeConsumer !== undefined;
  }

  /** Adds an item, and calls `resume` once fewer than `capacity` are queued or in use. */
  put(item: T, capacity: number, resume: () => void): void {
    this.enqueue(item);
    this.awaitRoom(capacity, resume);
  }

  /** As `send`, for several items. */
  sendAll(items: readonly T[], capacity: number): Promise<void> {
    for (const item of items) this.enqueue(item);
    return new Promise((resume) => this.awaitRoom(capacity, resume));
  }

  private enqueue(item: T): void {
    if (this.ending) return;
    this.items.push(item);
    if (this.byteLimit) this.queuedBytes += this.byteLimit.estimateBytes(item);
  }

  private awaitRoom(capacity: number, resume: () => void): void {
    this.room = capacity;
    this.wakeProducer = resume;
    this.notify();
  }

  /** As `put`, for a producer that awaits its turn. */
  send(item: T, capacity: number): Promise<void> {
    return new Promise((resume) => this.put(item, capacity, resume));
  }

  end(): void {
    this.ending ??= { failed: false };
    this.notify();
  }

  fail(error: unknown): void {
    this.ending ??= { error, failed: true };
    this.notify();
  }

  /** Drops the items that are waiting and any that come later, and fails at once. */
  cancel(error: unknown): void {
    this.ending = { error, failed: true };
    this.items = [];
    this.notify();
  }

  /** Gives back what was taken, and waits until there is an item (true) or there will be none (false). */
  async ready(): Promise<boolean> {
    this.inUse = 0;
    this.notify();
    while (this.items.length === 0 && !this.ending) {
      await new Promise<void>((resolve) => {
        this.wakeConsumer = resolve;
      });
    }
    if (this.items.length === 0 && this.ending?.failed) throw this.ending.error;
    return this.items.length > 0;
  }

  /** Up to `most` of the items that are waiting. */
  take(most: number): T[] {
    const byteCount = most < this.items.length ? (this.queuedBytes * most) / this.items.length : this.queuedBytes;
    this.queuedBytes -= byteCount;
    this.takenBytes += byteCount;
    const taken = this.items.splice(0, most);
    this.inUse += taken.length;
    return taken;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<T> {
    while (await this.ready()) for (const item of this.take(1)) yield item;
  }

  private notify(): void {
    const { wakeConsumer, wakeProducer } = this;
    if (wakeConsumer && (this.items.length > 0 || this.ending)) {
      this.wakeConsumer = undefined;
      wakeConsumer();
    }
    const isOverByteLimit = this.byteLimit !== undefined && this.queuedBytes >= this.byteLimit.maxBytes;
    if (wakeProducer && (this.ending || (this.items.length + this.inUse < this.room && !isOverByteLimit))) {
      this.wakeProducer = undefined;
      wakeProducer();
    }
  }
}

/** Work that has begun, and how many such may be under way, itself included, before the next begins. */
export interface Started<T> {
  result: Promise<T> | T;
  window: number;
}

/**
 * Starts work ahead of its consumer, and yields the results in order. However it ends, it first waits
 * for the work that is under way.
 */
export async function* inOrder<T>(work: AsyncIterable<Started<T>> | Iterable<Started<T>>): AsyncGenerator<T> {
  const channel = new Channel<Started<T>>();
  const unsettled = new Set<Promise<unknown>>();
  const start = async () => {
    for await (const started of work) {
      if (started.result instanceof Promise) {
        const forget = () => unsettled.delete(settled);
        const settled: Promise<unknown> = started.result.then(forget, forget);
        unsettled.add(settled);
      }
      await channel.send(started, started.window);
      if (channel.closed) return;
    }
  };
  start().then(
    () => channel.end(),
    (error) => channel.fail(error),
  );
  try {
    for await (const started of channel) yield await started.result;
  } finally {
    channel.cancel(undefined);
    await Promise.all(unsettled);
  }
}

/** The items of several iterables as they come. */
export function interleave<T>(iterables: AsyncIterable<T>[]): AsyncIterable<T> {
  const channel = new Channel<T>();
  // A channel has one producer, so they take turns.
  let turn: Promise<void> = Promise.resolve();
  const pump = async (iterable: AsyncIterable<T>) => {
    for await (const item of iterable) {
      turn = turn.then(() => channel.send(item, 1));
      await turn;
      if (channel.closed) return;
    }
  };
  Promise.all(iterables.map(pump)).then(
    () => channel.end(),
    (error) => channel.fail(error),
  );
  return channel;
}
