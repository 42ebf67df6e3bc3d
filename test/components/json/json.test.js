import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { PassThrough } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import * as fc from 'fast-check';
import {
  csvDestination,
  csvSource,
  fromRows,
  jsonDestination,
  jsonFormatter,
  jsonParser,
  jsonSource,
  runFlow,
  schema,
  toRows,
} from 'millrace';
import { none } from 'stream-chain/defs.js';
import { jsonParser as tokenizer } from 'stream-json/core/parser.js';
import { test } from 'uvu';
import {
  assertOutcomeShares,
  bytesOf,
  chunked,
  csv,
  folder,
  lines,
  rowsOf,
  sink,
  textOf,
  until,
  withSettings,
} from '../../support.js';

const json = (text, options, sizes) => jsonSource(chunked(text, sizes), options);
const sizes = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1, maxLength: 4 });
const key = fc.constantFrom('a', 'b', 'é"', 'a key of more than sixteen bytes', 'a key of more than sixteen letters');
const records = fc.array(
  fc.dictionary(key, fc.jsonValue({ stringUnit: 'binary', maxDepth: 2 }), { noNullPrototype: true }),
  { maxLength: 8 },
);
const textOfValue = (value) =>
  value === null || value === undefined ? null : typeof value === 'string' ? value : JSON.stringify(value);

test('any records read the same as lines, as an array and at a path, in any chunks', async () => {
  await fc.assert(
    fc.asyncProperty(records, sizes, fc.integer({ min: 1, max: 4 }), async (given, chunks, bufferRows) => {
      const names = [...new Set(given.flatMap(Object.keys))];
      const expected = given.map((record) => names.map((name) => [name, textOfValue(record[name])]));
      for (const [text, options] of [
        [given.map((record) => JSON.stringify(record)).join('\r\n'), { lines: true }],
        [JSON.stringify(given, null, 2), {}],
        [JSON.stringify({ skip: [[{ rows: '[' }]], data: { rows: given, after: [1] } }), { path: 'data.rows' }],
      ]) {
        const rows = await rowsOf(json(text, { ...options, bufferRows }, chunks));
        assert.deepEqual(
          rows.map((row) => Object.entries(row).map(([name, value]) => [name, textOfValue(value)])),
          expected,
        );
      }
    }),
  );
});

test('text is taken or refused just as stream-json does', async () => {
  const piece = fc.constantFrom(...'{}[]:,"\\ 01-+.eu\t', '"x"', 'true', 'null', 'fals', '\\u00e9', '{"k":', '1.5e3');
  const isJson = (text) => {
    const parse = tokenizer();
    try {
      return Boolean([parse(text), parse(none)]);
    } catch {
      return false;
    }
  };
  const outcomes = [];
  await fc.assert(
    fc.asyncProperty(fc.array(piece, { maxLength: 6 }), async (pieces) => {
      const text = `[{"a":[${pieces.join('')}]}]`;
      const failure = await rowsOf(json(text)).then(
        () => undefined,
        (error) => error,
      );
      assert.equal(failure?.name, isJson(text) ? undefined : 'BadRowError');
      outcomes.push(failure ? 'refused' : 'parsed');
    }),
    { numRuns: 1000 },
  );
  assertOutcomeShares(outcomes, ['parsed', 'refused'], 0.1);
});

