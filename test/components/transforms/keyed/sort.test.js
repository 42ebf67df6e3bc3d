import assert from 'node:assert/strict';
import {
  csvSource,
  derivedColumn,
  filter,
  limit,
  merge,
  mergeJoin,
  multicast,
  rename,
  runFlow,
  sort,
  toRows,
  unionAll,
} from 'millrace';
import { test } from 'uvu';
import { chunksOf, csv, lines, rowsOf, sink, textOf, until, withSettings } from '../../../support.js';

const column = async (...chain) => (await rowsOf(...chain)).map((row) => Object.values(row)[0]);
const list = (...values) => csv(`v\n${values.join('\n')}\n`);

test('an undeclared key is sorted as what it holds, and keeps its text', async () => {
  assert.deepEqual(await column(list('10', '9', '-1.50', '', '007'), sort('v')), [null, '-1.50', '007', '9', '10']);
  assert.deepEqual(await column(list('b', 'a10', 'B', 'a9'), sort('v:desc')), ['b', 'a9', 'a10', 'B']);
  const dates = csv('v\n01.02.2024\n15.01.2024\n', { locale: 'de-DE' });
  assert.deepEqual(await column(dates, sort('v')), ['15.01.2024', '01.02.2024']);
  assert.deepEqual(await column(list(30, 'n/a', 4, 1, '18L'), sort('v')), ['1', '4', '30', '18L', 'n/a']);
  assert.deepEqual(
    await column(list(...new Array(1000).fill(''), 'b', 'Ä'), sort('v:desc', { collation: 'de' }), limit(2)),
    ['b', 'Ä'],
  );
  await assert.rejects(column(list(3, 1, '"1,5"'), sort('v')), /line 4, column "v", value "1,5": not a number.*locale/);
  assert.deepEqual(await column(list('a', 'b', 'c', 10, 9), sort('v'), filter('LEN(v) == 2 || v == "9"'), sort('v')), [
    '9',
    '10',
  ]);
});

test('distinct keeps the first row of each key, and 007 is not 7', async () => {
  assert.equal(
    await textOf(csv('v,n\n7,1\n007,2\n7,3\n1,4\n'), sort('v', { distinct: true })),
    'v,n\n1,4\n007,2\n7,1\n',
  );
  assert.deepEqual(
    await column(
      list('b', 'A ', 'a', 'B'),
      sort('v', { distinct: true, ignoreCase: true, ignoreTrailingBlanks: true }),
    ),
    ['A ', 'b'],
  );
});

test('a collation gives the order of a language, in any buffers and when spilling', async () => {
  const words = ['Zebra', 'Äpfel', '', 'apfel', 'Öl', 'zebra', 'Ofen', 'äpfel'];
  for (const changes of [{}, { bufferRows: 2, memory: 0 }]) {
    await withSettings(changes, async () => {
      assert.deepEqual(await column(list(...words), sort('v', { collation: 'de' })), [
        null,
        'apfel',
        'äpfel',
        'Äpfel',
        'Ofen',
        'Öl',
        'zebra',
        'Zebra',
      ]);
      assert.deepEqual(await column(list(...words), sort({ column: 'v', collation: 'sv', descending: true })), [
        'Öl',
        'Äpfel',
        'äpfel',
        'Zebra',
        'zebra',
        'Ofen',
        'apfel',
        null,
      ]);
      assert.equal(
        await textOf(csv('w,n\né,10\ne,10\né,9\n'), sort(['w', 'n:desc'], { collation: 'fr' })),
        'w,n\ne,10\né,10\né,9\n',
      );
    });
  }
  assert.throws(() => sort('v', { collation: 'Latin1_General_CI_AS' }), /There is no collation "Latin1_General_CI_AS"/);
  await assert.rejects(
    column(csv('v\n1\n', { types: { v: 'int32' } }), sort({ column: 'v', collation: 'de' })),
    /only text has a collation/,
  );
});

test('every type comes through unchanged', async () => {
  const types = {
    f: 'float64',
    r: 'float32',
    x: 'binary',
    g: 'guid',
    z: 'timestamptz',
    c: 'time',
    m: 'numeric',
    u: 'uint64',
    s: 'string',
  };
  const text = `${Object.keys(types)}
0.30000000000000004,0.1,0x00FF,0a1b2c3d-1111-2222-3333-444455556666,0001-01-01 00:00:00.0000001 -14:00,23:59:59.9999999,1.50,18446744073709551615,""
NaN,-Infinity,0x,,9999-12-31 23:59:59 +14:00,00:00:00,-0.00000000000000000000000000000000000001,0," a,""b""\r"
,,,,,,,,
1e+300,1,0x01,,,,,,x
`;
  const expected = await rowsOf(csv(text, { types }));
  assert.deepEqual(
    await rowsOf(csv(text, { types }), derivedColumn({ k: '1' }), sort('k')),
    expected.map((row) => ({ ...row, k: 1 })),
  );
});

test('a row is still named by its own file and line after a sort', async () => {
  const union = unionAll(['a', 'b']);
  const [a, b] = ['v\n3\n1\n', 'v\n5\n4\n0\n'].map((text) => csv(text));
  const run = runFlow([
    [a, union.input('a')],
    [b, union.input('b')],
    [union, sort('v:desc'), derivedColumn({ w: '1 / v' }), sink()],
  ]);
  await assert.rejects(run, /line 4, .*the divisor is zero/);
});

test('no buffer has more rows than the setting, even of one key', async () => {
  const text = lines('v,w', 3000, (row) => `${row % 7 === 0 ? row : 5},${row}`);
  const buffers = await withSettings({ bufferRows: 100 }, () => chunksOf(csv(text), sort('v')));
  assert.equal(
    buffers.reduce((sum, buffer) => sum + buffer.rowCount, 0),
    3000,
  );
  assert.ok(buffers.every((buffer) => buffer.rowCount <= 100));
});

