// The tasks that had finished before this run, with their results.

import { MillraceError, quoted } from '../errors.js';
import type { Codec } from './codec.js';

/** A finished task. */
export interface Entry {
  task: readonly string[];
  result?: string;
  /** Why its result is not here. */
  lost?: string;
}

/** Stands for a result that was not kept. Most are never looked at. */
export function missingResult(message: string): object {
  const refuse = () => {
    throw new MillraceError(message);
  };
  return new Proxy(() => {}, {
    get: (_, name) => (name === 'then' ? undefined : refuse()),
    apply: refuse,
    has: refuse,
    ownKeys: refuse,
  });
}

export class Finished {
  protected readonly entries = new Map<string, Entry>();

  constructor(protected readonly codec: Codec) {}

  add(entry: Entry): void {
    this.entries.set(JSON.stringify(entry.task), entry);
  }

  /** What a task gave in an earlier run, if it finished. */
  recall(task: readonly string[]): { result: unknown } | undefined {
    const entry = this.entries.size > 0 && this.entries.get(JSON.stringify(task));
    if (!entry) return undefined;
    const name = quoted(task.join(' > '));
    return {
      result: entry.lost
        ? missingResult(
            `The result of ${name} is not in the checkpoint, as ${entry.lost}. Give that task checkpoint: false.`,
          )
        : this.codec.decode(entry.result),
    };
  }

  /** Those inside a task, with their addresses from there. */
  inside(task: readonly string[]): Entry[] {
    const start = `${JSON.stringify(task).slice(0, -1)},`;
    const found = [];
    for (const [address, entry] of this.entries)
      if (address.startsWith(start)) found.push({ ...entry, task: entry.task.slice(task.length) });
    return found;
  }

  entryFor(task: readonly string[], result: unknown): Entry {
    return { task, ...this.codec.encode(result) };
  }

  /** What stands for a value in the address of a task, if it is plain data. */
  keyFor(value: unknown): string | undefined {
    return this.codec.key(value);
  }
}
