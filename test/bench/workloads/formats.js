import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { COMMAND, duckdb, job, load, readCsv, typeFlags } from '../contenders.js';
import { folder, ORDER_TYPES, orders } from '../inputs.js';
import { DERIVE_STEPS, deriveQuery } from './core.js';

const MILLION = 1_000_000;
const WIDTHS =
  'order_id=9,customer_id=7,ordered_at=19,first_name=9,last_name=9,country=2,sku=9,quantity=3,unit_price=7,discount=5,status=9,note';

/** So many orders in another format, which the tests hold to be written rightly. */
function ordersIn(extension, count, ...flags) {
  const path = join(folder, `orders-${count}.${extension}`);
  if (!existsSync(path))
    execFileSync(process.execPath, [COMMAND, 'load', orders(count), path, ...typeFlags(ORDER_TYPES), ...flags]);
  return path;
}

const readJson = (input, format) =>
  readCsv(input, ORDER_TYPES)
    .replace(/^read_csv/, 'read_json')
    .replace('header = true', `format = '${format}'`);
const toCsv = (input, label, types = ORDER_TYPES) => load(input, types, [], label);

function fromCsv(extension, count, label = 'Millrace') {
  const to = join(folder, `out-millrace.${extension}`);
  return { label, args: [COMMAND, 'load', orders(count), to, ...typeFlags(ORDER_TYPES)], outputs: [to] };
}

function duckdbTo(extension, count, options) {
  const to = join(folder, `out-duckdb.${extension}`);
  return job('DuckDB', 'duckdb', [`COPY (FROM ${readCsv(orders(count), ORDER_TYPES)}) TO '${to}' (${options})`], [to]);
}

const againstDuckdb = (input, { types = ORDER_TYPES, flags = [], options = '' } = {}) => ({
  baseline: duckdb(deriveQuery(readCsv(input, ORDER_TYPES, options))),
  contenders: [load(input, types, [...flags, ...DERIVE_STEPS])],
});
const atTwoSizes = (count, contender) => ({
  sameOutput: false,
  baseline: contender(count, `${count} rows`),
  contenders: [contender(10 * count, `${10 * count} rows`)],
});
const rowsBy = (reader, input) => job(reader, 'formats', [reader, input]);

export default {
  'jsonl-in': () => ({
    must: { ratio: 1 },
    baseline: duckdb(`FROM ${readJson(ordersIn('jsonl', 3 * MILLION), 'newline_delimited')}`),
    contenders: [toCsv(ordersIn('jsonl', 3 * MILLION))],
  }),
  // DuckDB writes 2.50 as 2.5.
  'jsonl-out': () => ({
    must: { ratio: 1 },
    sameOutput: false,
    baseline: duckdbTo('jsonl', 3 * MILLION, 'FORMAT json'),
    contenders: [fromCsv('jsonl', 3 * MILLION)],
  }),
  'json-array': () => ({
    must: { ratio: 3 },
    baseline: rowsBy('stream-json', ordersIn('json', 300_000)),
    contenders: [rowsBy('Millrace', ordersIn('json', 300_000))],
  }),
  'xlsx-in': () => {
    const input = join(folder, 'orders-exceljs.xlsx');
    if (!existsSync(input)) execFileSync(process.execPath, job('', 'formats', ['write', input, 100_000]).args);
    return { must: { ratio: 2 }, baseline: rowsBy('exceljs', input), contenders: [rowsBy('Millrace', input)] };
  },
  'width-format-json-array': () => ({
    baseline: duckdb(`FROM ${readJson(ordersIn('json', 3 * MILLION), 'array')}`),
    contenders: [toCsv(ordersIn('json', 3 * MILLION))],
  }),
  'width-format-gzip-in': () => againstDuckdb(ordersIn('csv.gz', MILLION)),
  'width-format-gzip-out': () => ({
    sameOutput: false,
    baseline: duckdbTo('csv.gz', MILLION, 'HEADER'),
    contenders: [fromCsv('csv.gz', MILLION)],
  }),
  'width-format-latin1': () =>
    againstDuckdb(ordersIn('latin1.csv', 3 * MILLION, '--to-encoding', 'latin1'), {
      flags: ['--encoding', 'latin1'],
      options: ", encoding = 'latin-1'",
    }),
  'width-format-utf16': () =>
    againstDuckdb(ordersIn('utf16.csv', MILLION, '--to-encoding', 'utf-16le'), { options: ", encoding = 'utf-16'" }),
  'width-format-many-files': () => {
    const inputs = join(folder, 'many');
    if (!existsSync(inputs)) {
      mkdirSync(inputs);
      for (let file = 0; file < 1000; file++) symlinkSync(orders(1000), join(inputs, `${file}.csv`));
    }
    return againstDuckdb(join(inputs, '*.csv'));
  },
  'width-format-fixed': () => {
    const input = ordersIn('txt', 3 * MILLION, '--derive', 'note=REPLACE(note, "\\n", " ")', '--to-widths', WIDTHS);
    let start = 1;
    const columns = WIDTHS.split(',').map((pair) => {
      const [name, width = 99] = pair.split('=');
      start += Number(width);
      return `CAST(nullif(trim(substr(line, ${start - width}, ${width})), '') AS ${ORDER_TYPES[name].replace('string', 'text')}) AS ${name}`;
    });
    const lines = `read_csv('${input}', header = false, auto_detect = false, delim = '~', quote = '', columns = {'line': 'text'})`;
    return {
      baseline: duckdb(`SELECT ${columns} FROM ${lines}`),
      contenders: [load(input, ORDER_TYPES, ['--widths', WIDTHS])],
    };
  },
  'width-memory-jsonl-in': () => atTwoSizes(MILLION, (count, label) => toCsv(ordersIn('jsonl', count), label)),
  'width-memory-jsonl-out': () => atTwoSizes(MILLION, (count, label) => fromCsv('jsonl', count, label)),
  'width-memory-json-in': () => atTwoSizes(MILLION, (count, label) => toCsv(ordersIn('json', count), label)),
  'width-memory-xlsx-in': () => atTwoSizes(100_000, (count, label) => toCsv(ordersIn('xlsx', count), label)),
  'width-memory-xlsx-out': () => atTwoSizes(100_000, (count, label) => fromCsv('xlsx', count, label)),
};
