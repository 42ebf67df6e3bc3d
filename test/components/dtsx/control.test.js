import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { connect, loadPackage } from 'millrace';
import { test } from 'uvu';
import { folder, projectPath } from '../../support.js';
import { onDatabases } from '../sql/databases.js';
import { withMailServer } from '../tasks/mail-server.js';
import {
  assign,
  component,
  connection,
  database,
  dts,
  dtsx,
  executable,
  flatFile,
  flow,
  readFile,
  sql,
  task,
  xml,
} from './write.js';

/** A task that logs its name, or else a variable. */
const log = (name, variable, options) =>
  sql(name, `INSERT INTO log VALUES (${variable ? '?' : `'${name}'`})`, {
    params: variable ? [variable] : [],
    ...options,
  });
const fail = (name, options) => sql(name, 'INSERT INTO missing VALUES (1)', options);
const sequence = (name, options) => executable('STOCK:SEQUENCE', name, options);
const forEach = (name, enumerator, variables, tasks, expressions = []) =>
  executable(
    'STOCK:FOREACHLOOP',
    name,
    { tasks, inOrder: true },
    dts('ForEachEnumerator', {}, expressions, dts('ObjectData', {}, enumerator)),
    dts(
      'ForEachVariableMappings',
      {},
      variables.map((VariableName, ValueIndex) => dts('ForEachVariableMapping', { VariableName, ValueIndex })),
    ),
  );

/** Returns what runs a package, and gives what it has logged and how it failed. */
function prepared({ connections = [], ...parts }, files = {}, options = {}) {
  const path = folder({ ...files, 'p.dtsx': dtsx({ connections: [database(), ...connections], ...parts }) });
  const run = async ({ connections: given, before = '', ...inputs } = {}) => {
    const db = connect(path('dw.db'));
    await db.execute(`CREATE TABLE IF NOT EXISTS log (text TEXT); ${before}`);
    const loaded = await loadPackage(path('p.dtsx'), { mapPath: { 'C:\\Data': path() }, ...options });
    const error = await loaded.run({ connections: { dw: path('dw.db'), ...given }, ...inputs }).then(
      () => undefined,
      ({ message }) => message,
    );
    const rows = await db.query('SELECT text FROM log ORDER BY rowid').finally(() => db.close());
    return { logged: rows.map(({ text }) => text), error };
  };
  return Object.assign(run, { path });
}

async function logged(...rest) {
  const { logged, error } = await prepared(...rest)();
  assert.equal(error, undefined);
  return logged;
}

test('constraints: success, failure, completion, expressions, AND and OR, and a disabled task', async () => {
  const [failure, completion, or] = [{ Value: 1 }, { Value: 2 }, { LogicalAnd: 'False' }];
  const after = [
    ['bad', 'on success'],
    ['bad', 'on failure', failure],
    ['bad', 'on completion', completion],
    ['on success', 'after skipped', completion],
    ['good', 'and'],
    ['bad', 'and'],
    ['good', 'or', or],
    ['bad', 'or', or],
    ['off', 'after off'],
    ['bad', 'true', { EvalOp: 1, Expression: '@n == 1' }],
    ['good', 'false', { EvalOp: 3, Expression: '@n == 2' }],
    ['bad', 'either', { EvalOp: 4, Expression: '@n == 1' }],
  ];
  const tasks = [
    fail('bad'),
    log('good'),
    log('off', '', { with: { Disabled: 'True' } }),
    ...[...new Set(after.map(([, to]) => to))].map((name) => log(name)),
  ];
  const { logged, error } = await prepared({ variables: { n: 1 }, tasks, after })();
  assert.deepEqual(logged.sort(), ['after off', 'either', 'good', 'on completion', 'on failure', 'or', 'true']);
  assert.match(error, /^"bad" failed: .*no such table: missing/);
});

test('MaximumErrorCount, and the flags that fail a parent or force a result', async () => {
  const outcome = async (attributes, ...tasks) => (await prepared({ with: attributes, tasks })()).error !== undefined;
  assert.equal(await outcome({ MaxErrorCount: 2 }, fail('a')), false);
  assert.equal(await outcome({ MaxErrorCount: 2 }, fail('a'), sequence('s', { tasks: [fail('b')] })), true);
  assert.equal(await outcome({ MaxErrorCount: 0 }, fail('a'), fail('b')), false);
  assert.equal(
    await outcome(
      { MaxErrorCount: 0 },
      sequence('s', { tasks: [fail('a', { with: { FailPackageOnFailure: 'True' } })] }),
    ),
    true,
  );
  assert.equal(await outcome({}, log('a', '', { with: { ForceExecutionResult: 1 } })), true);
});

