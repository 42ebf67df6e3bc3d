import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { Queue } from 'bullmq';
import { connect, loadPackage, renderReport } from 'millrace';
import { test } from 'uvu';
import { isRunning, readPids } from '../../processes.js';
import { needing } from '../../programs.js';
import { folder, lines, millrace, projectPath, until } from '../../support.js';
import { freePort, withCluster } from './cluster.js';

const { each } = needing(test, 'redis-server');
const parentOf = (body, options = '{}') =>
  `export default definePackage(${options}, async ({ db, task, forEach, runPackage, params }) => ${body});`;
const run = async (path, url, options) =>
  (await loadPackage(path('parent.js'))).run({ queue: { url, root: path() }, ...options });
const linesOf = (file) => (existsSync(file) ? readFileSync(file, 'utf8').split('\n').slice(0, -1) : []);

async function withJobs(url, work) {
  const queue = new Queue('millrace', { connection: { url } });
  return work(queue).finally(() => queue.close());
}

each("a child's result, events and record come back from its worker", () =>
  withCluster(
    {
      'in.csv': lines('id', 3, String),
      'parent.js': parentOf("runPackage('child.js', { big: 2n ** 60n })"),
      'child.js': `export default definePackage({ params: { big: 'int64' }, connections: ['dw'] }, async ({ db, task, params, warn }) => {
        await task('load', async () => { await runFlow([[csvSource('in.csv'), sqlDestination(db.dw, { table: 't' })]]); await gate('go'); });
        warn('mind');
        return { big: params.big + 1n, parent: process.ppid };
      });`,
    },
    async ({ path, url, worker }) => {
      const { pid } = await worker({ MILLRACE_CONNECTION_DW: 'dw.db' });
      const told = [];
      const onEvent = ({ type, path: names }) => {
        told.push(`${type} ${names.join('>')}`);
        // The child cannot end until its progress has been seen.
        if (type === 'progress') writeFileSync(path('go'), '');
      };
      const record = await run(path, url, { onEvent });
      assert.deepEqual(record.result, { big: 2n ** 60n + 1n, parent: pid });
      const load = ['start', 'progress', 'end'].map((type) => `${type} child>load`);
      assert.deepEqual([...new Set(told)], ['start ', 'start child', ...load, 'warning child', 'end child', 'end ']);
      const [{ worker: name, warnings, tasks }] = record.tasks;
      assert.deepEqual([name.split(':')[1], warnings], [String(pid), ['mind']]);
      assert.equal(tasks[0].flows[0].components[1].inputs.input, 3);
      assert.ok((await renderReport(record, 'html')).includes(name));
      assert.deepEqual(await withJobs(url, (queue) => queue.getJobs()), []);
    },
  ),
);

each('a job holds a relative path and parameters, and no secret or address', () =>
  withCluster(
    {
      'parent.js': parentOf(
        "runPackage('child.js', { day: '2024-03-01', token: 'parent-token' }, { connections: { to: db.dw } })",
        "{ connections: ['dw'] }",
      ),
      'child.js': `export default definePackage({ params: { day: 'date', token: { type: 'string', secret: true, default: 'x' } }, connections: ['to'] },
        ({ params, db }) => [params.token === 'own-token', db.to.name]);`,
      'leak.js': parentOf("runPackage('plain.js', { url: 'https://me:pw@example.com' })"),
      'plain.js': "export default definePackage({ params: { url: 'string' } }, () => {});",
    },
    async ({ path, url, worker, command }) => {
      const connections = { dw: 'postgres://me:parent-password@127.0.0.1:1/dw' };
      const running = run(path, url, { connections }).catch((error) => error);
      const job = await withJobs(url, async (queue) => {
        for (;;) for (const { data } of await queue.getJobs()) return data;
      });
      assert.deepEqual([job.package, job.connections], [{ path: 'child.js' }, { to: ['MILLRACE_CONNECTION_DW'] }]);
      assert.doesNotMatch(JSON.stringify(job), /parent-|127\.0|case-/);

      const lacking = await worker({ MILLRACE_CONNECTION_DW: 'own.db' });
      assert.match((await running).message, /lacks the secret parameter token. Set MILLRACE_PARAM_TOKEN/);
      lacking.kill();
      await lacking.ended;
      await worker({ MILLRACE_CONNECTION_DW: 'own.db', MILLRACE_PARAM_TOKEN: 'own-token' });
      assert.deepEqual((await run(path, url, { connections })).result, [true, 'own.db']);
      await command(['run', 'leak.js']).says(/A parameter holds a secret/);
    },
  ),
);

