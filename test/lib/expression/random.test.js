// Random expressions. Each gives a value or an explained error, and the same by every way of working it out.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import * as fc from 'fast-check';
import { BadRowError, derivedColumn, evaluate, fromRows, MillraceError, schema } from 'millrace';
import { test } from 'uvu';
import { assertExplained, assertOutcomeShares, projectPath, rowsOf } from '../../support.js';

const read = (path) => readFileSync(projectPath(path), 'utf8');
const oneOf = (words) => fc.constantFrom(...words.split(' '));
const numRuns = 5 * fc.readConfigureGlobal().numRuns;

/** By column: its type, and values at its edges. */
const COLUMNS = {
  i: ['int32', 0, 1, -1, 3, 40, 2147483647, -2147483648],
  tiny: ['uint8', 0, 2, 255],
  l: ['int64', 0n, -1n, 7n, 9007199254740993n, 2n ** 63n - 1n, -(2n ** 63n)],
  ul: ['uint64', 0n, 5n, 2n ** 64n - 1n],
  d: ['decimal(9,2)', '0.00', '-0.05', '2.50', '9999999.99'],
  wide: ['decimal(38,10)', '0.0000000001', '-1.5', `${'9'.repeat(28)}.${'9'.repeat(10)}`],
  money: ['currency', '0', '1.2345', '-922337203685477.5808'],
  f: ['float64', 0, 0.5, -2.5, 1e21, 1.7e308, 5e-324],
  s: ['string', '', ' a b ', '12', '-1.50', 'é水🧭', '2024-02-29', '1e400', 'true', 'FF', 'ab'.repeat(40)],
  b: ['boolean', true, false],
  day: ['date', '0001-01-01', '2024-02-29', '9999-12-31'],
  at: ['timestamp(7)', '0001-01-01 00:00:00', '1969-12-31 23:59:59.9999999', '9999-12-31 23:59:59.9999999'],
  zoned: ['timestamptz(3)', '0001-01-01 00:00:00-14:00', '2024-03-01 00:30:00.5+05:30', '9999-12-31 23:00:00+14:00'],
  clock: ['time(3)', '00:00:00', '23:59:59.999'],
};
const byColumn = (make) => Object.fromEntries(Object.entries(COLUMNS).map(([name, each]) => [name, make(each, name)]));
const row = fc.record(byColumn(([, ...values]) => fc.constantFrom(...values, null)));

const number = oneOf('0 1 2 -1 7 38 39 400 2147483647 255U 9223372036854775807L 0.5 1.50 .000000001 1e308 1.5f 0xFF');
const text = oneOf('"" "a" "12" "🧭" "\\xD800" "(" "$1" "a|" "dd/MM/yyyy" "MMMM" "2024-01-31"');
const part = oneOf('"yy" "q" "mm" "dy" "dd" "wk" "dw" "hh" "mi" "ss" "ms"');
const type = oneOf(
  'DT_I1 DT_I4 DT_I8 DT_UI1 DT_UI8 DT_R4 DT_R8 DT_CY DT_BOOL DT_GUID DT_DATE DT_DBDATE DT_DBTIME DT_DBTIME2,7 DT_DBTIMESTAMP ' +
    'DT_DBTIMESTAMP2,0 DT_DBTIMESTAMPOFFSET,7 DT_FILETIME DT_NUMERIC,38,0 DT_NUMERIC,38,38 DT_NUMERIC,5,2 DT_DECIMAL,28 ' +
    'DT_WSTR,3 DT_WSTR,400 DT_STR,50,1252 DT_BYTES,8 DT_NTEXT DT_IMAGE numeric',
);
const form = (marks, ...parts) => fc.tuple(...parts).map((texts) => String.raw({ raw: marks }, ...texts));
const mostly = (...choices) => fc.oneof({ maxDepth: 4, depthIdentifier: 'expression' }, ...choices);

