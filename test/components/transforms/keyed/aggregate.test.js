import assert from 'node:assert/strict';
import { aggregate, csvFormatter, pivot, runFlow, toRows, unpivot } from 'millrace';
import { test } from 'uvu';
import { csv, lines, rowsOf, sink, textOf, withSettings } from '../../../support.js';

test('sums and averages of undeclared columns are exact, and groups keep their text', async () => {
  const text = 'k,v\n01,0.1\n1,7\n01,0.2\n01,\n,9007199254740993\n,0.50\n1,2\nx,\n';
  const columns = {
    n: 'count()',
    filled: 'COUNT(v)',
    total: 'sum(v)',
    mean: 'avg(v)',
    least: 'min(v)',
    most: 'max(v)',
  };
  const expected = `k,n,filled,total,mean,least,most
01,3,2,0.3,0.15,0.1,0.2
1,2,2,9,4.5,2,7
,2,2,9007199254740993.50,4503599627370496.75,0.50,9007199254740993
x,1,0,,,,
`;
  for (const bufferRows of [1, 3, 100])
    assert.equal(
      await withSettings({ bufferRows }, () => textOf(csv(text), aggregate({ groupBy: 'k', columns }))),
      expected,
    );
});

test('the types of the results', async () => {
  const types = { i: 'int32', d: 'decimal(9,2)', f: 'float32' };
  const columns = {
    n: 'count(*)',
    i: 'sum(i)',
    d: 'sum(d)',
    f: 'sum(f)',
    third: 'average(i)',
    mean: 'avg(f)',
    big: 'sum(i > @least ? 1 : 0)',
  };
  const rows = await rowsOf(
    csv('i,d,f\n2147483647,1.50,0.5\n2147483647,1,0.25\n0,,\n', { types }),
    aggregate({ columns, variables: { least: 5 } }),
  );
  assert.deepEqual(rows, [
    { n: 3n, i: 4294967294n, d: '2.50', f: 0.75, third: '1431655764.666667', mean: 0.375, big: 2n },
  ]);
});

test('no rows give no group, or one if there is no groupBy', async () => {
  const columns = { n: 'count()', kinds: 'count(distinct v)', total: 'sum(v)' };
  assert.equal(await textOf(csv('k,v\n'), aggregate({ groupBy: 'k', columns })), 'k,n,kinds,total\n');
  assert.equal(await textOf(csv('k,v\n'), aggregate({ columns })), 'n,kinds,total\n0,0,\n');
});

test('a bad row counts in no aggregate', async () => {
  const [grouped, good, bad] = [
    aggregate({ groupBy: 'k', columns: { n: 'count()', total: 'sum(v)' } }),
    sink(),
    sink(),
  ];
  await runFlow([
    [csv('k,v\na,1\nb,x\na,y\n'), grouped, toRows(), good],
    [grouped.output('error'), toRows(), bad],
  ]);
  assert.deepEqual(good.chunks, [{ k: 'a', n: 1n, total: '1' }]);
  assert.deepEqual(
    bad.chunks.map((row) => [row.error_line, row.error_column, row.v]),
    [
      [3n, 'v', 'x'],
      [4n, 'v', 'y'],
    ],
  );
});

test('only a finished sum must fit 38 digits', async () => {
  const nines = '9'.repeat(38);
  const total = (...values) => textOf(csv(`v\n${values.join('\n')}\n`), aggregate({ columns: { total: 'sum(v)' } }));
  assert.equal(await total(nines, nines, `-${nines}`), `total\n${nines}\n`);
  await assert.rejects(
    total(nines, 1),
    /line 2: the aggregate "total" of the group that begins here needs more than 38 digits/,
  );
});

test('a formula that is no aggregate is refused', async () => {
  assert.throws(() => aggregate({ columns: { x: 'sum(a) / sum(b)' } }), /must be one call/);
  assert.throws(() => aggregate({ columns: { x: 'summ(a)' } }), /There is no aggregate "summ". Did you mean "sum"/);
  assert.throws(() => aggregate({}), /needs groupBy or columns/);
  await assert.rejects(textOf(csv('a\nx\n'), aggregate({ columns: { x: 'sum(UPPER(a))' } })), /needs a number/);
  await assert.rejects(
    textOf(csv('a\nx\n'), aggregate({ groupBy: 'a', columns: { a: 'count()' } })),
    /two columns would be named "a"/,
  );
});

