import { existsSync, mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { COMMAND, job } from '../contenders.js';
import { folder, orders } from '../inputs.js';
import { DERIVE } from './core.js';
import { intoPostgres, needs } from './databases.js';

const NAMES = Array.from({ length: 200 }, (_, index) => `${index + 1}.csv`);

/** 200 files of so many orders, in series and in parallel. */
function manyFiles(rows, to, more) {
  const inputs = join(folder, `files-${rows}`);
  if (!existsSync(inputs)) {
    mkdirSync(inputs);
    for (const name of NAMES) symlinkSync(orders(rows), join(inputs, name));
  }
  const loop = (label) => {
    const params = {
      pattern: join(inputs, '*.csv'),
      to,
      parallel: label === 'parallel',
      steps: JSON.stringify(DERIVE),
    };
    const sets = Object.entries(params).flatMap((pair) => ['--set', pair.join('=')]);
    return { label, args: [COMMAND, 'run', ...job(label, 'loop', sets).args, '--quiet'], ...more };
  };
  return { must: { ratio: 1.5 }, baseline: loop('serial'), contenders: [loop('parallel')] };
}

function filesToFiles(rows) {
  const to = join(folder, 'out-files');
  rmSync(to, { recursive: true, force: true });
  mkdirSync(to);
  return manyFiles(rows, to, { outputs: NAMES.map((name) => join(to, name)) });
}

const filesToPostgres = (rows) => needs('POSTGRES_URL', () => manyFiles(rows, process.env.POSTGRES_URL, intoPostgres));

export default {
  'loop-empty': () => ({
    must: { extraMilliseconds: 1000 },
    baseline: { label: 'node -e 0', args: ['-e', '0'] },
    contenders: [
      job('10,000 iterations', 'empty-loop', []),
      job('with a checkpoint', 'empty-loop', [join(folder, 'checkpoint')]),
    ],
  }),
  'loop-files': () => filesToFiles(10_000),
  'loop-postgres': filesToPostgres(10_000),
  'width-loop-files-1000': () => filesToFiles(1000),
  'width-loop-postgres-1000': filesToPostgres(1000),
};
