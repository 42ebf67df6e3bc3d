import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { test } from 'uvu';
import { COMMAND, folder, lines, millrace, projectPath, until } from '../support.js';

test('steps apply in the order given', () => {
  const steps = [
    '--derive',
    'c=a * b',
    '--where',
    'c > 2',
    '--rename',
    'c=[x, y]',
    '--derive',
    '[p=q]=a == 2',
    '--select',
    '[x, y], p=q',
    '--limit',
    '1',
  ];
  const { stdout, stderr, status } = millrace(['load', '-', '-', '--quiet', '--type', 'b=decimal(3,1)', ...steps], {
    input: 'a,b\n1,2\n2,3\n4,5\n',
  });
  assert.deepEqual({ stdout, stderr, status }, { stdout: '"x, y",p=q\n6.0,true\n', stderr: '', status: 0 });
});

test("the README's first command prints what the README shows", () => {
  const [, command, shown] = /```sh\nnpm ci && npx millrace (.*?)```\s+```\n(.*?)```/s.exec(
    readFileSync(projectPath('README.md'), 'utf8'),
  );
  const args = command.match(/'[^']*'|[^\s\\]+/g).map((word) => word.replaceAll("'", ''));
  assert.equal(millrace(args, { cwd: projectPath('') }).stdout, shown);
});

test('the hint for a date with dots is one that reads it, with the day first', () => {
  const load = (...options) =>
    millrace(['load', '-', '-', '--type', 'day=date', ...options], { input: 'day\n01.03.2024\n' });
  const hints = [...load().stderr.matchAll(/\((--\S+) (\S+)\)/g)];
  assert.deepEqual(
    hints.map(([, flag, value]) => load(flag, value).stdout),
    Array(2).fill('day\n2024-03-01\n'),
  );
});

test('threads and buffer size change nothing', () => {
  const path = folder({ 'in.csv': lines('a,b', 3000, (n) => `${n},"x\n${n}"`) });
  const run = (...options) => millrace(['load', path('in.csv'), '-', '--derive', 'c=a / 8', ...options]).stdout;
  assert.ok(run().endsWith('3000,"x\n3000",375\n'));
  assert.equal(run('--threads', '3', '--buffer-rows', '7'), run('--threads', '1'));
});

test('bad input exits 1, says where, and leaves the output as it was', () => {
  const path = folder({ 'in.csv': 'a,b\n1,2\nx,3\n', 'out.csv': 'old' });
  const run = (...options) => millrace(['load', 'in.csv', 'out.csv', ...options], { cwd: path() });
  const { status, stderr } = run('--type', 'a=int32');
  assert.deepEqual(
    [status, stderr],
    [
      1,
      'millrace: in.csv, line 3, column "a", value "x": not a valid int32. Correct the value, or treat the column as a string.\n',
    ],
  );
  assert.match(run('--where', 'c > 1').stderr, /in\.csv, line 1: there is no column "c"/);
  assert.deepEqual([readdirSync(path()).sort(), readFileSync(path('out.csv'), 'utf8')], [['in.csv', 'out.csv'], 'old']);
});

test('a wrong call exits 2', () => {
  const calls = [
    ['--where', 'a = 1'],
    ['--type', 'a=whole'],
    ['--type', 'a'],
    ['--limit', 'x'],
    ['--threads', '0'],
    ['--frobnicate'],
    ['--max-record-size', 'big'],
  ];
  for (const args of [[], ['load'], ['load', '-', 'out.xls'], ...calls.map((call) => ['load', '-', '-', ...call])]) {
    const { status, stdout, stderr } = millrace(args, { input: 'a\n1\n' });
    assert.deepEqual([status, stdout, stderr.length > 0], [2, '', true], args.join(' '));
  }
  assert.doesNotMatch(millrace(['load', '-', 'postgres://me:secret@localhost/db']).stderr, /secret/);
});

test('help has examples', () => {
  const { status, stdout } = millrace(['load', '--help']);
  assert.ok(status === 0 && /--buffer-rows[\s\S]*Examples:[\s\S]*millrace load orders\.csv/.test(stdout));
});

test('a closed pipe ends the run quietly', async () => {
  const child = spawn(process.execPath, [
    COMMAND,
    'load',
    folder({ 'in.csv': lines('a', 900_000, String) })('in.csv'),
    '-',
  ]);
  child.stdout.once('data', () => child.stdout.destroy());
  assert.deepEqual(await Promise.all([child.stderr.toArray(), once(child, 'exit')]), [[], [0, null]]);
});

test('--limit does not wait for the end of standard input', async () => {
  const child = spawn(process.execPath, [COMMAND, 'load', '-', '-', '--limit', '1']);
  child.stdin.write('a,b\n1,2\n3,4\n');
  const [printed, [status]] = await Promise.all([child.stdout.toArray(), once(child, 'exit')]);
  assert.deepEqual([printed.join(''), status], ['a,b\n1,2\n', 0]);
});

test('a signal leaves no file behind', async () => {
  const path = folder();
  const child = spawn(process.execPath, [COMMAND, 'load', '-', path('out.csv')]);
  child.stdin.write('a,b\n1,2\n');
  await until(() => readdirSync(path()).length > 0);
  child.kill('SIGTERM');
  assert.deepEqual(await once(child, 'exit'), [null, 'SIGTERM']);
  assert.deepEqual(readdirSync(path()), []);
});

test.run();
