import assert from 'node:assert/strict';
import { Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { inspect } from 'node:util';
import { connect, csvDestination, derivedColumn, limit, runFlow, sqlDestination, sqlSource } from 'millrace';
import pg from 'pg';
import { test } from 'uvu';
import { delay, folder, lines, millrace, rowsOf, textOf, withSettings } from '../../support.js';
import { onDatabases } from './databases.js';

const each = onDatabases(test);
const onPostgres = onDatabases(test, ['postgres']);

each('a query has parameters, an empty result has columns, and a row of NULLs is a row', async ({ db, create }) => {
  const table = await create('id int, v int', '(1, 5), (2, 6), (NULL, NULL)');
  const read = (query, params) => textOf(sqlSource(db, { query, params }));
  assert.equal(
    await read(`SELECT v, v, id FROM ${table} WHERE id >= @least ORDER BY id; -- done`, { least: 2 }),
    'v,v_2,id\n6,6,2\n',
  );
  assert.equal(await read(`SELECT * FROM ${table} WHERE id > 5`), 'id,v\n');
  assert.equal(await read(`SELECT * FROM ${table} WHERE id IS NULL`), 'id,v\n,\n');
  await assert.rejects(
    textOf(sqlSource(db, { table }), derivedColumn({ w: '1 / (v - 6)' })),
    new RegExp(`#${table}, row 2, .*divisor is zero`),
  );
  await assert.rejects(read('SELECT * FROM no_such_table'), { name: 'DatabaseError', message: /no_such_table/ });
});

each('a script runs batch by batch', async ({ db, newName }) => {
  const table = newName();
  const script = `CREATE TABLE ${table} (v varchar(9))\r\n go \r\nINSERT INTO ${table} VALUES ('a\nGO\n'); INSERT INTO ${table} VALUES (@v);\nGO -- last\n`;
  assert.equal(await db.execute(script, { v: 'b' }), 2);
  assert.deepEqual(await db.query(`SELECT v FROM ${table} ORDER BY v`), [{ v: 'a\nGO\n' }, { v: 'b' }]);
});

each('partitions take every row once', async ({ newName, load, lines: rowsIn, create }) => {
  const table = newName();
  const edges = ['-9223372036854775807', '9223372036854775807', '', '0'];
  await load(
    table,
    lines(
      'big,id,day,amount',
      400,
      (row) =>
        `${edges[row % 4]},${row % 9 ? row - 200 : ''},${row % 7 ? `2024-01-${10 + (row % 20)} 10:00:00` : ''},${row / 4}`,
    ),
    {},
  );
  const all = await rowsIn(table);
  const ways = ['id', 'day', 'amount', 'BIG'].map((column) => ({ column, count: 5 }));
  for (const partitions of [
    ...ways,
    { column: 'id', count: 30 },
    { by: 'modulo', column: 'id', count: 3 },
    { by: 'server' },
  ])
    assert.deepEqual(
      await withSettings({ bufferRows: 50 }, () => rowsIn(table, { partitions })),
      all,
      inspect(partitions),
    );
  const query = { query: `SELECT * FROM ${table} WHERE id <> @id OR id IS NULL`, params: { id: 1000 } };
  assert.deepEqual(await rowsIn(undefined, { ...query, partitions: { column: 'id', count: 3 } }), all);
  assert.deepEqual(await rowsIn(await create('id int'), { partitions: { column: 'id', count: 3 } }), []);
});

onPostgres('child tables are read at once, from one snapshot', async ({ db, newName, lines: rowsIn }) => {
  const table = newName();
  const children = Array.from(
    { length: 20 },
    (_, part) => `CREATE TABLE ${table}_${part} PARTITION OF ${table} FOR VALUES WITH (MODULUS 20, REMAINDER ${part})`,
  );
  await db.execute(
    `CREATE TABLE ${table} (id int) PARTITION BY HASH (id); ${children.join(';')}; INSERT INTO ${table} SELECT generate_series(1, 20000)`,
  );
  const before = await rowsIn(table);
  const seen = [];
  const write = async (buffer, _, done) => {
    if (seen.length === 0 && buffer.rowCount > 0) await db.execute(`UPDATE ${table} SET id = id + 1`);
    seen.push(...buffer.toObjects().map(({ id }) => String(id)));
    done();
  };
  await withSettings({ bufferRows: 50 }, () =>
    pipeline(sqlSource(db, { table, partitions: { by: 'server' } }), new Writable({ objectMode: true, write })),
  );
  assert.deepEqual(seen.sort(), before);
});

onPostgres('a read waits for its reader, and is cancelled when no more is needed', async ({ db }) => {
  const running = async (mark) =>
    (
      await db.query(
        "SELECT count(*) AS n FROM pg_stat_activity WHERE query LIKE @mark AND pid <> pg_backend_pid() AND state <> 'idle'",
        { mark },
      )
    )[0].n;
  for (const params of [undefined, { last: 1e12 }]) {
    const query = `SELECT generate_series(1, ${params ? '@last::bigint' : '1000000000000'}) AS endless`;
    assert.equal((await rowsOf(sqlSource(db, { query, params }), limit(3))).length, 3);
  }
  await assert.rejects(
    runFlow([[sqlSource(db, { query: 'SELECT pg_sleep(600) AS endless' }), csvDestination(folder()('out.csv'))]], {
      signal: AbortSignal.timeout(200),
    }),
    { name: /^(?:Abort|Timeout)Error$/ },
  );
  for (let tries = 0; (await running('%AS endless%')) > 0n; tries++)
    await delay(tries < 200 ? 20 : assert.fail('A query is still running.'));
});

onPostgres("the user's own pool is left as it was, even with one connection", async ({ address, create }) => {
  const table = await create('id int', '(1), (2), (3), (4)');
  const pool = new pg.Pool({ connectionString: address, max: 1, options: '-c timezone=Asia/Tokyo' });
  const db = connect(pool);
  await runFlow([[sqlSource(db, { table, partitions: { column: 'id', count: 3 } }), sqlDestination(db, { table })]]);
  await db.close();
  assert.deepEqual((await pool.query(`SELECT count(*), current_setting('timezone') AS zone FROM ${table}`)).rows, [
    { count: '8', zone: 'Asia/Tokyo' },
  ]);
  await pool.end();
});

each('a watermark moves only with the load', async ({ db, create, types, lines: rowsIn, newName }) => {
  const from = await create(`id int, at ${types.timestamp}`, "(1, '2024-01-01 10:00:00.000001'), (2, NULL)");
  const to = await create(`id int CHECK (id < 9), at ${types.timestamp}`);
  const chain = (more) => [
    sqlSource(db, { table: from, watermark: { column: 'AT' } }),
    sqlDestination(db, { table: to, ...more }),
  ];
  const ids = async () => (await rowsIn(to, { columns: ['id'] })).join();
  await runFlow([chain({ dryRun() {} })]);
  await runFlow([chain()]);
  await runFlow([chain()]);
  assert.equal(await ids(), '1,2');
  await db.execute(`INSERT INTO ${from} VALUES (3, '2024-01-01 10:00:00.000002'), (9, '2024-01-02')`);
  await assert.rejects(runFlow([chain()]), /refused/);
  await db.execute(`UPDATE ${from} SET id = 4 WHERE id = 9`);
  await runFlow([chain()]);
  assert.equal(await ids(), '1,2,3,4');
  await assert.rejects(runFlow([chain({ mode: 'replace' })]), /would lose the others/);
  await assert.rejects(pipeline(chain()), /needs runFlow/);

  const [name, path] = [newName(), folder()];
  const toFile = () =>
    runFlow([
      [
        sqlSource(db, { query: `SELECT id FROM ${from}`, watermark: { column: 'id', store: db, name } }),
        csvDestination(path('out.csv')),
      ],
    ]);
  // A dry run into another database does not move the watermark either.
  await runFlow([
    [
      sqlSource(db, { query: `SELECT id FROM ${from}`, watermark: { column: 'id', store: db, name } }),
      sqlDestination(connect(path('dry.db')), { table: 't', dryRun() {} }),
    ],
  ]);
  assert.deepEqual(
    [(await toFile()).components[0].outputs.output, (await toFile()).components[0].outputs.output],
    [4, 0],
  );
  assert.deepEqual(
    await rowsIn(undefined, {
      query: 'SELECT format_version, high_value FROM millrace_watermarks WHERE name = @name',
      params: { name },
    }),
    ['1,4'],
  );
  await db.execute('UPDATE millrace_watermarks SET format_version = 2 WHERE name = @name', { name });
  await assert.rejects(toFile(), /written by a later Millrace/);
  await db.execute('DROP TABLE millrace_watermarks');
});

each('load and diff take a database, by its address or from the environment', async ({ address, newName }) => {
  const [table, path] = [
    newName(),
    folder({ 'a.csv': 'id,price\n1,1.50\n2,2.25\n', 'b.csv': 'id,price\n1,1.5\n2,3\n' }),
  ];
  const run = (...args) => millrace(args, { cwd: path(), env: { ...process.env, DW: address } });
  assert.match(
    run('load', 'a.csv', `env:DW#${table}`, '--dry-run').stdout,
    /^CREATE TABLE .*\n {2}.id. (?:bigint|INTEGER),\n {2}.price. \w+\(18,2\)\n\);\n(?:-- .*\n)+$/,
  );
  assert.match(run('load', `env:DW#${table}`, '-').stderr, /has no table|no such file/);
  assert.equal(run('load', 'a.csv', `${address}#${table}`, '--mode', 'merge', '--key', 'id').status, 0);
  assert.equal(run('diff', `env:DW#${table}`, 'b.csv', '-', '--key', 'id').stdout, 'change,id,price\nupdated,2,3\n');
  assert.equal(
    run(
      'load',
      'env:DW',
      '-',
      '--query',
      `SELECT price FROM ${table} WHERE id = @id`,
      '--set',
      'id=2',
      '--partitions',
      'price:2',
    ).stdout,
    'price\n2.25\n',
  );
  assert.equal(
    run('load', 'b.csv', '-', '--lookup', `env:DW#${table}`, '--on', 'id', '--take', 'was=price').stdout,
    'id,price,was\n1,1.5,1.50\n2,3,2.25\n',
  );
  for (const wrong of [
    ['env:DW', '-'],
    ['a.csv', 'env:DW'],
    ['a.csv', '-', '--mode', 'merge'],
    ['env:NOT_SET#t', '-'],
    [`env:DW#${table}`, 'x.db#t', '--watermark', 'id', '--limit', '1'],
  ])
    assert.equal(run('load', ...wrong).status, 2, wrong.join(' '));
});

