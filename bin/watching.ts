// The options that show a run: its display, its reports and its taps.

import { accessSync, constants, existsSync, readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import type { Command } from 'commander';
import { InvalidArgumentError } from 'commander';
import { MillraceError, type PackageRecord, type RunRecord, renderReport, type TapOptions, UsageError } from 'millrace';
import { messageOf, writeWholeFile } from 'millrace/kernel';
import { assignments } from './arguments.js';
import { Display, type DisplayOptions } from './display.js';
import { destinationAt } from './locations.js';
import { untilInterrupted } from './signals.js';

export interface WatchOptions extends DisplayOptions {
  report?: string[];
  tap?: [string, string][];
}

type AnyRecord = RunRecord | PackageRecord;

function logKind(text: string): string {
  if (['live', 'plain', 'json'].includes(text)) return text;
  throw new InvalidArgumentError('It must be live, plain or json.');
}

export function reportFiles(text: string, earlier: string[] = []): string[] {
  if (/\.(?:html?|json)$/i.test(text)) return [...earlier, text];
  throw new InvalidArgumentError('It must end in .html or .json.');
}

export function addWatchOptions(command: Command): Command {
  return command
    .optionsGroup('Watching:')
    .option('--report <FILE>', 'write a report (.html) or the record (.json) of the run, even if it fails', reportFiles)
    .option(
      '--tap <EDGE=FILE>',
      'copy the rows that leave a component, or COMPONENT.OUTPUT, to a file',
      assignments('EDGE=FILE'),
    )
    .option('--log <KIND>', 'live (the default on a terminal), plain or json', logKind)
    .option('--quiet', 'print only warnings and errors');
}

/** Refuses, before the run, a report that could not be written or that would replace its data. */
export function checkReports(paths: readonly string[] = [], others: readonly (string | undefined)[]): void {
  for (const path of paths) {
    if (others.some((other) => other && resolve(other.replace(/#.*/, '')) === resolve(path)))
      throw new UsageError(`The report needs a file of its own, but ${path} is used twice. Name another.`);
    try {
      accessSync(existsSync(path) ? path : dirname(path), constants.W_OK);
    } catch {
      throw new UsageError(`Cannot write the report ${path}. Check its folder.`);
    }
  }
}

export const isJson = (path: string): boolean => /\.json$/i.test(path);

async function writeReports(record: AnyRecord, paths: readonly string[]): Promise<void> {
  for (const path of paths) await writeWholeFile(path, await renderReport(record, isJson(path) ? 'json' : 'html'));
}

/** An edge that several flows have, as in a loop, goes to `rows.csv`, `rows.2.csv` and so on. */
function tapsOf({ tap = [] }: WatchOptions): TapOptions | undefined {
  const numbered = (path: string, turn: number) =>
    turn === 1 || path === '-' ? path : path.replace(/(?:\.\w+(?:\.gz)?)?$/, `.${turn}$&`);
  const taps = tap.map(([edge, path]) => [edge, (turn: number) => destinationAt(numbered(path, turn), {})]);
  return taps.length > 0 ? Object.fromEntries(taps) : undefined;
}

export interface Watch {
  signal: AbortSignal;
  display: Display;
  taps?: TapOptions;
}

/** Runs work that Ctrl-C cancels. However it ends, its display is closed and its reports are written. */
export function watched<Result extends AnyRecord | undefined>(
  options: WatchOptions & { runsUserCode?: boolean },
  files: readonly (string | undefined)[],
  work: (watch: Watch) => Promise<Result>,
): Promise<Result> {
  const { report = [], tap = [] } = options;
  checkReports(report, [...files, ...tap.map(([, path]) => path)]);
  const display = new Display(options);
  return untilInterrupted(async (signal) => {
    let record: AnyRecord | undefined;
    try {
      record = await work({ signal, display, taps: tapsOf(options) });
      return record as Result;
    } catch (error) {
      record = (error as { run?: AnyRecord })?.run;
      throw error;
    } finally {
      display.close(record);
      // The run's own outcome must not be hidden, as a script would then repeat a load that was committed.
      if (record)
        await writeReports(record, report).catch((error) =>
          display.warn(`The report was not written: ${messageOf(error)}`),
        );
    }
  }, options.runsUserCode);
}

/** Adds `millrace report`. */
export function addReportCommand(program: Command): void {
  program
    .command('report')
    .description('make the HTML report of a run from its record')
    .argument('<record>', 'a .json file that --report wrote')
    .argument('<report>', 'the .html file to write', reportFiles)
    .action(async (from: string, to: string[]) => {
      checkReports(to, [from]);
      let record: AnyRecord;
      try {
        record = JSON.parse(readFileSync(from, 'utf8'));
      } catch (error) {
        throw new MillraceError(`Cannot read the record ${from}: ${messageOf(error)}`);
      }
      await writeReports(record, to);
    });
}
