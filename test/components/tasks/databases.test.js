import assert from 'node:assert/strict';
import { definePackage, runFlow, sqlDestination, sqlSource } from 'millrace';
import { test } from 'uvu';
import { csv, lines as csvLines } from '../../support.js';
import { onDatabases } from '../sql/databases.js';

const each = onDatabases(test);
const run = (db, work, options) =>
  definePackage({ connections: ['dw'] }, work).run({ connections: { dw: db }, ...options });

each('parallel iterations create one table and all load it', async ({ db, load, newName, lines }) => {
  const table = newName();
  await run(db, ({ forEach }) =>
    forEach('load', [1, 2, 3, 4, 5, 6], { parallel: true }, (n) => load(table, `n\n${n}\n`)),
  );
  assert.deepEqual(await lines(table), ['1', '2', '3', '4', '5', '6']);
});

each('tasks in a transaction do not wait for the slots of tasks that wait for it', async ({ db, create, lines }) => {
  const table = await create('n int');
  const replace = (to, n) => runFlow([[csv(`n\n${n}\n`), sqlDestination(to, { table, mode: 'replace' })]]);
  const work = ({ task }) =>
    Promise.all([
      db.transaction(async (tx) => [await task('one', () => replace(tx, 1)), await task('two', () => replace(tx, 2))]),
      task('other', () => replace(db, 3)),
    ]);
  await run(db, work, { maxConcurrent: 1 });
  assert.deepEqual(await lines(table), ['3']);
});

each(
  'a transaction is rolled back by a failure that nothing awaited, and by a timeout',
  async ({ db, create, lines }) => {
    const table = await create('n int NOT NULL');
    const insert = (tx, value) => tx.execute(`INSERT INTO ${table} VALUES (${value})`);
    await assert.rejects(
      run(db, () => db.transaction((tx) => void [insert(tx, 1), insert(tx, 'NULL')])),
      /null/i,
    );
    const endless = async (tx) => {
      for (;;) await insert(tx, 1);
    };
    await assert.rejects(
      run(db, ({ task }) => task('t', { timeout: 150 }, () => db.transaction(endless))),
      /timeout/,
    );
    assert.deepEqual(await lines(table), []);
  },
);

each('rejects are refused inside a transaction', async ({ db, newName }) => {
  const flow = (tx) =>
    runFlow([[csv('n\n1\n'), sqlDestination(tx, { table: newName() })]], {
      rejects: sqlDestination(tx, { table: newName() }),
    });
  await assert.rejects(db.transaction(flow), /not a transaction/);
});

onDatabases(test, ['sqlite'])('a loop over a table can write to the same file', async ({ db, load, newName }) => {
  const table = newName();
  await load(
    table,
    csvLines('n', 300_000, (n) => n),
  );
  const work = ({ forEach }) =>
    forEach('l', sqlSource(db, { table }), async () => {
      throw new Error(`changed ${await db.execute(`UPDATE ${table} SET n = 0 WHERE n = 1`)}`);
    });
  await assert.rejects(run(db, work), /changed 1/);
});

test.run();
