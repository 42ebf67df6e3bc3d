import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect as connectSocket, createServer } from 'node:net';
import { pipeline } from 'node:stream/promises';
import {
  connect,
  csvDestination,
  csvSource,
  derivedColumn,
  lookup,
  multicast,
  rename,
  runFlow,
  select,
  sqlDestination,
  sqlSource,
} from 'millrace';
import { test } from 'uvu';
import { COMMAND, csv, folder, lines, until, withSettings } from '../../support.js';
import { onDatabases } from './databases.js';

const each = onDatabases(test);
const MODES = [
  { mode: 'append' },
  { mode: 'replace' },
  { mode: 'merge', key: 'id', deleteMissing: true },
  { mode: 'scd2', key: 'id', deleteMissing: true },
];
const many = (count, first = 10) => lines('id,v', count, (row) => `${first + row},${row}`);

/** A table that the mode has loaded once, and a check that it is still just so. */
async function loadedOnce({ newName, load, lines: rowsIn }, options) {
  const table = newName();
  await load(table, 'id,v\n1,1\n11,0\n', options);
  const before = await rowsIn(table);
  return { table, isAsItWas: async () => assert.deepEqual(await rowsIn(table), before, options.mode) };
}

each('a bad last row leaves the table as it was, in every mode, and makes none', async (bench) => {
  for (const options of MODES) {
    const { table, isAsItWas } = await loadedOnce(bench, options);
    await assert.rejects(
      withSettings({ bufferRows: 500 }, () => bench.load(table, `${many(3000)}9,x\n`, options)),
      /line 3002/,
    );
    await isAsItWas();
  }
  const [made, other] = [bench.newName(), await bench.create('id int NOT NULL')];
  await assert.rejects(
    runFlow([
      [csv(many(3)), sqlDestination(bench.db, { table: made })],
      [csv('id\n\n'), sqlDestination(bench.db, { table: other })],
    ]),
    /cannot be NULL/,
  );
  await assert.rejects(bench.lines(made), /has no table/);
});

each('SIGKILL leaves the table as it was, in every mode', async (bench) => {
  for (const options of MODES) {
    const { table, isAsItWas } = await loadedOnce(bench, options);
    const keyed = options.key ? ['--key', 'id', '--delete-missing'] : [];
    const child = spawn(process.execPath, [
      COMMAND,
      'load',
      '-',
      `${bench.address}#${table}`,
      '--mode',
      options.mode,
      '--buffer-rows',
      '1000',
      ...keyed,
    ]);
    // It holds only a few buffers, so when it has taken all these it has sent most of them on.
    await new Promise((resolve) => child.stdin.write(many(60_000), resolve));
    child.kill('SIGKILL');
    await once(child, 'exit');
    await isAsItWas();
  }
});

onDatabases(test, ['postgres', 'mssql'])(
  'a dropped connection fails a load or a read, and leaves the table as it was',
  async (bench) => {
    const url = new URL(bench.address);
    const server = { host: url.hostname, port: Number(url.port) };
    const proxy = createServer((near) => {
      const far = connectSocket(server);
      for (const [from, to] of [
        [near, far],
        [far, near],
      ]) {
        from.on('error', () => {}).on('close', () => to.destroy());
        from.on('data', () => from.bytesRead > 100_000 && from.destroy()).pipe(to);
      }
    }).listen(0, '127.0.0.1');
    await once(proxy, 'listening');
    const db = connect(Object.assign(url, { host: `127.0.0.1:${proxy.address().port}` }));
    for (const options of MODES) {
      const { table, isAsItWas } = await loadedOnce(bench, options);
      await assert.rejects(runFlow([[csv(many(40_000)), sqlDestination(db, { table, ...options })]]), {
        name: 'DatabaseError',
      });
      await isAsItWas();
    }
    const [large, path] = [bench.newName(), folder()];
    await bench.load(large, many(40_000));
    await assert.rejects(runFlow([[sqlSource(db, { table: large }), csvDestination(path('out.csv'))]]), {
      name: 'DatabaseError',
    });
    assert.deepEqual(await db.query("SELECT 'again' AS a"), [{ a: 'again' }]);
    await db.close();
    proxy.close();
  },
);

each(
  'a source and a destination may be the same table, in a run or a pipeline',
  async ({ db, address, newName, load, lines: rowsIn }) => {
    const table = newName();
    await load(table, many(3000));
    const chain = (mode) => [
      sqlSource(db, { table }),
      derivedColumn({ v: 'v + 1' }),
      sqlDestination(connect(address), { table, mode }),
    ];
    await withSettings({ bufferRows: 100 }, async () => {
      await runFlow([chain('replace')]);
      await pipeline(chain('append'));
    });
    const rows = await rowsIn(table);
    assert.deepEqual([rows.length, rows.filter((line) => line.startsWith('11,'))], [6000, ['11,2', '11,3']]);
  },
);

