import { Block, BUFFER_BYTES, type ByteReader, copyBytes, Linger, SMALL_INPUT_BYTES } from 'millrace/kernel';

/** The bytes that have been read and not yet sent on, in pooled memory that workers can see. */
export class ByteWindow implements Disposable {
  /** The physical line on which the bytes begin. */
  line = 1;
  /** How many bytes came before them. */
  offset = 0;
  ended = false;
  /** Sees the bytes of each read before they are added, and no bytes at the end. It may throw. */
  onRead: ((bytes: Buffer) => void) | undefined;
  private openBlock: Block | undefined = Block.take(BUFFER_BYTES);
  /** How much of the block is used, which may be larger than was asked for. */
  private capacity = BUFFER_BYTES;
  private start = 0;
  private end = 0;
  private readonly linger: Linger;

  constructor(readonly reader: ByteReader) {
    this.linger = new Linger(() => reader.ready());
  }

  /** A generator that reads ahead may resume after its component has ended, when the block belongs to another flow. */
  private get block(): Block {
    if (!this.openBlock) throw new Error(`The input ${this.reader.name} has been closed.`);
    return this.openBlock;
  }

  get bytes(): Buffer {
    return this.block.bytes.subarray(this.start, this.end);
  }

  /** Whether it is not known to be small. */
  get mayBeLarge(): boolean {
    return (this.reader.size ?? Number.POSITIVE_INFINITY) > SMALL_INPUT_BYTES;
  }

  /** Moves past some bytes, which hold so many line ends. */
  skip(length: number, lines: number): void {
    this.start += length;
    this.offset += length;
    this.line += lines;
  }

  /** A hold on the memory of `bytes`, for a task that is to read them. */
  hold(): Block {
    return this.block.retain();
  }

  /** Waits for some more bytes, or the end. */
  async readSome(): Promise<void> {
    this.makeRoom();
    this.ended = !(await this.reader.ready());
    await this.readIntoBlock();
  }

  /** Reads until there is a buffer's worth (true), or until the input ends or pauses. `hurry` says that rows are already waiting. */
  async fill(hurry: boolean): Promise<boolean> {
    const slow = this.reader.size === undefined;
    if (!hurry) this.makeRoom();
    try {
      for (let waiting = hurry; !this.ended && this.end < this.capacity; waiting = true) {
        if (waiting && slow) this.linger.start();
        const next = await this.linger.next();
        if (next === 'pause') return false;
        this.ended = next === 'end';
        await this.readIntoBlock();
      }
      return !this.ended;
    } finally {
      this.linger.reset();
    }
  }

  /** Releases its memory. Any later access throws. */
  [Symbol.dispose](): void {
    this.openBlock?.release();
    this.openBlock = undefined;
  }

  /** The read has its own hold on the block, as the window may be disposed of while the read is pending. */
  private async readIntoBlock(): Promise<void> {
    const block = this.hold();
    try {
      const free = block.bytes.subarray(this.end, this.capacity);
      const length = this.ended ? 0 : await this.reader.read(free);
      this.onRead?.(free.subarray(0, length));
      this.end += length;
    } finally {
      block.release();
    }
  }

  /** Once the block is full, moves the bytes to a new one that they fill no more than half of. */
  private makeRoom(): void {
    if (this.end < this.capacity) return;
    const { bytes, block } = this;
    this.capacity = Math.max(BUFFER_BYTES, 2 * bytes.length);
    this.openBlock = Block.take(this.capacity);
    copyBytes(bytes, this.block.bytes);
    block.release();
    this.start = 0;
    this.end = bytes.length;
  }
}
