import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { test } from 'uvu';
import { folder, lines, projectPath } from '../../support.js';

const ROW_COUNT = 50_000;
const INPUT = lines('id,k', ROW_COUNT, (id) => `${id},x`);
const GIGABYTE = 1 << 20;

/** Runs two flows in turn, in a process that the shell command `setup` has restricted. */
function runRestricted(setup, createTransform, preload = '') {
  const path = folder({
    'in.csv': INPUT,
    'preload.cjs': preload,
    'copy.mjs': 'export default () => ({ k }) => ({ k });',
  });
  const program = `
    import { aggregate, configure, csvDestination, csvSource, fanOut, MillraceError, runFlow } from 'millrace';
    configure({ threads: 3, bufferRows: 1000 });
    const directory = process.argv[1];
    for (const name of ['/1.csv', '/2.csv'])
      await runFlow([[csvSource(directory + '/in.csv'), ${createTransform}, csvDestination(directory + name)]]).catch(
        (error) => console.log(error instanceof MillraceError, error.message),
      );`;
  const command = `${setup}; exec "$0" --input-type=module -e "$1" "$2"`;
  const result = spawnSync('sh', ['-c', command, process.execPath, program, path()], {
    cwd: projectPath(''),
    encoding: 'utf8',
    // A worker that is terminated while it writes its coverage complains on standard error.
    env: { ...process.env, NODE_V8_COVERAGE: '', NODE_OPTIONS: `--require ${path('preload.cjs')}` },
    timeout: 120_000,
  });
  assert.deepEqual([result.status, result.stderr], [0, ''], setup);
  return {
    stdout: result.stdout,
    readOutputs: () => ['1.csv', '2.csv'].map((name) => readFileSync(path(name), 'utf8')),
  };
}

function assertSucceeds({ stdout, readOutputs }) {
  assert.equal(stdout, '');
  assert.ok(readOutputs().every((text) => text === INPUT));
}

const GROUP = "aggregate({ groupBy: ['id', 'k'] })";
const FAN_OUT = "fanOut(directory + '/copy.mjs', { adds: { k: 'string' } })";

/** Makes the threads from number `firstThreadId` on fail while they load. */
const failWorkers = (firstThreadId) =>
  `if (require('node:worker_threads').threadId >= ${firstThreadId})
     WebAssembly.Memory = function () { throw new RangeError('could not allocate memory'); };`;

/** Makes the Worker constructor throw while `allowedCount` are running, as it does at the system's limit on threads. */
const refuseThreads = (allowedCount) => `
  const threads = require('node:worker_threads');
  let count = 0;
  threads.Worker = new Proxy(threads.Worker, {
    construct(Worker, args) {
      if (count < ${allowedCount}) {
        count++;
        return new Worker(...args).on('exit', () => count--);
      }
      throw Object.assign(new Error('EAGAIN'), { code: 'ERR_WORKER_INIT_FAILED' });
    },
  });`;

test('flows succeed when some or all of the workers cannot start', () => {
  for (const preload of [failWorkers(1), failWorkers(2), refuseThreads(0), refuseThreads(1)])
    assertSucceeds(runRestricted('true', GROUP, preload));
});

test('fanOut uses the threads that it can get, and explains when there are none', () => {
  assertSucceeds(runRestricted('true', FAN_OUT, refuseThreads(1)));
  for (const preload of [failWorkers(1), refuseThreads(0)])
    assert.match(
      runRestricted('true', FAN_OUT, preload).stdout,
      /^(?:true fanOut cannot run .*Cannot .*ulimit -v.*\n){2}$/,
    );
});

if (process.platform === 'linux') {
  test('flows succeed under a limit on address space', () => {
    for (const gigabytes of [2, 5, 16, 20]) assertSucceeds(runRestricted(`ulimit -v ${gigabytes * GIGABYTE}`, GROUP));
  });

  test('under a limit on address space, the remedy that fanOut names works', () => {
    assert.match(
      runRestricted(`ulimit -v ${16 * GIGABYTE}`, FAN_OUT).stdout,
      /^true .*limited to 16384 MB.*12 GB for each/,
    );
    assertSucceeds(runRestricted(`ulimit -v ${7 * 12 * GIGABYTE}`, FAN_OUT));
  });
}

test.run();
