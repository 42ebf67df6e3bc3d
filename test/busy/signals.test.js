import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { DatabaseSync } from 'node:sqlite';
import { test } from 'uvu';
import { isRunning, startNode } from '../processes.js';
import { COMMAND, folder, until } from '../support.js';
import { BACKTRACKING_CONDITION, BACKTRACKING_TEXT, ENDLESS_QUERY } from './endless.js';

const IMPORTS = `import { writeFileSync } from 'node:fs';
  import { connect, csvSource, definePackage, derivedColumn, discard, fanOut, js, runFlow, script } from 'millrace';
  const loopForever = () => { writeFileSync('busy', ''); for (;;); };`;

const listChildren = (parentPid) =>
  spawnSync('ps', ['-A', '-o', 'ppid=,pid=,args='], { encoding: 'utf8' })
    .stdout.split('\n')
    .map((line) => line.trim().split(/\s+/))
    .filter(([ppid]) => Number(ppid) === parentPid)
    .map(([, pid, ...args]) => ({ pid: Number(pid), command: args.join(' ') }));

function createPackage(body, prefix = '') {
  return folder({
    'in.csv': 'a\n1\n',
    'loop.mjs': `${IMPORTS} export default () => loopForever;`,
    'package.mjs': `${IMPORTS} ${prefix} export default definePackage({}, async ({ task }) => { ${body} });`,
  });
}

const startPackage = (path) => startNode([COMMAND, 'run', 'package.mjs', '--quiet'], path());

for (const [name, args] of [
  ['a SQLite query', ['in.db', 'out.csv', '--query', ENDLESS_QUERY]],
  ['a regular expression', ['in.csv', 'out.csv', '--where', BACKTRACKING_CONDITION]],
  ['a regular expression, with one thread', ['in.csv', 'out.csv', '--where', BACKTRACKING_CONDITION, '--threads', '1']],
])
  test(`the first signal ends a load that is busy in ${name}, with clean-up`, async () => {
    const path = folder({ 'in.csv': `a\n${BACKTRACKING_TEXT}\n`, 'in.db': '', 'out.csv': 'previous' });
    using command = startNode([COMMAND, 'load', ...args, '--report', 'report.json', '--quiet'], path());
    await until(() => readdirSync(path()).some((file) => file.endsWith('.tmp')));
    command.sendSignal('SIGTERM');
    assert.equal(await command.waitForExit(), 'SIGTERM');
    assert.deepEqual(readdirSync(path()).sort(), ['in.csv', 'in.db', 'out.csv', 'report.json']);
    assert.equal(readFileSync(path('out.csv'), 'utf8'), 'previous');
  });

for (const [name, body, firstSignal, secondSignal] of [
  ['a task', `await task('loop', loopForever);`, 'SIGTERM', 'SIGTERM'],
  [
    'js()',
    `await runFlow([[csvSource('in.csv'), derivedColumn({ b: js('int32', loopForever) }), discard()]]);`,
    'SIGINT',
    'SIGHUP',
  ],
  ['a script', `await runFlow([[csvSource('in.csv'), script(loopForever), discard()]]);`, 'SIGHUP', 'SIGINT'],
  [
    'a native call',
    `writeFileSync('busy', ''); new (process.getBuiltinModule('node:sqlite').DatabaseSync)(':memory:').exec('${ENDLESS_QUERY}');`,
    'SIGINT',
    'SIGTERM',
  ],
])
  test(`${secondSignal} after ${firstSignal} ends a package that blocks the main thread in ${name}`, async () => {
    const path = createPackage(body);
    using command = startPackage(path);
    await until(() => existsSync(path('busy')));
    command.sendSignal(firstSignal);
    // A signal that comes before the first has been handled counts as part of it.
    await until(() => !command.sendSignal(secondSignal));
    assert.equal(await command.waitForExit(), secondSignal);
    assert.equal(command.getOutput(), '');
  });

test('one signal ends a package that never yields, even if it has a listener of its own', async () => {
  const [plain, listening] = ['', `process.on('SIGTERM', () => {});`].map((prefix) =>
    createPackage('loopForever();', prefix),
  );
  using plainCommand = startPackage(plain);
  using listeningCommand = startPackage(listening);
  await until(() => existsSync(plain('busy')) && existsSync(listening('busy')));
  for (const command of [plainCommand, listeningCommand]) command.sendSignal('SIGTERM');
  assert.deepEqual([await plainCommand.waitForExit(), await listeningCommand.waitForExit()], ['SIGTERM', 'SIGKILL']);
});

test("the first signal ends an endless loop in fanOut, and the package's clean-up runs", async () => {
  const path = createPackage(`try {
      await runFlow([[csvSource('in.csv'), fanOut('loop.mjs', { adds: { b: 'int32' }, threads: 1 }), discard()]]);
    } finally {
      writeFileSync('cleaned', '');
    }`);
  using command = startPackage(path);
  await until(() => existsSync(path('busy')));
  command.sendSignal('SIGHUP');
  assert.equal(await command.waitForExit(), 'SIGHUP');
  assert.ok(existsSync(path('cleaned')));
});

for (const signal of ['SIGINT', 'SIGKILL'])
  test(`${signal} during a SQLite statement leaves no process and no change`, async () => {
    const insert = `INSERT INTO t WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT zeroblob(1000) FROM n WHERE i < 10000`;
    const path = createPackage(`await connect('test.db').execute('${insert}');`);
    using database = new DatabaseSync(path('test.db'));
    database.exec("CREATE TABLE t (a); INSERT INTO t VALUES ('previous')");
    const { size } = statSync(path('test.db'));
    using command = startPackage(path);
    // The statement's pages have overflowed the cache into the file.
    await until(() => statSync(path('test.db')).size > size);
    const children = listChildren(command.pid);
    assert.ok(children.some(({ command }) => command.includes('sqlite-process')));
    command.sendSignal(signal);
    assert.equal(await command.waitForExit(), signal);
    if (signal === 'SIGINT')
      assert.deepEqual([statSync(path('test.db')).size, existsSync(path('test.db-journal'))], [size, false]);
    await until(() => !children.some(({ pid }) => isRunning(pid)));
    assert.deepEqual(
      database
        .prepare('SELECT a FROM t')
        .all()
        .map(({ a }) => a),
      ['previous'],
    );
  });

test.run();
