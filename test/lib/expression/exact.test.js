// Decimal and 64-bit arithmetic against BigInt, with values on both sides of 2^53.

import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import { derivedColumn } from 'millrace';
import { test } from 'uvu';
import { chunksOf, csv, decimalText, rowsOf } from '../../support.js';

const abs = (units) => (units < 0n ? -units : units);
const ten = (power) => 10n ** BigInt(power);
const BORDERS = [
  0n,
  94_906_266n,
  2n ** 31n,
  2n ** 52n,
  2n ** 53n,
  2n ** 53n / 10n,
  2n ** 53n / 100n,
  2n ** 63n,
  2n ** 64n,
];

/** Whole numbers within limits: small, of any length, or next to a border. */
function between(min, max) {
  const near = fc
    .tuple(fc.constantFrom(...BORDERS), fc.bigInt(-3n, 3n), fc.boolean())
    .map(([border, step, negative]) => (negative ? -border : border) + step);
  const sized = fc.integer({ min: 1, max: 38 }).chain((digits) => fc.bigInt(-ten(digits), ten(digits)));
  return fc
    .oneof(near, sized, fc.bigInt(-2000n, 2000n))
    .map((units) => (units >= min && units <= max ? units : units < 0n ? min : max));
}

function halfUp(dividend, divisor) {
  const quotient = (2n * abs(dividend) + abs(divisor)) / (2n * abs(divisor));
  return dividend < 0n === divisor < 0n ? quotient : -quotient;
}

const floorDivide = (dividend, divisor) => dividend / divisor - (dividend % divisor < 0n ? 1n : 0n);
const table = (pairs) => `a,b\n${pairs.map((pair) => `${pair}\n`).join('')}`;

/** Each formula's values, with NULL where it fails. */
async function results(pairs, types, formulas) {
  const rows = await rowsOf(
    csv(table(pairs), { types }),
    derivedColumn(Object.fromEntries(formulas.map((formula, index) => [`r${index}`, formula])), { onError: 'ignore' }),
  );
  return rows.map((row) => formulas.map((_, index) => row[`r${index}`]));
}

for (const [type, min, max] of [
  ['int64', -(2n ** 63n), 2n ** 63n - 1n],
  ['uint64', 0n, 2n ** 64n - 1n],
  ['int32', -(2n ** 31n), 2n ** 31n - 1n],
]) {
  test(`${type} arithmetic equals BigInt, and overflow is a fault`, () => {
    const fit = (value) => (value < min || value > max ? null : type === 'int32' ? Number(value) : value);
    const OPERATIONS = {
      'a + b': (a, b) => fit(a + b),
      'a - b': (a, b) => fit(a - b),
      'a * b': (a, b) => fit(a * b),
      'a / b': (a, b) => (b ? fit(a / b) : null),
      'a % b': (a, b) => (b ? fit(a % b) : null),
      'a & b': (a, b) => fit(a & b),
      'a | b': (a, b) => fit(a | b),
      'a ^ b': (a, b) => fit(a ^ b),
      '~a': (a) => fit(min ? ~a : max - a),
      'ABS(a)': (a) => fit(abs(a)),
      'SIGN(a)': (a) => Math.sign(Number(a)),
      'a < b': (a, b) => a < b,
      'a == b': (a, b) => a === b,
      '(DT_R8)a': (a) => Number(a),
      '(DT_WSTR,20)a': (a) => String(a),
      'HEX(a)': (a) =>
        BigInt.asUintN(Number(type.slice(-2)), a)
          .toString(16)
          .toUpperCase(),
    };
    return fc.assert(
      fc.asyncProperty(fc.array(fc.tuple(between(min, max), between(min, max)), { size: 'large' }), async (pairs) =>
        assert.deepEqual(
          await results(pairs, { a: type, b: type }, Object.keys(OPERATIONS)),
          pairs.map((pair) => Object.values(OPERATIONS).map((operation) => operation(...pair))),
        ),
      ),
    );
  });
}

const decimalType = fc
  .integer({ min: 1, max: 38 })
  .chain((precision) => fc.tuple(fc.constant(precision), fc.nat(Math.min(precision, 19))));
const decimalCase = fc.tuple(decimalType, decimalType).chain((types) => {
  const [a, b] = types.map(([precision]) => between(1n - ten(precision), ten(precision) - 1n));
  return fc.tuple(fc.constant(types), fc.array(fc.tuple(a, b), { size: 'large' }));
});
const fitting = (units, scale) => (abs(units) < ten(38) ? decimalText(units, scale) : null);

