// Kills, full disks, closed pipes, lost connections and crowds. `RUNS=` makes the kills and the crowds more.

import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { connect as connectSocket, createServer } from 'node:net';
import { DatabaseSync } from 'node:sqlite';
import * as fc from 'fast-check';
import { connect, csvDestination, csvSource, discard, limit, runFlow, sort, sqlDestination, sqlSource } from 'millrace';
import { test } from 'uvu';
import { onDatabases } from './components/sql/databases.js';
import { COMMAND, csv, delay, folder, lines, millrace, projectPath, until, withSettings } from './support.js';

const SCALE = fc.readConfigureGlobal().numRuns / 100;
const each = onDatabases(test, ['sqlite', 'postgres']);
const IMPORTS = "import { csvDestination, csvSource, definePackage, runFlow, sqlDestination } from 'millrace';\n";
const numbered = (count) => lines('id,text', count, (row) => `${(row * 7919) % count},row ${row} of some length`);
const inputs = folder({
  'large.csv': numbered(20_000),
  'medium.csv': numbered(1000),
  'small.csv': numbered(100),
  'print.js': `${IMPORTS}export default definePackage({}, () => runFlow([[csvSource('large.csv'), csvDestination('-')]]));`,
  'log.js': `${IMPORTS}export default definePackage({}, ({ forEach }) => forEach('n', [1, 2, 3], () => new Promise((resolve) => setTimeout(resolve, 5))));`,
});
const [LARGE, SMALL] = [inputs('large.csv'), inputs('small.csv')];
const SPILLING = ['--sort', 'id', '--memory', '100KB', '--buffer-rows', '1000'];
const start = (args, options) => spawn(process.execPath, [COMMAND, ...args], { stdio: 'ignore', ...options });
const hiddenIn = (path) => readdirSync(path()).filter((name) => name.startsWith('.'));

/** Runs a command to its end, and then kills it at random moments of so long a run. */
async function killAtRandom(args, { reset, check, ...options }) {
  await reset();
  const began = performance.now();
  assert.deepEqual(await once(start(args, options), 'exit'), [0, null]);
  const length = performance.now() - began;
  await check(true);
  for (const percent of await fc.sample(fc.noBias(fc.integer({ min: 30, max: 105 })), {
    numRuns: Math.ceil(2 * SCALE),
  })) {
    await reset();
    const child = start(args, options);
    const exited = once(child, 'exit');
    await delay((length * percent) / 100);
    child.kill('SIGKILL');
    await check((await exited)[0] === 0);
  }
}

for (const name of ['out.csv', 'out.csv.gz', 'out.json', 'out.xlsx']) {
  test(`a kill leaves ${name} as it was or whole, and no spill file`, async () => {
    const [path, spills] = [folder(), folder()];
    let whole;
    await killAtRandom(['load', LARGE, path(name), ...SPILLING], {
      env: { ...process.env, TMPDIR: spills() },
      reset: () => writeFileSync(path(name), 'old'),
      check(succeeded) {
        const found = readFileSync(path(name));
        whole ??= found;
        // A workbook holds the time at which it was made.
        const isWhole = name === 'out.xlsx' ? found.length === whole.length : found.equals(whole);
        assert.ok(String(found) === 'old' ? !succeeded : isWhole);
        if (succeeded) assert.deepEqual(hiddenIn(path), []);
        assert.deepEqual(readdirSync(spills()), []);
      },
    });
  });
}

test('the next run in a folder removes what a kill has left, and nothing of a live run or another machine', async () => {
  const path = folder();
  const child = start(['load', '-', path('a.csv')], { stdio: 'pipe' });
  child.stdin.on('error', () => {}).write(numbered(20_000));
  await until(() => hiddenIn(path).length > 0);
  const [own] = hiddenIn(path);
  const foreign = own.replace(/millrace-\w+/, 'millrace-other');
  writeFileSync(path(foreign), '');
  millrace(['load', SMALL, path('b.csv')]);
  const spared = existsSync(path(own));
  child.kill('SIGKILL');
  await once(child, 'exit');
  millrace(['load', SMALL, path('b.csv')]);
  assert.deepEqual([spared, hiddenIn(path)], [true, [foreign]]);
});

