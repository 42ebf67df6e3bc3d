import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import * as fc from 'fast-check';
import { dataConversion, derivedColumn, evaluate, filter, fromRows, MillraceError, schema } from 'millrace';
import { FUNCTION_GROUPS } from 'millrace/kernel';
import { test } from 'uvu';
import { page } from '../../../docs/generate-functions.js';
import { assertOutcomeShares, csv, folder, lines, millrace, projectPath, rowsOf, textOf } from '../../support.js';

const GUID = '(DT_GUID)"0A1B2C3D-1111-2222-3333-444455556666"';

/** What SSIS leaves open, or the shared cases leave out: an expression, and its text or its error. */
const CHOICES = [
  ['-7 / 2', '-3'],
  ['-7 % 2', '-1'],
  ['~170', '-171'],
  ['(DT_NUMERIC,18,2)1234.57f', '1234.57'],
  ['ROUND(1.005L, 2) == 1.01L && ROUND(1.255L, 2) == 1.26L', 'true'],
  ['ISNULL((DT_I4)"") && ISNULL((DT_R8)LEFT("a", 0)) && ISNULL((DT_DBTIMESTAMP)"")', 'true'],
  ['(DT_NUMERIC,18,2)2 / (DT_NUMERIC,18,2)3 * (1 - (DT_NUMERIC,18,2)1 / (DT_NUMERIC,18,2)2)', '0.333333333333333333'],
  ['ROUND((numeric)1000 / 3 * ((numeric)1000 / 7) * (1 + (numeric)3 / 7), 4)', '68027.2109'],
  ['YEAR("2024-12-31T23:00:00-05:00")', '2024'],
  ['(DT_DBDATE)"2024-01-01T23:00:00-05:00"', '2024-01-02'],
  ['(DT_DBTIME)"2024-01-01 23:00:00"', '23:00:00'],
  ['REPLACENULL(NULL(DT_DBDATE), "9999-12-31 23:59:59")', /time of day/],
  ['FORMATDATE("2024-03-09 14:05:06", "%M:%S %I") + FORMATDATE("2024-03-09 14:05:06", " mm:ss")', '05:06 02 05:06'],
  ['FORMATDATE("2024-03-09 14:05:06", "HH dd/mm/yyyy \'Mo\'")', '14 09/03/2024 Mo'],
  ['DATEPART(dd, GETDATE())', /double quotes: "dd"/],
  ['1.0 / 3', '0.333333'],
  ['2.0 / 3', '0.666667'],
  ['(DT_CY)1.2345 * (DT_CY)1.5', '1.8518'],
  ['(DT_CY)2 / (DT_CY)3', '0.6667'],
  ['"a" < "B"', 'false'],
  ['ROUND(-2.5, 0)', '-3.0'],
  ['ROUND(9.96, 1)', '10.00'],
  ['ROUND(2.345L, 1) + CEILING(-0.5L)', '2.3'],
  ['ROUND((numeric)"12.3456", 2)', '12.35'],
  ['ABS(-1.5f)', '1.5'],
  ['LN(0)', /undefined/],
  ['POWER(2, 0.5) == SQRT(2) && EXP(0) == 1', 'true'],
  ['EXP(1000)', /beyond float64/],
  ['(DT_I4)3.57', '4'],
  ['(DT_I4)2.5 + (DT_I4)3.5L', '6'],
  ['(DT_I4)"3.5"', /not a whole number/],
  ['(DT_NUMERIC,6,2)12.349', '12.34'],
  ['(DT_NUMERIC,6,2)"-0.005"', '0.00'],
  ['(DT_NUMERIC,6,2)19.99L', '19.99'],
  ['(DT_NUMERIC,3,2)10', /outside the range/],
  ['(DT_R4)1e300', /too large/],
  ['(DT_R4)0.1', '0.1'],
  ['(DT_UI1)TRUE', '255'],
  ['(DT_WSTR,5)TRUE + (DT_WSTR,5)(DT_BOOL)0', 'TrueFalse'],
  ['(DT_WSTR,2)123', /longer than/],
  ['(DT_WSTR,2)"abc"', /longer than/],
  ['(DT_STR,1,1252)"水"', '水'],
  ['(int64)"12" + (decimal(5,1))0.25', '12.2'],
  [`(DT_WSTR,38)${GUID}`, '{0A1B2C3D-1111-2222-3333-444455556666}'],
  [`(DT_BYTES,16)${GUID}`, '0x3D2C1B0A111122223333444455556666'],
  [`(DT_GUID)(DT_BYTES,16)${GUID} == "0a1b2c3d-1111-2222-3333-444455556666"`, 'true'],
  ['(DT_GUID)(DT_BYTES,1)"01"', /16 bytes/],
  ['(DT_WSTR,8)(DT_BYTES,4)258', '02010000'],
  ['(DT_I4)(DT_BYTES,4)(-2)', '-2'],
  ['(DT_WSTR,9)(DT_NTEXT)(DT_IMAGE)"é"', 'é'],
  ['(DT_I8)(DT_FILETIME)"1970-01-01"', '116444736000000000'],
  ['(DT_FILETIME)116444736000000000L', '1970-01-01 00:00:00'],
  ['(DT_R8)(DT_DATE)"1899-12-29 06:00"', '-1.25'],
  ['(DT_DBDATE)45000', '2023-03-15'],
  ['(DT_DBDATE)20240101', /years 1 to 9999/],
  ['(DT_DBDATE)"2021-03-09 10:00"', '2021-03-09'],
  ['(DT_DBTIME)(DT_DBTIMESTAMP)"2021-03-09 10:00:00.5"', '10:00:00'],
  ['(DT_DBTIMESTAMP)"2021-03-09 10:00:00.1234"', /more digits/],
  ['(DT_DBTIMESTAMP)"0001-01-01"', '0001-01-01 00:00:00'],
  ['(DT_DBDATE)"3/9/2021"', /never guessed/],
  ['(DT_WSTR,40)(DT_DBTIMESTAMPOFFSET,7)"2021-03-09T23:00:00.1234567-05:00"', '2021-03-09 23:00:00.1234567 -05:00'],
  ['(DT_DBTIMESTAMP2,0)(DT_DBTIMESTAMPOFFSET,0)"2021-03-09 23:00 -05:00"', '2021-03-10 04:00:00'],
  ['DAY((DT_DBTIMESTAMPOFFSET,0)"2021-03-09 23:00 -05:00")', '9'],
  ['DATEADD("m", 1, (DT_DBTIMESTAMPOFFSET,0)"2021-01-31 23:00 -05:00")', '2021-02-28 23:00:00 -05:00'],
  ['DATEADD("hh", 3, (DT_DBTIME)"23:00:00")', '02:00:00'],
  ['DATEADD("yy", 8000, "2021-01-01")', /years 1 to 9999/],
  ['DATEDIFF("ms", "2000-01-01", "2021-01-01")', /overflows/],
  ['YEAR((DT_DBTIME)"10:00:00")', /has no year/],
  ['FINDSTRING("aaaa", "aa", 2)', '3'],
  ['FINDSTRING("é水x", "x", 1) + FINDSTRING("a", "", 1)', '3'],
  ['REPLACE("a.b.", ".", "--") + REPLACE("Ab", "a", "x") + REPLACE("c", "", "x")', 'a--b--Abc'],
  ['TOKEN("a、、b é", "、 ", 2) + TOKEN("a", ",", 2) + "!"', 'b!'],
  ['TOKENCOUNT(",a,,b,", ",")', '2'],
  ['REVERSE("a🧭é") + RIGHT("a🧭é", 2) + LEFT("🧭a", 1)', 'é🧭a🧭é🧭'],
  ['CODEPOINT("🧭")', '55358'],
  ['HEX(-1) + HEX((DT_I1)(-2)) + HEX(0)', 'FFFFFFFFFE0'],
  ['REPLICATE("ab", 3)', 'ababab'],
  ['REPLICATE("ab", 2000000000)', /longer than 64 MB/],
  ['REPLACENULL(NULL(DT_WSTR,2), "unknown")', 'unknown'],
  ['REPLACENULL(NULL(DT_I4), "7") + 1', '8'],
  ['REPLACENULL(NULL(DT_WSTR,2), 123)', '123'],
  ['REPLACENULL(NULL(DT_DBDATE), "1900-01-01")', '1900-01-01'],
  ['COALESCE(NULL(DT_I4), NULL(DT_I8), 2.5, 1)', '2.5'],
  ['REGEXMATCH("AB-12", "(?i)^[a-z]+\\\\-\\\\d+$")', 'true'],
  ['REGEXREPLACE("Smith, Anna", "(\\\\w+), (\\\\w+)", "$2 $1")', 'Anna Smith'],
  ['REGEXMATCH("a", "(")', /Invalid regular expression/],
  ['PARSEDATE("09.03.21", "dd.MM.yy")', '2021-03-09'],
  ['PARSEDATE("1405", "HHmm")', '14:05:00'],
  [
    'FORMATDATE((DT_DBTIMESTAMPOFFSET,3)"2021-03-09 14:05:06.5 -03:30", "yy-M-d \'at\' h tt ss.ff zzz")',
    '21-3-9 at 2 PM 06.50 -03:30',
  ],
  ['NULL(DT_GUID) < NULL(DT_GUID)', /Values of type guid have no order/],
  ['HASH("é", NULL(DT_I4), 1.50, "")', createHash('sha256').update('2:é-1:4:1.500:').digest('hex')],
];
for (const [expression, expected] of CHOICES) {
  test(expression, () => {
    if (expected instanceof RegExp) assert.throws(() => evaluate(expression), expected);
    else assert.equal(evaluate(expression).text, expected);
  });
}