test('a limit after a sort loses no reject', async () => {
  const rejects = sink();
  const source = csv('v\n9\n1\nx\n5\ny\n', { types: { v: 'int32' } });
  await runFlow([[source, sort('v'), limit(1), sink()]], { rejects: [toRows(), rejects] });
  assert.deepEqual(
    rejects.chunks.map(({ value }) => value),
    ['x', 'y'],
  );
});

test('merge and mergeJoin name the first row that is out of order', async () => {
  for (const bufferRows of [1, 2, 3, 100]) {
    for (const [component, first, second] of [
      [merge(['a', 'b'], 'v'), 'a', 'b'],
      [mergeJoin({ on: 'v' }), 'left', 'right'],
    ]) {
      const chains = [
        [list(1, 2), component.input(first)],
        [list(1, 5, 3, 2), component.input(second)],
        [component, sink()],
      ];
      await assert.rejects(
        withSettings({ bufferRows }, () => runFlow(chains)),
        /line 4, column "v", value "3": the input "\w+" is out of order, as this key belongs before that of line 3/,
      );
    }
  }
});

test('a join reads a sorted key as the sort did, whatever comes first', async () => {
  const codes = lines('v', 3000, (row) => (row % 2 ? `x${row}` : row));
  const join = mergeJoin({ on: 'v' });
  const end = sink();
  await runFlow([
    [csv(codes), sort('v'), join.input('left')],
    [csv(codes), sort('v'), join.input('right')],
    [join, toRows(), end],
  ]);
  assert.equal(end.chunks.length, 3000);
});

test('a join matches keys of other names and types, and refuses a column of both inputs', async () => {
  const joined = async (right) => {
    const [join, end] = [mergeJoin({ on: { id: 'code' }, type: 'full' }), sink()];
    await runFlow([
      [csv('id,a\n1,x\n2,y\n', { types: { id: 'int32' } }), join.input('left')],
      [csv(right), join.input('right')],
      [join, toRows(), end],
    ]);
    return end.chunks;
  };
  assert.deepEqual(await joined('code,b\n2.0,p\n10,q\n'), [
    { id: '1', a: 'x', b: null },
    { id: '2', a: 'y', b: 'p' },
    { id: '10', a: null, b: 'q' },
  ]);
  await assert.rejects(joined('code,a\n2,p\n'), /two columns would be named "a"/);
});

test('a join keeps codes apart, and every key whole', async () => {
  const joined = async (left, right) => {
    const [join, end] = [mergeJoin({ on: 'v', type: 'full' }), sink()];
    await runFlow([
      [left, sort('v'), join.input('left')],
      [right, sort('v'), join.input('right')],
      [join, toRows(), end],
    ]);
    return end.chunks.map(({ v }) => v);
  };
  assert.deepEqual(await joined(list('007', '7', '1.10'), list('7', '1.1')), ['1.1', '1.10', '007', '7']);
  const typed = (value, type) => csv(`v\n${value}\n`, { types: { v: type } });
  assert.deepEqual(await joined(typed(1, 'decimal(38,10)'), typed('9'.repeat(30), 'decimal(38,0)')), [
    '1.0000000000',
    '9'.repeat(30),
  ]);
  await assert.rejects(
    joined(list('A1', 'B2', 9), list(9, 10)),
    /sorted as strings in one input and as numbers in another/,
  );
});

test('branches of one source rejoin, though one lags or sorts', async () => {
  const text = lines('v', 3000, (row) => row);
  for (const memory of [0, 1 << 28]) {
    const [copies, join, end] = [multicast(['a', 'b']), mergeJoin({ on: { v: 'w' } }), sink()];
    const chains = [
      [csv(text), copies],
      [copies.output('a'), join.input('left')],
      [copies.output('b'), filter('v % 3 == 0'), sort('v'), rename({ v: 'w' }), join.input('right')],
      [join, toRows(), end],
    ];
    await withSettings({ bufferRows: 7, memory }, () => runFlow(chains));
    assert.equal(end.chunks.length, 1000);
  }
});

test('merge passes on the rows of slow feeds as they come', async () => {
  const [merged, end] = [merge(['a', 'b'], 'v'), sink()];
  async function* slow(text) {
    yield text;
    await until(() => end.chunks.length >= 2);
  }
  const types = { v: 'int32' };
  await runFlow([
    [csvSource(slow('v,w\n1,a\n3,a\n'), { types }), merged.input('a')],
    [csvSource(slow('v\n2\n4\n'), { types }), merged.input('b')],
    [merged, toRows(), end],
  ]);
  assert.deepEqual(end.chunks, [
    { v: 1, w: 'a' },
    { v: 2, w: null },
    { v: 3, w: 'a' },
    { v: 4, w: null },
  ]);
});

test('with limit, a sort gives the first rows of the whole order, ties and all', async () => {
  const text = lines('k,n', 3000, (n) => `${(n * 7919) % 7},${n}`);
  const all = await rowsOf(csv(text), sort('k:desc'));
  for (const settings of [{}, { bufferRows: 50 }, { bufferRows: 50, memory: 0 }])
    for (const count of [0, 1, 49, 700, 5000])
      await withSettings(settings, async () =>
        assert.deepEqual(await rowsOf(csv(text), sort('k:desc', { limit: count })), all.slice(0, count)),
      );
  assert.throws(() => sort('k', { distinct: true, limit: 1 }), /put a limit/);
});

test.run();
