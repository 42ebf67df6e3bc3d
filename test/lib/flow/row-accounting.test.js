// No row is lost on an edge: not by the order of wiring, and not by a bug, which the row counts must detect.

import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { PassThrough, Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import * as m from 'millrace';
import { asynchronous, destination, SpillQueue } from 'millrace/kernel';
import { test } from 'uvu';
import { csv, delay, folder, lines, sink, until, withSettings } from '../../support.js';

const TEXT = lines('id,name', 200, (id) => `${id},x`);
const OPTIONS = { types: { id: 'int32' }, bufferRows: 10 };
const readNow = () => csv(TEXT, OPTIONS);
const readLate = () =>
  m.csvSource(
    Readable.from([TEXT]).map((text) => delay(30).then(() => text)),
    OPTIONS,
  );

async function collectRows(buffers) {
  return (await Array.fromAsync(buffers)).flatMap((buffer) => buffer.toObjects());
}

test('lookups before an async function keep every row and every match', async () => {
  const addColumn = (name, reference) => m.lookup(reference, { on: ['id'], take: { [name]: 'name' }, onMiss: 'null' });
  const expected = Array.from({ length: 200 }, (_, index) => ({ id: index + 1, name: 'x', a: 'x', b: 'x' }));
  for (const [input, reference] of [
    [readNow, readLate],
    [readLate, readNow],
  ]) {
    const rows = await pipeline(input(), addColumn('a', reference()), addColumn('b', reference()), collectRows);
    assert.deepEqual(rows, expected);
  }
});

test('a join gives every row when its pipelines are made in different ticks, in any order', async () => {
  for (const outputIndex of [0, 1, 2]) {
    const merge = m.merge(['a', 'b'], ['id']);
    const chains = [
      [readLate(), merge.input('a')],
      [readNow(), merge.input('b')],
    ].toSpliced(outputIndex, 0, [merge, collectRows]);
    const results = [];
    for (const chain of chains) {
      results.push(pipeline(chain));
      await delay(5);
    }
    assert.equal((await Promise.all(results))[outputIndex].length, 400);
  }
});

test('two sources that read one stream do not deadlock at a join', async () => {
  const [upload, lookup] = [Readable.from(TEXT.split(/^/m)), m.lookup({ on: ['id'], take: { other: 'name' } })];
  const [input, reference] = [0, 1].map(() => m.csvSource(upload.pipe(new PassThrough({ highWaterMark: 1 })), OPTIONS));
  const { components } = await m.runFlow([
    [reference, lookup.input('reference')],
    [input, lookup, m.discard()],
  ]);
  assert.equal(components.at(-1).inputs.input, 200);
});

test('an optional output gets its rows when the function that reads it starts late', async () => {
  const difference = m.tableDifference({ key: ['id'], changeColumn: 'change' });
  const [unchanged] = await Promise.all([
    pipeline(difference.output('unchanged'), (buffers) => delay(50).then(() => collectRows(buffers))),
    pipeline(readNow(), difference.input('old')),
    pipeline(readNow(), difference.input('new')),
    pipeline(difference, m.discard()),
  ]);
  assert.equal(unchanged.length, 200);
});

test('a queue that loses a buffer fails the run, and nothing is committed', async () => {
  const { push } = SpillQueue.prototype;
  let pushCount = 0;
  SpillQueue.prototype.push = async function (...args) {
    if (++pushCount !== 3) await push.apply(this, args);
  };
  try {
    for (const createJoin of [() => m.merge(['a', 'b'], ['id']), () => m.unionAll(['a', 'b'])]) {
      pushCount = 0;
      const [path, join] = [folder(), createJoin()];
      const running = m.runFlow([
        [readLate(), join.input('a')],
        [readNow(), new PassThrough({ objectMode: true }), join.input('b')],
        [join, m.csvDestination(path('out.csv'))],
      ]);
      await assert.rejects(running, /Row count mismatch: the input "b" of \w+ received 200 rows, but processed 190/);
      assert.deepEqual(readdirSync(path()), []);
    }
  } finally {
    SpillQueue.prototype.push = push;
  }
});

test('a pipe that loses a chunk fails the pipeline, and nothing is committed', async () => {
  const dropThirdWrite = (stream, { write } = stream, writeCount = 0) =>
    Object.assign(stream, { write: (chunk) => ++writeCount === 3 || write.call(stream, chunk) });
  const path = folder();
  await assert.rejects(
    pipeline(readNow(), dropThirdWrite(m.csvDestination(path('out.csv')))),
    /the output "output" of csvSource sent 200 rows, but the input "input" of csvDestination received 190/,
  );
  await assert.rejects(
    pipeline(readNow(), m.toRows(), dropThirdWrite(m.fromRows()), m.csvDestination(path('out.csv'))),
    /sent 200 rows, but the input "input" of fromRows received 199/,
  );
  await until(() => readdirSync(path()).length === 0);
});

test('a destination that is ended while its source has more rows does not commit', async () => {
  const [path, feed] = [folder(), new PassThrough()];
  const destination = m.csvDestination(path('out.csv'));
  const running = pipeline(m.csvSource(feed), destination);
  feed.write(TEXT);
  await delay(50);
  destination.end();
  await assert.rejects(
    running,
    /the input "input" of csvDestination was ended before the output "output" of csvSource/,
  );
  await until(() => readdirSync(path()).length === 0);
});

test('an output that is connected after its rows were dropped fails the run', async () => {
  const [feed, difference] = [new PassThrough(), m.tableDifference({ key: ['id'], changeColumn: 'c', sorted: true })];
  const changes = sink();
  const running = Promise.all([
    pipeline(csv(`${TEXT}201,x\n`, OPTIONS), difference.input('old')),
    pipeline(m.csvSource(feed, OPTIONS), difference.input('new')),
    pipeline(difference, changes),
  ]);
  feed.write(TEXT);
  await until(() => changes.chunks.length > 0);
  difference.output('unchanged').resume();
  feed.end();
  await assert.rejects(running, /the output "unchanged" of tableDifference produced 200 rows, but sent 0/);
});

test('a component that ignores an input fails, and does not commit', async () => {
  let commitCount = 0;
  const createPeeker = (commits) =>
    destination({ kind: 'peeker' }, async (flow) => {
      if (commits)
        flow.stageOutput({ name: 'table', kind: 'database', commit: () => void commitCount++, rollBack() {} });
      await flow.peek();
    });
  await assert.rejects(
    m.runFlow([[readNow(), createPeeker(true)]]),
    /input "input" of peeker has rows, but was never read/,
  );
  await assert.rejects(pipeline(csv('id\nx\n', OPTIONS), createPeeker(true)), { name: 'BadRowError', line: 2 });
  await assert.rejects(
    pipeline(
      readNow(),
      destination({ kind: 'idle' }, async () => {}),
    ),
    /never read/,
  );
  assert.equal(commitCount, 0);
  await pipeline(readNow(), createPeeker(false));
  await pipeline(csv('id\n'), createPeeker(true));
  assert.equal(commitCount, 1);
});

test('a component may stop reading before the end of its input', async () => {
  const takeFirstRows = asynchronous({ kind: 'takeFirstRows' }, async (flow) => {
    for await (const buffer of flow.buffers()) if (buffer.rowCount > 0) return flow.send(buffer);
  });
  const rows = await withSettings({ bufferRows: 10 }, () => pipeline(readNow(), takeFirstRows, collectRows));
  assert.equal(rows.length, 10);
});

test.run();
