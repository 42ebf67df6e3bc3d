import { Additions, excelSource } from '../../excel/index.js';
import { settingsIn } from '../connections.js';
import { unsupported } from '../problems.js';
import { wholeTableIn } from '../sql-text.js';
import { only } from './columns.js';
import { giveTyped, mappedColumns, subjectOf } from './databases.js';
import type { Part } from './graph.js';

function sheetOf(part: Part) {
  const connection = part.connection().expect('EXCEL');
  const { table, query = '' } = subjectOf(part);
  const range = (table ?? wholeTableIn(query) ?? unsupported('SQL on a workbook', 'Read the whole sheet.'))
    .replace(/^\[|\]$/g, '')
    .replace(/^'|'$/g, '');
  const [, sheet, column = 'A', row = '1'] = /^(.*?)(?:\$'?(?:([A-Z]+)(\d+):[A-Z]+)?)?$/s.exec(range) ?? [];
  if (/\$./.test(sheet) || column !== 'A') unsupported(`The range ${range}`, 'Read from column A to the last row.');
  const text = connection.given === undefined ? connection.text() : connection.data.get('ConnectionString');
  const header = !/HDR=NO/i.test(settingsIn(text).get('extended properties') ?? '');
  const path = connection.file();
  if (/\.xls$/i.test(path))
    unsupported('A workbook of Excel 2003', `Save it as .xlsx, and give --connection '${connection.name}=FILE'.`);
  connection.properties.finish();
  return { path, sheet: sheet.replaceAll('#', '.'), header, skip: Number(row) - 1 };
}

/** The provider of Windows calls a column with no name F5, and changes some marks in the others. */
const aliases = (name: string) => [
  name.replace(/^F(\d+)$/, 'column_$1'),
  name.replaceAll('#', '.'),
  name.replaceAll('_', '\n'),
  name.replace(/(\d)$/, (digit) => `_${Number(digit) + 1}`),
];

export function excelIn(part: Part): void {
  const { path, ...options } = sheetOf(part);
  giveTyped(part, [excelSource(path, { name: part.name, ...options })], aliases);
}

/** SSIS adds to the rows that the sheet has. */
export function excelOut(part: Part): void {
  const { name, graph } = part;
  const { path, ...options } = sheetOf(part);
  const workbook = graph.workbooks.getOrInsertComputed(path, () => new Additions(path));
  graph.extended.add(path);
  part.end(...part.from(), only(name, mappedColumns(part)), workbook.destination({ name, aliases, ...options }));
}
