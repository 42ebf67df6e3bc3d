// A checkpoint is JSON Lines: a head, then a line for each finished task. The head is renamed into place, and each
// line is one append, so a crash can leave no more than a part of the last, which is dropped.

import {
  appendFileSync,
  closeSync,
  fdatasync,
  fstatSync,
  ftruncateSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
} from 'node:fs';
import { basename, dirname } from 'node:path';
import { promisify } from 'node:util';
import { MillraceError, UsageError } from '../errors.js';
import { fileError, realPath } from '../flow/files.js';
import { temporaryPath } from '../flow/temporary-files.js';
import type { Secrets } from '../secrets.js';
import { type Codec, loadCodec } from './codec.js';
import { type Entry, Finished } from './finished.js';

const FORMAT = 'millrace checkpoint';
const VERSION = 1;

/** Whose checkpoint it is. */
export interface Owner {
  /** A package's name, its file, or failing both its code. */
  package: { name: string } | { file: string } | { code: string };
  params: Record<string, unknown>;
  /** The connections that have been reached, with where each leads. */
  reached(): [name: string, place: string][];
  placeOf(connection: string): string | undefined;
}

interface Head {
  format: string;
  version: number;
  package: Record<string, string>;
  /** A digest of each. */
  params: Record<string, string | undefined>;
}

type Line = Entry | { connection: string; place: string };

export class Checkpoint extends Finished {
  private readonly places = new Map<string, string>();
  private readonly head: Head;
  private fd = -1;
  private path = '';
  private hasEntries = false;
  private flushing: Promise<void> | undefined;
  private unflushed = false;

  private constructor(
    private readonly name: string,
    private readonly owner: Owner,
    codec: Codec,
  ) {
    super(codec);
    const params = Object.entries(owner.params).map(([param, value]) => [param, codec.digest(value)]);
    const whose = 'code' in owner.package ? { code: codec.digest(owner.package.code) } : owner.package;
    this.head = { format: FORMAT, version: VERSION, package: whose, params: Object.fromEntries(params) };
  }

  static async open(name: string, owner: Owner, secrets: Secrets): Promise<Checkpoint> {
    const checkpoint = new Checkpoint(name, owner, await loadCodec(secrets));
    checkpoint.onDisk(() => checkpoint.start());
    return checkpoint;
  }

  /** It is with the system on return, and on the disk soon after. */
  keep(entry: Entry): void {
    if (this.fd < 0) return;
    const reached = this.owner.reached().filter(([name]) => !this.places.has(name));
    const lines: Line[] = [...reached.map(([connection, place]) => ({ connection, place })), entry];
    this.onDisk(() => this.append(lines.map((line) => `${JSON.stringify(line)}\n`).join('')));
    for (const [name, place] of reached) this.places.set(name, place);
    this.hasEntries = this.unflushed = true;
    this.flushing ??= this.flush();
  }

  /** Removes the file, unless it can spare a rerun some work. */
  async close(succeeded: boolean): Promise<void> {
    await this.flushing;
    closeSync(this.fd);
    this.fd = -1;
    if (succeeded || !this.hasEntries) this.onDisk(() => rmSync(this.path, { force: true }));
  }

  /** A part of a line, which a full disk leaves, would spoil the next if space were then freed. */
  private append(text: string): void {
    const { size } = fstatSync(this.fd);
    try {
      appendFileSync(this.fd, text);
    } catch (error) {
      ftruncateSync(this.fd, size);
      throw error;
    }
  }

  private async flush(): Promise<void> {
    while (this.unflushed) {
      this.unflushed = false;
      // Some file systems cannot, and the worst that comes of a lost line is a repeated task.
      await promisify(fdatasync)(this.fd).catch(() => {});
    }
    this.flushing = undefined;
  }

  private onDisk(action: () => void): void {
    try {
      action();
    } catch (cause) {
      throw cause instanceof MillraceError ? cause : fileError('write', `the checkpoint ${this.name}`, cause);
    }
  }

  private start(): void {
    this.path = realPath(this.name);
    const stored = readOrEmpty(this.path);
    const whole = stored.subarray(0, stored.lastIndexOf('\n') + 1);
    if (stored.length > 0) this.restore(whole.toString().split('\n').slice(0, -1));
    if (this.hasEntries) {
      this.fd = openSync(this.path, 'a');
      ftruncateSync(this.fd, whole.length);
      return;
    }
    const temporary = temporaryPath(dirname(this.path), basename(this.path));
    this.fd = openSync(temporary, 'ax', 0o600);
    try {
      appendFileSync(this.fd, `${JSON.stringify(this.head)}\n`, { flush: true });
      renameSync(temporary, this.path);
    } finally {
      rmSync(temporary, { force: true });
    }
  }

  private restore([first, ...lines]: string[]): void {
    const head = parsed<Head>(first);
    if (head?.format !== FORMAT)
      throw new UsageError(`${this.name} is not a checkpoint, and is left as it is. Name another file.`);
    if (head.version !== VERSION)
      throw new UsageError(`The checkpoint ${this.name} was written by a later Millrace. Upgrade this one.`);
    for (const [index, text] of lines.entries()) {
      const line = parsed<Line>(text);
      if (line && 'task' in line) this.add(line);
      else if (line && 'connection' in line) this.places.set(line.connection, line.place);
      else throw this.refusal(`is damaged at line ${index + 2}`, 'Remove that line');
    }
    this.hasEntries = this.entries.size > 0;
    if (this.hasEntries) this.checkOwner(head);
  }

  private checkOwner(stored: Head): void {
    const { package: own, params } = this.head;
    if (JSON.stringify(stored.package) !== JSON.stringify(own)) {
      const whose = stored.package.name ?? stored.package.file ?? 'one with no name, or this one before it was edited';
      throw this.refusal(`is of another package (${whose})`, 'Name another file');
    }
    const changed = Object.keys({ ...stored.params, ...params }).filter((name) => stored.params[name] !== params[name]);
    if (changed.length > 0)
      throw this.refusal(`was made with other parameters (${changed.join(', ')})`, 'Give the same values');
    for (const [name, before] of this.places) {
      if (before !== (this.owner.placeOf(name) ?? before))
        throw this.refusal(`was made with another connection ${name} (${before})`, 'Give the same');
    }
  }

  private refusal(problem: string, remedy: string): UsageError {
    return new UsageError(`The checkpoint ${this.name} ${problem}. ${remedy}, or delete it to start again.`);
  }
}

function readOrEmpty(path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return Buffer.alloc(0);
    throw error;
  }
}

function parsed<T extends object>(line = ''): T | undefined {
  try {
    return Object(JSON.parse(line));
  } catch {
    return undefined;
  }
}
