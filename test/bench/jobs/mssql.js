// The baseline for SQL Server: csv-parse and the driver, used as their manuals show.

import { createReadStream, createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { parse } from 'csv-parse';
import mssql from 'mssql';
import { field, ORDER_TYPES } from '../inputs.js';

const [url, action, subject, file] = process.argv.slice(2);
const { hostname, port, username, password, pathname, searchParams } = new URL(url);
const settings = {
  Server: `${hostname},${port || 1433}`,
  'User Id': username,
  Password: decodeURIComponent(password),
  Database: pathname.slice(1),
  ...Object.fromEntries(searchParams),
};
const pool = await mssql.connect(
  Object.entries(settings)
    .map((pair) => pair.join('='))
    .join(';'),
);

const BATCH_ROWS = 10_000;
const TYPES = {
  int64: [mssql.BigInt(), Number],
  int32: [mssql.Int(), Number],
  timestamp: [
    mssql.DateTime2(0),
    (text) => new Date(`${text}Z`),
    (date) => date.toISOString().slice(0, 19).replace('T', ' '),
  ],
  string: [mssql.NVarChar(40), String, field],
  // Babelfish misreads the driver's decimals unless they have the longest form.
  'decimal(9,2)': [mssql.Decimal(30, 2), Number, (number) => number.toFixed(2)],
  'decimal(3,2)': [mssql.Decimal(30, 2), Number, (number) => number.toFixed(2)],
};
const columns = Object.entries(ORDER_TYPES).map(([name, type]) => {
  const [sqlType, read, write = String] = TYPES[type];
  return { name, sqlType, read, write };
});

if (action === 'run') console.log(JSON.stringify((await pool.batch(subject)).recordset));
if (action === 'load') {
  const newTable = () => {
    const made = new mssql.Table(subject);
    for (const { name, sqlType } of columns) made.columns.add(name, { ...sqlType }, { nullable: true });
    return made;
  };
  let table = newTable();
  const transaction = await pool.transaction().begin();
  const flush = async () => {
    await transaction.request().bulk(table, { checkConstraints: true });
    table = newTable();
  };
  for await (const record of createReadStream(file).pipe(parse({ from: 2 }))) {
    table.rows.add(...record.map((text, index) => (text === '' ? null : columns[index].read(text))));
    if (table.rows.length === BATCH_ROWS) await flush();
  }
  if (table.rows.length > 0) await flush();
  await transaction.commit();
}
if (action === 'read') {
  const request = pool.request();
  const rows = request.toReadableStream();
  request.query(`SELECT * FROM ${subject}`);
  await pipeline(async function* () {
    yield `${columns.map(({ name }) => name)}\n`;
    for await (const row of rows)
      yield `${columns.map(({ name, write }) => (row[name] === null ? '' : write(row[name])))}\n`;
  }, createWriteStream(file));
}
await pool.close();
