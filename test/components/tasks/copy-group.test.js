import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { connect, copyGroup } from 'millrace';
import { test } from 'uvu';
import { csv, folder, millrace, projectPath, rowsOf } from '../../support.js';
import { betweenDatabases, outcomes } from './groups.js';

const between = betweenDatabases(test);

const linesOf = async (db, sql) => (await db.query(sql)).map((row) => Object.values(row).join());

async function smallSource(from) {
  await from.execute(readFileSync(projectPath('fixtures/hr/metadata.sql'), 'utf8'));
  await from.execute(`
    CREATE TABLE Departments (department_id int, name varchar(20)); INSERT INTO Departments VALUES (1, 'Mill'), (2, 'Race');
    CREATE TABLE Employees (employee_id int, department_id int); INSERT INTO Employees VALUES (1, 1), (2, 2), (3, 2);
    CREATE TABLE Addresses (employee_id int, street varchar(20)); INSERT INTO Addresses VALUES (1, 'Mill Lane')`);
}

between('after one table fails, a rerun copies that table alone', async ({ from, to, addresses, path }) => {
  await smallSource(from);
  await to.execute('CREATE TABLE Departments (department_id int CHECK (department_id < 2), name varchar(20))');
  const args = ['copy-group', 'HR', ...addresses, '--checkpoint', path('c'), '--log-table', 'etl_log'];
  const first = millrace(args);
  assert.equal(first.status, 1);
  assert.match(first.stderr, /1 of the 3 iterations of "HR" failed:\n {2}Departments: .*row 2/);
  assert.deepEqual(outcomes(await rowsOf(csv(first.stdout))), [
    'Addresses 1 succeeded',
    'Departments 0 failed',
    'Employees 3 succeeded',
  ]);

  await to.execute('DROP TABLE Departments');
  const second = millrace(args);
  assert.equal(second.status, 0, second.stderr);
  assert.deepEqual(outcomes(await rowsOf(csv(second.stdout))), ['Departments 2 succeeded']);
  assert.equal((await to.query('SELECT * FROM etl_log')).length, 4);
});

between('tables that foreign keys link are replaced together', async ({ from, to }) => {
  await smallSource(from);
  await from.execute('UPDATE etl_group_tables SET load_mode = NULL, key_columns = NULL');
  await to.execute(`
    CREATE TABLE Departments (department_id int PRIMARY KEY, name varchar(20));
    CREATE TABLE Employees (employee_id int PRIMARY KEY, department_id int REFERENCES Departments);
    CREATE TABLE Addresses (employee_id int REFERENCES Employees, street varchar(20))`);
  for (let run = 0; run < 2; run++)
    assert.deepEqual(outcomes(await copyGroup('HR', { from, to })), [
      'Addresses 1 succeeded',
      'Departments 2 succeeded',
      'Employees 3 succeeded',
    ]);
  assert.deepEqual(await linesOf(to, 'SELECT * FROM Employees ORDER BY 1'), ['1,1', '2,2', '3,2']);
});

between('destination names, keys and watermarks come from the metadata', async ({ from, to }) => {
  await smallSource(from);
  await from.execute(`
    UPDATE etl_group_tables SET watermark_column = 'employee_id', destination_nm = 'staff' WHERE table_id = 1;
    UPDATE etl_group_tables SET watermark_column = 'department_id' WHERE table_id = 2;
    UPDATE etl_group_tables SET watermark_column = 'employee_id' WHERE table_id = 3`);
  await copyGroup('HR', { from, to });
  await from.execute('INSERT INTO Employees VALUES (4, 1)');
  assert.deepEqual(outcomes(await copyGroup('HR', { from, to })), [
    'Addresses 0 succeeded',
    'Departments 0 succeeded',
    'Employees 1 succeeded',
  ]);
  assert.deepEqual(await linesOf(to, 'SELECT employee_id FROM staff ORDER BY 1'), ['1', '2', '3', '4']);
  await to.execute('DROP TABLE staff');
  assert.equal(outcomes(await copyGroup('HR', { from, to }))[2], 'Employees 4 succeeded');
});

test('faults in the metadata are named', async () => {
  for (const [sql, message, group = 'HR'] of [
    ['SELECT 1', /no group "HRR". Did you mean "HR"/, 'HRR'],
    ['DELETE FROM etl_group_tables', /has no tables/],
    ['ALTER TABLE etl_group_tables RENAME load_mode TO mode', /a column "mode" but no load_mode/],
    ['INSERT INTO etl_group_tables (group_table_id, group_id, table_id) VALUES (4, 1, 2)', /lists "Departments" twice/],
    ["UPDATE etl_group_tables SET load_mode = 'upsert' WHERE table_id = 1", /Employees: mode cannot be "upsert"/],
    ["UPDATE etl_tables SET table_nm = 'x; DROP TABLE y' WHERE table_id = 2", /no table "x; DROP TABLE y"/],
    ['DROP TABLE etl_group_tables', /no table etl_group_tables/],
  ]) {
    const path = folder();
    const from = connect(path('a.db'));
    await smallSource(from);
    await from.execute(sql);
    await assert.rejects(copyGroup(group, { from, to: path('b.db') }), message);
  }
});

test.run();
