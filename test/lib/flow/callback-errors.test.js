import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import {
  conditionalSplit,
  csvDestination,
  derivedColumn,
  discard,
  fanOut,
  filter,
  fromRows,
  js,
  limit,
  runFlow,
  script,
  toRows,
  validate,
} from 'millrace';
import { test } from 'uvu';
import { throwFailure, throwingStep } from '../../../fixtures/modules/throwing.js';
import { csv, folder, projectPath, rowsOf, sink, withSettings } from '../../support.js';

const callback = (row) => throwFailure(row.failure);
const createInput = (failures) => csv(`failure\n${failures.join('\n')}\n`);
const afterInput = (create) => (failures, options) => [createInput(failures), create(options)];

/** Each makes a chain whose last component calls a function that throws the given failures, one for each row. */
const CHAINS = {
  script: afterInput((options) =>
    script(async (row, emit) => callback(row) && emit(row), { concurrency: 2, ...options }),
  ),
  js: afterInput((options) => derivedColumn({ other: js('int32', () => 1), result: js('boolean', callback) }, options)),
  filter: afterInput((options) => filter(callback, options)),
  validate: afterInput((options) => validate({ other: () => true, rule: callback }, options)),
  fanOut: afterInput((options) =>
    fanOut(projectPath('fixtures/modules/throwing.js'), { adds: { result: 'boolean' }, threads: 1, ...options }),
  ),
  'a custom step': afterInput(throwingStep),
  'toJSON in js': afterInput((options) =>
    derivedColumn({ result: js('string', (row) => ({ toJSON: () => callback(row) })) }, options),
  ),
  'toJSON in fromRows': (failures, options) => [
    failures.map((failure) => ({ result: { toJSON: () => throwFailure(failure) } })),
    fromRows(undefined, options),
  ],
  'a getter in fromRows': (failures, options) => [
    failures.map((failure) => ({
      get result() {
        return throwFailure(failure);
      },
    })),
    fromRows(undefined, options),
  ],
};

async function runWithRejects(chain) {
  const [outputPath, rejects] = [folder()('output.csv'), sink()];
  const error = await runFlow([[...chain, csvDestination(outputPath)]], { rejects: [toRows(), rejects] }).then(
    () => undefined,
    (thrown) => thrown,
  );
  assert.equal(existsSync(outputPath), error === undefined);
  return { error, rejectedCount: rejects.chunks.length };
}

for (const [kind, createChain] of Object.entries(CHAINS)) {
  const firstLine = kind.endsWith('fromRows') ? 1 : 2;
  const run = (failures, options) => runWithRejects(createChain(failures, { name: 'subject', ...options }));

  test(`${kind}: a program error fails the run, after the rejects before it`, async () => {
    for (const [failure, errorName, onError] of [
      ['nullProperty', 'TypeError', undefined],
      ['undefinedVariable', 'ReferenceError', 'redirect'],
      ['otherRealm', 'TypeError', 'ignore'],
    ]) {
      const { error, rejectedCount } = await run(['none', 'plain', failure, 'none', 'plain'], { onError });
      assert.deepEqual(
        [error.line, error.run.failedIn, error.cause.name, rejectedCount],
        [firstLine + 2, 'subject', errorName, onError === 'ignore' ? 0 : 1],
      );
      assert.match(error.message, /in subject: .*throw a plain Error/);
      assert.match(error.cause.stack, /throwing\.js/);
    }
  });

  test(`${kind}: any other error is a bad row`, async () => {
    const failures = ['plain', 'string', 'subclass', 'json', 'bigint', 'date', 'url', 'utf8'];
    assert.deepEqual(await run([...failures, 'none']), { error: undefined, rejectedCount: failures.length });
    assert.deepEqual(await run(['plain']), { error: undefined, rejectedCount: 1 });
  });

  test(`${kind}: a throw for every row fails the run, unless onError is redirect`, async () => {
    for (const [rowCount, settings] of [
      [2, { threads: 1 }],
      [40, { threads: 2, bufferRows: 1 }],
    ]) {
      const failures = Array(rowCount).fill('plain');
      const { error, rejectedCount } = await withSettings(settings, () => run(failures));
      assert.deepEqual(
        [error.line, error.cause.message, rejectedCount],
        [firstLine + rowCount - 1, 'service unavailable', rowCount],
      );
      assert.match(error.message, new RegExp(`in subject: all ${rowCount} calls failed.*onError: 'redirect'`));
      assert.equal((await withSettings(settings, () => run([...failures, 'none']))).error, undefined);
    }
    assert.deepEqual(await run(['plain', 'json'], { onError: 'redirect' }), { error: undefined, rejectedCount: 2 });
    assert.match((await run(['plain', 'json'], { onError: 'ignore' })).error.message, /all 2 calls failed.*catch/);
  });
}

