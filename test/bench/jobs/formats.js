// Reads every order of a JSON array or a workbook as an object, and prints a sum of them. Or writes such a workbook.

import { createReadStream } from 'node:fs';
import { Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { ORDER_TYPES, orderMaker } from '../inputs.js';

const [reader, path, count] = process.argv.slice(2);
let [rows, sum] = [0, 0];
const add = (quantity, sku) => {
  rows++;
  sum += Number(quantity) + sku.length;
};
const adding = (orderOf) =>
  new Writable({
    objectMode: true,
    write(item, _, done) {
      add(orderOf(item).quantity, orderOf(item).sku);
      done();
    },
  });

if (reader === 'Millrace') {
  const { excelSource, jsonSource, toRows } = await import('millrace');
  await pipeline(
    (path.endsWith('.json') ? jsonSource : excelSource)(path),
    toRows(),
    adding((row) => row),
  );
} else if (reader === 'stream-json') {
  const [{ chain }, { parser }, { streamArray }] = await Promise.all(
    ['stream-chain', 'stream-json', 'stream-json/streamers/stream-array.js'].map((name) => import(name)),
  );
  await pipeline(
    createReadStream(path),
    chain([parser(), streamArray()]),
    adding(({ value }) => value),
  );
} else {
  const { WorkbookReader, WorkbookWriter } = (await import('exceljs')).default.stream.xlsx;
  if (reader === 'exceljs') {
    for await (const sheet of new WorkbookReader(path, { styles: 'cache' }))
      for await (const { number, values } of sheet) if (number > 1) add(values[8], values[7]);
  } else {
    const book = new WorkbookWriter({ filename: path, useSharedStrings: true, useStyles: true });
    const [sheet, order, types] = [book.addWorksheet('Orders'), orderMaker(), Object.values(ORDER_TYPES)];
    const cell = (text, index) =>
      types[index] === 'string' ? text || null : types[index] === 'timestamp' ? new Date(`${text}Z`) : Number(text);
    sheet.addRow(Object.keys(ORDER_TYPES)).commit();
    for (let id = 1; id <= count; id++) sheet.addRow(order(id).map(cell)).commit();
    await book.commit();
  }
}
console.log(rows, sum);
