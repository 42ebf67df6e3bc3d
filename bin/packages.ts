import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Command } from 'commander';
import { type Inspection, loadPackage, type Problem, UsageError } from 'millrace';
import { assignments } from './arguments.js';
import { addControlOptions, type ControlOptions, runControlled } from './controlling.js';
import { printable } from './terminal.js';

interface InputOptions {
  set?: [string, string][];
  connection?: [string, string][];
  mapPath?: [string, string][];
  script?: [string, string][];
  createTables?: boolean;
  ignoreConfigurations?: boolean;
}

const EXAMPLES = `
Examples:
  millrace run nightly.ts --set day=2024-03-01 --connection dw=warehouse.db --connection src=env:SHOP

  Carry on from where a failed run stopped:
    millrace run nightly.ts --set day=2024-03-01 --checkpoint nightly.checkpoint

  Run a package of SSIS:
    millrace run Load.dtsx --map-path 'C:\\Feeds=/srv/feeds' --connection Warehouse=env:DW --set User::Day=2024-03-01

The variables MILLRACE_PARAM_<NAME> and MILLRACE_CONNECTION_<NAME> give what the options leave out;
for a .dtsx, only the second.`;

function withInputs(command: Command): Command {
  return command
    .option('--set <NAME=VALUE>', 'give a parameter', assignments('NAME=VALUE'))
    .option('--connection <NAME=URL>', 'give a connection: a URL, a SQLite file, or env:VARIABLE', connection)
    .optionsGroup('For a .dtsx:')
    .option('--map-path <FROM=TO>', 'say where a folder or file of Windows is here', assignments('FROM=TO'))
    .option('--script <NAME=FILE>', 'have a module stand for a script task or component', assignments('NAME=FILE'))
    .option('--create-tables', "create a destination's table if it is missing")
    .option('--ignore-configurations', 'run a package that has configurations without them');
}

/** A malformed one is left to the package to refuse, as Commander would repeat it with its password. */
function connection(text: string, earlier: [string, string][] = []): [string, string][] {
  const [, name = '', address = ''] = /^((?:(?!:\/\/)[^=;])+)=(.*)$/s.exec(text) ?? [];
  return [...earlier, [name.trim(), address]];
}

function inputsOf({ set = [], connection = [] }: InputOptions, command: Command) {
  if (connection.some(([name]) => name === '')) command.error('error: write --connection as NAME=URL.');
  return { params: Object.fromEntries(set), connections: Object.fromEntries(connection) };
}

function load(path: string, { mapPath, script, createTables, ignoreConfigurations }: InputOptions) {
  const [paths, scripts] = [mapPath, script].map((pairs) => pairs && Object.fromEntries(pairs));
  return loadPackage(path, { mapPath: paths, scripts, createTables, ignoreConfigurations });
}

/** Without the copies that a build leaves. */
function packagesIn(folder: string): string[] {
  const names = readdirSync(folder, { recursive: true, encoding: 'utf8' });
  const found = names.filter((name) => /\.dtsx$/i.test(name) && !/(?:^|[\\/])(?:bin|obj)[\\/]/.test(name));
  if (found.length === 0) throw new UsageError(`There is no .dtsx file in ${folder}.`);
  return found.sort().map((name) => join(folder, name));
}

const asProblem = (message: string): Problem => ({
  kind: /^The(?:re is no)? parameter/.test(message) ? 'parameter' : 'connection',
  where: '',
  message,
});

function linesFor(results: (Inspection & { package: string })[], withTotal = false): string[] {
  const verdicts = ['ready', 'not ready: it needs only connections and paths', 'not ready'];
  const verdictOf = ({ problems }: Inspection) =>
    problems.length === 0 ? 0 : problems.every(({ kind }) => kind === 'connection' || kind === 'path') ? 1 : 2;
  const lines = results.flatMap((result) => [
    `${printable(result.package)}: ${verdicts[verdictOf(result)]}`,
    ...result.problems.map(({ where, message }) =>
      `  ${where && `${where}: `}${message}`.split('\n').map(printable).join('\n    '),
    ),
    ...result.notes.map((note) => `  Note: ${note}`),
  ]);
  const [ready, near, far] = verdicts.map(
    (_, verdict) => results.filter((result) => verdictOf(result) === verdict).length,
  );
  return withTotal
    ? [...lines, '', `${ready} ready, ${near} need only connections and paths, ${far} need more.`]
    : lines;
}

/** Adds `millrace run` and `millrace check`. */
export function addPackageCommands(program: Command): void {
  addControlOptions(
    withInputs(program.command('run').description('run a package').argument('<package>', 'a .ts, .js or .dtsx file')),
  )
    .addHelpText('after', EXAMPLES)
    .action(async (path: string, options: InputOptions & ControlOptions, command: Command) => {
      const inputs = inputsOf(options, command);
      const loaded = await load(path, options);
      await runControlled(options, (run) => loaded.run({ ...inputs, ...run }));
    });

  withInputs(program.command('check').description('say what a package lacks, without running it or connecting'))
    .argument('<package>', 'a .ts, .js or .dtsx file, or a folder of .dtsx files')
    .option('--json', 'print the result as JSON')
    .action(async (given: string, options: InputOptions & { json?: boolean }, command: Command) => {
      const inputs = inputsOf(options, command);
      const isFolder = statSync(given, { throwIfNoEntry: false })?.isDirectory();
      const results = [];
      for (const path of isFolder ? packagesIn(given) : [given]) {
        const loaded = await load(path, options);
        const { problems, notes } =
          'inspect' in loaded
            ? loaded.inspect(inputs, !isFolder)
            : { problems: loaded.check(inputs).map(asProblem), notes: [] };
        results.push({ package: path, ready: problems.length === 0, problems, notes });
      }
      console.log(options.json ? JSON.stringify(results) : linesFor(results, isFolder).join('\n'));
      if (results.some(({ ready }) => !ready)) process.exitCode = 1;
    });
}
