import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { PassThrough, Writable } from 'node:stream';
import {
  conditionalSplit,
  csvDestination,
  csvFormatter,
  csvSource,
  derivedColumn,
  discard,
  filter,
  js,
  limit,
  multicast,
  rowCount,
  runFlow,
  toRows,
  unionAll,
  validate,
} from 'millrace';
import { test } from 'uvu';
import { threadTag } from '../../../fixtures/examples/thread-tag.js';
import { csv, delay, folder, lines, projectPath, rowsOf, sink, withSettings } from '../../support.js';

const numbers = (count, options) => csv(lines('n', count, String), options);
const read = (path) => readFileSync(path, 'utf8');

test('a split sends each row to its first true condition, and the record counts every port', async () => {
  const path = folder();
  const split = conditionalSplit({ small: 'n < 3', even: 'n % 2 == 0' });
  const counter = rowCount({ name: 'read' });
  const run = await runFlow([
    [csv('n,x\n1,a\n2,b\n3,c\n4,d\n,e\n'), counter, split],
    [split.output('small'), csvDestination(path('small.csv'))],
    [split.output('even'), unionAll(), csvDestination(path('even.csv'))],
    [split.output('default'), discard()],
  ]);
  assert.deepEqual(
    [read(path('small.csv')), read(path('even.csv')), counter.count],
    ['n,x\n1,a\n2,b\n', 'n,x\n4,d\n', 5],
  );
  assert.deepEqual(
    run.components.map(({ name, segment, inputs, outputs }) => [name, segment, inputs, outputs]),
    [
      ['csvSource', 1, {}, { output: 5 }],
      ['read', 1, { input: 5 }, { output: 5 }],
      ['conditionalSplit', 1, { input: 5 }, { small: 2, even: 1, default: 2 }],
      ['csvDestination', 1, { input: 2 }, {}],
      ['unionAll', 2, { input: 1 }, { output: 1 }],
      ['csvDestination 2', 2, { input: 1 }, {}],
      ['discard', 1, { input: 2 }, {}],
    ],
  );
  assert.deepEqual(run.edges[3], { from: 'conditionalSplit', output: 'even', to: 'unionAll', input: 'input' });
  assert.deepEqual([run.version, run.status, run.components[0].milliseconds > 0], [1, 'succeeded', true]);
  assert.deepEqual(JSON.parse(JSON.stringify(run)), run);
});

test('a multicast runs its branches in one task, and they do not see each other', async () => {
  const cast = multicast(['a', 'b']);
  const [a, b] = [sink(), sink()];
  await runFlow([
    [numbers(500, { bufferRows: 20 }), cast],
    [cast.output('a'), derivedColumn({ n: 'n * 2', extra: '1' }), threadTag(), toRows(), a],
    [cast.output('b'), threadTag(), toRows(), b],
  ]);
  assert.deepEqual([a.chunks[499].n, Object.keys(b.chunks[499]), b.chunks[499].n], ['1000', ['n', 'thread'], '500']);
  assert.ok(a.chunks.every((row, index) => row.thread > 0 && row.thread === b.chunks[index].thread));
});

test('a graph that would hang or lose rows is refused before any row moves', async () => {
  const path = folder();
  let calls = 0;
  const start = () => [numbers(3), derivedColumn({ c: js('int32', () => ++calls) })];
  const refused = (chains, message, options) =>
    assert.rejects(runFlow(chains, options), { name: 'UsageError', message });
  const [split, union, loop, end] = [
    conditionalSplit({ a: 'n > 1' }),
    unionAll(['a', 'b']),
    unionAll(['a', 'b']),
    discard(),
  ];
  await refused(
    [
      [...start(), split],
      [split.output('a'), csvDestination(path('a.csv'))],
    ],
    /output "default" of conditionalSplit is not connected/,
  );
  await refused(
    [
      [...start(), union.input('a')],
      [union, discard()],
    ],
    /input "b" of unionAll is not connected/,
  );
  await refused([start()], /output "output" of derivedColumn is not connected/);
  await refused(
    [
      [...start(), end],
      [numbers(1), end],
    ],
    /Two chains lead into/,
  );
  await refused(
    [
      [...start(), loop.input('a')],
      [loop, filter('n > 0'), loop.input('b')],
    ],
    /loop/,
  );
  await refused([[...start(), multicast(['a']), discard()]], /Use one of its ports: \.output\("a"\)/);
  await refused([[...start(), discard()]], /needs rejects/, { maxRejects: 1 });
  await refused(start(), /list of chains/);
  const used = [numbers(1), discard()];
  await runFlow([used]);
  await refused([used], /has been run already/);
  assert.deepEqual([calls, readdirSync(path())], [0, []]);
  assert.throws(() => conditionalSplit({ a: 'TRUE' }).output('b'), /no output "b"/);
  assert.throws(() => conditionalSplit({ default: 'TRUE' }), /already has a port/);
  assert.throws(() => conditionalSplit({ b: 'TRUE', 1: 'TRUE' }), /order of the conditions/);
});

