import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import { aggregate, csvSource, discard, runFlow } from 'millrace';
import { test } from 'uvu';
import { csv, decimalText, folder, lines, rowsOf, textOf, withSettings } from '../../../support.js';

const maybe = (arbitrary) => fc.option(arbitrary, { freq: 3 });
const units = fc.oneof(
  fc.bigInt(-999n, 999n),
  fc.bigInt(-(2n ** 53n), 2n ** 53n),
  fc.bigInt(-(10n ** 22n), 10n ** 22n),
);
const word = fc.string({ unit: fc.constantFrom('a', 'b', 'é'), minLength: 1, maxLength: 40, size: 'max' });
const row = fc.record({
  id: fc.constantFrom(null, 1n, 2n, 3n, 2n ** 62n, 2n ** 62n + 1n),
  name: fc.constantFrom(null, 'x', 'x'.repeat(17), `${'x'.repeat(40)}y`),
  number: maybe(fc.tuple(units, fc.nat(6))),
  text: maybe(word),
  big: maybe(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n)),
});

const least = (values, sign) => values.reduce((a, b) => (a === null || (sign < 0 ? b < a : b > a) ? b : a), null);

function expected(rows) {
  const groups = new Map();
  for (const each of rows)
    groups.set(`${each.id},${each.name}`, [...(groups.get(`${each.id},${each.name}`) ?? []), each]);
  return [...groups.values()].map((members) => {
    const [numbers, texts, bigs] = ['number', 'text', 'big'].map((name) =>
      members.map((member) => member[name]).filter((value) => value !== null),
    );
    const scale = Math.max(...numbers.map(([, own]) => own));
    const total = numbers.reduce((sum, [value, own]) => sum + value * 10n ** BigInt(scale - own), 0n);
    return {
      id: members[0].id,
      name: members[0].name,
      n: BigInt(members.length),
      total: numbers.length > 0 ? decimalText(total, scale) : null,
      first: least(texts, -1),
      last: least(texts, 1),
      most: least(bigs, 1),
      kinds: BigInt(new Set(texts).size),
    };
  });
}

test('an aggregate is the same whether its table lasts, fills up on the way, or never begins', async () => {
  const columns = {
    n: 'count()',
    total: 'sum(number)',
    first: 'min(text)',
    last: 'max(text)',
    most: 'max(big)',
    kinds: 'count(distinct text)',
  };
  const types = { id: 'int64', text: 'string', big: 'int64' };
  const memories = fc.oneof(fc.nat(20_000), fc.constant(1 << 28));
  const inputs = fc.array(row, { maxLength: 80, size: 'max' });
  await fc.assert(
    fc.asyncProperty(inputs, fc.integer({ min: 1, max: 9 }), memories, async (rows, bufferRows, memory) => {
      const text = lines('line,id,name,number,text,big', rows.length, (line) => {
        const { id, name, number, text, big } = rows[line - 1];
        return [line, id, name, number && decimalText(...number), text, big].join();
      });
      const found = await withSettings({ bufferRows, memory, threads: 1 }, () =>
        rowsOf(csv(text, { types }), aggregate({ groupBy: ['id', 'name'], columns })),
      );
      assert.deepEqual(found, expected(rows));
    }),
  );
});

const MANY = lines('k,v', 90_000, (line) => `${(line * 7919) % 30_000},${line}`);
const MEASURES = { groupBy: 'k', columns: { total: 'sum(v)', last: 'max(v)', kinds: 'count(distinct v)' } };

test('many groups spill only past the budget, with the same result', async () => {
  const answer = lines(
    'k,total,last,kinds',
    30_000,
    (line) => `${(line * 7919) % 30_000},${3 * line + 90_000},${line + 60_000},3`,
  );
  for (const memory of [1 << 21, 1 << 23, 1 << 28]) {
    await withSettings({ memory, bufferRows: 2000 }, async () => {
      assert.equal(await textOf(csv(MANY), aggregate(MEASURES)), answer);
      const { components } = await runFlow([[csv(MANY), aggregate(MEASURES), discard()]]);
      assert.equal(components.find(({ kind }) => kind === 'aggregate').counts.spilledBytes > 0, memory < 1 << 28);
    });
  }
});

test('200 aggregates at once each keep their own groups', async () => {
  const run = (flow) =>
    textOf(
      csv(lines('k,v', 6, (line) => `${line % 2},${flow}`)),
      aggregate({ groupBy: 'k', columns: { v: 'sum(v)' } }),
    );
  for (let turn = 0; turn < 2; turn++) {
    const results = await withSettings({ bufferRows: 2 }, () =>
      Promise.all(Array.from({ length: 200 }, (_, flow) => run(flow))),
    );
    for (const [flow, text] of results.entries()) assert.equal(text, `k,v\n1,${3 * flow}\n0,${3 * flow}\n`);
  }
});

test('a sum that is too large names the file and line of the first such group', async () => {
  const nines = '9'.repeat(38);
  const path = folder({
    '1.csv': 'k,v\na,1\n',
    '2.csv': `k,v\na,1\nz,${nines}\nb,${nines}\n`,
    '3.csv': 'k,v\nb,1\nz,1\n',
  });
  await assert.rejects(
    textOf(csvSource(path('*.csv')), aggregate({ groupBy: 'k', columns: { total: 'sum(v)' } })),
    /2\.csv, line 3: the aggregate "total"/,
  );
});

test.run();
