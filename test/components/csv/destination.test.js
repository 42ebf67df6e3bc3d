import assert from 'node:assert/strict';
import { chmodSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { csvDestination, csvFormatter, csvSource, derivedColumn, filter, select } from 'millrace';
import { test } from 'uvu';
import { chunksOf, csv, folder, lines, sink, textOf } from '../../support.js';

test('a failed run leaves an existing file untouched, and nothing beside it', async () => {
  const path = folder({ 'out.csv': 'old' });
  const text = lines('a', 5000, (n) => (n === 5000 ? 'x' : n));
  await assert.rejects(
    pipeline(csv(text, { types: { a: 'int32' }, bufferRows: 100 }), csvDestination(path('out.csv'))),
    { line: 5001 },
  );
  assert.deepEqual(readdirSync(path()), ['out.csv']);
  assert.equal(readFileSync(path('out.csv'), 'utf8'), 'old');
});

test('a file can be rewritten in place, through a link, and keeps its mode', async () => {
  const path = folder({ 'data.csv': 'a,b\n1,2\n' });
  chmodSync(path('data.csv'), 0o640);
  symlinkSync('data.csv', path('link.csv'));
  await pipeline(csvSource(path('data.csv')), select(['b']), csvDestination(path('link.csv')));
  assert.equal(readFileSync(path('data.csv'), 'utf8'), 'b\n2\n');
  assert.equal(statSync(path('data.csv')).mode & 0o777, 0o640);
  assert.ok(lstatSync(path('link.csv')).isSymbolicLink());
});

test('a place that cannot be written is explained', async () => {
  await assert.rejects(
    pipeline(csv('a\n1\n'), csvDestination(folder()('no/out.csv'))),
    /Cannot write .*no\/out\.csv: there is no such file or folder/,
  );
  await assert.rejects(pipeline(csv('a\n1\n'), csvDestination(folder()())), /it is a folder/);
});

test('no rows still give the header', async () => {
  assert.equal(await textOf(csv('a,b\n1,2\n'), filter('a > 5'), derivedColumn({ c: 'a + 1' })), 'a,b,c\n');
});

test('the dialect can be set', async () => {
  const written = async (options) =>
    Buffer.concat(
      await chunksOf(csv('a b,c\n"x,y",1.5\n', { types: { c: 'float64' } }), csvFormatter(options)),
    ).toString();
  assert.equal(await written({ delimiter: ';', lineEnd: '\r\n' }), 'a b;c\r\nx,y;1.5\r\n');
  assert.equal(await written({ delimiter: '.', header: false }), 'x,y."1.5"\n');
});

test('a declared column is written in its canonical form', async () => {
  const types = { a: 'decimal(5,2)', b: 'int64', c: 'timestamp', d: 'boolean' };
  assert.equal(
    await textOf(csv('a,b,c,d\n1.5,007,2024-01-02T03:04:05.500,YES\n-0,-0,2024-01-02,0\n', { types })),
    'a,b,c,d\n1.50,7,2024-01-02 03:04:05.5,true\n0.00,0,2024-01-02 00:00:00,false\n',
  );
});

test('a Writable is ended on success and destroyed on failure', async () => {
  const [good, bad] = [sink(), sink()];
  await pipeline(csv('a\n1\n'), csvDestination(good));
  assert.deepEqual([good.text(), good.writableFinished], ['a\n1\n', true]);
  await assert.rejects(pipeline(csv('a\nx\n', { types: { a: 'date' } }), csvDestination(bad)), { line: 2 });
  assert.deepEqual([bad.writableFinished, bad.destroyed], [false, true]);
  const failing = new Writable({ write: (_, __, done) => done(new Error('no room')) });
  await assert.rejects(pipeline(csv('a\n1\n'), csvDestination(failing)), /no room/);
});

test.run();
