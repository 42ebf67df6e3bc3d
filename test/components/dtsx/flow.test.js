import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { connect, excelDestination, excelSource, loadPackage, runFlow } from 'millrace';
import { test } from 'uvu';
import { csv, folder, lines, projectPath, textOf, withSettings } from '../../support.js';
import { onDatabases } from '../sql/databases.js';
import { component, connection, database, derive, dtsx, flatFile, flow, mapped, readFile, writeFile } from './write.js';

const each = onDatabases(test);
const REDIRECT = { errorRowDisposition: 'RedirectRow', truncationRowDisposition: 'RedirectRow' };
const IGNORE = { errorRowDisposition: 'IgnoreFailure', truncationRowDisposition: 'IgnoreFailure' };
const names = (columns) =>
  (typeof columns === 'string' ? columns.split(' ') : columns)
    .map((each) => [each].flat()[0].replace(/:.*|^.*[.>]/g, ''))
    .join(' ');

/**
 * Runs a data flow. `sources` gives the columns and text of each file that is read, and `results` the output and columns
 * of each that is written. Returns the rows of those.
 */
async function run(
  sources,
  components,
  results,
  { file, connections = [], given, options, tasks = [], variables } = {},
) {
  const all = [
    ...Object.entries(sources).map(([name, [columns, , more]]) => [name, columns, readFile(name, name, columns, more)]),
    ...Object.entries(results).map(([name, [from, columns]]) => [name, columns, writeFile(name, name, from, columns)]),
  ];
  const files = all.map(([name, columns]) =>
    flatFile(name, `C:\\Data\\${name}.csv`, names(columns), { ColumnNamesInFirstDataRow: 'False', ...file }),
  );
  const path = folder({
    ...Object.fromEntries(Object.entries(sources).map(([name, [, text]]) => [`${name}.csv`, text])),
    'p.dtsx': dtsx({
      variables,
      connections: [...files, ...connections],
      inOrder: true,
      tasks: [...tasks, flow('Flow', [...all.map((each) => each[2]), ...components])],
    }),
  });
  await (await loadPackage(path('p.dtsx'), { mapPath: { 'c:\\data': path() }, ...options })).run({
    connections: given,
  });
  return Object.fromEntries(
    Object.keys(results).map((name) => [
      name,
      readFileSync(path(`${name}.csv`), 'latin1')
        .split('\n')
        .slice(0, -1),
    ]),
  );
}

test('a flat file in code page 1252 has its columns derived, replaced and converted', async () => {
  const steps = [
    derive(
      'd',
      'in',
      {
        'total:numeric(9,2)': '#{in.n} * #{in.price} * @[User::rate]',
        'half:i4': '#{in.n} / 2',
        'big:bool': '#{in.n} > 2',
      },
      undefined,
      {
        input: {
          from: 'in',
          columns: [['in.name', { Expression: '[UPPER](#{in.name})' }, { usageType: 'readWrite' }]],
        },
      },
    ),
    component('DataConvert', 'c', {
      input: { from: 'd' },
      output: {
        keeps: true,
        columns: [
          ['name:wstr(2)', { SourceInputColumnLineageID: '#{in.name}' }, IGNORE],
          ['price:i4', { SourceInputColumnLineageID: '#{in.price}' }],
        ],
      },
    }),
    component('CopyMap', 'copy', {
      input: { from: 'c' },
      output: { keeps: true, columns: [['again:i4', { copyColumnId: '#{in.n}' }]] },
    }),
    component('CharacterMap', 'map', {
      input: { from: 'copy' },
      output: { keeps: true, columns: [['low', { InputColumnLineageID: '#{in.name}', MapFlags: 256 }]] },
    }),
  ];
  const source = [
    'name n:i4 price:numeric(9,3) day:dbDate',
    Buffer.from('café,3,1.559,3/4/2024\n,,2.5,12/31/2024\n', 'latin1'),
  ];
  const { out } = await run(
    { in: source },
    steps,
    { out: ['map', 'in.name c.name>short c.price d.total d.half d.big copy.again map.low in.day'] },
    { variables: { rate: 2 } },
  );
  assert.deepEqual(out, ['CAFÉ,CA,2,9.35,1,True,3,café,2024-03-04', ',,2,0.00,0,False,0,,2024-12-31']);
});

