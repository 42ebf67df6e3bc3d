// An address may be given as `env:NAME`, so that its password is on no command line.

import { UsageError } from './errors.js';

/** The environment variable that something names in that way, if it does. */
export function variableIn(given: unknown): string | undefined {
  return typeof given === 'string' ? /^env:(\w+)$/.exec(given)?.[1] : undefined;
}

/** What was given, or the value of the variable that it names. `refuse` makes the error for one that is not set. */
export function fromEnvironment<T>(
  given: T,
  refuse: (problem: string) => Error = (problem) => new UsageError(problem),
): T | string {
  const variable = variableIn(given);
  if (variable === undefined) return given;
  if (!process.env[variable]) throw refuse(`The environment variable ${variable} is not set.`);
  return process.env[variable];
}
