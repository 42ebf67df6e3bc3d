// The hook that applies to imports once a user's module has been loaded on this thread.

import { AsyncLocalStorage } from 'node:async_hooks';
import type { ResolveHookSync } from 'node:module';

/** Set while jiti evaluates a module and its imports. */
export const jitiContext = new AsyncLocalStorage<true>();

export const isTypeScript = (url: string): boolean => /\.[cm]?ts$/.test(url);

export const resolve: ResolveHookSync = (specifier, context, nextResolve) => {
  if (/^millrace(?:\/|$)/.test(specifier)) {
    try {
      return nextResolve(specifier, context);
    } catch {
      // The importer's directory has no installation, as with a global command, so it gets this copy.
      return { url: import.meta.resolve(specifier), shortCircuit: true };
    }
  }
  const resolved = nextResolve(specifier, context);
  // Node would evaluate a second instance of the file. After this error jiti loads the JavaScript importer itself.
  if (jitiContext.getStore() && isTypeScript(resolved.url) && [...context.conditions].includes('import'))
    throw new Error(`${context.parentURL} cannot import ${specifier} while a TypeScript module is loading.`);
  return resolved;
};
