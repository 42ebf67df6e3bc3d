// The five jobs of docs/examples.md. The page's own commands are run, and must print what it shows.

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createConnection } from 'node:net';
import { delimiter, dirname } from 'node:path';
import { test } from 'uvu';
import { handleUpload } from '../fixtures/examples/upload-handler.js';
import { betweenDatabases, outcomes } from './components/tasks/groups.js';
import { COMMAND, csv, folder, lines, millrace, projectPath, rowsOf, withSettings } from './support.js';

const [, ...SECTIONS] = readFileSync(projectPath('docs/examples.md'), 'utf8').split(/^## /m);
const [GERMAN, WAREHOUSE, UPLOAD, GROUP, SCORING] = SECTIONS;

const blocksOf = (section, languages) =>
  Array.from(section.matchAll(new RegExp(`^\`\`\`(?:${languages})\n(.*?)^\`\`\``, 'gms')), ([, text]) => text);

const commandsOf = (section) =>
  blocksOf(section, 'console')
    .flatMap((block) => block.split(/^\$ /m).slice(1))
    .map((text) => /^(?<command>.*?)\n(?<shown>.*)$/s.exec(text).groups);

/** A folder that stands for the root of a clone. */
function clone() {
  const path = folder();
  symlinkSync(projectPath('fixtures'), path('fixtures'));
  writeFileSync(path('npx'), `#!/bin/sh\nshift\nexec node '${COMMAND}' "$@"\n`, { mode: 0o755 });
  return path;
}

/** Runs a section's commands, and gives their exit codes. In what it shows, "…" is any text and a time is any time. */
function follow(section, path = clone(), variables = {}) {
  const PATH = [path(), dirname(process.execPath), process.env.PATH].join(delimiter);
  const options = { cwd: path(), env: { ...process.env, ...variables, PATH }, encoding: 'utf8', timeout: 60_000 };
  return commandsOf(section).map(({ command, shown }) => {
    const { status, stdout } = spawnSync('sh', ['-c', `exec 2>&1; ${command}`], options);
    const pattern = shown
      .replace(/[$()*+.?[\\\]^{|}]/g, '\\$&')
      .replaceAll('…', '.*')
      .replace(/\d+ ms/, '[\\d.]+ m?s');
    assert.match(stdout, new RegExp(`^${pattern}$`, 's'));
    return status;
  });
}

test("the page's code is what its files hold", () => {
  assert.equal(SECTIONS.length, 5);
  for (const section of SECTIONS) {
    const files = Array.from(section.matchAll(/\]\(\.\.\/(.*?)\)/g), ([, file]) =>
      readFileSync(projectPath(file), 'utf8'),
    );
    const blocks = blocksOf(section, 'js|ts|sh');
    assert.ok(blocks.length > 0);
    for (const block of blocks)
      assert.ok(
        files.some((file) => file.includes(block)),
        block,
      );
  }
});

betweenDatabases(test, ['postgres'])('the German file is loaded, also when run again', async ({ addresses }) => {
  for (let run = 0; run < 2; run++) assert.deepEqual(follow(GERMAN, clone(), { SHOP: addresses[0] }), [0, 0, 0]);
});

test('the warehouse keeps history, looks up keys and rejects bad sales, also when run again', () => {
  const path = clone();
  for (let run = 0; run < 2; run++) assert.deepEqual(follow(WAREHOUSE, path), [0, 0, 0, 0]);
});

async function withServer(work) {
  const handled = [];
  const server = createServer((request, response) => handled.push(handleUpload(request, response))).listen(
    0,
    '127.0.0.1',
  );
  await once(server, 'listening');
  try {
    await work(server.address().port, server);
    await Promise.all(handled);
  } finally {
    server.close().closeAllConnections();
  }
}

const upload = (count, badAt) => lines('quantity,unit_price', count, (n) => `${n === badAt ? 0 : 3},19.99`);

test('the handler answers the uploads on the page as it shows', () =>
  withServer(async (port) => {
    const statuses = [];
    for (const { command, shown } of commandsOf(UPLOAD)) {
      const body = command.split("'")[1].replaceAll('\\n', '\n');
      const answer = await fetch(`http://127.0.0.1:${port}/`, { method: 'POST', body });
      assert.equal(await answer.text(), shown);
      statuses.push(answer.status);
    }
    assert.deepEqual(statuses, [200, 422]);
  }));

