import assert from 'node:assert/strict';
import { copyFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import * as fc from 'fast-check';
import { connect, definePackage } from 'millrace';
import { test } from 'uvu';
import { folder, projectPath } from '../../support.js';

const STOP = new Error('stop');

/** A package that fails at its end until `finish` is called. `ran` lists what the last run noted. */
function restartable(work, options = {}) {
  const checkpoint = folder()('run.checkpoint');
  const ran = [];
  let fails = true;
  const pkg = definePackage({ name: 'p', ...options }, async (context) => {
    const result = await work(context, (name) => ran[ran.push(name) - 1], fails);
    if (fails) throw STOP;
    return result;
  });
  const start = (more) => {
    ran.length = 0;
    return pkg.run({ checkpoint, ...more });
  };
  return {
    checkpoint,
    ran,
    fail: (more) => assert.rejects(start(more), STOP),
    finish(more) {
      fails = false;
      return start(more).then(({ result }) => result);
    },
  };
}

test('a rerun does only what is left, whatever the order of the items, and removes the file', async () => {
  const job = restartable(async ({ task, forEach }, note, first) => {
    const list = await task('list', () => note('list'));
    await task('always', { checkpoint: false }, () => task('inner', () => note('always')));
    const items = first
      ? [{ id: 1 }, { id: 1 }, { id: 2 }, { id: 3 }]
      : [{ id: 4 }, { id: 3 }, { id: 2 }, { id: 1 }, { id: 1 }, { id: 1 }];
    const results = await forEach('loop', items, async ({ id }) => {
      await task('extract', () => note(`extract ${id}`));
      if (first && id === 2) throw STOP;
      return note(id);
    });
    return [list, ...results];
  });
  await job.fail();
  assert.deepEqual(await job.finish(), ['list', 4, 3, 2, 1, 1, 1]);
  assert.deepEqual(job.ran, ['always', 'extract 4', 4, 'extract 3', 3, 2, 'extract 1', 1]);
  assert.ok(!existsSync(job.checkpoint));
});

test('any plain result comes back as it was', async () => {
  const value = fc.anything({
    withBigInt: true,
    withDate: true,
    withMap: true,
    withSet: true,
    withTypedArray: true,
    key: fc.stringMatching(/^[a-z]+$/),
  });
  const values = [...(await fc.sample(value, 300)), Buffer.from([0, 255]), -0, '\ud800\n'].filter(
    (each) => !/Invalid Date/.test(fc.stringify(each)) && !/NaN\)/.test(fc.stringify(each)),
  );
  const job = restartable(({ forEach }, note) => forEach('l', values.keys(), (index) => values[note(index)]));
  await job.fail();
  assert.deepEqual(await job.finish(), values);
  assert.deepEqual(job.ran, []);
});

test('no secret is stored, and a result that was not kept fails only where it is used', async () => {
  const params = { token: { type: 'string', secret: true }, url: 'string' };
  const job = restartable(
    async ({ task, forEach, params }, note) => {
      await forEach('l', [params.url, 'Server=x;Password=hunter2'], note);
      await task('stream', () => note(process.stdout));
      return { header: await task('login', () => note({ header: `Bearer ${params.token}` })) };
    },
    { params },
  );
  await job.fail({ params: { token: 'abc123', url: 'postgres://me:hunter2@host/db' } });
  assert.doesNotMatch(readFileSync(job.checkpoint, 'utf8'), /hunter2|abc123/);
  const { header } = await job.finish({ params: { token: 'renewed', url: 'postgres://me:changed@host/db' } });
  assert.deepEqual(job.ran, []);
  assert.throws(() => header.header, /"login" is not in the checkpoint, as it holds a secret/);
});

test('another package, other parameters, another database and other files are refused', async () => {
  const path = folder({ 'data.csv': 'a,b\n1,2\n' });
  const options = { params: { day: 'date' }, connections: ['used', 'unused'] };
  const job = restartable(({ task, db }) => task('a', () => db.used.query('SELECT 1')), options);
  const inputs = { params: { day: '2024-01-01' }, connections: { used: path('a.db'), unused: path('typo.db') } };
  await job.fail(inputs);
  const { checkpoint } = job;
  const before = readFileSync(checkpoint, 'utf8');
  await assert.rejects(definePackage({ name: 'q' }, () => {}).run({ checkpoint }), /of another package \(p\)/);
  await assert.rejects(job.finish({ ...inputs, params: { day: '2024-01-02' } }), /other parameters \(day\)/);
  await assert.rejects(
    job.finish({ ...inputs, connections: { used: path('b.db'), unused: path('a.db') } }),
    /another connection used/,
  );
  await assert.rejects(job.finish({ ...inputs, checkpoint: path('data.csv') }), /is not a checkpoint/);
  await assert.rejects(job.finish({ ...inputs, checkpoint: path('no/such') }), /Cannot write the checkpoint/);
  assert.equal(readFileSync(path('data.csv'), 'utf8'), 'a,b\n1,2\n');
  writeFileSync(path('later'), before.replace('"version":1', '"version":2'));
  await assert.rejects(job.finish({ ...inputs, checkpoint: path('later') }), /a later Millrace/);
  assert.equal(readFileSync(checkpoint, 'utf8'), before);
  await job.finish({ ...inputs, connections: { used: path('a.db'), unused: path('mended.db') } });
});

