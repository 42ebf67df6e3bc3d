// fixtures/cases/expressions.jsonl, as constants and with the literals fed in as columns.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { derivedColumn, evaluate, fromRows, MillraceError, schema } from 'millrace';
import { typeName } from 'millrace/kernel';
import { test } from 'uvu';
import { chunksOf, projectPath } from '../../support.js';

const CASES = readFileSync(projectPath('fixtures/cases/expressions.jsonl'), 'utf8').trim().split('\n').map(JSON.parse);
const locale = 'en-US';

function check({ expression, value: expected }, { type, value }) {
  if (expected === null || typeof expected === 'boolean') assert.equal(value, expected, expression);
  else if (type.startsWith('float'))
    assert.ok(Math.abs(value - expected) <= Math.abs(expected) * 1e-14, `${expression} gave ${value}`);
  else if (type === 'date') assert.equal(`${value} 00:00:00`, expected, expression);
  else assert.equal(typeof value === 'bigint' ? String(value) : value, expected, expression);
}

async function checkAll(run) {
  for (const known of CASES) {
    if (known.error) await assert.rejects(async () => run(known.expression), MillraceError, known.expression);
    else check(known, await run(known.expression));
  }
}

/** A type's parameters and a date part must stay constants. */
const STATIC_OR_LITERAL =
  /(\(DT_\w+(?:,-?\d+)*\)|DATE(?:ADD|DIFF|PART)\("\w+")|"(?:[^"\\]|\\.)*"|\b(?:true|false)\b|(?:\b\d|\.\d)(?:[\w.]|(?<=e)[+-])*/gi;

test('every case, as constants', () => checkAll((expression) => evaluate(expression, { locale })));

test('every case, with its literals as columns', async () => {
  let replaced = 0;
  await checkAll(async (expression) => {
    const [types, row] = [{ unused: 'string?' }, {}];
    const formula = expression.replace(STATIC_OR_LITERAL, (literal, fixed) => {
      if (fixed) return literal;
      const name = `c${replaced++}`;
      ({ type: types[name], value: row[name] } = evaluate(literal));
      return `[${name}]`;
    });
    const buffer = (
      await chunksOf([row, row], fromRows(schema(types)), derivedColumn({ result: formula }, { locale }))
    ).at(-1);
    return { type: typeName(buffer.schema.field('result').type), value: buffer.toObjects()[1].result };
  });
  assert.ok(replaced > CASES.length);
});

test.run();
