// Components beside other people's streams, and used in ways that could leak, hang or lose rows.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { appendFileSync, closeSync, openSync, readFileSync, symlinkSync } from 'node:fs';
import { createServer, get } from 'node:http';
import { PassThrough, Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import {
  conditionalSplit,
  csvDestination,
  csvFormatter,
  csvParser,
  csvSource,
  derivedColumn,
  discard,
  filter,
  fromRows,
  js,
  limit,
  runFlow,
  schema,
  toRows,
  unionAll,
  validate,
} from 'millrace';
import { destination } from 'millrace/kernel';
import { test } from 'uvu';
import { csv, delay, folder, lines, millrace, rowsOf, sink, textOf, until, withSettings } from '../../support.js';

test('a download that a limit cuts short is closed, and spoils no later request', async () => {
  let open = 0;
  const server = createServer((_, response) => {
    open++;
    const timer = setInterval(() => response.write('1,2\n'.repeat(100)), 2);
    response.write('a,b\n');
    response.on('close', () => {
      open--;
      clearInterval(timer);
    });
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const url = `http://127.0.0.1:${server.address().port}/`;
  try {
    for (let turn = 0; turn < 2; turn++)
      assert.equal(await textOf((await once(get(url), 'response'))[0], csvParser(), limit(1)), 'a,b\n1,2\n');
    assert.equal(await textOf(csvSource((await fetch(url)).body), limit(1)), 'a,b\n1,2\n');
    await runFlow([[(await fetch(url)).body, csvParser(), limit(1), discard()]]);
    await until(() => open === 0);
  } finally {
    server.close().closeAllConnections();
  }
});

test('in a run, a limit ends a generator', async () => {
  async function* endless() {
    for (; ; await delay(0)) yield { a: 1 };
  }
  assert.equal((await runFlow([[endless(), fromRows(), limit(3), discard()]])).components[1].outputs.output, 3);
});

test('a limit stops components across objects and bytes, and ignores later bad rows across objects', async () => {
  const SCHEMA = schema({ a: 'int32' });
  const readBadRow = () => csv('a\n1\n2\nx\n', { types: SCHEMA });
  assert.equal(await textOf(readBadRow(), toRows(), fromRows(), limit(2)), 'a\n1\n2\n');
  await runFlow([[readBadRow(), toRows(), fromRows(), limit(2), discard()]]);
  for (const createLink of [() => [toRows(), fromRows(SCHEMA)], () => [csvFormatter(), csvParser()]]) {
    const endless = new PassThrough();
    endless.write('a\n1\n2\n3\n');
    await runFlow([[csvSource(endless), ...createLink(), limit(2), discard()]]);
    assert.ok(endless.destroyed);
    await assert.rejects(textOf(readBadRow(), ...createLink(), limit(3)), { name: 'BadRowError', line: 4 });
    await assert.rejects(runFlow([[readBadRow(), ...createLink(), discard()]]), { name: 'BadRowError', line: 4 });
  }
});

test('a limit between a foreign stream and an async function drains its input, and succeeds', async () => {
  const source = csv(lines('n', 100, String), { bufferRows: 1 });
  const buffers = await pipeline(source, new PassThrough({ objectMode: true }), limit(2), (all) =>
    Array.fromAsync(all),
  );
  assert.deepEqual(
    buffers.flatMap((buffer) => buffer.toObjects()),
    [{ n: '1' }, { n: '2' }],
  );
});

test('two functions that read one stream in a run each get every row', async () => {
  const [source, rowCounts] = [csv(lines('n', 100, String), { bufferRows: 1 }), [0, 0]];
  const createCounter = (index) => async (buffers) => {
    for await (const { rowCount } of buffers) rowCounts[index] += rowCount;
  };
  await runFlow([0, 1].map((index) => [source, createCounter(index)]));
  assert.deepEqual(rowCounts, [100, 100]);
});

test('after a failure, a handler can answer if no byte was sent, and else its response is cut off', async () => {
  const failLate = () =>
    csv(
      lines('a', 100, (row) => (row < 100 ? row : 'x')),
      { types: { a: 'int32' }, bufferRows: 1 },
    );
  const failures = [];
  const sources = { missing: () => csvSource(folder()('missing.csv')), late: failLate, valid: () => csv('a\n1\n') };
  const writers = {
    chain: (source, response) => runFlow([[source, csvFormatter(), new PassThrough(), response]]),
    destination: (source, response) => pipeline(source, csvDestination(response)),
  };
  const server = createServer(async (request, response) => {
    const [, writer, source] = request.url.split('/');
    // Middleware may wrap `end` in a function that returns nothing.
    const end = response.end.bind(response);
    response.end = (...args) => void end(...args);
    await writers[writer](sources[source](), response).catch(() => {
      failures.push(source);
      response.end('failed');
    });
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const download = async (path) => {
    const response = await fetch(`http://127.0.0.1:${server.address().port}/${path}`);
    return [response.status, await response.text()];
  };
  try {
    for (const writer of Object.keys(writers)) {
      assert.deepEqual(await download(`${writer}/missing`), [500, 'failed']);
      assert.deepEqual(await download(`${writer}/valid`), [200, 'a\n1\n']);
      await assert.rejects(download(`${writer}/late`), /terminated|fetch failed/);
    }
    assert.ok(!failures.includes('valid'));
  } finally {
    server.close().closeAllConnections();
  }
});

test('a run that has committed succeeds, though its signal aborts during the commit', async () => {
  const controller = new AbortController();
  const aborting = destination({ kind: 'aborting' }, async (flow) => {
    flow.stageOutput({ name: 'output', kind: 'database', commit: () => controller.abort(), rollBack() {} });
    await Array.fromAsync(flow.buffers());
  });
  assert.equal((await runFlow([[csv('a\n1\n'), aborting]], { signal: controller.signal })).status, 'succeeded');
});

test('a Map or a Set is not written as an empty object', async () => {
  for (const value of [new Map([['a', 1]]), { tags: new Set(['a']) }])
    await assert.rejects(textOf([{ value }], fromRows()), /holds a Map or a Set/);
});

test('a slow feed of one column flows, and a title is refused though the table comes late', async () => {
  const [feed, end] = [new PassThrough(), sink()];
  const running = pipeline(csvSource(feed), toRows(), end);
  feed.write('Sales\nMarch\n');
  await until(() => end.chunks.length === 1);
  feed.end('a;b\n1;2\n3;4\n');
  await assert.rejects(running, { line: 1, problem: /looks like a title/ });
});

test('breaking out of a bare pipe stops its source', async () => {
  const feed = new PassThrough();
  feed.write('a,b\n1,2\n');
  for await (const _ of csvSource(feed).pipe(filter('a > 0')).pipe(toRows())) break;
  await until(() => feed.destroyed);
});

test('a limit after a join loses no reject, whatever the buffers', async () => {
  for (const bufferRows of [1, 10, 100]) {
    const [split, union] = [conditionalSplit({ late: 'n > 20' }), unionAll(['late', 'early'])];
    const chains = [
      [csv(lines('n', 30, String)), split],
      [split.output('late'), validate({ a: 'n != 28' }), union.input('late')],
      [split.output('default'), validate({ b: 'n != 15' }), union.input('early')],
      [union, limit(11), discard()],
    ];
    assert.equal((await withSettings({ bufferRows }, () => runFlow(chains, { rejects: discard() }))).rejected, 2);
  }
});

test('an error port counts as connected before its reader begins', async () => {
  const source = csv('a,b\nx,1\n', { types: { a: 'int32' } });
  let bad = 0;
  const readLate = async (buffers) => {
    await delay(30);
    for await (const buffer of buffers) bad += buffer.rowCount;
  };
  await runFlow([
    [source, discard()],
    [source.output('error'), readLate],
  ]);
  assert.equal(bad, 1);
});

test('rejects that cannot work are refused', async () => {
  const run = (rejects, signal) =>
    runFlow([[csv('a\n1\n'), validate({ never: 'FALSE' }), discard()]], { rejects, signal });
  const used = csvDestination(folder()('bad.csv'));
  await run(used);
  await assert.rejects(run(used), /used already/);
  await assert.rejects(run('bad.csv'), /rejects must be a destination/);
  const controller = new AbortController();
  await assert.rejects(
    run(new Writable({ objectMode: true, write: () => controller.abort(new Error('enough')) }), controller.signal),
    /enough/,
  );
});

test('a run never writes one file twice, or its rejects over a source', async () => {
  const path = folder({ 'in.csv': 'a\n1\n' });
  symlinkSync('out.csv', path('link.csv'));
  const copy = (to) => [csvSource(path('in.csv')), csvDestination(path(to))];
  await assert.rejects(runFlow([copy('out.csv'), copy('link.csv')]), /cannot share a file/);
  for (const name of ['in.csv', 'out.csv'])
    await assert.rejects(runFlow([copy('out.csv')], { rejects: csvDestination(path(name)) }), /file of their own/);
  await runFlow([copy('link.csv'), copy('in.csv')]);
  assert.equal(readFileSync(path('out.csv'), 'utf8'), 'a\n1\n');
});

test('a file that the shell opened is appended to, and not replaced', () => {
  const path = folder()('log');
  appendFileSync(path, 'before\n');
  const fd = openSync(path, 'a');
  millrace(['load', '-', '/dev/stdout'], { input: 'a\n1\n', stdio: ['pipe', fd, 'pipe'] });
  closeSync(fd);
  assert.equal(readFileSync(path, 'utf8'), 'before\na\n1\n');
});

test('an object that is refilled and sent again keeps each of its values', async () => {
  function* refilled() {
    const row = { n: 0, tags: [], at: new Date(0) };
    for (; row.n < 3; row.n++, row.tags.push(1), row.at.setUTCDate(2)) yield row;
  }
  assert.equal(
    await textOf(refilled(), fromRows()),
    'n,tags,at\n0,[],1970-01-01 00:00:00\n1,[1],1970-01-02 00:00:00\n2,"[1,1]",1970-01-02 00:00:00\n',
  );
  class Order {
    get id() {
      return 7;
    }
  }
  assert.deepEqual(await rowsOf([new Order()], fromRows(schema({ id: 'int32' }))), [{ id: 7 }]);
});

test('a component that has been used is refused by a second pipeline', async () => {
  const [source, step] = [csv('a\n1\n'), filter('a > 0').setMaxListeners(0)];
  await pipeline(source, step, sink());
  await assert.rejects(textOf(source), /run already|closed or destroyed/);
  await assert.rejects(textOf(csv('a\n1\n'), step), /run already|closed or destroyed/);
});

test('slips are explained', async () => {
  assert.throws(() => csvSource('a.csv', { type: {} }), /csvSource has no option "type". Did you mean "types"/);
  await assert.rejects(textOf(csvSource(new PassThrough({ objectMode: true }).end({ a: 1 }))), /gives objects/);
  const planted = new RangeError('planted');
  const thrower = js('int32', () => {
    throw planted;
  });
  await assert.rejects(textOf(csv('a\n1\n'), derivedColumn({ thrower })), { cause: planted });
  await assert.rejects(
    textOf(csv('a\n1\n'), derivedColumn({ b: js('int32', () => Promise.reject(planted)) })),
    /it is a promise/,
  );
  assert.equal(await textOf(csv(await textOf([{ 'a;b': 1 }], fromRows()))), '"a;b"\n1\n');
});

test.run();
