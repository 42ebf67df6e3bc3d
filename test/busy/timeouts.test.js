import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import {
  connect,
  csvDestination,
  definePackage,
  derivedColumn,
  filter,
  runFlow,
  sqlCommand,
  sqlSource,
} from 'millrace';
import { test } from 'uvu';
import { startNode } from '../processes.js';
import { csv, folder, lines, rowsOf, textOf, withSettings } from '../support.js';
import { BACKTRACKING_CONDITION, BACKTRACKING_TEXT, ENDLESS_QUERY } from './endless.js';

const FILES = { 'slow.csv': `a\n${BACKTRACKING_TEXT}\n`, 'small.csv': 'a\n1\n' };

/** Runs `code` as a program of its own, which must print "TimeoutError" and then exit by itself. */
async function assertTimesOut(code, { threads = 2, files = {} } = {}) {
  const path = folder({
    ...FILES,
    ...files,
    'main.mjs': `import { Readable } from 'node:stream';
      import * as m from '${import.meta.resolve('millrace')}';
      m.configure({ threads: ${threads} });
      const db = m.connect('test.db');
      const query = '${ENDLESS_QUERY}';
      const output = m.csvDestination('out.csv');
      const runChains = (...chains) => m.runFlow(chains, { signal: AbortSignal.timeout(1000) });
      const runTask = (work) => m.definePackage({}, ({ task }) => task('busy', { timeout: 1000 }, work)).run();
      await db.execute('CREATE TABLE t (a INTEGER PRIMARY KEY)');
      try { ${code} } catch (error) { console.log(error.name === 'TimeoutError' ? error.name : error); }
      console.log((await db.query('SELECT * FROM t')).length, await db.execute('DELETE FROM t'));`,
  });
  using program = startNode(['main.mjs'], path());
  assert.deepEqual([await program.waitForExit(), program.getOutput()], [0, 'TimeoutError\n0 0\n']);
  assert.deepEqual(
    readdirSync(path()).filter((name) => name.includes('out.csv')),
    [],
  );
}

for (const [name, code] of Object.entries({
  'a query': `await runChains([m.sqlSource(db, { query }), output]);`,
  'a query, after its first rows': `await runChains([m.sqlSource(db, { query: query.replace('count(*) AS n FROM n', 'i FROM n WHERE i < 5000') }), output]);`,
  'a view': `await db.execute('CREATE VIEW v AS ' + query); await runChains([m.sqlSource(db, { table: 'v' }), output]);`,
  'a trigger': `await db.execute('CREATE VIEW v AS ' + query);
    new (process.getBuiltinModule('node:sqlite').DatabaseSync)('test.db').exec('CREATE TRIGGER x AFTER INSERT ON t BEGIN SELECT * FROM v; END');
    await runChains([m.csvSource('small.csv'), m.sqlDestination(db, { table: 't' })]);`,
  sqlCommand: `await runChains([m.csvSource('small.csv'), m.sqlCommand(db, 'INSERT INTO t SELECT @a + (' + query + ')')]);`,
  "a task's statement": `await runTask(() => db.execute('INSERT INTO t ' + query));`,
  "a task's transaction": `await runTask(() => db.transaction(async (tx) => { await tx.execute('INSERT INTO t VALUES (1)'); await tx.query(query); }));`,
}))
  test(`a timeout interrupts SQLite in ${name}`, () => assertTimesOut(code));

