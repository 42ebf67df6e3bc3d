// What the commands that run a package share.

import type { Command } from 'commander';
import { InvalidArgumentError } from 'commander';
import { type PackageEvent, type PackageRecord, type PackageRunOptions, UsageError } from 'millrace';
import { addSettingOptions, applySettings, type SettingOptions } from './running.js';
import { addWatchOptions, type WatchOptions, watched } from './watching.js';

export interface ControlOptions extends SettingOptions, WatchOptions {
  checkpoint?: string;
  maxConcurrent?: number;
  queue?: string;
  queueName?: string;
  root?: string;
}

/** A task that ran past its timeout may have left something open, which would keep the process alive. */
const EXIT_MILLISECONDS = 1000;

function maxConcurrent(text: string): number {
  if (!/^(?:-1|[1-9]\d{0,8})$/.test(text)) throw new InvalidArgumentError('Give 1 or more, or -1 for processors + 2.');
  return Number(text);
}

export function addControlOptions(command: Command): Command {
  addWatchOptions(command)
    .optionsGroup('Running:')
    .option('--checkpoint <FILE>', 'note each finished task here, so that a rerun does only what is left')
    .option('--max-concurrent <N>', 'the most tasks at a time (default: -1, for processors + 2)', maxConcurrent)
    .option('--queue <URL>', 'have workers run child packages, through this Redis server: redis://…, or env:VARIABLE')
    .option('--queue-name <NAME>', 'which queue of that server (default: millrace)')
    .option('--root <FOLDER>', "what the workers' root folder is here (default: the working directory)");
  return addSettingOptions(command);
}

/** Runs a package, and shows it. */
export async function runControlled(
  options: ControlOptions,
  run: (options: PackageRunOptions) => Promise<unknown>,
): Promise<void> {
  const { checkpoint, maxConcurrent, queue: url, queueName: name, root } = options;
  if (url === undefined && (name ?? root) !== undefined)
    throw new UsageError('--queue-name and --root go with --queue.');
  const queue = url === undefined ? undefined : { url, name, root };
  applySettings(options);
  // Node would end the process at once, with the other tasks in mid-flight.
  const stray = new AbortController();
  const cancel = (error: unknown) => stray.abort(error);
  process.on('unhandledRejection', cancel);
  await watched({ ...options, runsUserCode: true }, [checkpoint], async ({ signal, display, taps }) => {
    let record: PackageRecord | undefined;
    const onEvent = (event: PackageEvent) => {
      record ??= event.task as PackageRecord;
      display.tell(event);
    };
    await run({ checkpoint, maxConcurrent, onEvent, taps, queue, signal: AbortSignal.any([signal, stray.signal]) });
    return record;
  }).finally(() => {
    process.off('unhandledRejection', cancel);
    const exitOnceWritten = () => process.stdout.write('', () => process.exit());
    setTimeout(exitOnceWritten, EXIT_MILLISECONDS).unref();
  });
}