each('a worker runs only what is under its root', () =>
  withCluster(
    {
      'outside.js': "if (process.send) writeFileSync('ran', ''); export default definePackage({}, () => {});",
      'parent.js': parentOf("runPackage('outside.js')"),
    },
    async ({ path, url, worker }) => {
      mkdirSync(path('root'));
      symlinkSync(path('outside.js'), path('root/link.js'));
      const own = await worker({}, '--root', 'root');
      await withJobs(url, async (queue) => {
        for (const named of ['../outside.js', path('outside.js'), 'link.js'])
          await queue.add('stray', { version: 1, package: { path: named } });
      });
      await own.says(/(?:has no package .*){3}/s);
      await assert.rejects(run(path, url), /has no package outside.js under its root/);
      await assert.rejects(run(path, url, { queue: { url, root: path('root') } }), /outside.js is outside .*--root/);
      assert.equal(existsSync(path('root/ran')), false);
    },
  ),
);

each("a child's failure is the parent's, and a restart runs only its unfinished tasks", () =>
  withCluster(
    {
      'in.csv': 'id\n1\nx\n',
      'parent.js': parentOf("runPackage('child.js')"),
      'child.js': `export default definePackage({ connections: ['dw'] }, async ({ db, task }) => {
        await task('first', () => appendFileSync('log', 'first\\n'));
        await task('second', async () => {
          await db.dw.execute('CREATE TABLE stage (id INTEGER)');
          try { await runFlow([[csvSource('in.csv', { types: { id: 'int32' } }), sqlDestination(db.dw, { table: 'stage' })]]);
            return await db.dw.query('SELECT count(*) AS n FROM stage'); }
          finally { await db.dw.execute('DROP TABLE stage'); }
        }).then(([{ n }]) => appendFileSync('log', n + '\\n'));
      });`,
    },
    async ({ path, url, worker }) => {
      await worker({ MILLRACE_CONNECTION_DW: 'dw.db' });
      const checkpoint = path('checkpoint');
      await assert.rejects(run(path, url, { checkpoint }), { name: 'BadRowError', message: /in.csv, line 3/, line: 3 });
      writeFileSync(path('in.csv'), 'id\n1\n2\n');
      await run(path, url, { checkpoint });
      assert.deepEqual([linesOf(path('log')), existsSync(checkpoint)], [['first', '2'], false]);
    },
  ),
);

const WAITING = {
  'parent.js': parentOf(
    "forEach('all', [1, 2, 3, 4, 5, 6, 7, 8], { parallel: true }, (n) => runPackage('child.js', { n }))",
  ),
  'child.js': `export default definePackage({ params: { n: 'int32' } }, async ({ params, signal }) => {
    appendFileSync('started', params.n + '\\n');
    await gate('go', signal).catch((error) => { appendFileSync('cancelled', params.n + '\\n'); throw error; });
    appendFileSync('done', params.n + '\\n');
  });`,
};
const ALL = [...'12345678'];
const counts = (url) => withJobs(url, (queue) => queue.getJobCounts('waiting', 'active', 'completed'));

async function untilSent(url, waiting) {
  while ((await counts(url)).waiting < waiting);
}

each('cancelling the parent cancels its jobs, waiting or under way', () =>
  withCluster(WAITING, async ({ path, url, worker, command }) => {
    await worker({}, '--concurrency', '2');
    const parent = command(['run', 'parent.js']);
    await until(() => linesOf(path('started')).length === 2);
    // More are sent than this machine has slots.
    await untilSent(url, 6);
    parent.kill('SIGINT');
    assert.equal(await parent.ended, 'SIGINT');
    assert.deepEqual(linesOf(path('cancelled')).sort(), linesOf(path('started')).sort());
    assert.deepEqual(await counts(url), { waiting: 0, active: 0, completed: 0 });
  }),
);

