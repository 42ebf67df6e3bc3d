import { dataFlow } from '../flow/index.js';
import { needed, unsupported } from '../problems.js';
import { boundScript } from '../scripts.js';
import type { Site } from '../site.js';
import { assignmentIn } from '../variables.js';
import type { Element } from '../xml.js';
import type { Action } from './action.js';
import { executeSql } from './execute-sql.js';
import { fileSystem } from './file-system.js';
import { executeProcess, mail } from './outside.js';

export type { Action };

/** Returns what works out an expression, and assigns it if it is `@name = …`. */
export function assigning(site: Site, stored: string): () => void {
  const [name, expression] = assignmentIn(stored) ?? [undefined, stored];
  if (name !== undefined) site.variables.declared(name);
  if (site.isCheck) site.variables.check(expression);
  return () => {
    const value = site.variables.evaluate(expression);
    if (name !== undefined) site.variables.set(name, value);
  };
}

/** By the tag of a task's own data, which is the same in every version of SSIS. */
const TASKS: Record<string, (site: Site, data: Element) => Action> = {
  pipeline: dataFlow,
  SqlTaskData: executeSql,
  FileSystemData: fileSystem,
  ExecuteProcessData: executeProcess,
  SendMailTaskData: mail,
  ExpressionTask: (site, data) => ({
    run: assigning(site, needed(site.properties.get('Expression', data.get('Expression')), 'Its expression')),
  }),
  ScriptProject: (site) => ({ run: boundScript(site, site.name) }),
};

export function actionOf(site: Site): Action {
  const data = site.element.first('ObjectData')?.children[0];
  const type = site.element.get('ExecutableType').replace(/,.*/s, '');
  if (!data || !Object.hasOwn(TASKS, data.tag))
    return unsupported(`The task ${type}`, 'Disable it, or replace it with a script task.');
  const action = TASKS[data.tag](site, data);
  site.properties.finish([
    'WindowStyle',
    'RequireFullFileName',
    'DefaultBufferSize',
    'DefaultBufferMaxRows',
    'EngineThreads',
  ]);
  return action;
}
