import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { gunzipSync, gzipSync } from 'node:zlib';
import { parse } from 'csv-parse/sync';
import * as fc from 'fast-check';
import iconv from 'iconv-lite';
import {
  csvDestination,
  csvFormatter,
  csvSource,
  discard,
  fixedWidthFormatter,
  fixedWidthParser,
  fixedWidthSource,
  fromRows,
  limit,
  runFlow,
  schema,
} from 'millrace';
import { test } from 'uvu';
import { bytesOf, chunked, csv, folder, lines, rowsOf, textOf } from '../../support.js';

const TEXTS = schema({ a: 'string?', b: 'string?', c: 'string' });
const sizes = fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1, maxLength: 4 });
const rowsFrom = (text) =>
  fc.array(fc.record({ a: fc.option(text), b: fc.option(text), c: text }, { noNullPrototype: true }), { maxLength: 8 });

test('text in other encodings is written and read back, in any chunks', async () => {
  const alphabets = {
    'windows-1252': 'a€ÿŠ,"\n',
    'koi8-r': 'aжЯ,',
    shift_jis: 'a表ソ,\\',
    'utf-16le': 'aĊ🧭\ufffd,',
    'utf-16be': 'aĢ🧭',
    ibm850: 'aø',
  };
  for (const [encoding, alphabet] of Object.entries(alphabets)) {
    const text = fc.string({ unit: fc.constantFrom(...alphabet), maxLength: 40 });
    await fc.assert(
      fc.asyncProperty(rowsFrom(text), sizes, async (rows, chunks) => {
        const bytes = await bytesOf(rows, fromRows(TEXTS), csvFormatter({ encoding }));
        assert.equal(iconv.decode(bytes, encoding), await textOf(rows, fromRows(TEXTS)));
        const options = encoding.startsWith('utf') ? {} : { encoding };
        assert.deepEqual(await rowsOf(csvSource(chunked(bytes, chunks), options)), rows);
      }),
      { numRuns: 15 },
    );
  }
});

test('bytes and characters that an encoding lacks are errors with their line', async () => {
  const wide = (text) => Buffer.from(`\ufeff${text}`, 'utf16le');
  for (const [bytes, encoding, message] of [
    [Buffer.from('a,b\n1,caf\xe9\n', 'latin1'), undefined, /line 2, column "b".*not valid UTF-8.*--encoding/],
    [
      Buffer.from('a,b\n1,2\n3,\xaa\n', 'latin1'),
      'windows-1253',
      /line 3, column "b".*not valid windows-1253.*--encoding/,
    ],
    [Buffer.from('a,b\n1,\x81\n', 'latin1'), 'shift_jis', /line 2.*not valid shift_jis/],
    [wide('a,b\n1,\ud800\n'), undefined, /line 2.*not valid UTF-16LE/],
    [wide('a,b\n1,22').subarray(0, -1), undefined, /line 2.*not valid UTF-16LE/],
    [wide('a,b\n1,2').subarray(2), undefined, /--encoding utf-16le/],
  ])
    await assert.rejects(rowsOf(csv(bytes, { encoding })), message);
  assert.deepEqual(await rowsOf(csv('\ufeffa\né', { encoding: 'windows-1252' })), [{ a: 'é' }]);
  await assert.rejects(
    bytesOf(csv('a\né\n水\n'), csvFormatter({ encoding: 'latin1' })),
    /Line 3 of the output holds "水"/,
  );
  assert.throws(() => csv('', { encoding: 'klingon' }), /no encoding "klingon"/);
  assert.equal(String(await bytesOf(csv('a\n1\n'), csvFormatter({ bom: true }))), '\ufeffa\n1\n');
});

test('a code page is written as iconv-lite writes it, and a character that it lacks has its line', async () => {
  const text = fc.string({ unit: fc.constantFrom(...'aé€Ж😀\ufffd', 'sixteen letters.'), minLength: 1, maxLength: 4 });
  await fc.assert(
    fc.asyncProperty(fc.array(text), fc.constantFrom('cp1252', 'koi8-r'), async (values, encoding) => {
      const file = `${['a', ...values].join('\n')}\n`;
      const written = bytesOf(csv(file, { bufferRows: 2 }), csvFormatter({ encoding }));
      const lacking = values.findIndex(
        (value) => value.includes('\ufffd') || iconv.encode(value, encoding).includes('?'),
      );
      if (lacking < 0) assert.deepEqual(await written, iconv.encode(file, encoding));
      else await assert.rejects(written, new RegExp(`Line ${lacking + 2} of the output`));
    }),
  );
});

