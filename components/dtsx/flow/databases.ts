// Sources, destinations and commands on OLE DB, ADO.NET and ODBC, and the Recordset destination.

import { columnValues, destination, looseName, MillraceError, quoted, type Value, warnInTask } from 'millrace/kernel';
import { describeTables, shownName, sqlCommand, sqlDestination, sqlSource } from '../../sql/index.js';
import { invalid, needed, unsupported } from '../problems.js';
import { parameterOf, portable, tableIn } from '../sql-text.js';
import type { Recordset } from '../variables.js';
import { type Element, isTrue } from '../xml.js';
import { also, only, type Pick } from './columns.js';
import { CONVERSION, conversionsOf } from './conversions.js';
import { dispositionsOf, type Part, type Stream } from './graph.js';
import { copies } from './routing.js';

const INTEGRITY = -1071607683;

export const externalName = (part: Part, port: Element, column: Element): string =>
  part.external(port, column)?.get('name') ?? column.get('name', column.get('cachedName'));

/** A source's rows in the columns of its output. `aliases` gives the other names that a column may have there. */
export function giveTyped(part: Part, source: Stream[], aliases = (_: string): string[] => []): void {
  const { graph, output, errorOutput } = part;
  const elements = part.columnsOf(output);
  const picks = elements.map(
    (each): Pick => [
      graph.column(each).name,
      externalName(part, output, each),
      ...aliases(externalName(part, output, each)),
    ],
  );
  const errorColumns = () => {
    const own = (errorOutput ? part.columnsOf(errorOutput) : []).flatMap((each): Pick[] => {
      const same = elements.find((element) => element.get('name') === each.get('name'));
      return same ? [[graph.column(each).name, graph.column(same).name]] : [];
    });
    return [also(`${part.name}: error columns`, own)];
  };
  part.give([
    ...source,
    only(part.name, picks),
    ...conversionsOf(part, elements, ({ name }) => name, CONVERSION, errorColumns),
  ]);
}

/** The table or the statement that its AccessMode names. */
export function subjectOf(part: Part): { table?: string; query?: string } {
  const { site } = part;
  const has = (name: string) => part.element.all('properties', 'property').some((each) => each.get('name') === name);
  const mode = part.property('AccessMode') || '0';
  const [table, query] = [
    ['OpenRowset', 'TableOrViewName', 'TableName', 'BulkInsertTableName'].map((name) => part.property(name)).join(''),
    part.property('SqlCommand'),
  ];
  const inVariable = (name: string) =>
    site.variableText(needed(part.property(name), 'Its variable')) || (site.isCheck ? 'unknown' : '');
  const isSource = part.element.all('inputs', 'input').length === 0;
  if (!has('OpenRowset'))
    return mode === '0' || !isSource ? { table: needed(table, 'Its table') } : { query: needed(query, 'Its query') };
  if (mode === '1' || mode === '4') return { table: inVariable('OpenRowsetVariable') };
  if (mode === '2') return { query: needed(query, 'Its query') };
  return mode === '3' && isSource ? { query: inVariable('SqlCommandVariable') } : { table: needed(table, 'Its table') };
}

