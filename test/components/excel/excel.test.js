import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import ExcelJS from 'exceljs';
import * as fc from 'fast-check';
import { excelDestination, excelFormatter, excelParser, excelSource, fromRows, runFlow, schema } from 'millrace';
import { test } from 'uvu';
import { ZipFile } from 'yazl';
import { bytesOf, chunked, csv, folder, lines, rowsOf, textOf } from '../../support.js';

/** A workbook that another library wrote, from the rows of each sheet. */
async function saved(sheets, change = () => {}) {
  const book = new ExcelJS.Workbook();
  for (const [name, rows] of Object.entries(sheets)) book.addWorksheet(name).addRows(rows);
  change(book);
  return Buffer.from(await book.xlsx.writeBuffer());
}

/** A workbook with just this XML as its rows. */
function withRows(xml) {
  const zip = new ZipFile();
  const relation = (kind, part) =>
    `<Relationships><Relationship Id="a" Type="x/${kind}" Target="${part}"/></Relationships>`;
  const parts = {
    '_rels/.rels': relation('officeDocument', '/b/book.xml'),
    'b/_rels/book.xml.rels': relation('worksheet', 's.xml'),
    'b/book.xml': '<x:workbook><x:sheet name="S" r:id="a"/></x:workbook>',
    'b/s.xml': `<worksheet><sheetData>${xml}</sheetData></worksheet>`,
  };
  for (const [name, text] of Object.entries(parts)) zip.addBuffer(Buffer.from(text), name);
  zip.end();
  return buffer(zip.outputStream);
}

const read = (bytes, options) => textOf(excelSource(chunked(bytes, [999]), options));

test('rows are written as a workbook and read back', async () => {
  const columns = schema({
    'a<b': 'string?',
    n: 'int64',
    d: 'decimal(20,2)?',
    f: 'float64',
    b: 'boolean?',
    on: 'date',
    at: 'timestamp',
    t: 'time',
  });
  const row = fc.record(
    {
      'a<b': fc.option(fc.string({ unit: fc.constantFrom(...' =a&<"\r\n\0\x01\ufffe🧭', '_x000D_', '_') })),
      n: fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }),
      d: fc.constantFrom(null, '0.10', '-123456789012345678.91'),
      f: fc.double().filter((value) => !Object.is(value, -0)),
      b: fc.option(fc.boolean()),
      on: fc.constantFrom('0001-01-01', '1900-02-28', '1900-03-01', '2024-02-29', '9999-12-31'),
      at: fc.constantFrom(
        '2023-03-26 02:30:00',
        '2024-01-01 00:00:00',
        '9999-12-31 23:59:59.999',
        '2023-12-31 23:59:59.9999999',
      ),
      t: fc.constantFrom('00:00:00', '23:59:59.999', '12:00:00.0000001'),
    },
    { noNullPrototype: true },
  );
  await fc.assert(
    fc.asyncProperty(fc.array(row, { maxLength: 5 }), async (rows) => {
      const bytes = await bytesOf(rows, fromRows(columns), excelFormatter());
      assert.deepEqual(await rowsOf(chunked(bytes), excelParser({ types: columns })), rows);
    }),
    { numRuns: 50 },
  );
});

test('another library reads what was written: text is never a formula, and no digit is lost', async () => {
  const types = { n: 'int64', on: 'date', ok: 'boolean' };
  const text = 'text,n,on,ok\n=1+1,7,2024-02-29,true\n007,1234567890123456789,1850-01-01,\n';
  const book = await new ExcelJS.Workbook().xlsx.load(
    await bytesOf(csv(text, { types }), excelFormatter({ sheet: 'R&D' })),
  );
  assert.deepEqual(
    book
      .getWorksheet('R&D')
      .getSheetValues()
      .slice(2)
      .map((cells) => cells.slice(1)),
    [
      ['=1+1', 7, new Date('2024-02-29Z'), true],
      ['007', '1234567890123456789', '1850-01-01'],
    ],
  );
});

