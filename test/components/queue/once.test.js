import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { keyRanges } from 'millrace';
import { test } from 'uvu';
import { needing } from '../../programs.js';
import { lines } from '../../support.js';
import { onDatabases } from '../sql/databases.js';
import { withCluster } from './cluster.js';

const each = onDatabases(Object.assign(needing(test, 'redis-server').each, { skip: test.skip }));
const ONE_CHILD =
  "export default definePackage({}, async ({ runPackage }) => console.log('result', await runPackage('child.js')));";

each(
  'with three workers and thirty files, two are killed and every row is there once',
  async ({ create, db, address, types }) => {
    const table = await create(`file_id int, id int, note ${types.text}`);
    const inputs = Array.from({ length: 30 }, (_, file) => [
      `${file}.csv`,
      lines('file_id,id,note', 500, (id) => `${file},${id},x`),
    ]);
    const files = {
      ...Object.fromEntries(inputs),
      'parent.js': `export default definePackage({}, ({ forEach, runPackage }) =>
      forEach('load', files('*.csv'), { parallel: true }, (file) => runPackage('child.js', { file })));`,
      'child.js': `export default definePackage({ params: { file: 'string' }, connections: ['dw'] }, async ({ params: { file }, db }) => {
      async function* dying(buffers) { yield* buffers; if (file === '4.csv' && first('during')) { await pause(200); await killWorker(); } }
      await runFlow([[csvSource(file), dying, sqlDestination(db.dw, { table: '${table}' })]]);
      if (file === '11.csv' && first('after')) await killWorker();
    });`,
    };
    await withCluster(files, async ({ worker, command }) => {
      const workers = await Promise.all([1, 2, 3].map(() => worker({ MILLRACE_CONNECTION_DW: address })));
      const parent = command(['run', 'parent.js']);
      assert.equal(await parent.ended, 0, parent.output);
      assert.equal(workers.filter(({ signalCode }) => signalCode === 'SIGKILL').length, 2);
      const counts = await db.query(`SELECT count(*) AS n FROM ${table} GROUP BY file_id`);
      assert.deepEqual(
        counts.map(({ n }) => Number(n)),
        Array(30).fill(500),
      );
    });
  },
);

each(
  'a repeated job leaves out each write that it had committed, and makes the rest',
  async ({ create, lines: rowsIn, address }) => {
    const table = await create('id int PRIMARY KEY, n int', '(0, 0)');
    const files = {
      'parent.js': ONE_CHILD,
      'child.js': `export default definePackage({ connections: ['dw'] }, async ({ db: { dw }, task }) => {
      const load = (to, id) => runFlow([[[{ id, n: 0 }], fromRows(), sqlDestination(to, { table: '${table}' })]]);
      const cleared = await dw.execute('DELETE FROM ${table}');
      await task('flaky', { retries: 1, backoff: 0 }, () => load(dw, first('failed') ? 'x' : 1));
      await load(dw, 2);
      const kept = await dw.transaction(async (tx) => { await load(tx, 3); return process.pid; });
      await dw.execute('UPDATE ${table} SET n = n + @by', { by: 1 });
      if (first('killed')) process.kill(process.pid, 'SIGKILL');
      await dw.execute('UPDATE ${table} SET n = n + @by', { by: 1 });
      await load(dw, 4);
      return [cleared, kept !== process.pid].join();
    });`,
    };
    await withCluster(files, async ({ worker, command }) => {
      await worker({ MILLRACE_CONNECTION_DW: address });
      const parent = command(['run', 'parent.js']);
      assert.equal(await parent.ended, 0, parent.output);
      assert.match(parent.output, /result 1,true/);
      assert.deepEqual(await rowsIn(table), ['1,2', '2,2', '3,2', '4,0']);
    });
  },
);

each(
  'a repeated job that has other input fails, and loses nothing in silence',
  async ({ create, lines: rowsIn, address }) => {
    const table = await create('id int');
    const files = {
      'a.csv': 'id\n1\n',
      'b.csv': 'id\n2\n',
      'parent.js': ONE_CHILD,
      'child.js': `export default definePackage({ connections: ['dw'] }, async ({ db }) => {
      const file = first('killed') ? 'a.csv' : 'b.csv';
      await runFlow([[csvSource(file), sqlDestination(db.dw, { table: '${table}' })]]);
      if (file === 'a.csv') process.kill(process.pid, 'SIGKILL');
    });`,
    };
    await withCluster(files, async ({ worker, command }) => {
      await worker({ MILLRACE_CONNECTION_DW: address });
      await command(['run', 'parent.js']).says(/millrace: The job .* has other input for a write/);
      assert.deepEqual(await rowsIn(table), ['1']);
    });
  },
);

