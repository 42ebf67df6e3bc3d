import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { PassThrough, Readable, Transform, Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGunzip, gzipSync } from 'node:zlib';
import { csvDestination, csvFormatter, csvParser, csvSource, derivedColumn, filter, RowBuffer, toRows } from 'millrace';
import { defineStep, synchronous } from 'millrace/kernel';
import { test } from 'uvu';
import { mask } from '../../../fixtures/examples/mask.js';
import { threadTag } from '../../../fixtures/examples/thread-tag.js';
import { fatal } from '../../../fixtures/modules/fatal-step.js';
import {
  chunked,
  chunksOf,
  csv,
  delay,
  folder,
  lines,
  projectPath,
  rowsOf,
  sink,
  textOf,
  withSettings,
} from '../../support.js';

const CARDS = lines('n,card', 2000, (n) => `${n},${n % 7 ? 10_000_000 + n : ''}`);

test('components are Node streams', () => {
  assert.ok(
    csvSource('x.csv') instanceof Readable &&
      filter('a') instanceof Transform &&
      csvDestination('x.csv') instanceof Writable,
  );
});

test("the docs' component is at most 30 lines, and runs on the workers, in order", async () => {
  const example = readFileSync(projectPath('fixtures/examples/mask.js'), 'utf8');
  assert.ok(example.trimEnd().split('\n').length <= 30);
  assert.ok(readFileSync(projectPath('docs/writing-a-component.md'), 'utf8').includes(example));
  const rows = await rowsOf(csv(CARDS, { bufferRows: 50 }), threadTag('before'), mask('card'), threadTag('after'));
  assert.deepEqual(
    rows.map((row) => Number(row.n)),
    Array.from(rows, (_, index) => index + 1),
  );
  assert.deepEqual([rows[0].card, rows[6].card, rows[1999].card], ['****0001', null, '****2000']);
  assert.ok(rows.every((row) => row.before > 0 && row.before === row.after));
  await assert.rejects(rowsOf(csv('card\n12345\n123\n'), mask('card')), /line 3, column "card": the function threw/);
});

test('with one thread every step runs on the main one', async () => {
  const rows = await withSettings({ threads: 1 }, () => rowsOf(csv(CARDS, { bufferRows: 50 }), threadTag()));
  assert.ok(rows.length === 2000 && rows.every((row) => row.thread === 0));
});

test('an input of one buffer starts no worker, and a step in the main script stays there', () => {
  const script = `
    import { csvSource, derivedColumn, filter, limit, toRows } from 'millrace';
    import { defineStep, synchronous } from 'millrace/kernel';
    let workers = 0;
    process.on('worker', () => workers++);
    await csvSource('fixtures/orders.csv').pipe(filter('quantity > 1')).pipe(limit(9)).pipe(derivedColumn({ a: '1' })).pipe(toRows()).toArray();
    console.log(workers);
    const own = defineStep(import.meta.url, 'own', () => ({ run: (buffer) => buffer }));
    console.log((await csvSource('fixtures/orders.csv', { bufferRows: 1 }).pipe(synchronous(own)).pipe(toRows()).toArray()).length);`;
  const { stdout, stderr } = spawnSync(process.execPath, ['--input-type=module', '-e', script], {
    cwd: projectPath(''),
    encoding: 'utf8',
  });
  assert.equal(stdout + stderr, '0\n5\n');
});

test("another's stream sees finished buffers that stay whole, and can pass them on", async () => {
  const kept = [];
  const spy = new Transform({
    objectMode: true,
    transform(buffer, _, done) {
      kept.push(buffer);
      done(null, buffer);
    },
  });
  const rows = await rowsOf(
    chunked(gzipSync(CARDS)),
    createGunzip(),
    csvParser({ bufferRows: 64 }),
    filter('n > 1000'),
    spy,
    derivedColumn({ m: 'n + 1' }),
  );
  assert.ok(kept.every((buffer) => buffer instanceof RowBuffer && buffer.schema.names.join() === 'n,card'));
  assert.deepEqual(
    kept.flatMap((buffer) => buffer.toObjects()),
    rows.map(({ n, card }) => ({ n, card })),
  );
  assert.deepEqual([rows.length, rows[0].m], [1000, '1002']);
});

