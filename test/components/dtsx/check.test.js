import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { loadPackage } from 'millrace';
import { test } from 'uvu';
import { folder, millrace } from '../../support.js';
import {
  assign,
  component,
  connection,
  database,
  derive,
  dts,
  dtsx,
  executable,
  flatFile,
  flow,
  readFile,
  sql,
  task,
  writeFile,
  xml,
} from './write.js';

const files = [flatFile('from', 'C:\\Feeds\\in.csv', 'n'), flatFile('to', 'C:\\Feeds\\out.csv', 'twice')];
const copy = flow('Copy', [
  readFile('in', 'from', 'n:i4'),
  derive('d', 'in', { 'twice:i4': '#{in.n} * @factor' }),
  writeFile('out', 'to', 'd', 'd.twice'),
]);
const simple = dtsx({ connections: files, variables: { factor: 2 }, tasks: [copy] });

async function problemsOf(text, inputs, options) {
  const loaded = await loadPackage(folder({ 'p.dtsx': text })('p.dtsx'), options);
  return loaded
    .inspect(inputs)
    .problems.map(({ kind, where, message }) => `${kind}|${where}|${message}`)
    .join('\n');
}

test('the command checks a file or a folder, refuses what is not ready, and runs what is', () => {
  const more = dtsx({
    connections: files,
    variables: { factor: 2 },
    inOrder: true,
    tasks: [copy, executable('Microsoft.FtpTask', 'Send')],
  });
  const path = folder({ 'a.dtsx': simple, 'b.dtsx': more, 'in.csv': 'n\n4\n' });
  const call = (...args) => millrace(args, { cwd: path() });
  const map = ['--map-path', 'C:\\Feeds=.'];
  assert.match(
    call('check', 'a.dtsx').stdout,
    /^a.dtsx: not ready: it needs only connections and paths\n {2}connection from: .* Give --map-path 'C:\\Feeds=FOLDER'/,
  );
  const all = call('check', '.', ...map);
  assert.match(
    all.stdout,
    /^a.dtsx: ready\nb.dtsx: not ready\n {2}Send: The task Microsoft.FtpTask is not supported.*\n\n1 ready, 0 need only connections and paths, 1 need more/,
  );
  assert.equal(all.status, 1);
  assert.deepEqual(JSON.parse(call('check', 'a.dtsx', '--json', ...map).stdout), [
    { package: 'a.dtsx', ready: true, problems: [], notes: [] },
  ]);
  assert.equal(call('run', 'b.dtsx', ...map).status, 2);
  assert.match(call('run', 'a.dtsx', ...map, '--set', 'facter=3').stderr, /There is no parameter or variable "facter"/);
  assert.equal(existsSync(path('out.csv')), false);
  assert.equal(call('run', 'a.dtsx', ...map, '--set', 'User::factor=3').status, 0);
  assert.equal(readFileSync(path('out.csv'), 'utf8'), 'twice\n12\n');
});

test('what cannot be read is named, with the remedy', async () => {
  assert.match(await problemsOf(dtsx({ format: 3 })), /Its format is 3.*Visual Studio/);
  assert.match(await problemsOf(xml('EncryptedData')), /encrypted.*DontSaveSensitive/);
  assert.match(await problemsOf('<a><b></a>'), /Cannot read .*p\.dtsx: 1:10/);
  assert.match(await problemsOf('<a>'.repeat(400)), /nested over 300 deep/);
  const secret = dts(
    'PackageParameters',
    {},
    dts('PackageParameter', { ObjectName: 'key', Sensitive: 'True' }, dts('Property', { Encrypted: 1 }, 'AQAA')),
  );
  const text = dtsx({ variables: { v: '' }, tasks: [assign('use', '@v = @[$Package::key]')] }, secret);
  assert.match(await problemsOf(text), /^parameter\|\$Package::key\|Its value is encrypted.*--set/);
  assert.equal(await problemsOf(text, { params: { key: 'given' } }), '');
});

test('nothing that would change a result is passed over', async () => {
  const tasks = [
    sql('odd', 'SELECT 1', { expressions: { CodePage: '1252' } }),
    task('Script', xml('ScriptProject')),
    assign('typo', '@n = @missing + 1'),
    flow('Flow', [
      readFile('in', 'from', 'n:i4'),
      component('FuzzyLookup', 'fuzzy', { input: { from: 'in' }, output: { keeps: true } }),
      derive('d', 'fuzzy', { x: 'UPPER(#{in.n})' }),
    ]),
    executable('Microsoft.FtpTask', 'off', { with: { Disabled: 'True' } }),
  ];
  const text = dtsx(
    {
      connections: [database(), ...files],
      variables: { n: 1 },
      tasks,
      on: { OnProgress: { tasks: [assign('a', '1')] } },
      with: { EnableConfig: 'True' },
    },
    dts('Configurations', {}, dts('Configuration', { ObjectName: 'env' })),
  );
  const found = await problemsOf(text, { connections: { dw: 'a.db' } }, { mapPath: { 'C:': '.' } });
  assert.deepEqual(found.match(/^\w+\|[^|]*/gm), [
    'unsupported|',
    'unsupported|',
    'unsupported|odd',
    'script|Script',
    'invalid|typo',
    'unsupported|Flow > fuzzy',
    'invalid|Flow > d',
  ]);
});

test('a stored login serves, and no password is shown', async () => {
  const through = (ConnectionString) =>
    dtsx({ connections: [connection('dw', 'OLEDB', { ConnectionString })], tasks: [sql('s', 'SELECT 1')] });
  const server = 'Provider=SQLNCLI11;Data Source=127.0.0.1,1;User ID=etl;';
  assert.match(
    await problemsOf(through(server)),
    /password is encrypted, or was not saved. Give --connection 'dw=URL'/,
  );
  assert.match(
    await problemsOf(through('Provider=OraOLEDB;Password=hunter2')),
    /It is not to SQL Server. Give --connection 'dw=URL'.$/,
  );
  const path = folder({ 'p.dtsx': through(`${server}Password=hunter2`) });
  const { stderr, status } = millrace(['run', 'p.dtsx', '--report', 'r.json'], { cwd: path() });
  assert.equal(status, 1);
  assert.match(stderr, /127\.0\.0\.1/);
  assert.doesNotMatch(stderr + readFileSync(path('r.json')), /hunter2/);
});

test('a path from the root of a Windows disk is not taken for one here', async () => {
  const text = dtsx({
    variables: { dir: '', all: { expression: '@dir + "\\\\"' } },
    tasks: [
      task(
        'clear',
        xml('FileSystemData', {
          TaskOperationType: 'CreateDirectory',
          TaskSourcePath: 'all',
          TaskIsSourceVariable: 'True',
        }),
      ),
    ],
  });
  assert.match(await problemsOf(text), /^path\|clear\|\\ is a path of Windows/);
});

test.run();
