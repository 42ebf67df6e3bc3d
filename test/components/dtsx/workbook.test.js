import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import ExcelJS from 'exceljs';
import { loadPackage } from 'millrace';
import { test } from 'uvu';
import { folder } from '../../support.js';
import { component, connection, dtsx, flatFile, flow, readFile } from './write.js';

const DAY = new Date('2024-03-01T00:00:00Z');

/** A package with a flow for each list of sheets, which copies one row to each of them. */
function prepared(flows, { columns = 'item>item n>n day>day', header = 'YES' } = {}) {
  const book = connection('book', 'EXCEL', {
    ConnectionString: `Data Source=C:\\out.xlsx;Extended Properties="EXCEL 12.0 XML;HDR=${header}";`,
  });
  const copy = (OpenRowset, index) => [
    readFile(`in${index}`, 'file', 'item n:r8 day:dbDate'),
    component('ExcelDestination', `out${index}`, {
      connection: 'book',
      properties: { AccessMode: 0, OpenRowset },
      input: { from: `in${index}`, columns: columns.replace(/\S+/g, `in${index}.$&`) },
    }),
  ];
  const path = folder({
    'in.csv': 'item,n,day\nham,1.5,2024-03-01\n',
    'p.dtsx': dtsx({
      connections: [book, flatFile('file', 'C:\\in.csv', 'item n day')],
      tasks: flows.map((sheets, index) => flow(`flow${index}`, sheets.flatMap(copy))),
    }),
  });
  const run = async () => {
    await (await loadPackage(path('p.dtsx'), { mapPath: { 'C:\\': path() } })).run();
    return new ExcelJS.Workbook().xlsx.readFile(path('out.xlsx'));
  };
  return Object.assign(run, { file: path('out.xlsx') });
}

const rowsOf = (sheet) =>
  sheet
    .getSheetValues()
    .slice(1)
    .map((row) => Array.from(row).slice(1));

function template(file, header) {
  const book = new ExcelJS.Workbook();
  book.addWorksheet('Cover').addRow(['Total', { formula: 'SUM(Sales!C:C)', result: 2 }]).font = { italic: true };
  book.addWorksheet('Sales').addRows([header, [DAY, 'old', 2, 'egg']]);
  return book.xlsx.writeFile(file);
}

test('one flow writes several sheets of a workbook, and a second run adds to them', async () => {
  const run = prepared([['A$', 'B', 'a$']]);
  await run();
  const book = await run();
  const [head, row] = [
    ['item', 'n', 'day'],
    ['ham', 1.5, DAY],
  ];
  assert.deepEqual(
    book.worksheets.map(({ name }) => name),
    ['A', 'B'],
  );
  assert.deepEqual(book.worksheets.map(rowsOf), [
    [head, row, row, row, row],
    [head, row, row],
  ]);
});

test('flows that run side by side lose none of the sheets of their workbook', async () => {
  const book = await prepared([['A$'], ['B$'], ['C$']])();
  assert.deepEqual(book.worksheets.map(({ name, rowCount }) => name + rowCount).sort(), ['A2', 'B2', 'C2']);
});

test('a workbook keeps its other sheets and its formats, and columns go by their names', async () => {
  const run = prepared([['Sales$', 'New$']]);
  await template(run.file, ['Day', 'note', 'n', 'item']);
  const [cover, sales, added] = (await run()).worksheets;
  assert.equal(cover.getCell('B1').formula, 'SUM(Sales!C:C)');
  assert.equal(cover.getCell('A1').font.italic, true);
  assert.deepEqual(rowsOf(sales).slice(1), [
    [DAY, 'old', 2, 'egg'],
    [DAY, undefined, 1.5, 'ham'],
  ]);
  assert.deepEqual(rowsOf(added)[1], ['ham', 1.5, DAY]);
});

test('a column that the sheet lacks fails the flow, and leaves the workbook as it was', async () => {
  const run = prepared([['New$', 'Sales$']]);
  await template(run.file, ['day', 'note', 'count', 'item']);
  const before = readFileSync(run.file);
  await assert.rejects(run(), /The sheet "Sales" has no column "n"/);
  assert.deepEqual(readFileSync(run.file), before);
});

test('without a header, columns go by their numbers', async () => {
  const run = prepared([['A$']], { columns: 'item>F3 n>F1', header: 'NO' });
  await run();
  assert.deepEqual(rowsOf((await run()).worksheets[0]), [
    [1.5, undefined, 'ham'],
    [1.5, undefined, 'ham'],
  ]);
});

test.run();