test('SSIS has 39 functions, and the docs list them all', () => {
  assert.equal(Object.values(FUNCTION_GROUPS).flat().length - FUNCTION_GROUPS['Beyond SSIS'].length, 39);
  assert.equal(readFileSync(projectPath('docs/functions.md'), 'utf8'), page, 'Run: npm run docs');
});

test('string functions equal their JavaScript models', () => {
  const word = (maxLength) =>
    fc.array(fc.constantFrom(...'aaAb, é水🧭'), { maxLength, size: 'max' }).map((parts) => parts.join(''));
  const tokens = (text, marks) =>
    [...text]
      .map((character) => (marks.includes(character) ? '\n' : character))
      .join('')
      .split('\n')
      .filter(Boolean);
  const MODELS = {
    'REPLACE(a, b, c)': ({ a, b, c }) => (b ? a.replaceAll(b, c) : a),
    'FINDSTRING(a, b, n)': ({ a, b, n }) =>
      b && a.split(b).length > n ? [...a.split(b).slice(0, n).join(b)].length + 1 : 0,
    'TOKEN(a, b, n)': ({ a, b, n }) => tokens(a, b)[n - 1] ?? '',
    'TOKENCOUNT(a, b)': ({ a, b }) => tokens(a, b).length,
    'SUBSTRING(a, n, LEN(c))': ({ a, c, n }) => [...a].slice(n - 1, n - 1 + [...c].length).join(''),
    'RIGHT(a, n) + REVERSE(c)': ({ a, c, n }) => [...a].slice(-n).join('') + [...c].reverse().join(''),
    'UPPER(a) + LOWER(c)': ({ a, c }) => a.toUpperCase() + c.toLowerCase(),
    'REPLICATE(c, n)': ({ c, n }) => c.repeat(n),
    'a + b < a + c': ({ b, c }) => Buffer.compare(Buffer.from(b), Buffer.from(c)) < 0,
  };
  const shape = schema({ a: 'string', b: 'string', c: 'string', n: 'int32' });
  return fc.assert(
    fc.asyncProperty(
      fc.array(fc.record({ a: word(50), b: word(3), c: word(20), n: fc.integer({ min: 1, max: 5 }) }), {
        size: 'large',
      }),
      async (rows) => {
        const found = await rowsOf(
          rows,
          fromRows(shape),
          derivedColumn(Object.fromEntries(Object.keys(MODELS).map((formula, index) => [`r${index}`, formula]))),
        );
        assert.deepEqual(
          found.map((row) => Object.values(row).slice(4)),
          rows.map((row) => Object.values(MODELS).map((model) => model(row))),
        );
      },
    ),
  );
});