test('decimal arithmetic equals BigInt', () =>
  fc.assert(
    fc.asyncProperty(decimalCase, async ([[[p, s], [q, t]], pairs]) => {
      const types = { a: `decimal(${p},${s})`, b: `decimal(${q},${t})` };
      const [{ schema }] = await chunksOf(csv('a,b\n', { types }), derivedColumn({ quotient: 'a / b' }));
      const { scale: quotientScale } = schema.field('quotient').type;
      const scale = Math.max(s, t);
      const kept = Math.min(s, 1);
      const OPERATIONS = {
        'a + b': (a, b) => fitting(a * ten(scale - s) + b * ten(scale - t), scale),
        'a - b': (a, b) => fitting(a * ten(scale - s) - b * ten(scale - t), scale),
        'a * b': (a, b) => fitting(a * b, s + t),
        'a / b': (a, b) => (b ? fitting(halfUp(a * ten(t + quotientScale), b * ten(s)), quotientScale) : null),
        'a <= b': (a, b) => a * ten(t) <= b * ten(s),
        'a != b': (a, b) => a * ten(t) !== b * ten(s),
        'ROUND(a, 1)': (a) => fitting(halfUp(a, ten(s - kept)) * ten(s - kept), s),
        'FLOOR(a)': (a) => fitting(floorDivide(a, ten(s)) * ten(s), s),
        'CEILING(a)': (a) => fitting(-floorDivide(-a, ten(s)) * ten(s), s),
        '(DT_NUMERIC,38,2)a': (a) => fitting((a * 100n) / ten(s), 2),
        '(DT_R8)a': (a) => Number(decimalText(a, s)),
      };
      assert.deepEqual(
        await results(
          pairs.map(([a, b]) => [decimalText(a, s), decimalText(b, t)]),
          types,
          Object.keys(OPERATIONS),
        ),
        pairs.map((pair) => Object.values(OPERATIONS).map((operation) => operation(...pair))),
      );
    }),
  ));

test('undeclared numbers each keep their own scale, and a quotient is right to its last digit', () => {
  const number = fc.tuple(between(-ten(18), ten(18)), fc.nat(8));
  return fc.assert(
    fc.asyncProperty(fc.array(fc.tuple(number, number), { size: 'large' }), async (pairs) => {
      const found = await results(
        pairs.map((pair) => pair.map((value) => decimalText(...value))),
        {},
        ['a - b', 'a * b', 'a - 0 < b', 'a / b'],
      );
      for (const [index, [[a, s], [b, t]]] of pairs.entries()) {
        const scale = Math.max(s, t);
        const [difference, product, less, quotient] = found[index];
        assert.deepEqual(
          [difference, product, less],
          [
            decimalText(a * ten(scale - s) - b * ten(scale - t), scale),
            decimalText(a * b, s + t),
            a * ten(t) < b * ten(s),
          ],
        );
        if (b === 0n) assert.equal(quotient, null);
        else {
          const decimals = quotient.split('.')[1]?.length ?? 0;
          assert.equal(quotient, decimalText(halfUp(a * ten(t + decimals), b * ten(s)), decimals));
          assert.ok(
            Math.abs(Number(quotient) - (Number(a) / Number(b)) * 10 ** (t - s)) <= Math.abs(Number(quotient)) * 1e-11,
          );
        }
      }
    }),
  );
});

test('a float is cast as the decimal that it is written as', () => {
  const short = fc.tuple(fc.bigInt(-ten(13), ten(13)), fc.nat(7));
  return fc.assert(
    fc.asyncProperty(
      fc.array(fc.oneof(short, fc.tuple(fc.bigInt(-5000n, 5000n), fc.nat(3))), { size: 'large' }),
      async (numbers) => {
        const halfEven = (units, divisor) => {
          const rounded = halfUp(units, divisor);
          return 2n * abs(units % divisor) === divisor && rounded % 2n ? units / divisor : rounded;
        };
        assert.deepEqual(
          await results(
            numbers.map((value) => [decimalText(...value), 0]),
            { a: 'float64' },
            ['(DT_NUMERIC,20,2)a', '(DT_I8)a', '(DT_CY)a'],
          ),
          numbers.map(([units, scale]) => [
            decimalText((units * 100n) / ten(scale), 2),
            halfEven(units, ten(scale)),
            decimalText(halfEven(units * 10_000n, ten(scale)), 4),
          ]),
        );
      },
    ),
  );
});

test.run();
