import assert from 'node:assert/strict';
import { createReadStream } from 'node:fs';
import { PassThrough, Readable } from 'node:stream';
import { pathToFileURL } from 'node:url';
import { csvParser, csvSource, schema, toRows } from 'millrace';
import { test } from 'uvu';
import { chunked, csv, folder, lines, rowsOf, textOf, until } from '../../support.js';

const CLEAN = 'id,name,price\n1,"Smith, A",2.50\n2,Bo,\n';
const AS_SAVED = {
  semicolons: 'id;name;price\n1;Smith, A;2.50\n2;Bo;\n',
  tabs: 'id\tname\tprice\n1\tSmith, A\t2.50\n2\tBo\t\n',
  pipes: 'id|name|price\n1|Smith, A|2.50\n2|Bo|\n',
  'a byte-order mark and CRLF': '\uFEFFid,name,price\r\n1,"Smith, A",2.50\r\n2,Bo,\r\n',
  'lone carriage returns': 'id,name,price\r1,"Smith, A",2.50\r2,Bo,\r',
  'no last line end': CLEAN.trimEnd(),
  'every field quoted': '"id";"name";"price"\n"1";"Smith, A";"2.50"\n"2";"Bo";""\n',
  'blank lines': '\n,,\nid,name,price\n\n1,"Smith, A",2.50\n  \n2,Bo,\n\n',
  'empty rows at the end': `${CLEAN},,\n,,\r\n\n,,`,
  'a trailing separator': 'id,name,price,\n1,"Smith, A",2.50,\n2,Bo,,\n',
  'a trailing separator on the rows only': 'id,name,price\n1,"Smith, A",2.50,\n2,Bo,,\n',
  'a space after each separator': 'id, name, price\n1, "Smith, A", 2.50\n2, Bo, \n',
  'spaces around names': ' id ,name , price \n1,"Smith, A",2.50\n2,Bo,\n',
  "Excel's sep= line": 'sep=;\nid;name;price\n1;Smith, A;2.50\n2;Bo;\n',
  'numbers spelt otherwise': 'id,name,price\n+1,"Smith, A", 2.5 \n02,Bo, \n',
};
for (const [how, text] of Object.entries(AS_SAVED)) {
  test(`a file with ${how} reads as the clean one`, async () => {
    const types = { ID: 'int32', ' Price': 'decimal(9,2)' };
    assert.equal(await textOf(csv(text, { types })), CLEAN);
    assert.equal(await textOf(csvSource(chunked(text, [1]), { types, bufferRows: 1 })), CLEAN);
  });
}

test('a title above the header is named, and skip passes it', async () => {
  for (const title of ['Sales report\n', 'Sales report,,\n,,\n', 'Sales\nRun on Monday\n\n', 'Sales, by region\n']) {
    for (const table of [CLEAN, AS_SAVED.semicolons]) {
      await assert.rejects(textOf(csv(title + table)), /--skip/);
      assert.equal(await textOf(csv(title + table, { skip: title.split('\n').length - 1 })), CLEAN);
    }
  }
});

test('several lines above a table are not taken for one column', async () => {
  await assert.rejects(textOf(csv('# Exported: today\n# By: system\na;b\n1;2\n')), /line 1.*looks like a title/);
});

test('a separator in doubt is never guessed', async () => {
  await assert.rejects(textOf(csv('a;b,c\n1;2,5\n')), /could be "," or ";".*--delimiter/);
  assert.equal(await textOf(csv('a;b,c\n1;2,5\n', { delimiter: ';' })), 'a,"b,c"\n1,"2,5"\n');
  assert.equal(await textOf(csv('a;b, net\n1;2\n')), 'a,"b, net"\n1,2\n');
  assert.equal(await textOf(csv('id,"a;b;c"\n1,"x;y;z"\n')), 'id,a;b;c\n1,x;y;z\n');
});

test('one column keeps its blank lines as NULL, and its separators if quoted', async () => {
  assert.deepEqual(await rowsOf(csv('a\n1\n\n"x,y"\n\n')), [{ a: '1' }, { a: null }, { a: 'x,y' }, { a: null }]);
  assert.deepEqual(await rowsOf(csv('a\n"x;y"\n"z;w"\n')), [{ a: 'x;y' }, { a: 'z;w' }]);
});

