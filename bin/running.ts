import type { Command } from 'commander';
import { type Chain, configure, planOf, type RunRecord, runFlow } from 'millrace';
import { byteSize, wholeNumber } from './arguments.js';
import type { Display } from './display.js';
import { closeDatabases, destinationAt, isTable, shownLocation } from './locations.js';
import { ReaderLeft } from './output.js';
import { printable } from './terminal.js';
import { addWatchOptions, type WatchOptions, watched } from './watching.js';

export interface SettingOptions {
  threads?: number;
  bufferRows?: number;
  memory?: number;
}

export interface RunningOptions extends SettingOptions, WatchOptions {
  rejects?: string;
  maxRejects?: number;
  dryRun?: boolean;
}

export function addSettingOptions(command: Command): Command {
  return command
    .option('--threads <N>', 'threads to work on (default: one for each processor)', wholeNumber)
    .option('--buffer-rows <N>', 'the most rows in a buffer (default: 65536)', wholeNumber)
    .option('--memory <SIZE>', 'the most rows to hold before they spill to disk (default: up to 768MB)', byteSize)
    .helpOption('-h, --help', 'show this help');
}

export function applySettings({ threads, bufferRows, memory }: SettingOptions): void {
  configure({ threads, bufferRows, memory, useMainThread: true });
}

export function addRunningOptions(command: Command): Command {
  addWatchOptions(command)
    .optionsGroup('Running:')
    .option('--dry-run', 'write nothing; print the plan, and the SQL that would create or alter a table')
    .option('--rejects <FILE>', 'write bad rows to this file or table, and let the run go on')
    .option('--max-rejects <N>', 'fail if more rows than this are rejected', wholeNumber);
  return addSettingOptions(command);
}

/** Runs a command's flow between some locations. `afterwards` may add to what is shown of it. */
export function run(
  chains: readonly Chain[],
  locations: readonly string[],
  options: RunningOptions,
  afterwards?: (record: RunRecord, display: Display) => Promise<void> | void,
): Promise<RunRecord> {
  const { rejects, maxRejects, dryRun } = options;
  const name = locations.map(shownLocation).join(' → ');
  applySettings(options);
  return watched(
    { ...options, quiet: options.quiet || dryRun },
    [...locations, rejects],
    async ({ signal, display, taps }) => {
      const badRows = rejects === undefined ? undefined : destinationAt(rejects, { dryRun });
      const onProgress = display.follow(name);
      const record = await runFlow(chains, { name, signal, rejects: badRows, maxRejects, onProgress, taps }).finally(
        closeDatabases,
      );
      const { rejected } = record;
      if (rejected > 0 && !dryRun)
        display.warn(
          `${rejected} bad row${rejected === 1 ? ' was' : 's were'} written to ${shownLocation(rejects as string)}.`,
        );
      if (record.components.some(({ counts }) => counts.sheetsNotRead))
        display.warn('only the first sheet of the workbook was read. Choose one with --sheet.');
      // As comments, the plan can go to a server with the statements before it.
      const mark = locations.slice(-1).some(isTable) ? '-- ' : '';
      if (dryRun)
        console.log(
          planOf(record)
            .map((line) => mark + printable(line))
            .join('\n'),
        );
      await afterwards?.(record, display);
      return record;
    },
  ).catch((error) => {
    // If the pipe was that of the rejects or of a tap, the destination is missing, and that must be said.
    const isDestination = error?.path === locations.at(-1)?.replace(/#.*/, '');
    throw error?.code === 'EPIPE' && isDestination ? new ReaderLeft() : error;
  });
}
