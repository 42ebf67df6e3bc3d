import { fileURLToPath } from 'node:url';
import {
  matchFiles,
  Package,
  type PackageContext,
  type PackageOptions,
  type Parameters,
  type ValuesOf,
  warnInTask,
} from 'millrace/kernel';
import { openQueue } from '../queue/index.js';
import { type Database, databaseConnector } from '../sql/index.js';

/** The file of the code that called a function. */
function callerOf(called: (...rest: never[]) => unknown): string | undefined {
  const { prepareStackTrace } = Error;
  const trace: { stack?: string | null } = {};
  Error.prepareStackTrace = (_, [site]) => site?.getFileName();
  Error.captureStackTrace(trace, called);
  const file = trace.stack ?? undefined;
  Error.prepareStackTrace = prepareStackTrace;
  return file?.startsWith('file:') ? fileURLToPath(file) : file;
}

/**
 * A package: an async function with typed parameters and named connections.
 *
 * @example
 * export default definePackage({ params: { day: 'date' }, connections: ['dw'] }, async ({ params, db, task }) => {
 *   await task('clear', () => db.dw.execute('DELETE FROM sales WHERE sold_on = @day', params));
 * });
 */
export function definePackage<
  const P extends Parameters = Record<never, never>,
  Name extends string = never,
  Result = void,
>(
  options: PackageOptions<P, Name>,
  work: (context: PackageContext<ValuesOf<P>, Record<Name, Database>>) => Promise<Result> | Result,
): Package<Result> {
  return new Package({ connector: databaseConnector, openQueue }, options, work, { file: callerOf(definePackage) });
}

/** The files that match a pattern, in the order of their names. In a package, finding none is a warning. */
export async function files(pattern: string): Promise<string[]> {
  const found = await matchFiles(pattern);
  if (found.length === 0) warnInTask(`No file matches ${pattern}.`);
  return found;
}