each('a parent that is restarted from its checkpoint attaches to its jobs', () =>
  withCluster(WAITING, async ({ path, url, worker, command }) => {
    await worker({}, '--concurrency', '2');
    const args = ['run', 'parent.js', '--checkpoint', 'checkpoint'];
    const parent = command(args);
    await until(() => linesOf(path('started')).length === 2);
    await untilSent(url, 6);
    parent.kill('SIGKILL');
    const again = await command(args).says(/started +all > 8 > child/);
    writeFileSync(path('go'), '');
    assert.equal(await again.ended, 0, again.output);
    assert.deepEqual([linesOf(path('started')).sort(), linesOf(path('done')).sort()], [ALL, ALL]);
  }),
);

const PARENT = `export default definePackage({}, ({ runPackage }) => runPackage('child.js', {}));`;

each('the processes of a job that died are terminated before it is run again', () =>
  withCluster(
    {
      'parent.js': PARENT,
      'child.js': `import { spawn } from 'node:child_process';
        export default definePackage({}, async () => {
          if (!first('killed')) return appendFileSync('retried', '');
          writeFileSync('pids', String(spawn('sleep', ['100'], { stdio: 'ignore' }).pid));
          process.kill(process.pid, 'SIGKILL');
        });`,
    },
    async ({ path, worker, command }) => {
      await worker();
      const parent = command(['run', 'parent.js']);
      await until(() => existsSync(path('retried')));
      assert.deepEqual(readPids(path('pids')).map(isRunning), [false]);
      assert.equal(await parent.ended, 0);
    },
  ),
);

each('a job in an endless loop is terminated when its worker dies', () =>
  withCluster(
    {
      'parent.js': PARENT,
      'child.js': `export default definePackage({}, () => { writeFileSync('pids', String(process.pid)); for (;;); });`,
    },
    async ({ path, worker, command }) => {
      const workerProcess = await worker();
      command(['run', 'parent.js']);
      await until(() => readPids(path('pids')).length > 0);
      workerProcess.kill('SIGKILL');
      await until(() => !readPids(path('pids')).some(isRunning));
    },
  ),
);

each('on SIGTERM a worker ends its job and takes no other', () =>
  withCluster(WAITING, async ({ path, worker, command }) => {
    const own = await worker();
    const parent = command(['run', 'parent.js']);
    await until(() => existsSync(path('started')));
    own.kill('SIGTERM');
    await own.says(/draining/);
    writeFileSync(path('go'), '');
    assert.deepEqual([await own.ended, linesOf(path('done')).length], [0, 1]);
    await parent.says(/no worker serves the queue/);
    await worker();
    assert.deepEqual([await parent.ended, linesOf(path('started')).sort()], [0, ALL]);
  }),
);

for (const [kind, settings] of [
  ['all', []],
  ['nothing', ['--appendonly', 'yes', '--appendfsync', 'always']],
])
  each(`a run outlives a restart of Redis that loses ${kind}`, () =>
    withCluster(WAITING, async ({ path, url, server, redis, worker, command }) => {
      server.kill('SIGKILL');
      await server.ended;
      const before = await redis(...settings);
      await worker();
      const parent = command(['run', 'parent.js']);
      await until(() => existsSync(path('started')));
      await untilSent(url, 7);
      before.kill('SIGKILL');
      await before.ended;
      writeFileSync(path('go'), '');
      await until(() => existsSync(path('done')));
      await redis(...settings);
      assert.equal(await parent.ended, 0, parent.output);
      assert.deepEqual([...new Set(linesOf(path('done')))].sort(), ALL);
    }),
  );

each('a Redis that stays away fails the run, and lets a worker end', () =>
  withCluster(WAITING, async ({ path, url, server, worker }) => {
    const own = await worker();
    const running = run(path, url, { queue: { url, root: path(), timeout: 500 } }).catch((error) => error);
    await until(() => existsSync(path('started')));
    server.kill('SIGKILL');
    own.kill('SIGTERM');
    writeFileSync(path('go'), '');
    assert.match((await running).message, /^The queue at redis:\/\/127.0.0.1:\d+ has not answered for 0.5 s/);
    assert.deepEqual([await own.ended, own.output.includes('hunter2')], [0, false]);
  }),
);

each('a Redis that is too full to take a job fails the run', () =>
  withCluster(WAITING, async ({ path, url, server, redis }) => {
    server.kill('SIGKILL');
    await server.ended;
    await redis('--maxmemory', '1');
    await assert.rejects(run(path, url, { queue: { url, root: path(), timeout: 500 } }), /OOM command not allowed/);
  }),
);

