import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import { derivedColumn, select } from 'millrace';
import { parseType, typeName } from 'millrace/kernel';
import { test } from 'uvu';
import { assertOutcomeShares, csv, decimalText, rowsOf, textOf } from '../../support.js';

const column = (values, type, options) =>
  csv(`v,n\n${values.map((value) => `"${value}",1\n`).join('')}`, { types: { v: type }, ...options });
const read = async (values, type, options) => (await rowsOf(column(values, type, options))).map((row) => row.v);

/** The type, then text and the value that it gives, or the error. */
const READINGS = [
  ['boolean', { TRUE: true, no: false, ' 1 ': true, maybe: /not a boolean/ }],
  [
    'int32',
    {
      2147483647: 2147483647,
      '-2147483648': -2147483648,
      '+5': 5,
      '1e3': 1000,
      '3.0': 3,
      '-0': 0,
      2147483648: /outside the range/,
      1.5: /not a whole number/,
      '-': /not a valid/,
      '1-': /not a valid/,
      '0x10': /not a valid/,
    },
  ],
  [
    'int64',
    {
      '9223372036854775807': 2n ** 63n - 1n,
      '-9223372036854775808': -(2n ** 63n),
      '9007199254740993': 2n ** 53n + 1n,
      '9223372036854775808': /outside/,
    },
  ],
  ['uint8', { 255: 255, '-1': /outside the range of uint8, 0 to 255/ }],
  ['uint64', { '18446744073709551615': 2n ** 64n - 1n }],
  [
    'float64',
    {
      0.1: 0.1,
      '-1.5e300': -1.5e300,
      0.30000000000000004: 0.1 + 0.2,
      '-0.0': -0,
      NaN: Number.NaN,
      '1e999': /too large/,
      '1f': /not a valid/,
    },
  ],
  ['float32', { 0.1: Math.fround(0.1), '1e39': /too large/ }],
  [
    'decimal(5,2)',
    {
      999.99: '999.99',
      '.5': '0.50',
      '5.': '5.00',
      '1.500': '1.50',
      '': null,
      1000: /outside/,
      0.125: /more decimals/,
      '1,5': /--locale/,
      '1.2.3': /not a valid/,
    },
  ],
  [
    'decimal(38,10)',
    {
      [`${'9'.repeat(28)}.${'9'.repeat(10)}`]: `${'9'.repeat(28)}.${'9'.repeat(10)}`,
      [`1${'0'.repeat(28)}`]: /38 digits/,
    },
  ],
  ['currency', { '922337203685477.5807': '922337203685477.5807', '922337203685477.5808': /outside/ }],
  ['numeric', { '1.50': '1.50', '3e-9': '0.000000003', '007': '7' }],
  ['string(3)', { 'é水🧭': 'é水🧭', '': '', abcd: /longer than the 3 characters/ }],
  [
    'guid',
    { '{0A1B2C3D-1111-2222-3333-444455556666}': '0a1b2c3d-1111-2222-3333-444455556666', 123: /not a valid guid/ },
  ],
  ['binary(2)', { '0x01fF': Buffer.from([1, 255]), '0x1': /hexadecimal/, '0x010203': /longer than the 2 bytes/ }],
  [
    'date',
    {
      '0001-01-01': '0001-01-01',
      '2024-02-29': '2024-02-29',
      '2024/3/9': '2024-03-09',
      '9 March 2021': '2021-03-09',
      'Mar 9, 2021': '2021-03-09',
      '09-MAR-2021': '2021-03-09',
      20210309: '2021-03-09',
      '2024-01-02 00:00:00': '2024-01-02',
      '2023-02-29': /not a valid date/,
      '1900-02-29': /not a valid/,
      '2024-04-31': /not a valid/,
      '2024-13-01': /not a valid/,
      '0000-01-01': /not a valid/,
      '2024-01-02 10:00': /time of day/,
      '01/02/2024': /never guessed.*--date-format/,
      '13.02.2024': /never guessed/,
      45000: /not a valid/,
    },
  ],
  [
    'time(3)',
    {
      '23:59:59.999': '23:59:59.999',
      '1:05 pm': '13:05:00',
      '12:00 AM': '00:00:00',
      '24:00:00': /not a valid/,
      '10:00:00.0001': /more digits/,
    },
  ],
  [
    'timestamp',
    {
      '9999-12-31 23:59:59.9999999': '9999-12-31 23:59:59.9999999',
      '2024-01-02T03:04Z': '2024-01-02 03:04:00',
      '2024-01-02 03:04:60': /not a valid/,
      '2024-01-02 03:60:00': /not a valid/,
      '2024-01-02 03:04:05+02:00': /timestamptz/,
      '2024-01-02 03:04:05.12345678': /more digits/,
    },
  ],
  [
    'timestamptz',
    {
      '2024-01-01T00:30:00+05:30': '2024-01-01 00:30:00 +05:30',
      '2024-12-31 23:00:00.5 -0800': '2024-12-31 23:00:00.5 -08:00',
      '2024-01-02 03:04:05': '2024-01-02 03:04:05 +00:00',
      '2024-01-02 03:04+15:00': /not a valid/,
      '0001-01-01 00:00+01': /years 1 to 9999/,
    },
  ],
];

