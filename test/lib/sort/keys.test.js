import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import { allRows, columnFrom, dataType, encodeKeys, groupKeys, KeyOrder, parseType, scratch } from 'millrace/kernel';
import { test } from 'uvu';
import { decimalText } from '../../support.js';

function keysFor(type, values, descending) {
  const rows = allRows(values.length);
  const column = columnFrom(
    typeof type === 'string' ? parseType(type) : type,
    values.length,
    rows,
    values,
    assert.fail,
  );
  return { rows, keys: encodeKeys([column], rows, values.length, [{ descending }]) };
}

/** Sorts and groups the values by their keys, and by `compare`. */
function check(type, values, compare, descending) {
  const full = (a, b) =>
    (a === null || b === null ? (a !== null) - (b !== null) : compare(a, b)) * (descending ? -1 : 1);
  const expected = [...values.keys()].sort((a, b) => full(values[a], values[b]));
  const opens = expected.map((row, place) => +(place === 0 || full(values[row], values[expected[place - 1]]) !== 0));
  scratch.scope(() => {
    const { rows, keys } = keysFor(type, values, descending);
    const sorted = new KeyOrder().sort(keys, rows);
    assert.deepEqual([...sorted.rows], expected);
    assert.deepEqual([...sorted.opens().subarray(0, rows.length)], opens);
    const firsts = expected.filter((_, place) => opens[place]).sort((a, b) => a - b);
    assert.deepEqual([...groupKeys(keys, rows).firsts], firsts);
  });
}

const listOf = (value) => fc.array(fc.option(value, { freq: 20 }), { maxLength: 400, size: 'max' });
const sign = (difference) => (difference > 0) - (difference < 0);
const byBytes = (a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b));

test('exact numbers are in order by value, whatever their scale', () => {
  const units = fc.oneof(
    fc.bigInt(-120n, 120n),
    fc.bigInt(1n - 10n ** 38n, 10n ** 38n - 1n),
    fc.nat(37).map((power) => 10n ** BigInt(power)),
  );
  const number = fc.tuple(units, fc.oneof(fc.nat(3), fc.nat(37))).map(([value, scale]) => decimalText(value, scale));
  const exact = (text) => BigInt(text.replace('.', '')) * 10n ** BigInt(40 - (text.split('.')[1]?.length ?? 0));
  fc.assert(
    fc.property(listOf(number), fc.boolean(), (values, down) =>
      check('numeric', values, (a, b) => sign(exact(a) - exact(b)), down),
    ),
  );
});

test('floats are in order, with one zero and NaN last', () => {
  const compare = (a, b) =>
    Number.isNaN(a) || Number.isNaN(b) ? Number.isNaN(a) - Number.isNaN(b) : (a > b) - (a < b);
  fc.assert(fc.property(listOf(fc.double()), fc.boolean(), (values, down) => check('float64', values, compare, down)));
});

test('text is in the order of its code points, however long a beginning it shares', () => {
  const text = fc.tuple(
    fc.constantFrom(0, 7, 8, 16, 90),
    fc.string({ unit: fc.constantFrom('\0', '\x01', 'a', 'é', '\uffff', '😀', '\u{10ffff}'), maxLength: 5 }),
  );
  const values = listOf(text.map(([length, end]) => 'x'.repeat(length) + end));
  fc.assert(fc.property(values, fc.boolean(), (texts, down) => check(dataType('string'), texts, byBytes, down)));
});

test('binary values are in the order of their bytes', () => {
  const bytes = fc.array(fc.constantFrom(0, 1, 254, 255), { maxLength: 4 }).map((list) => Buffer.from(list));
  fc.assert(fc.property(listOf(bytes), fc.boolean(), (values, down) => check('binary', values, byBytes, down)));
});

test('two runs that are each in order are merged', () => {
  const run = fc.array(fc.nat(30)).map((values) => values.sort((a, b) => a - b));
  fc.assert(fc.property(run, run, (first, second) => check('int32', [...first, ...second], (a, b) => a - b, false)));
});

test.run();
