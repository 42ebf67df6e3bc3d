import assert from 'node:assert/strict';
import { once } from 'node:events';
import { PassThrough, Writable } from 'node:stream';
import { csvDestination, csvSource, discard, limit, runFlow, schema, script, toRows, unionAll } from 'millrace';
import { test } from 'uvu';
import { chunksOf, csv, delay, lines, rowsOf, sink, textOf } from '../../support.js';

const numbers = (count, options) => csv(lines('n', count, String), { types: { n: 'int32' }, ...options });

test('calls overlap up to the limit, and rows leave in order after the last one', async () => {
  let [running, most] = [0, 0];
  const repeat = async (row, emit) => {
    most = Math.max(most, ++running);
    await delay((row.n * 7) % 5);
    for (row.copy = 0; row.copy < row.n % 3; row.copy++) emit(row);
    running--;
  };
  const end = async (emit) => emit({ n: -1, copy: running });
  const rows = await rowsOf(
    numbers(60, { bufferRows: 7 }),
    script(repeat, { concurrency: 4, end, schema: schema({ n: 'int32', copy: 'int32' }) }),
  );
  const expected = Array.from({ length: 60 }, (_, index) => index + 1).flatMap((n) =>
    Array.from({ length: n % 3 }, (_, copy) => ({ n, copy })),
  );
  assert.deepEqual([rows, most], [[...expected, { n: -1, copy: 0 }], 4]);
});

test('columns that are passed on keep their types, and no rows keep the header', async () => {
  const input = () => csv('a,b\n1.50,2\n', { types: { a: 'decimal(5,2)', b: 'int32' } });
  const [buffer] = await chunksOf(
    input(),
    script((row, emit) => emit({ ...row, b: row.b / 4, c: true })),
  );
  assert.equal(String(buffer.schema), 'a decimal(5,2), b float64, c boolean');
  assert.equal(
    await textOf(
      input(),
      script(() => {}),
    ),
    'a,b\n',
  );
});

test('several outputs, which may rejoin', async () => {
  const route = script((row, emit) => emit(row.n % 2 ? row : { half: row.n / 2 }, row.n % 2 ? 'odd' : 'even'), {
    outputs: ['odd', 'even'],
  });
  const [union, end] = [unionAll(['even', 'odd']), sink()];
  await runFlow([
    [numbers(4), route],
    [route.output('odd'), union.input('odd')],
    [route.output('even'), union.input('even')],
    [union, csvDestination(end)],
  ]);
  assert.equal(end.text(), 'half,n\n1,\n2,\n,1\n,3\n');
});

test('a call that throws emits nothing, and its row is a bad row', async () => {
  const picky = (options) =>
    script(
      async (row, emit) => {
        emit({ m: row.n === 4 ? 'four' : row.n });
        if (row.n === 2) throw new Error('HTTP 500');
      },
      { schema: schema({ m: 'int32' }), concurrency: 3, ...options },
    );
  await assert.rejects(rowsOf(numbers(5), picky()), { line: 3, problem: 'the function threw: HTTP 500' });
  assert.equal(await textOf(numbers(5), picky({ onError: 'ignore' })), 'm\n1\n3\n\n5\n');
  const [component, good, bad] = [picky(), sink(), sink()];
  await runFlow([
    [numbers(5), component, csvDestination(good)],
    [component.output('error'), toRows(), bad],
  ]);
  assert.deepEqual(
    [good.text(), bad.chunks.map(({ n, error_value }) => [n, error_value])],
    [
      'm\n1\n3\n5\n',
      [
        [2, null],
        [4, 'four'],
      ],
    ],
  );
});

test('errors keep their order, and a slow reader of them holds nothing up for good', async () => {
  const flaky = script(
    (row, emit) => (row.n % 500 === 0 ? assert.fail('no') : emit({ m: row.n % 500 === 250 ? 'x' : row.n })),
    { schema: schema({ m: 'int32' }) },
  );
  const seen = [];
  const slow = new Writable({
    objectMode: true,
    highWaterMark: 1,
    write: (row, _, done) => delay(1).then(() => done(void seen.push(row.n))),
  });
  await runFlow([
    [numbers(10_000), flaky, discard()],
    [flaky.output('error'), toRows(), slow],
  ]);
  assert.deepEqual(
    seen,
    Array.from({ length: 40 }, (_, index) => 250 * (index + 1)),
  );
});

test('the columns that it finds do not depend on its speed or the buffers, and a slow feed flows given a schema', async () => {
  for (const [pause, bufferRows] of [
    [0, 1],
    [30, 100],
  ]) {
    const late = async (row, emit) => {
      await delay(pause);
      emit(row.n < 3 ? row : { n: row.n / 2, extra: true });
    };
    assert.equal(await textOf(numbers(3, { bufferRows }), script(late)), 'n,extra\n1,\n2,\n1.5,true\n');
  }
  const feed = new PassThrough();
  feed.write('name,2024\na,1\n');
  const passOn = (options) => script((row, emit) => emit(row), options);
  const rows = csvSource(feed)
    .pipe(passOn({ schema: schema({ name: 'string' }) }))
    .pipe(toRows());
  assert.deepEqual(await once(rows, 'data'), [{ name: 'a' }]);
  feed.end();
  assert.equal(await textOf(csv('name,2024\na,1\n'), passOn()), 'name,2024\na,1\n');
});

test('a failed run signals the calls under way, and waits for them', async () => {
  let open = 0;
  const waiting = async (row, _, signal) => {
    if (row.n === 1) return delay(10).then(() => assert.fail('first'));
    open++;
    await new Promise((resolve) => signal.addEventListener('abort', resolve));
    await delay(20);
    open--;
  };
  await assert.rejects(runFlow([[numbers(9), script(waiting, { concurrency: 3 }), discard()]]), { line: 2 });
  assert.equal(open, 0);
});

test('a call that emits without end is held back, and stopped by a limit', async () => {
  let emitted = 0;
  const endless = () =>
    script(async (_, emit, signal) => {
      while (!signal.aborted) await emit({ m: ++emitted });
    });
  const stuck = new Writable({ objectMode: true, write() {} });
  const timedOut = runFlow([[numbers(1), endless(), stuck]], { signal: AbortSignal.timeout(200) });
  await Promise.all([assert.rejects(timedOut, { name: 'TimeoutError' }), delay(250)]);
  assert.ok(emitted < 100_000);
  emitted = 0;
  assert.equal(await textOf(numbers(1), endless(), limit(2)), 'm\n1\n2\n');
});

test('a row that would be lost fails the run', async () => {
  const run = (work, options) => runFlow([[numbers(3), script(work, options), discard()]]);
  const unawaited = (row, emit) => (row.n === 1 ? void setTimeout(emit, 1, row) : delay(20));
  await assert.rejects(run(unawaited), /line 2: the script emitted a row after its call had returned/);
  await assert.rejects(
    run((row) => ({ ...row })),
    /returned a row, and emitted none/,
  );
  const emits = [];
  await run((_, emit) => void emits.push(emit));
  assert.throws(() => emits[0]({ n: 1 }), /after its call had returned/);
  await assert.rejects(
    run((row, emit) => emit(row, 'other')),
    /has no output "other"/,
  );
  await assert.rejects(
    run(async function* (row) {
      yield row;
    }),
    /is a generator/,
  );
  await assert.rejects(
    run(() => {}, { end: () => assert.fail('late') }),
    /end function of script threw: late/,
  );
  assert.throws(() => script(() => {}, { schema: { a: 'int32' } }), { name: 'UsageError' });
});

test.run();
