import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import {
  csvDestination,
  derivedColumn,
  discard,
  fromRows,
  limit,
  runFlow,
  schema,
  select,
  toRows,
  unionAll,
  validate,
} from 'millrace';
import { test } from 'uvu';
import { csv, folder, lines, millrace, rowsOf, sink, textOf, withSettings } from '../../support.js';

const TEXT = 'n,code\n1,ab\nx,cd\n3,long\n4\n0,ef\n';
const types = { n: 'int32', code: 'string(2)' };

async function rejectsOf(chain, options) {
  const [kept, rejected] = [sink(), sink()];
  const run = await runFlow([[...chain, csvDestination(kept)]], { rejects: [toRows(), rejected], ...options }).catch(
    (error) => error,
  );
  return { run, kept: kept.text(), rejected: rejected.chunks };
}

test('errors and truncations each have their own fate', async () => {
  await assert.rejects(textOf(csv(TEXT, { types })), { line: 3, column: 'n' });
  await assert.rejects(textOf(csv(TEXT, { types, onError: 'ignore' })), { line: 4, column: 'code', value: 'long' });
  assert.equal(
    await textOf(csv(TEXT, { types, onError: 'ignore', onTruncation: 'ignore' })),
    'n,code\n1,ab\n,cd\n3,lo\n4,\n0,ef\n',
  );
  const { kept, rejected, run } = await rejectsOf([csv(TEXT, { types, onTruncation: 'ignore' })]);
  assert.deepEqual(
    [kept, rejected.length, run.components[0].counts],
    ['n,code\n1,ab\n3,lo\n0,ef\n', 2, { ignored: 1, rejected: 2 }],
  );
  assert.equal((await rejectsOf([csv(TEXT, { types, onTruncation: 'fail' })])).run.line, 4);
  await assert.rejects(textOf(csv(TEXT, { onError: 'redirect' })), /has nowhere to/);
  assert.throws(() => csv(TEXT, { onError: 'skip' }), { name: 'UsageError' });
});

test('an ignored failure is NULL, even inside ISNULL', async () => {
  assert.equal(
    await textOf(
      csv('n,m\n0,a\n'),
      derivedColumn({ a: '1 / n', b: 'ISNULL(1 / n)', c: 'n + 1' }, { onError: 'ignore' }),
    ),
    'n,m,a,b,c\n0,a,,,1\n',
  );
});

test('the error port has the row and the fault, and comes before rejects', async () => {
  const source = csv(TEXT, { types, bufferRows: 2 });
  const [bad, rejected] = [sink(), sink()];
  const run = await runFlow(
    [
      [source, discard()],
      [source.output('error'), toRows(), bad],
    ],
    { rejects: [toRows(), rejected] },
  );
  assert.deepEqual(bad.chunks[0], {
    n: 'x',
    code: 'cd',
    error_source: 'input',
    error_line: 3n,
    error_column: 'n',
    error_value: 'x',
    error_problem: 'not a valid int32',
    error_remedy: 'Correct the value, or treat the column as a string.',
  });
  assert.deepEqual(
    bad.chunks.slice(1).map(({ n, code, error_value }) => [n, code, error_value]),
    [
      ['3', 'long', 'long'],
      ['4', null, '4'],
    ],
  );
  assert.deepEqual([run.components[0].outputs, rejected.chunks], [{ output: 2, error: 3 }, []]);
});

test('bad rows can be mended and rejoin the flow', async () => {
  const [divide, union, end] = [derivedColumn({ q: '6 / n' }), unionAll(['good', 'mended']), sink()];
  await runFlow([
    [csv('n,error_line\n2,a\n0,b\n3,c\n', { bufferRows: 1 }), divide, union.input('good')],
    [
      divide.output('error'),
      derivedColumn({ q: '-error_line_2' }),
      select(['n', 'error_line', 'q']),
      union.input('mended'),
    ],
    [union, csvDestination(end)],
  ]);
  assert.equal(end.text(), 'n,error_line,q\n2,a,3\n3,c,2\n0,b,-3\n');
});

