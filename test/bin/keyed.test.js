import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { test } from 'uvu';
import { COMMAND, folder, lines, millrace } from '../support.js';

const path = folder({
  'orders.csv': 'id,customer,amount\n1,7,10.50\n2,8,1\n3,7,2\n4,9,100\n',
  'customers.csv': 'Nr;"segment, main";name\n7;retail;Öl\n8;trade;Zoe\n',
  'old.csv': 'id,v,gone\n10,a,x\n2,b,y\n3,c,z\n',
  'new.csv': 'id,v\n2,B\n3,c\n9,d\n',
  'large.csv': lines('k,text', 100_000, (row) => `${(row * 7919) % 100_000},some text to make the rows longer`),
});
const run = (...args) => millrace(args, { cwd: path() });
const LOOKUP = ['--lookup', 'customers.csv', '--on', 'customer=nr'];

test('lookup, group and sort apply in the order given', () => {
  const steps = [
    '--take',
    'segment=[segment, main]',
    '--on-miss',
    'null',
    '--aggregate',
    'n=count()',
    '--group-by',
    'segment',
    '--aggregate',
    'total=sum(amount)',
    '--sort',
    'total:desc',
  ];
  assert.equal(
    run('load', 'orders.csv', '-', ...LOOKUP, ...steps).stdout,
    'segment,n,total\n,1,100\nretail,2,12.50\ntrade,1,1\n',
  );
  const twice = [
    '--group-by',
    'customer',
    '--aggregate',
    'n=count()',
    '--group-by',
    'n',
    '--aggregate',
    '2020=count()',
  ];
  assert.equal(run('load', 'orders.csv', '-', ...twice).stdout, 'n,2020\n2,1\n1,2\n');
  assert.equal(
    run('load', 'orders.csv', '-', '--sort', 'customer:DESC', '--distinct', '--select', 'id').stdout,
    'id\n4\n2\n1\n',
  );
  assert.equal(
    run('load', 'customers.csv', '-', '--sort', 'name', '--collation', 'de', '--select', 'name').stdout,
    'name\nÖl\nZoe\n',
  );
});

test('a miss fails or is rejected, and a misplaced option is a wrong call', () => {
  const missed = run('load', 'orders.csv', '-', ...LOOKUP);
  assert.deepEqual([missed.status, /orders.csv, line 5.*--on-miss null/.test(missed.stderr)], [1, true]);
  assert.equal(run('load', 'orders.csv', 'out.csv', ...LOOKUP, '--first', '--rejects', 'bad.csv').status, 0);
  assert.match(readFileSync(path('bad.csv'), 'utf8'), /orders.csv,5,lookup/);
  for (const wrong of [
    ['--take', 'name'],
    ['--lookup', 'customers.csv'],
    ['--sort', ''],
    ['--aggregate', 'n=count()', '--aggregate', 'n=count()'],
  ])
    assert.equal(run('load', 'orders.csv', '-', ...wrong).status, 2);
});

test('diff writes the changes in key order, and a summary', () => {
  const { stdout, stderr, status } = run('diff', 'old.csv', 'new.csv', '-', '--key', 'id');
  assert.deepEqual([status, stdout], [0, 'change,id,v,gone\nupdated,2,B,y\nnew,9,d,\ndeleted,10,a,x\n']);
  assert.equal(
    stderr.replace(/Done in .*\n/, ''),
    'millrace: not compared, as only old.csv has them: gone.\n1 new, 1 deleted, 1 updated, 1 unchanged\n',
  );
  assert.match(run('diff', 'old.csv', 'new.csv', '-', '--key', 'id', '--ignore-case').stderr, /0 updated, 2 unchanged/);
  assert.equal(run('diff', 'old.csv', 'new.csv', 'never.csv', '--key', 'id', '--sorted').status, 1);
  assert.ok(!existsSync(path('never.csv')));
  assert.equal(run('diff', 'old.csv', 'new.csv', '-').status, 2);
});

const SPILLING = ['load', path('large.csv'), '-', '--sort', 'k', '--memory', '1MB', '--buffer-rows', '5000'];

test('spill files leave nothing behind, on success or on a signal', async () => {
  const env = { ...process.env, TMPDIR: folder()() };
  assert.equal(
    millrace(SPILLING, { env }).stdout,
    lines('k,text', 100_000, (row) => `${row - 1},some text to make the rows longer`),
  );
  const child = spawn(process.execPath, [COMMAND, ...SPILLING], { env });
  // Its output is not read, so it waits with its runs on disk.
  await once(child.stdout, 'readable');
  assert.deepEqual(readdirSync(env.TMPDIR), []);
  child.kill('SIGKILL');
  await once(child, 'exit');
  assert.deepEqual(readdirSync(env.TMPDIR), []);
});

test('a spill that cannot be written is explained', () => {
  const missing = millrace(SPILLING, { env: { ...process.env, TMPDIR: path('none') } });
  assert.deepEqual(
    [missing.status, /Cannot write a spill file in .*none \(set TMPDIR to move it\)/.test(missing.stderr)],
    [1, true],
  );
  const script = `trap '' XFSZ; ulimit -f 100; exec "$@"`;
  const full = spawnSync('sh', ['-c', script, 'sh', process.execPath, COMMAND, ...SPILLING], {
    encoding: 'utf8',
    env: { TMPDIR: path() },
  });
  assert.deepEqual(
    [full.status, /Cannot write a spill file in .*the file is larger than/.test(full.stderr)],
    [1, true],
  );
});

test.run();