test('no destination is committed unless all are, and the error has the record', async () => {
  const path = folder({ 'a.csv': 'old' });
  const cast = multicast(['a', 'b']);
  const failing = runFlow([
    [numbers(1000, { bufferRows: 10 }), cast],
    [cast.output('a'), csvDestination(path('a.csv'))],
    [cast.output('b'), unionAll(), validate({ small: 'n < 1000' }), csvDestination(path('b.csv'))],
    [numbers(1), csvDestination(path('c.csv'))],
  ]);
  await assert.rejects(
    failing,
    (error) => error.line === 1001 && error.component === 'validate' && error.run.status === 'failed',
  );
  assert.deepEqual([readdirSync(path()), read(path('a.csv'))], [['a.csv'], 'old']);
});

test('a commit that fails names what was committed', async () => {
  const path = folder();
  const spoil = js('int32', () => +!!mkdirSync(path('b.csv/inside'), { recursive: true }));
  const failing = runFlow([
    [numbers(1), csvDestination(path('a.csv'))],
    [numbers(1), derivedColumn({ spoil }), csvDestination(path('b.csv'))],
    [numbers(1), csvDestination(path('c.csv'))],
  ]);
  await assert.rejects(failing, /b\.csv could not be committed.*Already committed: .*a\.csv\.$/);
  assert.deepEqual(readdirSync(path()).sort(), ['a.csv', 'b.csv']);
});

test('the error is that of the earliest row, even in a slower branch', async () => {
  for (const bufferRows of [1, 1000]) {
    const cast = multicast(['a', 'b']);
    const failing = runFlow([
      [numbers(200, { bufferRows }), cast],
      [cast.output('a'), validate({ a: 'n != 12' }), discard()],
      [cast.output('b'), unionAll(), unionAll(), unionAll(), validate({ b: 'n != 11' }), discard()],
    ]);
    await assert.rejects(failing, { line: 12, problem: 'breaks the rule "b"' });
  }
});

test('a limit in one branch leaves the other whole', async () => {
  const cast = multicast(['a', 'b']);
  const counter = rowCount();
  const first = sink();
  await runFlow([
    [numbers(3000, { bufferRows: 10 }), cast],
    [cast.output('a'), limit(2), csvDestination(first)],
    [cast.output('b'), counter, discard()],
  ]);
  assert.deepEqual([first.text(), counter.count], ['n\n1\n2\n', 3000]);
});

test("a signal cancels the run, which settles after others' streams have closed", async () => {
  const path = folder();
  const controller = new AbortController();
  let closed = false;
  const slowToClose = new Writable({
    write: () => controller.abort(new Error('enough')),
    destroy: (error, done) =>
      delay(30).then(() => {
        closed = true;
        done(error);
      }),
  });
  const chains = [
    [numbers(10), csvFormatter(), slowToClose],
    [csvSource(new PassThrough()), csvDestination(path('a.csv'))],
  ];
  await assert.rejects(runFlow(chains, { signal: controller.signal }), /enough/);
  assert.deepEqual([closed, readdirSync(path())], [true, []]);
  await assert.rejects(runFlow([[numbers(1), csvDestination(path('a.csv'))]], { signal: controller.signal }), /enough/);
  assert.ok(!existsSync(path('a.csv')));
});