test('a file that is cut off anywhere in its last line loses only that task', async () => {
  const job = restartable(({ forEach }, note) => forEach('l', ['a', 'b', 'é'], note));
  await job.fail();
  const whole = readFileSync(job.checkpoint);
  for (let end = whole.lastIndexOf('\n', -2) + 1; end < whole.length; end++) {
    writeFileSync(job.checkpoint, whole.subarray(0, end));
    await job.fail();
    assert.deepEqual([job.ran, readFileSync(job.checkpoint)], [['é'], whole]);
  }
});

test('names and keys that a rerun could confuse are refused', async () => {
  const twice = restartable(async ({ task }) => [await task('a', () => {}), await task('a', () => {})]);
  await assert.rejects(twice.finish(), /Two tasks are named "a"/);
  await assert.rejects(
    restartable(({ forEach }) => forEach('l', [1, 2], { key: () => 'k' }, () => {})).finish(),
    /Two items have the key "k"/,
  );
  await assert.rejects(
    restartable(({ forEach }) => forEach('l', [() => {}], () => {})).finish(),
    /needs the option key/,
  );
});

test('a task whose transaction was rolled back runs again', async () => {
  const db = connect(folder()('a.db'));
  await db.execute('CREATE TABLE t (n int)');
  const job = restartable(async ({ task }, note, first) => {
    const insert = (tx, n) => task(`insert ${n}`, () => tx.execute('INSERT INTO t VALUES (?)', [note(n)]));
    await db.transaction((tx) => insert(tx, 1));
    await db.transaction(async (tx) => {
      await insert(tx, 2);
      if (first) throw STOP;
    });
  });
  await job.fail();
  await job.finish();
  assert.deepEqual(job.ran, [2]);
  assert.deepEqual(
    (await db.query('SELECT n FROM t')).map(({ n }) => Number(n)),
    [1, 2],
  );
});

test('tasks that follow a delete in the same function run again with it', async () => {
  const db = connect(folder()('a.db'));
  await db.execute('CREATE TABLE t (n int)');
  const job = restartable(async ({ forEach }, note) => {
    await db.execute('DELETE FROM t');
    await forEach('load', [1, 2], (n) => db.execute('INSERT INTO t VALUES (?)', [note(n)]));
  });
  await job.fail();
  await job.finish();
  assert.equal((await db.query('SELECT n FROM t')).length, 2);
});

test('another database is refused when only a child declares it', async () => {
  const path = folder();
  const child = definePackage({ connections: ['dw'] }, async ({ db }) => (await db.dw.query('SELECT 1')).length);
  const job = restartable(({ task, runPackage }) => task('outer', () => runPackage(child)));
  await job.fail({ connections: { dw: path('dev.db') } });
  await assert.rejects(job.finish({ connections: { dw: path('prod.db') } }), /another connection dw/);
});

test('children are told apart by their parameters, and restart inside', async () => {
  let note;
  let failing = 2;
  const child = definePackage({ params: { n: 'int32' } }, async ({ params: { n }, task }) => {
    await task('one', () => note(`one ${n}`));
    if (n === failing) throw STOP;
    return note(n);
  });
  const job = restartable(async ({ runPackage }, noting, first) => {
    note = noting;
    const results = [];
    for (const n of first ? [1, 2] : [2, 1]) results.push(await runPackage(child, { n }));
    return results;
  });
  await job.fail();
  failing = 0;
  assert.deepEqual([await job.finish(), job.ran], [[2, 1], [2]]);
});

test('a checkpoint of format version 1 opens', async () => {
  const rows = [{ id: 2n ** 60n, at: new Date(0), bytes: Buffer.from('a'), note: null }];
  const child = definePackage({ name: 'child', params: { n: 'int32' } }, ({ params }) => params.n);
  const job = restartable(
    async ({ task, forEach, runPackage }, note) => {
      const list = await task('list', () => note(rows));
      return [
        list,
        await forEach('l', ['a', 5, ...list], (_, { index }) => note(index)),
        await runPackage(child, { n: 1 }),
      ];
    },
    { params: { day: 'date' } },
  );
  copyFileSync(projectPath('fixtures/formats/checkpoint-1.jsonl'), job.checkpoint);
  assert.deepEqual(await job.finish({ params: { day: '2024-01-01' } }), [rows, [0, 1, 2], 1]);
  assert.deepEqual(job.ran, []);
});

test('a failed run that finished no task leaves no checkpoint', async () => {
  const job = restartable(() => {});
  await job.fail();
  assert.equal(existsSync(job.checkpoint), false);
});

test.run();
