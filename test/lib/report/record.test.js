import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { Writable } from 'node:stream';
import {
  csvDestination,
  csvSource,
  derivedColumn,
  discard,
  filter,
  js,
  limit,
  renderReport,
  runFlow,
  totalsOf,
} from 'millrace';
import { test } from 'uvu';
import { csv, folder, lines, projectPath } from '../../support.js';

const numbers = (options) =>
  csv(
    lines('n', 20, (n) => n),
    { bufferRows: 1, ...options },
  );
const slow = (objectMode) =>
  new Writable({ objectMode, highWaterMark: 1, write: (_chunk, _, done) => setTimeout(done, 25) });
const heldBackBy = async (chain) =>
  /Held back most by <b class="slow">(.*?)</.exec(await renderReport(await runFlow([chain])))[1];

test('the report names what the run waited for', async () => {
  const busy = js('int32', () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 25).length);
  assert.equal(await heldBackBy([numbers(), filter('n > 0'), csvDestination(slow(false))]), 'csvDestination');
  assert.equal(await heldBackBy([numbers(), filter('n > 0'), slow(true)]), 'the stream after filter');
  assert.equal(await heldBackBy([numbers(), derivedColumn({ busy }), discard()]), 'derivedColumn');
});

test('every row that is read is written, filtered or rejected', async () => {
  const path = folder({ 'in.csv': 'n\n1\nx\n0\n3\n4\n' });
  const seen = [];
  const chain = [
    csvSource(path('in.csv'), { types: { n: 'int32' } }),
    filter('12 / n > 3'),
    csvDestination(path('out.csv')),
  ];
  const record = await runFlow([chain], { rejects: discard(), onProgress: (progress) => seen.push(progress) });
  assert.deepEqual(totalsOf(record), { read: 5, written: 2, filtered: 1, rejected: 2 });
  assert.deepEqual(seen.at(-1), { done: 4, unit: 'rows', fraction: 1 });
});

test('a tap changes no result, stops with a limit, and is kept when the run fails', async () => {
  const path = folder({ 'in.csv': 'n\n1\n' });
  const taps = { filter: () => csvDestination(path('tap.csv')) };
  function* endless() {
    yield 'n\n';
    for (;;) yield '1\n'.repeat(1000);
  }
  await runFlow(
    [
      [
        csvSource(
          (async function* () {
            yield* endless();
          })(),
        ),
        filter('n > 0'),
        limit(2),
        csvDestination(path('out.csv')),
      ],
    ],
    { taps },
  );
  assert.equal(readFileSync(path('out.csv'), 'utf8'), 'n\n1\n1\n');
  await assert.rejects(
    runFlow([[csv('n\n1\n2\nx\n', { types: { n: 'int32' } }), filter('n > 1'), discard()]], { taps }),
    /line 4/,
  );
  assert.equal(readFileSync(path('tap.csv'), 'utf8'), 'n\n2\n');
  await assert.rejects(runFlow([[numbers(), discard()]], { taps }), /no edge "filter".*"csvSource"/);
  await assert.rejects(
    runFlow([[csvSource(path('in.csv')), discard()]], { taps: { csvSource: () => csvDestination(path('in.csv')) } }),
    /a file of their own/,
  );
  assert.equal(readFileSync(path('in.csv'), 'utf8'), 'n\n1\n');
});

test('a record of format version 1 is rendered, and a later one is refused', async () => {
  const record = JSON.parse(readFileSync(projectPath('fixtures/formats/record-1.json')));
  assert.match(await renderReport(record), /load sales.*by size/s);
  assert.deepEqual(JSON.parse(await renderReport(record, 'json')), record);
  await assert.rejects(renderReport({ ...record, version: 2 }), /a later Millrace/);
  await assert.rejects(renderReport([]), /not the record of a run/);
});

test.run();