test('rejects come in the order of their lines, whatever the buffers and threads', async () => {
  for (const changes of [{ bufferRows: 1, memory: 0 }, { bufferRows: 100 }]) {
    const { run, kept, rejected } = await withSettings(changes, () =>
      rejectsOf([csv(`${TEXT}y,gh\n`, { types }), unionAll(), validate({ positive: 'n > 0', known: 'code == "ab"' })]),
    );
    assert.deepEqual([kept, run.rejected], ['n,code\n1,ab\n', 5]);
    assert.deepEqual(
      rejected.map(({ line, component }) => `${line} ${component}`),
      ['3 csvSource', '4 csvSource', '5 csvSource', '6 validate', '7 csvSource'],
    );
    assert.deepEqual(rejected[3], {
      source: 'input',
      line: 6n,
      component: 'validate',
      column: 'n',
      value: '0',
      problem: 'breaks the rules "positive", "known"',
      remedy: 'Correct the row, so that n > 0 is true.',
      row: '{"n":"0","code":"ef"}',
    });
  }
});

test('maxRejects counts all components together', async () => {
  const chain = () => [csv(TEXT, { types }), validate({ positive: 'n > 0' })];
  assert.equal((await rejectsOf(chain(), { maxRejects: 4 })).run.status, 'succeeded');
  for (const maxRejects of [0, 3]) {
    const { run, rejected } = await rejectsOf(chain(), { maxRejects });
    assert.deepEqual([run.line, rejected.length], [3 + maxRejects, maxRejects + 1]);
    assert.match(run.message, new RegExp(`one more bad row than the ${maxRejects} that maxRejects`));
  }
});

test('bad rows past a limit are not rejected', async () => {
  for (const bufferRows of [1, 1000]) {
    const source = csv(
      lines('n', 100, (n) => (n % 3 ? n : 'x')),
      { types: { n: 'int32' }, bufferRows },
    );
    const { kept, rejected, run } = await rejectsOf([source, limit(3)], { maxRejects: 1 });
    assert.deepEqual([kept, rejected.length, run.status], ['n\n1\n2\n4\n', 1, 'succeeded']);
  }
});

test('objects that do not fit are rejected with their values', async () => {
  const { rejected } = await rejectsOf([[{ a: 1 }, { a: 'two' }], fromRows(schema({ a: 'int32' }))]);
  assert.deepEqual([rejected[0].line, rejected[0].row], [2n, '{"a":"two"}']);
  await assert.rejects(
    rowsOf(csv('n,m\n,1\n'), validate({ positive: 'n > 0' })),
    /value NULL: breaks the rule "positive"/,
  );
});

test('--rejects keeps bad rows, also when the run fails', () => {
  const path = folder({ 'in.csv': TEXT, 'open.csv': `${TEXT}5,"gh\n`, 'clean.csv': 'n\n1\n' });
  const load = (file, ...options) =>
    millrace(['load', file, 'out.csv', '--type', 'n=int32', '--rejects', 'bad.csv', ...options], { cwd: path() });
  const rejectedLines = () => readFileSync(path('bad.csv'), 'utf8').match(/^\w+\.csv,\d+/gm);
  assert.deepEqual([load('in.csv', '--max-rejects', '0').status, rejectedLines()], [1, ['in.csv,3']]);
  assert.deepEqual([load('open.csv').status, rejectedLines()], [1, ['open.csv,3', 'open.csv,5']]);
  assert.deepEqual([load('none.csv').status, rejectedLines()], [1, ['open.csv,3', 'open.csv,5']]);
  assert.deepEqual(readdirSync(path()).sort(), ['bad.csv', 'clean.csv', 'in.csv', 'open.csv']);
  const { status, stderr } = load('in.csv', '--quiet');
  assert.deepEqual(
    [status, stderr, readFileSync(path('out.csv'), 'utf8')],
    [0, 'millrace: 2 bad rows were written to bad.csv.\n', 'n,code\n1,ab\n3,long\n0,ef\n'],
  );
  assert.deepEqual([load('clean.csv').status, rejectedLines()], [0, null]);
  assert.equal(load('in.csv', '--rejects', 'in.csv').status, 2);
  assert.match(load('in.csv', '--rejects', 'no/bad.csv').stderr, /Cannot write no\/bad\.csv/);
});

test.run();
