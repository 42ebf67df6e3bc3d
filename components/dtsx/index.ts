import { Package, pathOf, UsageError } from 'millrace/kernel';
import type { DtsxOptions } from './options.js';
import type { DtsxPackage } from './package.js';

export type { DtsxOptions, ScriptComponent, ScriptContext } from './options.js';
export type { DtsxPackage, Inspection } from './package.js';
export type { Problem } from './problems.js';

/** An SSIS package. */
export function loadPackage(path: `${string}.dtsx`, options?: DtsxOptions): Promise<DtsxPackage>;
/** The package that a .js or .ts file exports by default, or an SSIS package from a .dtsx. */
export function loadPackage<Result = unknown>(
  path: string | URL,
  options?: DtsxOptions,
): Promise<Package<Result> | DtsxPackage>;
export async function loadPackage(path: string | URL, options: DtsxOptions = {}): Promise<Package | DtsxPackage> {
  if (/\.dtsx$/i.test(pathOf(path))) return new (await import('./package.js')).DtsxPackage(pathOf(path), options);
  if (Object.values(options).some((value) => value !== undefined))
    throw new UsageError('Mapped paths, scripts and the like are for a .dtsx package.');
  return Package.load(path);
}
