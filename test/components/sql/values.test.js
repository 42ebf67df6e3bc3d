import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import * as fc from 'fast-check';
import { connect, fromRows, runFlow, schema, sqlDestination, sqlSource, toRows } from 'millrace';
import { test } from 'uvu';
import { csv, decimalText, lines, millrace, projectPath, rowsOf, sink, withSettings } from '../../support.js';
import { DATABASES, onDatabases } from './databases.js';

const each = onDatabases(test);
const EXTREMES = projectPath('fixtures/sql/extremes.csv');
const TYPES =
  'int32 boolean int8 uint8 int16 uint16 int32 uint32 int64 uint64 float32 float64 decimal(37,0) decimal(37,37) currency string binary guid date time(6) timestamp(6) timestamptz(6)';

each(
  'every type at its extremes goes from CSV through two databases to CSV, in any time zone',
  async ({ address, newName }) => {
    const text = readFileSync(EXTREMES, 'utf8');
    const declared = text
      .split('\n')[0]
      .split(',')
      .flatMap((name, index) => ['--type', `${name}=${TYPES.split(' ')[index]}`]);
    const run = (zone, ...args) => {
      const { status, stdout, stderr } = millrace(['load', '--quiet', ...args], {
        env: { ...process.env, TZ: zone, PGOPTIONS: `-c timezone=${zone} -c datestyle=German` },
      });
      assert.deepEqual([status, stderr], [0, '']);
      return stdout;
    };
    const first = `${address}#${newName()}`;
    run('Pacific/Kiritimati', EXTREMES, first, ...declared);
    for (const other of DATABASES.filter((database) => database.address)) {
      const name = `${newName()}_copy`;
      run('America/St_Johns', first, `${other.address}#${name}`);
      assert.equal(
        run('Europe/Berlin', `${other.address}#${name}`, '-', '--sort', 'n'),
        text,
        `by way of ${other.kind}`,
      );
      await connect(other.address).execute(`DROP TABLE ${name}`);
    }
  },
);

each('random values come back the same', async ({ db, newName, kind }) => {
  const table = newName();
  const types = schema({ n: 'int32', f: 'float64?', g: 'float32?', d: 'decimal(30,7)?', c: 'currency?', s: 'string?' });
  const units = (digits, scale) =>
    fc
      .oneof(fc.bigInt(-99_999n, 99_999n), fc.bigInt(1n - 10n ** digits, 10n ** digits - 1n))
      .map((value) => decimalText(value, scale));
  const finite = { noNaN: true, noDefaultInfinity: true };
  // SQL Server has no subnormal floats.
  const normal = (least) => (value) => (Math.abs(value) < least && (kind === 'mssql' || value === 0) ? 0 : value);
  const text = fc
    .string({ unit: fc.oneof(fc.string({ unit: 'binary', minLength: 1, maxLength: 1 }), fc.constantFrom('\0', '"')) })
    .map((value) => (kind === 'postgres' ? value.replaceAll('\0', '') : value));
  const columns = {
    f: fc.double(finite).map(normal(2.3e-308)),
    g: fc.float(finite).map(normal(1.2e-38)),
    d: units(30n, 7),
    c: units(18n, 4),
    s: text,
  };
  const row = fc.record(Object.fromEntries(Object.entries(columns).map(([name, value]) => [name, fc.option(value)])));
  const rows = (await fc.sample(row, 3000)).map((values, n) => ({ n, ...values }));
  await runFlow([[Readable.from(rows), fromRows(types), sqlDestination(db, { table })]]);
  assert.deepEqual(
    await rowsOf(sqlSource(db, { query: `SELECT * FROM ${table} ORDER BY n`, types: { n: 'int32' } })),
    rows,
  );
});