test('many groups come in order of first appearance', async () => {
  const text = lines('k', 60_000, (row) => (row * 7919) % 20_000);
  const expected = lines('k,n', 20_000, (row) => `${(row * 7919) % 20_000},3`);
  for (const memory of [100_000, 1 << 28])
    assert.equal(
      await withSettings({ memory, bufferRows: 1000 }, () =>
        textOf(csv(text), aggregate({ groupBy: 'k', columns: { n: 'count()' } })),
      ),
      expected,
    );
});

const SALES = 'product,month,amount\ntea,feb,2\njam,jan,3\ntea,jan,1.50\njam,mar,\n';

test('pivot finds its columns in unsorted input, and unpivot undoes it', async () => {
  const wide = await textOf(csv(SALES), pivot({ nameFrom: 'month', valueFrom: 'amount' }));
  assert.equal(wide, 'product,feb,jan,mar\ntea,2,1.50,\njam,,3,\n');
  const tall = await textOf(
    csv(wide),
    unpivot({ columns: { jan: 'January', feb: 'February', mar: 'March' }, nameTo: 'month', valueTo: 'amount' }),
  );
  assert.equal(tall, 'product,month,amount\ntea,January,1.50\ntea,February,2\njam,January,3\n');
});

test('pivot refuses a second value for a cell, and a label that it was not given', async () => {
  const options = { nameFrom: 'month', valueFrom: 'amount' };
  await assert.rejects(
    textOf(csv(`${SALES}tea,feb,9\n`), pivot(options)),
    /line 6, column "month", value "feb": its group has a value for this column already, on line 2/,
  );
  await assert.rejects(
    textOf(csv(SALES), pivot({ ...options, columns: ['jan', 'feb'] })),
    /line 5, column "month", value "mar": not one of the columns/,
  );
  const some = pivot({
    ...options,
    groupBy: 'product',
    keep: ['month'],
    columns: { jan: 'January' },
    onError: 'ignore',
  });
  assert.equal(await textOf(csv(SALES), some), 'product,month,January\njam,jan,3\ntea,jan,1.50\n');
  await assert.rejects(
    textOf(csv(lines('month,amount', 17_000, (row) => `${row},1`)), pivot(options)),
    /over 16384 different values/,
  );
});

test('pivot gives the same from input in the order of its groups, across buffers and with repeats', async () => {
  const text = 'k,note,name,v\n1,a,x,1\n1,b,x,9\n1,c,y,"p,q"\n2,d,y,""\n3,e,x,3\n3,f,z,\n3,g,x,8\n4,h,z,4\n';
  for (const bufferRows of [1, 2, 3, 100]) {
    const [wide, good, bad] = [
      pivot({ groupBy: 'k', keep: ['note'], nameFrom: 'name', valueFrom: 'v' }),
      sink(),
      sink(),
    ];
    await withSettings({ bufferRows }, () =>
      runFlow([
        [csv(text), wide, csvFormatter(), good],
        [wide.output('error'), toRows(), bad],
      ]),
    );
    assert.equal(good.text(), 'k,note,x,y,z\n1,a,1,"p,q",\n2,d,,"",\n3,e,3,,\n4,h,,,4\n');
    assert.deepEqual(
      bad.chunks.map((row) => [row.error_line, row.note]),
      [
        [3n, 'b'],
        [8n, 'g'],
      ],
    );
  }
});

test('the repeated cell that fails a pivot does not depend on the buffers', async () => {
  const groups = ['z', 'b', 'b', ...Array.from({ length: 300 }, (_, index) => `c${index}`), 'a', 'a'];
  const text = lines('g,n,v', groups.length, (line) => `${groups[line - 1]},x,1`);
  for (const bufferRows of [3, 64, 200, 1000])
    await assert.rejects(
      withSettings({ bufferRows }, () => textOf(csv(text), pivot({ nameFrom: 'n', valueFrom: 'v' }))),
      /line 306, column "n"/,
    );
});

test('unpivot keeps text beside numbers, whatever its locale', async () => {
  const source = csv('note,n\nhello,2\n', { locale: 'en-US', types: { n: 'int32' } });
  assert.equal(await textOf(source, unpivot({ columns: ['note', 'n'] })), 'name,value\nnote,hello\nn,2\n');
});

test('unpivot refuses columns that no type holds', async () => {
  const source = csv('a,b\n1,2024-01-01\n', { types: { a: 'int32', b: 'date' } });
  await assert.rejects(
    textOf(source, unpivot({ columns: ['a', 'b'] })),
    /column "b" is date and those before it int32/,
  );
});

test.run();
