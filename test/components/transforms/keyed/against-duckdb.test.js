// Random tables through Millrace and through DuckDB, in buffers of any size, with and without spilling.

import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { DuckDBInstance } from '@duckdb/node-api';
import * as fc from 'fast-check';
import {
  aggregate,
  csvSource,
  lookup,
  merge,
  mergeJoin,
  pivot,
  rename,
  runFlow,
  select,
  sort,
  tableDifference,
  toRows,
  unpivot,
} from 'millrace';
import { test } from 'uvu';
import { decimalText, folder, sink, withSettings } from '../../../support.js';

const duck = await (await DuckDBInstance.create(':memory:', { threads: '1' })).connect();
const path = folder();

const skewed = (common, any) =>
  fc.oneof({ weight: 5, arbitrary: fc.constantFrom(null, ...common) }, { weight: 2, arbitrary: any });
const digits = (count) => fc.bigInt(1n - 10n ** BigInt(count), 10n ** BigInt(count) - 1n);
const moment = fc.date({ min: new Date('0001-01-01Z'), max: new Date('9999-12-31Z'), noInvalidDate: true });

/** By column: its type here, its type there, and its values. */
const COLUMNS = {
  i: ['int32', 'INTEGER', skewed([0, 1, -1, 10, 100], fc.integer())],
  big: ['int64', 'BIGINT', skewed([9007199254740992n, 9007199254740993n], digits(18))],
  d: [
    'decimal(30,3)',
    'DECIMAL(30,3)',
    skewed(
      ['0.000', '0.010', '-0.010', '9000000000000.000'],
      digits(30).map((units) => decimalText(units, 3)),
    ),
  ],
  s: [
    'string',
    'VARCHAR',
    skewed(
      ['', 'a', 'a\0', 'A', 'a long text that two rows share, "quoted"\n'],
      fc.string({ unit: 'binary', maxLength: 20 }),
    ),
  ],
  t: [
    'timestamp',
    'TIMESTAMP',
    skewed(
      ['2024-02-29 00:00:00'],
      moment.map((date) => date.toISOString().slice(0, 19).replace('T', ' ')),
    ),
  ],
  b: ['boolean', 'BOOLEAN', fc.constantFrom(null, true, false)],
};
const NAMES = Object.keys(COLUMNS);
const TYPES = { n: 'int32', ...Object.fromEntries(NAMES.map((name) => [name, COLUMNS[name][0]])) };

const table = fc.array(fc.tuple(...NAMES.map((name) => COLUMNS[name][2])), { maxLength: 60, size: 'max' });
const keyNames = fc.shuffledSubarray(NAMES, { minLength: 1, maxLength: 2 });
const orderedKeys = fc
  .tuple(keyNames, fc.boolean(), fc.boolean())
  .map(([names, ...down]) => names.map((column, index) => ({ column, descending: down[index] })));
const settings = fc.record({
  bufferRows: fc.constantFrom(1, 4, 25, 65536),
  memory: fc.constantFrom(0, 20_000, 1 << 28),
  threads: fc.constantFrom(1, 2),
});

