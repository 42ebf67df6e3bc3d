// SQL Server's wire encoding, through the real driver, against a scripted peer. The bytes are as the TDS specification has them.

import assert from 'node:assert/strict';
import { connect, runFlow, sqlDestination, sqlSource, toRows } from 'millrace';
import mssql from 'mssql';
import { test } from 'uvu';
import { csv, rowsOf, sink, textOf } from '../../support.js';
import { COLLATION, DONE, failure, hex, metadata, result, startPeer, wide } from './tds-peer.js';

/** By column: its type on the wire, a value, and that value's bytes. */
const CELLS = {
  bit: ['68 01', 'true', '01 01'],
  tiny: ['26 01', '255', '01 ff'],
  small: ['26 02', '-2', '02 feff'],
  int: ['26 04', '-2147483648', '04 00000080'],
  big: ['26 08', '9007199254740993', '08 0100000000002000'],
  real: ['6d 04', '0.1', '04 cdcccc3d'],
  float: ['6d 08', '0.1', '08 9a9999999999b93f'],
  money: ['6e 08', '19.9900', '08 00000000 dc0c0300'],
  debt: ['6e 08', '-922337203685477.5808', '08 00000080 00000000'],
  cents: ['6e 04', '-0.0100', '04 9cffffff'],
  decimal: ['6a 11 26 12', '1.100000000000000000', '11 01 0000ee042cfc430f 0000000000000000'],
  numeric: ['6c 11 26 00', `-${'9'.repeat(38)}`, '11 00 ffffffff3f228a09 7ac4865aa84c3b4b'],
  price: ['6a 11 09 02', '-12.50', '11 00 e204000000000000 0000000000000000'],
  date: ['28', '9999-12-31', '03 dab937'],
  time: ['29 07', '23:59:59.9999999', '05 ffbf692ac9'],
  datetime2: ['2a 07', '0001-01-02 00:00:00.0000001', '08 0100000000 010000'],
  seconds: ['2a 00', '0001-01-01 23:59:59', '06 7f5101 000000'],
  offset: ['2b 03', '0001-01-02 01:00:00.001 +02:00', '09 816def04 000000 7800'],
  datetime: ['6f 08', '1899-12-31 00:00:00.007', '08 ffffffff 02000000'],
  minutes: ['6f 04', '1900-01-02 00:03:00', '04 0100 0300'],
  guid: ['24 10', '01020304-0506-0708-090a-0b0c0d0e0f10', '10 04030201 0605 0807 090a0b0c0d0e0f10'],
  varchar: [`a7 0a00 ${COLLATION}`, 'a€', '0200 6180'],
  nvarchar: [`e7 0a00 ${COLLATION}`, 'a😀', '0600 6100 3dd800de'],
  long: [`e7 ffff ${COLLATION}`, 'ab', 'feffffffffffffff 04000000 61006200 00000000'],
  empty: ['a5 ffff', '0x', 'feffffffffffffff 00000000'],
  bytes: ['a5 0400', '0x00FF', '0200 00ff'],
};
const NAMES = Object.keys(CELLS);
const COLUMNS = metadata(Object.fromEntries(NAMES.map((name) => [name, CELLS[name][0]])));
const nullOf = (type) => (type.includes('ffff') ? 'ff'.repeat(8) : /^(?:a|e)/.test(type) ? 'ffff' : '00');
const ROWS = hex(
  `d1 ${NAMES.map((name) => CELLS[name][2]).join('')} d1 ${NAMES.map((name) => nullOf(CELLS[name][0])).join('')}`,
);
const TEXT = `${NAMES}\n${NAMES.map((name) => CELLS[name][1])}\n${','.repeat(NAMES.length - 1)}\n`;

/** A server with one table, of those columns. */
function withTable(more = () => {}, packetBytes = undefined) {
  const column = (name) => ({
    table_schema: 'dbo',
    table_name: 't',
    name,
    is_nullable: 1,
    is_identity: 0,
    is_computed: 0,
    default_object_id: 0,
    collation_name: 'Latin1_General_CI_AS',
    type_name: '',
  });
  return startPeer((sql) => {
    if (more(sql)) return more(sql);
    if (sql.includes('FROM sys.columns')) return result(NAMES.map(column));
    if (sql.includes('FROM sys.foreign_keys')) return result([]);
    return sql.startsWith('SELECT')
      ? Buffer.concat([COLUMNS, sql.includes('TOP 0') ? hex('') : ROWS, DONE])
      : undefined;
  }, packetBytes);
}