test('rows are written as JSON and read back', async () => {
  const columns = schema({
    'te"xt': 'string?',
    n: 'int64?',
    f: 'float64',
    d: 'decimal(30,4)',
    b: 'boolean?',
    at: 'date',
  });
  const row = fc.record(
    {
      'te"xt': fc.option(
        fc.string({ unit: fc.oneof(fc.constantFrom(...'"\\\n\0\x1f,'), fc.string({ unit: 'binary', maxLength: 9 })) }),
      ),
      n: fc.option(fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n })),
      f: fc.double().filter((value) => !Object.is(value, -0)),
      d: fc.constantFrom('0.0000', '-12345678901234567890123456.7890'),
      b: fc.option(fc.boolean()),
      at: fc.constant('0001-01-01'),
    },
    { noNullPrototype: true },
  );
  await fc.assert(
    fc.asyncProperty(
      fc.array(row, { maxLength: 6 }),
      fc.constantFrom({}, { lines: true }, { path: 'a.b' }),
      async (rows, options) => {
        const bytes = await bytesOf(rows, fromRows(columns), jsonFormatter(options));
        if (!options.lines)
          assert.deepEqual(
            (options.path ? JSON.parse(bytes).a.b : JSON.parse(bytes)).map((each) => each['te"xt']),
            rows.map((each) => each['te"xt']),
          );
        assert.deepEqual(await rowsOf(chunked(bytes), jsonParser({ ...options, types: columns })), rows);
      },
    ),
  );
});

test('numbers, booleans and nested values stay what they were, and undeclared text stays text', async () => {
  const text =
    '{"n":1.10,"big":1e400,"s":"12","t":true,"o":{"a":[1," "]}}\n{"n":-0,"big":null,"s":"","t":false,"o":[]}\n';
  assert.equal(String(await bytesOf(json(text), jsonFormatter({ lines: true }))), text);
  assert.equal(String(await bytesOf(csv('zip,n\n007,5\n'), jsonFormatter())), '[\n{"zip":"007","n":"5"}\n]\n');
  assert.equal(await textOf(json('[1, "a", null, [2]]')), 'value\n1\na\n\n[2]\n');
  assert.equal(await textOf(json('[{"\\u0061":"\\ud83e\\udded\\/"},{"a":"\\u0022"}]')), 'a\n🧭/\n""""\n');
});

test('a key that is first seen late is not lost, with any threads', async () => {
  const text = lines('{"id":0}', 150_000, (id) =>
    JSON.stringify(id === 149_999 ? { late: 'x', id } : { id, pad: 'p'.repeat(30) }),
  );
  const path = folder({ 'in.jsonl': text, 'more.jsonl': '{"ID":-1,"own":2}' });
  for (const threads of [1, 2]) {
    const chain = [jsonSource(path('*.jsonl')), csvDestination(path('out.csv'))];
    await withSettings({ threads, memory: 1 << 20 }, () => runFlow([chain]));
    const written = readFileSync(path('out.csv'), 'utf8').split('\n');
    assert.deepEqual(
      [written[0], written.length, written[150_000], written.at(-2)],
      ['id,pad,late,own', 150_004, '149999,,x,', '-1,,,2'],
    );
  }
  await assert.rejects(rowsOf(jsonSource(path('in.jsonl'), { types: { late: 'int32' } })), { line: 150_000 });
});

test('a file is read as what it holds, whichever extension it has', async () => {
  const path = folder({ 'array.jsonl': '[{"a":1},{"a":2}]', 'lines.json': '{"a":1}\n{"a":2}' });
  for (const name of ['array.jsonl', 'lines.json']) assert.equal(await textOf(jsonSource(path(name))), 'a\n1\n2\n');
});

test('nested objects are flattened by path', async () => {
  const text = '[{"id":1,"to":{"city":"A","geo":{"x":1}},"by":{"n":1}},{"id":2,"to":null}]';
  assert.equal(
    await textOf(json(text, { flatten: ['to'] })),
    'id,to.city,to.geo,by\n1,A,"{""x"":1}","{""n"":1}"\n2,,,\n',
  );
  assert.equal(await textOf(json(text, { flatten: true })), 'id,to.city,to.geo.x,by.n\n1,A,1,1\n2,,,\n');
  assert.equal(await textOf(json(text, { columns: ['to.geo.x', 'ID'] })), 'to.geo.x,ID\n1,1\n,2\n');
  await assert.rejects(rowsOf(json(text, { flatten: ['from'] })), /No record of input has a value at "from"/);
});

