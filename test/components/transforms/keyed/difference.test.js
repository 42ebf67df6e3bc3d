import assert from 'node:assert/strict';
import { csvFormatter, derivedColumn, runFlow, tableDifference } from 'millrace';
import { test } from 'uvu';
import { csv, sink, withSettings } from '../../../support.js';

/** The CSV of some outputs, and the component's record. */
async function differ(older, newer, options, ports = ['new', 'deleted', 'updated', 'unchanged']) {
  const difference = tableDifference(options);
  const ends = ports.map(() => sink());
  const { components } = await runFlow([
    [older, difference.input('old')],
    [newer, difference.input('new')],
    ...ports.map((port, index) => [difference.output(port), csvFormatter(), ends[index]]),
  ]);
  const texts = Object.fromEntries(ports.map((port, index) => [port, ends[index].text()]));
  return Object.defineProperty(texts, 'record', { value: components.find(({ kind }) => kind === 'tableDifference') });
}

test('a dimension: groups, a surrogate key, and a column that is not compared', async () => {
  const dimension =
    'sk,id,city,name,seen\n100,1,Oslo,Ann,a\n101,2,Rome,Bo,a\n102,3,,Cy,a\n103,4,Bern,Di,a\n104,10,Kyiv,Ed,a\n';
  const feed = 'ID,name,city,seen\n1,Anne,Paris,b\n2,Bob,Rome,b\n3,Cy,,b\n5,Flo,Riga,b\n10,Ed,"",b\n';
  const options = { key: 'id', compare: { history: ['city'], fix: ['name'] }, preferOld: ['sk'] };
  for (const sorted of [false, true]) {
    assert.deepEqual(
      await differ(csv(dimension), csv(feed), { ...options, sorted }, [
        'new',
        'deleted',
        'history',
        'fix',
        'unchanged',
      ]),
      {
        new: 'ID,name,city,seen\n5,Flo,Riga,b\n',
        deleted: 'sk,id,city,name,seen\n103,4,Bern,Di,a\n',
        history: 'ID,name,city,seen,sk\n1,Anne,Paris,b,100\n10,Ed,"",b,104\n',
        fix: 'ID,name,city,seen,sk\n2,Bob,Rome,b,101\n',
        unchanged: 'ID,name,city,seen,sk\n3,Cy,,b,102\n',
      },
    );
  }
});

test('unchanged rows are counted though nothing reads them', async () => {
  const { record, updated } = await differ(
    csv('id,v,w\n1,a,1\n2,b,1\n3,c,1\n'),
    csv('id,v,w\n3,c,2\n2,x,2\n1,a,2\n'),
    { key: 'id', preferNew: ['w'] },
    ['new', 'deleted', 'updated'],
  );
  assert.equal(updated, 'id,v,w\n2,x,2\n');
  assert.deepEqual(
    [record.inputs, record.outputs],
    [
      { old: 3, new: 3 },
      { new: 0, deleted: 0, updated: 1, unchanged: 2 },
    ],
  );
});

test('text is compared with typed columns by value, in its own locale', async () => {
  const types = { id: 'int64', price: 'decimal(9,3)', day: 'date', ok: 'boolean', weight: 'float32' };
  const table = () =>
    csv('id,price,day,ok,weight\n1,1.500,2024-03-09,true,0.1\n2,1.234,2024-03-09,false,1\n', { types });
  const plain = await differ(
    table(),
    csv('id,price,day,ok,weight\n01,1.5,2024/3/9,yes,0.10\n2,1.234,2024-03-10,0,1\n'),
    { key: 'id' },
  );
  assert.deepEqual(
    [plain.record.outputs.unchanged, plain.updated],
    [1, 'id,price,day,ok,weight\n2,1.234,2024-03-10,0,1\n'],
  );
  const german = csv('id;price;day;ok;weight\n1;1,5;09.03.2024;true;0,1\n2;1.234;2024-03-09;false;1\n', {
    locale: 'de-DE',
  });
  assert.equal(
    (await differ(table(), german, { key: 'id' })).updated,
    'id,price,day,ok,weight\n2,1.234,2024-03-09,false,1\n',
  );
  await assert.rejects(
    differ(csv('id,price\n\n\n1,cheap\n'), table(), { key: 'id' }),
    /line 4, column "price", value "cheap": not a number/,
  );
});

test('changes that mix two spellings are not read by either', async () => {
  const difference = tableDifference({ key: 'id', changeColumn: 'change' });
  const [older, newer] = [
    csv('id,v\n2,7.125\n', { types: { v: 'decimal(9,3)' } }),
    csv('id;v\n1;1.234\n', { locale: 'de-DE' }),
  ];
  const run = runFlow([
    [older, difference.input('old')],
    [newer, difference.input('new')],
    [difference, derivedColumn({ n: 'v * 1' }), sink()],
  ]);
  await assert.rejects(run, /needs a number, but this is of type string/);
});

test('undeclared keys are text, and may be anything', async () => {
  const { new: added, deleted } = await differ(csv('id\n10\n7\n9\nA1\n'), csv('id\n007\n7\n'), { key: 'id' });
  assert.deepEqual([added, deleted], ['id\n007\n', 'id\n9\n10\nA1\n']);
});

test('case and trailing blanks can be ignored', async () => {
  const count = async (options) =>
    (await differ(csv('id,v\na,É  \n'), csv('id,v\nA ,é\n'), { key: 'id', ...options })).record.outputs.unchanged;
  assert.deepEqual(
    [
      await count({ ignoreCase: true }),
      await count({ ignoreTrailingBlanks: true }),
      await count({ ignoreCase: true, ignoreTrailingBlanks: true }),
    ],
    [0, 0, 1],
  );
});

test('a duplicate key is a bad row of its own input', async () => {
  for (const bufferRows of [1, 100]) {
    for (const sorted of [false, true]) {
      const run = (ports) =>
        withSettings({ bufferRows }, () =>
          differ(csv('a,b,old\n1,x,p\n1,x,q\n'), csv('a,b,v\n1,x,r\n2,,s\n2,,t\n'), { key: ['a', 'b'], sorted }, ports),
        );
      await assert.rejects(
        run(),
        /line 3, column "a, b", value "1, x": a duplicate key, which the old input has on line 2 too/,
      );
      const { error, new: added } = await run(['new', 'deleted', 'updated', 'error']);
      assert.deepEqual(
        error
          .split('\n')
          .map((line) => line.split(',input,')[0])
          .slice(1, 3),
        ['1,x,,q', '2,,t,'],
      );
      assert.equal(added, 'a,b,v\n2,,s\n');
    }
  }
});

test('sorted input is checked', async () => {
  await assert.rejects(
    differ(csv('id\n1\n2\n'), csv('id\n1\n10\n2\n'), { key: 'id', sorted: true }),
    /line 4, column "id", value "2": the input "new" is out of order.*Leave out sorted/,
  );
});

test('wrong options are refused', async () => {
  assert.throws(() => tableDifference({}), /needs a key/);
  assert.throws(() => tableDifference({ key: 'id', compare: { new: ['v'] } }), /cannot be named "new"/);
  await assert.rejects(
    differ(csv('id,v\n'), csv('id,v\n'), { key: 'id', compare: ['v'], preferOld: ['v'] }),
    /"v" is named twice/,
  );
  await assert.rejects(differ(csv('id\n'), csv('id,v\n'), { key: 'id', compare: ['v'] }), /there is no column "v"/);
});

test.run();
