import assert from 'node:assert/strict';
import { parse } from 'csv-parse/sync';
import * as fc from 'fast-check';
import { csvParser, derivedColumn, filter, fromRows, schema } from 'millrace';
import { test } from 'uvu';
import { assertOutcomeShares, chunked, csv, rowsOf, textOf, withSettings } from '../../support.js';

const textFrom = (characters, maxLength) =>
  fc.array(fc.constantFrom(...characters), { maxLength, size: 'max' }).map((parts) => parts.join(''));
const anyText = fc.oneof(textFrom('ab,;"\n\r é水🧭', 6), textFrom('abcdefgh,"\n', 150));
const field = fc.oneof(
  fc.constant(''),
  textFrom('ab1 é水', 5),
  textFrom('abcdefg', 90),
  textFrom('a" ', 4).map((rest) => `5${rest}`),
  anyText.map((text) => `"${text.replaceAll('"', '""')}"`),
);
const lineEnd = fc.constantFrom('\n', '\n', '\r\n', '\r', '\n\n');

/** CSV with every kind of quoting and line end, whose first column numbers the rows. */
const file = fc
  .record({ width: fc.integer({ min: 1, max: 15 }), delimiter: fc.constantFrom(',', ';', '\t') })
  .chain(({ width, delimiter }) =>
    fc
      .tuple(
        fc.array(fc.tuple(fc.array(field, { minLength: width, maxLength: width }), lineEnd), { maxLength: 25 }),
        fc.boolean(),
      )
      .map(([rows, cut]) => {
        const header = ['n', ...Array.from({ length: width }, (_, index) => `c${index}`)].join(delimiter);
        const text = `${header}\n${rows.map(([fields, end], index) => [index, ...fields].join(delimiter) + end).join('')}`;
        return { delimiter, text: cut ? text.replace(/[\r\n]+$/, '') : text };
      }),
  );
const chunkSizes = fc.array(fc.integer({ min: 1, max: 200 }), { minLength: 1, maxLength: 5 });

function byCsvParse(text, delimiter, options) {
  const cast = (value, { quoting }) => (value === '' && !quoting ? null : value);
  return parse(text, {
    delimiter,
    columns: true,
    cast,
    relax_quotes: true,
    skip_empty_lines: true,
    record_delimiter: ['\r\n', '\n', '\r'],
    ...options,
  });
}

test('the scanner equals csv-parse', () =>
  fc.assert(
    fc.asyncProperty(file, async ({ text, delimiter }) =>
      assert.deepEqual(await rowsOf(csv(text)), byCsvParse(text, delimiter)),
    ),
    { numRuns: 400 },
  ));

test('on any jumble of bytes, it refuses or equals csv-parse, and refuses nothing that strict csv-parse reads', async () => {
  const outcomes = [];
  await fc.assert(
    fc.asyncProperty(fc.array(fc.tuple(textFrom('x""\n', 4), textFrom('x"",', 4)), { maxLength: 4 }), async (rows) => {
      const text = `a,b\n${rows.map((row) => row.join()).join('\n')}\nz,z\n`;
      const attempt = (options) => {
        try {
          return byCsvParse(text, ',', options);
        } catch {
          return undefined;
        }
      };
      const ours = await rowsOf(csv(text)).catch((error) => assert.equal(error.name, 'BadRowError'));
      const strict = attempt({ relax_quotes: false });
      outcomes.push(strict ? 'strict' : ours ? 'relaxed' : 'refused');
      if (strict) assert.deepEqual(ours, strict);
      else if (ours && attempt()) assert.deepEqual(ours, attempt());
    }),
    { numRuns: 600 },
  );
  assertOutcomeShares(outcomes, ['strict', 'relaxed', 'refused'], 0.02);
});

test('what is written reads back the same in csv-parse, and is quoted only where needed', () =>
  fc.assert(
    fc.asyncProperty(file, async ({ text, delimiter }) => {
      const rows = byCsvParse(text, delimiter);
      const quote = (value) =>
        value === '' || /[",\r\n]/.test(value ?? '') ? `"${value.replaceAll('"', '""')}"` : (value ?? '');
      const written = await textOf(csv(text));
      assert.deepEqual(byCsvParse(written, ','), rows);
      assert.equal(
        written.slice(written.indexOf('\n') + 1),
        rows.map((row) => `${Object.values(row).map(quote)}\n`).join(''),
      );
    }),
  ));

test('output is the same for any chunking, buffer size and thread count', async () => {
  const job = (input, options) =>
    textOf(
      input,
      csvParser(options),
      filter('n % 5 != 3'),
      derivedColumn({ twice: 'n * 2.5', loud: 'UPPER(c0) + "!"', same: '(string)c0 == (string)n' }),
    );
  for (const threads of [1, 3, 2]) {
    await fc.assert(
      fc.asyncProperty(
        file,
        chunkSizes,
        fc.integer({ min: 1, max: 9 }),
        async ({ text, delimiter }, sizes, bufferRows) => {
          const output = await withSettings({ threads }, () => job(chunked(text, sizes), { bufferRows }));
          assert.equal(output, await job(chunked(text)));
          const expected = byCsvParse(text, delimiter)
            .filter(({ n }) => n % 5 !== 3)
            .map((row) => ({
              ...row,
              twice: (row.n * 2.5).toFixed(1),
              loud: row.c0 === null ? null : `${row.c0.toUpperCase()}!`,
              same: row.c0 === null ? null : String(row.c0 === row.n),
            }));
          assert.deepEqual(byCsvParse(output, ','), expected);
        },
      ),
      { numRuns: 40 },
    );
  }
});

test('any strings survive writing and reading', () =>
  fc.assert(
    fc.asyncProperty(
      fc.array(fc.record({ id: fc.nat(), a: fc.option(anyText), b: fc.option(fc.string({ unit: 'grapheme' })) })),
      async (rows) => {
        const shape = schema({ id: 'int32', a: 'string?', b: 'string?' });
        const written = await textOf(rows, fromRows(shape));
        assert.deepEqual(
          await rowsOf(csv(written, { types: shape })),
          rows.map((row) => ({ ...row })),
        );
      },
    ),
  ));

test.run();
