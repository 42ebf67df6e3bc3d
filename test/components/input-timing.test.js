import assert from 'node:assert/strict';
import { setImmediate } from 'node:timers/promises';
import * as fc from 'fast-check';
import {
  connect,
  csvParser,
  csvSource,
  derivedColumn,
  fixedWidthParser,
  fromRows,
  jsonParser,
  limit,
  runFlow,
  script,
  sqlDestination,
  toRows,
} from 'millrace';
import { LINGER_MILLISECONDS, SAMPLE_ROWS } from 'millrace/kernel';
import { test } from 'uvu';
import { delay, folder, lines, sink, withSettings } from '../support.js';

const NO_PAUSES = { pauses: [], chunkSize: 1 << 20, bufferRows: 65_536, threads: 1, concurrency: 1 };

/** `pauses` counts from the start of the input if positive, and from its end if negative. */
const timings = fc.record({
  pauses: fc.array(fc.integer({ min: -6, max: 24 }), { minLength: 1, maxLength: 2 }),
  chunkSize: fc.integer({ min: 1, max: 40 }),
  bufferRows: fc.constantFrom(1, 3, 100, 65_536),
  threads: fc.constantFrom(1, 2),
  concurrency: fc.constantFrom(1, 4),
});

/** Yields slices of `input`, and pauses for long enough that two components in a row flush a partial buffer. */
async function* sliceWithPauses(input, { pauses, chunkSize }) {
  const pauseOffsets = pauses.map((offset) => (offset < 0 ? input.length + offset : offset));
  for (let start = 0, end; start < input.length; start = end) {
    end = Math.min(start + chunkSize, ...pauseOffsets.filter((offset) => offset > start));
    yield input.slice(start, end);
    await (pauseOffsets.includes(end) ? delay(3 * LINGER_MILLISECONDS) : setImmediate());
  }
}

async function* feedObjects(objects, timing) {
  for await (const slice of sliceWithPauses(objects, timing)) yield* slice;
}

/** The schema, rows and rejects of a run, or its error. */
async function getOutcome(createChain, timing, hasRejects) {
  const [output, rejects] = [sink(), sink()];
  const { bufferRows, threads } = timing;
  try {
    await withSettings({ bufferRows, threads }, () =>
      runFlow([[...createChain(timing), output]], hasRejects ? { rejects: [toRows(), rejects] } : {}),
    );
  } catch (error) {
    assert.ok(['BadRowError', 'MillraceError'].includes(error.name), error.stack);
    return { error: error.message };
  }
  const rows = output.chunks.flatMap((buffer) => buffer.toObjects());
  return { fields: output.chunks[0].schema.fields, rows, rejects: rejects.chunks };
}

async function assertIndependentOfTiming(inputs, createChain, examples = []) {
  let rowCount = 0;
  const property = fc.asyncProperty(inputs, timings, fc.boolean(), async (input, timing, hasRejects) => {
    const run = (each) => getOutcome((given) => createChain(input, given), each, hasRejects);
    const expected = await run(NO_PAUSES);
    rowCount += expected.rows?.length ?? 0;
    assert.deepEqual(await run(timing), expected);
  });
  await fc.assert(property, {
    numRuns: Math.ceil(fc.readConfigureGlobal().numRuns / 5) + examples.length,
    examples: examples.map(([input, pauseOffset]) => [input, { ...NO_PAUSES, pauses: [pauseOffset] }, false]),
  });
  assert.ok(rowCount > 0);
}

const values = fc.constantFrom(null, 'text', '5', 5, 1.5, 7n, true, new Date(0), Buffer.of(1), { nested: 1 });
const objects = fc.dictionary(fc.constantFrom('a', 'b', 'c'), values, { noNullPrototype: true });

/** Some inputs have objects on both sides of the end of the sample. */
const objectLists = fc
  .tuple(
    fc.array(objects, { minLength: 1, maxLength: 4 }),
    fc.constantFrom(0, 0, SAMPLE_ROWS - 4),
    fc.array(objects, { maxLength: 8 }),
  )
  .map(([head, repeatCount, tail]) =>
    [...head, ...Array(repeatCount).fill(head[0]), ...tail].map((object, id) => ({ id, ...object })),
  );

test('fromRows gives the same outcome under any timing', () =>
  assertIndependentOfTiming(objectLists, (list, timing) => [feedObjects(list, timing), fromRows()], [
    [[{ a: null }, { a: true, b: 5 }], 1],
  ]));

test('script gives the same outcome under any timing', () =>
  assertIndependentOfTiming(
    objectLists,
    (list, timing) => [
      csvSource(sliceWithPauses(Buffer.from(lines('id,x', list.length, (n) => `${n - 1},x`)), timing), {
        types: { id: 'int32' },
      }),
      script(
        async ({ id }, emit) => {
          if (id % 400 === 3) throw new Error('planted');
          if (timing.concurrency > 1 && id % 3 === 0) await setImmediate();
          emit(list[id]);
        },
        { concurrency: timing.concurrency },
      ),
    ],
    [[[{ a: null }, { a: true, b: 5 }], 9]],
  ));

