import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { Readable, Writable } from 'node:stream';
import {
  aggregate,
  csvFormatter,
  csvSource,
  derivedColumn,
  fanOut,
  fromRows,
  js,
  jsonSource,
  lookup,
  mergeJoin,
  pivot,
  runFlow,
  script,
  select,
  sort,
  toRows,
  unionAll,
  unpivot,
} from 'millrace';
import { test } from 'uvu';
import { chunked, csv, folder, lines, rowsOf, sink, withSettings } from '../../support.js';

const ROW_COUNT = 6000;
const WIDE = 'x'.repeat(4000);
/** Unsliced, each of these flows makes one chunk of about 24 MB. */
const MAX_CHUNK_BYTES = 8 << 20;
const types = { id: 'int32' };
const createIds = () =>
  csv(
    lines('id,k', ROW_COUNT, (id) => `${id},1`),
    { types },
  );
const widen = () => derivedColumn({ wide: 'REPLICATE("x", 4000)' });
const createNames = (count) => Array.from({ length: count }, (_, index) => `c${index}`);
const WIDE_ROWS = lines('id,k,wide', ROW_COUNT, (id) => `${id},1,${WIDE}`);

/** Runs chains whose last ends in rows, and checks their CSV and the size of its largest chunk. */
async function assertSlicedOutput(label, chains, expected) {
  const hash = createHash('sha256');
  let maxChunkBytes = 0;
  const end = new Writable({
    write(chunk, _, done) {
      maxChunkBytes = Math.max(maxChunkBytes, chunk.length);
      hash.update(chunk);
      done();
    },
  });
  await runFlow([...chains.slice(0, -1), [...chains.at(-1), csvFormatter(), end]]);
  assert.equal(hash.digest('hex'), createHash('sha256').update(expected).digest('hex'), label);
  assert.ok(maxChunkBytes <= MAX_CHUNK_BYTES, `${label}: a chunk of ${maxChunkBytes} bytes`);
}

test('rows that gain a wide value leave in small buffers, unchanged and in order', async () => {
  const createReference = () => csv(`k,wide\n1,${WIDE}\n`);
  const createObjects = () => Array.from({ length: ROW_COUNT }, (_, row) => ({ id: row + 1, k: 1, wide: WIDE }));
  const path = folder({ 'widen.mjs': "export default () => () => ({ wide: 'x'.repeat(4000) });" });
  const flows = {
    derivedColumn: () => [[createIds(), widen()]],
    'after a sort': () => [[createIds(), sort('id'), widen()]],
    'after an aggregate': () => [[createIds(), aggregate({ groupBy: ['id', 'k'] }), widen()]],
    'after a union': () => [[createIds(), unionAll(), widen()]],
    lookup: () => [[createIds(), lookup(createReference(), { on: 'k' })]],
    mergeJoin() {
      const join = mergeJoin({ on: 'k' });
      return [[createIds(), join.input('left')], [createReference(), join.input('right')], [join]];
    },
    fromRows: () => [[Readable.from(createObjects()), fromRows()]],
    script: () => [[createIds(), script((row, emit) => emit({ ...row, wide: WIDE }))]],
    fanOut: () => [[createIds(), fanOut(path('widen.mjs'), { adds: { wide: 'string' }, threads: 1 })]],
  };
  for (const threads of [1, 2]) {
    for (const [label, createChains] of Object.entries(flows))
      await withSettings({ threads }, () => assertSlicedOutput(label, createChains(), WIDE_ROWS));
  }
  await withSettings({ memory: 0 }, () => assertSlicedOutput('lookup by sorting', flows.lookup(), WIDE_ROWS));
});

test('rows that gain many NULL columns leave in small buffers', async () => {
  const [names, rowCount] = [createNames(400), 30_000];
  const path = folder({ '1.csv': `id,${names}\n`, '2.csv': lines('id', rowCount, String) });
  const expected = lines(`id,${names}`, rowCount, (id) => id + ','.repeat(names.length));
  await assertSlicedOutput('files', [[csvSource(path('*.csv'))]], expected);
  const union = unionAll(['a', 'b']);
  const inputs = [
    [csvSource(path('1.csv')), union.input('a')],
    [csvSource(path('2.csv')), union.input('b')],
  ];
  await assertSlicedOutput('unionAll', [...inputs, [union]], expected);
});

