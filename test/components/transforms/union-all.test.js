import assert from 'node:assert/strict';
import { PassThrough } from 'node:stream';
import { csvDestination, csvSource, derivedColumn, rowCount, runFlow, unionAll } from 'millrace';
import { test } from 'uvu';
import { csv, sink, until } from '../../support.js';

async function united(sources, ...after) {
  const union = unionAll(sources.map((_, index) => `in${index}`));
  const end = sink();
  await runFlow([
    ...sources.map((source, index) => [source, union.input(`in${index}`)]),
    [union, ...after, csvDestination(end)],
  ]);
  return end.text();
}

test('columns are matched by name, and none is lost', async () => {
  assert.equal(await united([csv('a,b\n1,2\n'), csv('B,c,a\n3,4,5\n'), csv('d\n')]), 'a,b,c,d\n1,2,,\n5,3,4,\n');
  assert.equal(await united([csv('a,A\n1,2\n'), csv('A,a\n3,4\n')]), 'a,A\n1,2\n4,3\n');
});

test('types widen, and no value changes', async () => {
  const typed = (type, value, options) => csv(`a\n${value}\n`, { types: { a: type }, ...options });
  assert.equal(
    await united([typed('int64', 2n ** 62n), typed('decimal(5,2)', 1.5)]),
    'a\n4611686018427387904.00\n1.50\n',
  );
  assert.equal(
    await united([typed('date', '2024-01-02'), typed('timestamp', '2024-01-02 03:04')]),
    'a\n2024-01-02 00:00:00\n2024-01-02 03:04:00\n',
  );
  assert.equal(await united([typed('int32', 1), csv('a\n007\n')], derivedColumn({ b: 'a * 2' })), 'a,b\n1,2\n007,14\n');
  assert.equal(
    await united([typed('decimal(5,3)', 1.234), csv('a\n1.234\n', { locale: 'de-DE' })]),
    'a\n1.234\n1234\n',
  );
  await assert.rejects(
    united([csv('a\n1.234\n'), csv('a\n1.234\n', { locale: 'de-DE' })], derivedColumn({ b: 'a * 2' })),
    /type string/,
  );
  await assert.rejects(
    united([typed('int64', 1), typed('float64', 1)]),
    /"a" is float64 in the input "in1", but int64 before it/,
  );
  await assert.rejects(united([typed('int32', 1), typed('string', 1)]), /no type holds both/);
});

test('a bad row after a union names its own file', async () => {
  await assert.rejects(united([csv('a\n1\n'), csv('a\n2\n0\n')], derivedColumn({ b: '1 / a' })), { line: 3 });
});

test('with ordered off, rows leave as they come', async () => {
  const [union, slow, counter, end] = [
    unionAll(['slow', 'quick'], { ordered: false }),
    new PassThrough(),
    rowCount(),
    sink(),
  ];
  const running = runFlow([
    [csvSource(slow), union.input('slow')],
    [csv('a,b\n2,x\n3,x\n'), union.input('quick')],
    [union, counter, csvDestination(end)],
  ]);
  slow.write('a,b\n1,x\n');
  await until(() => counter.count === 3);
  slow.end('4,x\n');
  await running;
  assert.match(end.text(), /^a,b\n(?:[123],x\n){3}4,x\n$/);
});

test.run();