test('any dialect reads what it wrote', async () => {
  const dialect = fc.record(
    {
      delimiter: fc.constantFrom('||', '~|~', '§', ';', '\t'),
      quote: fc.constantFrom("'", 'þ'),
      escape: fc.constant('\\'),
      lineEnd: fc.constantFrom('\r\n', '<>', '$'),
      null: fc.constantFrom('NULL', '\\N'),
    },
    { requiredKeys: ['delimiter'] },
  );
  const text = fc.string({ unit: fc.constantFrom(...'a |~§;\'"þ\\<>$\n,', 'NULL'), maxLength: 5 });
  await fc.assert(
    fc.asyncProperty(rowsFrom(text), dialect, fc.boolean(), sizes, async (rows, options, quoteAll, chunks) => {
      const bytes = await bytesOf(rows, fromRows(TEXTS), csvFormatter({ ...options, quoteAll }));
      assert.deepEqual(await rowsOf(csvSource(chunked(bytes, chunks), options)), rows);
    }),
  );
});

test('an unusual dialect means what csv-parse says, and what that refuses at a closing quote is refused', async () => {
  const dialect = fc.record(
    {
      delimiter: fc.constantFrom('||', '§', ',', ';'),
      comment: fc.constantFrom('#', '--'),
      quote: fc.constantFrom("'", '"'),
      escape: fc.constant('\\'),
      lineEnd: fc.constantFrom('<>', '|\n'),
    },
    { requiredKeys: ['delimiter', 'comment', 'quote'] },
  );
  const text = fc.string({ unit: fc.constantFrom(...'a|§,;#-\'"\\<>\né', 'sixteen letters.'), maxLength: 5 });
  const fields = fc.array(fc.tuple(fc.constantFrom('bare', 'quoted', 'comment'), text, text), { maxLength: 8 });
  await fc.assert(
    fc.asyncProperty(dialect, fields, sizes, async (options, records, chunks) => {
      const { delimiter, comment, quote, escape: escaping = quote, lineEnd = '\n' } = options;
      const without = (value, ...marks) => [...value].filter((each) => !marks.join('').includes(each)).join('');
      const inQuotes = (value) =>
        quote + [...value].map((each) => ([quote, escaping].includes(each) ? escaping + each : each)).join('') + quote;
      const written = {
        bare: (values) => values.map((value) => `x${without(value, delimiter, lineEnd, quote)}`).join(delimiter),
        quoted: (values) => values.map(inQuotes).join(delimiter),
        comment: (values) => comment + without(values.join(''), lineEnd),
      };
      const file = [`a${delimiter}b`, ...records.map(([kind, ...values]) => written[kind](values))].join(lineEnd);
      const theirs = { delimiter, comment, quote, escape: escaping, record_delimiter: lineEnd, comment_no_infix: true };
      assert.deepEqual(
        await rowsOf(csvSource(chunked(file, chunks), options)),
        parse(file, { ...theirs, columns: true }),
      );
      const stray = `${file}${lineEnd}${quote}a${quote}"x${delimiter}y"${delimiter}z`.replace(`""x`, '" "x');
      await assert.rejects(rowsOf(csvSource(chunked(stray, chunks), options)), /quote/);
    }),
  );
});

test('a record of an unusual dialect is refused past the limit', async () => {
  const text = `a||b\n1||2\n3||"${'x'.repeat(3 << 20)}`;
  await assert.rejects(
    rowsOf(csvSource(chunked(text, [1 << 16]), { delimiter: '||', maxRecordBytes: 2 << 20 })),
    /line 3/,
  );
  assert.equal((await rowsOf(csvSource(chunked(`${text}"`, [1 << 16]), { delimiter: '||' })))[1].b.length, 3 << 20);
});

test('in an unusual dialect too, the header shows whether spaces follow the separators', async () => {
  const read = (text, options) => rowsOf(csv(text, { delimiter: '||', ...options }));
  assert.deepEqual(await read('a|| b\n1|| "x||y"\n'), [{ a: '1', b: 'x||y' }]);
  assert.deepEqual(await read('a||b\n1|| x\n'), [{ a: '1', b: ' x' }]);
  assert.deepEqual(await read('a|| b\n1|| x\n', { trim: false }), [{ a: '1', b: ' x' }]);
});

test('comments are passed over, and errors keep their lines', async () => {
  const text = '# made today\na;b\n1;x#y\n# "note\n\nz;2\n';
  assert.deepEqual(await rowsOf(csv(text, { comment: '#' })), [
    { a: '1', b: 'x#y' },
    { a: 'z', b: '2' },
  ]);
  await assert.rejects(rowsOf(csv(text, { comment: '#', types: { a: 'int32' } })), { line: 6 });
  await assert.rejects(rowsOf(csv('a||b\n1||2\n"3||4\n', { delimiter: '||' })), /line 3.*never closed/);
  await assert.rejects(rowsOf(csv(Buffer.from('a||b\n1\xf82||3\n', 'latin1'), { delimiter: '||' })), /line 2.*UTF-8/);
  await assert.rejects(bytesOf(csv('a,b\n"1,2",3\n'), csvFormatter({ quote: null })), /line 2, column "a".*no quote/);
});

