// A Redis server on loopback, with workers and parents as processes, all ended afterwards.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { COMMAND, folder, until } from '../../support.js';

export const IMPORTS = `import { appendFileSync, existsSync, writeFileSync } from 'node:fs';
  import { copyGroup, csvSource, definePackage, files, fromRows, keyRanges, runFlow, sqlDestination, sqlSource } from 'millrace';
  const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  const gate = async (name, signal) => { while (!existsSync(name)) { signal?.throwIfAborted(); await pause(10); } };
  const first = (name) => { try { writeFileSync(name, '', { flag: 'wx' }); return true; } catch { return false; } };
  const killWorker = () => { process.kill(process.ppid, 'SIGKILL'); return pause(60000); };
`;

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

/** Runs work with a server and a folder of these files. Each .js file is given the usual imports. */
export async function withCluster(files, work) {
  const withImports = Object.entries(files).map(([name, text]) => [name, name.endsWith('.js') ? IMPORTS + text : text]);
  const path = folder(Object.fromEntries(withImports));
  const port = await freePort();
  const url = `redis://:hunter2@127.0.0.1:${port}`;
  const processes = [];

  function start(program, args, env) {
    const child = spawn(program, args, { cwd: path(), env: { ...process.env, ...env } });
    child.output = '';
    for (const stream of [child.stdout, child.stderr])
      stream.on('data', (text) => Object.assign(child, { output: child.output + text }));
    child.ended = once(child, 'exit').then(([code, signal]) => code ?? signal);
    child.says = (pattern) =>
      until(() => pattern.test(child.output)).then(
        () => child,
        () => Promise.reject(new Error(`No ${pattern} in: ${child.output}`)),
      );
    processes.push(child);
    return child;
  }
  const redis = (...more) =>
    start('redis-server', [
      ...`--bind 127.0.0.1 --port ${port} --requirepass hunter2 --save`.split(' '),
      '',
      ...more,
    ]).says(/Ready to accept/);
  const command = (args, env) => start(process.execPath, [COMMAND, ...args, '--queue', url], env);
  const worker = (env, ...more) => command(['worker', '--lease', '1500', '--threads', '1', ...more], env).says(/ready/);

  try {
    await work({ path, url, server: await redis(), redis, command, worker });
  } finally {
    for (const child of processes) child.kill('SIGKILL');
    await Promise.all(processes.map((child) => child.ended));
  }
}