test('a result is right even if the memory grows while it is worked out', () => {
  const input = lines('a', 60_000, (n) => `one ${n} three`);
  const steps = [
    '--derive',
    'b=REPLICATE(a, 9)',
    '--derive',
    'c=TOKEN(a, " ", 2) + TOKEN(a, " " + " ", 3)',
    '--select',
    'c',
  ];
  assert.ok(
    millrace(['load', folder({ 'in.csv': input })('in.csv'), '-', ...steps]).stdout ===
      lines('c', 60_000, (n) => `${n}three`),
  );
});

test('functions read undeclared columns as they need them', async () => {
  const columns = {
    a: 'YEAR(day)',
    b: '(DT_I4)price',
    c: 'REPLACENULL(none, 0) + 1',
    d: 'COALESCE(none, code)',
    e: '(DT_DBDATE)day',
    f: 'ROUND(price, 1)',
    g: 'LEFT(code, 2)',
    h: 'ROWHASH() == HASH(day, price, none, code, a, b, c, d, e, f, g)',
  };
  const [row] = await rowsOf(
    csv('day;price;none;code\n9.3.2021 10:00;12,55;;007\n', { locale: 'de-DE' }),
    derivedColumn(columns),
  );
  assert.deepEqual(Object.values(row).slice(4), [2021, 13, '1', '007', '2021-03-09', '12.6', '00', true]);
  assert.equal(evaluate('FORMATDATE("2021-03-09", "dddd, d. MMMM")', { locale: 'de-DE' }).value, 'Dienstag, 9. März');
});

