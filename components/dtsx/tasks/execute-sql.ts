import { readFile } from 'node:fs/promises';
import { MillraceError, quoted, type Row, type Value } from 'millrace/kernel';
import { type Database, describeTables, queryInOrder } from '../../sql/index.js';
import { Connection } from '../connections.js';
import { integerIn, needed, unsupported } from '../problems.js';
import type { Site } from '../site.js';
import { clearingsIn, parameterOf, portable, tableIn, withMarkers } from '../sql-text.js';
import type { Recordset } from '../variables.js';
import { type Element, isTrue } from '../xml.js';
import type { Action } from './action.js';

const SQL_TYPES: Record<string, string> = {
  string: 'nvarchar(max)',
  DT_DATE: 'datetime2(3)',
  DT_BOOL: 'bit',
  DT_R4: 'real',
  DT_R8: 'float',
  numeric: 'decimal(38,10)',
  DT_I8: 'bigint',
};

interface Binding {
  name: string;
  variable: string;
  isOutput: boolean;
}

/** A `?` goes by its number, from 0 or 1, or else by its place in the list. */
function bindingsOf(data: Element, byName: boolean): Binding[] {
  const all = data.all('ParameterBinding').map((each) => ({
    name: each.get('ParameterName').trim().replace(/^@/, ''),
    variable: each.get('DtsVariableName'),
    isOutput: each.get('ParameterDirection', 'Input') !== 'Input',
    isReturn: each.get('ParameterDirection') === 'ReturnValue',
  }));
  if (byName && all.some(({ isReturn }) => isReturn))
    unsupported('A return value through ADO.NET', 'Use an output parameter.');
  return !byName && all.every(({ name }) => /^\d+$/.test(name))
    ? all.sort((a, b) => Number(a.name) - Number(b.name))
    : all;
}

function statementOf(site: Site, data: Element, database: Database): () => Promise<string> | string {
  const source = site.properties.get('SqlStatementSource', data.get('SqlStatementSource'));
  const kind = data.get('SqlStmtSourceType');
  if (kind === 'FileConnection') {
    const path = Connection.find(site, source).file();
    return () =>
      readFile(path).then((bytes) =>
        new TextDecoder(bytes[0] === 0xff ? 'utf-16le' : 'utf-8', { fatal: true }).decode(bytes),
      );
  }
  const sql =
    kind === 'Variable'
      ? site.variableText(source)
      : site.properties.has('SqlStatementSource')
        ? source
        : needed(source.trim(), 'Its statement');
  if (site.isCheck) portable(sql, database);
  return () => sql;
}

/** A table that is still to be created has no rows to clear. */
async function withoutMissingTables(database: Database, sql: string): Promise<string> {
  const clearings = clearingsIn(sql);
  if (clearings.length === 0) return sql;
  const found = await describeTables(
    database,
    clearings.map(({ table }) => tableIn(table, database)),
  );
  return clearings.flatMap(({ statement }, index) => (found[index] ? [statement] : [])).join(';\n');
}

/** T-SQL has output parameters only as variables, so they are declared before the statement and selected after it. */
function withOutputs(site: Site, sql: string, bindings: readonly Binding[], byName: boolean): string {
  const outputs = bindings.filter(({ isOutput }) => isOutput);
  const local = (binding: Binding) => (byName ? `@${binding.name}` : `@output_${bindings.indexOf(binding)}`);
  const declared = outputs.map(
    (each) => `${local(each)} ${SQL_TYPES[site.variables.declared(each.variable).type] ?? 'int'}`,
  );
  const body = byName ? sql : withMarkers(sql, (place) => (bindings[place]?.isOutput ? local(bindings[place]) : '?'));
  return `DECLARE ${declared.join(', ')};\n${body}\n;SELECT ${outputs.map((each, index) => `${local(each)} AS millrace_output_${index}`).join(', ')}`;
}

function bindResult(site: Site, type: string, bindings: readonly Element[], { columns, rows }: Recordset): void {
  if (rows.length === 0 && type === 'SingleRow')
    throw new MillraceError('It expects a single row, but the query gave none.');
  for (const binding of bindings) {
    const [name, variable] = [binding.get('ResultName').trim(), binding.get('DtsVariableName')];
    const named = columns.findIndex((column) => column.toLowerCase() === name.toLowerCase());
    const place = named < 0 && /^\d+$/.test(name) ? Number(name) : named;
    if (type === 'Rowset') site.variables.set(variable, { columns, rows });
    else if (type === 'XML') site.variables.set(variable, `<ROOT>${rows.map(([part]) => part).join('')}</ROOT>`);
    else if (place in columns) site.variables.set(variable, rows[0][place]);
    else throw new MillraceError(`The result has no column ${quoted(name)}. Its columns are ${columns.join(', ')}.`);
  }
}

async function resultOf(database: Database, sql: string, params: Row | unknown[] | undefined): Promise<Recordset> {
  const { columns, rows } = await queryInOrder(database, sql, params);
  return { columns, rows: rows.map((row) => columns.map((name) => row[name] as Value)) };
}

export function executeSql(site: Site, data: Element): Action {
  const { properties, variables } = site;
  const connection = Connection.find(site, properties.get('Connection', data.get('Connection')));
  const database = connection.database();
  const byName = connection.kind === 'ADO.NET';
  const [bindings, results] = [bindingsOf(data, byName), data.all('ResultBinding')];
  const [inputs, outputs] = [false, true].map((wanted) => bindings.filter(({ isOutput }) => isOutput === wanted));
  const type = /_(SingleRow|Rowset|XML)$/.exec(data.get('ResultType'))?.[1];
  const statement = statementOf(site, data, database);
  const isProcedure = isTrue(properties.get('IsStoredProcedure', data.get('IsStoredProc')));
  for (const name of [
    ...bindings.map(({ variable }) => variable),
    ...(type ? results.map((each) => each.get('DtsVariableName')) : []),
  ])
    variables.declared(name);
  if (outputs.length > 0 && (type || database.kind !== 'mssql'))
    unsupported(
      'An output parameter beside a result set, or on another database than SQL Server,',
      'Select the value instead.',
    );

  const run = async () => {
    const stored = await statement();
    const own = portable(
      site.session.options.createTables ? await withoutMissingTables(database, stored) : stored,
      database,
    );
    const sql = isProcedure
      ? `EXEC ${own} ${bindings.map(({ name, isOutput }) => `@${name} = @${name}${isOutput ? ' OUTPUT' : ''}`).join(', ')}`
      : own;
    const values = inputs.map(({ name, variable }) => [name, parameterOf(variables, variable, database)] as const);
    const params =
      inputs.length === 0 ? undefined : byName ? Object.fromEntries(values) : values.map(([, value]) => value);
    if (outputs.length > 0) {
      const { columns, rows } = await resultOf(database, withOutputs(site, sql, bindings, byName), params);
      if (columns[0] !== 'millrace_output_0')
        throw new MillraceError(
          'The statement ran, but gave rows, and so its output parameters cannot be read. Remove its SELECT.',
        );
      for (const [index, { variable }] of outputs.entries()) variables.set(variable, rows[0][index]);
    } else if (type) bindResult(site, type, results, await resultOf(database, sql, params));
    else await database.execute(sql, params);
  };
  return { run, seconds: integerIn(properties.get('TimeOut', data.get('TimeOut', '0')), 'TimeOut') };
}
