import { Block, BUFFER_BYTES, Channel, copyBytes, LINGER_MILLISECONDS, settings } from 'millrace/kernel';
import { COMMA, LF, QUOTE } from './dialect.js';
import type { Records } from './records.js';

/** Most results are small. */
const FIRST_BYTES = 16 << 10;
const SHORT_TEXT = 40;

/** Gathers records into buffers, for a reader that is handed its rows one by one. */
export class RecordWriter {
  readonly records = new Channel<Records>();
  /** Where the next byte goes in what `reserve` returns. */
  at = 0;
  private waiting: PromiseWithResolvers<void> | undefined;
  private block = Block.take(FIRST_BYTES);
  private count = 0;
  private timer: NodeJS.Timeout | undefined;

  /** Set while its reader is behind. It resolves when there is room again. */
  get room(): Promise<void> | undefined {
    return this.waiting?.promise;
  }

  /** Makes room for so many more bytes. */
  reserve(length: number): Buffer {
    if (this.at + length > this.block.bytes.length) {
      const larger = Block.take(Math.max(2 * this.at + length, BUFFER_BYTES + FIRST_BYTES));
      copyBytes(this.block.bytes.subarray(0, this.at), larger.bytes);
      this.block.release();
      this.block = larger;
    }
    return this.block.bytes;
  }

  /** Writes a field that needs no quotes, such as a number. NULL is the empty one. */
  plain(ascii: string): void {
    const bytes = this.reserve(ascii.length + 1);
    let { at } = this;
    for (let index = 0; index < ascii.length; index++) bytes[at++] = ascii.charCodeAt(index);
    bytes[at] = COMMA;
    this.at = at + 1;
  }

  text(text: string): void {
    const bytes = this.reserve(3 * text.length + 3);
    let done = 0;
    if (text.length <= SHORT_TEXT) {
      for (let code = text.charCodeAt(0); code > COMMA ? code < 128 : code === 32; code = text.charCodeAt(++done))
        bytes[this.at + done] = code;
    }
    if (done > 0 && done === text.length) this.at += done;
    else {
      bytes[this.at++] = QUOTE;
      this.at += bytes.write(text.includes('"') ? text.replaceAll('"', '""') : text, this.at);
      bytes[this.at++] = QUOTE;
    }
    bytes[this.at++] = COMMA;
  }

  /** Ends a record, whose last byte so far stands for its line end. */
  endRecord(): void {
    this.block.bytes[this.at - 1] = LF;
    if (++this.count >= settings.bufferRows || this.at >= BUFFER_BYTES) this.flush();
    else this.timer ??= setTimeout(() => this.linger(), LINGER_MILLISECONDS);
  }

  end(): void {
    this.flush();
    this.block.release();
    this.block = new Block(Buffer.alloc(0));
    this.records.end();
  }

  fail(error: unknown): void {
    clearTimeout(this.timer);
    this.records.fail(error);
  }

  private linger(): void {
    this.timer = this.records.starved || this.records.closed ? undefined : this.timer?.refresh();
    if (!this.timer) this.flush();
  }

  private flush(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    if (this.count === 0) return;
    const { block, at, count } = this;
    this.block = Block.take(2 * at > BUFFER_BYTES ? BUFFER_BYTES + FIRST_BYTES : FIRST_BYTES);
    this.at = this.count = 0;
    this.waiting ??= Promise.withResolvers<void>();
    this.records.put({ bytes: block.bytes.subarray(0, at), count, block }, 3, () => {
      this.waiting?.resolve();
      this.waiting = undefined;
    });
  }
}