test('a bad row fails the flow with its line, or goes to the error output with its code and column', async () => {
  const text = '1,abc\nx,abc\n3,abcd\n0,a\n';
  await assert.rejects(
    run({ in: ['n:i4 s:str(3)', text] }, [], { out: ['in', 'in.n'] }),
    /"Flow" failed: .*in\.csv, line 2, column "n", value "x"/,
  );
  const source = [
    [
      ['n:i4', {}, REDIRECT],
      ['s:str(3)', {}, REDIRECT],
    ],
    text,
    { errors: ['Row:text'] },
  ];
  const got = await run({ in: source }, [derive('d', 'in', { 'q:i4': '6 / #{in.n}' }, REDIRECT, { errors: [] })], {
    out: ['d', 'in.n d.q'],
    unread: ['in/error', 'in/error.Row in/error.ErrorCode in/error.ErrorColumn'],
    failed: ['d/error', 'in.s d/error.ErrorCode d/error.ErrorColumn'],
  });
  assert.deepEqual(got, {
    out: ['1,6'],
    unread: ['x,abc,-1071607676,1', '3,abcd,-1071607675,2'],
    failed: ['a,-1073450901,3'],
  });
});

const split = (from, condition, attributes, errors) =>
  component('ConditionalSplit', 'split', {
    input: { from },
    outputs: [
      { keeps: true, properties: { Expression: condition, EvaluationOrder: 0 }, with: attributes },
      { keeps: true, properties: { IsDefaultOut: true } },
    ],
    errors,
  });

test('a NULL condition is an error, unless it is ignored or redirected', async () => {
  const sources = { in: ['id n:i4', 'a,1\nb,\nc,9\n', { properties: { RetainNulls: true } }] };
  const results = { yes: ['split/0', 'in.id'], no: ['split/1', 'in.id'] };
  await assert.rejects(run(sources, [split('in', '#{in.n} > 5')], results), /line 2.*NULL/);
  assert.deepEqual(await run(sources, [split('in', '#{in.n} > 5', IGNORE)], results), { yes: ['c'], no: ['a', 'b'] });
  const got = await run(sources, [split('in', '#{in.n} > 5', REDIRECT, [])], {
    ...results,
    bad: ['split/error', 'in.id split/error.ErrorCode'],
  });
  assert.deepEqual(got, { yes: ['c'], no: ['a'], bad: ['b,-1071607765'] });
});

const sorted = (name, from, keys, passed = [], properties) =>
  component('Sort', name, {
    properties,
    input: {
      from,
      columns: [...keys, ...passed].map((each, index) => [
        each.replace(/^-|:.*/g, ''),
        { NewSortKeyPosition: index < keys.length ? (each[0] === '-' ? -1 : 1) * (index + 1) : 0 },
      ]),
    },
    output: {
      columns: [...keys, ...passed].map((each, index) => [
        each.replace(/.*\./, ''),
        { SortColumnId: `#{${each.replace(/^-|:.*/g, '')}}` },
        { sortKeyPosition: index < keys.length ? index + 1 : 0 },
      ]),
    },
  });
const into = (from, pairs) => ({
  from,
  columns: Object.entries(pairs).map(([column, to]) => [column, { OutputColumnLineageID: `#{${to}}` }]),
});

