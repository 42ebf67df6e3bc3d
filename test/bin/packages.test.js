import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { connect } from 'millrace';
import { test } from 'uvu';
import { COMMAND, folder, millrace, until } from '../support.js';

const IMPORTS = "import { csvDestination, csvSource, definePackage, runFlow, sqlDestination } from 'millrace';\n";

test('runs TypeScript and its children from a folder that has no Millrace', () => {
  const path = folder({
    'main.ts': `${IMPORTS}export default definePackage({ params: { n: 'int32', who: 'string' }, connections: ['dw'] }, async ({ params, runPackage }) => {
      const next: number = params.n + 1;
      console.log(params.who, await runPackage('child.js', { n: next }));
    });`,
    'child.js': `${IMPORTS}export default definePackage({ params: { n: 'int32' }, connections: ['dw'] },
      async ({ params, db }) => (await db.dw.query('SELECT @n * 2 AS n', params))[0].n);`,
  });
  const env = { ...process.env, MILLRACE_PARAM_WHO: 'me', PLACE: path('a.db') };
  const { status, stdout, stderr } = millrace(
    ['run', path('main.ts'), '--set', 'n=20', '--connection', 'dw=env:PLACE'],
    { env },
  );
  assert.deepEqual([status, stdout], [0, 'me 42n\n'], stderr);
  assert.match(stderr, /started +main\n.*started +child\n.*succeeded child .*\n.*succeeded main/);
});

test('a program error in a callback is printed with its location in the package', () => {
  const path = folder({
    'a.csv': 'a\n1\n',
    'main.js': `${IMPORTS}import { discard, filter } from 'millrace';
      export default definePackage({}, () => runFlow([[csvSource('a.csv'), filter((row) => row.a.b.c), discard()]]));`,
  });
  const { status, stderr } = millrace(['run', 'main.js'], { cwd: path() });
  assert.equal(status, 1);
  assert.match(stderr, /millrace: a\.csv, line 2, in filter: the function threw TypeError.*\n +at .*main\.js.*:3:/);
});

test('check lists what is missing, and neither runs nor connects', () => {
  const path = folder({
    'p.js': `${IMPORTS}export default definePackage({ params: { day: { type: 'date', description: 'the day to load' } }, connections: ['src', 'dw'] }, () => console.log('ran'));`,
    'plain.js': 'export default 5;',
  });
  const missing = millrace(['check', path('p.js'), '--connection', 'dw=redis://me:hunter2@x']);
  assert.equal(missing.status, 1);
  assert.match(
    missing.stdout,
    /not ready\n.*day \(date: the day to load\) is missing.*\n.*src is missing.*\n.*dw cannot be used/,
  );
  const given = [
    '--set',
    'day=2024-01-01',
    '--connection',
    'src=postgres://me:hunter2@127.0.0.1:1/x',
    '--connection',
    `dw=${path('a.db')}`,
  ];
  const ready = millrace(['check', path('p.js'), ...given, '--json']);
  assert.deepEqual(
    [ready.status, JSON.parse(ready.stdout)],
    [0, [{ package: path('p.js'), ready: true, problems: [], notes: [] }]],
  );
  assert.ok(!existsSync(path('a.db')));

  for (const [args, message] of [
    [[path('p.js')], /day \(date.*is missing/],
    [[path('plain.js')], /exports no package/],
    [[path('none.js')], /no such file/],
    [[path('p.js'), '--connection', 'postgres://me:hunter2@x/db?a=b'], /NAME=URL/],
    [[path('p.js'), ...given, '--max-concurrent', '0'], /1 or more/],
  ]) {
    const { status, stdout, stderr } = millrace(['run', ...args]);
    assert.deepEqual([status, stdout], [2, '']);
    assert.match(stderr, message);
    assert.doesNotMatch(stderr + missing.stdout, /hunter2/);
  }
});

test('a stray rejection, and a promise that nothing settles, fail the run', () => {
  const path = folder({
    'stray.js': `${IMPORTS}export default definePackage({}, async ({ task }) => {
      (async () => { await task('a', () => { throw new Error('lost'); }); })();
      await task('b', ({ signal }) => import('node:timers/promises').then((timers) => timers.setTimeout(60000, 0, { signal })));
    });`,
    'stuck.js': `${IMPORTS}export default definePackage({}, ({ task }) => task('a', () => new Promise(() => {})));`,
  });
  for (const [name, message] of [
    ['stray.js', /cancelled b[\s\S]*Error: lost/],
    ['stuck.js', /nothing will settle/],
  ]) {
    const { status, stderr } = millrace(['run', path(name)]);
    assert.equal(status, 1);
    assert.match(stderr, message);
  }
});

for (const signal of ['SIGINT', 'SIGKILL']) {
  test(`after ${signal} nothing is half-written, and a rerun loads each row once`, async () => {
    const path = folder({
      'p.js': `${IMPORTS}import { existsSync, writeFileSync } from 'node:fs';
      async function* feed(n) {
        yield 'n\\n' + n + '\\n';
        if (n === 3 && !existsSync('go')) await new Promise((resolve) => { writeFileSync('waiting', ''); setTimeout(resolve, 60000); });
      }
      export default definePackage({ connections: ['dw'] }, ({ db, forEach }) => forEach('load', [1, 2, 3, 4], (n) =>
        runFlow([[csvSource(feed(n)), sqlDestination(db.dw, { table: 't' })], [csvSource(feed(n)), csvDestination(n + '.csv')]])));`,
    });
    const args = ['run', 'p.js', '--connection', 'dw=a.db', '--checkpoint', 'c'];
    const child = spawn(process.execPath, [COMMAND, ...args], { cwd: path(), stdio: 'ignore' });
    await until(() => existsSync(path('waiting')));
    child.kill(signal);
    assert.deepEqual(await once(child, 'exit'), [null, signal]);
    const loaded = async () => (await connect(path('a.db')).query('SELECT n FROM t')).map(({ n }) => Number(n));
    assert.deepEqual(await loaded(), [1, 2]);
    if (signal === 'SIGINT')
      assert.deepEqual(readdirSync(path()).sort(), ['1.csv', '2.csv', 'a.db', 'c', 'p.js', 'waiting']);

    writeFileSync(path('go'), '');
    writeFileSync(path('p.js'), `${readFileSync(path('p.js'))}\n// An edit keeps the checkpoint good.`);
    const { status, stderr } = millrace(args, { cwd: path() });
    assert.equal(status, 0, stderr);
    assert.match(stderr, /restored +load > 2\n.*started +load > 3/);
    assert.deepEqual([await loaded(), existsSync(path('c'))], [[1, 2, 3, 4], false]);
  });
}

test.run();
