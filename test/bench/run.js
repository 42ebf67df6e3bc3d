// npm run bench [-- NAME ...] [--runs N]. A name may be the start of several: "width" runs every width-*.

import { readdirSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { measure } from './measure.js';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { runs: { type: 'string', default: '5' } },
});

const workloads = {};
for (const file of readdirSync(new URL('./workloads', import.meta.url))) {
  Object.assign(workloads, (await import(`./workloads/${file}`)).default);
}

const names = Object.keys(workloads);
const chosen = positionals.flatMap((wanted) => {
  const found = names.includes(wanted) ? [wanted] : names.filter((name) => name.startsWith(`${wanted}-`));
  if (found.length === 0) throw new Error(`No workload is named ${wanted}. There are: ${names.join(', ')}.`);
  return found;
});

function verdicts({ ratio, timeRatio, extraMilliseconds, megabytes }, result, baseline) {
  const judged = (text, met, required) =>
    required === undefined ? text : `${text} (must ${required}: ${met ? 'met' : 'MISSED'})`;
  const speed = baseline.seconds / result.seconds;
  const extra = (result.seconds - baseline.seconds) * 1000;
  const parts = [];
  if (extraMilliseconds)
    parts.push(judged(`${extra.toFixed(0)} ms more`, extra <= extraMilliseconds, `be at most ${extraMilliseconds}`));
  else if (timeRatio)
    parts.push(judged(`${(1 / speed).toFixed(2)}× its time`, 1 / speed <= timeRatio, `be at most ${timeRatio}`));
  else parts.push(judged(`${speed.toFixed(2)}×`, speed >= ratio, ratio && `be ${ratio}`));
  if (megabytes) parts.push(judged('memory', result.megabytes <= megabytes, `be at most ${megabytes} MB`));
  return parts.join(', ');
}

console.log(`${availableParallelism()} × ${cpus()[0].model}, Node ${process.version}, median of ${values.runs}\n`);
for (const name of positionals.length > 0 ? chosen : names.filter((name) => !name.startsWith('width-'))) {
  const { skip, must = {}, baseline, contenders, sameOutput = true, anyOrder = false } = workloads[name]();
  if (skip) {
    console.log(`${name}: skipped, as ${skip}`);
    continue;
  }
  const all = [baseline, ...contenders];
  const results = measure(all, Number(values.runs), anyOrder);
  console.log(name);
  for (const [index, result] of results.entries()) {
    const differs = sameOutput && result.fingerprint !== results[0].fingerprint;
    if (differs) process.exitCode = 1;
    const figures = `${result.seconds.toFixed(3).padStart(8)} s ${result.megabytes.toFixed(0).padStart(6)} MB`;
    const verdict =
      index === 0
        ? ''
        : verdicts(must, result, results[0]) + (differs ? ', OUTPUT DIFFERS' : sameOutput ? ', same output' : '');
    console.log(`  ${all[index].label.padEnd(24)}${figures}  ${verdict}`);
  }
}
