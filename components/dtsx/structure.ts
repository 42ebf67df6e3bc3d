// The parts of a container, as both a check and a run see them.

import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { Connection } from './connections.js';
import { invalid, Lack, needed, unsupported } from './problems.js';
import { readPackage } from './project.js';
import { Site } from './site.js';
import { converted } from './variables.js';
import { type Element, isTrue } from './xml.js';

export const EVENTS = ['OnPreExecute', 'OnPostExecute', 'OnError', 'OnWarning', 'OnTaskFailed'];
const MOST_PACKAGES = 50;

export interface Constraint {
  from: Element;
  to: Element;
  /** Success, failure or completion. */
  outcome?: 0 | 1 | 2;
  expression?: string;
  /** Either of those two is enough. */
  either: boolean;
  /** All the constraints into its task must hold. */
  all: boolean;
}

export const childrenOf = ({ element }: Site): Element[] => element.all('Executables', 'Executable');

export const isContainer = ({ element, file }: Site): boolean =>
  element === file.root ||
  element.tag === 'EventHandler' ||
  /^STOCK:(?:SEQUENCE|FORLOOP|FOREACHLOOP)$/i.test(element.get('ExecutableType'));

export const isDisabled = (site: Site): boolean => isTrue(site.properties.get('Disable', site.element.get('Disabled')));

/** Those that have a task. */
export const handlersOf = ({ element }: Site): Element[] =>
  element
    .all('EventHandlers', 'EventHandler')
    .filter((handler) => handler.first('Executables', 'Executable') && !handler.is('Disabled'));

export function constraintsOf(site: Site): Constraint[] {
  const children = childrenOf(site);
  const constraints = site.element.all('PrecedenceConstraints', 'PrecedenceConstraint').map((each): Constraint => {
    const [from, to] = ['From', 'To'].map((end) =>
      needed(
        children.find((child) => child.get('refId') === each.get(end)),
        `The task ${each.get(end)} of a constraint`,
      ),
    );
    const operation = each.get('EvalOp', '2');
    return {
      from,
      to,
      outcome: operation === '1' ? undefined : (each.integer('Value') as 0),
      expression: operation === '2' ? undefined : needed(each.get('Expression'), "A constraint's expression"),
      either: operation === '4',
      all: each.is('LogicalAnd'),
    };
  });
  let waiting = constraints;
  for (let before = -1; waiting.length > 0 && waiting.length !== before;) {
    const blocked = new Set(waiting.map(({ to }) => to));
    [before, waiting] = [waiting.length, waiting.filter(({ from }) => blocked.has(from))];
  }
  return waiting.length > 0 ? invalid('Its constraints make a loop') : constraints;
}

/** The site of a handler, which knows of the task that raised its event. */
export function handlerSite(owner: Site, handler: Element, source: Site, message = ''): Site {
  const site = new Site(owner.session, owner.file, handler, owner);
  const { element } = source;
  site.variables.addSystem({
    SourceName: element.get('ObjectName'),
    SourceID: element.get('DTSID'),
    SourceDescription: element.get('Description'),
    SourceParentGUID: source.parent?.element.get('DTSID') ?? '',
    ErrorCode: message === '' ? 0 : -1,
    ErrorDescription: message,
  });
  // An error is to be logged even if its transaction is then rolled back.
  site.transactions = new Map();
  return site;
}

/** The child that an Execute Package task runs. Nothing, if it is another task or a check cannot know which. */
export function childPackageOf(site: Site): Site | undefined {
  const data = site.element.first('ObjectData', 'ExecutePackageTask') as Element;
  const stored = (name: string) => site.properties.get(name, data.first(name)?.text.trim());
  const inProject = isTrue(stored('UseProjectReference'));
  const connection = inProject ? undefined : Connection.find(site, stored('Connection'));
  if (connection && connection.kind !== 'FILE')
    unsupported('A child package that is stored on a server', 'Export it to a file.');
  site.variables.sawVarying = false;
  const path =
    connection?.file() ??
    site.session.paths.local(`${dirname(site.file.path)}/${needed(stored('PackageName'), 'The name of its package')}`);
  const isUnknown = site.isCheck && (path === 'unknown' || site.variables.sawVarying);
  site.properties.finish(['ExecuteOutOfProcess', 'PackageName']);
  if (isUnknown && !existsSync(path)) return undefined;
  if (!existsSync(path)) throw new Lack('path', `The child package ${path} is not there. Put it there.`);
  const callers: Site[] = [];
  for (let each: Site | undefined = site; each; each = each.parent)
    if (each.element === each.file.root) callers.push(each);
  if (site.isCheck && callers.some(({ file }) => file.path === path)) return undefined;
  if (callers.length > MOST_PACKAGES) invalid(`Packages call one another over ${MOST_PACKAGES} deep`);

  const file = readPackage(path);
  const child = new Site(site.session, file, file.root, site);
  for (const assignment of data.all('ParameterAssignment')) {
    const [name, from] = ['ParameterName', 'BindedVariableOrParameterName'].map(
      (tag) => assignment.first(tag)?.text.trim() ?? '',
    );
    const parameter = child.variables.declared(`$Package::${name}`);
    site.variables.declared(from);
    const value = site.isCheck ? parameter.value : converted(parameter.type, site.variables.get(from), parameter.name);
    Object.assign(parameter, { value, lacking: undefined, varies: true });
  }
  return child;
}

export const runsPackage = ({ element }: Site): boolean =>
  element.first('ObjectData', 'ExecutePackageTask') !== undefined;