test('an empty row inside the data is a row of NULLs', async () => {
  assert.equal(await textOf(csv('a,b\n1,2\n,\n3,4\n')), 'a,b\n1,2\n,\n3,4\n');
});

test('blank, repeated and awkward names stay separate columns', async () => {
  const [row] = await rowsOf(csv('a,,a,a_2,__proto__,A\n1,2,3,4,5,6\n'));
  assert.deepEqual(Object.entries(row), [
    ['a', '1'],
    ['column_2', '2'],
    ['a_3', '3'],
    ['a_2', '4'],
    ['__proto__', '5'],
    ['A', '6'],
  ]);
});

test('the dialect can be set', async () => {
  assert.equal(await textOf(csv('1,2\n3,4\n', { header: false })), 'column_1,column_2\n1,2\n3,4\n');
  assert.equal(await textOf(csv('x,y\n3,4\n', { columns: ['a', 'b'] })), 'a,b\n3,4\n');
  assert.equal(await textOf(csv('', { header: false, columns: ['a', 'b'] })), 'a,b\n');
  assert.equal(await textOf(csv("a,b\n'x,''y',\"\n", { quote: "'" })), 'a,b\n"x,\'y",""""\n');
  assert.equal(await textOf(csv('a,b\n"x,y"\n', { quote: null })), 'a,b\n"""x","y"""\n');
  assert.equal(await textOf(csv('a,b\nNA,"NA"\n', { null: 'NA', types: { a: 'int32' } })), 'a,b\n,NA\n');
  for (const options of [
    { delimiter: 'ab' },
    { delimiter: '"' },
    { skip: -1 },
    { bufferRows: 0 },
    { locale: 'xx-nowhere' },
    { types: { a: 'int' } },
  ]) {
    assert.throws(() => csvSource('x.csv', options), { name: 'UsageError' });
  }
});

const BAD = {
  'too many fields': [
    '1,"a\nb"\n2,x,y\n',
    { line: 4, value: '2,x,y', message: /3 fields, but the header has 2\. Quote/ },
  ],
  'too few fields': ['1,x\n\n2\n', { line: 4, value: '2', message: /1 field, but the header has 2\. Add/ }],
  'an open quote': ['1,x\n2,"y\n3,z\n', { line: 3, column: 'b', message: /never closed\. Close it/ }],
  'a quote closed by a later one': ['1,"x\n2,"y"\n', { line: 2, column: 'b', message: /runs to line 3/ }],
  'text after a closing quote': ['1,x\n2,"y"z\n', { line: 3, column: 'b', value: '"y"z' }],
  'a value of the wrong type': [
    '1,"x\r\ny"\r\n1.5x,z\r\n',
    { line: 4, column: 'a', value: '1.5x', message: /not a valid int32/ },
  ],
  'invalid UTF-8': [
    Buffer.from('1,x\n2,"y\ncaf\xe9"\n', 'latin1'),
    { line: 4, column: 'b', message: /caf<E9>.*not valid UTF-8.*--encoding/ },
  ],
};
for (const [what, [body, expected]] of Object.entries(BAD)) {
  test(`${what} fails with the file, line, column, value and remedy`, async () => {
    const path = folder({ 'in.csv': Buffer.concat([Buffer.from('a,b\n'), Buffer.from(body)]) })('in.csv');
    for (const bufferRows of [1, 1000]) {
      await assert.rejects(textOf(csvSource(path, { types: { a: 'int32' }, bufferRows })), {
        name: 'BadRowError',
        source: path,
        ...expected,
      });
    }
    await assert.rejects(textOf(createReadStream(path), csvParser({ types: { a: 'int32' } })), {
      source: path,
      ...expected,
    });
  });
}

test('a bad value names its own line in a row of several', async () => {
  await assert.rejects(textOf(csv('a,b\n"x\ny",z\n', { types: { b: 'date' } })), { line: 3, column: 'b' });
});

test('the line is right far into a large file', async () => {
  const text = lines(
    'a,b',
    300_000,
    (n) => `${n === 290_000 ? 'x' : n},${n % 10 === 0 ? '"two\nlines"' : 'one line of some length'}`,
  );
  await assert.rejects(textOf(csv(text, { types: { a: 'int32' } })), { line: 1 + 290_000 + 28_999 });
});