test("text keeps its source's spelling through functions, columns and casts", async () => {
  const german = (options) => csv('a;b\n1.234;1,5\n', { locale: 'de-DE', ...options });
  for (const text of ['a', 'TRIM(a)', 'REPLACENULL(a, "0")', '(DT_WSTR,9)a', '(b > 1 ? a : "0")', '("" + a)']) {
    for (const types of [{}, { a: 'string' }]) {
      const [row] = await rowsOf(
        german({ types }),
        derivedColumn({ n: `(DT_I4)${text}`, text }),
        dataConversion({ text: 'int32' }),
      );
      assert.deepEqual([row.n, row.text], [1234, 1234], text);
    }
  }
  assert.equal(evaluate('(DT_R8)(DT_WSTR,9)1.234', { locale: 'de-DE' }).value, 1.234);
  assert.notEqual(evaluate('FORMATDATE("2024-03-09", "MMM")', { locale: 'fi-FI' }).value, '3');
});

test('undeclared dates and numbers are never ordered or added as text', async () => {
  const holds = async (text, condition, options) => (await rowsOf(csv(text, options), filter(condition))).length === 1;
  assert.ok(
    await holds('a,b\n10/13/98,\n', 'a < "1/1/2016" && a > "1998/09/01" && (DT_DBDATE)a < "2/1/2016"', {
      locale: 'en-US',
    }),
  );
  await assert.rejects(holds('a,b\n10/13/98,\n', 'a < "1/1/2016"'), /never guessed/);
  assert.ok(
    await holds('a,b\n31122023,01012024\n', 'a < b && a == "2023-12-31" && a < "01012024"', { dateFormat: 'ddMMyyyy' }),
  );
  assert.ok(
    await holds(
      lines('n,a,b', 1001, (n) => (n > 1000 ? '0,9,10' : '0,,')),
      'a < b && a + b == 19',
    ),
  );
});