each(
  'two destinations share a transaction, and a parent goes before its child',
  async ({ db, create, lines: rowsIn }) => {
    const parent = await create('id int PRIMARY KEY', '(1)');
    const child = await create(`id int REFERENCES ${parent} (id), v int CHECK (v < 2000)`, '(1, 1)');
    const both = async (text) => {
      // Babelfish breaks a connection's foreign key checks when it has made a temporary table since the last.
      await db.close();
      const copies = multicast(['a', 'b']);
      const into = (table) => sqlDestination(db, { table, mode: 'replace' });
      return withSettings({ bufferRows: 100 }, () =>
        runFlow([
          [csv(text), copies],
          [copies.output('a'), into(child)],
          [copies.output('b'), select(['id']), into(parent)],
        ]),
      );
    };
    await assert.rejects(both(many(2000)), /line 2001/);
    assert.deepEqual([await rowsIn(parent), await rowsIn(child)], [['1'], ['1,1']]);
    await both(many(1500));
    assert.deepEqual([(await rowsIn(parent)).length, (await rowsIn(child)).length], [1500, 1500]);
  },
);

each('bad rows may go to a table of the same database', async ({ db, create, newName, lines: rowsIn }) => {
  const [table, bad] = [await create('id int PRIMARY KEY'), newName()];
  const into = sqlDestination(db, { table });
  await runFlow([
    [csv('id\n1\nx\n1\n'), into],
    [into.output('error'), select(['id', 'error_line']), sqlDestination(db, { table: bad })],
  ]);
  assert.deepEqual([await rowsIn(table), await rowsIn(bad)], [['1'], ['1,4', 'x,3']]);
});

each(
  'a transaction spans flows, which see its rows, and outlives one that fails',
  async ({ db, create, lines: rowsIn }) => {
    const [people, facts] = [await create('id int PRIMARY KEY, v int'), await create('id int, v int')];
    const work = async (tx) => {
      await runFlow([[csv(many(2)), sqlDestination(tx, { table: people })]]);
      await assert.rejects(runFlow([[csv(many(3, 9)), sqlDestination(tx, { table: people })]]), /line 3/);
      const found = lookup(sqlSource(tx, { table: people }), { on: { n: 'id' }, take: ['v'] });
      await runFlow([
        [
          sqlSource(tx, { table: people, columns: ['ID'] }),
          rename({ id: 'n' }),
          found,
          rename({ n: 'id' }),
          sqlDestination(tx, { table: facts }),
        ],
      ]);
      return tx.execute(`UPDATE ${facts} SET v = v * @factor`, { factor: 10 });
    };
    await assert.rejects(
      db.transaction((tx) => work(tx).then(() => Promise.reject(new Error('Changed my mind.')))),
      /Changed my mind/,
    );
    assert.deepEqual([await rowsIn(people), await rowsIn(facts)], [[], []]);
    assert.equal(await db.transaction(work), 2);
    assert.deepEqual(await rowsIn(facts), ['11,10', '12,20']);
    const escaped = await db.transaction((tx) => tx);
    await assert.rejects(escaped.query('SELECT 1'), /This transaction has ended/);
  },
);

onDatabases(test, ['postgres'])('a transaction that an error has ended does not pass for committed', async ({ db }) => {
  await assert.rejects(
    db.transaction((tx) => tx.execute('SELECT 1 / 0').catch(() => {})),
    /ended by an earlier error/,
  );
});

each(
  'flows at once each get their turn, and a cancelled one leaves nothing',
  async ({ db, create, load, lines: rowsIn }) => {
    const table = await create('id int, v int');
    await Promise.all(Array.from({ length: 12 }, (_, turn) => load(table, many(100, 100 * turn))));
    const controller = new AbortController();
    let asked = false;
    async function* endless() {
      yield many(100);
      asked = true;
      await once(controller.signal, 'abort');
    }
    const run = runFlow([[csvSource(endless()), sqlDestination(db, { table, mode: 'replace' })]], {
      signal: controller.signal,
    });
    await until(() => asked);
    setTimeout(() => controller.abort(new Error('Enough.')), 150);
    await assert.rejects(run, /Enough/);
    assert.equal((await rowsIn(table)).length, 1200);
  },
);

test.run();
