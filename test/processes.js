// Real child processes for tests of signals and timeouts.

import { spawn, spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { until } from './support.js';

/** A zombie counts as exited, since a container may have no process that reaps it. */
export const isRunning = (pid) =>
  /^\s*[^Z\s]/.test(spawnSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8' }).stdout);

export const readPids = (file) =>
  existsSync(file) ? (readFileSync(file, 'utf8').match(/\d+/g) ?? []).map(Number) : [];

/** Starts Node without a controlling terminal. Disposal kills it. */
export function startNode(args, cwd) {
  const child = spawn(process.execPath, args, { cwd, detached: true, stdio: ['ignore', 'pipe', 'pipe'] });
  let output = '';
  for (const stream of [child.stdout, child.stderr])
    stream.on('data', (text) => {
      output += text;
    });
  return {
    pid: child.pid,
    getOutput: () => output,
    sendSignal: (signal) => child.kill(signal),
    /** Resolves to the exit code or the name of the signal. */
    async waitForExit() {
      await until(() => (child.exitCode ?? child.signalCode) !== null && child.stdout.closed);
      return child.exitCode ?? child.signalCode;
    },
    [Symbol.dispose]: () => child.kill('SIGKILL'),
  };
}
