// Runs the tests under uvu and c8. uvu exits 0 after several kinds of failure and has no time limit, so
// its summary is checked here. `npm test -- PATTERN` runs the files that match, without coverage.

import { spawn } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';

const TIME_LIMIT_MINUTES = 40;
const [pattern] = process.argv.slice(2);
const matcher = `${pattern ?? ''}.*\\.test\\.js$`;

const problems = [];
for (const file of readdirSync('test', { recursive: true }).filter((name) => name.endsWith('.test.js'))) {
  const text = readFileSync(`test/${file}`, 'utf8');
  if (!/^\s*(?:test|each)\(/m.test(text)) problems.push(`${file} has no test.`);
  if (!/^test\.run\(\);$/m.test(text)) problems.push(`${file} never calls test.run().`);
  if (/\.only\(/.test(text)) problems.push(`${file} uses .only.`);
}

const uvu = ['node_modules/uvu/bin.js', 'test', matcher, '--no-color'];
// Outside CI, tests that need a missing server are skipped, so the thresholds in .c8rc.json would not hold.
const c8 = ['node_modules/c8/bin/c8.js', `--check-coverage=${Boolean(process.env.CI)}`];
const args = pattern ? uvu : [...c8, process.execPath, ...uvu];
const child = spawn(process.execPath, args, {
  stdio: ['ignore', 'pipe', 'inherit'],
  // V8 reports less precise coverage for code from its cache.
  env: { ...process.env, NODE_DISABLE_COMPILE_CACHE: '1' },
  detached: process.platform !== 'win32',
});
const stop = (why) => {
  problems.push(why);
  process.kill(process.platform === 'win32' ? child.pid : -child.pid, 'SIGKILL');
};
setTimeout(stop, TIME_LIMIT_MINUTES * 60_000, `The tests ran for over ${TIME_LIMIT_MINUTES} minutes.`).unref();
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stop('The tests were interrupted.'));

let printed = '';
child.stdout.setEncoding('utf8').on('data', (text) => {
  printed += text;
  process.stdout.write(text);
});
const code = await new Promise((resolve) => child.on('close', resolve));

const figure = (name) => Number(new RegExp(`^\\s*${name}:\\s+(\\d+)$`, 'm').exec(printed)?.[1] ?? 0);
const [total, passed, skipped] = ['Total', 'Passed', 'Skipped'].map(figure);
if (code !== 0) problems.push(`The tests ended with code ${code}.`);
if (total === 0) problems.push('No test ran to a summary.');
if (skipped > 0 && process.env.CI) problems.push('No test may be skipped in CI.');

for (const problem of problems) console.error(problem);
console.log(`${passed} passed, ${total - passed} failed${skipped > 0 ? `, ${skipped} skipped` : ''}`);
process.exitCode = problems.length > 0 || passed !== total ? 1 : 0;
