import assert from 'node:assert/strict';
import { PassThrough, Readable } from 'node:stream';
import { csvParser, csvSource, derivedColumn, filter, fromRows, js, limit, rename, select } from 'millrace';
import { test } from 'uvu';
import { chunked, csv, lines, rowsOf, textOf } from '../../support.js';

test('select and rename', async () => {
  assert.equal(await textOf(csv('a,B,c\n1,2,3\n'), select(['c', 'b']), rename({ c: 'B', b: 'c' })), 'B,c\n3,2\n');
  await assert.rejects(textOf(csv('a,b\n1,2\n'), rename({ a: 'b' })), /two columns would be named "b"/);
  await assert.rejects(textOf(csv('a,b\n1,2\n'), select(['zzz'])), /no column "zzz". The columns are "a", "b"\./);
  await assert.rejects(textOf(csv('ab,AB\n1,2\n'), select(['Ab'])), /could be "ab" or "AB"/);
  assert.throws(() => select([]), { name: 'UsageError' });
  assert.throws(() => rename({ a: '' }), { name: 'UsageError' });
});

test('derived columns see the input, and the new columns before them', async () => {
  assert.equal(
    await textOf(csv('a,b\n1,2\n'), derivedColumn({ a: 'b', B: 'a', c: 'a', d: 'c + b', e: 'd * 2' })),
    'a,b,c,d,e\n2,1,1,3,6\n',
  );
});

test('js() gets plain rows in order, and its values are checked', async () => {
  let calls = 0;
  const label = js('string', (row) => `${++calls}:${JSON.stringify(row)}`);
  const rows = await rowsOf(
    csv(
      lines('n,x', 2000, (n) => `${n},`),
      { types: { n: 'int32' }, bufferRows: 700 },
    ),
    filter('n % 2 == 0'),
    derivedColumn({ label }),
  );
  assert.deepEqual(rows.at(-1), { n: 2000, x: null, label: '1000:{"n":2000,"x":null}' });
  const derive = (type, compute, options) =>
    rowsOf(csv('a,b\n1,2\n'), derivedColumn({ c: js(type, compute, options) }));
  assert.equal((await derive('string', (row) => Object.keys(row).join(), { reads: ['B'] }))[0].c, 'B');
  assert.equal((await derive('decimal(5,2)', () => 1.5))[0].c, '1.50');
  assert.equal((await derive('int64', () => 2n ** 62n))[0].c, 2n ** 62n);
  await assert.rejects(
    derive('decimal(5,2)', () => 0.1 + 0.2),
    /line 2, column "c", value "0.30000000000000004": more decimals/,
  );
  await assert.rejects(
    derive('int64', () => 2 ** 60),
    /must be a bigint/,
  );
  await assert.rejects(
    derive('string', async () => 'x'),
    /it is a promise/,
  );
  await assert.rejects(
    derive('int32', () => assert.fail('no such code')),
    /line 2, column "c": the function threw: no such code/,
  );
});

test('filter takes a function, and NULL is false', async () => {
  assert.equal(await textOf(csv('a,b\n1,x\n,y\n3,z\n'), filter('a != 1')), 'a,b\n3,z\n');
  assert.equal(
    await textOf(
      csv('a,b\n1,x\n,y\n'),
      filter((row) => row.a),
    ),
    'a,b\n1,x\n',
  );
  await assert.rejects(
    textOf(
      csv('a\n1\n'),
      filter(async () => false),
    ),
    /it is a promise/,
  );
});

test('limit keeps the first rows, and a bad row after them does not matter', async () => {
  const text = lines('n', 100, (n) => (n === 8 ? 'x' : n));
  for (const bufferRows of [1, 3, 1000]) {
    const first = (count) =>
      textOf(
        csv(text, { types: { n: 'int32' }, bufferRows }),
        filter('n != 2'),
        limit(count),
        derivedColumn({ m: 'n' }),
        select(['m']),
      );
    assert.equal(await first(0), 'm\n');
    assert.equal(await first(6), 'm\n1\n3\n4\n5\n6\n7\n');
    await assert.rejects(first(7), { line: 9 });
  }
  assert.equal(await textOf(csv('n\n1\n'), limit(5)), 'n\n1\n');
});

test('limit ends an endless source', async () => {
  let closed = 0;
  const endless = (first, rest) =>
    Readable.from(
      (async function* () {
        try {
          for (yield first; ; await new Promise(setImmediate)) yield rest;
        } finally {
          closed++;
        }
      })(),
    );
  assert.equal(await textOf(csvSource(endless('a\n', '1\n')), limit(2)), 'a\n1\n1\n');
  assert.equal(await textOf(endless('a\n', '1\n'), csvParser(), filter('a > 0'), limit(2)), 'a\n1\n1\n');
  assert.equal(await textOf(endless({ a: 1 }, { a: 2 }), fromRows(), limit(2)), 'a\n1\n2\n');
  await new Promise((resolve) => setTimeout(resolve, 20));
  assert.equal(closed, 3);
});

test("limit lets another's transform drain", async () => {
  assert.equal(
    await textOf(
      chunked(lines('a', 50_000, String), [1000]),
      new PassThrough(),
      csvParser({ bufferRows: 10 }),
      limit(1),
    ),
    'a\n1\n',
  );
});

test.run();
