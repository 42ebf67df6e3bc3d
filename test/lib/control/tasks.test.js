import assert from 'node:assert/strict';
import { existsSync, readdirSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { PassThrough } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { inspect } from 'node:util';
import * as fc from 'fast-check';
import {
  csvDestination,
  csvSource,
  definePackage,
  discard,
  files,
  LoopError,
  runFlow,
  TimeoutError,
  toRows,
} from 'millrace';
import { test } from 'uvu';
import { csv, delay, folder, until } from '../../support.js';

const run = (work, options, runOptions) => definePackage({ ...options }, work).run(runOptions);
const range = (count) => Array.from({ length: count }, (_, index) => index);
const fail = (message) => () => Promise.reject(new Error(message));
const outline = ({ name, status, tasks = [] }) => [`${name} ${status}`, ...tasks.flatMap(outline)];

/** Counts how many calls of `during` overlap. */
function gauge() {
  let now = 0;
  const self = {
    most: 0,
    async during(work) {
      self.most = Math.max(self.most, ++now);
      try {
        return await work();
      } finally {
        now--;
      }
    },
  };
  return self;
}

for (const [maxConcurrent, expected] of [
  [undefined, Math.min(15, availableParallelism() + 2)],
  [3, 3],
  [1, 1],
]) {
  test(`15 data flows run ${expected} at a time with maxConcurrent ${maxConcurrent}`, async () => {
    const flows = gauge();
    async function* slow() {
      yield 'id\n1\n';
      await delay(20);
      yield '2\n';
    }
    const record = await run(
      ({ task }) =>
        Promise.all(
          range(15).map((n) => task(`flow ${n}`, () => flows.during(() => runFlow([[csvSource(slow()), discard()]])))),
        ),
      { maxConcurrent },
    );
    assert.equal(flows.most, expected);
    assert.deepEqual(
      record.tasks.map(({ name, flows }) => [name, flows[0].components[1].inputs.input]),
      range(15).map((n) => [`flow ${n}`, 2]),
    );
  });
}

test('a limit of 0 and other wrong calls are refused', async () => {
  for (const maxConcurrent of [0, -2, 1.5, '3'])
    assert.throws(() => definePackage({ maxConcurrent }, () => {}), /maxConcurrent cannot be/);
  assert.throws(() => definePackage(() => {}), /options and then a function/);
  await assert.rejects(
    run(({ task }) => task('a', Promise.resolve())),
    /takes a function/,
  );
  await assert.rejects(
    run(({ task }) => task('a', { retry: 2 }, () => {})),
    /no option "retry".*"retries"/,
  );
  await assert.rejects(
    run(({ forEach }) => forEach('a', '*.csv', () => {})),
    /files\('in/,
  );
  await assert.rejects(
    run(({ forEach }) => forEach('a', [1], { parallel: 0 }, () => {})),
    /parallel must be/,
  );
  const { result: late } = await run(({ task }) => task);
  assert.throws(() => late('a', () => {}), /This run has ended/);
});

test('any nesting of tasks and loops ends, within the limit', async () => {
  const { tree } = fc.letrec((tie) => ({
    tree: fc.oneof(
      { maxDepth: 4 },
      fc.nat(2),
      fc.record({
        how: fc.constantFrom('serial', 'all', 'unawaited', 'loop'),
        parts: fc.array(tie('tree'), { maxLength: 4 }),
      }),
    ),
  }));
  const leavesOf = (node) => (node.parts ? node.parts.reduce((sum, part) => sum + leavesOf(part), 0) : 1);
  await fc.assert(
    fc.asyncProperty(tree, fc.integer({ min: 1, max: 4 }), async (root, maxConcurrent) => {
      const leaves = gauge();
      let done = 0;
      const record = await run(
        ({ task, forEach }) => {
          async function visit(node) {
            if (!node.parts) return leaves.during(() => (node ? delay(node - 1) : undefined)).then(() => done++);
            const start = (part) => task('part', () => visit(part));
            if (node.how === 'loop') await forEach('loop', node.parts, { parallel: true }, visit);
            else if (node.how === 'all') await Promise.all(node.parts.map(start));
            else if (node.how === 'unawaited') for (const part of node.parts) start(part);
            else for (const part of node.parts) await start(part);
          }
          return visit(root);
        },
        { maxConcurrent },
      );
      assert.equal(done, leavesOf(root));
      assert.ok(leaves.most <= maxConcurrent);
      assert.ok(outline(record).every((line) => line.endsWith('succeeded')));
    }),
  );
});

test('parents that wait leave every slot to their children', async () => {
  const leaves = gauge();
  const leaf = () => leaves.during(() => delay(15));
  await run(
    ({ task, forEach }) =>
      task('outer', () =>
        forEach('a', range(2), { parallel: 2 }, () => forEach('b', range(6), { parallel: true }, leaf)),
      ),
    { maxConcurrent: 3 },
  );
  assert.equal(leaves.most, 3);
});

test('a run waits for what nobody awaited, and fails with it', async () => {
  const order = [];
  await run(({ task }) => {
    task('a', () => delay(20))
      .then(() => delay(10))
      .then(() => task('b', () => order.push('b')));
  });
  assert.deepEqual(order, ['b']);

  await assert.rejects(
    run(({ task }) => void task('a', fail('unseen'))),
    /unseen/,
  );
  await assert.rejects(
    run(({ task }) => void task('a', fail('passed on')).then(() => {})),
    /passed on/,
  );
  await assert.rejects(
    run(() => void runFlow([[csvSource('missing.csv'), discard()]])),
    /missing.csv/,
  );

  const error = await run(({ task }) => Promise.all([task('slow', () => delay(30)), task('bad', fail('early'))])).catch(
    (e) => e,
  );
  assert.deepEqual(outline(error.run).slice(1), ['slow succeeded', 'bad failed']);
});

test('a failure that is caught is only recorded, and a disabled task is skipped', async () => {
  const record = await run(
    async ({ task, forEach }) => {
      const later = task('bad', fail('no'));
      await delay(10);
      const off = await task('off', { disabled: true }, fail('ran'));
      return [await later.catch(() => 'caught'), off, await forEach('loop', [1], { disabled: true }, fail('ran'))];
    },
    { name: 'p' },
  );
  assert.deepEqual(record.result, ['caught', undefined, []]);
  assert.deepEqual(outline(record), ['p succeeded', 'bad failed', 'off disabled', 'loop disabled']);
  assert.equal(JSON.parse(JSON.stringify(record)).result, undefined);
});

test('retries wait twice as long each time', async () => {
  const record = await run(({ task }) =>
    task('flaky', { retries: 3, backoff: 2 }, ({ attempt }) => (attempt < 4 ? fail('busy')() : attempt)),
  );
  assert.equal(record.result, 4);
  assert.equal(record.tasks[0].attempts, 4);
  assert.deepEqual(
    record.tasks[0].warnings.map((text) => /in (\d+) ms: busy/.exec(text)[1]),
    ['2', '4', '8'],
  );
  await assert.rejects(
    run(({ task }) => task('bad', { retries: 1, backoff: 0 }, ({ attempt }) => fail(`try ${attempt}`)())),
    /try 2/,
  );
});

test('a timeout stops flows, pipelines and children, and leaves no file', async () => {
  const path = folder();
  const stuck = () => [csvSource(new PassThrough().on('error', () => {})), csvDestination(path('out.csv'))];
  for (const work of [() => runFlow([stuck()]), () => pipeline(...stuck())]) {
    const error = await run(({ task }) => task('outer', { timeout: 30 }, () => task('inner', work))).catch((e) => e);
    assert.ok(error instanceof TimeoutError);
    assert.deepEqual(outline(error.run).slice(1), ['outer failed', 'inner cancelled']);
    assert.deepEqual(readdirSync(path()), []);
  }
});

test('a try that timed out has ended before the next, and can write nothing more', async () => {
  const [path, tries] = [folder(), gauge()];
  const write = async ({ attempt }) => {
    if (attempt === 1) await delay(400);
    await runFlow([[csv('a\n1\n'), csvDestination(path(`${attempt}.csv`))]]);
  };
  await run(({ task }) => task('t', { timeout: 300, retries: 5, backoff: 0 }, (c) => tries.during(() => write(c))));
  assert.equal(tries.most, 1);
  assert.ok(!existsSync(path('1.csv')));
});

test('a cancelled run starts nothing more but its clean-up', async () => {
  const controller = new AbortController();
  const running = run(
    async ({ task }) => {
      try {
        await Promise.all([
          task('first', async ({ signal }) => {
            controller.abort(new Error('stop'));
            await until(() => signal.aborted);
          }),
          task('second', fail('ran')),
        ]);
      } finally {
        await task('tidy', { cancellable: false }, () => runFlow([[csv('a\n1\n'), discard()]]));
      }
    },
    { name: 'p', maxConcurrent: 1 },
    { signal: controller.signal },
  );
  const error = await running.catch((e) => e);
  assert.equal(error.message, 'stop');
  assert.deepEqual(outline(error.run), ['p cancelled', 'first cancelled', 'tidy succeeded']);
});

test('a loop is serial unless asked, and gives results in the order of its items', async () => {
  for (const [parallel, most] of [
    [undefined, 1],
    [2, 2],
    [true, 5],
    [50, 5],
  ]) {
    const busy = gauge();
    const work = (n, { index }) => busy.during(() => delay(8 - n).then(() => n + index));
    const { result } = await run(({ forEach }) => forEach('l', range(8), { parallel }, work), { maxConcurrent: 5 });
    assert.deepEqual([result, busy.most], [range(8).map((n) => 2 * n), most]);
  }
});

test('a loop takes promises, generators, sources and files', async () => {
  const path = folder({ 'b10.csv': '', 'b2.csv': '', 'A.CSV': '', 'c.txt': '' });
  async function* two() {
    yield* [1, 2];
  }
  const record = await run(({ forEach }) =>
    Promise.all(
      [
        Promise.resolve([1]),
        two(),
        new Set('x'),
        csv('a\n1\n2\n'),
        csv('a\n3\n').pipe(toRows()),
        files(path('*.csv')),
        files(path('*.no')),
      ].map((items) => forEach('l', items, (item) => item)),
    ),
  );
  const names = ['A.CSV', 'b2.csv', 'b10.csv'].map(path);
  assert.deepEqual(record.result, [[1], [1, 2], ['x'], [{ a: '1' }, { a: '2' }], [{ a: '3' }], names, []]);
  assert.match(record.warnings[0], /No file matches/);
});

test('a loop that stops takes no further item, and lets those under way finish', async () => {
  const [taken, finished] = [[], []];
  function* items() {
    for (const n of range(9)) yield taken[taken.push(n) - 1];
  }
  const work = (n) => (n === 1 ? fail('one')() : delay(20).then(() => finished.push(n)));
  await assert.rejects(
    run(({ forEach }) => forEach('l', items(), { parallel: 2 }, work)),
    /^Error: one$/,
  );
  assert.deepEqual([taken, finished], [[0, 1], [0]]);
});

test('a loop that goes on reports every failure', async () => {
  const options = { parallel: true, stopOnFailure: false, key: (n) => `n${n}` };
  const error = await run(({ forEach }) =>
    forEach('l', range(5), options, (n) => (n % 2 ? fail(`odd ${n}`)() : n)),
  ).catch((e) => e);
  assert.ok(error instanceof LoopError);
  assert.equal(error.message, '2 of the 5 iterations of "l" failed:\n  n1: odd 1\n  n3: odd 3');
  assert.deepEqual([...error.results], [0, undefined, 2, undefined, 4]);
});

test('a loop over an idle feed ends with its first failure', async () => {
  async function* idle() {
    yield 1;
    await new Promise(() => {});
  }
  await assert.rejects(
    run(({ forEach }) => forEach('l', idle(), { parallel: 2 }, fail('first'))),
    /first/,
  );
});

test('tasks that never wait for the system can still be cancelled', async () => {
  const signal = AbortSignal.timeout(30);
  const endless = async ({ task, db }) => {
    await task('statements', { timeout: 10 }, async () => {
      for (;;) await db.dw.query('SELECT 1');
    }).catch(() => {});
    for (;;) await task('empty', () => {});
  };
  await assert.rejects(run(endless, { connections: ['dw'] }, { signal, connections: { dw: ':memory:' } }), {
    name: 'TimeoutError',
  });
});

test('a connection that is mistyped or empty does not fall back on the environment', () => {
  process.env.MILLRACE_CONNECTION_FALLBACK = 'other.db';
  const pkg = definePackage({ connections: ['fallback'] }, () => {});
  assert.deepEqual(pkg.check({ connections: { childs: 'a.db' } }), []);
  assert.match(pkg.check({ connections: { Fallback: 'a.db' } })[0], /Did you mean fallback/);
  assert.match(pkg.check({ connections: { fallback: '' } })[0], /is empty/);
});

test('a secret is hidden in the cause of an error too', async () => {
  const params = { token: { type: 'string', secret: true } };
  const error = await run(
    ({ params }) => runFlow([[csvSource(params.token), discard()]]),
    { params },
    { params: { token: 'abc123' } },
  ).catch((e) => e);
  assert.doesNotMatch(inspect(error, { showHidden: true, depth: 9 }), /abc123/);
});

test('events tell of start, progress, warning, error and end', async () => {
  const seen = [];
  const onEvent = ({ type, path, message, done, unit }) =>
    seen.push([type, path.join('/'), message, done, unit].filter(Boolean).join(' '));
  const work = ({ forEach, task }) =>
    forEach('loop', ['x'], async (_, { warn }) => {
      await runFlow([[csv('a\n1\n2\n'), discard()]]);
      warn('careful');
      await task('bad', fail('postgres://me:hunter2@host/db is down'));
    });
  await assert.rejects(run(work, {}, { onEvent }), /me:\*\*\*@host/);
  assert.deepEqual(
    [...new Set(seen.filter((line) => !/^progress loop\/x (1 )?rows/.test(line)))],
    [
      'start',
      'start loop',
      'start loop/x',
      'progress loop/x 2 rows',
      'warning loop/x careful',
      'start loop/x/bad',
      'error loop/x/bad postgres://me:***@host/db is down',
      'end loop/x/bad',
      'end loop/x',
      'progress loop 1 iterations',
      'end loop',
      'end',
    ],
  );
});

test('parameters are typed, and every problem is listed at once', async () => {
  const params = {
    n: 'int32',
    big: 'int64',
    day: 'date',
    rate: { type: 'decimal(4,2)', default: 1.5 },
    note: 'string?',
    on: 'boolean',
  };
  const pkg = definePackage({ params, connections: ['dw'] }, ({ params }) => params);
  const connections = { dw: folder()('a.db') };
  assert.deepEqual(
    (await pkg.run({ params: { n: '7', big: '9007199254740993', day: '2024-02-29', on: 'false' }, connections }))
      .result,
    {
      n: 7,
      big: 9007199254740993n,
      day: '2024-02-29',
      rate: '1.50',
      note: null,
      on: false,
    },
  );
  const problems = pkg.check({ params: { n: '1.5', big: '', day: '01/02/2024', nte: 'x' } });
  const expected = [
    /Did you mean "note"/,
    /n cannot take the value "1.5"/,
    /big is empty/,
    /never guessed/,
    /--set on=VALUE/,
    /MILLRACE_CONNECTION_DW/,
  ];
  assert.equal(problems.length, expected.length);
  for (const [index, pattern] of expected.entries()) assert.match(problems[index], pattern);
});

test('a child package gets parameters and connections, and has slots of its own', async () => {
  const child = definePackage(
    { name: 'child', params: { n: 'int32' }, connections: ['dw'], maxConcurrent: 2 },
    async ({ params, db, forEach }) => {
      const busy = gauge();
      await forEach('l', range(4), { parallel: true }, () => busy.during(() => delay(5)));
      return [params.n, db.dw.name, busy.most];
    },
  );
  const path = folder();
  const record = await run(
    async ({ runPackage }) => [
      await runPackage(child, { n: '1' }),
      await runPackage(child, { n: 2 }, { connections: { dw: path('b.db') } }),
    ],
    { connections: ['dw'], maxConcurrent: 1 },
    { connections: { dw: path('a.db') } },
  );
  assert.deepEqual(record.result, [
    [1, path('a.db'), 2],
    [2, path('b.db'), 2],
  ]);
  await assert.rejects(
    run(({ runPackage }) => runPackage(child)),
    /"child" cannot run.\n.*parameter n/,
  );
});

test('a task that was cancelled announces no retry', async () => {
  const controller = new AbortController();
  const work = () => {
    controller.abort();
    throw new Error('interrupted');
  };
  const running = run(({ task }) => task('load', { retries: 3 }, work), {}, { signal: controller.signal });
  const error = await running.then(assert.fail, (thrown) => thrown);
  assert.deepEqual([error.run.tasks[0].status, error.run.tasks[0].warnings ?? []], ['cancelled', []]);
});

test.run();
