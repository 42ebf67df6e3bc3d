import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { definePackage, runProcess } from 'millrace';
import { test } from 'uvu';
import { isRunning, readPids, startNode } from '../../processes.js';
import { needing } from '../../programs.js';
import { COMMAND, folder, until } from '../../support.js';

const { each } = needing(test, 'tmux');
const IMPORTS = `import { definePackage, runProcess } from '${import.meta.resolve('millrace')}';`;

/** Starts a child, an orphan and a child in a session of its own, and lists their pids and its own. */
const TREE_SCRIPT = `sleep 100 & echo $! >> pids
(sleep 100 > /dev/null 2>&1 & echo $! >> pids)
'${process.execPath}' -e 'process.on("SIGINT", () => {}); const { pid } = child_process.spawn("sleep", ["100"], { detached: true }); fs.appendFileSync("pids", pid + "\\n")' &
echo $$ >> pids; wait`;

const waitForTree = (path) => until(() => readPids(path('pids')).length === 4);
const listSurvivors = (path) => readPids(path('pids')).filter(isRunning);

for (const [name, prefix] of [
  ['with SIGTERM', ''],
  ['with SIGKILL, if it ignores SIGTERM', 'trap "" TERM\n'],
])
  test(`cancellation terminates the whole tree ${name}, before the run settles`, async () => {
    const path = folder({ 'tree.sh': prefix + TREE_SCRIPT });
    const controller = new AbortController();
    const run = definePackage({}, () => runProcess('sh', ['tree.sh'], { cwd: path() })).run(controller);
    await waitForTree(path);
    controller.abort(new Error('cancelled by the test'));
    await assert.rejects(run, /cancelled by the test/);
    assert.deepEqual(listSurvivors(path), []);
  });

test("a program's SIGTERM handler runs to its end", async () => {
  const path = folder({ 'trap.sh': 'trap "sleep 0.2; touch cleaned; exit 1" TERM; touch started; sleep 100 & wait' });
  const controller = new AbortController();
  const run = definePackage({}, () => runProcess('sh', ['trap.sh'], { cwd: path() })).run(controller);
  await until(() => existsSync(path('started')));
  controller.abort();
  await assert.rejects(run);
  assert.ok(existsSync(path('cleaned')));
});

for (const [name, ending, options, message] of [
  ['a timeout', 'wait', { timeout: 500 }, /timeout of 500 ms/],
  ['a wrong exit code', 'exit 3', {}, /ended with code 3/],
])
  test(`no process of an attempt runs beside the retry after ${name}`, async () => {
    const path = folder({ 'export.sh': `sleep 100 > /dev/null 2>&1 & echo $! >> pids; ${ending}` });
    const survivorsByAttempt = [];
    const runAttempt = () => {
      survivorsByAttempt.push(listSurvivors(path));
      return runProcess('sh', ['export.sh'], { cwd: path() });
    };
    const retried = definePackage({}, ({ task }) => task('export', { ...options, retries: 2, backoff: 0 }, runAttempt));
    await assert.rejects(retried.run(), message);
    assert.ok(readPids(path('pids')).length > 0);
    assert.deepEqual([...survivorsByAttempt, listSurvivors(path)], [[], [], [], []]);
  });

test('too much output terminates the program', async () => {
  await assert.rejects(runProcess('sh', ['-c', 'yes; sleep 100']), /sh wrote more than 256 MB to stdout/);
});

test('the daemon of a program that succeeded outlives the call and the process', async () => {
  const path = folder({
    'main.mjs': `${IMPORTS} await runProcess('sh', ['-c', '(until [ -e stop ] || [ ! -e main.mjs ]; do sleep 0.05; done; touch stopped) > /dev/null 2>&1 &']);`,
  });
  using main = startNode(['main.mjs'], path());
  assert.equal(await main.waitForExit(), 0);
  await runProcess('touch', [path('stop')]);
  await until(() => existsSync(path('stopped')));
});

for (const [name, signal, expected] of [
  ['is ended by a signal that it does not handle', 'SIGTERM', 'SIGTERM'],
  ['is killed', 'SIGKILL', 'SIGKILL'],
  ['calls process.exit', 'SIGUSR2', 7],
])
  test(`the tree is terminated if a library program ${name}`, async () => {
    const path = folder({
      'tree.sh': TREE_SCRIPT,
      'main.mjs': `${IMPORTS} process.on('SIGUSR2', () => process.exit(7)); await runProcess('sh', ['tree.sh']);`,
    });
    using main = startNode(['main.mjs'], path());
    await waitForTree(path);
    main.sendSignal(signal);
    assert.equal(await main.waitForExit(), expected);
    await until(() => listSurvivors(path).length === 0);
  });

each('at a terminal a program can prompt, and Ctrl-C terminates its tree before the command exits', async () => {
  const path = folder({
    'tree.sh': `read answer < /dev/tty; echo "$answer" > answer\n${TREE_SCRIPT}`,
    'package.mjs': `${IMPORTS} export default definePackage({}, () => runProcess('sh', ['tree.sh']));`,
  });
  const runTmux = (...args) => execFileSync('tmux', ['-f', '/dev/null', '-S', path('socket'), ...args]);
  const command = `trap : INT; '${process.execPath}' '${COMMAND}' run package.mjs; echo $? > code; sleep 60`;
  runTmux('new-session', '-d', '-c', path(), 'sh', '-c', command);
  try {
    runTmux('send-keys', 'secret', 'Enter');
    await waitForTree(path);
    assert.equal(readFileSync(path('answer'), 'utf8'), 'secret\n');
    runTmux('send-keys', 'C-c');
    await until(() => readPids(path('code')).length > 0);
    assert.deepEqual([readPids(path('code')), listSurvivors(path)], [[130], []]);
  } finally {
    runTmux('kill-server');
  }
});

test.run();
