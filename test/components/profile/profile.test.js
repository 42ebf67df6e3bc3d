import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import { profile } from 'millrace';
import { test } from 'uvu';
import { csv, lines, withSettings } from '../../support.js';

const facts = ({ histogram: _, commonest: __, ...rest }) => Object.values(rest).join('|');

test('each column gets its type, NULLs, distinct values, range and lengths', async () => {
  const text =
    'big,price,zip,day,note,none,mixed\n9007199254740993,10.50,007,2024-01-10,é,,9\n9007199254740992,9.99,7,2023-12-31,é,,10\n-5,,007,,"",,x\n';
  const { rows, columns, keys } = await profile([csv(text, { bufferRows: 1 })]);
  assert.deepEqual(columns.map(facts), [
    'big|int64|0|3|-5|9007199254740993|2|16',
    'price|decimal(18,2)|1|2|9.99|10.50|4|5',
    'zip|string|0|2|007|7|1|3',
    'day|date|1|2|2023-12-31|2024-01-10|10|10',
    'note|string|0|2||é|0|1',
    'none|string|3|0||||',
    'mixed|string|0|3|10|x|1|2',
  ]);
  assert.deepEqual([rows, keys], [3, [['big'], ['mixed'], ['zip', 'note']]]);
  assert.deepEqual(columns[2].commonest, [
    { value: '007', count: 2 },
    { value: '7', count: 1 },
  ]);
  assert.deepEqual(
    [columns[3].histogram.bars[0], columns[3].histogram.bars.length],
    [{ from: '2023-12-31', count: 1 }, 11],
  );
  assert.deepEqual((await profile([csv('a\n')])).keys, []);
});

test('numbers of many digits are numbers', async () => {
  const { columns } = await profile([csv('x\n34.623600006103516\n-0.012749999761581421\n')]);
  assert.equal(columns[0].type, 'numeric');
});

test('a pair of columns is a key only if it is so in every row', async () => {
  const row = (n) => `${n >> 2},${n & 3},${n === 30_000 ? 1 : n % 5}`;
  const { keys } = await profile([csv(lines('order,line,other', 30_001, row))]);
  assert.deepEqual(keys, [['order', 'line']]);
});

test('a profile is the same past the budget, and tells NULL from the empty string', async () => {
  const row = (n) =>
    `${n >> 1},${n & 1},${n % 3 ? `é${n % 900}` : ['', '""'][n % 2]},${(n % 700) / 4},2024-01-0${1 + (n % 9)}`;
  const text = lines('order,line,note,size,day', 20_000, row);
  const within = (memory) =>
    withSettings({ memory, bufferRows: 900 }, () => profile([csv(text, { types: { size: 'float64', day: 'date' } })]));
  const [ample, ...scant] = [await within(1 << 28), await within(1 << 20), await within(0)];
  for (const other of scant) assert.deepEqual([other.keys, other.columns], [ample.keys, ample.columns]);
  assert.deepEqual(ample.keys.map(String), ['order,line', 'order,size', 'order,day']);
  assert.deepEqual(ample.columns.slice(2).map(facts), [
    'note|string|3333|601||é98|0|4',
    'size|float64|0|700|0|174.75|1|6',
    'day|date|0|9|2024-01-01|2024-01-09|10|10',
  ]);
  assert.deepEqual(ample.columns[2].commonest.slice(0, 3), [
    { value: '', count: 3333 },
    { value: 'é1', count: 23 },
    { value: 'é10', count: 23 },
  ]);
});

test('the bars of a histogram do not depend on the buffers', async () => {
  for (const bufferRows of [1, 3, 100]) {
    const { columns } = await withSettings({ bufferRows }, () => profile([csv('some,whole\n0,0\n1,1\n2,2\n0.5,2\n')]));
    assert.deepEqual(
      columns.map(({ histogram }) => histogram.bars.length),
      [21, 3],
    );
  }
});

test('more columns than there can be tables are profiled all the same', async () => {
  const row = (first) => Array.from({ length: 1100 }, (_, index) => `${first}${index}`).join();
  const { columns } = await profile([csv(`${row('c')}\n${row('x')}\n${row('y')}\n`)]);
  assert.ok(
    columns.length === 1100 && columns.every(({ distinct, max }, index) => distinct === 2 && max === `y${index}`),
  );
});

test('the figures of any numbers are exact, whatever the buffers', async () => {
  const cents = fc.array(fc.oneof(fc.integer({ min: -300, max: 300 }), fc.integer()), { minLength: 1, maxLength: 40 });
  await fc.assert(
    fc.asyncProperty(cents, fc.integer({ min: 1, max: 50 }), async (values, bufferRows) => {
      const texts = values.map((value) => (value / 100).toFixed(2));
      const [column] = (await withSettings({ bufferRows }, () => profile([csv(`n\n${texts.join('\n')}`)]))).columns;
      assert.deepEqual(
        [column.distinct, +column.min, +column.max],
        [new Set(texts).size, Math.min(...texts), Math.max(...texts)],
      );
      const { bars } = column.histogram;
      for (const [index, { from, count }] of bars.entries())
        assert.equal(count, texts.filter((text) => +text >= +from && !(+text >= +bars[index + 1]?.from)).length);
      assert.equal(
        bars.reduce((sum, { count }) => sum + count, 0),
        texts.length,
      );
    }),
    { numRuns: 60 },
  );
});

test.run();