test('fixed-width and ragged-right text reads what it wrote', async () => {
  const text = fc.string({ unit: fc.constantFrom(...'a ,"é水🧭'), maxLength: 18 }).map((each) => `x${each}x`);
  const layout = fc.oneof(
    fc.record({
      widths: fc.constant({ a: 20, b: 37, c: 20 }),
      lineEnd: fc.constantFrom('', '\n', '\r\n'),
      header: fc.boolean(),
    }),
    fc.record({ widths: fc.constant({ a: 20, b: 21, c: null }), header: fc.boolean() }),
  );
  await fc.assert(
    fc.asyncProperty(rowsFrom(text), layout, sizes, async (rows, options, chunks) => {
      const bytes = await bytesOf(rows, fromRows(TEXTS), fixedWidthFormatter(options));
      assert.deepEqual(await rowsOf(chunked(bytes, chunks), fixedWidthParser(options)), rows);
    }),
  );
});

test('fixed width aligns numbers, and refuses what does not fit', async () => {
  const widths = { n: 4, name: 3 };
  const written = (text) => bytesOf(csv(text, { types: { n: 'int32' } }), fixedWidthFormatter({ widths }));
  assert.equal(String(await written('n,name\n7,é\n,ab\n')), '   7é  \n    ab \n');
  await assert.rejects(written('n,name\n1,abcd\n'), /line 2, column "name".*width of 3/);
  await assert.rejects(written('n,name\n1,"a\nb"\n'), /line break/);
  await assert.rejects(written('n,name,more\n1,a,b\n'), /"more" has no width/);
  const read = (text, options) => rowsOf(fixedWidthSource(chunked(text), { widths, ...options }));
  for (const text of ['   1abc\n\n   2ab\n', '   1abc\n\n   2abcd\n', '   1abc\n\n  2\n'])
    await assert.rejects(read(text), /line 3.*not the 7 characters/);
  assert.deepEqual(await read('  1\n', { widths: { n: 4, name: null } }), [{ n: '1', name: null }]);
  assert.deepEqual(await read('   1a     2b  \r\n', { lineEnd: '', trim: false }), [
    { n: '   1', name: 'a  ' },
    { n: '   2', name: 'b  ' },
  ]);
});

test('gzip goes by the extension, and a file that is cut short is an error', async () => {
  const text = lines('id,name', 200_000, (id) => `${id},name ${id}`);
  const packed = gzipSync(text);
  const path = folder({ 'in.csv.gz': packed, 'cut.csv.gz': packed.subarray(0, -20), 'plain.csv.gz': text });
  await runFlow([[csvSource(path('in.csv.gz')), csvDestination(path('out.CSV.GZ'))]]);
  assert.equal(String(gunzipSync(readFileSync(path('out.CSV.GZ')))), text);
  assert.equal((await rowsOf(csvSource(path('in.csv.gz')), limit(2))).length, 2);
  for (const name of ['cut.csv.gz', 'plain.csv.gz'])
    await assert.rejects(runFlow([[csvSource(path(name)), csvDestination(path('no.csv.gz'))]]), /is not whole gzip/);
  assert.equal(readdirSync(path()).length, 4);
});

test('a pattern reads files of any dialect as one rowset, by the names of their columns', async () => {
  const path = folder({
    '1.csv': 'id,name\n1,a\n',
    '2.csv.gz': gzipSync('Name;extra; ID\r\nb;x;2\r\n'),
    '3.csv': '',
    '4.csv': 'id\n',
    '10.csv': Buffer.from('\ufeffid\tname\n3\té\n', 'utf16le'),
  });
  assert.deepEqual(await rowsOf(csvSource(path('*.csv*'), { types: { id: 'int32' }, fileColumn: 'file' })), [
    { id: 1, name: 'a', extra: null, file: path('1.csv') },
    { id: 2, name: 'b', extra: 'x', file: path('2.csv.gz') },
    { id: 3, name: 'é', extra: null, file: path('10.csv') },
  ]);
  assert.equal(await textOf(csvSource([path('2.csv.gz'), path('1.csv')])), 'Name,extra,ID\nb,x,2\na,,1\n');
  await assert.rejects(rowsOf(csvSource(path('*.csv*'), { types: { extra: 'int32' } })), {
    source: path('2.csv.gz'),
    line: 2,
  });
  await assert.rejects(rowsOf(csvSource(path('*.tsv'))), /No file matches/);
  await assert.rejects(rowsOf(csvSource(path('1.csv'), { fileColumn: 'Name' })), /named Name already/);
  await assert.rejects(runFlow([[csvSource(path('*.csv')), csvDestination(path('4.csv'))]]), /would be read again/);
});

test('a limit over several files loses no rejected row', async () => {
  const path = folder({ 'a.txt': 'n\n1\n2\n3\nbad\n', 'b.txt': 'n\n4\n5\n' });
  const chain = [csvSource(path('*.txt'), { types: { n: 'int32' } }), limit(4), discard()];
  assert.equal((await runFlow([chain], { rejects: csvDestination(path('bad.csv')) })).rejected, 1);
});

test.run();