export function databaseSource(part: Part): void {
  const { site, name } = part;
  const database = part.connection().database();
  const { table, query = '' } = subjectOf(part);
  const mapped = [...part.property('ParameterMapping').matchAll(/"[^"]*?(?::(\w+))?",\s*([^;]+)/g)];
  if (mapped.some(([, direction = 'Input']) => direction !== 'Input')) unsupported('An output parameter of a source');
  const values = mapped.map(([, , id]) =>
    site.isCheck ? site.variables.declared(id).name : parameterOf(site.variables, id, database),
  );
  const options = table
    ? { table: tableIn(table, database) }
    : { query: portable(query, database), params: values.length > 0 ? values : undefined };
  giveTyped(part, [sqlSource(database, { name, ...options })]);
}

/** An input's columns under the names of what they are mapped to. */
export function mappedColumns(part: Part): Pick[] {
  const { input, graph } = part;
  const mapped = part.columnsOf(input).filter((each) => part.external(input, each));
  if (mapped.length === 0) invalid('It maps no column');
  return mapped.map((each) => [externalName(part, input, each), graph.column(each).name]);
}

export function databaseDestination(part: Part): void {
  const { graph, site, name, input } = part;
  const database = part.connection().database();
  // PostgreSQL reads the names in the package's SQL as lower case, so a new table must have them so.
  const folds = database.kind === 'postgres' && site.session.options.createTables;
  const spelt = (text: string) => (folds ? text.toLowerCase() : text);
  const table = tableIn(
    spelt(subjectOf(part).table ?? unsupported('A destination that is a query', 'Name its table.')),
    database,
  );
  const picks = mappedColumns(part).map(([own, from]): Pick => [spelt(own), from]);
  for (const [own, from] of picks) part.renamed.set(looseName(own), from);
  const isFast = /^[34]$/.test(part.property('AccessMode')) || part.property('BulkInsertTableName') !== '';
  const keeps = (what: string) =>
    isTrue(part.property(`FastLoadKeep${what}`) || part.property(`BulkInsertKeep${what}`));
  if (['FirstRow', 'LastRow'].some((end) => Number(part.property(`BulkInsert${end}`)) > 0))
    unsupported('Loading only a range of rows');
  const { onError } = dispositionsOf(input);
  if (onError === 'ignore') site.note('A destination that ignores failures drops the rows that the server refuses.');
  const dispositions = {
    onError: onError === 'fail' ? 'fail' : 'redirect',
    onTruncation: onError === 'fail' ? 'fail' : 'redirect',
    onRounding: 'ignore',
  } as const;
  graph.before.push(async () => {
    const [found] = await describeTables(database, [table]);
    if (!found && !site.session.options.createTables)
      throw new MillraceError(
        `${database.name} has no table ${quoted(shownName(table))}. Create it, or give --create-tables.`,
      );
    const defaulted = found?.columns.filter(
      (column) =>
        column.hasDefault && !column.notNull && picks.some(([own]) => own.toLowerCase() === column.name.toLowerCase()),
    );
    if (isFast && !keeps('Nulls') && defaulted?.length)
      warnInTask(
        `${name} loads a NULL into ${defaulted.map((column) => column.name).join(', ')} as NULL, where SSIS would load the default.`,
      );
  });
  const keepIdentity = !isFast || keeps('Identity') || database.kind !== 'mssql';
  // Rows that it refuses leave with all their columns, so those that are not mapped go along under other names.
  const others =
    dispositions.onError === 'redirect'
      ? graph.columnsInto(input).map((column, index): Pick => [`millrace ${index}`, column.name])
      : [];
  const step = sqlDestination(database, {
    name,
    table,
    keepIdentity,
    ...dispositions,
    ...(others.length > 0 && { columns: picks.map(([own]) => own) }),
  });
  const restoring = others.length > 0 ? [renaming(name, others)] : [];
  part.end(
    ...part.from(),
    only(name, [...picks, ...others]),
    part.catching(step, dispositions, [INTEGRITY], ...restoring),
  );
}

const renaming = (owner: string, picks: Pick[]) =>
  also(
    `${owner}: error columns`,
    picks.map(([own, name]) => [name, own]),
  );

export function command(part: Part): void {
  const { input, graph, name } = part;
  const database = part.connection().database();
  const params = input.all('externalMetadataColumns', 'externalMetadataColumn').map((parameter) => {
    const column = part.columnsOf(input).find((each) => part.external(input, each) === parameter);
    if (parameter.get('name') === '@RETURN_VALUE' && !column) return undefined;
    if (column?.get('usageType') === 'readWrite') unsupported('An output parameter of a command');
    return graph.column(needed(column, `The column for ${parameter.get('name')}`)).name;
  });
  const { onError } = dispositionsOf(input);
  const dispositions = { onError: onError === 'fail' ? 'fail' : 'redirect' } as const;
  if (onError === 'redirect' && part.isConnected(part.output))
    unsupported('A command that both redirects rows and passes rows on');
  const step = sqlCommand(database, portable(needed(part.property('SqlCommand'), 'Its statement'), database), {
    name,
    reads: params.filter((each) => each !== undefined),
    ...dispositions,
  });
  const [own, onward] = copies(part, part.from(), part.isConnected(part.outputs[0]) ? 2 : 1);
  part.end(...own, part.catching(step, dispositions, [INTEGRITY]));
  if (onward) part.give(onward);
}

export function recordset(part: Part): void {
  const { graph, site } = part;
  const { name } = site.variables.declared(part.property('VariableName'));
  const columns = part.columnsOf(part.input).map((each) => graph.column(each));
  const held: Recordset = { columns: columns.map(({ element }) => element.get('name')), rows: [] };
  const keeping = destination({ kind: 'recordset', options: { name: part.name } }, async (flow) => {
    for await (const buffer of flow.buffers()) {
      const values = columns.map((column) => columnValues(buffer.column(column.name), buffer.rows));
      for (let row = 0; row < buffer.rowCount; row++) held.rows.push(values.map((each) => each[row] as Value));
    }
  });
  part.end(...part.from(), keeping);
  graph.after.push(() => site.variables.set(name, held));
}