test('MaxConcurrentExecutables limits how many tasks run at once', async () => {
  const wait =
    'let now = 0; export const seen = []; export default async () => { seen.push(++now); await new Promise((done) => setTimeout(done, 30)); now--; }';
  const names = ['a', 'b', 'c', 'd'];
  for (const most of [1, 3]) {
    const module = folder({ 'wait.mjs': wait })('wait.mjs');
    const scripts = Object.fromEntries(names.map((name) => [name, module]));
    await logged(
      { with: { MaxConcurrentExecutables: most }, tasks: names.map((name) => task(name, xml('ScriptProject'))) },
      {},
      { scripts },
    );
    assert.equal(Math.max(...(await import(module)).seen), most);
  }
});

test('errors go to handlers from the task outwards, unless one stops them', async () => {
  const outer = { OnError: { tasks: [log('outer', 'System::SourceName')] } };
  const inner = (variables) => ({ on: { OnError: { variables, tasks: [log('inner', 'System::ErrorDescription')] } } });
  const { logged: both, error } = await prepared({
    on: outer,
    tasks: [sequence('s', { tasks: [fail('bad', inner())] })],
  })();
  assert.match(both.join('|'), /no such table: missing.*\|bad$/);
  assert.ok(error);
  assert.equal((await logged({ on: outer, tasks: [fail('bad', inner({ 'System::Propagate': false }))] })).length, 1);
  const on = { OnPreExecute: { tasks: [log('pre')] }, OnPostExecute: { tasks: [log('post')] } };
  assert.deepEqual(await logged({ tasks: [log('task', '', { on })] }), ['pre', 'task', 'post']);
});

test('variables have scopes, expressions are worked out at each read, and --set reaches them', async () => {
  const variables = {
    n: 1,
    label: { expression: '@[$Package::word] + (DT_WSTR,9)@n' },
    day: { type: 7, value: '3/4/2024 1:05:00 PM' },
  };
  const tasks = [
    log('a', 'User::label'),
    assign('add', '@[User::n] := @n + 1'),
    sequence('inner', { variables: { n: 7 }, tasks: [log('b', 'n'), log('c', 'label')], inOrder: true }),
    sql('d', 'never run', {
      expressions: { SqlStatementSource: `"INSERT INTO log VALUES ('" + (DT_WSTR,9)MONTH(@day) + "')"` },
    }),
    log('e', '', { expressions: { Disable: '@n == 2' } }),
  ];
  const parts = { variables, parameters: { word: 'n=' }, tasks, inOrder: true };
  assert.deepEqual(await logged(parts), ['n=1', '7', 'n=2', '3']);
  const params = { '$Package::word': '#', '\\Package.Variables[User::n].Value': '5', day: '2024-12-01' };
  assert.deepEqual((await prepared(parts)({ params })).logged, ['#5', '7', '#6', '12', 'e']);
  assert.match((await prepared(parts)({ params: { day: '1/2/2024' } })).error, /never guessed/);
});

test('For and Foreach loops over numbers, items, rows and files', async () => {
  const item = (...values) =>
    xml(
      'FEIEItem',
      {},
      values.map((Value) => xml('FEIEItemValue', { Value })),
    );
  const files = xml(
    'ForEachFileEnumeratorProperties',
    {},
    [{ Folder: 'C:\\Data' }, { FileSpec: '*.csv' }, { FileNameRetrievalType: 0 }].map((each) =>
      xml('FEFEProperty', each),
    ),
  );
  const count = flow('count', [
    readFile('in', 'file', 'a'),
    component('RowCount', 'c', {
      properties: { VariableName: 'User::n' },
      input: { from: 'in' },
      output: { keeps: true },
    }),
  ]);
  const keep = flow('keep', [
    readFile('in', 'file', 'a'),
    component('RecordsetDestination', 'r', {
      properties: { VariableName: 'rows' },
      input: { from: 'in', columns: 'in.a' },
    }),
  ]);
  const overRows = (name) => forEach(name, xml('FEEADO', { VarName: 'User::rows' }), ['text'], [log('row', 'text')]);
  const tasks = [
    executable('STOCK:FORLOOP', 'for', {
      with: { InitExpression: '@n = 1', EvalExpression: '@n < 3', AssignExpression: '@n = @n + 1' },
      tasks: [log('pass', 'n')],
    }),
    forEach(
      'items',
      xml('FEIEItems', {}, item('x', 5), item('y', 6)),
      ['text', 'n'],
      [log('one', 'text'), log('two', 'n')],
    ),
    sql('query', "SELECT 'p' UNION ALL SELECT 'q'", { result: 'Rowset', results: { 0: 'rows' } }),
    overRows('rows'),
    forEach('files', files, ['text'], [count, log('rows', 'n')]),
    keep,
    overRows('kept'),
  ];
  const connections = [flatFile('file', 'Z:\\gone.csv', 'a', { expressions: { ConnectionString: '@text' } })];
  const got = await logged(
    { variables: { n: 0, text: '', rows: null }, connections, tasks, inOrder: true },
    { 'a.csv': 'a\nr\ns\nt\n', 'B.CSV': 'a\nu\n', 'c.txt': '' },
  );
  assert.equal(got.join(''), '12x5y6pq31u');
});

