// Every component and dialect that no other workload has. ROWS=50000 times them on a small input.

import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { COMMAND, duckdb, job, load, output, readCsv } from '../contenders.js';
import { field, folder, generated, ORDER_TYPES, orderMaker, orders } from '../inputs.js';

const ROWS = Number(process.env.ROWS ?? 2_000_000);
const all = () => readCsv(orders(ROWS), ORDER_TYPES);
const NAMES = Object.keys(ORDER_TYPES);

/** In a query, `t` is the orders. */
const peer = (query, options) => duckdb(query.replace(/\bt\b/g, all()), options);
const inLibrary = (name, query, more) => () => ({
  baseline: peer(query),
  contenders: [job('Millrace, library', 'component', [name, orders(ROWS), output('library')], [output('library')])],
  ...more,
});
/** The peer makes an object of each row too, of just these columns. */
const throughObjects = (name, columns) => () => ({
  ...inLibrary(name, 'FROM t')(),
  baseline: job(
    'DuckDB, by objects',
    'duckdb-objects',
    [`FROM ${all()}`, columns, output('duckdb')],
    [output('duckdb')],
  ),
});
const byCommand = (steps, query, more) => () => ({
  baseline: peer(query, more?.options),
  contenders: [load(orders(ROWS), ORDER_TYPES, steps)],
  ...more,
});
const writing = (flags, options, more) => byCommand(flags, 'FROM t', { options, ...more });

function reading(name, write, flags, options, query = 'FROM t') {
  return () => {
    const input = generated(name, write(NAMES, 0), ROWS, () => {
      const order = orderMaker();
      return (id) => write(order(id), id);
    });
    return {
      baseline: duckdb(query.replace(/\bt\b/, readCsv(input, ORDER_TYPES, options))),
      contenders: [load(input, ORDER_TYPES, flags)],
    };
  };
}

function asJsonLines() {
  const input = join(folder, `orders-${ROWS}.jsonl`);
  if (!existsSync(input)) execFileSync(process.execPath, [COMMAND, 'load', orders(ROWS), input, '--quiet']);
  return input;
}

const inAnyOrder = { anyOrder: true };
const german = (values, id) =>
  id
    ? values.map((value, index) =>
        index === 2
          ? value.replace(/(\d+)-(\d+)-(\d+)/, '$3.$2.$1')
          : index === 8 || index === 9
            ? value.replace('.', ',')
            : value,
      )
    : values;

