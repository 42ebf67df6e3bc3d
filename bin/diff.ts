import type { Command } from 'commander';
import { type ComponentRecord, type SortKey, tableDifference } from 'millrace';
import { gathered, names, sortKeys } from './arguments.js';
import { addFileOptions } from './formats.js';
import { endsOf, shownLocation } from './locations.js';
import { addRunningOptions, type RunningOptions, run } from './running.js';

interface DiffOptions extends RunningOptions {
  key: SortKey[];
  compare?: string[];
  preferNew?: string[];
  preferOld?: string[];
  sorted?: boolean;
  ignoreCase?: boolean;
  ignoreTrailingBlanks?: boolean;
  changeColumn: string;
}

const EXAMPLES = `
Examples:
  What changed between two exports:
    millrace diff monday.csv tuesday.csv changes.csv --key customer_id

  Stream two large files that are in key order, and pass over a column that always changes:
    millrace diff old.csv new.csv - --key region,id --sorted --prefer-new exported_at

The rows come in key order. A new or updated row has its new values, and a deleted row its old ones.
Columns with no declared type are compared as text.`;

/** Adds `millrace diff`. */
export function addDiffCommand(program: Command): void {
  const command = program
    .command('diff')
    .description('write the rows that are new, deleted or updated between two sources')
    .argument('<old>', 'a file, - for standard input, or a table such as file.db#customers')
    .argument('<new>', 'likewise')
    .argument('<destination>', 'a file, - for standard output, or a table')
    .optionsGroup('Comparing:')
    .requiredOption('--key <A,B>', 'the columns that identify a row', gathered(sortKeys))
    .option('--sorted', 'both are in key order: stream them, and check that')
    .option('--compare <A,B>', 'compare just these columns (default: all that both have)', gathered(names))
    .option('--prefer-new <A,B>', 'do not compare these columns', gathered(names))
    .option('--prefer-old <A,B>', 'do not compare these columns, and give their old values', gathered(names))
    .option('--ignore-case', 'letters match whatever their case')
    .option('--ignore-trailing-blanks', 'spaces at the end of a value do not count')
    .option('--change-column <NAME>', 'the name of the first column', 'change');
  addFileOptions(command);
  addRunningOptions(command)
    .addHelpText('after', EXAMPLES)
    .action(async (older: string, newer: string, to: string, options: DiffOptions) => {
      const { sources, destination } = endsOf([older, newer], to, { ...options, key: undefined });
      const { key, compare, preferNew, preferOld, sorted, ignoreCase, ignoreTrailingBlanks, changeColumn } = options;
      const unmatched: string[] = [];
      const onUnmatched = (input: string, columns: readonly string[]) =>
        unmatched.push(
          `not compared, as only ${shownLocation(input === 'old' ? older : newer)} has them: ${columns.join(', ')}.`,
        );
      const difference = tableDifference({
        key,
        compare,
        preferNew,
        preferOld,
        sorted,
        ignoreCase,
        ignoreTrailingBlanks,
        changeColumn,
        onUnmatched,
      });
      const chains = [
        [sources[0], difference.input('old')],
        [sources[1], difference.input('new')],
        [difference, destination(to)],
      ];
      await run(chains, [older, newer, to], options, ({ components }, display) => {
        for (const message of unmatched) display.warn(message);
        if (components.some(({ kind, counts }) => kind !== 'tableDifference' && counts.rejected > 0))
          display.warn(
            'a row that could not be read is missing from its source, so its key may show as deleted or new.',
          );
        const { counts, outputs } = components.find(({ kind }) => kind === 'tableDifference') as ComponentRecord;
        const changes = {
          new: counts.new ?? 0,
          deleted: counts.deleted ?? 0,
          updated: counts.updated ?? 0,
          unchanged: outputs.unchanged,
        };
        display.sumUp(
          Object.entries(changes)
            .map(([change, count]) => `${count} ${change}`)
            .join(', '),
          changes,
        );
      });
    });
}