test('multicast, union all, sort and aggregate, on many buffers', async () => {
  const measure = (column, type, from) => [column, { AggregationType: type, AggregationColumnId: `#{${from}}` }];
  const steps = [
    component('Multicast', 'both', {
      input: { from: 'in' },
      outputs: [{ keeps: true }, { keeps: true }, { keeps: true }],
    }),
    component('UnionAll', 'u', {
      inputs: [into('both/0', { 'in.k': 'u.k', 'in.n': 'u.n' }), into('both/1', { 'in.k': 'u.k' })],
      output: { columns: 'k n:i4' },
    }),
    component('Aggregate', 'a', {
      input: { from: 'u' },
      output: {
        columns: [
          measure('k', 0, 'u.k'),
          measure('some:ui8', 1, 'u.n'),
          measure('all:ui8', 2),
          measure('sum:i8', 4, 'u.n'),
          measure('mean:r8', 5, 'u.n'),
          measure('most:i4', 7, 'u.n'),
        ],
      },
    }),
    sorted('s', 'a', ['a.k'], ['a.some:ui8', 'a.all:ui8', 'a.sum:i8', 'a.mean:r8', 'a.most:i4']),
    sorted('distinct', 'both/2', ['-in.k'], [], { EliminateDuplicates: true }),
  ];
  const text = lines('B,0', 2999, (n) => `${['B', 'a', 'c'][n % 3]},${n}`);
  const got = await withSettings({ bufferRows: 100 }, () =>
    run({ in: ['k n:i4', text] }, steps, {
      out: ['s', 's.k s.some s.all s.sum s.mean s.most'],
      keys: ['distinct', 'distinct.k'],
    }),
  );
  assert.deepEqual(got.out, [
    'a,1000,2000,1499500,1499.5,2998',
    'B,1000,2000,1498500,1498.5,2997',
    'c,1000,2000,1500500,1500.5,2999',
  ]);
  assert.deepEqual(got.keys, ['c', 'B', 'a']);
});

test('merge join and merge', async () => {
  const sources = { l: ['id:i4 v', '2,b\n1,a\n'], r: ['id:i4 v', '3,z\n2,x\n2,y\n'] };
  const sorts = [sorted('sl', 'l', ['l.id:i4'], ['l.v']), sorted('sr', 'r', ['r.id:i4'], ['r.v'])];
  const join = (JoinType) =>
    component('MergeJoin', 'j', {
      properties: { JoinType, NumKeyColumns: 1 },
      inputs: [
        { from: 'sl', columns: 'sl.id sl.v' },
        { from: 'sr', columns: 'sr.id sr.v' },
      ],
      output: {
        columns: [
          ['id:i4', { InputColumnID: '#{j<0.sl.id}' }],
          ['a', { InputColumnID: '#{j<0.sl.v}' }],
          ['b', { InputColumnID: '#{j<1.sr.v}' }],
        ],
      },
    });
  const joined = async (type) =>
    (await run(sources, [...sorts, join(type)], { out: ['j', 'j.id j.a j.b'] })).out.join(' ');
  assert.deepEqual(
    [await joined(2), await joined(1), await joined(0)],
    ['2,b,x 2,b,y', '1,a, 2,b,x 2,b,y', '1,a, 2,b,x 2,b,y ,,z'],
  );
  const merge = component('Merge', 'm', {
    inputs: ['sl', 'sr'].map((side) => into(side, { [`${side}.id`]: 'm.id', [`${side}.v`]: 'm.v' })),
    output: { columns: [['id:i4', {}, { sortKeyPosition: 1 }], 'v'] },
  });
  assert.deepEqual((await run(sources, [...sorts, merge], { out: ['m', 'm.v'] })).out, ['a', 'b', 'x', 'y', 'z']);
});

test('pivot, and unpivot back', async () => {
  const cell = (key) => [`${key}:i4`, { SourceColumn: '#{in.n}', PivotKeyValue: key }];
  const steps = [
    component('Pivot', 'p', {
      input: {
        from: 'in',
        columns: ['in.who', 'in.what', 'in.n'].map((column, index) => [column, { PivotUsage: index + 1 }]),
      },
      output: { columns: [['who', { SourceColumn: '#{in.who}' }], cell('ham'), cell('egg')] },
    }),
    component('Multicast', 'both', { input: { from: 'p' }, outputs: [{ keeps: true }, { keeps: true }] }),
    component('UnPivot', 'u', {
      input: {
        from: 'both/1',
        columns: [
          ['p.who', { DestinationColumn: '#{u.who}' }],
          ...['ham', 'egg'].map((key) => [`p.${key}`, { DestinationColumn: '#{u.n}', PivotKeyValue: key }]),
        ],
      },
      output: { columns: ['who', 'n:i4', ['what', { PivotKey: true }]] },
    }),
  ];
  const got = await run({ in: ['who what n:i4', 'a,ham,1\na,egg,2\nb,egg,3\n'] }, steps, {
    wide: ['both/0', 'p.who p.ham p.egg'],
    long: ['u', 'u.who u.what u.n'],
  });
  assert.deepEqual(got, { wide: ['a,1,2', 'b,,3'], long: ['a,ham,1', 'a,egg,2', 'b,egg,3'] });
});

