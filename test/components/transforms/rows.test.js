import assert from 'node:assert/strict';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { derivedColumn, filter, fromRows, schema, toRows } from 'millrace';
import { test } from 'uvu';
import { chunksOf, csv, lines, rowsOf, textOf, withSettings } from '../../support.js';

test('objects come back as they went in', async () => {
  const rows = [
    { n: 1.5, big: 2n ** 60n, ok: true, text: 'é🧭', bytes: Buffer.from([0, 255]), late: null },
    { n: null, big: -1n, ok: false, text: '', bytes: null, late: 7 },
  ];
  assert.deepEqual(await rowsOf(rows, fromRows()), rows);
  assert.deepEqual(await withSettings({ bufferRows: 1 }, () => rowsOf(rows, fromRows())), rows);
});

test('strings are undeclared text, Dates are UTC, and nested values are JSON', async () => {
  const rows = [
    { price: '19.99', id: 4, at: new Date('2024-03-10T02:30:00.250Z'), tags: ['a'], constructor: 1 },
    { price: '0.01', id: 5 },
  ];
  assert.equal(
    await textOf(rows, fromRows(), derivedColumn({ price: 'price * 3', odd: 'id % 2' })),
    'price,id,at,tags,constructor,odd\n59.97,4,2024-03-10 02:30:00.25,"[""a""]",1,0\n0.03,5,,,,1\n',
  );
});

test('with no schema, what cannot be kept is an error', async () => {
  const many = (last) => [...Array.from({ length: 1500 }, () => ({ a: 1 })), last];
  await assert.rejects(
    textOf(many({ a: 2, b: 3 }), fromRows()),
    /fromRows, row 1501, column "b", value "3": this key was in none/,
  );
  await assert.rejects(
    textOf(many({ a: 'x' }), fromRows()),
    /row 1501, column "a", value "x": a string, but .* only numbers/,
  );
  await assert.rejects(textOf([[1, 2]], fromRows()), /row 1.*not an object of columns/);
  await assert.rejects(textOf([{ a: '\ud83e' }], fromRows()), /half of a surrogate pair/);
});

test('a schema gives the columns even with no rows, and is checked', async () => {
  const order = schema({ id: 'int64', note: 'string?' });
  assert.equal(await textOf([], fromRows(order)), 'id,note\n');
  assert.equal(await textOf([], fromRows()), '');
  assert.deepEqual(await rowsOf([{ id: 1, other: 2 }], fromRows(order)), [{ id: 1n, note: null }]);
  await assert.rejects(textOf([{ note: 'x' }], fromRows(order)), /row 1, column "id", value NULL: a value is required/);
});

test('toRows converts to its schema', async () => {
  const shape = schema({ ID: 'int32', price: 'decimal(9,2)?', day: 'date' });
  assert.deepEqual(await chunksOf(csv('day,id,price,x\n2024-01-02,7,1.5,y\n'), toRows(shape)), [
    { ID: 7, price: '1.50', day: '2024-01-02' },
  ]);
  await assert.rejects(chunksOf(csv('day,id,price\n2024-01-02,7.5,1\n'), toRows(shape)), {
    line: 2,
    column: 'ID',
    value: '7.5',
  });
  await assert.rejects(
    chunksOf(csv('a\n1\n', { types: { a: 'int32' } }), toRows(schema({ a: 'date' }))),
    /cannot be read as date/,
  );
});

test('a reader gets every row before the bad one, and then the error', async () => {
  const seen = [];
  const read = async (rows) => {
    for await (const row of rows) seen.push(row.n);
  };
  await assert.rejects(
    pipeline(
      csv(
        lines('n', 3000, (n) => (n === 2500 ? 'x' : n)),
        { types: { n: 'int32' } },
      ),
      filter('n > 0'),
      toRows(),
      read,
    ),
    { line: 2501 },
  );
  assert.equal(seen.length, 2499);
});

test('a stream of the wrong kind is explained', async () => {
  await assert.rejects(
    textOf(Readable.from([{ a: 1 }]), filter('a > 0')),
    /filter takes row buffers. Put a parser or fromRows\(\) before it/,
  );
  await assert.rejects(textOf(csv('a\n1\n'), fromRows()), /already row buffers/);
});

test.run();
