import type { Command } from 'commander';
import { type ColumnProfile, type Profile, profile, renderProfile } from 'millrace';
import { countText, writeWholeFile } from 'millrace/kernel';
import { addFileOptions } from './formats.js';
import { closeDatabases, endsOf, type LocationOptions, shownLocation } from './locations.js';
import { addSettingOptions, applySettings, type SettingOptions } from './running.js';
import { printTable } from './table.js';
import { printable } from './terminal.js';
import { checkReports, isJson, reportFiles, watched } from './watching.js';

interface Options extends LocationOptions, SettingOptions {
  report?: string[];
  quiet?: boolean;
}

const HEADS = ['column', 'type', 'nulls', 'distinct', 'min', 'max', 'length', 'commonest'];

function rowOf({ name, type, nulls, distinct, min, max, shortest, longest, commonest }: ColumnProfile): string[] {
  const repeated = commonest
    .filter(({ count }) => count > 1)
    .map(({ value, count }) => `${value || '""'} (${countText(count)})`);
  const length = shortest === longest ? String(longest ?? '') : `${shortest}-${longest}`;
  return [
    name,
    type,
    countText(nulls),
    countText(distinct),
    min ?? '',
    max ?? '',
    length,
    repeated.slice(0, 3).join(', '),
  ];
}

/** Adds `millrace profile`. */
export function addProfileCommand(program: Command): void {
  const command = program
    .command('profile')
    .description('say what each column of a source holds, and which could be its keys')
    .argument('<source>', 'a file or a quoted pattern, - for standard input, or a database')
    .option('--report <FILE>', 'also write it as .html, with histograms, or as .json', reportFiles)
    .option('--query <SQL>', 'read a query in place of a #table')
    .option('--quiet', 'show no progress');
  addFileOptions(command, false);
  addSettingOptions(command.optionsGroup('Running:')).action(async (from: string, options: Options) => {
    checkReports(options.report, [from]);
    applySettings(options);
    const name = shownLocation(from);
    let found!: Profile;
    await watched({ quiet: options.quiet }, [], async ({ signal, display }) => {
      found = await profile(endsOf([from], undefined, options).sources, {
        signal,
        onProgress: display.follow(name),
      }).finally(closeDatabases);
      return undefined;
    });
    for (const path of options.report ?? [])
      await writeWholeFile(path, isJson(path) ? JSON.stringify(found, null, 1) : renderProfile(found, name));
    const columns = HEADS.map((head) => ({ head: [head], right: /nulls|distinct|length/.test(head) }));
    await printTable(columns, found.columns.map(rowOf), true);
    const keys = printable(found.keys.map((key) => key.join(' + ')).join(', ')) || 'none';
    console.log(`\n${countText(found.rows)} rows. Candidate keys: ${keys}.`);
  });
}