const lookup = (properties, connection, attributes) =>
  component('Lookup', 'look', {
    properties,
    connection,
    input: { from: 'in', columns: [['in.code', { JoinToReferenceColumn: 'code' }]] },
    outputs: [
      { keeps: true, columns: [['label', { CopyFromReferenceColumn: 'label' }]], with: attributes },
      { keeps: true },
    ],
    errors: [],
  });
const onDatabase = (db, more) => ({ connections: [database()], given: { dw: db }, ...more });
const toTable = (name, from, table, columns, attributes, errors) =>
  component('OLEDBDestination', name, {
    connection: 'dw',
    properties: { AccessMode: 3, OpenRowset: `[dbo].[${table}]` },
    input: { from, columns: mapped(columns), with: attributes },
    errors,
  });

each('a lookup takes the first match, minds case, and sends a miss where it is told', async ({ db, create, types }) => {
  const table = await create(
    `id int, code ${types.text}, label ${types.text}`,
    "(1, 'a', 'first'), (2, 'a', 'second'), (3, 'B', 'other')",
  );
  const SqlCommand = `SELECT [code], [label] FROM [dbo].[${table}] ORDER BY id`;
  const look = (step, more) =>
    run({ in: ['code', 'a\nb\n'] }, [step], { out: ['look', 'in.code look.label'], ...more }, onDatabase(db));
  await assert.rejects(look(lookup({ SqlCommand }, 'dw')), /line 2/);
  assert.deepEqual(await look(lookup({ SqlCommand }, 'dw', IGNORE)), { out: ['a,first', 'b,'] });
  assert.deepEqual(await look(lookup({ SqlCommand, NoMatchBehavior: 1 }, 'dw'), { miss: ['look/1', 'in.code'] }), {
    out: ['a,first'],
    miss: ['b'],
  });
  const { bad } = await look(lookup({ SqlCommand }, 'dw', REDIRECT), {
    bad: ['look/error', 'in.code look/error.ErrorCode look/error.ErrorColumn'],
  });
  assert.deepEqual(bad, ['b,-1071607778,0']);
});

test('a lookup reads the cache that an earlier flow filled', async () => {
  const db = connect(folder()('a.db'));
  await db.execute("CREATE TABLE t (k TEXT, v TEXT); INSERT INTO t VALUES ('a', 'cached'), ('b', 'unwanted')");
  const fill = flow('Fill', [
    component('OLEDBSource', 's', {
      connection: 'dw',
      properties: {
        AccessMode: 2,
        OpenRowset: '',
        SqlCommand: 'SELECT * FROM t WHERE k = ?',
        ParameterMapping: '"Parameter0:Input",{key};',
      },
      output: { columns: 'k v' },
    }),
    component('Cache', 'c', {
      connection: 'cache',
      input: {
        from: 's',
        columns: [
          ['s.k', { CacheColumnName: 'code' }],
          ['s.v', { CacheColumnName: 'label' }],
        ],
      },
      output: { keeps: true },
    }),
  ]);
  const more = { connections: [database(), connection('cache', 'CACHE')], tasks: [fill], variables: { key: 'a' } };
  const { out } = await run(
    { in: ['code', 'a\nb\n'] },
    [lookup({ ConnectionType: 1 }, 'cache', IGNORE)],
    { out: ['look', 'look.label in.code'] },
    onDatabase(db, more),
  ).finally(() => db.close());
  assert.deepEqual(out, ['cached,a', ',b']);
});

each(
  'a destination loads its mapped columns, redirects what the server refuses, and needs its table',
  async ({ db, create, lines, newName, types }) => {
    const table = await create(`id int PRIMARY KEY, price ${types.decimal}`, '(2, 0)');
    const sources = { in: ['n:i4 cost:numeric(9,3) note', '1,1.259,a\n2,2,b\n'] };
    const load = (name, attributes, results = {}, options) =>
      run(
        sources,
        [toTable('t', 'in', name, 'in.n>id in.cost>price', attributes, [])],
        results,
        onDatabase(db, { options }),
      );
    await assert.rejects(load(table), /line 2/);
    assert.deepEqual(await load(table, REDIRECT, { bad: ['t/error', 'in.n in.note t/error.ErrorCode'] }), {
      bad: ['2,b,-1071607683'],
    });
    assert.deepEqual(await lines(table), ['1,1.25', '2,0.00']);
    const fresh = newName();
    await assert.rejects(load(fresh), /has no table .* --create-tables/);
    await load(fresh, undefined, {}, { createTables: true });
    assert.deepEqual(await lines(fresh), ['1,1.259', '2,2.000']);
  },
);