test('cells of every kind are read, in both date systems', async () => {
  const rows = [
    ['mixed', 'day', 'at', 'clock', 'sum'],
    [1.1, new Date('2024-02-29Z'), new Date('2024-03-31T02:30:00.250Z'), 0.5, { formula: 'A2*2', result: 2.2 }],
    [
      { richText: [{ text: 'B-' }, { text: '7', font: { bold: true } }] },
      new Date('1904-01-01Z'),
      new Date('2024-01-01Z'),
      1.5,
      { error: '#N/A' },
    ],
  ];
  for (const date1904 of [false, true]) {
    const bytes = await saved({ S: rows }, (book) => {
      book.properties.date1904 = date1904;
      book.worksheets[0].getColumn(4).numFmt = '[h]:mm';
      book.worksheets[0].getColumn(5).numFmt = '0.00 "days";[Red]0.00';
    });
    assert.equal(
      await read(bytes),
      'mixed,day,at,clock,sum\n1.1,2024-02-29,2024-03-31 02:30:00.25,12:00:00,2.2\nB-7,1904-01-01,2024-01-01 00:00:00,36:00:00,#N/A\n',
    );
  }
});

test('characters of several bytes survive every chunk border', async () => {
  const rows = Array.from({ length: 10_000 }, (_, n) => [`${'ø水🧭'.repeat(1 + (n % 7))}${n}`]);
  assert.equal(await read(await saved({ S: [['text'], ...rows] })), `text\n${rows.join('\n')}\n`);
});

test('a sheet as people lay it out gives its table, or names the remedy', async () => {
  const bytes = await saved(
    {
      Hidden: [['x'], [1]],
      March: [
        [],
        [null, 'Sales in March'],
        [],
        [null, 'id', null, 'id'],
        [null, 1, 2, 3],
        [],
        [null, 4, null, null, 'late'],
      ],
      Empty: [],
    },
    (book) => Object.assign(book.worksheets[0], { state: 'hidden' }),
  );
  await assert.rejects(read(bytes), /input#March, row 2.*title.*--skip/);
  assert.equal(await read(bytes, { skip: 2 }), 'id,column_3,id_2,column_5\n1,2,3,\n4,,,late\n');
  await assert.rejects(read(bytes, { skip: 2, types: { column_5: 'int32' } }), /row 7, column "column_5"/);
  assert.equal(await read(bytes, { sheet: 1, header: false }), 'column_1\nx\n1\n');
  await assert.rejects(read(bytes, { sheet: 'Marhc' }), /no sheet "Marhc". Did you mean "March"/);
  await assert.rejects(read(bytes, { sheet: 'empty' }), /is empty/);
  await assert.rejects(
    read(await saved({ Cover: [['Exported today']], Data: [['a'], [1]] })),
    /--sheet\): "Cover", "Data"/,
  );
});

test('what other programs write is read, and what is broken is refused', async () => {
  const header = '<row><c t="inlineStr"><is><r><t>na</t></r><r><t>me</t></r><rPh><t>hint</t></rPh></is></c></row>';
  const values = [
    '<c><v>9007199254740993</v></c>',
    '<c><v>1.1000000000000001</v></c>',
    '',
    '<c t="d"><v>2024-01-02T03:04:05Z</v></c>',
  ];
  assert.equal(
    await read(await withRows(header + values.map((cell) => `<row>${cell}</row>`).join(''))),
    'name\n9007199254740993\n1.1\n\n2024-01-02 03:04:05\n',
  );
  for (const [xml, message] of [
    ['<row><c r="A2"><f>1+1</f></c></row>', /row 2.*formula in A2/],
    ['<row><c t="s"><v>5</v></c></row>', /string of a cell in row 2 is missing/],
    ['<row><c r="ZZZZ2"><v>1</v></c></row>', /past the last column/],
    ['<row r="2000000"/>', /past the last/],
    ['<a>'.repeat(1000), /nested over 100 deep/],
    [`<row><c><v>${'1'.repeat(17 << 20)}`, /over 16 MB/],
    ['<row>', /cannot be read as .xlsx/],
  ])
    await assert.rejects(read(await withRows(header + xml)), message);
  await assert.rejects(read('a,b\n1,2\n'), /not a whole zip file/);
});