const filesIn = (Folder) =>
  xml(
    'ForEachFileEnumeratorProperties',
    {},
    [{ Folder }, { FileSpec: '*.csv' }, { Recurse: -1 }].map((each) => xml('FEFEProperty', each)),
  );

test('a loop gives the paths of Windows, which expressions can take apart', async () => {
  const variables = { path: '', name: { expression: 'RIGHT(@path, FINDSTRING(REVERSE(@path), "\\\\", 1) - 1)' } };
  for (const named of ['C:\\Data', 'C:\\Data\\']) {
    const run = prepared({
      variables,
      tasks: [forEach('files', filesIn(named), ['path'], [log('whole', 'path'), log('last', 'name')])],
    });
    mkdirSync(run.path('in'));
    writeFileSync(run.path('in/a.csv'), '');
    assert.deepEqual(await run(), { logged: ['C:\\Data\\in\\a.csv', 'a.csv'], error: undefined });
  }
});

test('a loop that sets a variable which has an expression gets a note', async () => {
  const { path } = prepared({
    variables: { path: { expression: '"fixed"' } },
    tasks: [forEach('files', filesIn('C:\\Data'), ['path'], [])],
  });
  assert.match((await loadPackage(path('p.dtsx'))).inspect().notes.join(), /files sets User::path in vain/);
});

onDatabases(test)(
  'Execute SQL binds parameters and a row, and a container is one transaction',
  async ({ address, create, lines, types, kind }) => {
    const table = await create(`id int, name ${types.text}, seen ${types.timestamp}`);
    const insert = (name) =>
      sql(name, `INSERT INTO [dbo].[${table}] VALUES (?, ?, ?) -- is it?`, { params: ['n', 'text', 'day'] });
    const variables = { n: 1, text: "O'Neil?", day: { type: 7, value: '1/2/2024 3:04:05 AM' } };
    const output = sql('output', 'SET ? = ? * 10', {
      params: [{ DtsVariableName: 'n', ParameterDirection: 'Output' }, 'n'],
    });
    const tasks = [
      sql('clear', `TRUNCATE TABLE ${table}`),
      insert('first'),
      sql('next', `SELECT max(id) + 1 AS n, N'b' FROM ${table}`, {
        result: 'SingleRow',
        results: { N: 'n', 1: 'text' },
      }),
      kind === 'mssql' ? output : assign('output', '@n = @n * 10'),
      insert('second'),
      sequence('whole', {
        with: { TransactionOption: 2 },
        inOrder: true,
        tasks: [
          insert('undone'),
          sql('none', `SELECT id FROM ${table} WHERE id < 0`, { result: 'SingleRow', results: { 0: 'n' } }),
        ],
      }),
    ];
    const { error } = await prepared({ variables, tasks, inOrder: true })({ connections: { dw: address } });
    assert.match(error, /"whole > none" failed: It expects a single row/);
    assert.deepEqual(
      (await lines(table)).map((line) => line.replace(/\.0+$/, '')),
      ["1,O'Neil?,2024-01-02 03:04:05", '20,b,2024-01-02 03:04:05'],
    );
  },
);

test("a child gets parameters, its parent's variables, and the project's connections and parameters", async () => {
  const text = (tag, value) => xml(tag, {}, value);
  const call = task(
    'call',
    xml(
      'ExecutePackageTask',
      {},
      text('UseProjectReference', 'True'),
      text('PackageName', 'Child.dtsx'),
      xml(
        'ParameterAssignment',
        {},
        text('ParameterName', 'given'),
        text('BindedVariableOrParameterName', 'User::text'),
      ),
    ),
  );
  const property = (name, value) => xml('SSIS:Property', { 'SSIS:Name': name }, value);
  const tasks = [
    log('a', '$Package::given', { connection: 'shared' }),
    log('b', '$Project::site', { connection: 'shared' }),
    assign('c', '@text = "changed"'),
  ];
  const run = prepared(
    { variables: { text: 'passed' }, tasks: [call, log('after', 'text')], inOrder: true },
    {
      'child.dtsx': dtsx({ format: 6, parameters: { given: 'default' }, tasks, inOrder: true }),
      'shared.conmgr': database('shared'),
      'Project.params': xml(
        'SSIS:Parameters',
        {},
        xml(
          'SSIS:Parameter',
          { 'SSIS:Name': 'site' },
          xml('SSIS:Properties', {}, property('Value', 'north'), property('DataType', 18)),
        ),
      ),
    },
  );
  assert.match((await run()).error, /is not ready.\n {2}connection shared: It logs in through Windows/);
  assert.deepEqual(await run({ connections: { shared: run.path('dw.db') } }), {
    logged: ['passed', 'north', 'changed'],
    error: undefined,
  });
});