each('a slowly changing dimension, as its wizard lays it out', async ({ db, create, lines, types: { text } }) => {
  const table = await create(
    `id int, name ${text}, city ${text}, live int`,
    "(1, 'Ann', 'Ely', 1), (2, 'Bo', 'Rye', 1), (3, 'Cy', 'Old', 0), (3, 'Cy', 'Ayr', 1)",
  );
  const update = (name, from, set, columns, output) =>
    component('OLEDBCommand', name, {
      connection: 'dw',
      properties: { SqlCommand: `UPDATE [dbo].[${table}] SET ${set} WHERE [id] = ? AND [live] = 1` },
      input: { from, columns: columns.map((column, index) => `${column}>Param_${index}`) },
      output,
    });
  const same = { 'in.id': 'u.id', 'in.name': 'u.name', 'in.city': 'u.city' };
  const steps = [
    component('SCD', 'scd', {
      connection: 'dw',
      properties: { SqlCommand: `SELECT [id], [name], [city] FROM [dbo].[${table}]`, CurrentRowWhere: '[live] = 1' },
      input: {
        from: 'in',
        columns: mapped('in.id in.name in.city').map((column, index) => [column, { ColumnType: index + 1 }]),
      },
      outputs: Array(6).fill({ keeps: true }),
    }),
    update('overwrite', 'scd/3', '[name] = ?', ['in.name', 'in.id']),
    update('expire', 'scd/4', '[live] = 0', ['in.id'], { keeps: true }),
    component('UnionAll', 'u', {
      inputs: [into('scd/1', same), into('expire', same)],
      output: { columns: 'id:i4 name city' },
    }),
    derive('d', 'u', { 'live:i4': '1' }),
    toTable('insert', 'd', table, 'u.id u.name u.city d.live'),
  ];
  for (const _ of [1, 2]) {
    await run({ in: ['id:i4 name city', '1,Anne,Ely\n2,Bo,Hay\n3,Cy,Ayr\n4,Di,Usk\n'] }, steps, {}, onDatabase(db));
    assert.deepEqual(await lines(table), [
      '1,Anne,Ely,1',
      '2,Bo,Hay,1',
      '2,Bo,Rye,0',
      '3,Cy,Ayr,1',
      '3,Cy,Old,0',
      '4,Di,Usk,1',
    ]);
  }
});

test('a module stands for a script component', async () => {
  const step = component('ScriptComponentHost', 'Number rows', {
    input: { from: 'in', columns: 'in.word' },
    output: { keeps: true, columns: 'place:i4' },
  });
  const options = { scripts: { 'Number rows': projectPath('fixtures/modules/number-rows.js') } };
  const { out } = await run(
    { in: ['word', 'a\nb\n'] },
    [step],
    { out: ['Number rows', ['in.word', 'Number rows.place']] },
    { options, variables: { first: 10 } },
  );
  assert.deepEqual(out, ['a,10', 'b,11']);
});

async function copy(files, from, to, columns = 'a b', properties) {
  const steps = [
    readFile('in', 'from', columns),
    writeFile('out', 'to', 'in', names(columns).replace(/\w+/g, 'in.$&'), properties),
  ];
  const path = folder({
    ...files,
    'p.dtsx': dtsx({
      connections: [flatFile('from', 'D:\\IN.txt', ...from), flatFile('to', 'D:\\out.txt', ...to)],
      tasks: [flow('Copy', steps)],
    }),
  });
  await (await loadPackage(path('p.dtsx'), { mapPath: { 'D:': path() } })).run();
  return readFileSync(path('out.txt'));
}