const joinLines = (line) =>
  fc
    .tuple(fc.array(line, { minLength: 1, maxLength: 8 }), fc.constantFrom('\n', '\r\n'), fc.boolean())
    .map(([list, lineEnd, isTerminated]) => list.join(lineEnd) + (isTerminated ? lineEnd : ''));

/** In latin1, so that `\xff` is a byte that is not UTF-8. */
const feedBytes = (text, timing) => sliceWithPauses(Buffer.from(text, 'latin1'), timing);

const csvLines = fc.constantFrom(
  'a',
  '1',
  '',
  'a,b',
  '1,2',
  '3,4',
  '1,',
  ',',
  'a;b',
  'a;b,c',
  'a"x;b,c"',
  '"a\n",b',
  'a, b',
);
const csvOptions = fc.constantFrom({}, {}, { skip: 0 }, { header: false }, { comment: '#' }, { delimiter: ',' });

test('the CSV reader gives the same outcome under any timing', () =>
  assertIndependentOfTiming(
    fc.tuple(joinLines(csvLines), csvOptions),
    ([text, options], timing) => [feedBytes(text, timing), csvParser(options)],
    [
      [['Report\nMarch\na,b\n1,2\n3,4\n', {}], 13],
      [['a"x;b,c"\n1;2,3\n4;5\n', {}], 15],
    ],
  ));

test('the fixed-width reader and a sampled expression give the same outcome under any timing', () =>
  assertIndependentOfTiming(
    joinLines(fc.constantFrom('1 2 ', '3 4 ', 'a b ', '    ', '', '1', '12345')),
    (text, timing) => [
      feedBytes(text, timing),
      fixedWidthParser({ widths: { a: 2, b: 2 } }),
      derivedColumn({ c: 'a + b' }),
    ],
  ));

const jsonRecords = fc.constantFrom('{"a":1}', '{"A":2}', '{"a":true}', '{"a":null,"b":[1]}', '{"b":"x","A":"y"}', '7');
const jsonTexts = fc.oneof(
  joinLines(fc.oneof({ arbitrary: jsonRecords, weight: 6 }, fc.constantFrom('', '{"c":', '{"a":"\xff"}'))),
  fc.array(jsonRecords).map((records) => `[${records.join(',\n')}]`),
);

test('the JSON reader gives the same outcome under any timing', () =>
  assertIndependentOfTiming(
    fc.tuple(jsonTexts, fc.constantFrom({}, { columns: ['a', 'b'] }), fc.constantFrom(1, 100)),
    ([text, options, rowLimit], timing) => [feedBytes(text, timing), jsonParser(options), limit(rowLimit)],
    [
      [['{"a":1}\n{"a":1}\n{"A":2}\n', { columns: ['a'] }, 100], 16],
      [['{"a":1}\n{"c":\n{"b":2}\n', {}, 1], 14],
      [['{"a":1}\n{"c":\n{"a":"\xff"}\n', {}, 100], 14],
    ],
  ));

test('a JSON column takes its value from every spelling of its key', async () => {
  const text = '{"id":1}\n{"ID":2}\n{"Id":3,"id":4}\n{}\n{"Id":"a,b"}\n';
  const createChain = (timing) => [feedBytes(text, timing), jsonParser({ columns: ['id'] })];
  const { rows } = await getOutcome(createChain, NO_PAUSES, false);
  assert.deepEqual(
    rows.map(({ id }) => id),
    ['1', '2', '4', null, 'a,b'],
  );
});

test('a created table has the same column type for any buffer size', async () => {
  const database = connect(`sqlite:${folder()('types.db')}`);
  let tableCount = 0;
  async function getCreatedType(texts, dateFormat, bufferRows) {
    const table = `t${++tableCount}`;
    const source = csvSource(feedBytes(`a\n${texts.join('\n')}\n`, NO_PAUSES), { bufferRows, dateFormat });
    await runFlow([[source, sqlDestination(database, { table })]]);
    return (await database.query(`SELECT type FROM pragma_table_info('${table}')`))[0].type;
  }
  const texts = fc.constantFrom(
    '',
    '1',
    '1.5',
    '007',
    'true',
    '20240309',
    '09032024',
    '2024-03-09',
    '2024-03-09 10:00',
  );
  const property = fc.asyncProperty(
    fc.array(texts, { minLength: 2, maxLength: 3 }),
    fc.constantFrom(undefined, 'ddMMyyyy'),
    async (list, dateFormat) =>
      assert.equal(await getCreatedType(list, dateFormat, 1), await getCreatedType(list, dateFormat, 100)),
  );
  await fc.assert(property, { examples: [[['20240309', '2024-03-09'], undefined]] });
  assert.equal(await getCreatedType(['20240309', '20240310'], undefined, 1), 'INTEGER');
  await database.close();
});

test.run();
