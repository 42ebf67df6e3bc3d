// C# and VB are not run. A module of the user's stands for each script.

import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { loadModule, MillraceError, pathOf } from 'millrace/kernel';
import { Connection } from './connections.js';
import type { ScriptContext } from './options.js';
import { Lack } from './problems.js';
import type { Site } from './site.js';

/** Returns what calls the default export of the module that is bound to a name. */
export function boundScript(site: Site, name: string): (signal: AbortSignal) => Promise<unknown> {
  const { options, findings, paths } = site.session;
  const key = [`${site.file.name}/${name}`, `${site.name}/${name}`, name].find((each) =>
    Object.hasOwn(options.scripts ?? {}, each),
  );
  if (key === undefined)
    throw new Lack('script', `It is C# or VB. Write it as a module, and give --script '${name}=FILE.ts'.`);
  findings?.matched.add(`script ${key}`);
  const path = resolve(pathOf(options.scripts?.[key] as string));
  if (!existsSync(path)) throw new Lack('script', `Its module ${path} is not there. Check the path.`);

  const variables = new Proxy<ScriptContext['variables']>(
    {},
    {
      get: (_, each) => (typeof each === 'string' && each !== 'then' ? site.variables.get(each) : undefined),
      set(_, each, value) {
        site.variables.set(String(each), value);
        return true;
      },
    },
  );
  return async (signal) => {
    const { default: main } = await loadModule(pathToFileURL(path).href);
    if (typeof main !== 'function') throw new MillraceError(`${path} must export a function by default.`);
    const context: ScriptContext = {
      variables,
      database: (each) => Connection.find(site, each).database(),
      file: (each) => Connection.find(site, each).file(),
      mapPath: (each) => paths.local(each),
      signal,
    };
    return main(context);
  };
}