test('flat files: qualifiers, skipped rows, short and long rows, widths, appending and encodings', async () => {
  const text = (...rest) => copy(...rest).then(String);
  const quoted = { TextQualifier: '_x0022_', delimiter: '_x003B_', lineEnd: '_x000D__x000A_' };
  assert.equal(
    await text(
      { 'in.txt': 'title\r\nx;y\r\n"1;2";3\r\n' },
      ['a b', { ...quoted, HeaderRowsToSkip: 1 }],
      ['a b', quoted],
    ),
    '"a";"b"\r\n"1;2";"3"\r\n',
  );
  assert.equal(
    await text({ 'in.txt': 'a,b\n1\n"2",3,4\n' }, ['a b'], ['a b', { delimiter: '_x007C__x007C_' }]),
    'a||b\n1||\n"2"||3,4\n',
  );
  assert.equal(
    await text(
      { 'in.txt': 'a  b\n1  xyz\n' },
      ['a=3 b', { Format: 'RaggedRight' }],
      ['a=4 b', { Format: 'RaggedRight' }],
    ),
    'a   b\n1   xyz\n',
  );
  const bare = { ColumnNamesInFirstDataRow: 'False' };
  assert.equal(
    await text({ 'in.txt': 'a,b\n1,2\n', 'out.txt': 'old\n' }, ['a b'], ['a b', bare], 'a b', { Overwrite: false }),
    'old\n1,2\n',
  );
  const wide = await copy(
    { 'in.txt': 'a,b\né,漢\n' },
    ['a b', { CodePage: 65001 }],
    ['a b', { ...bare, Unicode: 'True' }],
  );
  assert.equal(wide.toString('utf16le'), '\ufeffé,漢\n');
  for (const [CodePage, expected] of [
    [1252, '€\x81,ð\n'],
    [28591, '\x80\x81,ð\n'],
    [28599, '\x80\x81,ğ\n'],
  ]) {
    const files = { 'in.txt': Buffer.from('a,b\n\x80\x81,\xf0\n', 'latin1') };
    assert.equal(String(await copy(files, ['a b', { CodePage }], ['a b', { ...bare, CodePage: 65001 }])), expected);
  }
});

test('flows that run side by side and append to one file lose no row', async () => {
  const copy = (name) =>
    flow(name, [readFile('in', 'from', 'a'), writeFile('out', 'to', 'in', 'in.a', { Overwrite: false })]);
  const connections = ['from', 'to'].map((name) =>
    flatFile(name, `C:\\${name}.csv`, 'a', { ColumnNamesInFirstDataRow: 'False' }),
  );
  const path = folder({ 'from.csv': 'x\n', 'p.dtsx': dtsx({ connections, tasks: ['1', '2', '3'].map(copy) }) });
  await (await loadPackage(path('p.dtsx'), { mapPath: { 'C:\\': path() } })).run();
  assert.equal(readFileSync(path('to.csv'), 'utf8'), 'x\nx\nx\n');
});

test('a workbook is read, and added to', async () => {
  const book = (name) =>
    connection(name, 'EXCEL', {
      ConnectionString: `Provider=Microsoft.ACE.OLEDB.12.0;Data Source=C:\\${name}.xlsx;Extended Properties="EXCEL 12.0 XML;HDR=YES";`,
    });
  const properties = { AccessMode: 0, OpenRowset: 'Sales$' };
  const steps = [
    component('ExcelSource', 'in', { connection: 'from', properties, output: { columns: 'item n:r8' } }),
    component('ExcelDestination', 'out', {
      connection: 'to',
      properties,
      input: { from: 'in', columns: mapped('in.item in.n') },
    }),
  ];
  const path = folder({ 'p.dtsx': dtsx({ connections: [book('from'), book('to')], tasks: [flow('Copy', steps)] }) });
  await runFlow([
    [csv('item,n\nham,1.5\n', { types: { n: 'float64' } }), excelDestination(path('from.xlsx'), { sheet: 'Sales' })],
  ]);
  const loaded = await loadPackage(path('p.dtsx'), { mapPath: { 'C:\\': path() } });
  assert.equal(existsSync(path('to.xlsx')), false);
  await loaded.run();
  await loaded.run();
  assert.equal(await textOf(excelSource(path('to.xlsx'), { sheet: 'Sales' })), 'item,n\nham,1.5\nham,1.5\n');
});

test.run();
