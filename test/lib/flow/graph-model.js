// Builds a random graph and, beside it, the rows that each of its outputs must give. The model works on whole arrays.
// A branch is an open chain with its rows, which have the columns n and v and, where it is known, their source line.

import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { PassThrough, Readable, Transform, Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import * as m from 'millrace';
import { chunked, delay, projectPath } from '../../support.js';

const PROBE = projectPath('fixtures/modules/probe.js');
const SCHEMA = m.schema({ n: 'int32', v: 'int32' });
/** Above this many rows a branch is aggregated, as repeated unions and joins grow exponentially. */
const MAX_ROW_COUNT = 300;

const pause = (seed) => (seed % 8 === 0 ? delay(1) : seed % 4 === 1 ? new Promise(setImmediate) : undefined);
const mapValues = (compute) => (rows) => rows.map((row) => ({ ...row, v: compute(row) }));
const dropLines = (rows) => rows.map(({ n, v }) => ({ n, v }));
const sortRows = (rows) => rows.toSorted((a, b) => a.n - b.n);
const keepRows = (rows) => rows;
export const formatRows = (rows) => `n,v\n${rows.map(({ n, v }) => `${n},${v}\n`).join('')}`;

const createPassThrough = (k) =>
  new PassThrough({ objectMode: true, highWaterMark: k % 2 ? 1 : 16 }).setMaxListeners(0);
const createGenerator = (k) =>
  async function* (chunks) {
    let count = k;
    for await (const chunk of chunks) {
      await pause(count++);
      yield chunk;
    }
  };

async function* delayChunks(chunks, milliseconds) {
  await delay(milliseconds);
  yield* chunks;
}

/** Each returns the start of a chain that gives `rows`. */
const SOURCES = {
  file(rows, k, path) {
    writeFileSync(path, formatRows(rows));
    return [m.csvSource(path, { types: SCHEMA, bufferRows: k % 2 ? undefined : 5 })];
  },
  stream: (rows, k) => [m.csvSource(chunked(formatRows(rows), [20 + 40 * k]), { types: SCHEMA })],
  lateStream: (rows, k) => [m.csvSource(Readable.from(delayChunks([formatRows(rows)], 5 * k)), { types: SCHEMA })],
  webStream: (rows) => [new Blob([formatRows(rows)]).stream(), m.csvParser({ types: SCHEMA })],
  lateObjects: (rows, k) => [delayChunks(dropLines(rows), 5 * k), m.fromRows(SCHEMA)],
};

/** Streams that may stand on any edge, and change no row. */
const LINKS = {
  passThrough: (k) => [createPassThrough(k)],
  slowTransform(k) {
    let count = k;
    const transform = (buffer, _, done) => Promise.resolve(pause(count++)).then(() => done(null, buffer));
    return [new Transform({ objectMode: true, highWaterMark: 1, transform })];
  },
  generator: (k) => [createGenerator(k)],
  webStream: () => [new TransformStream()],
  objects: (k) => [m.toRows(), ...(k % 2 ? [createGenerator(k)] : []), m.fromRows(SCHEMA)],
  bytes: (k) => [m.csvFormatter(), ...(k % 2 ? [new PassThrough()] : []), m.csvParser({ types: SCHEMA })],
};

/** Steps with one input and one output: their streams, and what they do to an array of rows. */
const STEPS = {
  filter: (k) => [[m.filter(`(n + v) % ${k + 2} != 0`)], (rows) => rows.filter(({ n, v }) => (n + v) % (k + 2) !== 0)],
  derive: (k) => [[m.derivedColumn({ v: `(v * 3 + ${k}) % 1000` })], mapValues(({ v }) => (v * 3 + k) % 1000)],
  js: (k) => [[m.derivedColumn({ v: m.js('int32', ({ v }) => v + k) })], mapValues(({ v }) => v + k)],
  segment: () => [[m.unionAll()], keepRows],
  limit: (k) => [[m.limit(k * 3)], (rows) => rows.slice(0, k * 3)],
  sort: () => [[m.sort('n')], sortRows],
  aggregate: () => [
    [m.aggregate({ groupBy: ['n'], columns: { v: 'max(v)' } })],
    (rows) =>
      [...Map.groupBy(rows, ({ n }) => n)].map(([n, group]) => ({ n, v: Math.max(...group.map(({ v }) => v)) })),
  ],
  script(k) {
    const repeatRow = async (row, emit) => {
      await pause(row.n + k);
      for (let copy = 0; copy < (row.n + k) % 3; copy++) emit(row);
    };
    return [
      [m.script(repeatRow, { concurrency: k + 1, schema: SCHEMA })],
      (rows) => rows.flatMap((row) => Array((row.n + k) % 3).fill(row)),
    ];
  },
  fanOut(k) {
    const fan = m.fanOut(PROBE, { adds: { seen: 'int32' }, partitionBy: ['k'], params: { delay: k % 2 } });
    const countRows = (rows) => {
      const counts = [0, 0, 0];
      return mapValues(({ n }) => ++counts[n % 3])(rows);
    };
    return [[m.derivedColumn({ k: 'n % 3' }), fan, m.derivedColumn({ v: 'seen' }), m.select(['n', 'v'])], countRows];
  },
};

function createTrigger(n, onRow) {
  const transform = (buffer, _, done) =>
    buffer.toObjects().some((row) => row.n === n) ? onRow(done) : done(null, buffer);
  return new Transform({ objectMode: true, transform });
}

/** Faults that occur when `row` reaches them: their streams, and the expected error. */
export const FAULTS = {
  badRow: ({ n, line }) => [
    [m.derivedColumn({ v: `n == ${n} ? 1 / (n - n) : v` })],
    { name: 'BadRowError', problem: /divisor is zero/, ...(line && { line }) },
  ],
  scriptError: ({ n, line }) => [
    [m.script((row, emit) => (row.n === n ? assert.fail('injected') : emit(row)), { concurrency: 3, schema: SCHEMA })],
    { problem: /injected/, ...(line && { line }) },
  ],
  streamError: ({ n }) => [[createTrigger(n, (done) => done(new Error('injected')))], { message: 'injected' }],
  workerExit: ({ n }) => [
    [m.fanOut(PROBE, { adds: { seen: 'int32' }, params: { exitAt: n } }), m.select(['n', 'v'])],
    { message: /worker thread died/ },
  ],
  abort: ({ n }, controller) => [
    [createTrigger(n, () => controller.abort(new Error('cancelled')))],
    { message: 'cancelled' },
  ],
};

/** Each returns the end of a chain, and a function that reads what it was given as CSV. */
const SINKS = {
  file: (path) => [[m.csvDestination(path)], () => readFileSync(path, 'utf8')],
  asyncFunction(_, rows = []) {
    const collectRows = async (buffers) => {
      for await (const buffer of buffers) rows.push(...buffer.toObjects());
    };
    return [[collectRows], () => formatRows(rows)];
  },
  lateFunction(_, rows = []) {
    const collectRows = async (buffers) => {
      for await (const buffer of delayChunks(buffers, 10)) rows.push(...buffer.toObjects());
    };
    return [[collectRows], () => formatRows(rows)];
  },
  webStream: (_, rows = []) => [
    [new WritableStream({ write: (buffer) => void rows.push(...buffer.toObjects()) })],
    () => formatRows(rows),
  ],
  objects: (_, rows = []) => [
    [m.toRows(), new Writable({ objectMode: true, write: (row, _encoding, done) => done(null, rows.push(row)) })],
    () => formatRows(rows),
  ],
};

const isSorted = (rows) => rows.every((row, index) => index === 0 || rows[index - 1].n <= row.n);
const hasUniqueKeys = (rows) => new Set(rows.map(({ n }) => n)).size === rows.length;
const addJoinedValue = () => [
  m.derivedColumn({ v: '(REPLACENULL(v, 1) + 2 * REPLACENULL(w, 3)) % 1000' }),
  m.select(['n', 'v']),
];
const joinRows = (left, right) => ({ n: (left ?? right).n, v: ((left?.v ?? 1) + 2 * (right?.v ?? 3)) % 1000 });

/** Components with one input and two outputs. Each returns the branches that leave it. */
const FORKS = {
  split(graph, input, k) {
    const split = graph.connect(input, m.conditionalSplit({ a: `n % ${k + 2} == 0` }));
    return partitionRows(input.rows, k, [split.output('a')], [split.output('default')]);
  },
  multicast(graph, input) {
    const multicast = graph.connect(input, m.multicast(['a', 'b']));
    return ['a', 'b'].map((port) => ({ chain: [multicast.output(port)], rows: input.rows }));
  },
  errorPort(graph, input, k) {
    const validate = graph.connect(input, m.validate({ rule: `n % ${k + 2} == 0` }));
    return partitionRows(input.rows, k, [validate], [validate.output('error'), m.select(['n', 'v'])]);
  },
  scriptOutputs(graph, input, k) {
    const routeRow = (row, emit) => emit(row, row.n % (k + 2) === 0 ? 'a' : 'b');
    const script = graph.connect(input, m.script(routeRow, { outputs: { a: SCHEMA, b: SCHEMA } }));
    return partitionRows(input.rows, k, [script.output('a')], [script.output('b')]);
  },
  /** One stream in two chains. In bare pipelines only a pipe, and not a function, may share a stream. */
  tee(graph, input, k) {
    const shared = graph.connect(input, k % 2 ? m.unionAll().setMaxListeners(0) : createPassThrough(k));
    return [0, 1].map(() => ({ chain: graph.isBare ? [shared, createPassThrough(k)] : [shared], rows: input.rows }));
  },
};

function partitionRows(rows, k, matchingChain, otherChain) {
  const { true: matching = [], false: others = [] } = Object.groupBy(rows, ({ n }) => n % (k + 2) === 0);
  return [
    { chain: matchingChain, rows: matching },
    { chain: otherChain, rows: others },
  ];
}

/** Components with several inputs. Each returns the branches that leave it. */
const JOINS = {
  union(graph, first, second, k) {
    const inputs = k % 3 === 0 ? [first, second, graph.takeBranch()] : [first, second];
    const ordered = k % 4 !== 1;
    const union = m.unionAll(Object.keys(inputs), { ordered });
    for (const [port, input] of Object.entries(inputs)) graph.connect(input, union.input(port));
    const rows = inputs.flatMap((input) => input.rows);
    if (ordered) return [{ chain: [union], rows }];
    return [{ chain: [union, m.sort(['n', 'v'])], rows: dropLines(rows).sort((a, b) => a.n - b.n || a.v - b.v) }];
  },
  merge(graph, first, second, k) {
    const inputs = (k % 3 === 0 ? [first, second, graph.takeBranch()] : [first, second]).map(ensureSorted);
    const merge = m.merge(Object.keys(inputs), ['n']);
    for (const [port, input] of Object.entries(inputs)) graph.connect(input, merge.input(port));
    return [{ chain: [merge], rows: sortRows(inputs.flatMap((input) => input.rows)) }];
  },
  mergeJoin(graph, first, second, k) {
    const [left, right, type] = [ensureSorted(first), ensureSorted(second), ['inner', 'left', 'full'][k % 3]];
    const join = m.mergeJoin({ on: ['n'], type });
    graph.connect(left, join.input('left'));
    graph.connect(right, m.rename({ v: 'w' }), join.input('right'));
    const rows = left.rows.flatMap((row) => {
      const matches = right.rows.filter(({ n }) => n === row.n);
      return matches.length > 0 || type === 'inner' ? matches.map((match) => joinRows(row, match)) : [joinRows(row)];
    });
    const unmatched = right.rows.filter(({ n }) => type === 'full' && !left.rows.some((row) => row.n === n));
    rows.push(...unmatched.map((row) => joinRows(undefined, row)));
    return [{ chain: [join, ...addJoinedValue()], rows: sortRows(rows) }];
  },
  lookup(graph, input, reference, k) {
    const hasNoMatch = k % 3 === 0;
    const options = { on: ['n'], take: { w: 'v' }, first: true, onMiss: hasNoMatch ? undefined : 'null' };
    // A chain given as an argument is piped only when the lookup starts, too late for a stream that others read.
    const isArgument = k % 2 === 0 && reference.isSource;
    const lookup = isArgument ? m.lookup(reference.chain, options) : m.lookup(options);
    if (!isArgument) graph.connect(reference, lookup.input('reference'));
    graph.connect(input, lookup);
    const findMatch = (row) => reference.rows.find(({ n }) => n === row.n);
    const rows = input.rows.filter((row) => !hasNoMatch || findMatch(row)).map((row) => joinRows(row, findMatch(row)));
    const output = { chain: [lookup, ...addJoinedValue()], rows };
    if (!hasNoMatch) return [output];
    return [output, { chain: [lookup.output('noMatch')], rows: input.rows.filter((row) => !findMatch(row)) }];
  },
  difference(graph, first, second, k) {
    const sorted = k % 2 === 0;
    const [old, current] = [first, second]
      .map((input) => (hasUniqueKeys(input.rows) ? input : applyStep(input, 'aggregate')))
      .map((input) => (sorted ? ensureSorted(input) : input));
    const changeColumn = k % 3 === 0 ? undefined : 'change';
    const difference = m.tableDifference({ key: ['n'], sorted, changeColumn });
    graph.connect(old, difference.input('old'));
    graph.connect(current, difference.input('new'));
    const classifyRow = ({ n, v }) => {
      const match = old.rows.find((row) => row.n === n);
      return !match ? 'new' : match.v === v ? 'unchanged' : 'updated';
    };
    const changes = { new: [], updated: [], unchanged: [], ...Object.groupBy(current.rows, classifyRow) };
    changes.deleted = old.rows.filter(({ n }) => !current.rows.some((row) => row.n === n));
    const createBranch = (chain, rows) => ({ chain, rows: dropLines(sortRows(rows)) });
    if (!changeColumn)
      return Object.entries(changes).map(([port, rows]) => createBranch([difference.output(port)], rows));
    return [createBranch([difference, m.select(['n', 'v'])], [...changes.new, ...changes.updated, ...changes.deleted])];
  },
};

function applyStep({ chain, rows }, kind, k) {
  const [streams, transformRows] = STEPS[kind](k);
  return { chain: [...chain, ...streams], rows: transformRows(rows) };
}

function ensureSorted(branch) {
  return isSorted(branch.rows) ? branch : applyStep(branch, 'sort');
}

export const STEP_KINDS = Object.keys(STEPS);
export const FORK_KINDS = Object.keys(FORKS);
export const JOIN_KINDS = Object.keys(JOINS);

export class RandomGraph {
  chains = [];
  /** For each end of the graph: `read()`, and the `expected` text. */
  outputs = [];
  /** What the run must fail with, if a row reaches the fault. */
  expectedError;
  controller = new AbortController();
  #branches = [];
  #state;
  #path;

  constructor({ seed, operations, fault, isBare }, path) {
    [this.#state, this.#path, this.isBare] = [seed, path, isBare];
    const faultIndex = fault ? fault.position % (operations.length + 1) : Number.POSITIVE_INFINITY;
    for (const [index, { kind, k }] of operations.entries()) {
      if (index === faultIndex) this.#injectFault(fault);
      // Whether a limit forgives a fault before it is tested by itself.
      if (kind === 'limit' && index >= faultIndex) continue;
      const input = this.takeBranch();
      if (kind in FORKS) this.#branches.push(...FORKS[kind](this, input, k));
      else if (kind in JOINS) this.#branches.push(...JOINS[kind](this, input, this.takeBranch(), k));
      else this.#branches.push(applyStep(input, kind, k));
    }
    if (faultIndex === operations.length) this.#injectFault(fault);
    while (this.#branches.length > 0 || this.outputs.length === 0) this.#addSink(this.takeBranch(true));
    this.chains = this.chains.map((chain) => [this.#nextInteger(1000), chain]);
    this.chains = this.chains.sort(([a], [b]) => a - b).map(([, chain]) => chain);
  }

  /** Ends the chain of `branch` with `streams`, and returns the last. */
  connect(branch, ...streams) {
    this.chains.push([...branch.chain, ...streams]);
    return streams.at(-1);
  }

  /** Removes an open branch or, now and then, starts a new one. Half of them get a foreign stream. */
  takeBranch(prefersOpen = false) {
    const isNew = this.#branches.length === 0 || (!prefersOpen && this.#nextInteger(5) === 0);
    let branch = isNew ? this.#createSource() : this.#branches.splice(this.#nextInteger(this.#branches.length), 1)[0];
    if (branch.rows.length > MAX_ROW_COUNT) branch = applyStep(branch, 'aggregate');
    while (this.#nextInteger(5) < 2) branch = this.#addLink(branch);
    return branch;
  }

  #createSource() {
    const [kind, stride] = [this.#chooseKey(SOURCES), 1 + this.#nextInteger(3)];
    const rowCount = [0, 1, 8, 30, 30, 70][this.#nextInteger(6)];
    const rows = Array.from({ length: rowCount }, (_, index) => ({
      n: 1 + index * stride,
      v: (index * stride + (index % 4 === 0 ? stride : 0)) % 7,
      line: index + (kind === 'lateObjects' ? 1 : 2),
    }));
    const path = this.#path(`source-${this.#nextInteger(1e9)}.csv`);
    return { chain: SOURCES[kind](rows, this.#nextInteger(7), path), rows, isSource: true };
  }

  #addLink(branch) {
    const k = this.#nextInteger(7);
    const kind = this.#chooseKey({ ...LINKS, asyncFunction: true, iterator: true });
    if (kind in LINKS) {
      const rows = kind === 'objects' || kind === 'bytes' ? dropLines(branch.rows) : branch.rows;
      return { chain: [...branch.chain, ...LINKS[kind](k)], rows };
    }
    // These two join chains with no pipe that the run can see.
    const bridge = createPassThrough(k);
    this.connect(branch, kind === 'iterator' ? bridge : (chunks) => pipeline(chunks, bridge));
    const chain = kind === 'iterator' ? [bridge.map((buffer) => buffer), createPassThrough(k)] : [bridge];
    return { chain, rows: branch.rows };
  }

  #injectFault({ kind, rowIndex }) {
    const branch = this.takeBranch(true);
    const n = branch.rows[rowIndex]?.n ?? -1;
    const row = branch.rows.find((candidate) => candidate.n === n);
    const [streams, error] = FAULTS[kind](row ?? { n }, this.controller);
    this.#branches.push({ chain: [...branch.chain, ...streams], rows: branch.rows });
    if (row) this.expectedError = error;
  }

  #addSink(branch) {
    const kind = this.#chooseKey(SINKS);
    const [streams, read] = SINKS[kind](this.#path(`output-${this.outputs.length}.csv`));
    this.connect(branch, ...streams);
    this.outputs.push({ read, expected: formatRows(branch.rows), chain: this.chains.at(-1) });
  }

  #chooseKey(choices) {
    return Object.keys(choices)[this.#nextInteger(Object.keys(choices).length)];
  }

  /** A linear congruential generator, so that one `seed` gives every choice that `operations` does not. */
  #nextInteger(bound) {
    this.#state = (Math.imul(this.#state, 1_664_525) + 1_013_904_223) >>> 0;
    return Math.floor((this.#state / 2 ** 32) * bound);
  }
}