test('a listener beside a pipe gets finished buffers too', async () => {
  let count = 0;
  const kept = filter('n <= 10').on('data', (buffer) => {
    count += buffer.toObjects().length;
  });
  assert.equal((await rowsOf(csv(CARDS), kept, derivedColumn({ m: '1' }))).length, 10);
  assert.equal(count, 10);
});

test('a rowset with no rows still carries its schema', async () => {
  const [buffer] = await chunksOf(csv('a,b\n', { types: { a: 'decimal(9,2)' } }));
  assert.deepEqual([String(buffer.schema), buffer.rowCount], ['a decimal(9,2), b undeclared', 0]);
});

test('the error is that of the earliest row, whichever step finds it and whatever the buffers', async () => {
  const text = lines('a,b', 500, (n) => `${n === 400 ? 'x' : n},${n === 30 ? 0 : 1}`);
  for (const bufferRows of [1, 64, 1000]) {
    for (const between of [[], [new PassThrough({ objectMode: true })]]) {
      await assert.rejects(
        textOf(csv(text, { types: { a: 'int32' }, bufferRows }), derivedColumn({ c: 'a / b' }), ...between),
        { line: 31 },
      );
    }
  }
});

test('a slow consumer holds the source back', async () => {
  let sent = 0;
  const chunk = Buffer.from(lines('1,2', 65535, () => '1,2'));
  async function* endless() {
    for (; ; sent++) yield chunk;
  }
  const stuck = new Writable({ write() {} });
  const running = pipeline(csvSource(endless()), filter('[1] > 0'), csvFormatter(), stuck);
  for (let before = -1; before !== sent; await delay(150)) before = sent;
  stuck.destroy(new Error('enough'));
  await assert.rejects(running, /enough/);
  assert.ok(sent < 100);
});

test('an aborted pipeline rejects', async () => {
  const controller = new AbortController();
  const running = pipeline(csvSource(new PassThrough()), filter('a > 1'), csvDestination(sink()), {
    signal: controller.signal,
  });
  controller.abort();
  await assert.rejects(running, { name: 'AbortError' });
});

test('two streams into one component are refused, and so is a change of columns', async () => {
  const end = toRows();
  csv('a\n1\n').pipe(end);
  csv('a\n2\n').pipe(end);
  await assert.rejects(end.toArray(), /unionAll/);
  const mixed = [...(await chunksOf(csv('a\n1\n'))), ...(await chunksOf(csv('b\n1\n')))];
  await assert.rejects(textOf(mixed), /columns into csvFormatter changed/);
});

test('a worker of the pool that dies fails the run, and the next run works', async () => {
  const path = folder();
  await assert.rejects(
    pipeline(csv(CARDS, { bufferRows: 50 }), fatal(), csvDestination(path('out.csv'))),
    /A worker thread failed/,
  );
  assert.deepEqual(readdirSync(path()), []);
  assert.equal((await rowsOf(csv(CARDS, { bufferRows: 50 }), threadTag())).length, 2000);
});

test("a step's own mistakes are explained", async () => {
  const run = (prepare, options) => textOf(csv('a\n1\n'), synchronous({ name: 'mine', prepare }, options));
  await assert.rejects(
    run(() => ({ run: () => assert.fail('oops') })),
    /mine failed: oops/,
  );
  await assert.rejects(
    run((_, { schema }) => ({ schema: schema.with('b', 'int32'), run: (buffer) => buffer })),
    /promised the columns/,
  );
  const portable = defineStep('file:///elsewhere.js', 'mine', () => ({ run: (buffer) => buffer }));
  await assert.rejects(textOf(csv('a\n1\n'), synchronous(portable, { compute() {} })), /options must be plain data/);
});

test.run();