test('a restart does only what is left, with the variables that were set', async () => {
  const run = prepared({
    variables: { n: 0 },
    inOrder: true,
    tasks: [assign('set', '@n = 42'), log('once'), fail('needs a table'), log('last', 'n')],
  });
  const checkpoint = run.path('p.checkpoint');
  assert.ok((await run({ checkpoint })).error);
  assert.deepEqual(await run({ checkpoint, before: 'CREATE TABLE missing (n)' }), {
    logged: ['once', '42'],
    error: undefined,
  });
  assert.equal(existsSync(checkpoint), false);
});

test('File System tasks', async () => {
  const variables = {};
  const operation = (TaskOperationType, from, to = from) => {
    const name = `v${Object.keys(variables).length}`;
    Object.assign(variables, { [name]: `C:\\Data\\w\\${from}`, [`${name}to`]: `C:\\Data\\w\\${to}` });
    return task(
      name,
      xml('FileSystemData', {
        TaskOperationType,
        TaskSourcePath: name,
        TaskIsSourceVariable: 'True',
        TaskDestinationPath: `${name}to`,
        TaskIsDestinationVariable: 'True',
      }),
    );
  };
  const tasks = [
    ['CreateDirectory', 'x'],
    ['CopyFile', 'a', 'x'],
    ['CopyFile', 'a', 'b'],
    ['MoveFile', 'b', 'x'],
    ['RenameFile', 'x\\b', 'x\\c'],
    ['CopyDirectory', 'x', 'y'],
    ['CopyDirectory', 'x', 'gone'],
    ['DeleteDirectory', 'gone'],
    ['DeleteDirectoryContent', 'x'],
    ['MoveDirectory', 'y', 'z'],
    ['DeleteFile', 'z\\a'],
    ['CopyFile', 'a', 'z\\c'],
  ].map((each) => operation(...each));
  const run = prepared({ variables, tasks, inOrder: true });
  mkdirSync(run.path('w'));
  writeFileSync(run.path('w/a'), 'text');
  assert.match((await run()).error, /c is there already, and the task may not overwrite it/);
  assert.deepEqual(readdirSync(run.path('w'), { recursive: true }).sort(), ['a', 'x', 'z', 'z/c']);
  assert.equal(readFileSync(run.path('w/z/c'), 'utf8'), 'text');
});

test('Execute Process uses no shell, and a module stands for a script task', async () => {
  const data = {
    Executable: 'node.exe',
    Arguments: '-p "process.argv.slice(1).join()" "a b" $HOME;',
    StandardOutputVariable: 'User::text',
  };
  const tasks = [
    task('run', xml('ExecuteProcessData', data)),
    assign('cut', '@text = REPLACE(@text, "\\n", "")'),
    log('first'),
    task('Script', xml('ScriptProject')),
    log('show', 'text'),
  ];
  const options = {
    mapPath: { 'node.exe': process.execPath },
    scripts: { Script: projectPath('fixtures/modules/script-task.js') },
  };
  assert.deepEqual(await logged({ variables: { text: '' }, tasks, inOrder: true }, {}, options), [
    'first',
    'a b,$HOME; 1',
  ]);
});

test('Send Mail', () =>
  withMailServer(async (url, received) => {
    const data = {
      SMTPServer: '{mail}',
      From: 'etl@example.com',
      To: 'a@example.com;b@example.com',
      MessageSource: 'All done.',
      FileAttachments: 'C:\\Data\\a.txt',
    };
    const tasks = [
      task('tell', xml('SendMailTaskData', data), { expressions: { Subject: '"From " + @[System::PackageName]' } }),
    ];
    const connections = [
      connection('mail', 'SMTP', {
        ConnectionString: `SmtpServer=${new URL(url).host};UseWindowsAuthentication=False;`,
      }),
    ];
    await logged({ connections, tasks }, { 'a.txt': 'attached' });
    assert.match(
      received.join('\n'),
      /RCPT TO:<a@example.com>.*RCPT TO:<b@example.com>.*Subject: From Package.*All done\..*filename=a\.txt/s,
    );
  }));

test.run();
