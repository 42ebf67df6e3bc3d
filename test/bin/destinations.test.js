// A load into a table must not become a file, empty the table or show a password.

import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { DatabaseSync } from 'node:sqlite';
import { test } from 'uvu';
import { folder, millrace } from '../support.js';

function queryFile(path, sql) {
  using database = new DatabaseSync(path);
  return database
    .prepare(sql)
    .all()
    .map((row) => ({ ...row }));
}

test('a destination that looks like a database is refused, and no file is made or replaced', () => {
  const path = folder({ 'a.csv': 'id\n1\n' });
  queryFile(path('warehouse'), 'CREATE TABLE t (id)');
  const before = readFileSync(path('warehouse'));
  for (const destination of ['#orders', 'app.db3', 'wh.duckdb#t', 'host=127.0.0.1 password=hunter2', 'warehouse']) {
    const { status, stderr } = millrace(['load', 'a.csv', destination], { cwd: path() });
    assert.equal(status, 2, destination);
    assert.match(stderr, /The destination .*--to-format csv/);
    assert.doesNotMatch(stderr, /hunter2/);
  }
  assert.deepEqual(readdirSync(path()).sort(), ['a.csv', 'warehouse']);
  assert.deepEqual(readFileSync(path('warehouse')), before);
  millrace(['load', 'a.csv', 'run#1', '--to-format', 'csv'], { cwd: path() });
  assert.equal(readFileSync(path('run#1'), 'utf8'), 'id\n1\n');
});

test('a table may have any name, that of an alias included', () => {
  const path = folder({ 'a.csv': 'id,v\n1,2\n' });
  for (const [given, name] of [
    ['sales@eu', 'sales@eu'],
    ['"year=2024"', 'year=2024'],
    ['s', 's'],
  ]) {
    assert.equal(
      millrace(['load', 'a.csv', `w.db#${given}`, '--mode', 'merge', '--key', 'id'], { cwd: path() }).stderr.startsWith(
        'Done',
      ),
      true,
    );
    assert.deepEqual(queryFile(path('w.db'), `SELECT * FROM "${name}"`), [{ id: 1, v: 2 }]);
  }
});

test('JSON that is invalid from its first record fails with that cause, and empties no table', () => {
  const files = { 'nan.json': '[{"x": NaN}]', 'cut.json': '[{"x": 1', 'gateway.jsonl': '\n<html>Bad Gateway</html>\n' };
  const path = folder({ ...files, 'good.csv': 'x\n1\n2\n' });
  millrace(['load', 'good.csv', 'w.db#t'], { cwd: path() });
  for (const name of Object.keys(files)) {
    for (const args of [
      ['w.db#t', '--mode', 'replace'],
      ['-', '--derive', 'y=x * 2'],
    ]) {
      const { status, stderr } = millrace(['load', name, ...args], { cwd: path() });
      assert.equal(status, 1);
      assert.match(stderr, new RegExp(`${name}, (?:line|row) ${name === 'gateway.jsonl' ? 2 : 1}\\b.*JSON`));
    }
  }
  assert.equal(queryFile(path('w.db'), 'SELECT * FROM t').length, 2);
});

test('a NULL merge key is explained as one, and a misspelt option hides its password', () => {
  const path = folder({ 'a.csv': 'id,v\n1,a\n,b\n' });
  const merge = millrace(['load', 'a.csv', 'w.db#t', '--mode', 'merge', '--key', 'id'], { cwd: path() });
  assert.match(merge.stderr, /line 3.*the merge key "id" cannot be NULL.*choose another key/);
  const { stderr } = millrace(['run', 'p.mjs', '--conection=dw=postgres://u:HUSH@127.0.0.1/x']);
  assert.match(stderr, /unknown option.*postgres:\/\/u:\*\*\*@/);
});

test.run();
