import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { test } from 'uvu';
import { needing } from '../programs.js';
import { COMMAND, folder, lines, millrace, until } from '../support.js';

const { each } = needing(test, 'tmux');
const FILES = { 'in.csv': 'id,price,note\n1,2.50,"a\x1b[2Jb"\n2,,水\nx,1.00,c\n' };
const IMPORTS = "import { csvSource, definePackage, discard, filter, runFlow } from 'millrace';\n";

test('off a terminal there is a plain summary, or JSON, or nothing', () => {
  const cwd = folder(FILES)();
  const load = (...more) =>
    millrace(['load', 'in.csv', 'out.csv', '--type', 'id=int32', '--where', 'id > 1', ...more], { cwd }).stderr;
  assert.match(
    load('--rejects', 'bad.csv'),
    /^millrace: 1 bad row.*\nDone in .*: 3 read, 1 written, 1 filtered, 1 rejected.\n$/,
  );
  assert.equal(load('--rejects', 'bad.csv', '--quiet'), 'millrace: 1 bad row was written to bad.csv.\n');
  const [summary, error] = load('--log', 'json')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  assert.deepEqual([summary.type, summary.status, summary.written, error.type], ['summary', 'failed', 0, 'error']);
});

test('with no destination the first rows are shown, with their types', () => {
  const { stdout } = millrace(['load', 'in.csv', '--type', 'note=string'], { cwd: folder(FILES)() });
  assert.deepEqual(stdout.split('\n'), [
    'id                  price  note',
    '(string)  (decimal(18,2))  string',
    '────────  ───────────────  ──────',
    '1                    2.50  a\ufffd[2Jb',
    '2                    NULL  水',
    'x                    1.00  c',
    '',
  ]);
});

test('a dry run prints the plan, and writes nothing', () => {
  const path = folder(FILES);
  const args = [
    'load',
    'in.csv',
    'out.json',
    '--type',
    'price=decimal(9,2)',
    '--derive',
    'twice=price * 2',
    '--sort',
    'note',
    '--dry-run',
  ];
  assert.deepEqual(millrace(args, { cwd: path() }).stdout.split('\n'), [
    'Segment 1',
    '  csvSource (non-blocking)',
    '      gives id undeclared, price decimal(9,2), note undeclared',
    '  derivedColumn (non-blocking), from csvSource',
    '      adds twice decimal(11,2)',
    'Segment 2',
    '  sort (blocking), from derivedColumn',
    '  jsonDestination (non-blocking), from sort',
    '',
  ]);
  assert.deepEqual(readdirSync(path()), ['in.csv']);
});

test('the edges of a package are tapped, and its record gives the same report later', () => {
  const path = folder({
    ...FILES,
    'p.js': `${IMPORTS}const flow = (id) => runFlow([[csvSource('in.csv'), filter('id == "' + id + '"', { name: 'one id' }), discard()]]);
      export default definePackage({}, async ({ task, forEach }) => { await task('first', () => flow('x')); await forEach('each', [1, 2], flow); });`,
  });
  const flags = [
    '--tap',
    'each/one id=tap.jsonl',
    '--tap',
    'nothing=no.csv',
    '--report',
    'a.html',
    '--report',
    'a.json',
  ];
  const { status, stderr } = millrace(['run', 'p.js', ...flags], { cwd: path() });
  assert.deepEqual([status, /warning .*no edge "nothing"/.test(stderr)], [0, true], stderr);
  assert.deepEqual(
    ['tap.jsonl', 'tap.2.jsonl'].map((name) => JSON.parse(readFileSync(path(name))).id),
    ['1', '2'],
  );
  assert.equal(millrace(['report', 'a.json', 'b.html'], { cwd: path() }).status, 0);
  assert.equal(readFileSync(path('b.html'), 'utf8'), readFileSync(path('a.html'), 'utf8'));
  assert.match(
    millrace(['load', 'in.csv', 'a.json', '--report', 'a.json'], { cwd: path() }).stderr,
    /a file of its own/,
  );
});

test('a tap and the rejects replace the workbooks of the run before', () => {
  const path = folder(FILES);
  const args = 'load in.csv out.csv --type id=int32 --tap csvSource=tap.xlsx --rejects bad.xlsx'.split(' ');
  for (let run = 0; run < 2; run++) {
    const { status, stderr } = millrace(args, { cwd: path() });
    assert.equal(status, 0, stderr);
  }
  assert.equal(millrace(['load', path('bad.xlsx'), '-', '--select', 'value']).stdout, 'value\nx\n');
});

test('a report shows no password', () => {
  const path = folder(FILES);
  millrace(['load', 'in.csv', 'postgres://me:hunter2@127.0.0.1:1/db#t', '--report', 'r.json'], { cwd: path() });
  const text = readFileSync(path('r.json'), 'utf8');
  assert.deepEqual([JSON.parse(text).status, text.includes('hunter2')], ['failed', false]);
});

test('profile prints a line for each column, and the keys', () => {
  const { stdout } = millrace(['profile', '-'], { input: 'id,kind\n1,a\n2,a\n' });
  assert.match(
    stdout,
    /^id +int64 +0 +2 +1 +2 +1\nkind +string +0 +1 +a +a +1 +a \(2\)\n\n2 rows. Candidate keys: id.\n$/m,
  );
});

for (const [width, environment] of [
  [110, ''],
  [34, 'NO_COLOR=1'],
]) {
  each(`progress is live in a terminal of ${width} columns, and leaves only its summary`, async () => {
    const path = folder({
      'in.csv': lines('id,text', 200_000, (id) => `${id},${'x'.repeat(100)}`),
      'p.js': `${IMPORTS}import { existsSync } from 'node:fs';
        const gate = async () => { while (!existsSync('go')) await new Promise((resolve) => setTimeout(resolve, 20)); };
        const held = async (buffers) => { for await (const buffer of buffers) if (buffer.rowCount > 0) await gate(); };
        export default definePackage({}, ({ task }) => Promise.all([
          task('a long name for loading the 注文 file', () => runFlow([[csvSource('in.csv'), held]])),
          task('wait', async () => { await gate(); console.log('own line'); })]));`,
    });
    const tmux = (...args) =>
      execFileSync('tmux', ['-u', '-f', '/dev/null', '-S', path('socket'), ...args], { encoding: 'utf8' });
    const screen = (...flags) =>
      tmux('capture-pane', '-p', ...flags)
        .trimEnd()
        .split('\n');
    const command = `env -u NO_COLOR ${environment} '${process.execPath}' '${COMMAND}' run p.js; touch ended; sleep 60`;
    tmux('new-session', '-d', '-x', String(width), '-y', '12', '-c', path(), command);
    try {
      await until(() => /[1-9]\d*% .*\d rows.*\nwait {2}/.test(screen().join('\n')));
      if (width > 100) assert.match(screen()[0], /注文 file {2}█*░+ {2}\d+% {2}[\d,]+ rows {2}\S+\/s {2}.* left$/);
      writeFileSync(path('go'), '');
      await until(() => existsSync(path('ended')));
      const left = screen('-J').map((line) => line.split(' ')[0]);
      assert.deepEqual(left.sort(), ['Done', 'own', 'succeeded', 'succeeded']);
      assert.equal(screen('-e').join().includes('\x1b[32m'), environment === '');
    } finally {
      tmux('kill-server');
    }
  });
}

test.run();
