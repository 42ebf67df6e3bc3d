import { aligned } from '../buffer/pack.js';
import { copyBytes } from '../buffer/scratch.js';
import { releaseMemory, reserveMemory } from '../flow/memory.js';
import { settings } from '../flow/settings.js';

const SMALLEST_CHUNK = 64 << 10;
const LARGEST_CHUNK = 64 << 20;
/** What an arena may hold even when others have all the budget, so that it is not reduced to a page at a time. */
const LEAST_SHARE = 16 << 20;

/** Merging what it holds takes memory too. */
const MERGING_BYTES = 48 << 20;

/** Memory from the budget that is filled, emptied and filled again, so that nothing waits for the garbage collector. */
export class Arena {
  private chunks: Buffer[] = [];
  private chunk = 0;
  private at = 0;
  private used = 0;
  private reserved = 0;

  /** A copy of some bytes, or nothing if the budget has no room for them and `overhead` more. */
  keep(bytes: Uint8Array, overhead: number): Buffer | undefined {
    const used = this.used + bytes.length + overhead;
    const wanted = used + Math.ceil(Math.min(used / 3, MERGING_BYTES));
    if (wanted > this.reserved) {
      if (!reserveMemory(wanted - this.reserved, wanted <= Math.min(LEAST_SHARE, settings.memory / 4)))
        return undefined;
      this.reserved = wanted;
    }
    this.used = used;
    for (; this.chunk < this.chunks.length && this.at + bytes.length > this.chunks[this.chunk].length; this.chunk++)
      this.at = 0;
    // What is never written to is never given memory.
    this.chunks[this.chunk] ??= Buffer.allocUnsafeSlow(
      Math.max(bytes.length, Math.min(LARGEST_CHUNK, SMALLEST_CHUNK + 4 * wanted)),
    );
    const copy = this.chunks[this.chunk].subarray(this.at, this.at + bytes.length);
    copyBytes(bytes, copy);
    this.at += aligned(bytes.length);
    return copy;
  }

  /** Forgets the copies, and keeps the memory. */
  empty(): void {
    this.chunk = this.at = this.used = 0;
  }

  close(): void {
    releaseMemory(this.reserved);
    this.empty();
    this.reserved = 0;
    this.chunks = [];
  }
}