test("another's stream that fails or closes early fails the run, and one after a bad row never finishes", async () => {
  const closing = new Writable({ objectMode: true, write: () => closing.destroy() });
  await assert.rejects(runFlow([[numbers(5000), toRows(), closing]]), /close/);
  const end = sink();
  await assert.rejects(runFlow([[numbers(5), validate({ small: 'n < 5' }), toRows(), end]]), { line: 6 });
  assert.deepEqual([end.writableFinished, end.destroyed], [false, true]);
});

test('an output can be read by the caller', async () => {
  const rows = toRows();
  const [run, seen] = await Promise.all([runFlow([[numbers(3).pipe(filter('n > 1')), rows]]), rows.toArray()]);
  assert.deepEqual([seen, run.components.length], [[{ n: '2' }, { n: '3' }], 3]);
});

test('a run that nothing can end fails, and does not let the process slip away', () => {
  const script = `
    import { PassThrough } from 'node:stream';
    import { csvParser, discard, runFlow } from 'millrace';
    await runFlow([[new PassThrough(), csvParser(), discard()]]).catch((error) => console.log(error.message));`;
  const { stdout, status } = spawnSync(process.execPath, ['--input-type=module', '-e', script], {
    cwd: projectPath(''),
    encoding: 'utf8',
  });
  assert.ok(status === 0 && stdout.startsWith('The run cannot go on'));
});

test('branches that rejoin spill, and never deadlock', async () => {
  for (const [memory, bufferRows] of [
    [0, 1],
    [20_000, 7],
    [1 << 20, 1000],
  ]) {
    const [one, two] = [multicast(['a', 'b']), multicast(['a', 'b'])];
    const [first, second] = [unionAll(['x', 'y']), unionAll(['x', 'y'])];
    const ends = [sink(), sink()];
    const run = await withSettings({ memory }, () =>
      runFlow([
        [numbers(300, { bufferRows }), one],
        [numbers(300, { bufferRows }), derivedColumn({ n: 'n + 300' }), two],
        [one.output('a'), first.input('x')],
        [two.output('a'), first.input('y')],
        [two.output('b'), new PassThrough({ objectMode: true }), second.input('x')],
        [one.output('b'), second.input('y')],
        [first, csvDestination(ends[0])],
        [second, csvDestination(ends[1])],
      ]),
    );
    assert.deepEqual(
      ends.map((end) => end.text()),
      [lines('n', 600, String), lines('n', 600, (n) => (n > 300 ? n - 300 : n + 300))],
    );
    assert.equal(
      run.components.some(({ counts }) => counts.spilledBytes > 0),
      memory < 1 << 20,
    );
  }
});

test('sources that never meet before a union are held back, not spilled', async () => {
  const union = unionAll(['a', 'b']);
  const chains = [
    [numbers(500, { bufferRows: 1 }), union.input('a')],
    [numbers(500, { bufferRows: 1 }), union.input('b')],
    [union, discard()],
  ];
  const { components } = await withSettings({ memory: 0 }, () => runFlow(chains));
  assert.deepEqual([components[2].counts, components[2].outputs], [{}, { output: 1000 }]);
});

test('a folder that cannot take a spill is explained', async () => {
  const [cast, union, before] = [multicast(['a', 'b']), unionAll(['a', 'b']), process.env.TMPDIR];
  process.env.TMPDIR = folder()('missing');
  const chains = [
    [numbers(100, { bufferRows: 1 }), cast],
    [cast.output('a'), union.input('a')],
    [cast.output('b'), union.input('b')],
    [union, discard()],
  ];
  const outcome = await withSettings({ memory: 0 }, () => runFlow(chains)).catch(String);
  if (before === undefined) delete process.env.TMPDIR;
  else process.env.TMPDIR = before;
  assert.match(outcome, /Cannot write a spill file in .*missing \(set TMPDIR/);
});

test('a graph also works with plain pipes', async () => {
  const split = conditionalSplit({ odd: (row) => row.n % 2 });
  numbers(4).pipe(split);
  const [odd, even] = await Promise.all([rowsOf(split.output('odd')), rowsOf(split.output('default'))]);
  assert.deepEqual(
    [odd, even],
    [
      [{ n: '1' }, { n: '3' }],
      [{ n: '2' }, { n: '4' }],
    ],
  );
});

test.run();
