// What a For or Foreach loop goes over. Each pass sets the loop's variables before it is given.

import { readdirSync } from 'node:fs';
import { basename, extname, join, relative, sep } from 'node:path';
import { MillraceError, quoted } from 'millrace/kernel';
import { bare, isWindows } from './paths.js';
import { invalid, needed, unsupported } from './problems.js';
import { Properties, type Site } from './site.js';
import { assigning } from './tasks/index.js';
import type { Recordset } from './variables.js';
import { type Element, isTrue } from './xml.js';

export type Passes = (warn: (message: string) => Promise<void>) => AsyncIterable<string>;

function forPasses(site: Site): Passes {
  const [start, test, step] = ['InitExpression', 'EvalExpression', 'AssignExpression'].map((name) =>
    site.properties.get(name, site.element.get(name)).trim(),
  );
  const [begin, advance] = [start, step].map((stored) => (stored ? assigning(site, stored) : undefined));
  if (site.isCheck) site.variables.check(`!(${needed(test, 'Its EvalExpression')})`);
  return async function* () {
    begin?.();
    for (let pass = 1; site.variables.evaluate(test) === true; advance?.()) yield `#${pass++}`;
  };
}

/** As in Windows, `*.*` matches every name, and `*.xls` matches `.xlsx` too. */
function matcher(spec: string): RegExp {
  const pattern = (spec === '*.*' ? '*' : spec || '*').replace(/\*+|\?|[^*?]+/g, (token) =>
    token === '?' ? '.' : token.startsWith('*') ? '.*' : RegExp.escape(token),
  );
  return new RegExp(`^${pattern}${/\*.*\.\w{3}$/.test(spec) ? '[^.]*' : ''}$`, 'is');
}

function filesOf(site: Site, data: Element, properties: Properties): () => unknown[][] {
  const stored = Object.assign({}, ...data.children.map(({ attributes }) => attributes));
  const namedOf = () => properties.get('Directory', stored.Folder);
  const [folder, named] = [site.localPath(namedOf), bare(namedOf())];
  // Expressions take a path apart at its backslashes, so the package gets the one that it would on Windows.
  const asNamed = (path: string) =>
    isWindows(named) ? [named.replace(/[\\/]+$/, ''), ...relative(folder, path).split(sep)].join('\\') : path;
  const pattern = matcher(properties.get('FileSpec', stored.FileSpec).trim());
  const recursive = isTrue(properties.get('Recurse', stored.Recurse));
  const form = properties.get('FileNameRetrieval', stored.FileNameRetrievalType);
  return () =>
    readdirSync(folder, { recursive, withFileTypes: true })
      .filter((entry) => !entry.isDirectory() && pattern.test(entry.name))
      .map((entry) => join(entry.parentPath, entry.name))
      .sort((a, b) => (a.toUpperCase() < b.toUpperCase() ? -1 : 1))
      .map((path) => [form === '1' ? basename(path) : form === '2' ? basename(path, extname(path)) : asNamed(path)]);
}

function itemsOf(site: Site, enumerator: Element): () => unknown[][] {
  const data = needed(enumerator.first('ObjectData')?.children[0], 'Its enumerator');
  const properties = new Properties(enumerator, site);
  const held = (name: string, rowsOf: (value: unknown) => unknown[][] | undefined) => {
    site.variables.declared(name);
    return () => {
      const rows = rowsOf(site.variables.get(name));
      if (rows) return rows;
      throw new MillraceError(`The variable ${quoted(name)} holds no rows to go through. Fill it in an earlier task.`);
    };
  };
  const listed = (value: unknown) =>
    Array.isArray(value) ? value.map((item) => (Array.isArray(item) ? item : [item])) : undefined;
  let items: () => unknown[][];
  if (data.tag === 'ForEachFileEnumeratorProperties') items = filesOf(site, data, properties);
  else if (data.tag === 'FEIEItems')
    items = () => data.children.map((item) => item.children.map((value) => value.get('Value')));
  else if (data.tag === 'FEEFVE') items = held(data.get('VariableName'), listed);
  else if (data.tag === 'FEEADO' && data.get('EnumType') !== 'EnumerateAllTables')
    items = held(data.get('VarName'), (value) => (value as Recordset)?.rows ?? listed(value));
  else items = unsupported(`The enumerator ${enumerator.get('CreationName').replace(/,.*/s, '')}`);
  properties.finish();
  return items;
}

function forEachPasses(site: Site): Passes {
  const enumerator = site.element.first('ForEachEnumerator') ?? invalid('It has no enumerator');
  const mappings = site.element.all('ForEachVariableMappings', 'ForEachVariableMapping').map((each) => ({
    name: site.variables.declared(each.get('VariableName')).name,
    index: each.integer('ValueIndex'),
  }));
  for (const { name } of mappings)
    if (site.variables.declared(name).expression !== undefined)
      site.note(`${site.name} sets ${name} in vain: as in SSIS, the variable's expression gives its value.`);
  const items = itemsOf(site, enumerator);
  return async function* (warn) {
    const all = items();
    if (all.length === 0 && enumerator.first('ObjectData', 'ForEachFileEnumeratorProperties'))
      await warn('No file matches.');
    for (const [pass, values] of all.entries()) {
      for (const { name, index } of mappings) {
        if (index >= values.length)
          throw new MillraceError(
            `The variable ${name} is mapped to value ${index}, but each item has just ${values.length}.`,
          );
        site.variables.set(name, index < 0 ? values : values[index]);
      }
      yield enumerator.first('ObjectData', 'FEEADO') ? `#${pass + 1}` : String(values[0]);
    }
  };
}

/** Nothing, for a container that is no loop. */
export function passesOf(site: Site): Passes | undefined {
  const type = site.element.get('ExecutableType').toUpperCase();
  return type === 'STOCK:FORLOOP' ? forPasses(site) : type === 'STOCK:FOREACHLOOP' ? forEachPasses(site) : undefined;
}