for (const [type, cases] of READINGS) {
  test(`reading ${type}`, async () => {
    for (const [text, expected] of Object.entries(cases)) {
      if (expected instanceof RegExp)
        await assert.rejects(read([text], type), { column: 'v', value: text, line: 2, message: expected }, text);
      else assert.deepEqual(await read([text], type), [expected], text);
    }
  });
}

test('a locale or a date format reads other spellings', async () => {
  assert.deepEqual(await read(['1.234,5', '-0,25', '1.234', '12.5', '1,5e2'], 'decimal(9,2)', { locale: 'de-DE' }), [
    '1234.50',
    '-0.25',
    '1234.00',
    '12.50',
    '150.00',
  ]);
  assert.deepEqual(await read(['1 234,5', '1\u202f234'], 'float64', { locale: 'fr-FR' }), [1234.5, 1234]);
  assert.deepEqual(await read(['1,234,567.5', '12,34,567'], 'numeric', { locale: 'en-IN' }), ['1234567.5', '1234567']);
  await assert.rejects(read(['1,5'], 'numeric', { locale: 'en-US' }), /not how the locale en-US writes numbers/);
  assert.deepEqual(await read(['10/13/98', '1/2/2024 3:04:05 PM', '2024-01-02'], 'timestamp', { locale: 'en-US' }), [
    '1998-10-13 00:00:00',
    '2024-01-02 15:04:05',
    '2024-01-02 00:00:00',
  ]);
  assert.deepEqual(await read(['1.2.2024', '9. März 2021'], 'date', { locale: 'de-DE' }), ['2024-02-01', '2021-03-09']);
  await assert.rejects(read(['13/10/98'], 'date', { locale: 'en-US' }), /not a valid date/);
  for (const dateFormat of ['dd/MM/yyyy', 'DD/MM/YYYY', 'dd/mm/yyyy', '%d/%m/%Y']) {
    assert.deepEqual(await read(['01/02/2024', '1/2/2024', '2024-02-01'], 'date', { dateFormat }), [
      '2024-02-01',
      '2024-02-01',
      '2024-02-01',
    ]);
  }
  assert.deepEqual(await read(['2024-01-02'], 'date', { dateFormat: 'yyyy-dd-MM' }), ['2024-02-01']);
  assert.deepEqual(await read(['Tue 020124 0304'], 'timestamp', { dateFormat: 'ddd ddMMyy HHmm' }), [
    '2024-01-02 03:04:00',
  ]);
  assert.throws(() => column([], 'date', { dateFormat: 'dd/QQ' }), /"QQ" means nothing/);
});