each('a package that always crashes its process fails, and the worker lives', () =>
  withCluster(
    {
      'parent.js': parentOf("runPackage('child.js')"),
      'child.js': 'export default definePackage({}, () => process.exit(7));',
    },
    async ({ path, url, worker }) => {
      const own = await worker();
      await assert.rejects(run(path, url), /started 3 times .* ended with the code 7/);
      assert.equal(own.exitCode, null);
    },
  ),
);

each('an error that nothing catches fails its job once, with no secret shown', () =>
  withCluster(
    {
      'parent.js': "export default definePackage({}, ({ runPackage }) => runPackage('child.js'));",
      'child.js': `export default definePackage({ params: { token: { type: 'string', secret: true } } }, ({ params, signal }) => {
        Promise.reject(new Error('stray ' + params.token));
        return gate('never', signal);
      });`,
    },
    async ({ worker, command }) => {
      const env = { MILLRACE_PARAM_TOKEN: 'open-sesame' };
      const own = await worker(env);
      await command(['run', 'parent.js'], env).says(/millrace: stray \*\*\*/);
      assert.doesNotMatch(own.output, /sesame/);
      assert.equal(own.output.match(/started/g).length, 1);
    },
  ),
);

each('a child that is given a transaction runs here', () =>
  withCluster(
    {
      'parent.js': parentOf(
        "db.dw.transaction((dw) => runPackage('child.js', {}, { connections: { dw } }))",
        "{ connections: ['dw'] }",
      ),
      'child.js': "export default definePackage({ connections: ['dw'] }, () => process.pid);",
    },
    async ({ path, url }) => {
      const { result, tasks } = await run(path, url, { connections: { dw: path('dw.db') } });
      assert.deepEqual([result, /^It runs here/.test(tasks[0].warnings)], [process.pid, true]);
    },
  ),
);

each('workers copy the tables of a group', () =>
  withCluster({}, async ({ path, worker, command }) => {
    const hr = connect(path('hr.db'));
    await hr.execute(readFileSync(projectPath('fixtures/hr/metadata.sql'), 'utf8'));
    for (const { table_nm } of await hr.query('SELECT table_nm FROM etl_tables'))
      await hr.execute(
        `CREATE TABLE ${table_nm} (id INTEGER, employee_id INTEGER); INSERT INTO ${table_nm} VALUES (1, 1), (2, 2)`,
      );
    await hr.close();
    const env = { HR: 'hr.db', DW: 'dw.db' };
    const own = await worker(env);
    const parent = await command(['copy-group', 'HR', 'env:HR', 'env:DW'], env).says(/Done/);
    assert.equal(parent.output.match(/,2,succeeded,/g).length, 3, parent.output);
    await own.says(/(?:succeeded copy-tables.*){3}/s);
  }),
);

test('a queue that cannot be used is refused before any task, with no password shown', async () => {
  const path = folder({
    'p.js': "import { definePackage } from 'millrace'; export default definePackage({}, () => console.log('ran'));",
  });
  const refusal = (queue) => {
    const { status, stdout, stderr } = millrace(['run', 'p.js', '--queue', queue], { cwd: path() });
    assert.doesNotMatch(stdout + stderr, /ran|hunter2/);
    return `${status} ${stderr}`;
  };
  assert.match(
    refusal(`redis://:hunter2@127.0.0.1:${await freePort()}`),
    /^1 millrace: Cannot reach the queue .*ECONNREFUSED/,
  );
  assert.match(refusal('amqp://:hunter2@127.0.0.1'), /^2 millrace: A queue is redis:/);
  assert.match(refusal('env:NO_SUCH_QUEUE'), /^2 .*NO_SUCH_QUEUE is not set/);
});

test('without BullMQ the message says what to install', () => {
  const path = folder();
  for (const name of ['dist', 'package.json']) cpSync(projectPath(name), path(name), { recursive: true });
  mkdirSync(path('node_modules'));
  const { dependencies } = JSON.parse(readFileSync(path('package.json')));
  for (const name of new Set(Object.keys(dependencies).map((each) => each.split('/')[0])))
    symlinkSync(projectPath(`node_modules/${name}`), path(`node_modules/${name}`));
  const { status, stderr } = spawnSync(process.execPath, [
    path('dist/bin/millrace.js'),
    'worker',
    '--queue',
    'redis://127.0.0.1:1',
  ]);
  assert.deepEqual([status, /npm install bullmq ioredis/.test(stderr)], [2, true], String(stderr));
});

test.run();
