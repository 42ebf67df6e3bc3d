import assert from 'node:assert/strict';
import { loadPackage } from 'millrace';
import { test } from 'uvu';
import { folder } from '../../support.js';
import { onDatabases } from '../sql/databases.js';
import { component, database, dtsx, flatFile, flow, readFile, sql } from './write.js';

const each = onDatabases(test, ['sqlite', 'postgres']);

function loaded(tasks, options) {
  const connections = [database(), flatFile('file', 'C:\\in.csv', 'Id Name')];
  const path = folder({ 'in.csv': 'Id,Name\n1,ham\n', 'p.dtsx': dtsx({ connections, tasks, inOrder: true }) });
  return loadPackage(path('p.dtsx'), { mapPath: { 'C:\\': path() }, ...options });
}

const into = (name, OpenRowset, input, errors) =>
  component('OLEDBDestination', name, { connection: 'dw', properties: { AccessMode: 3, OpenRowset }, input, errors });
const source = readFile('in', 'file', 'Id:i4 Name');
const load = (table) => flow('load', [source, into('out', table, { from: 'in', columns: 'in.Id>Id in.Name>Name' })]);

each('what T-SQL only spells otherwise is rewritten, outside strings', async ({ address, create, lines, types }) => {
  const table = await create(`a text, b text, seen ${types.timestamp}`);
  const statement = `INSERT INTO\u00a0dbo.${table} -- it's + '
    SELECT CAST(ISNULL(NULL, N'GETDATE() + FROM a.b') AS NVARCHAR(MAX)), CAST(1 + 1 AS nvarchar(9)), getdate()`;
  await (await loaded([sql('insert', statement)])).run({ connections: { dw: address } });
  assert.match((await lines(table))[0], /^GETDATE\(\) \+ FROM a\.b,2,\d{4}-\d\d-\d\d \d\d:/);
});

each('a package that creates its table can first empty it, and then use it', async ({ address, newName, lines }) => {
  const table = newName().toUpperCase();
  const tasks = [
    sql('clear', `-- Start again.\nTRUNCATE TABLE [dbo].[${table}]\nDELETE FROM ${table};`),
    load(`[dbo].[${table}]`),
    sql('use', `UPDATE [${table}] SET [Name] = UPPER(Name)`),
  ];
  const inputs = { connections: { dw: address } };
  await assert.rejects((await loaded(tasks)).run(inputs), /"clear" failed/);
  const creating = await loaded(tasks, { createTables: true });
  await creating.run(inputs);
  await creating.run(inputs);
  assert.deepEqual(await lines(table), ['1,HAM']);
});

each('ErrorColumn is that of the input, whatever the table calls it', async ({ address, create, lines }) => {
  const [table, refused] = [await create('small int'), await create('code int, place int')];
  const steps = [
    source,
    into('out', table, { from: 'in', columns: 'in.Name>Small', with: { errorRowDisposition: 'RedirectRow' } }, []),
    into('bad', refused, { from: 'out/error', columns: 'out/error.ErrorCode>code out/error.ErrorColumn>place' }),
  ];
  await (await loaded([flow('load', steps)])).run({ connections: { dw: address } });
  assert.deepEqual(await lines(refused), ['-1071607683,2']);
});

onDatabases(test, ['sqlite'])('a table in a schema is the same to SQL as to a flow', async ({ address, lines }) => {
  const tasks = [
    load('[Stage].[Items]'),
    sql('copy', 'INSERT INTO stage.items SELECT i.Id + 1, i.Name FROM [Stage].[Items] i'),
  ];
  await (await loaded(tasks, { createTables: true })).run({ connections: { dw: address } });
  assert.deepEqual(await lines('stage.items'), ['1,ham', '2,ham']);
});

test('SQL that SQLite would run with another meaning is refused', async () => {
  const statements = ["SELECT a + N' ' + b", "SELECT CAST('2024-01-02' AS date)", "SELECT 1 + 1, '+', [it's] + 1"];
  const problems = (await loaded(statements.map((text, index) => sql(`s${index}`, text)))).check({
    connections: { dw: folder()('dw.db') },
  });
  assert.equal(problems.length, 2);
  assert.match(problems[0], /^s0: On SQLite, joining text with \+ is not supported/);
  assert.match(problems[1], /^s1: On SQLite, a CAST to a date/);
});

test.run();
