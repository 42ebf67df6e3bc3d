import type { Command } from 'commander';
import { startWorker } from 'millrace';
import { wholeNumber } from './arguments.js';
import { addSettingOptions, type SettingOptions } from './running.js';
import { printable } from './terminal.js';

interface Options extends SettingOptions {
  queue: string;
  queueName?: string;
  root?: string;
  concurrency?: number;
  lease?: number;
}

const SIGNALS = ['SIGINT', 'SIGTERM'] as const;

const EXAMPLES = `
Example:
  MILLRACE_CONNECTION_DW=postgres://… millrace worker --queue env:REDIS_URL --root /srv/etl --concurrency 2

On SIGTERM or Ctrl-C it takes no more jobs, and ends when its own have. A second signal ends it at once.`;

const log = (word: string, text: string) =>
  console.error(`${new Date().toISOString()} ${word.padEnd(9)} ${printable(text)}`);

/** Adds `millrace worker`. */
export function addWorkerCommand(program: Command): void {
  const command = program
    .command('worker')
    .description('run the child packages that runs with --queue send')
    .requiredOption('--queue <URL>', 'a Redis server: redis://…, or env:VARIABLE')
    .option('--queue-name <NAME>', 'which queue of that server (default: millrace)')
    .option('--root <FOLDER>', 'the only folder to run packages from (default: the working directory)')
    .option('--concurrency <N>', 'the most jobs at a time (default: 1)', wholeNumber)
    .option('--lease <MS>', 'how long a silent worker keeps its jobs (default: 10000)', wholeNumber);
  addSettingOptions(command)
    .addHelpText('after', EXAMPLES)
    .action(async ({ queue: url, queueName: name, root, concurrency, lease, ...settings }: Options) => {
      const worker = await startWorker({
        ...{ url, name, root, concurrency, lease, settings },
        onEvent: ({ type, message }) => log(type, message),
      });
      await new Promise<void>((resolve) => {
        const drain = () => {
          for (const signal of SIGNALS) process.off(signal, drain);
          resolve();
        };
        for (const signal of SIGNALS) process.on(signal, drain);
        log('ready', worker.name);
      });
      log('draining', worker.name);
      await worker.close();
      // BullMQ may still be trying to reach a server that has gone.
      process.exit();
    });
}