test('a cast that cuts follows onTruncation', async () => {
  const cut = (options) =>
    textOf(csv('a\nabcdef\n'), derivedColumn({ a: '(DT_WSTR,3)a', b: '(DT_WSTR,1)"xy"' }, options));
  await assert.rejects(cut(), { line: 2, column: 'a', value: 'abcdef' });
  assert.equal(await cut({ onTruncation: 'ignore' }), 'a,b\nabc,x\n');
});

test('variables and parameters', async () => {
  const variables = {
    'User::rate': 0.2,
    '$Package::p': 'x',
    n: 0,
    'A::twice': 1,
    'B::twice': 2,
    big: 2n ** 62n,
    day: { type: 'DT_DBDATE', value: '2024-01-31' },
    at: new Date(0),
    none: null,
  };
  const value = (expression) => evaluate(expression, { variables }).text;
  assert.deepEqual(
    [
      '19.99 * @rate',
      '@[$Package::p] + @p',
      '@[User::n] + @[B::twice]',
      '@big + 1',
      'DATEADD("m", 1, @day)',
      '@at',
      '@none + 1',
    ].map(value),
    ['3.998', 'xx', '2', '4611686018427387905', '2024-02-29 00:00:00', '1970-01-01 00:00:00', null],
  );
  assert.throws(() => value('@twice'), /could be "A::twice" or "B::twice"/);
  assert.throws(() => value('@N'), /no variable "N". Did you mean "n"/);
  assert.throws(() => evaluate('@x'), /--set/);
  const run = (formula) =>
    textOf(csv(lines('a', 3, String), { bufferRows: 1 }), derivedColumn({ a: formula }, { variables }));
  assert.equal(await run('@n == 0 ? a : a / @n + 1 / @n'), 'a\n1\n2\n3\n');
  assert.equal(await run('COALESCE(a, 1 / @n)'), 'a\n1\n2\n3\n');
  await assert.rejects(run('a / @n'), { name: 'MillraceError', message: /divisor is zero/ });
});

test('a mistake has a caret and a suggestion', async () => {
  const MISTAKES = {
    'quantty > 1': ['^^^^^^^', /Did you mean "quantity"/],
    'quantity = 1': ['         ^', /Write == to compare/],
    "quantity == 'x'": ['            ^', /double quotes/],
    'quantity <> 1': ['         ^^', /!=/],
    'TRUE AND FALSE': ['     ^^^', /Write &&/],
    'unit price > 1': ['     ^^^^^', /\[unit price\]/],
    'quantity == NULL': ['            ^^^^', /ISNULL/],
    'UPER("a") == "A"': ['^^^^', /Did you mean "UPPER"/],
    'ISNULL(quantity, 0)': ['^^^^^^^^^^^^^^^^^^^', /REPLACENULL/],
    'quantity > 3000000000': ['           ^^^^^^^^^^', /3000000000L/],
    '(DT_INT)quantity > 1': [' ^^^^^^', /no type "DT_INT"/],
    '(quantity > 1': ['             ^', /Expected "\)"/],
  };
  for (const [formula, [carets, hint]] of Object.entries(MISTAKES)) {
    const error = await (async () => textOf(csv('quantity\n'), filter(formula)))().catch((thrown) => thrown);
    assert.match(error.message, hint);
    assert.ok(error.message.endsWith(`\n  ${formula}\n  ${carets}`), error.message);
  }
});

test('names and strings that look like code stay text', async () => {
  const code = '"];globalThis.touched=1;//`\'\\\n*/';
  const literal = JSON.stringify(code);
  const [row] = await rowsOf(
    [{ [code]: 'v' }],
    fromRows(),
    derivedColumn({ [`${code}2`]: `[${code.replace(']', ']]')}] + ${literal}` }),
  );
  assert.deepEqual([row, globalThis.touched], [{ [code]: 'v', [`${code}2`]: `v${code}` }, undefined]);
  for (const name of ['constructor', '__proto__', 'toString'])
    assert.throws(() => evaluate(`${name}(1)`), /no function/);
  assert.throws(() => evaluate('@constructor'), /no variable/);
});