test('a program error or an outage fails the run when the error output is connected', async () => {
  for (const failures of [
    ['none', 'nullProperty'],
    ['plain', 'plain'],
  ]) {
    const component = filter(callback);
    const chains = [
      [createInput(failures), component, discard()],
      [component.output('error'), discard()],
    ];
    await assert.rejects(runFlow(chains), { line: 3, component: 'filter' });
  }
});

test('a condition of conditionalSplit is judged by the rows that reach it', async () => {
  const run = (failures) => {
    const split = conditionalSplit({ first: 'failure == "skipped"', second: callback });
    const outputs = ['first', 'second', 'default'].map((name) => [split.output(name), discard()]);
    return withSettings({ bufferRows: 1 }, () =>
      runFlow([[createInput(failures), split], ...outputs], { rejects: discard() }),
    );
  };
  await assert.rejects(
    run(['skipped', 'plain', 'skipped', 'plain']),
    /line 5, in conditionalSplit: all 2 calls failed/,
  );
  await assert.rejects(run(['none', 'nullProperty']), /threw TypeError/);
  assert.equal((await run(['skipped', 'plain', 'none', 'plain'])).rejected, 2);
});

test('functions that throw for different rows are no outage', async () => {
  const throwUnless = (text) => js('string', (row) => (row.failure === text ? text : throwFailure('plain')));
  const derive = derivedColumn({ a: throwUnless('a'), b: throwUnless('b') }, { onError: 'ignore' });
  assert.deepEqual(await rowsOf(createInput(['a', 'b']), derive), [
    { failure: 'a', a: 'a', b: null },
    { failure: 'b', a: null, b: 'b' },
  ]);
});

test('a script that emits nothing for its good rows is no outage, and its end is not called after one', async () => {
  let endCount = 0;
  const run = (failures) =>
    runWithRejects([createInput(failures), script((row) => void callback(row), { end: () => void endCount++ })]);
  assert.deepEqual(await run(['plain', 'none', 'plain']), { error: undefined, rejectedCount: 2 });
  assert.match((await run(['plain', 'plain'])).error.message, /all 2 calls failed/);
  assert.equal(endCount, 1);
});

test('a TypeError that follows from a bad value earlier in the same component is that bad row', async () => {
  const derive = derivedColumn({ n: '(DT_I4)text', label: js('string', (row) => row.n.toFixed(1)) });
  assert.deepEqual(await runWithRejects([csv('text\n1\nx\ny\n'), derive]), { error: undefined, rejectedCount: 2 });
});

test('an async function where a synchronous one is required is a program error', async () => {
  const { error, rejectedCount } = await runWithRejects([createInput(['none']), filter(async () => true)]);
  assert.match(error.message, /in filter: the value cannot be stored: it is a promise/);
  assert.equal(rejectedCount, 0);
});

test('a limit forgives a program error after its last row', async () => {
  for (const kind of ['script', 'filter']) {
    const chain = CHAINS[kind](['none', 'nullProperty']);
    assert.deepEqual(await runWithRejects([...chain, limit(1)]), { error: undefined, rejectedCount: 0 });
  }
});

test.run();
