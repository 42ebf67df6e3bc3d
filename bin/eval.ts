import type { Command } from 'commander';
import { evaluate } from 'millrace';
import { assignments, variablesOf } from './arguments.js';

interface EvalOptions {
  locale?: string;
  dateFormat?: string;
  set?: [string, string][];
  json?: boolean;
}

const EXAMPLES = `
Examples:
  millrace eval '19.99 * 3'
  millrace eval '(DT_DBDATE)"3/9/2021"' --locale en-US --json
  millrace eval 'DATEADD("day", -1, @[User::start])' --set start=2024-03-01`;

/** Adds `millrace eval`. */
export function addEvalCommand(program: Command): void {
  program
    .command('eval')
    .description('work out an SSIS expression that uses no column')
    .argument('<expression>')
    .option('--locale <TAG>', 'how strings spell numbers and dates, such as en-US')
    .option('--date-format <F>', 'how strings spell dates, such as dd/MM/yyyy')
    .option('--set <NAME=VALUE>', 'give a variable, as undeclared text', assignments('NAME=VALUE'))
    .option('--json', 'print the type and the value as JSON')
    // An expression may begin with a minus sign.
    .allowUnknownOption()
    .addHelpText('after', EXAMPLES)
    .action((expression: string, { set, json, ...format }: EvalOptions) => {
      const { type, value, text } = evaluate(expression, { ...format, variables: variablesOf(set) });
      const fitsJson = typeof value === 'boolean' || Number.isFinite(value);
      console.log(json ? JSON.stringify({ type, value: fitsJson ? value : text }) : (text ?? 'NULL'));
    });
}
