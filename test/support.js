import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable, Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { fileURLToPath } from 'node:url';
import * as fc from 'fast-check';
import { configure, csvFormatter, csvSource, toRows } from 'millrace';

fc.configureGlobal({
  includeErrorInReport: true,
  seed: Number(process.env.SEED ?? 20270102),
  numRuns: Number(process.env.RUNS ?? 100),
});
// The workers are tested on a machine of any size.
configure({ threads: 2 });

const root = mkdtempSync(join(tmpdir(), 'millrace-test-'));
process.on('exit', () => rmSync(root, { recursive: true, force: true }));

export const projectPath = (relative) => fileURLToPath(new URL(`../${relative}`, import.meta.url));
export const COMMAND = projectPath('dist/bin/millrace.js');

/** A new folder that holds these files. Returns what gives a path inside it. */
export function folder(files = {}) {
  const path = mkdtempSync(join(root, 'case-'));
  for (const [name, content] of Object.entries(files)) writeFileSync(join(path, name), content);
  return (name = '') => join(path, name);
}

/** Runs the command line to its end. */
export function millrace(args, options = {}) {
  return spawnSync(process.execPath, [COMMAND, ...args], {
    encoding: 'utf8',
    timeout: 60_000,
    maxBuffer: 1 << 28,
    ...options,
  });
}

/** Text or bytes as a stream, in chunks of the given sizes, which repeat. */
export function chunked(content, sizes = [Number.POSITIVE_INFINITY]) {
  const bytes = Buffer.from(content);
  const chunks = [];
  for (let at = 0; at < bytes.length; at += chunks.at(-1).length)
    chunks.push(bytes.subarray(at, at + sizes[chunks.length % sizes.length]));
  return Readable.from(chunks);
}

export const csv = (content, options) => csvSource(chunked(content), options);

/** A Writable that keeps its chunks in `chunks`. */
export function sink() {
  const chunks = [];
  const write = (chunk, _, done) => {
    chunks.push(chunk);
    done();
  };
  return Object.assign(new Writable({ objectMode: true, write }), {
    chunks,
    text: () => Buffer.concat(chunks).toString(),
  });
}

/** What comes out of a chain. */
export async function chunksOf(...chain) {
  const end = sink();
  await pipeline(...chain, end);
  return end.chunks;
}

export const rowsOf = (...chain) => chunksOf(...chain, toRows());
export const bytesOf = async (...chain) => Buffer.concat(await chunksOf(...chain));
export const textOf = async (...chain) => String(await bytesOf(...chain, csvFormatter()));

export async function withSettings(changes, work) {
  const before = configure(changes);
  try {
    return await work();
  } finally {
    configure(before);
  }
}

/** CSV of a header and `count` rows, numbered from 1. */
export const lines = (header, count, row) =>
  `${header}\n${Array.from({ length: count }, (_, index) => `${row(index + 1)}\n`).join('')}`;

export const delay = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Waits for something that should soon be true. */
export async function until(condition) {
  for (const limit = Date.now() + 30_000; !condition();) {
    if (Date.now() > limit) throw new Error(`Never true: ${condition}`);
    await delay(5);
  }
}

/** Fails unless each of `expected` is at least `minShare` of `outcomes`. A property holds trivially if every run is refused. */
export function assertOutcomeShares(outcomes, expected, minShare) {
  for (const outcome of expected) {
    const count = outcomes.filter((actual) => actual === outcome).length;
    assert.ok(count > 0 && count >= minShare * outcomes.length, `${count} of ${outcomes.length} runs were ${outcome}.`);
  }
}

/** Whole units of a last digit as decimal text. */
export const decimalText = (units, scale) => {
  const digits = String(units < 0n ? -units : units).padStart(scale + 1, '0');
  return (units < 0n ? '-' : '') + (scale ? `${digits.slice(0, -scale)}.${digits.slice(-scale)}` : digits);
};

const ENGINE_WORDS =
  /Cannot (?:read|set) propert|Cannot (?:destructure|convert|mix)|is not (?:a function|iterable|defined)|call stack|Invalid (?:array|string|typed array|time|count|code point)|out of bounds|BigInt|(?<!result is )\bundefined\b|\bNaN\b|\[object |native code/;

/** Fails if a message is the engine's own, whole or wrapped, or shows a value that was never set. */
export const assertExplained = (message) => assert.doesNotMatch(message, ENGINE_WORDS);