test('a handler answers 200 with every row, or 422 with none', () =>
  withServer(async (port) => {
    const post = (body) => fetch(`http://127.0.0.1:${port}/`, { method: 'POST', body });
    for (const badAt of [1, 900_000]) {
      const answer = await post(upload(900_000, badAt));
      assert.deepEqual([answer.status, (await answer.json()).line], [422, badAt + 1]);
    }
    assert.equal((await post('')).status, 422);
    const answer = await withSettings({ memory: 1 << 20 }, () => post(upload(900_000)));
    assert.ok((await answer.text()) === '{"quantity":3,"unit_price":19.99,"gross":59.97}\n'.repeat(900_000));
  }));

test('a client that sends everything before it reads still gets its 422', () =>
  withServer(async (port) => {
    const body = upload(4_000_000, 1);
    const socket = createConnection(port, '127.0.0.1');
    await new Promise((resolve) =>
      socket.write(`POST / HTTP/1.1\r\nHost: test\r\nContent-Length: ${body.length}\r\n\r\n${body}`, resolve),
    );
    assert.match(String(await once(socket, 'data')), /^HTTP\/1.1 422/);
    socket.destroy();
  }));

test('a client that goes away ends the run', () =>
  withServer(async (port, server) => {
    const socket = createConnection(port, '127.0.0.1');
    socket.write(`POST / HTTP/1.1\r\nHost: test\r\nContent-Length: 9999\r\n\r\n${upload(5)}`);
    const [, response] = await once(server, 'request');
    socket.destroy();
    await once(response, 'close');
    assert.notEqual(response.statusCode === 200 && response.writableEnded, true);
  }));

test('a group copy that failed copies just the failed table when it is restarted', () => {
  const path = clone();
  assert.deepEqual(follow(GROUP, path), [0, 1, 0, 0, 0]);
  assert.ok(!existsSync(path('hr.checkpoint')));
});

const overlap = (a, b) => a.started_at < b.ended_at && b.started_at < a.ended_at;
const pairsOf = (log) => log.flatMap((a, index) => log.slice(index + 1).map((b) => [a, b]));

betweenDatabases(test)(
  'the HR example copies its tables together, and one at a time if asked',
  async ({ from, to, addresses }) => {
    const [src, dw] = addresses;
    const example = millrace([
      'run',
      projectPath('fixtures/examples/hr.js'),
      '--connection',
      `src=${src}`,
      '--connection',
      `dw=${dw}`,
    ]);
    assert.equal(example.status, 0, example.stderr);
    const expected = ['Addresses 20000 succeeded', 'Departments 12 succeeded', 'Employees 20000 succeeded'];
    const logged = await to.query('SELECT * FROM etl_log');
    assert.deepEqual(outcomes(logged), expected);
    assert.ok(pairsOf(logged).every(([a, b]) => overlap(a, b)));

    const serial = millrace(['copy-group', 'hr', src, dw, '--parallel', '1']);
    const printed = await rowsOf(csv(serial.stdout));
    assert.deepEqual(outcomes(printed), expected);
    assert.ok(!pairsOf(printed).some(([a, b]) => overlap(a, b)));
    for (const table of ['Employees', 'Departments', 'Addresses']) {
      const sql = `SELECT * FROM "${table}" ORDER BY 1`;
      assert.deepEqual(await to.query(sql), await from.query(sql));
    }
  },
);

test('payments are scored by customer', () => {
  assert.deepEqual(follow(SCORING), [0]);
});

test('the scoring example passes tsc --strict', () => {
  const flags = '--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext --types node'.split(' ');
  const args = [
    'node_modules/typescript/bin/tsc',
    ...flags,
    'fixtures/examples/score.ts',
    'fixtures/examples/scoring.ts',
  ];
  const { status, stdout } = spawnSync(process.execPath, args, { cwd: projectPath(''), encoding: 'utf8' });
  assert.equal(status, 0, stdout);
});

test.run();
