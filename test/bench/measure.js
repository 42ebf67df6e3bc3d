import { spawnSync } from 'node:child_process';
import { closeSync, fstatSync, openSync, readSync, rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { crc32 } from 'node:zlib';

const PEAK_MEMORY = fileURLToPath(new URL('./peak-memory.cjs', import.meta.url));

/** Runs a contender's whole process once, after its untimed `before`. A `program` other than Node reports no memory. */
function runOnce({ program, args, outputs = [], stdin, stdout, before }) {
  for (const output of outputs) rmSync(output, { force: true });
  before?.();
  const files = [stdin && openSync(stdin, 'r'), stdout && openSync(stdout, 'w')];
  const started = performance.now();
  const run = spawnSync(program ?? process.execPath, program ? args : ['--require', PEAK_MEMORY, ...args], {
    stdio: [files[0] ?? 'ignore', files[1] ?? 'pipe', 'pipe', 'pipe'],
    encoding: 'utf8',
  });
  const seconds = (performance.now() - started) / 1000;
  for (const fd of files) if (fd) closeSync(fd);
  if (run.status !== 0) throw new Error(`${program ?? 'node'} ${args.join(' ')} failed:\n${run.error ?? run.stderr}`);
  return { seconds, megabytes: Number(run.output[3]) / 1024, printed: run.stdout };
}

/** What a contender printed or its `check` finds, and a hash of the lines of its files, which are then removed. */
function fingerprint({ outputs = [], check }, printed, anyOrder) {
  let hash = 0;
  const chunk = Buffer.alloc(1 << 22);
  for (const output of outputs) {
    const fd = openSync(output, 'r');
    for (let position = 0, size = fstatSync(fd).size; position < size;) {
      const length = readSync(fd, chunk, 0, chunk.length, position);
      const end = anyOrder ? chunk.lastIndexOf(10, length - 1) + 1 : length;
      if (!anyOrder) hash = crc32(chunk.subarray(0, end), hash);
      // A sum does not depend on the order. Each file's header is left out of it.
      for (let at = position === 0 ? chunk.indexOf(10) + 1 : 0, next; anyOrder && at < end; at = next) {
        next = chunk.indexOf(10, at) + 1;
        hash = (hash + crc32(chunk.subarray(at, next))) % 2 ** 50;
      }
      position += end;
    }
    closeSync(fd);
    rmSync(output);
  }
  return `${check?.() ?? printed ?? ''} ${hash}`;
}

/** Runs the contenders in turn: a warm-up, then `runs` rounds. Gives each one's median time, peak memory and fingerprint. */
export function measure(contenders, runs, anyOrder) {
  const samples = contenders.map(() => []);
  for (let round = 0; round <= runs; round++) {
    for (const [index, contender] of contenders.entries()) {
      const sample = runOnce(contender);
      if (round > 0) samples[index].push(sample);
      if (round === runs) sample.fingerprint = fingerprint(contender, sample.printed, anyOrder);
    }
  }
  return samples.map((taken) => ({
    seconds: taken.map((sample) => sample.seconds).sort((a, b) => a - b)[taken.length >> 1],
    megabytes: Math.max(...taken.map((sample) => sample.megabytes)),
    fingerprint: taken.at(-1).fingerprint,
  }));
}