test('a schema forbids NULL unless its type ends in ?', async () => {
  assert.deepEqual(await rowsOf(csv('a,b\n1,\n', { types: schema({ a: 'int32', b: 'string?' }) })), [
    { a: 1, b: null },
  ]);
  await assert.rejects(
    rowsOf(csv('a,b\n1,\n', { types: schema({ b: 'string' }) })),
    /line 2, column "b", value NULL: a value is required/,
  );
});

test('other bad files are explained', async () => {
  const path = folder({
    'empty.csv': '',
    'wide.csv': Buffer.from('a,b\n1,2\n', 'utf16le'),
    'open.csv': 'a,"b\n1,2\n',
  });
  await assert.rejects(textOf(csvSource(path('none.csv'))), {
    code: 'ENOENT',
    message: /Cannot read .*none\.csv: there is no such file/,
  });
  await assert.rejects(textOf(csvSource(path())), /it is a folder/);
  await assert.rejects(textOf(csvSource(pathToFileURL(path('empty.csv')))), /empty\.csv is empty/);
  await assert.rejects(textOf(csvSource(path('wide.csv'))), /line 1.*UTF-16/);
  await assert.rejects(textOf(csvSource(path('open.csv'))), /line 1: a quote opens here/);
  await assert.rejects(
    textOf(csv('quantity\n1\n', { types: { quantty: 'int32' } })),
    /input, line 1: there is no column "quantty". Did you mean "quantity"\?/,
  );
});

test('a record of several buffers is read whole', async () => {
  const long = 'x,\n'.repeat(2_000_000);
  const rows = await rowsOf(csvSource(chunked(`a,b\n1,"${long}"\n2,y\n`, [65536])));
  assert.ok(rows.length === 2 && rows[0].b === long && rows[1].b === 'y');
});

test('a record past the limit is refused with its line, without reading on', async () => {
  let sent = 0;
  async function* endless() {
    yield 'a,b\n1,2\n3,"';
    for (const filler = Buffer.alloc(1 << 20, 'x'); ; sent++) yield filler;
  }
  await assert.rejects(textOf(csvSource(endless())), { line: 3, message: /longer than 64 MB.*maxRecordBytes/ });
  assert.ok(sent < 140);
  await assert.rejects(textOf(csv(`a,b\n1,2\n3,${'x'.repeat(50)}\n`, { maxRecordBytes: 40 })), {
    line: 3,
    message: /40 bytes/,
  });
});

test('a slow feed flows', async () => {
  const feed = new PassThrough();
  const seen = [];
  feed
    .pipe(csvParser())
    .pipe(toRows())
    .on('data', (row) => seen.push(row.a));
  feed.write('a,b\n1,x\n2,');
  await until(() => seen.length === 1);
  feed.write('y\n');
  await until(() => seen.length === 2);
  feed.end();
  assert.deepEqual(seen, ['1', '2']);
});

test("a stream's own error comes through", async () => {
  const broken = Readable.from(
    (async function* () {
      yield 'a,b\n1,2\n';
      throw new Error('connection lost');
    })(),
  );
  await assert.rejects(textOf(csvSource(broken)), /connection lost/);
});

test('a header may have 16,384 columns and no more', async () => {
  const createHeader = (count) => `${Array.from({ length: count }, (_, index) => `c${index}`)}\n`;
  assert.equal(await textOf(csv(createHeader(16_384))), createHeader(16_384));
  await assert.rejects(textOf(csv(createHeader(16_385))), /over 16384 columns/);
});

test('a trailing separator is a bad row if the first row has none', async () => {
  await assert.rejects(textOf(csv('a,b\n1,2\n3,4,\n')), { name: 'BadRowError', line: 3 });
});

test('typed columns are checked in the rows after a ragged one', async () => {
  const options = { types: { b: 'int32' }, ragged: 'fit' };
  assert.equal(await textOf(csv('a,b,c\n1,2,3\n4\n5,007,6\n', options)), 'a,b,c\n1,2,3\n4,,\n5,7,6\n');
  for (const raggedRow of ['4,5', '4,5,6,7'])
    await assert.rejects(textOf(csv(`a,b,c\n1,2,3\n${raggedRow}\n6,x,7\n`, options)), { line: 4, column: 'b' });
});

test.run();