test('decimals of any size are read and written digit for digit', () => {
  const units = fc
    .integer({ min: 1, max: 37 })
    .chain((digits) => fc.bigInt(-(10n ** BigInt(digits)), 10n ** BigInt(digits)));
  return fc.assert(
    fc.asyncProperty(fc.array(units, { size: 'large' }), fc.integer({ min: 0, max: 38 }), async (values, scale) => {
      const texts = values.map((value) => decimalText(value, scale));
      assert.deepEqual(await read(texts, `decimal(38,${scale})`), texts);
      assert.equal(
        await textOf(column(texts, 'numeric'), derivedColumn({ v: '-(-v)' }), select(['v'])),
        `${['v', ...texts].join('\n')}\n`,
      );
    }),
  );
});

test('floats read as JavaScript reads them', () =>
  fc.assert(
    fc.asyncProperty(
      fc.array(
        fc.oneof(
          fc.double().map(String),
          fc.tuple(fc.bigInt(1n, 10n ** 17n), fc.nat(17)).map((pair) => decimalText(...pair)),
        ),
      ),
      async (texts) => assert.deepEqual(await read(texts, 'float64'), texts.map(Number)),
    ),
  ));

test('floats are written as JavaScript writes them', () => {
  const short = fc
    .tuple(fc.integer({ min: -1e9, max: 1e9 }), fc.integer({ min: -18, max: 9 }))
    .map(([digits, power]) => Number(`${digits}e${power}`));
  const plain = fc.double({ min: 1e-7, max: 1e16, noNaN: true });
  const halfway = fc.tuple(fc.maxSafeNat(), fc.nat(60)).map(([whole, power]) => whole / 2 ** power);
  const besidePower = fc
    .tuple(fc.constantFrom(2, 10), fc.integer({ min: -21, max: 51 }), fc.integer({ min: -4, max: 4 }))
    .map(([base, power, steps]) => base ** power * (1 + steps * 2 ** -53));
  return fc.assert(
    fc.asyncProperty(
      fc.array(fc.oneof(fc.double(), short, plain, halfway, besidePower), { size: 'large' }),
      async (values) =>
        assert.equal(await textOf(column(values, 'float64'), select(['v'])), `${['v', ...values].join('\n')}\n`),
    ),
  );
});

test('a float is read back from its text, and from that of its neighbours in any spelling', () => {
  const spelt = fc
    .tuple(fc.double({ min: 1e-50, max: 1e50, noNaN: true }), fc.integer({ min: 1, max: 21 }))
    .map(([value, digits]) => value.toPrecision(digits));
  // Halfway between two floats, and one to either side.
  const nearTie = fc
    .tuple(fc.bigInt(2n ** 52n, 2n ** 53n), fc.bigInt(0n, 9n), fc.bigInt(-1n, 1n))
    .map(([whole, shift, off]) => String(((2n * whole + 1n) << shift) + off));
  return fc.assert(
    fc.asyncProperty(fc.array(fc.oneof(spelt, nearTie), { size: 'large' }), async (texts) =>
      assert.deepEqual(await read(texts, 'float64'), texts.map(Number)),
    ),
  );
});

test('a single-precision float is written in the first of 6 to 9 digits that reads back', () => {
  const shortest = (value) =>
    [6, 7, 8, 9].map((digits) => Number(value.toPrecision(digits))).find((short) => Math.fround(short) === value);
  const singles = fc.oneof(
    fc.float({ noNaN: true, noDefaultInfinity: true }),
    fc.float({ min: 2 ** -15, max: 2 ** 21, noNaN: true }),
  );
  return fc.assert(
    fc.asyncProperty(fc.array(singles, { size: 'large' }), async (values) =>
      assert.equal(
        await textOf(column(values, 'float32')),
        `v,n\n${values.map((value) => `${shortest(value + 0)},1\n`).join('')}`,
      ),
    ),
  );
});