/** Mostly well typed, so that it gets past the checker. `§` marks a column. */
const { any: expression } = fc.letrec((tie) => {
  const [n, s, t, b, any] = ['n', 's', 't', 'b', 'any'].map(tie);
  const chosen = (x) => [
    form`(${b} ? ${x} : ${x})`,
    form`${oneOf('REPLACENULL COALESCE')}(${x}, ${x})`,
    form`(${type})${any}`,
  ];
  return {
    any: fc.oneof(n, s, t, b),
    n: mostly(
      fc.oneof(number, oneOf('§i §tiny §l §ul §d §wide §money §f')),
      { weight: 4, arbitrary: form`(${n} ${oneOf('+ - * / % + - * / & | ^')} ${n})` },
      form`${oneOf('- ~ ABS CEILING FLOOR SIGN SQRT SQUARE EXP LN LOG')}(${n})`,
      form`${oneOf('ROUND POWER')}(${n}, ${n})`,
      form`${oneOf('LEN CODEPOINT')}(${s})`,
      fc.oneof(form`FINDSTRING(${s}, ${s}, ${n})`, form`TOKENCOUNT(${s}, ${s})`),
      fc.oneof(form`DATEPART(${part}, ${t})`, form`DATEDIFF(${part}, ${t}, ${t})`),
      ...chosen(n),
    ),
    s: mostly(
      fc.oneof(text, fc.constant('§s')),
      form`(${s} + ${s})`,
      form`${oneOf('UPPER LOWER TRIM LTRIM RTRIM REVERSE')}(${s})`,
      fc.oneof(form`${oneOf('LEFT RIGHT')}(${s}, ${n})`, form`REPLICATE(${s}, ${oneOf('0 -1 3 §tiny 2147483647')})`),
      fc.oneof(form`SUBSTRING(${s}, ${n}, ${n})`, form`TOKEN(${s}, ${s}, ${n})`),
      fc.oneof(form`REPLACE(${s}, ${s}, ${s})`, form`REGEXREPLACE(${s}, ${text}, ${s})`),
      fc.oneof(form`HEX(${n})`, form`HASH(${any})`, form`FORMATDATE(${t}, ${text})`, form`(DT_WSTR,400)${any}`),
      ...chosen(s),
    ),
    t: mostly(
      oneOf('§day §at §zoned §clock'),
      form`DATEADD(${part}, ${n}, ${t})`,
      form`PARSEDATE(${s}, "yyyy-MM-dd")`,
      ...chosen(t),
    ),
    b: mostly(
      oneOf('TRUE FALSE §b NULL(DT_BOOL)'),
      ...[n, s, t].map((x) => form`(${x} ${oneOf('== != < >=')} ${x})`),
      form`(${b} ${oneOf('&& || ==')} !${b})`,
      fc.oneof(form`ISNULL(${any})`, form`REGEXMATCH(${s}, ${text})`),
    ),
  };
});

const FAILED = Symbol('failed');
function failed(error) {
  if (!(error instanceof MillraceError)) throw error;
  assertExplained(error.message);
  return FAILED;
}
const constant = async (formula, options) => evaluate(formula, options).value;

test('a mutated expression gives a value or an explained error', async () => {
  const known = read('fixtures/cases/expressions.jsonl')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line).expression.match(/"[^"]*"|[\w.]+|\S/g) ?? []);
  const token = fc.oneof(
    fc.constantFrom(...new Set(known.flat())),
    fc.constantFrom(...read('docs/functions.md').match(/(?<=^\| `)\w+/gm)),
    number,
    type,
    oneOf(`( ) [ ] @ # " \\ , ? : . \0 \ud800 constructor __proto__ 1e999 0x ${'9'.repeat(400)} .${'0'.repeat(400)}1`),
  );
  const edits = fc.array(fc.tuple(fc.nat(), fc.nat(1), fc.array(token, { maxLength: 2 })), { maxLength: 3 });
  const outcomes = [];
  await fc.assert(
    fc.asyncProperty(fc.constantFrom(...known), edits, fc.constantFrom('', ' '), async (tokens, changes, gap) => {
      const mutated = changes.reduce((all, [at, cut, put]) => all.toSpliced(at % all.length, cut, ...put), tokens);
      const value = await constant(mutated.join(gap), { locale: 'en-US' }).catch(failed);
      outcomes.push(value === FAILED ? 'refused' : 'evaluated');
    }),
    { numRuns: 4 * numRuns },
  );
  assertOutcomeShares(outcomes, ['evaluated', 'refused'], 0.1);
});

test('rows in a buffer get what each gets alone, and what its values give as constants', async () => {
  const outcomes = [];
  await fc.assert(
    fc.asyncProperty(expression, fc.array(row, { minLength: 1, maxLength: 6 }), async (marked, rows) => {
      const resultsOf = async (given) =>
        (
          await rowsOf(
            given,
            fromRows(schema(byColumn(([name]) => `${name}?`))),
            derivedColumn({ result: marked.replaceAll('§', '') }),
          )
        ).map(({ result }) => result);
      const good = [];
      for (const each of rows) {
        const alone = await resultsOf([each]).catch((error) => {
          failed(error);
          return error;
        });
        const variables = byColumn(([type], name) => ({ type, value: each[name] }));
        const folded = await constant(marked.replaceAll('§', '@'), { variables }).catch(failed);
        // A bad constant is refused before rows move, even in a branch that none takes.
        if (folded !== FAILED && (Array.isArray(alone) || alone instanceof BadRowError))
          assert.deepEqual(alone, [folded]);
        if (Array.isArray(alone)) good.push([each, alone[0]]);
      }
      outcomes.push(good.length === 0 ? 'refused' : 'evaluated');
      if (good.length === 0) return;
      // Enough rows for the SIMD loops, and some over.
      const many = Array.from({ length: 19 }, (_, index) => good[index % good.length]);
      assert.deepEqual(
        await resultsOf(many.map(([each]) => each)),
        many.map(([, result]) => result),
      );
    }),
    { numRuns },
  );
  assertOutcomeShares(outcomes, ['evaluated'], 0.3);
});

test.run();