test('a password is never shown', () => {
  // Nothing listens on port 1 of this machine.
  const addresses = [
    'postgres://u:SECRET@127.0.0.1:1/d',
    'mssql://u:SECRET@127.0.0.1:1/d',
    'Server=127.0.0.1,1;User Id=u;Password=SECRET',
    'postgres://127.0.0.1:1/d?password=SECRET',
  ];
  const malformed = [
    'postgres://localhost:1#SECRET@127.0.0.1/d',
    'postgres://localhost:1/SECRET@127.0.0.1/d',
    'mssql://localhost:1?SECRET@127.0.0.1/d',
    'mysql://u:SECRET@127.0.0.1/d',
    'Pwd=SECRET',
    'Server=127.0.0.1,1;Password=x#SECRET',
  ];
  for (const address of [...addresses, ...malformed]) {
    for (const location of [`${address}#t`, address]) {
      const { status, stderr } = millrace(['load', location, '-']);
      assert.ok(status !== 0 && stderr.startsWith('millrace: ') && !stderr.includes('SECRET'), stderr);
    }
  }
  for (const address of addresses)
    assert.doesNotMatch(inspect(connect(address), { depth: 9, showHidden: true }), /SECRET/);
  assert.throws(() => connect('Server=127.0.0.1,1;Integrated Security=SSPI'), /needs Windows/);
});

test('a SQLite file is not made by reading it, and may be temporary', async () => {
  const path = folder();
  assert.match(millrace(['load', `${path('none.db')}#t`, '-']).stderr, /Cannot read .*none.db: there is no such file/);
  assert.match(
    millrace(['load', '-', `${path('a.db')}#t`, '--rejects', `${path('a.db')}#bad`], { input: 'a\n1\n' }).stderr,
    /rejects need a file of their own/,
  );
  const db = connect(':memory:');
  await db.execute(
    `CREATE TABLE t (v); CREATE TRIGGER x AFTER INSERT ON t BEGIN SELECT 1; SELECT 2; END; ${'INSERT INTO t VALUES (1);'.repeat(3)} -- done`,
  );
  assert.deepEqual(await db.query("SELECT count(*) AS n, 0.5 AS f, x'01' AS b FROM t"), [
    { n: 3n, f: 0.5, b: Buffer.of(1) },
  ]);
});

test.run();
