import type { Command } from 'commander';
import { limit, type Preview, preview, UsageError } from 'millrace';
import { assignments, gathered, names, partitioning, variablesOf } from './arguments.js';
import { addFileOptions } from './formats.js';
import { endsOf, type LocationOptions, sourceAt } from './locations.js';
import { addRunningOptions, type RunningOptions, run } from './running.js';
import { addStepOptions } from './steps.js';
import { printTable } from './table.js';

interface LoadOptions extends LocationOptions, RunningOptions {
  limit?: unknown;
}

const PREVIEW_ROWS = 20;

const EXAMPLES = `
Examples:
  Look at a file:
    millrace load orders.csv

  Drop some rows and add an exact amount:
    millrace load orders.csv out.csv --where 'status != "cancelled"' --derive 'gross=quantity * unit_price'

  Check types, and show the first rows:
    millrace load orders.csv - --type quantity=int32 --type 'unit_price=decimal(9,2)' --limit 5

  Set bad rows aside, and load the rest:
    millrace load orders.csv out.csv --type quantity=int32 --rejects bad.csv --max-rejects 100

  Add a column from another file, total by it, and sort:
    millrace load orders.csv - --lookup customers.csv --on customer_id --take segment \\
      --group-by segment --aggregate 'total=sum(quantity * unit_price)' --aggregate 'n=count()' --sort total:desc

  Read many German exports as one, into a workbook:
    millrace load 'exports/*.csv.gz' out.xlsx --encoding windows-1252 --locale de-DE --type Datum=date --file-column file

  Turn an array inside a JSON document into JSON Lines:
    millrace load 'reply.json#data.items' - --flatten address --format jsonl

  Keep a table in step with another, and make it if it is not there:
    millrace load 'env:SHOP#sales.customers' 'warehouse.db#customers' --mode merge --key id --watermark updated_at

A file is CSV, .tsv, .json, .jsonl or .xlsx, by its extension, and may end in .gz.
A database is postgres://user:password@host/name#table, mssql://…#schema.table, file.db#table, or env:NAME#table.
Types: boolean, int32, int64, float64, decimal(p,s), string, date, timestamp and more.
A column with no declared type keeps its text, and is an exact number where a step computes on it.
Put a column name that holds spaces or punctuation in [brackets].`;

/** Adds `millrace load`. */
export function addLoadCommand(program: Command): void {
  const command = program
    .command('load')
    .description('copy rows from a source to a destination, through steps')
    .argument('<source>', 'a file or a quoted pattern, - for standard input, or a database')
    .argument('[destination]', 'a file, - for standard output, or a table. With none, the first rows are shown');
  const makeSteps = addStepOptions(command);
  addFileOptions(command);
  command
    .optionsGroup('Reading a database:')
    .option('--query <SQL>', 'read a query in place of a #table; --set gives its @parameters')
    .option(
      '--partitions <HOW>',
      'read on several connections: COLUMN:N by range, COLUMN%N by modulo, or server',
      partitioning,
    )
    .option('--watermark <COL>', 'read only the rows in which this column is higher than at the last run')
    .optionsGroup('Writing a table:')
    .option('--mode <MODE>', 'append (the default), replace, merge or scd2')
    .option('--key <A,B>', 'for merge and scd2: the columns that identify a row', gathered(names))
    .option('--delete-missing', 'delete, or for scd2 close, the rows whose key is not in the source')
    .option('--history <A,B>', 'for scd2: the columns whose change makes a new version (default: all)', gathered(names))
    .option('--overwrite <A,B>', 'for scd2: the columns that are corrected in place', gathered(names))
    .option('--at <TIME>', 'for scd2: when the changes take effect (default: now, in UTC)')
    .option('--extra-columns <WHAT>', 'for a column that the table lacks: error (the default), add or ignore');
  addRunningOptions(command)
    .option('--set <NAME=VALUE>', 'give a variable, for @NAME in expressions and queries', assignments('NAME=VALUE'))
    .addHelpText('after', EXAMPLES)
    .action(async (from: string, to: string | undefined, options: LoadOptions) => {
      const { locale, dateFormat, encoding } = options;
      if (options.watermark && options.limit !== undefined)
        throw new UsageError('--limit would leave out rows that --watermark then never reads.');
      const steps = makeSteps({
        expressions: { variables: variablesOf(options.set) },
        referenceAt(location) {
          if (location === '-' && from === '-') throw new UsageError('Standard input can be read only once.');
          return sourceAt(location, { locale, dateFormat, encoding, null: options.null });
        },
      });
      const { sources, destination } = endsOf([from], to, options);
      if (to !== undefined) return void (await run([[...sources, ...steps, destination(to)]], [from, to], options));
      let first!: Preview;
      const shown = [
        ...(options.limit === undefined ? [limit(PREVIEW_ROWS)] : []),
        preview((rows) => {
          first = rows;
        }),
      ];
      await run([[...sources, ...steps, ...shown]], [from], { ...options, quiet: true });
      const columns = first.columns.map(({ name, type, declared }) => ({
        head: [name, declared ? type : `(${type})`],
        right: /int|decimal|numeric|float|currency/.test(type),
      }));
      await printTable(columns, first.rows);
    });
}