each('a worker that was only paused does not load what another has', async ({ create, lines: rowsIn, address }) => {
  const table = await create('id int');
  const files = {
    'parent.js': ONE_CHILD,
    'child.js': `export default definePackage({ connections: ['dw'] }, async ({ db }) => {
      if (first('paused')) { process.kill(process.ppid, 'SIGSTOP'); await gate('second'); } else first('second');
      await runFlow([[[{ id: 1 }], fromRows(), sqlDestination(db.dw, { table: '${table}' })]]);
      appendFileSync('ended', 'x');
      while (readFileSync('ended').length < 2) await pause(10);
    }); import { readFileSync } from 'node:fs';`,
  };
  await withCluster(files, async ({ path, worker, command }) => {
    await Promise.all([1, 2].map(() => worker({ MILLRACE_CONNECTION_DW: address })));
    assert.equal(await command(['run', 'parent.js']).ended, 0);
    assert.deepEqual([readFileSync(path('ended'), 'utf8'), await rowsIn(table)], ['xx', ['1']]);
  });
});

each('workers copy the key ranges of a table, with its NULL keys', async ({ create, db, lines: rowsIn, address }) => {
  const [from, to] = [await create('id int', '(NULL), (-5), (0), (1), (7), (99), (100)'), await create('id int')];
  const files = {
    'parent.js': `export default definePackage({ connections: ['dw'] }, ({ db, forEach, runPackage }) =>
      forEach('copy', keyRanges(db.dw, { table: '${from}', column: 'id', count: 3 }), { parallel: true }, (range) => runPackage('child.js', range)));`,
    'child.js': `export default definePackage({ params: { column: 'string', from: 'string?', to: 'string?' }, connections: ['dw'] }, ({ db, params: range }) =>
      runFlow([[sqlSource(db.dw, { table: '${from}', range }), sqlDestination(db.dw, { table: '${to}' })]]));`,
  };
  const ranges = await keyRanges(db, { table: from, column: 'ID', count: 3 });
  assert.deepEqual(ranges.map(Object.values), [
    ['id', null, '30'],
    ['id', '30', '65'],
    ['id', '65', null],
  ]);
  await assert.rejects(rowsIn(from, { range: { column: 'id', from: '1 OR 1=1', to: null } }), /A range is/);
  await withCluster(files, async ({ worker, command }) => {
    const env = { MILLRACE_CONNECTION_DW: address };
    await worker(env, '--concurrency', '2');
    const parent = command(['run', 'parent.js'], env);
    assert.equal(await parent.ended, 0, parent.output);
    assert.deepEqual(await rowsIn(to), await rowsIn(from));
  });
});

/** Runs parent.js to its end with one worker. */
const withWorker = (files, address, after, ...flags) =>
  withCluster(files, async (cluster) => {
    const env = { MILLRACE_CONNECTION_DW: address, MILLRACE_CONNECTION_MARKS: cluster.path('marks.db') };
    await cluster.worker(env, '--lease', '60000');
    const run = async (code = 0) => {
      const parent = cluster.command(['run', 'parent.js', ...flags], env);
      assert.equal(await parent.ended, code, parent.output);
      return parent.output;
    };
    await after({ ...cluster, run });
  });
const DIE = "if (first('killed')) process.kill(process.pid, 'SIGKILL');";
const loadInto = (table) => `runFlow([[[{ id: 1 }], fromRows(), sqlDestination(db.dw, { table: '${table}' })]])`;

for (const [whose, ofJob, ofTask] of [
  ['a job', 1, 0],
  ['a task in a job', 0, 1],
])
  each(`a retry of ${whose} does not delete what a dead try had loaded`, async ({ create, lines: rowsIn, address }) => {
    const table = await create('id int');
    const files = {
      'parent.js': `export default definePackage({}, ({ runPackage }) => runPackage('child.js', {}, { retries: ${ofJob}, backoff: 0 }));`,
      'child.js': `export default definePackage({ connections: ['dw'] }, ({ db, task }) => task('reload', { retries: ${ofTask}, backoff: 0 }, async () => {
        await db.dw.execute('DELETE FROM ${table}');
        if (existsSync('killed') && first('failed')) throw new Error('a passing fault');
        await ${loadInto(table)};
        ${DIE}
      }));`,
    };
    await withWorker(files, address, ({ run }) => run());
    assert.deepEqual(await rowsIn(table), ['1']);
  });

each(
  'a restart spares the tasks of a dead try, though a later try failed',
  async ({ create, lines: rowsIn, address }) => {
    const table = await create('id int');
    const files = {
      'parent.js': ONE_CHILD,
      'child.js': `export default definePackage({ connections: ['dw'] }, async ({ db, task }) => {
      await task('clear', () => db.dw.execute('DELETE FROM ${table}'));
      if (existsSync('killed') && first('failed')) throw new Error('a passing fault');
      await task('load', () => ${loadInto(table)});
      ${DIE}
    });`,
    };
    await withWorker(files, address, ({ run }) => run(1).then(() => run()), '--checkpoint', 'checkpoint');
    assert.deepEqual(await rowsIn(table), ['1']);
  },
);