const countOf = async (db, table) => Number((await db.query(`SELECT COUNT(*) AS n FROM ${table}`))[0].n);

each('a kill leaves a table as it was or whole', async ({ address, db, newName, load }) => {
  const table = newName();
  await killAtRandom(['load', LARGE, `${address}#${table}`, '--mode', 'replace', ...SPILLING], {
    reset: () => load(table, 'id,text\n1,old\n', { mode: 'replace' }),
    check: async (succeeded) => assert.ok([20_000, succeeded || 1].includes(await countOf(db, table))),
  });
});

each('after a kill, a rerun from the checkpoint does all that is left', async ({ address, db, newName, load }) => {
  const table = newName();
  const path = folder({
    'p.js': `${IMPORTS}export default definePackage({ connections: ['dw'] }, ({ db, forEach }) =>
      forEach('load', [...Array(20).keys()], { parallel: true }, async (n) => {
        const source = () => csvSource((async function* () { yield 'id\\n' + n + '\\n'; })());
        await runFlow([[source(), sqlDestination(db.dw, { table: '${table}' })], [source(), csvDestination(n + '.csv')]]);
      }));`,
  });
  const args = ['run', 'p.js', '--connection', `dw=${address}`, '--checkpoint', 'c', '--max-concurrent', '2'];
  await killAtRandom(args, {
    cwd: path(),
    reset: () => load(table, 'id\n-1\n', { mode: 'replace' }),
    async check(succeeded) {
      // It may have been killed after its last task, or before its first.
      const isDone = succeeded || (!existsSync(path('c')) && (await countOf(db, table)) === 21);
      if (!isDone) assert.equal(millrace(args, { cwd: path() }).status, 0);
      const ids = (await db.query(`SELECT id FROM ${table}`)).map(({ id }) => id);
      assert.equal(new Set(ids).size, 21);
      assert.ok(ids.length <= 23, 'Only the two tasks that were under way may repeat.');
      assert.deepEqual([existsSync(path('c')), hiddenIn(path)], [false, []]);
    },
  });
});

/** Runs a command for which no file can pass 512 bytes a block. */
const withFullDisk = (blocks, args, cwd, redirect = '') =>
  spawnSync(
    'sh',
    [
      '-c',
      `unset NODE_V8_COVERAGE; ulimit -f ${blocks}; exec "$@" ${redirect}`,
      'sh',
      process.execPath,
      COMMAND,
      ...args,
    ],
    {
      cwd,
      encoding: 'utf8',
    },
  );

test('a full disk is explained, and leaves each file as it was', () => {
  millrace(['load', SMALL, '-', '--report', inputs('record.json')]);
  for (const [name, args, code = 1] of [
    ...['a.csv', 'a.csv.gz', 'a.json', 'a.xlsx'].map((name) => [name, ['load', inputs('medium.csv'), name]]),
    ['bad.csv', ['load', SMALL, 'never.csv', '--type', 'text=int32', '--rejects', 'bad.csv']],
    ['r.html', ['load', SMALL, '-', '--report', 'r.html'], 0],
    ['r.html', ['profile', SMALL, '--report', 'r.html']],
    ['r.html', ['report', inputs('record.json'), 'r.html']],
  ]) {
    const path = folder({ [name]: 'old' });
    const { status, stderr } = withFullDisk(1, args, path());
    assert.match(stderr, new RegExp(`^millrace: .*Cannot write ${name}: .* Use another disk.\n$`, 'm'));
    assert.deepEqual([status, readdirSync(path()), readFileSync(path(name), 'utf8')], [code, [name], 'old']);
  }
});

test('a full disk leaves a SQLite file as it was, with no journal', () => {
  const path = folder({ 'in.csv': lines('id,text', 30_000, (row) => `${row},${'x'.repeat(600)}`) });
  millrace(['load', SMALL, path('a.db#t')]);
  const before = readFileSync(path('a.db'));
  const { status, stderr } = withFullDisk(200, ['load', 'in.csv', 'a.db#t'], path());
  assert.match(stderr, /^millrace: a.db.* Check the space on its disk/);
  assert.deepEqual([status, readdirSync(path()).sort()], [1, ['a.db', 'in.csv']]);
  assert.ok(readFileSync(path('a.db')).equals(before));
});