test('SQLite stores integer and text parameters unchanged, and enforces foreign keys', async () => {
  const db = connect(':memory:');
  await db.execute('CREATE TABLE parent (id TEXT PRIMARY KEY); CREATE TABLE child (id TEXT REFERENCES parent)');
  const values = [5, 3e9, 2n ** 63n - 1n, 1.5, 'a\0b', 'a\0c'];
  for (const id of values) await db.execute('INSERT INTO parent VALUES (@id)', { id });
  assert.deepEqual(
    await db.query('SELECT id FROM parent ORDER BY rowid'),
    values.map((id) => ({ id: String(id) })),
  );
  await assert.rejects(db.execute("INSERT INTO child VALUES ('a')"), /FOREIGN KEY constraint failed/);
  await assert.rejects(db.query('SELECT "missing" FROM parent'), /no such column: "missing"/);
  await db.close();
});

each('a new table has types that change no value of the whole input', async ({ db, newName }) => {
  const table = newName();
  const late = ['1.5', '007', '1e3', '2024-03-09 10:00:00', 'maybe', '3.50', '', '99999999999999999999'];
  const text = lines('amount,code,size,seen,ok,price,blank,id', 3000, (row) =>
    row < 3000 ? `${row},${row},5,2024-03-09,true,1.25,,${row}` : late,
  );
  await withSettings({ bufferRows: 500 }, () => runFlow([[csv(text), sqlDestination(db, { table })]]));
  const [last] = await db.query(`SELECT * FROM ${table} WHERE code = '007'`);
  assert.deepEqual(
    Object.values(last),
    late.map((value) => value || null),
  );
  const typed = newName();
  await runFlow([
    [
      csv('a;b;c;d;e\n"1.234,5";09.03.2024;12;TRUE;2024-03-09T10:00:00Z\n"";"";"";"";""\n', { locale: 'de-DE' }),
      sqlDestination(db, { table: typed }),
    ],
  ]);
  assert.deepEqual(await db.query(`SELECT * FROM ${typed} WHERE c IS NOT NULL`), [
    { a: '1234.5', b: '2024-03-09', c: 12n, d: true, e: '2024-03-09 10:00:00 +00:00' },
  ]);
});

each(
  'a value that its column would round or cut is a bad row',
  async ({ kind, db, create, load, lines: rowsIn, types }) => {
    const table = await create(
      `i int NOT NULL, d ${types.decimal}, t ${types.timestamp}, day date, f ${kind === 'postgres' ? 'float8' : 'float'}, s ${types.text}`,
    );
    const bad = [
      ',1,,,,',
      '1.5,1,,,,',
      '1,1.005,,,,',
      '1,10000000,,,,',
      '1,,,2024-03-09 10:00,,',
      '1,,,,9007199254740993,',
      '1,,2024-03-09 10:00+02:00,,,',
    ];
    if (kind !== 'sqlite') bad.push('2147483648,,,,,', '1,,2024-03-09 10:00:00.0000001,,,', `1,,,,,${'x'.repeat(21)}`);
    if (kind === 'postgres') bad.push('1,,,,,a\0b');
    const text = `i,d,t,day,f,s\n${bad.join('\n')}\n7,1.5,2024-03-09T10:00,2024-03-09 00:00,0.10000000000000001,fine\n`;
    await assert.rejects(load(table, text), /line 2, column "i", value NULL: the column "i" cannot be NULL/);
    const rejects = sink();
    await load(table, text, {}, { rejects: [toRows(), rejects] });
    assert.deepEqual(
      rejects.chunks.map(({ line }) => Number(line)),
      bad.map((_, index) => index + 2),
    );
    assert.deepEqual(await rowsIn(table), ['7,1.50,2024-03-09 10:00:00,2024-03-09,0.1,fine']);
    await assert.rejects(
      runFlow([[csv('i\n2024-03-09\n', { types: { i: 'date' } }), sqlDestination(db, { table })]]),
      /column "i" is date, and the table's "i" is/,
    );
  },
);

