// Builds dist/: type declarations, one bundle for each of lib, components and bin, and the WebAssembly.

import { spawnSync } from 'node:child_process';
import { appendFileSync, existsSync, readFileSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';

function node(...args) {
  if (spawnSync(process.execPath, args, { stdio: 'inherit' }).status !== 0) process.exit(1);
}

// `npm install --global <git url>` runs this without the development dependencies.
if (!existsSync('node_modules/typescript')) {
  node(
    process.env.npm_execpath,
    'ci',
    '--global=false',
    '--location=project',
    '--prefix',
    '.',
    '--include=dev',
    '--ignore-scripts',
  );
}
const { build } = await import('esbuild');
const { default: asc } = await import('assemblyscript/asc');

rmSync('dist', { recursive: true, force: true });
node('node_modules/typescript/bin/tsc');
appendFileSync('dist/lib/buffer/gregorian.d.ts', readFileSync('lib/buffer/portable.d.ts'));

// Node spends half a millisecond on each file that it imports, on each thread, so there are few.
const ENTRIES = {
  lib: ['lib/index.ts', 'lib/worker.ts'],
  components: [
    'components/index.ts',
    'components/transforms/fan-out/fan-out-worker.ts',
    'components/tasks/job-process.ts',
    'components/sql/sqlite/sqlite-process.ts',
    'components/processes/terminate-orphans.ts',
  ],
  bin: { millrace: 'bin/start.ts', 'signal-thread': 'bin/signal-thread.ts' },
};
const KERNELS = ['lib/buffer/simd/simd.as.ts', 'components/csv/simd/scanner.as.ts', 'components/json/simd/json.as.ts'];
for (const [folder, entryPoints] of Object.entries(ENTRIES)) {
  const outdir = join('dist', folder);
  await build({
    entryPoints,
    outdir,
    entryNames: '[name]',
    bundle: true,
    format: 'esm',
    platform: 'node',
    target: 'node26',
    packages: 'external',
    sourcemap: true,
    splitting: true,
    minifyWhitespace: true,
    lineLimit: 120,
    chunkNames: '[name]-[hash]',
  });
  for (const file of KERNELS.filter((path) => path.startsWith(`${folder}/`))) {
    const { error } = await asc.main(
      [
        file,
        ...['--outFile', join(outdir, basename(file).replace('.as.ts', '.wasm'))],
        ...['-O3', '--noAssert', '--disableWarning', '112', '--runtime', 'stub', '--enable', 'simd,threads'],
        ...['--importMemory', '--sharedMemory', '--noExportMemory', '--initialMemory', '1', '--maximumMemory', '32767'],
      ],
      { stderr: process.stderr },
    );
    if (error) process.exit(1);
  }
}