for (const [when, wait] of [
  ['ends just after', 0],
  ['is slow to answer', 6000],
])
  each(
    `a job that ${when} its timeout is not loaded again by the retry`,
    async ({ create, lines: rowsIn, address }) => {
      const table = await create('id int');
      const files = {
        'parent.js': `export default definePackage({}, ({ task, runPackage }) => task('try', { timeout: 4000, retries: 5, backoff: 0 }, async ({ signal }) => {
        signal.onabort = () => first('late');
        await runPackage('child.js');
      }));`,
        // The worker is held, so that it cannot pass on the cancellation before the job has ended.
        'child.js': `import { spawn } from 'node:child_process';
      export default definePackage({ connections: ['dw'] }, async ({ db }) => {
        await ${loadInto(table)};
        if (!first('held')) return;
        process.kill(process.ppid, 'SIGSTOP');
        await gate('late');
        spawn(process.execPath, ['-e', \`setTimeout(() => process.kill(\${process.ppid}, 'SIGCONT'), ${wait + 300})\`], { stdio: 'ignore' });
      });`,
      };
      await withWorker(files, address, ({ run }) => run());
      assert.deepEqual(await rowsIn(table), ['1']);
    },
  );

for (const store of ['dw', 'marks'])
  each(
    `a repeated job reads what it had read past a watermark in ${store}`,
    async ({ create, lines: rowsIn, address }) => {
      const [from, to] = [await create('id int', '(1), (2)'), await create('id int')];
      const files = {
        'parent.js': ONE_CHILD,
        'child.js': `import { csvDestination, multicast } from 'millrace';
      export default definePackage({ connections: ['dw', 'marks'] }, async ({ db }) => {
        const both = multicast(['table', 'file']);
        await runFlow([
          [sqlSource(db.dw, { table: '${from}', watermark: { column: 'id', store: db.${store} } }), both],
          [both.output('table'), sqlDestination(db.dw, { table: '${to}' })],
          [both.output('file'), csvDestination('copy.csv')],
        ]);
        if (first('grown')) await db.dw.execute('INSERT INTO ${from} VALUES (3)');
        ${DIE}
      });`,
      };
      await withWorker(files, address, async ({ run, path }) => {
        await run();
        assert.deepEqual(readFileSync(path('copy.csv'), 'utf8').match(/\d/g), ['1', '2']);
        await run();
      });
      assert.deepEqual(await rowsIn(to), ['1', '2', '3']);
    },
  );

each(
  'a repeated job keeps a table of rejects, and warns that a file of them may be short',
  async ({ create, lines: rowsIn, address }) => {
    const table = await create('id int PRIMARY KEY');
    const files = {
      'in.csv': 'id\n1\n1\n2\n3,3\n',
      'parent.js': ONE_CHILD,
      'child.js': `import { csvDestination } from 'millrace';
    export default definePackage({ connections: ['dw', 'marks'] }, async ({ db }) => {
      const load = (rejects) => runFlow([[csvSource('in.csv'), sqlDestination(db.dw, { table: '${table}' })]], { rejects });
      await load(csvDestination('bad.csv'));
      await load(sqlDestination(db.marks, { table: 'bad' }));
      ${DIE}
      appendFileSync('counts', (await db.marks.query('SELECT * FROM bad')).length + '');
    });`,
    };
    await withWorker(files, address, async ({ run, path }) => {
      assert.match(await run(), /rows that it refused then are not found again/);
      assert.equal(readFileSync(path('counts'), 'utf8'), '4');
    });
    assert.deepEqual(await rowsIn(table), ['1', '2']);
  },
);

each(
  'a restart has the same key ranges, though the table has grown',
  async ({ create, db, lines: rowsIn, address }) => {
    const [from, to] = [await create('id int', '(1), (10)'), await create('id int')];
    const files = {
      'parent.js': `export default definePackage({ connections: ['dw'] }, ({ db, forEach }) =>
      forEach('copy', keyRanges(db.dw, { table: '${from}', column: 'id', count: 2 }), (range) => {
        if (range.from && first('failed')) throw new Error('a passing fault');
        return runFlow([[sqlSource(db.dw, { table: '${from}', range }), sqlDestination(db.dw, { table: '${to}' })]]);
      }));`,
    };
    const restart = async ({ run }) => {
      await run(1);
      await db.execute(`INSERT INTO ${from} VALUES (20)`);
      await run();
    };
    await withWorker(files, address, restart, '--checkpoint', 'checkpoint');
    assert.deepEqual(await rowsIn(to), await rowsIn(from));
  },
);

test.run();
