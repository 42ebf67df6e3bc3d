import assert from 'node:assert/strict';
import { derivedColumn, filter } from 'millrace';
import { test } from 'uvu';
import { chunksOf, csv, lines, rowsOf, textOf } from '../../support.js';

const TYPES = {
  i: 'int32',
  l: 'int64',
  d: 'decimal(9,2)',
  f: 'float64',
  s: 'string',
  b: 'boolean',
  day: 'date',
  none: 'int32',
};
const ROW = 'i,l,d,f,s,b,day,none,u,t,my col\n7,9007199254740993,19.99,0.5, Crème 🧭 ,true,2024-02-29,,12.50,007,x\n';
const evaluate = async (formula) =>
  (await rowsOf(csv(ROW, { types: TYPES }), derivedColumn({ result: formula })))[0].result;

const VALUES = {
  'i / 2': 3,
  '-i % 4': -3,
  'l + 1': 9007199254740994n,
  'i * d * (1 - 0.15)': '118.9405',
  'l * d': '180053913102272450.07',
  'd / 3': '6.663333',
  'd * f': 9.995,
  'u * 2': '25.00',
  'u / 5': '2.5',
  '1 / u': '0.08',
  't / 3': '2.33333333333333',
  't % 4': 3n,
  'u + t': '19.50',
  'u + "!"': '12.50!',
  '[my col] + [MY COL]': 'xx',
  'u > t': true,
  'u == 12.5 && t == "007" && t == 7': true,
  'l > 9007199254740992L': true,
  'd < 20 == b': true,
  'day == "2024-02-29" && day < "2024-02-29 00:00:01"': true,
  'none + 1': null,
  'none > 1 || b': true,
  'none > 1 && b': null,
  'none > 1 ? 1 : 2': null,
  'i > 5 ? d : 0': '19.99',
  'i == 7 ? 0 : 1 / (i - 7)': 0,
  'i != 7 && 1 / (i - 7) > 0': false,
  'ISNULL(none) && !ISNULL(s)': true,
  'UPPER(s) + lower(s)': ' CRÈME 🧭  crème 🧭 ',
  'UPPER("straße") + LOWER("İ")': 'STRAßEi',
  'LEN(TRIM(s))': 7,
  'SUBSTRING(s, 4, 5)': 'ème 🧭',
  'SUBSTRING(s, t, t)': ' 🧭 ',
  '"é" > "z" && "ab" < "abc" && "0123456789abcdefX" != "0123456789abcdefY"': true,
};
for (const [formula, expected] of Object.entries(VALUES)) {
  test(formula, async () => assert.equal(await evaluate(formula), expected));
}

test('results have the types that the rules give', async () => {
  const [{ schema }] = await chunksOf(
    csv(ROW, { types: TYPES }),
    derivedColumn({ a: 'i * d', c: 'd + 1', e: 'i + l', g: 'u * 1', h: 'b ? u : t' }),
  );
  assert.match(String(schema), /a decimal\(20,2\), c decimal\(10,2\), e int64, g numeric, h undeclared$/);
});

test('a row that fails names its column and values', async () => {
  await assert.rejects(
    evaluate('i * 2147483647'),
    /line 2, column "result", value "7, 2147483647": in "i \* 2147483647", the result overflows int32/,
  );
  await assert.rejects(evaluate('1 + [my col]'), /line 2, column "my col", value "x": not a number/);
  await assert.rejects(evaluate('u % 2'), /column "u", value "12.50": not a whole number/);
  await assert.rejects(evaluate('d / (i - 7)'), /the divisor is zero/);
});

test('types are checked before any row moves', async () => {
  const check = (formula) => textOf(csv(`${ROW.split('\n')[0]}\n`, { types: TYPES }), filter(formula));
  await assert.rejects(
    check('s * 2 > 1'),
    /The operator \* needs a number, but this is of type string.*\n {2}s \* 2 > 1\n {2}\^$/,
  );
  await assert.rejects(check('i + 1'), /A condition needs a boolean/);
  await assert.rejects(check('s == i'), /Cannot compare string and int32/);
  await assert.rejects(check('i / 0 > 1'), /the divisor is zero/);
  await assert.rejects(check('day > "soon"'), /Value "soon": not a valid/);
  await assert.rejects(check('b && dya > 1'), /input, line 1: there is no column "dya"/);
});

test('the first 1,000 rows decide whether undeclared text adds or joins, whatever the buffers', async () => {
  for (const bufferRows of [1, 300, 5000]) {
    const sums = (row) => rowsOf(csv(lines('a,b', 1200, row), { bufferRows }), derivedColumn({ c: 'a + b' }));
    assert.equal((await sums((n) => `${n},${n === 1200 ? 0.5 : 1}`)).at(-1).c, '1200.5');
    assert.equal((await sums((n) => `${n > 1000 ? n : 'x'},1`)).at(-1).c, '12001');
    await assert.rejects(
      sums((n) => `${n === 3 ? 'n/a' : n},1`),
      { line: 4, column: 'a', value: 'n/a' },
    );
  }
});

test('dates in another spelling are never compared as text', async () => {
  const text = 'a,b\n10/13/98,2/3/99\n';
  for (const condition of ['a < b', 'a > "1998-01-01"', 'a == "1998-10-13"']) {
    await assert.rejects(textOf(csv(text), filter(condition)), /never guessed/);
    assert.equal(await textOf(csv(text, { locale: 'en-US' }), filter(condition)), text);
  }
  assert.equal(await textOf(csv(text), filter('a == "10/13/98"')), text);
});

test.run();
