// A whole run: what its tasks share, from before the first to after the last.

import { MillraceError } from '../errors.js';
import { ambient, ambientStorage } from '../flow/ambient.js';
import { onStall } from '../flow/patience.js';
import { type TapOptions, Taps } from '../flow/taps.js';
import type { PackageRecord } from '../report/task-record.js';
import type { Secrets } from '../secrets.js';
import type { Checkpoint } from './checkpoint.js';
import type { PackageEvent } from './events.js';
import type { JobRun } from './job-run.js';
import type { Shared } from './scope.js';
import type { JobSender } from './send-job.js';
import type { Slots } from './slots.js';
import { perform, sharedSignal, type TaskWork } from './task.js';

/** The record of a run that succeeded. `result`, what the package returned, is left out of its JSON. */
export type PackageRun<Result> = PackageRecord & { readonly result: Result };

interface Root {
  name: string;
  slots: Slots;
  secrets: Secrets;
  checkpoint?: Checkpoint;
  job?: JobRun;
  sender?: JobSender;
  signal?: AbortSignal;
  taps?: TapOptions;
  onEvent?(event: PackageEvent): void;
}

let runs = 0;

export async function runRoot<Result>(root: Root, work: TaskWork<Result>): Promise<PackageRun<Result>> {
  const { name, slots, secrets, checkpoint, job, sender, onEvent } = root;
  const taps = root.taps && new Taps(root.taps);
  const controller = new AbortController();
  const cancel = (reason: unknown) => controller.abort(reason);
  const signals = [root.signal, ambient()?.signal].filter((signal) => signal !== undefined);
  const passOn = () => cancel(signals.find((signal) => signal.aborted)?.reason);
  const tell = (event: PackageEvent) => {
    try {
      onEvent?.(event);
    } catch (error) {
      cancel(error);
    }
  };
  const shared: Shared = {
    secrets,
    checkpoint: job ?? checkpoint,
    job,
    send: sender?.send.bind(sender),
    taps,
    reported: new Set(),
    onEvent: onEvent && tell,
  };
  const record: PackageRecord = {
    version: 1,
    name,
    kind: 'package',
    status: 'running',
    startedAt: '',
    milliseconds: 0,
  };
  const keep = job?.keep ?? checkpoint?.keep.bind(checkpoint);

  for (const signal of signals) signal.addEventListener('abort', passOn);
  if (signals.some((signal) => signal.aborted)) passOn();
  const stopWatching = onStall(() =>
    cancel(new MillraceError('The run cannot go on: it waits for a promise that nothing will settle.')),
  );
  const thenWarning: TaskWork<Result> = async (context) => {
    const result = await work(context);
    for (const sentence of taps?.unmatched ?? []) context.warn(sentence);
    if (sender?.count === 0 && !checkpoint)
      context.warn('Nothing went to the queue, which takes the packages that runPackage names by their paths.');
    return result;
  };
  runs++;
  try {
    const signal = sharedSignal(controller);
    const result = await perform(
      { shared, record, path: [], address: [], signal, slots, keys: new Map(), keep },
      {},
      thenWarning,
    );
    return Object.defineProperty(record, 'result', { value: result }) as PackageRun<Result>;
  } catch (error) {
    if (error instanceof Error) Reflect.defineProperty(error, 'run', { value: record, configurable: true });
    throw error;
  } finally {
    stopWatching();
    for (const signal of signals) signal.removeEventListener('abort', passOn);
    await checkpoint?.close(record.status === 'succeeded');
    // While it is on, every promise of the process is slower.
    if (--runs === 0 && !controller.signal.aborted) ambientStorage.disable();
  }
}