test('sparse JSON and a sparse pivot give every value in its column', async () => {
  const [names, rowCount] = [createNames(400), 25_000];
  const getIndex = (id) => (id - 1) % names.length;
  const expected = lines(
    `id,${names}`,
    rowCount,
    (id) => `${id},${','.repeat(getIndex(id))}7${','.repeat(399 - getIndex(id))}`,
  );
  const records = Array.from({ length: rowCount }, (_, row) => `{"id":${row + 1},"${names[getIndex(row + 1)]}":7}`);
  await assertSlicedOutput('JSON Lines', [[jsonSource(chunked(records.join('\n')))]], expected);
  await assertSlicedOutput('JSON array', [[jsonSource(chunked(`[${records.join(',\n')}]`))]], expected);
  const cells = csv(lines('id,name,value', rowCount, (id) => `${id},${names[getIndex(id)]},7`));
  await assertSlicedOutput('pivot', [[cells, pivot({ nameFrom: 'name', valueFrom: 'value' })]], expected);
  for (const text of [`${records.join('\n')}\n{"id":}`, `[${records.join(',\n')},\n{"id":}]`])
    await assert.rejects(rowsOf(jsonSource(chunked(text)), select(['id'])), { line: rowCount + 1 });
});

test('unpivot repeats a wide column in small buffers', () => {
  const names = createNames(60);
  const input = csv(lines(`wide,${names}`, 100, () => `${WIDE},${names}`));
  const expected = lines('wide,name,value', 6000, (row) => `${WIDE},c${(row - 1) % 60},c${(row - 1) % 60}`);
  return assertSlicedOutput('unpivot', [[input, unpivot({ columns: names })]], expected);
});

test("a user's function is called once for each row, in order, when later rows are wide", async () => {
  const calls = [];
  const getValue = (id) => (id > 2000 ? 'x'.repeat(2000) : 'y');
  const wide = js('string', ({ id }) => {
    calls.push(id);
    return getValue(id);
  });
  const input = csv(lines('id', 12_000, String), { types });
  const expected = lines('id,wide', 12_000, (id) => `${id},${getValue(id)}`);
  await assertSlicedOutput('js', [[input, derivedColumn({ wide })]], expected);
  assert.deepEqual(
    calls,
    Array.from({ length: 12_000 }, (_, row) => row + 1),
  );
});

test('slicing changes no count, reject, line number or error', async () => {
  // Every row has a quoted line end, and every thousandth is bad.
  const text = lines('id,k,note', ROW_COUNT, (id) => `${id % 1000 === 0 ? 'bad' : id},${id % 1500},"a\nb"`);
  const runWith = async (settings, middle) => {
    const [rejects, rows] = [sink(), sink()];
    const divide = derivedColumn({ quotient: '100 / k', wide: 'REPLICATE("x", 4000)' });
    const chain = [
      csv(text, { types: { id: 'int32', k: 'int32' } }),
      ...middle(),
      divide,
      select(['id']),
      toRows(),
      rows,
    ];
    const edgeRows = await withSettings(settings, () => runFlow([chain], { rejects: [toRows(), rejects] })).then(
      (record) => record.edges.map((edge) => edge.rows),
    );
    return {
      edgeRows,
      rejectedLines: rejects.chunks.map(({ line }) => Number(line)),
      ids: rows.chunks.map(({ id }) => id),
    };
  };
  for (const middle of [() => [], () => [sort('id:desc')], () => [unionAll()]]) {
    const expected = await runWith({ bufferRows: 100 }, middle);
    assert.deepEqual(
      expected.rejectedLines.toSorted((a, b) => a - b),
      [2000, 3000, 4000, 6000, 8000, 9000, 10_000, 12_000],
    );
    for (const threads of [1, 2]) assert.deepEqual(await runWith({ threads }, middle), expected);
  }
  const unclosed = `${lines('id,k', ROW_COUNT, (id) => `${id},1`)}7,"open`;
  await assert.rejects(rowsOf(csv(unclosed), widen(), select(['id'])), { line: ROW_COUNT + 2 });
});

test('a step whose output is sliced reports each bad row once, and fails after the rows before it', async () => {
  const text = `${lines('id,name,value', ROW_COUNT, (id) => `${id},a,1`)}${ROW_COUNT},a,2\n`;
  const createChain = (end) => [
    csv(text),
    pivot({ nameFrom: 'name', valueFrom: 'value' }),
    widen(),
    select(['id']),
    toRows(),
    end,
  ];
  const [rejects, rows] = [sink(), sink()];
  await runFlow([createChain(rows)], { rejects: [toRows(), rejects] });
  assert.deepEqual([rejects.chunks.length, rows.chunks.length], [1, ROW_COUNT]);
  await assert.rejects(runFlow([createChain(sink())]), { line: ROW_COUNT + 2 });
});

test('one row past every limit still passes', async () => {
  const [row] = await rowsOf(csv(`v\n${'x'.repeat(10 << 20)}\n`), derivedColumn({ v: 'LEN(v + v + v + v)' }));
  assert.equal(row.v, 40 << 20);
});

test.run();
