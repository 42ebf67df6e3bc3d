import type { Command } from 'commander';
import { copyGroup, csvDestination, fromRows, runFlow, type TableLog } from 'millrace';
import { wholeNumber } from './arguments.js';
import { addControlOptions, type ControlOptions, runControlled } from './controlling.js';

interface GroupOptions extends ControlOptions {
  metadata?: string;
  parallel?: number;
  stopOnFailure?: boolean;
  retries?: number;
  logTable?: string;
}

const EXAMPLES = `
Example:
  millrace copy-group HR env:HR_DB warehouse.db --checkpoint hr.checkpoint

The tables etl_groups, etl_tables and etl_group_tables say what a group holds.
Each table's start, end, rows and outcome go to standard output, as CSV.`;

async function print(log: readonly TableLog[] = []): Promise<void> {
  if (log.length > 0) await runFlow([[log, fromRows(), csvDestination('-')]]);
}

/** Adds `millrace copy-group`. */
export function addCopyGroupCommand(program: Command): void {
  const command = program
    .command('copy-group')
    .description('copy a named group of tables from one database to another')
    .argument('<group>', 'a group_nm of etl_groups')
    .argument('<source>', 'a URL, a SQLite file, or env:VARIABLE')
    .argument('<destination>', 'likewise')
    .option('--metadata <DATABASE>', 'where the etl_ tables are (default: whichever of the two has them)')
    .option('--parallel <N>', 'the most tables at a time (default: as many as --max-concurrent allows)', wholeNumber)
    .option('--stop-on-failure', 'start no more tables once one has failed')
    .option('--retries <N>', 'try a failed table this many more times', wholeNumber)
    .option('--log-table <TABLE>', 'also append the log to this table of the destination');
  addControlOptions(command)
    .addHelpText('after', EXAMPLES)
    .action(async (group: string, from: string, to: string, options: GroupOptions) => {
      const { metadata, parallel, stopOnFailure, retries, logTable } = options;
      await runControlled(options, (run) =>
        copyGroup(group, { from, to, metadata, parallel, stopOnFailure, retries, logTable, ...run }).then(
          print,
          async (error) => {
            await print(error?.tables);
            throw error;
          },
        ),
      );
    });
}