const WORKLOADS = {
  conversion: inLibrary('conversion', 'FROM t'),
  validate: inLibrary('validate', 'FROM t WHERE quantity > 0 AND unit_price < 1000'),
  union: inLibrary('union', 'FROM t UNION ALL FROM t'),
  multicast: inLibrary('multicast', 'FROM t UNION ALL FROM t'),
  merge: inLibrary('merge', 'FROM t UNION ALL FROM t ORDER BY order_id'),
  'merge-join': inLibrary('merge-join', 'SELECT a.*, b.sku AS other FROM t a JOIN t b USING (order_id)', inAnyOrder),
  pivot: inLibrary(
    'pivot',
    'PIVOT (SELECT (order_id - 1) // 4 AS block, (order_id - 1) % 4 AS place, unit_price FROM t) ON place IN (0, 1, 2, 3) USING first(unit_price)',
    inAnyOrder,
  ),
  unpivot: inLibrary('unpivot', 'UNPIVOT (FROM t) ON first_name, last_name, sku', inAnyOrder),
  'js-column': inLibrary('js-column', 'SELECT *, sku[5:] AS code FROM t'),
  'js-filter': inLibrary('js-filter', 'FROM t WHERE quantity > 2'),
  script: inLibrary('script', 'SELECT order_id, sku FROM t'),
  objects: inLibrary('objects', 'FROM t'),
  'script-alike': throughObjects('script', 'order_id, sku'),
  'objects-alike': throughObjects('objects', '*'),
  streams: inLibrary('streams', 'FROM t'),

  select: byCommand(
    ['--select', 'sku,order_id,note', '--rename', 'sku=code'],
    'SELECT sku AS code, order_id, note FROM t',
  ),
  limit: byCommand(['--limit', '1000'], 'FROM t LIMIT 1000'),
  top: byCommand(
    ['--sort', 'unit_price:desc,order_id', '--limit', '10'],
    'FROM t ORDER BY unit_price DESC, order_id LIMIT 10',
  ),
  distinct: byCommand(
    ['--select', 'country,sku', '--sort', 'country,sku', '--distinct'],
    'SELECT DISTINCT country, sku FROM t ORDER BY ALL',
  ),
  collation: byCommand(
    ['--sort', 'last_name,order_id', '--collation', 'de'],
    'FROM t ORDER BY last_name COLLATE de, order_id',
  ),
  totals: byCommand(
    ['avg(quantity)', 'min(sku)', 'max(ordered_at)'].flatMap((formula, index) => [
      '--aggregate',
      `c${index}=${formula}`,
    ]),
    'SELECT avg(quantity), min(sku), max(ordered_at) FROM t',
    { sameOutput: false },
  ),

  'to-tabs': writing(['--to-delimiter', 'tab'], ", DELIMITER '\t'"),
  'to-quoted': writing(['--to-quote-all'], ', FORCE_QUOTE *', { sameOutput: false }),
  'to-null': writing(['--to-null', 'NULL'], ", NULLSTR 'NULL'"),
  'to-long-delimiter': writing(['--to-delimiter', '||'], ", DELIMITER '||'"),
  'to-latin1': writing(['--to-encoding', 'latin1'], '', { sameOutput: false }),
  'to-utf16': writing(['--to-encoding', 'utf-16le'], '', { sameOutput: false }),
  'to-fixed': byCommand(
    ['--select', 'order_id,last_name,unit_price', '--to-widths', 'order_id=9,last_name=12,unit_price=8'],
    "SELECT lpad(order_id::text, 9, ' ') || rpad(last_name, 12, ' ') || lpad(unit_price::text, 8, ' ') FROM t",
    { sameOutput: false },
  ),

  'from-null': reading(
    'null',
    (values) => values.map((value) => field(value) || 'NULL').join(),
    ['--null', 'NULL'],
    ", nullstr = 'NULL'",
  ),
  'from-padded': reading('padded', (values) => values.map(field).join(', '), [], ", delim = ', '"),
  'from-escaped': reading(
    'escaped',
    (values) => values.map((value) => field(value).replace(/(?!^)""/g, '\\"')).join(),
    ['--escape', '\\'],
    ", escape = '\\'",
  ),
  'from-comments': reading(
    'comments',
    (values, id) => (id % 1000 === 1 ? '# a comment\n' : '') + values.map(field).join(),
    ['--comment', '#'],
    ", comment = '#'",
  ),
  'from-long-delimiter': reading(
    'long-delimiter',
    (values) => values.map(field).join('||'),
    ['--delimiter', '||'],
    ", delim = '||'",
  ),
  'from-german': reading(
    'german',
    (values, id) => german(values, id).map(field).join(';'),
    ['--locale', 'de-DE'],
    ", delim = ';', decimal_separator = ',', timestampformat = '%d.%m.%Y %H:%M:%S'",
  ),
  'from-date-format': reading(
    'us-dates',
    (values) =>
      values
        .with(2, values[2].replace(/(\d+)-(\d+)-(\d+)/, '$2/$3/$1'))
        .map(field)
        .join(),
    ['--date-format', 'MM/dd/yyyy HH:mm:ss'],
    ", timestampformat = '%m/%d/%Y %H:%M:%S'",
  ),
  'from-bad-rows': reading(
    'bad-rows',
    (values, id) => (id % 100 === 1 ? values.with(7, 'n/a') : values).map(field).join(),
    ['--rejects', output('rejects')],
    ', store_rejects = true',
  ),
  'from-undeclared-jsonl': () => ({
    sameOutput: false,
    baseline: duckdb(`FROM read_json('${asJsonLines()}')`),
    contenders: [load(asJsonLines(), {}, [])],
  }),
};

export default Object.fromEntries(Object.entries(WORKLOADS).map(([name, make]) => [`width-each-${name}`, make]));