test('with columns given, a slow feed flows', async () => {
  const [feed, end] = [new PassThrough(), sink()];
  const done = pipeline(feed, jsonParser({ lines: true, columns: ['a'] }), toRows(), end);
  feed.write('{"a":1}\n{"a":');
  await until(() => end.chunks.length === 1);
  feed.end('2}');
  await done;
  assert.deepEqual(end.chunks, [{ a: '1' }, { a: '2' }]);
});

test('faults say where, what and the remedy', async () => {
  for (const [text, options, message] of [
    ['{"data":{"items":[]},"errors":[]}', {}, /is not an array. Name one.*"data.items", "errors"/],
    ['{"data":[]}', { path: 'dta' }, /no array at "dta".*"data"/],
    ['[{"a":1}]', { path: 'a' }, /leave path out/],
    ['', {}, /is empty/],
    ['[{"a":1},\n{"a":2}', {}, /line 2.*not valid JSON/],
    ['[{"a":1},\n{"a":2},\n]', {}, /line 3.*not valid JSON/],
    ['[{"a":1}]\n[', {}, /line 2.*not valid JSON/],
    ['{"d":[{"a":1}]', { path: '$.d[*]' }, /not valid JSON/],
    ['[{"a":1},{"a":"x"}]', { types: { a: 'int32' } }, /row 2, column "a"/],
    ['{"a":1}\n\n{"a":1,"a":2}', {}, /line 3.*a key twice/],
    ['{"a":1}\n{"a":"\\ud800"}', {}, /line 2.*half of a character/],
    [Buffer.from('{"a":1}\n{"a":"\xe9"}', 'latin1'), {}, /line 2.*--encoding/],
    [`[{"a":${'['.repeat(100_000)}`, {}, /nested over 500 deep/],
    [`{"a":${'['.repeat(100_000)}`, { path: 'b' }, /depth/],
    [lines('{}', 5000, (n) => `{"k${n}":1}`), {}, /over 4096 different keys/],
    [`{"a":1}\n{"a":"${'x'.repeat(5 << 20)}`, { maxRecordBytes: 1 << 20 }, /line 2.*longer than 1 MB/],
  ])
    await assert.rejects(rowsOf(json(text, options)), message);
});

test('a broken line can be rejected, and the others are loaded', async () => {
  const path = folder({ 'in.ndjson': '{"a":1}\n{"a":2,"b":\n\n{"a":3}\n' });
  await runFlow([[jsonSource(path('in.ndjson')), jsonDestination(path('out.jsonl'))]], {
    rejects: csvDestination(path('bad.csv')),
  });
  assert.equal(readFileSync(path('out.jsonl'), 'utf8'), '{"a":1}\n{"a":3}\n');
  assert.deepEqual(
    (await rowsOf(csvSource(path('bad.csv')))).map(({ line, value }) => [line, value]),
    [['2', '{"a":2,"b":']],
  );
});

test('a trailing comma in the array of records is an error, wherever the buffers end', async () => {
  for (const spaceCount of [0, 1, 3 << 20])
    await assert.rejects(rowsOf(json(`[{"a":1},${' '.repeat(spaceCount)}]`, {}, [1 << 16])), { name: 'BadRowError' });
});

test('a record in an array is refused past maxRecordBytes', async () => {
  const text = `[{"a":"${'x'.repeat(9 << 20)}"}]`;
  await assert.rejects(rowsOf(json(text, { maxRecordBytes: 2 << 20 }, [1 << 16])), /maxRecordBytes|max-record-bytes/);
  assert.equal((await rowsOf(json(text, {}, [1 << 16])))[0].a.length, 9 << 20);
});

test('an empty list of columns is a usage error', () => {
  assert.throws(() => json('[]', { columns: [] }), { name: 'UsageError', message: /columns/ });
});

test.run();
