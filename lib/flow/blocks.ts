// Memory that carries bytes between threads. A block is reused only when all its holders have released it. A holder
// that cannot prove that all access has ended does not release it, and the garbage collector frees it instead.

import { allocateSharedMemory } from './shared-memory.js';

const SMALLEST = 4096;
const IDLE_MILLISECONDS = 2000;

/** Memory that waits to be reused. Once none has come back for a while, it is left to the garbage collector. */
export class IdlePool<T> {
  readonly items: T[] = [];
  private forgetting: NodeJS.Timeout | undefined;

  constructor(private readonly onEvict: (item: T) => void = () => {}) {}

  put(item: T, place = this.items.length): void {
    this.items.splice(place, 0, item);
    if (this.forgetting) this.forgetting.refresh();
    else this.forgetting = setTimeout(() => this.evictAll(), IDLE_MILLISECONDS).unref();
  }

  private evictAll(): void {
    for (const item of this.items.splice(0)) this.onEvict(item);
  }
}

const pool = new IdlePool<Buffer>();
/** In order of size. */
const idle = pool.items;

/** The size of the block that holds this many bytes. There are four sizes to each doubling. */
export function blockSize(length: number): number {
  const step = Math.max(SMALLEST, 2 ** (Math.ceil(Math.log2(length)) - 3));
  return step * Math.max(1, Math.ceil(length / step));
}

/** Shared memory with one holder at first. A block that is never released is collected like any garbage. */
export class Block {
  private holders = 1;

  constructor(readonly bytes: Buffer) {}

  /** A block of at least this many bytes, which hold leftovers. */
  static take(length: number): Block {
    const size = blockSize(length);
    const place = idle.findIndex((bytes) => bytes.length >= size);
    if (place < 0 || idle[place].length >= 2 * size) return new Block(Buffer.from(allocateSharedMemory(size)));
    return new Block(idle.splice(place, 1)[0]);
  }

  /** The same for bytes whose length is only a guess. A block that was once outgrown is so not outgrown in every flow. */
  static takeAmple(length: number): Block {
    return Block.take(Math.max(length, idle.at(-1)?.length ?? 0));
  }

  retain(): this {
    this.holders++;
    return this;
  }

  release(): void {
    const size = this.bytes.length;
    if (--this.holders !== 0) return;
    // The last to come back is the first to be taken, as it may still be in the processor's cache.
    pool.put(this.bytes, idle.findLastIndex((bytes) => bytes.length < size) + 1);
  }
}

const queuedBySignal = new WeakMap<AbortSignal, Set<QueuedBlock>>();

function getQueuedBlocks(signal: AbortSignal): Set<QueuedBlock> {
  return queuedBySignal.getOrInsertComputed(signal, () => {
    const queued = new Set<QueuedBlock>();
    signal.addEventListener('abort', () => {
      for (const entry of queued) entry.discard();
    });
    return queued;
  });
}

/**
 * A hold on a block that waits in a channel, a stream's buffer or a promise. Its bytes are reachable only through
 * `claim`, so the hold is safely released when the consumer's `signal` aborts, as it does when any component ends.
 */
export class QueuedBlock {
  constructor(
    private block: Block | undefined,
    private readonly signal: AbortSignal,
  ) {
    if (signal.aborted) this.discard();
    else getQueuedBlocks(signal).add(this);
  }

  /** Transfers the hold to the caller. Throws the abort reason if the hold has been released. */
  claim(): Block {
    const block = this.detach();
    if (!block) throw this.signal.reason ?? new Error('The block has already been claimed or discarded.');
    return block;
  }

  /** Releases the hold, unless it has been claimed. */
  discard(): void {
    this.detach()?.release();
  }

  private detach(): Block | undefined {
    const { block } = this;
    this.block = undefined;
    queuedBySignal.get(this.signal)?.delete(this);
    return block;
  }
}
