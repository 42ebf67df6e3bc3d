import assert from 'node:assert/strict';
import { once } from 'node:events';
import { PassThrough } from 'node:stream';
import { csvDestination, discard, fromRows, limit, runFlow, schema, script, toRows, unionAll } from 'millrace';
import { SAMPLE_ROWS } from 'millrace/kernel';
import { test } from 'uvu';
import { csv, delay, lines, rowsOf, sink, textOf } from '../../support.js';

/** A whole sample of `sampleValues` in column `a`, and then `laterValue`. */
const createObjects = (sampleValues, laterValue) => [
  ...Array.from({ length: SAMPLE_ROWS }, (_, index) => ({ a: sampleValues[index % sampleValues.length] })),
  { a: laterValue },
];

for (const [sampleValues, laterValue, expected] of [
  [['x'], 5, '5'],
  [['x'], true, 'true'],
  [['x', 1], true, 'true'],
  [[null], 5, 5],
  [[null], true, true],
  [[null], 5n, 5n],
  [[null], new Date(0), '1970-01-01 00:00:00'],
  [[null], Buffer.of(1), Buffer.of(1)],
  [[1], '5', '5'],
  [[1], '', ''],
  [[1], 2n ** 60n + 1n, '1152921504606846977'],
  [[1n], 5, '5'],
  [[1n], 2n ** 63n, '9223372036854775808'],
  [[true], 1, '1'],
  [[true], 'yes', 'yes'],
  [[new Date(0)], '2024-01-01', '2024-01-01'],
  [[Buffer.of(1)], '0x01', '0x01'],
]) {
  test(`a later ${typeof laterValue} "${laterValue}" after "${sampleValues}" is a bad row whose remedy works`, async () => {
    const objects = createObjects(sampleValues, laterValue);
    const error = await rowsOf(objects, fromRows()).then(assert.fail, (thrown) => thrown);
    assert.deepEqual([error.name, error.line, error.column], ['BadRowError', SAMPLE_ROWS + 1, 'a']);
    const [, suggestedType] = /such as '(.*)'/.exec(error.remedy);
    assert.deepEqual((await rowsOf(objects, fromRows(schema({ a: suggestedType })))).at(-1), { a: expected });
    assert.deepEqual((await rowsOf(objects, fromRows(undefined, { onError: 'ignore' }))).at(-1), { a: null });
  });
}

test('a later value that agrees with the sample is kept', async () => {
  for (const [sampleValues, laterValue, expected] of [
    [[null], 'x', 'x'],
    [['x', 1], 5, '5'],
    [[true, 1], 'x', 'x'],
    [['x'], { b: 1 }, '{"b":1}'],
    [[1], undefined, null],
  ])
    assert.deepEqual((await rowsOf(createObjects(sampleValues, laterValue), fromRows())).at(-1), { a: expected });
});

test('a column that a script passes on takes only the later values that it holds unchanged', async () => {
  const BAD_ROW = Symbol('bad row');
  const emitLast = async (type, text, laterValue, options) => {
    const input = csv(
      lines('n,a', SAMPLE_ROWS + 1, (n) => `${n},${text}`),
      { types: type ? { a: type } : {} },
    );
    const replaceLast = (row, emit) => emit(row.n > SAMPLE_ROWS ? { ...row, a: laterValue } : row);
    return (await rowsOf(input, script(replaceLast, options))).at(-1).a;
  };
  for (const [type, text, laterValue, expected] of [
    ['decimal(5,2)', '1', '2.5', '2.50'],
    ['decimal(5,2)', '1', 2.5, '2.50'],
    ['decimal(5,2)', '1', 0.1 + 0.2, BAD_ROW],
    ['decimal(5,2)', '1', '', BAD_ROW],
    ['decimal(5,2)', '1', '007', BAD_ROW],
    ['int32', '1', 7, 7],
    ['int32', '1', 1.5, BAD_ROW],
    ['int32', '1', 2 ** 31, BAD_ROW],
    ['int32', '1', '7', BAD_ROW],
    ['float32', '1', 1 + 2 ** -40, BAD_ROW],
    ['string(2)', 'x', 'long', BAD_ROW],
    ['date', '2024-01-01', '2025-02-03', '2025-02-03'],
    ['date', '2024-01-01', '20250203', BAD_ROW],
    ['timestamp', '2024-01-01', new Date(0), '1970-01-01 00:00:00'],
    [undefined, 'x', 'y', 'y'],
    [undefined, 'x', 5, BAD_ROW],
  ]) {
    const result = emitLast(type, text, laterValue, { onTruncation: 'ignore', onRounding: 'ignore' });
    if (expected !== BAD_ROW) assert.equal(await result, expected);
    else {
      await assert.rejects(result, { line: SAMPLE_ROWS + 2, column: 'a', remedy: /schema/ }, `${type} ${laterValue}`);
      assert.equal(await emitLast(type, text, laterValue, { onError: 'ignore' }), null);
    }
  }
});