test('a SQLite file is free as soon as a flow has failed or stopped reading', async () => {
  const path = folder()('a.db');
  const db = connect(path);
  await runFlow([[csv(numbered(200_000)), sqlDestination(db, { table: 't' })]]);
  for (const [chain, expectedError] of [
    [() => [sqlSource(db, { query: 'SELECT * FROM missing' }), discard()], /no such table/],
    [() => [sqlSource(db, { table: 't' }), limit(1), discard()]],
    [() => [csv(`${numbered(5000)}x,y\n`), sqlDestination(db, { table: 't' })], /line 5002/],
  ]) {
    const run = withSettings({ bufferRows: 500 }, () => runFlow([chain()]));
    await (expectedError ? assert.rejects(run, expectedError) : run);
    const other = new DatabaseSync(path);
    other.exec('BEGIN EXCLUSIVE; ROLLBACK');
    other.close();
  }
});

test('a note that did not fit in a checkpoint does not spoil those after it', () => {
  const path = folder({
    'p.js': `${IMPORTS}export default definePackage({}, async ({ task }) => {
      const failure = await task('large', () => 'x'.repeat(5000)).then(() => {}, (error) => error);
      await task('small', () => 1);
      if (failure) throw failure;
    });`,
  });
  const args = ['run', 'p.js', '--checkpoint', 'c'];
  assert.match(withFullDisk(2, args, path()).stderr, /^millrace: Cannot write the checkpoint c: /m);
  assert.match(millrace(args, { cwd: path() }).stderr, /restored +small/);
});

const PRINTING = [
  ['load', 'small.csv', '-'],
  ['load', 'small.csv', '--limit', '100'],
  ['load', 'small.csv', 'a.db#t', '--dry-run'],
  ['diff', 'small.csv', 'large.csv', '-', '--key', 'id'],
  ['eval', '1'],
  ['profile', 'small.csv'],
  ['check', 'log.js'],
  ['--help'],
];

test('standard output that is full fails a command, even if it took a part of the last write', () => {
  for (const [blocks, args] of [...PRINTING.map((args) => [0, args]), [1, PRINTING[0]], [1, PRINTING[1]]]) {
    const { status, stderr } = withFullDisk(blocks, args, inputs(), '> printed');
    assert.match(stderr, /^(?:Done.*\n)?millrace: Cannot write standard output: .*\n$/, args.join(' '));
    assert.equal(status, 1);
  }
});

async function withClosed(stream, args) {
  const child = start(args, { cwd: inputs(), stdio: 'pipe' });
  child[stream].destroy();
  const [[status], said] = await Promise.all([once(child, 'exit'), stream === 'stdout' ? child.stderr.toArray() : []]);
  return [status, said.join('').replace(/^Done.*\n/, '')];
}

test('a closed pipe ends a command quietly, unless other output is then missing', async () => {
  const formats = ['json', 'jsonl', 'xlsx'].map((format) => ['load', 'large.csv', '-', '--to-format', format]);
  for (const args of [...PRINTING, ...formats])
    assert.deepEqual(await withClosed('stdout', args), [0, ''], args.join(' '));
  for (const args of [
    ['run', 'print.js'],
    ['load', 'small.csv', 'never.csv', '--type', 'text=int32', '--rejects', '-'],
    ['load', 'small.csv', 'never.csv', '--tap', 'csvSource=-'],
  ])
    assert.match(
      (await withClosed('stdout', args)).join(),
      /^1,.*millrace: Cannot write standard output: its reader has gone[^\n]*\n$/s,
    );
  assert.deepEqual(await withClosed('stderr', ['run', 'log.js']), [0, '']);
});