each('names are quoted, and values are bound', async ({ db, newName, kind }) => {
  // Babelfish cannot parse an escaped bracket; mssql.test.js checks that spelling.
  const bracket = kind === 'mssql' ? '[' : ']';
  const odd = ['a"b', `c${bracket}d`, "e'f; --", 'select', '@g', 'Ü ?'];
  const table = { name: `${newName()} "x"${bracket}.y` };
  await runFlow([
    [
      Readable.from([Object.fromEntries(odd.map((name) => [name, `'; ${name}`]))]),
      fromRows(),
      sqlDestination(db, { table, mode: 'merge', key: '@g' }),
    ],
  ]);
  const [row] = await rowsOf(sqlSource(db, { table }));
  assert.deepEqual(
    Object.values(row),
    odd.map((name) => `'; ${name}`),
  );
  await db.execute(
    `DROP TABLE ${kind === 'mssql' ? `[${table.name.replace(']', ']]')}]` : `"${table.name.replaceAll('"', '""')}"`}`,
  );
  assert.deepEqual(await db.query("SELECT @a AS a, '@a :b ?' AS b /* @c */, :b AS c -- @d", { a: "x'--", b: 'y' }), [
    { a: "x'--", b: '@a :b ?', c: 'y' },
  ]);
  assert.deepEqual(await db.query('SELECT ? AS a, ? AS b', ['1', null]), [{ a: '1', b: null }]);
  await assert.rejects(db.query('SELECT ?, ?', ['1']), /The parameter 2 is missing/);
});

onDatabases(test, ['postgres'])(
  'other types go as text, and what has no value here is a bad row',
  async ({ db, create, load, lines: rowsIn }) => {
    const table = await create('id int, j jsonb, a int[], w inet, x xml');
    const text = 'id,j,a,w,x\n1,"{""a"": 1.50}","{1,2}",10.0.0.1,<a/>\n';
    await load(table, text);
    await load(table, text, { mode: 'merge', key: 'id' });
    await load(table, 'id,j\n2,[]\n');
    await assert.rejects(
      load(table, `${text}3,,{x},,\n`),
      /line 3: the database refused the row: invalid input syntax/,
    );
    assert.deepEqual(await rowsIn(table), ['1,{"a": 1.50},{1,2},10.0.0.1,<a/>', '2,[],null,null,null']);
    const query = "SELECT $$:a$$ AS a, E'\\':a' AS b, '{}'::jsonb ? :a AS c, 'infinity'::date AS d";
    await assert.rejects(rowsIn(undefined, { query, params: { a: 'k' } }), /row 1, column "d", value "infinity"/);
    assert.deepEqual(await rowsIn(undefined, { query, params: { a: 'k' }, types: { d: 'string' } }), [
      ":a,':a,false,infinity",
    ]);
    await assert.rejects(db.execute('SELECT nonsense'), { name: 'DatabaseError', code: '42703' });
  },
);

onDatabases(test, ['sqlite'])(
  'a column that would turn text into another number refuses it',
  async ({ create, load, lines: rowsIn }) => {
    const table = await create('d DECIMAL(20,2), s STRING, anything');
    await load(table, 'd,s,anything\n19.90,abc,007\n');
    await assert.rejects(
      load(table, 'd\n1234567890123456.78\n'),
      /line 2, column "d".*would store it as another number/,
    );
    await assert.rejects(load(table, 's\n007\n'), /would store it as another number/);
    assert.deepEqual(await rowsIn(table), ['19.90,abc,007']);
  },
);

onDatabases(test, ['mssql'])(
  'its own types are exact, and their limits are checked',
  async ({ create, load, lines: rowsIn }) => {
    const table = await create(
      'm money, sm smallmoney, dt datetime, sd smalldatetime, z datetimeoffset(3), v varchar(4), n nvarchar(2), t text, x varchar(max)',
    );
    const row = '19.9900,-0.0100,1753-01-01 23:59:59.997,2079-06-06 23:59:00,2024-03-09 00:30:00.123 +05:30,é€,😀,é,é';
    await load(table, `m,sm,dt,sd,z,v,n,t,x\n${row}\n`);
    assert.deepEqual(await rowsIn(table), [row]);
    for (const [text, message] of [
      ['dt\n2024-03-09 10:00:00.001', /300th/],
      ['sm\n300000', /smallmoney/],
      ['v\n漢', /code page/],
      ['n\n😀x', /longer than nvarchar\(2\)/],
    ])
      await assert.rejects(load(table, `${text}\n`), message);
  },
);

test.run();