test('calls that threw are no part of the sample', async () => {
  const emitLate = (row, emit) => (row.n > SAMPLE_ROWS ? emit({ isLate: true }) : assert.fail('early'));
  const input = csv(lines('n', SAMPLE_ROWS + 1, String));
  assert.deepEqual(await rowsOf(input, script(emitLate, { onError: 'ignore' })), [{ isLate: true }]);
});

test('with a schema, a slow feed flows row by row and is converted', async () => {
  const feed = new PassThrough({ objectMode: true });
  const rows = feed.pipe(fromRows(schema({ a: 'int32' }))).pipe(toRows());
  for (const a of [1, '2']) {
    feed.write({ a });
    assert.deepEqual(await once(rows, 'data'), [{ a: Number(a) }]);
  }
  feed.end();
});

test('a rare output that rejoins does not block the others while its sample is incomplete', async () => {
  const ROW_COUNT = 30_000;
  for (const inputs of [
    ['rare', 'common'],
    ['common', 'rare'],
  ]) {
    const route = script((row, emit) => emit(row, row.n % 10_000 === 1 ? 'rare' : 'common'), { outputs: inputs });
    const union = unionAll(inputs, { ordered: false });
    const { components } = await runFlow([
      [csv(lines('n', ROW_COUNT, String), { bufferRows: 500 }), route],
      ...inputs.map((name) => [route.output(name), union.input(name)]),
      [union, discard()],
    ]);
    assert.equal(components.find(({ kind }) => kind === 'discard').inputs.input, ROW_COUNT);
  }
});

test('the error of a script is its earliest, even on an output that still waits for its sample', async () => {
  const route = script(
    (row, emit) => (row.n === '2' ? emit({ a: '\ud83e' }, 'rare') : emit({ a: row.n > 1100 ? 'x' : 1 }, 'common')),
    { outputs: ['common', 'rare'] },
  );
  const outputs = ['common', 'rare'].map((name) => [route.output(name), discard()]);
  await assert.rejects(runFlow([[csv(lines('n', 20_000, String)), route], ...outputs]), { line: 3 });
});

test('a limit ends an endless feed once the sample is complete', async () => {
  async function* generateRows() {
    for (let n = 1; ; n++) {
      yield { n };
      if (n < 3) await delay(25);
    }
  }
  const output = sink();
  await runFlow([[generateRows(), fromRows(), script((row, emit) => emit(row)), limit(2), csvDestination(output)]]);
  assert.equal(output.text(), 'n\n1\n2\n');
});

test('an input error or a signal ends the wait for a sample', async () => {
  async function* failAfterPause() {
    yield { n: 1 };
    await delay(25);
    throw new Error('connection lost');
  }
  await assert.rejects(textOf(failAfterPause(), fromRows()), /connection lost/);
  const input = csv('n\n1\nx\n', { types: { n: 'int32' } });
  await assert.rejects(
    textOf(
      input,
      script((row, emit) => emit(row)),
    ),
    { line: 3, value: 'x' },
  );
  const [feed, controller] = [new PassThrough({ objectMode: true }), new AbortController()];
  feed.write({ n: 1 });
  const run = runFlow([[feed, fromRows(), discard()]], { signal: controller.signal });
  await delay(25);
  controller.abort(new Error('cancelled'));
  await assert.rejects(run, /cancelled/);
});

test.run();
