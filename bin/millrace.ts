import { createRequire } from 'node:module';
import { Command, CommanderError } from 'commander';
import { BadRowError, MillraceError, UsageError } from 'millrace';
import { Secrets } from 'millrace/kernel';
import { addCopyGroupCommand } from './copy-group.js';
import { addDiffCommand } from './diff.js';
import { addEvalCommand } from './eval.js';
import { addLoadCommand } from './load.js';
import { ReaderLeft, watchOutput } from './output.js';
import { addPackageCommands } from './packages.js';
import { addProfileCommand } from './profile.js';
import { addReportCommand } from './watching.js';
import { addWorkerCommand } from './worker.js';

const { version } = createRequire(import.meta.url)('millrace/package.json');

const program = new Command('millrace')
  .description('Move and transform rows, fast and exactly.')
  .version(version)
  .showHelpAfterError('Add --help to see the options and some examples.')
  .exitOverride()
  // A usage error repeats the argument, which may be an address.
  .configureOutput({ outputError: (text, write) => write(new Secrets().hide(text)) })
  .addHelpText(
    'after',
    `
Example:
  millrace load orders.csv out.csv --where 'status != "cancelled"' --derive 'gross=quantity * unit_price'

Data goes to standard output and all else to standard error.
The exit code is 0 on success, 1 when the run failed, and 2 for a wrong call.`,
  );
addLoadCommand(program);
addDiffCommand(program);
addEvalCommand(program);
addPackageCommands(program);
addCopyGroupCommand(program);
addProfileCommand(program);
addReportCommand(program);
addWorkerCommand(program);

/** The stack frames of what a user's function threw, which locate the throw in the user's code. */
function formatCauseFrames(error: MillraceError): string {
  if (!(error instanceof BadRowError)) return '';
  return (
    String(Object(error.cause).stack)
      .match(/\n {4}at .*/g)
      ?.join('') ?? ''
  );
}

function exitCodeFor(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  if (error instanceof ReaderLeft) return 0;
  const { run, stack } = Object(error);
  const failedPackage = run?.kind === 'package';
  // The other properties of an error may hold a password.
  const message = error instanceof MillraceError ? error.message + formatCauseFrames(error) : String(stack ?? error);
  if (program.commands.some((command) => command.opts().log === 'json'))
    console.error(JSON.stringify({ time: new Date().toISOString(), type: 'error', path: [], message }));
  else console.error(error instanceof MillraceError ? `millrace: ${message}` : message);
  return error instanceof UsageError && !failedPackage ? 2 : 1;
}

let hasFailed = false;
watchOutput((error) => {
  if (!hasFailed) process.exitCode = exitCodeFor(error);
});
try {
  await program.parseAsync();
} catch (error) {
  hasFailed = !(error instanceof CommanderError);
  process.exitCode = exitCodeFor(error);
}