test('nesting up to the limit works on any thread, and past it is refused', async () => {
  const shapes = [
    (n) => `${'('.repeat(n)}a${')'.repeat(n)}`,
    (n) => `a${' + 0'.repeat(n)}`,
    (n) => `${'ABS('.repeat(n)}a${')'.repeat(n)}`,
    (n) => `${'a < 0 ? 0 : '.repeat(n)}a`,
    (n) => `${'(DT_I4)'.repeat(n)}a`,
  ];
  for (const shape of shapes) {
    assert.equal(
      await textOf(csv('a\n1\n2\n', { types: { a: 'int32' }, bufferRows: 1 }), derivedColumn({ a: shape(990) })),
      'a\n1\n2\n',
    );
    assert.throws(() => derivedColumn({ a: shape(50_000) }), /nest 1000 deep at most/);
  }
  assert.throws(() => evaluate(' '.repeat(2_000_000)), /characters at most/);
});

test('any jumble of tokens gives a value or an explanation', () => {
  const tokens =
    '( ) ( ) , + - * / % ! ~ & | && || == < ? : 1 2.5 3L 0 1e3 "a" "2021-01-01" "dd" TRUE NULL(DT_I4) (DT_I4) (DT_DATE) (DT_WSTR,3) (DT_BYTES,4) (DT_CY) (date) x @v [ " . DT_STR'.split(
      ' ',
    );
  const calls = Object.values(FUNCTION_GROUPS).flatMap((group) =>
    group.map(({ signature }) => signature.replace(/\(.*/, '(')),
  );
  const operand = fc.constantFrom(
    '1',
    '-2.5',
    '3UL',
    '1e3',
    '"a"',
    '"dd"',
    '"2021-01-01"',
    'TRUE',
    'NULL(DT_I4)',
    'NULL(DT_WSTR,1)',
    'GETDATE()',
    '(DT_DBTIME)"10:00"',
    GUID,
    '@v',
    '9223372036854775807L',
    '(DT_BYTES,2)"01"',
  );
  const { formula } = fc.letrec((tie) => ({
    formula: fc.oneof(
      { maxDepth: 3 },
      operand,
      fc
        .tuple(fc.constantFrom(...calls), fc.array(tie('formula'), { maxLength: 3 }))
        .map(([call, operands]) => `${call}${operands})`),
      fc
        .tuple(tie('formula'), fc.constantFrom(...'+-*/%&<', '==', '? 1 :'), tie('formula'))
        .map((parts) => `(${parts.join(' ')})`),
      fc
        .tuple(
          fc.constantFrom(
            ...tokens.filter((token) => /^\(\w/.test(token)),
            '(DT_GUID)',
            '(DT_BOOL)',
            '(DT_FILETIME)',
            '(DT_IMAGE)',
            '(time)',
          ),
          tie('formula'),
        )
        .map((parts) => parts.join('')),
    ),
  }));
  const jumble = fc.array(fc.constantFrom(...tokens, ...calls)).map((parts) => parts.join(' '));
  const outcomes = [];
  fc.assert(
    fc.property(fc.oneof(jumble, formula, formula), (expression) => {
      try {
        const { value, text } = evaluate(expression, { variables: { v: { type: 'undeclared', value: '7' } } });
        outcomes.push('evaluated');
        return (value === null) === (text === null) && !/NaN|undefined/.test(text);
      } catch (error) {
        outcomes.push('refused');
        return error instanceof MillraceError;
      }
    }),
    { numRuns: 6000 },
  );
  assertOutcomeShares(outcomes, ['evaluated', 'refused'], 0.1);
});

test.run();
