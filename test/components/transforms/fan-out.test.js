import assert from 'node:assert/strict';
import { PassThrough } from 'node:stream';
import { csvSource, derivedColumn, discard, fanOut, runFlow, toRows } from 'millrace';
import { test } from 'uvu';
import { csv, delay, lines, projectPath, rowsOf, sink } from '../../support.js';

const module = (name) => projectPath(`fixtures/modules/${name}`);
const probe = (options) =>
  fanOut(module('probe.js'), { adds: { seen: 'int32', thread: 'int32', key: 'string' }, ...options });
const keyed = (count, key, options) =>
  csv(
    lines('n,k', count, (n) => `${n},${key(n)}`),
    options,
  );
const shares = (rows) =>
  [...new Set(rows.map((row) => row.thread))]
    .map((thread) => rows.filter((row) => row.thread === thread).length)
    .sort((a, b) => a - b);

test('all rows of a key reach one instance in order, and the output keeps its order', async () => {
  for (const options of [{ threads: 3 }, { threads: 1 }, { params: { delay: 1 } }]) {
    const rows = await rowsOf(
      keyed(600, (n) => (n % 7 ? (n * n) % 11 : ''), { bufferRows: 13 }),
      probe({ partitionBy: 'k', ...options }),
    );
    const counts = new Map();
    for (const [index, { n, k, seen, key }] of rows.entries()) {
      counts.set(k, (counts.get(k) ?? 0) + 1);
      assert.deepEqual([Number(n), seen, key], [index + 1, counts.get(k), JSON.stringify({ k })]);
    }
    assert.equal(rows.length, 600);
  }
});

test('the default export may be async, and its throw is a bad row', async () => {
  const slowly = (params) =>
    rowsOf(
      keyed(6, (n) => n % 2),
      probe({ partitionBy: ['k'], params: { slowStart: true, delay: 1, ...params } }),
    );
  assert.deepEqual(
    (await slowly()).map((row) => row.seen),
    [1, 1, 2, 2, 3, 3],
  );
  await assert.rejects(slowly({ refuseKey: '0' }), { line: 3, problem: 'the function threw: no such key' });
  await assert.rejects(slowly({ rejectAt: 5 }), { line: 6, problem: 'the function threw: too late' });
});

test('keys are equal by value, and apart otherwise', async () => {
  const seen = async (text, partitionBy, ...steps) =>
    (await rowsOf(csv(text), ...steps, probe({ partitionBy }))).map((row) => row.seen);
  assert.deepEqual(await seen('a,b\nx,yz\nxy,z\n,x\n"",x\nx,yz\n', ['a', 'b']), [1, 1, 1, 1, 2]);
  assert.deepEqual(await seen('a\n10\n10.0\n1\n10.00\n', ['k'], derivedColumn({ k: 'a * 1' })), [1, 2, 1, 3]);
});

test('a small or skewed input spreads over the workers', async () => {
  assert.equal(shares(await rowsOf(keyed(2, String), probe())).length, 2);
  assert.deepEqual(
    shares(
      await rowsOf(
        keyed(4, (n) => (n % 2) * 2),
        probe({ partitionBy: ['k'] }),
      ),
    ),
    [2, 2],
  );
  assert.deepEqual(
    shares(
      await rowsOf(
        keyed(1000, (n) => (n % 2 ? n : 'hot')),
        probe({ partitionBy: ['k'] }),
      ),
    ),
    [500, 500],
  );
});

test('a TypeScript module gets params and the columns that it reads', async () => {
  const total = fanOut(new URL('../../../fixtures/modules/running-total.ts', import.meta.url), {
    reads: ['amount'],
    adds: { total: 'float64' },
    partitionBy: ['c'],
    params: { start: 10 },
  });
  const rows = await rowsOf(csv('c,Amount\na,1\nb,2\na,3\n', { types: { amount: 'int32' } }), total);
  assert.deepEqual(
    rows.map((row) => row.total),
    [11, 12, 14],
  );
});

test('a throw or a wrong result is a bad row', async () => {
  await assert.rejects(rowsOf(keyed(50, String), probe({ params: { throwAt: 40 } })), {
    name: 'BadRowError',
    line: 41,
    problem: 'the function threw: no good',
  });
  const returning = (value) => rowsOf(keyed(2, String), probe({ params: { returnAt: 2, value } }));
  await assert.rejects(returning({ seen: 1.5 }), { line: 3, column: 'seen', value: '1.5' });
  await assert.rejects(returning({ sene: 1 }), /returned "sene" and not this column/);
  await assert.rejects(returning(7), /returned a value of type number/);
  assert.equal((await returning({}))[1].seen, null);
  const [component, bad] = [probe({ params: { throwAt: 2 } }), sink()];
  const run = await runFlow([
    [keyed(3, String), component, discard()],
    [component.output('error'), toRows(), bad],
  ]);
  assert.deepEqual([bad.chunks[0].n, run.components[1].outputs], ['2', { output: 2, error: 1 }]);
});

test('a worker that dies fails the run, busy or idle', async () => {
  await assert.rejects(
    rowsOf(keyed(50, String, { bufferRows: 5 }), probe({ params: { exitAt: 20 } })),
    /fanOut cannot run .*probe\.js: its worker thread died/,
  );
  for (const params of [{ exitAfter: 1 }, { crashAfter: 1 }]) {
    const feed = new PassThrough();
    const [component, rows] = [probe({ params, partitionBy: ['k'] }), toRows()];
    const failing = assert.rejects(runFlow([[csvSource(feed), component, rows]]), /its worker thread/);
    rows.once('data', () => delay(100).then(() => feed.end('2,a\n')));
    feed.write('n,k\n1,a\n');
    await failing;
  }
});

test('a signal stops a function that never returns', async () => {
  await assert.rejects(
    runFlow([[keyed(5, String), probe({ params: { spinAt: 3 } }), discard()]], { signal: AbortSignal.timeout(300) }),
    { name: 'TimeoutError' },
  );
});

test('mistakes in the module or the call are explained', async () => {
  const adds = { seen: 'int32' };
  await assert.rejects(
    rowsOf(keyed(0, String), fanOut(module('none.js'), { adds })),
    /cannot run .*none\.js: Cannot find module/,
  );
  await assert.rejects(
    rowsOf(keyed(1, String), fanOut(module('flat.js'), { adds })),
    /must return the function that gets each row/,
  );
  await assert.rejects(rowsOf(keyed(1, String), probe({ reads: ['nn'] })), /no column "nn"/);
  assert.throws(() => probe({ params: { f() {} } }), /params must be plain data/);
  assert.throws(() => probe({ partitionBy: 1 }), /must be a list/);
  assert.throws(() => fanOut(() => {}, { adds }), /path or file URL/);
  assert.throws(() => fanOut('a.js', {}), /columns that the module adds/);
});

test.run();
