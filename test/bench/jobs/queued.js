// Runs a child package for each of so many items, on so many workers or, with none, in this process.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { definePackage } from 'millrace';
import { COMMAND } from '../contenders.js';

const [workers, count, params] = process.argv.slice(2).map(JSON.parse);
const [url, root] = [process.env.REDIS_URL, dirname(fileURLToPath(import.meta.url))];
const args = [COMMAND, 'worker', '--queue', url, '--root', root, '--threads', '1'];
const started = Array.from({ length: workers }, () => spawn(process.execPath, args));
for (const { stderr } of started) stderr.resume();

const items = Array.from({ length: count }, (_, index) => index);
const parent = definePackage({}, ({ forEach, runPackage }) =>
  forEach('all', items, { parallel: true }, (index) => runPackage('queued-child.js', { ...params, index })),
);
try {
  const { result } = await parent.run(workers > 0 ? { queue: { url, root } } : {});
  console.log(result.join());
} finally {
  await Promise.all(started.map((worker) => worker.kill() && once(worker, 'exit')));
}
