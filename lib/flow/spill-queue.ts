import { deserialize, serialize } from 'node:v8';
import { ownCopy, type Parcel } from '../buffer/pack.js';
import { Block } from './blocks.js';
import { releaseMemory, reserveMemory } from './memory.js';
import { SpillFile } from './spill-file.js';

/** Reading and writing in order is cheap, so a queue leaves most of the budget to components that cannot. */
const MOST_HELD_BYTES = 16 << 20;
/** About what an entry costs besides its bytes. */
const ENTRY_BYTES = 512;
const LENGTHS_BYTES = 8;

/** Gives so many bytes to read into. */
type Memory = (length: number) => Buffer;

/** Parcels in order, in memory at first and then on disk. One caller pushes and one shifts, each awaiting its call. */
export class SpillQueue<Meta = unknown> {
  /** How many parcels it holds. */
  length = 0;
  /** How many bytes have gone to disk. */
  spilled = 0;
  private held: { bytes: Uint8Array; meta: Buffer; size: number }[] = [];
  private heldBytes = 0;
  private file: SpillFile | undefined;
  private onDisk = 0;
  private readAt = 0;
  private writeAt = 0;
  private closed = false;

  constructor(private readonly mostHeld = MOST_HELD_BYTES) {}

  /** Takes over the parcel's bytes, which must not change afterwards, unless they are only `lent` for the call. */
  async push(parcel: Parcel<Meta>, lent = false): Promise<void> {
    if (this.closed) return;
    const { bytes } = parcel;
    const meta = serialize(parcel.meta);
    const size = bytes.length + meta.length + ENTRY_BYTES;
    // What is in memory leaves first, so nothing may join it while older parcels are on disk.
    if (this.onDisk === 0 && this.heldBytes + size <= this.mostHeld && reserveMemory(size)) {
      this.held.push({ bytes: lent ? ownCopy(bytes) : bytes, meta, size });
      this.heldBytes += size;
    } else {
      if (this.onDisk++ === 0) this.readAt = this.writeAt = 0;
      this.file ??= new SpillFile();
      const head = Buffer.concat([new Uint8Array(Uint32Array.of(meta.length, bytes.length).buffer), meta]);
      await Promise.all([this.file.write(head, this.writeAt), this.file.write(bytes, this.writeAt + head.length)]);
      this.writeAt += head.length + bytes.length;
      this.spilled += head.length + bytes.length;
    }
    this.length++;
  }

  /** The oldest parcel, if there is one. */
  async shift(memory?: Memory): Promise<Parcel<Meta> | undefined> {
    if (this.length === 0 || this.closed) return undefined;
    this.length--;
    const entry = this.held.shift();
    if (entry) {
      this.heldBytes -= entry.size;
      releaseMemory(entry.size);
      return { bytes: entry.bytes, meta: deserialize(entry.meta) };
    }
    const read = await this.read(this.readAt, memory);
    if (!read) return undefined;
    this.readAt = read.next;
    this.onDisk--;
    return read.parcel;
  }

  /** Its parcels, which it keeps. Nothing may be pushed or shifted meanwhile. */
  async *replay(): AsyncGenerator<Parcel<Meta>> {
    for (const { bytes, meta } of this.held) yield { bytes, meta: deserialize(meta) };
    for (let left = this.onDisk, at = this.readAt; left > 0; left--) {
      const read = await this.read(at);
      if (!read) return;
      at = read.next;
      yield read.parcel;
    }
  }

  private async read(
    at: number,
    memory: Memory = Buffer.allocUnsafeSlow,
  ): Promise<{ parcel: Parcel<Meta>; next: number } | undefined> {
    const file = this.file as SpillFile;
    if (this.closed) return undefined;
    const [metaLength, length] = new Uint32Array((await file.read(Buffer.alloc(LENGTHS_BYTES), at)).buffer);
    if (this.closed) return undefined;
    const metaAt = at + LENGTHS_BYTES;
    const [meta, bytes] = await Promise.all([
      file.read(Buffer.alloc(metaLength), metaAt),
      file.read(memory(length), metaAt + metaLength),
    ]);
    return { parcel: { bytes, meta: deserialize(meta) }, next: metaAt + metaLength + length };
  }

  /** Shifts until it is empty. A parcel's bytes are reused once the next is asked for. */
  async *drain(): AsyncGenerator<Parcel<Meta>> {
    let block: Block | undefined;
    const memory = (length: number) => {
      block?.release();
      block = Block.take(length);
      return block.bytes.subarray(0, length);
    };
    for (let parcel = await this.shift(memory); parcel; parcel = await this.shift(memory)) yield parcel;
    block?.release();
  }

  /** Frees its memory and its file. */
  async close(): Promise<void> {
    if (this.closed) return;
    this.closed = true;
    releaseMemory(this.heldBytes);
    this.held = [];
    this.length = 0;
    await this.file?.close();
  }
}