test('a bulk load sends every type exactly, in a transaction and with constraints checked', async () => {
  const peer = await withTable();
  // Rows of bare separators are dropped from the end of a file.
  await runFlow([[csv(`${TEXT}${TEXT.split('\n')[1]}\n`), sqlDestination(connect(peer.url), { table: 't' })]]);
  const [load] = peer.loads;
  assert.equal(load.subarray(COLUMNS.length, COLUMNS.length + ROWS.length).toString('hex'), ROWS.toString('hex'));
  assert.equal(
    load.subarray(0, COLUMNS.length).toString('hex').replaceAll('000000000500', '000000000100'),
    COLUMNS.toString('hex'),
  );
  const sent = peer.requests.filter((sql) => /^(?:BEGIN|insert bulk|COMMIT)/.test(sql));
  assert.match(
    sent.join('\n'),
    /^BEGIN TRANSACTION\ninsert bulk \[dbo\]\.\[t\] \(\[bit\] bit, .*\[varchar\] varchar\(10\) COLLATE Latin1_General_CI_AS, .*CHECK_CONSTRAINTS.*\nCOMMIT$/,
  );
});

test('a read takes every type exactly, however the packets fall', async () => {
  for (const packetBytes of [4088, 1, 7]) {
    const peer = await withTable(undefined, packetBytes);
    assert.equal(await textOf(sqlSource(connect(peer.url), { table: 't' })), TEXT);
  }
});

test("the driver reads those bytes as the same values, and the user's own pool is left as it was", async () => {
  const { port } = await withTable();
  const pool = new mssql.ConnectionPool({
    server: '127.0.0.1',
    port,
    user: 'u',
    password: 'p',
    options: { encrypt: false },
  });
  assert.equal(await textOf(sqlSource(connect(pool), { query: 'SELECT all' })), TEXT);
  const [row] = (await pool.batch('SELECT all')).recordset;
  await pool.close();
  assert.deepEqual(
    [row.money, row.cents, row.price, row.big, row.varchar, row.guid.toLowerCase()],
    [19.99, -0.01, -12.5, '9007199254740993', 'a€', CELLS.guid[1]],
  );
  const moments = [row.date, row.datetime, row.minutes, row.offset].map((date) => date.toISOString());
  assert.deepEqual(moments, [
    '9999-12-31T00:00:00.000Z',
    '1899-12-31T00:00:00.007Z',
    '1900-01-02T00:03:00.000Z',
    '0001-01-01T23:00:00.001Z',
  ]);
});

test('rows that leave out their NULLs, types that have none, and old and long text', async () => {
  const long = 'x'.repeat(300_000);
  const chunks = Array.from({ length: 100 }, () => Buffer.concat([hex('70170000'), wide(long.slice(0, 3000))]));
  const columns = metadata({
    id: '38',
    short: '6a 05 09 02',
    old: `23 ffffff7f ${COLLATION} 01 0100 7400`,
    xml: 'f1 00',
  });
  const first = hex(`d1 07000000 05 01 e2040000 10 ${'00'.repeat(24)} 03000000 e92c22 feffffffffffffff`);
  const peer = await startPeer((sql) =>
    sql.startsWith('SELECT')
      ? Buffer.concat([columns, first, ...chunks, hex('00000000 d2 0e 08000000'), DONE])
      : undefined,
  );
  assert.deepEqual(await connect(peer.url).query('SELECT all'), [
    { id: 7, short: '12.50', old: 'é,"', xml: long },
    { id: 8, short: null, old: null, xml: null },
  ]);
});

test('the five control bytes of code page 1252 are read and written', async () => {
  const [text, cell] = ['\x81\x8d\x8f\x90\x9d', hex('0500 818d8f909d')];
  const reply = Buffer.concat([metadata({ v: CELLS.varchar[0] }), hex('d1'), cell, DONE]);
  const source = await startPeer((sql) => (sql.startsWith('SELECT') ? reply : undefined));
  assert.deepEqual(await connect(source.url).query('SELECT all'), [{ v: text }]);
  const destination = await withTable();
  await runFlow([[csv(`varchar\n${text}\n`), sqlDestination(connect(destination.url), { table: 't' })]]);
  assert.ok(destination.loads[0].includes(cell));
});

test('an error after some rows, a second result, or bytes that are no text fail the read', async () => {
  const replies = [
    [
      Buffer.concat([COLUMNS, ROWS, failure(8134, 'Divide by zero error encountered.')]),
      { code: 8134, message: /Divide by zero/ },
    ],
    [Buffer.concat([COLUMNS, ROWS, DONE, COLUMNS, DONE]), /more than one result/],
    [
      // A Greek collation, whose code page has no character 0xAA.
      Buffer.concat([metadata({ v: 'a7 0a00 08 04 d0 00 00' }), hex('d1 0100 aa'), DONE]),
      /Column "v" holds bytes that are not CP1253 text/,
    ],
    [Buffer.concat([metadata({ v: '62 491f0000' }), hex('d1 03000000 30 00 01'), DONE]), /Column "v" is a sql_variant/],
  ];
  for (const [reply, expected] of replies) {
    const peer = await startPeer((sql) => (sql.startsWith('SELECT') ? reply : undefined));
    await assert.rejects(rowsOf(sqlSource(connect(peer.url), { query: 'SELECT all' })), expected);
  }
});

test('a value that the server would change is rejected before it is sent', async () => {
  const bad = {
    datetime: '2024-01-01 00:00:00.001',
    minutes: '2024-01-01 00:00:01',
    cents: '214748.3648',
    varchar: '漢',
    nvarchar: '😀😀😀',
    float: 'NaN',
    seconds: '2024-01-01 00:00:00.9',
  };
  const names = Object.keys(bad);
  const text = `${names}\n${names.map((own) => `${names.map((name) => (name === own ? bad[name] : ''))}\n`).join('')}`;
  const [peer, rejects] = [await withTable(), sink()];
  await runFlow([[csv(text), sqlDestination(connect(peer.url), { table: 't' })]], { rejects: [toRows(), rejects] });
  assert.deepEqual([rejects.chunks.map(({ column }) => column), peer.loads], [names, []]);
});

test('a load that the server refuses is not committed, and its row is found through a staging table', async () => {
  const refusal = failure(2627, 'Violation of PRIMARY KEY constraint.');
  const holdsThird = (sql) => /WHERE 1 = 1|>= [1-3] AND \S+ < [4-9]/.test(sql);
  const peer = await withTable((sql) =>
    sql.startsWith('insert bulk [dbo]') || (sql.startsWith('INSERT INTO') && holdsThird(sql)) ? refusal : undefined,
  );
  await assert.rejects(
    runFlow([[csv('int\n1\n2\n1\n4\n'), sqlDestination(connect(peer.url), { table: 't' })]]),
    /line 4: the database refused the row: Violation of PRIMARY KEY/,
  );
  assert.ok(!peer.requests.includes('COMMIT'));
});

test("the server's own partitions are each read once", async () => {
  const peer = await withTable((sql) => {
    if (sql.includes('AS known')) return result([{ known: 1 }]);
    return sql.includes('sys.partition_schemes')
      ? result([{ function_name: 'by]year', fanout: 3, column_name: 'date' }])
      : undefined;
  });
  assert.equal((await rowsOf(sqlSource(connect(peer.url), { table: 't', partitions: { by: 'server' } }))).length, 6);
  const conditions = peer.requests.flatMap(
    (sql) => /\$PARTITION\.\[by\]\]year\]\(\[date\]\) (.*)\)$/.exec(sql)?.[1] ?? [],
  );
  assert.deepEqual(conditions.sort(), ['= 1', '= 2', '>= 3']);
});

test('a server that will not encrypt is refused by default, and a connection string works', async () => {
  const { port, requests, logins } = await startPeer(() => {});
  await assert.rejects(connect(`mssql://u:p@127.0.0.1:${port}/db?connection timeout=1`).execute('PRINT 1'), {
    name: 'DatabaseError',
    message: /does not offer encryption/,
  });
  assert.deepEqual(logins, []);
  await connect(
    `Provider=MSOLEDBSQL;Data Source=tcp:127.0.0.1,${port};Initial Catalog=db;User ID=u;Password="a;b";Encrypt=False`,
  ).execute('PRINT 1');
  assert.equal(requests.at(-1), 'PRINT 1');
});

test.run();