test('rows of the usual form read just as the XML parser reads them', async () => {
  const cell = fc.constantFrom(
    '/>',
    ' s="0"><v>1.50</v></c>',
    ' t="b"><v>1</v></c>',
    '><f>A1&gt;2</f><v>3E-2</v></c>',
    ' t="str"><f/><v></v></c>',
    ' t="e"><v>#N/A</v></c>',
    ' t="inlineStr"><is><t>a&amp;lt;_x000A_</t></is></c>',
    ' t="inlineStr"><is><t></t></is></c>',
    ' t="inlineStr"><is><t>&#233;\r</t></is></c>',
    ' t="str"><v><![CDATA[</row>]]></v></c>',
  );
  await fc.assert(
    fc.asyncProperty(fc.array(fc.array(cell, { maxLength: 3 }), { maxLength: 6 }), async (rows) => {
      const xml = [['><v>0</v></c>'], ...rows]
        .map(
          (cells, row) =>
            `<row r="${row + 1}">${cells.map((rest, at) => `<c r="${'ABC'[at]}${row + 1}"${rest}`).join('')}</row>`,
        )
        .join('');
      assert.equal(
        await read(await withRows(xml), { header: false }),
        await read(await withRows(xml.replaceAll('<row ', '<row  ')), { header: false }),
      );
    }),
    { numRuns: 40 },
  );
});

test('the limits of a sheet are errors, and no other sheet is lost', async () => {
  const book = await saved({ A: [['x']], B: [['y']] });
  const path = folder({ 'book.xlsx': book });
  const write = (text, name, options) => runFlow([[csv(text), excelDestination(path(name), options)]]);
  await assert.rejects(
    write(
      lines('n', 1_048_576, () => 1),
      'long.xlsx',
    ),
    /1,048,576 rows/,
  );
  await assert.rejects(write(`n\n${'x'.repeat(32_768)}`, 'wide.xlsx'), /line 2, column "n".*32767/);
  await assert.rejects(write('n\n1', 'book.xlsx', { sheet: 'a' }), /lose its sheet "B"/);
  assert.deepEqual([readdirSync(path()), readFileSync(path('book.xlsx'))], [['book.xlsx'], book]);
  assert.throws(() => excelFormatter({ sheet: 'a/b' }), /cannot be named/);
  for (const text of ['n\n1\n', 'n\n2\n']) await write(text, 'own.xlsx');
  assert.equal(await textOf(excelSource(path('own.xlsx'))), 'n\n2\n');
});

test('cell types that are spelled out, and a shared string index that is out of range', async () => {
  const createSheet = (cell) => withRows(`<row><c t="inlineStr"><is><t>a</t></is></c></row><row>${cell}</row>`);
  assert.equal(await read(await createSheet('<c t="b"><v>true</v></c>')), 'a\ntrue\n');
  assert.equal(await read(await createSheet('<c t="n"><v>0.10000000000000001</v></c>')), 'a\n0.1\n');
  await assert.rejects(read(await createSheet('<c t="s"><v>5</v></c>')), {
    name: /MillraceError|BadRowError/,
    message: /string|text/,
  });
});

test('day 60 is missing only from the 1900 date system, and a negative serial stays a number', async () => {
  for (const [date1904, expected] of [
    [false, '1900-02-29'],
    [true, '1904-03-01'],
  ]) {
    const bytes = await saved(
      {
        S: [
          ['day', 'negative'],
          [60, -1],
        ],
      },
      (book) => {
        book.properties.date1904 = date1904;
        book.worksheets[0].getRow(2).numFmt = 'yyyy-mm-dd';
      },
    );
    assert.equal(await read(bytes), `day,negative\n${expected},-1\n`);
  }
});

test('multi-byte shared strings are not truncated at the end of a block', async () => {
  const values = Array.from({ length: 150 }, (_, index) => `${index}${'水'.repeat(10_000)}`);
  const text = await read(await saved({ S: [['a'], ...values.map((value) => [value])] }));
  assert.ok(text === `a\n${values.join('\n')}\n`);
});

test.run();
