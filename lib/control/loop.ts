import { Readable } from 'node:stream';
import { RowBuffer } from '../buffer/row-buffer.js';
import { MillraceError, messageOf, quoted, UsageError, wholeNumber } from '../errors.js';
import { callingScope, type Scope } from './scope.js';
import {
  checkTask,
  perform,
  settingFor,
  skip,
  startTask,
  type Task,
  type TaskContext,
  type TaskOptions,
} from './task.js';

/** What a loop goes over. A promise of it is awaited, and a source gives its rows. */
export type Items<Item> = Iterable<Item> | AsyncIterable<Item> | PromiseLike<Iterable<Item>>;

/** Options of `forEach`. `retries`, `backoff` and `timeout` apply to each iteration. */
export interface LoopOptions<Item> extends TaskOptions {
  /** The most iterations at a time, or `true` for as many as there are slots. By default they run in turn. */
  parallel?: boolean | number;
  /** With `false`, every item is tried, and a `LoopError` then names all that failed. */
  stopOnFailure?: boolean;
  /** Names an iteration in events and in a checkpoint. By default, that goes by the item's whole value. */
  key?(item: Item, index: number): string | number | bigint;
}

export type LoopWork<Item, T> = (item: Item, context: TaskContext & { index: number }) => Promise<T> | T;

/** An iteration that failed. */
export interface LoopFailure {
  key: string;
  index: number;
  error: unknown;
}

const MOST_LISTED = 20;

/** The error of a loop that went on after a failure. */
export class LoopError extends MillraceError {
  override name = 'LoopError';

  constructor(
    loop: string,
    /** In the order of their items. */
    readonly failures: readonly LoopFailure[],
    /** One for each item, `undefined` where it failed. */
    readonly results: readonly unknown[],
  ) {
    const listed = failures.slice(0, MOST_LISTED).map(({ key, error }) => `\n  ${key}: ${messageOf(error)}`);
    const more = failures.length > MOST_LISTED ? `\n  and ${failures.length - MOST_LISTED} more` : '';
    super(`${failures.length} of the ${results.length} iterations of ${quoted(loop)} failed:${listed.join('')}${more}`);
  }
}

const isPlain = (value: unknown) => ['string', 'number', 'bigint', 'boolean'].includes(typeof value);

function identify<Item>(
  loop: Scope,
  { key }: LoopOptions<Item>,
  item: Item,
  index: number,
): Omit<Task, 'kind' | 'options'> {
  const { shared, keep, record } = loop.setting;
  if (key) {
    const name = key(item, index);
    if (isPlain(name)) return { name: String(name) };
    throw new UsageError(`The key of item ${index + 1} of ${quoted(record.name)} must be a string or a number.`);
  }
  const name = isPlain(item) ? String(item) : `#${index + 1}`;
  const value = shared.checkpoint?.keyFor(item);
  if (value !== undefined) return { name, key: value, interchangeable: true };
  if (!keep) return { name };
  throw new UsageError(`The items of ${quoted(record.name)} are not plain data, so a checkpoint needs the option key.`);
}

/** The items, which end at once on a signal, even if a feed is idle. */
async function* each<Item>(items: Awaited<Items<Item>>, signal: AbortSignal): AsyncGenerator<Item> {
  if (typeof items === 'string' || !(Symbol.iterator in Object(items) || Symbol.asyncIterator in Object(items)))
    throw new UsageError("forEach takes an array or another iterable. For a pattern, write files('in/*.csv').");
  if (!(Symbol.asyncIterator in items)) return yield* items;
  const iterator = items[Symbol.asyncIterator]();
  let stopWaiting = () => {};
  signal.addEventListener('abort', () => stopWaiting());
  try {
    while (!signal.aborted) {
      const next = await new Promise<IteratorResult<Item>>((resolve, reject) => {
        stopWaiting = () => resolve({ done: true, value: undefined });
        iterator.next().then(resolve, reject);
      });
      if (next.done) return;
      if (next.value instanceof RowBuffer) yield* next.value.toObjects() as Item[];
      else yield next.value;
    }
  } finally {
    if (items instanceof Readable) items.destroy();
    iterator.return?.().catch(() => {});
  }
}

async function iterate<Item, T>(loop: Scope, given: Items<Item>, options: LoopOptions<Item>, work: LoopWork<Item, T>) {
  const { parallel = false, stopOnFailure = true, retries, backoff, timeout } = options;
  const limit = parallel === true ? Number.POSITIVE_INFINITY : parallel || 1;
  const { slots, signal, record, shared } = loop.setting;
  const items = await given;
  const total = Array.isArray(items) ? items.length : undefined;
  const results: T[] = [];
  const failures: LoopFailure[] = [];
  const running = new Set<Promise<void>>();
  const mustStop = () => signal.aborted || (stopOnFailure && failures.length > 0);
  let [done, oneEnded] = [0, Promise.withResolvers<void>()];
  const stopping = new AbortController();
  const stop = () => stopping.abort();
  signal.addEventListener('abort', stop);
  const count = () => loop.emit({ type: 'progress', done: ++done, total, unit: 'iterations' });

  try {
    for await (const item of each<Item>(items, stopping.signal)) {
      const index = results.length++;
      const setting = settingFor(loop, { ...identify(loop, options, item, index), kind: 'iteration', options: {} });
      const skipped = skip<T>(setting, {});
      if (skipped) {
        results[index] = skipped.result;
        count();
        continue;
      }
      await slots.take();
      if (mustStop()) {
        slots.release();
        break;
      }
      const iteration = perform(setting, { retries, backoff, timeout }, (context) => work(item, { ...context, index }))
        .then(
          (result) => {
            results[index] = result;
          },
          (error) => failures.push({ key: setting.record.name, index, error }),
        )
        .then(() => {
          running.delete(iteration);
          slots.release();
          count();
          if (mustStop()) stop();
          oneEnded.resolve();
        });
      running.add(iteration);
      if (running.size >= limit) {
        oneEnded = Promise.withResolvers<void>();
        await oneEnded.promise;
      }
      if (mustStop()) break;
    }
  } finally {
    signal.removeEventListener('abort', stop);
    await Promise.all(running);
  }
  signal.throwIfAborted();
  if (failures.length === 0) return results;
  failures.sort((a, b) => a.index - b.index);
  if (stopOnFailure) throw failures[0].error;
  const error = new LoopError(record.name, failures, results);
  shared.reported.add(error);
  throw error;
}

export function startLoop<Item, T>(
  parent: Scope,
  name: string,
  items: Items<Item>,
  options: LoopOptions<Item>,
  work: LoopWork<Item, T>,
): Promise<T[]> {
  checkTask('forEach', name, options, ['parallel', 'stopOnFailure', 'key']);
  const { parallel = false, disabled, checkpoint, cancellable } = options;
  if (typeof parallel !== 'boolean') wholeNumber('parallel', parallel, 1);
  // It may fail while the loop waits for a slot, or be of no concern if the loop is disabled.
  const awaited = Promise.resolve(items);
  awaited.catch(() => {});
  return startTask(parent, { name, kind: 'loop', options: { disabled, checkpoint, cancellable } }, () =>
    iterate(callingScope() as Scope, awaited as Items<Item>, options, work),
  );
}