/** A connection through a proxy, which drops it when `cuts` says so of what the client sends. The server still gets that. */
async function throughProxy(address, cuts, work) {
  const url = new URL(address);
  const server = { host: url.hostname, port: Number(url.port) };
  const proxy = createServer((near) => {
    const far = connectSocket({ ...server, noDelay: true }).on('error', () => {});
    far.on('data', (chunk) => near.write(chunk));
    near
      .setNoDelay()
      .on('error', () => {})
      .on('close', () => far.end());
    near.on('data', (chunk) => {
      far.write(chunk);
      if (cuts(chunk)) near.destroy();
    });
    far.on('close', () => near.destroy());
  }).listen(0, '127.0.0.1');
  await once(proxy, 'listening');
  const db = connect(Object.assign(url, { host: `127.0.0.1:${proxy.address().port}` }));
  try {
    return await work(db);
  } finally {
    await db.close();
    proxy.close();
  }
}

onDatabases(test, ['postgres'])(
  'a connection that is lost at any message fails the run, which says if it may have committed',
  async ({ address, db, create }) => {
    const from = await create('id int', '(1), (2), (3)');
    const ends = new Set();
    for (let last = 1; !ends.has('succeeded'); last++) {
      const [table, path] = [await create('id int'), folder()];
      let sent = 0;
      let wasCommit = false;
      const cuts = (chunk) => {
        wasCommit ||= ++sent === last && chunk.includes('COMMIT');
        return sent === last;
      };
      const error = await throughProxy(address, cuts, (lossy) =>
        runFlow([
          [sqlSource(lossy, { table: from }), sqlDestination(lossy, { table })],
          [csv('a\n1\n'), csvDestination(path('out.csv'))],
        ]).then(
          () => {},
          (error) => error,
        ),
      );
      ends.add(error?.name ?? 'succeeded');
      assert.deepEqual(readdirSync(path()), error ? [] : ['out.csv']);
      if (error?.name === 'UnknownCommitError') {
        assert.ok(wasCommit);
        assert.match(error.message, /lost during the commit.* Nothing else was committed.$/);
        continue;
      }
      if (error) assert.match(error.message, /postgres:.* The connection was lost. Check/);
      assert.equal(await countOf(db, table), error ? 0 : 3);
      // The end of a read may be lost unnoticed.
      if (sent >= last) ends.delete('succeeded');
    }
    assert.ok(ends.has('UnknownCommitError'));
  },
);

each('200 flows at once share the memory and a database', async ({ db, create, kind }) => {
  const [table, path] = [await create('id int, text text'), folder()];
  const sorted = lines('id', 2000, (row) => row - 1);
  const shuffled = lines('id', 2000, (row) => (row * 7919) % 2000);
  // A server has a limit on connections, and each flow takes its own.
  const isLoad = (n) => n % (kind === 'sqlite' ? 2 : 10) === 0;
  const chainOf = (n) =>
    isLoad(n)
      ? [csvSource(SMALL), sqlDestination(db, { table })]
      : [csv(shuffled, { types: { id: 'int32' } }), sort('id'), csvDestination(path(`${n}.csv`))];
  const all = [...Array(200).keys()];
  await withSettings({ memory: 1 << 18, bufferRows: 500 }, () => Promise.all(all.map((n) => runFlow([chainOf(n)]))));
  assert.equal(await countOf(db, table), 100 * all.filter(isLoad).length);
  for (const n of all.filter((n) => !isLoad(n))) assert.equal(readFileSync(path(`${n}.csv`), 'utf8'), sorted);
});

test('flows in a row, failed ones too, leave nothing behind', () => {
  const args = ['--expose-gc', projectPath('fixtures/modules/many-flows.js'), SMALL, folder()(), 600 * SCALE];
  const { stdout, stderr } = spawnSync(process.execPath, args, { encoding: 'utf8' });
  assert.equal(stderr, '');
  const [, middle, last] = stdout.trim().split('\n').map(JSON.parse);
  assert.deepEqual([last.descriptors, last.listeners], [middle.descriptors, middle.listeners]);
  assert.ok(last.heapUsed + last.external - middle.heapUsed - middle.external < 2 << 20, stdout);
});

test.run();