test('times are written all at once as they are one at a time', () => {
  const day = fc.date({ min: new Date('0001-01-02Z'), max: new Date('9999-12-30Z'), noInvalidDate: true });
  const digits = fc.stringMatching(/^[01]{0,4}$/);
  const offset = fc.constantFrom('+14:00', '-14:00', '+05:45', '-00:01', '+00:00');
  return fc.assert(
    fc.asyncProperty(day, digits, offset, async (date, more, zone) => {
      const moment = date.toISOString().slice(0, 23) + more;
      for (const [type, text] of [
        ['timestamp', moment],
        ['timestamptz', moment + zone],
        ['time', moment.slice(11)],
      ])
        assert.equal(await textOf(column([text], type)), `v,n\n${await read([text], type)},1\n`);
    }),
  );
});

test('the SIMD loops read what the general path reads', async () => {
  const garbled = (text) =>
    fc
      .tuple(fc.nat(text.length), fc.constantFrom(...'0123456789-+.: T/xZeAg', ''), fc.nat(text.length + 9))
      .map(([at, character, end]) => (text.slice(0, at) + character + text.slice(at + 1)).slice(0, end + 1));
  const samples = {
    timestamp: '2024-02-29 23:59:50.1203',
    'timestamp(3)': '1900-02-28T09:09:09.100',
    'timestamp(2)': '2023-12-31T23:59:59.25Z',
    'timestamp(0)': '2023-12-31T23:59:59+00:00',
    timestamptz: '9999-12-31 13:59:59.5 -10:00',
    'timestamptz(0)': '0001-01-01T13:30:00+13:30',
    time: '23:09:59.5',
    guid: '0A1b2c3d-1111-2222-3333-44445555666f',
    float64: '-0.0012345678901234567e-19',
    float32: '3.4028234663852886e38',
    'decimal(38,10)': '-922337203.6854775807',
    date: '2000-10-30',
    'decimal(9,2)': '-1230.50',
    int64: '9223372036854775800',
    numeric: '-10234567890123.4567890',
    'decimal(2,2)': '-0.01',
    uint8: '249',
    int32: '-2047483640',
    currency: '-902337203685477.5807',
    'decimal(30,12)': '100000000000000000.000000000001',
  };
  const outcome = (text, type) =>
    textOf(csv(`v,n\n${text},1\n`, { types: { v: type } })).catch((error) => {
      assert.equal(error.name, 'BadRowError');
      return error.problem;
    });
  const outcomes = [];
  const cases = fc.oneof(...Object.entries(samples).map(([type, text]) => fc.tuple(garbled(text), fc.constant(type))));
  // A leading space sends a value down the general path.
  await fc.assert(
    fc.asyncProperty(cases, async ([text, type]) => {
      const actual = await outcome(text, type);
      assert.equal(actual, await outcome(` ${text}`, type));
      outcomes.push(actual.startsWith('v,n\n') ? 'parsed' : 'refused');
    }),
    { numRuns: 5000 },
  );
  assertOutcomeShares(outcomes, ['parsed', 'refused'], 0.1);
});

test('type names', () => {
  const names = {
    ' Decimal( 9, 2 )': 'decimal(9,2)',
    decimal: 'numeric',
    DT_I4: 'int32',
    '(DT_NUMERIC,9,2)': 'decimal(9,2)',
    'dt_wstr(50)': 'string(50)',
    DT_DBTIMESTAMP: 'timestamp(3)',
  };
  for (const [given, name] of Object.entries(names)) assert.equal(typeName(parseType(given)), name);
  assert.throws(() => parseType('integer'), /Did you mean "int32"/);
  assert.throws(() => parseType('decimal(39,0)'), /precision of decimal must be from 1 to 38/);
  assert.throws(() => parseType('int32(4)'), /takes no parameters/);
});

test.run();
