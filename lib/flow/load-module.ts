import { registerHooks } from 'node:module';
import { fileURLToPath } from 'node:url';
import { isTypeScript, jitiContext, resolve } from './resolve-hook.js';

type Exports = Record<string, unknown>;

let isHookRegistered = false;
let previousImport: Promise<unknown> = Promise.resolve();

/**
 * Node's type stripping rejects enums, types imported without `type` and extensionless imports, among others, so jiti
 * loads all TypeScript.
 */
async function importTypeScript(url: string): Promise<Exports> {
  const { createJiti } = await import('jiti');
  // The module must share this thread's Millrace, and not get a copy of its own.
  const jiti = createJiti(import.meta.url, { nativeModules: ['millrace'] });
  return jitiContext.run(true, () => jiti.import<Exports>(fileURLToPath(url)));
}

/** Imports a user's .js or .ts module. Its directory needs no installation of Millrace. */
export function loadModule(url: string): Promise<Exports> {
  if (!isHookRegistered) registerHooks({ resolve });
  isHookRegistered = true;
  if (!isTypeScript(url)) return import(url);
  // A module that loads another at its top level must not wait for itself.
  if (jitiContext.getStore()) return importTypeScript(url);
  // Concurrent imports would each evaluate the modules that they share.
  const exports = previousImport.then(() => importTypeScript(url));
  previousImport = exports.catch(() => {});
  return exports;
}
