import { closeSync, openSync, readv, unlinkSync, writev } from 'node:fs';
import { tmpdir } from 'node:os';
import { promisify } from 'node:util';
import { fileError } from './files.js';
import { temporaryPath } from './temporary-files.js';

const transfers = { read: promisify(readv), write: promisify(writev) };

/** A temporary file with no name: no one else can open it, and it goes with the process, however that ends. */
export class SpillFile {
  private readonly description = `a spill file in ${tmpdir()} (set TMPDIR to move it)`;
  private readonly fd: number;
  private readonly busy = new Set<Promise<unknown>>();

  constructor() {
    try {
      const path = temporaryPath(tmpdir(), 'millrace-spill');
      this.fd = openSync(path, 'wx+', 0o600);
      unlinkSync(path);
    } catch (cause) {
      throw fileError('write', this.description, cause);
    }
  }

  write(bytes: Uint8Array, position: number): Promise<void> {
    return this.transfer('write', bytes, position);
  }

  async read(bytes: Buffer, position: number): Promise<Buffer> {
    await this.transfer('read', bytes, position);
    return bytes;
  }

  /** Waits for what is under way, as the descriptor's number is soon another file's. */
  async close(): Promise<void> {
    while (this.busy.size > 0) await Promise.allSettled(this.busy);
    closeSync(this.fd);
  }

  private transfer(action: 'read' | 'write', bytes: Uint8Array, position: number): Promise<void> {
    const move = async () => {
      for (let done = 0; done < bytes.length;) {
        const moved = await transfers[action](this.fd, [bytes.subarray(done)], position + done);
        const count = 'bytesRead' in moved ? moved.bytesRead : moved.bytesWritten;
        if (count === 0) throw new Error('it ended early');
        done += count;
      }
    };
    const moving = move()
      .catch((cause) => Promise.reject(fileError(action, this.description, cause)))
      .finally(() => this.busy.delete(moving));
    this.busy.add(moving);
    return moving;
  }
}