/** Puts rows, numbered in `n`, in a table of DuckDB's and in a file. Returns what makes a source of them. */
async function stored(name, rows) {
  const numbered = rows.map((row, index) => [index, ...row].map((value) => (value === null ? null : String(value))));
  await duck.run(
    `CREATE OR REPLACE TABLE ${name} (n INTEGER, ${NAMES.map((column) => `${column} ${COLUMNS[column][1]}`)})`,
  );
  if (rows.length > 0)
    await duck.run(`INSERT INTO ${name} VALUES ${numbered.map((row) => `(${row.map(() => '?')})`)}`, numbered.flat());
  const field = (text) => (text === null ? '' : /[",\r\n]|^$/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
  writeFileSync(path(name), [['n', ...NAMES], ...numbered].map((row) => `${row.map(field)}\n`).join(''));
  return () => csvSource(path(name), { types: TYPES });
}

async function theirs(query) {
  return (await duck.runAndReadAll(`SELECT COLUMNS(*)::VARCHAR FROM (${query})`)).getRows();
}

/** The rows of the last chain, as text. */
async function ours(changes, chains, options) {
  const end = sink();
  await withSettings(changes, () => runFlow([...chains.slice(0, -1), [...chains.at(-1), toRows(), end]], options));
  return end.chunks.map((row) => Object.values(row).map((value) => (value === null ? null : String(value))));
}

const orderBy = (keys, column = (name) => name) =>
  keys.map((key) => `${column(key.column)} ${key.descending ? 'DESC NULLS LAST' : 'NULLS FIRST'}`).join();
const sameKey = (names, nullsMatch = true) =>
  names.map((name) => `a.${name} ${nullsMatch ? 'IS NOT DISTINCT FROM' : '='} b.${name}`).join(' AND ');
const firstOfEach = (from, names) =>
  `(SELECT * FROM ${from} QUALIFY row_number() OVER (PARTITION BY ${names} ORDER BY n) = 1)`;
const holds = (...parts) =>
  fc.assert(fc.asyncProperty(settings, ...parts), { numRuns: Number(process.env.RUNS ?? 40) });

test('sort, with and without distinct', () =>
  holds(table, orderedKeys, fc.boolean(), async (changes, rows, keys, distinct) => {
    const source = await stored('a', rows);
    const from = distinct
      ? firstOfEach(
          'a',
          keys.map(({ column }) => column),
        )
      : 'a';
    assert.deepEqual(
      await ours(changes, [[source(), sort(keys, { distinct })]]),
      await theirs(`SELECT * FROM ${from} ORDER BY ${orderBy(keys)}, n`),
    );
  }));

test('merge', () =>
  holds(table, table, orderedKeys, async (changes, first, second, keys) => {
    const [a, b] = [await stored('a', first), await stored('b', second)];
    const merged = merge(['a', 'b'], keys);
    assert.deepEqual(
      await ours(changes, [[a(), sort(keys), merged.input('a')], [b(), sort(keys), merged.input('b')], [merged]]),
      await theirs(
        `SELECT * EXCLUDE side FROM (SELECT *, 0 side FROM a UNION ALL SELECT *, 1 FROM b) ORDER BY ${orderBy(keys)}, side, n`,
      ),
    );
  }));

test('mergeJoin of each type', () =>
  holds(
    table,
    table,
    orderedKeys,
    fc.constantFrom('inner', 'left', 'full'),
    fc.boolean(),
    async (changes, left, right, keys, type, nullsMatch) => {
      const [a, b] = [await stored('a', left), await stored('b', right)];
      const names = keys.map(({ column }) => column);
      const join = mergeJoin({ on: keys, type, nullsMatch });
      const either = (name) => `coalesce(a.${name}, b.${name})`;
      const chains = [
        [a(), sort(keys), select([...names, 'n']), join.input('left')],
        [b(), sort(keys), rename({ n: 'm' }), select(['m', ...names]), join.input('right')],
        [join],
      ];
      assert.deepEqual(
        await ours(changes, chains),
        await theirs(
          `SELECT ${names.map(either)}, a.n, b.n FROM a ${type} JOIN b ON ${sameKey(names, nullsMatch)} ORDER BY ${orderBy(keys, either)}, a.n NULLS LAST, b.n`,
        ),
      );
    },
  ));

test('lookup', () =>
  holds(table, table, keyNames, fc.boolean(), async (changes, rows, reference, on, nullsMatch) => {
    const [a, b] = [await stored('a', rows), await stored('b', reference)];
    const found = lookup(b(), { on, take: { m: 'n', text: 's' }, first: true, onMiss: 'null', nullsMatch });
    assert.deepEqual(
      await ours(changes, [[a(), found]]),
      await theirs(
        `SELECT a.*, b.n, b.s FROM a LEFT JOIN ${firstOfEach('b', on)} b ON ${sameKey(on, nullsMatch)} ORDER BY a.n`,
      ),
    );
  }));

test('aggregate', () =>
  holds(table, fc.shuffledSubarray(NAMES, { maxLength: 2 }), async (changes, rows, groupBy) => {
    const source = await stored('a', rows);
    const formulas = [
      'count()',
      'count(s)',
      'count(distinct d)',
      'count(distinct s)',
      'sum(i)',
      'sum(big)',
      'sum(d)',
      'sum(d * 2)',
    ];
    formulas.push(...['i', 'd', 's', 't'].flatMap((name) => [`min(${name})`, `max(${name})`]));
    const columns = Object.fromEntries(formulas.map((formula) => [formula, formula]));
    assert.deepEqual(
      await ours(changes, [[source(), aggregate({ groupBy, columns })]]),
      await theirs(`SELECT ${[...groupBy, ...formulas]} FROM a GROUP BY (${groupBy}) ORDER BY min(n)`),
    );
  }));

test('tableDifference, sorted or not, with its duplicates rejected', () =>
  holds(
    table,
    table,
    fc.array(fc.nat(59)),
    orderedKeys,
    fc.boolean(),
    async (changes, before, others, kept, keys, sorted) => {
      const after = [...kept.flatMap((place) => (before[place] ? [before[place]] : [])), ...others];
      const [a, b] = [await stored('a', before), await stored('b', after)];
      const names = keys.map(({ column }) => column);
      const [history, fix] = [0, 1].map((half) =>
        NAMES.filter((name, index) => index % 2 === half && !names.includes(name)),
      );
      const difference = tableDifference({
        key: keys,
        compare: { history, fix },
        preferOld: ['n'],
        sorted,
        changeColumn: 'change',
      });
      const inputs = [
        [a(), 'old'],
        [b(), 'new'],
      ].map(([source, input]) => [source, ...(sorted ? [sort(keys)] : []), difference.input(input)]);
      const rejects = sink();
      const either = (name) => `CASE WHEN b.n IS NULL THEN a.${name} ELSE b.${name} END`;
      assert.deepEqual(
        await ours(changes, [...inputs, [difference]], { rejects: [toRows(), rejects] }),
        await theirs(`SELECT CASE WHEN a.n IS NULL THEN 'new' WHEN b.n IS NULL THEN 'deleted' WHEN NOT (${sameKey(history)}) THEN 'history'
        WHEN NOT (${sameKey(fix)}) THEN 'fix' END AS change, coalesce(a.n, b.n), ${NAMES.map(either)}
        FROM ${firstOfEach('a', names)} a FULL JOIN ${firstOfEach('b', names)} b ON ${sameKey(names)}
        WHERE change IS NOT NULL ORDER BY ${orderBy(keys, either)}`),
      );
      const [[firsts]] = await theirs(
        `SELECT (SELECT count(*) FROM ${firstOfEach('a', names)}) + (SELECT count(*) FROM ${firstOfEach('b', names)})`,
      );
      assert.equal(rejects.chunks.length, before.length + after.length - Number(firsts));
    },
  ));

test('pivot, with its repeated cells rejected', () =>
  holds(table, fc.shuffledSubarray(['i', 's', 't'], { maxLength: 2 }), async (changes, rows, groupBy) => {
    const source = await stored('a', rows);
    const cells = ['true', 'false'].map((label) => `arg_min_null(d, n) FILTER (b = ${label})`);
    const pivoted = pivot({ groupBy, nameFrom: 'b', valueFrom: 'd', columns: ['true', 'false'] });
    assert.deepEqual(
      await ours(changes, [[source(), pivoted]], { rejects: [toRows(), sink()] }),
      await theirs(
        `SELECT ${[...groupBy, ...cells]} FROM a WHERE b IS NOT NULL GROUP BY (${groupBy}) HAVING count(*) > 0 ORDER BY min(n)`,
      ),
    );
  }));

test('unpivot', () =>
  holds(table, fc.boolean(), async (changes, rows, keepNulls) => {
    const source = await stored('a', rows);
    const cells = ['i', 'big', 'd'].map(
      (name, turn) => `SELECT n, s, '${name}' AS name, ${name}::DECIMAL(30,3) AS value, ${turn} turn FROM a`,
    );
    assert.deepEqual(
      await ours(changes, [
        [source(), select(['n', 'i', 'big', 's', 'd']), unpivot({ columns: ['i', 'big', 'd'], keepNulls })],
      ]),
      await theirs(
        `SELECT n, s, name, value FROM (${cells.join(' UNION ALL ')}) WHERE ${keepNulls} OR value IS NOT NULL ORDER BY n, turn`,
      ),
    );
  }));

test.run();