for (const [name, step, threads] of [
  ['REGEXMATCH', `m.filter('${BACKTRACKING_CONDITION}')`, 2],
  ['REGEXREPLACE, with one thread', `m.derivedColumn({ b: 'REGEXREPLACE(a, "(a+)+\\\\\\\\1b", "")' })`, 1],
  ['a constant', `m.filter('${BACKTRACKING_CONDITION.replace('(a,', `("${BACKTRACKING_TEXT}",`)}')`, 2],
])
  test(`a timeout interrupts a regular expression in ${name}`, () =>
    assertTimesOut(`await runChains([m.csvSource('slow.csv'), ${step}, output]);`, { threads }));

test('a timeout interrupts an endless loop in fanOut', () =>
  assertTimesOut(
    `await runChains([m.csvSource('small.csv'), m.fanOut('loop.mjs', { adds: { b: 'int32' } }), output]);`,
    {
      files: { 'loop.mjs': 'export default () => () => { for (;;); };' },
    },
  ));

for (const [name, code] of Object.entries({
  'an endless source in memory': `function* generateRows() { for (;;) yield { a: 1 }; }
    await runChains([generateRows(), m.fromRows(), m.discard()]);`,
  'a join of ten billion rows': `const createSource = () => m.csvSource(Readable.from([Buffer.from('a\\n' + '1\\n'.repeat(1e5))]));
    const join = m.mergeJoin({ on: 'a' });
    await runChains([createSource(), join.input('left')], [createSource(), join.input('right')], [join, m.discard()]);`,
  'a slow script': `const sleep = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2);
    await runChains([m.csvSource(Readable.from([Buffer.from('a\\n' + '1\\n'.repeat(6e4))])), m.script(() => void sleep()), output]);`,
}))
  test(`a timeout ends ${name} on the main thread`, () => assertTimesOut(code, { threads: 1 }));

test('flows that share a terminated worker keep their results', () =>
  withSettings({ threads: 2, bufferRows: 100 }, async () => {
    const input = lines('a', 20_000, (row) => row);
    const expected = lines('a,b', 20_000, (row) => `${row},${2 * row}`);
    // The endless rows come late enough to be sent to the workers, and occupy every one.
    const stuckInput = lines('a', 3000, (row) => (row > 1000 ? BACKTRACKING_TEXT : 'a'));
    const stuck = runFlow([[csv(stuckInput), filter(BACKTRACKING_CONDITION), csvDestination(folder()('out.csv'))]], {
      signal: AbortSignal.timeout(1500),
    });
    let hasSettled = false;
    const rejection = assert.rejects(stuck, { name: 'TimeoutError' }).finally(() => {
      hasSettled = true;
    });
    const repeatFlow = async () => {
      for (let isLast = false; !isLast;) {
        isLast = hasSettled;
        assert.equal(await textOf(csv(input), derivedColumn({ b: 'a * 2' })), expected);
      }
    };
    await Promise.all([rejection, repeatFlow(), repeatFlow()]);
  }));

test('a regular expression that outlasts the time limit of the main thread gives the same rows', () =>
  withSettings({ threads: 1 }, async () => {
    // Each further letter doubles the time, so the last input takes several times the limit on any machine.
    for (let length = 20, milliseconds = 0; milliseconds < 1200; length++) {
      const slowText = `${'a'.repeat(length)}!`;
      const started = performance.now();
      const text = await textOf(
        csv(`a\naa\n${slowText}\nb\n`),
        derivedColumn({ b: 'REGEXREPLACE(a, "^(a+)+$", "x")' }),
      );
      milliseconds = performance.now() - started;
      assert.equal(text, `a,b\naa,x\n${slowText},${slowText}\nb,b\n`);
    }
  }));

test('interrupting one SQLite session leaves the others on its file intact', async () => {
  const database = connect(folder()('test.db'));
  await database.execute('CREATE TABLE t (a INTEGER)');
  const { result } = await definePackage({}, async ({ task }) => {
    await database.transaction(async (transaction) => {
      await runFlow([[csv(lines('a', 2500, (row) => row)), sqlCommand(transaction, 'INSERT INTO t VALUES (@a)')]]);
      await assert.rejects(
        task('busy', { timeout: 500 }, () => database.query(ENDLESS_QUERY)),
        { name: 'TimeoutError' },
      );
    });
    return rowsOf(sqlSource(database, { query: 'SELECT count(*) AS n, sum(a) AS total FROM t' }));
  }).run();
  assert.deepEqual(result, [{ n: 2500n, total: 3126250n }]);
});

test('more SQLite sessions than the process pool holds can wait for each other', async () => {
  const databases = Array.from({ length: availableParallelism() + 5 }, () => connect(':memory:'));
  const nestTransactions = ([database, ...rest]) =>
    database ? database.transaction(async () => 1 + (await nestTransactions(rest))) : 0;
  assert.equal((await definePackage({}, () => nestTransactions(databases)).run()).result, databases.length);
});

test.run();
