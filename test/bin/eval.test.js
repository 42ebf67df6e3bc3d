import assert from 'node:assert/strict';
import { test } from 'uvu';
import { millrace } from '../support.js';

const printed = (...args) => millrace(['eval', ...args]).stdout;

test('it prints the text, or JSON with the type', () => {
  assert.deepEqual([printed('19.99 * 3'), printed('NULL(DT_I4)')], ['59.97\n', 'NULL\n']);
  const VALUES = {
    '-3 + 10': ['int32', 7],
    '2L': ['int64', '2'],
    '1.50': ['decimal(3,2)', '1.50'],
    '!TRUE': ['boolean', false],
    'NULL(DT_R8)': ['float64', null],
  };
  for (const [expression, [type, value]] of Object.entries(VALUES))
    assert.deepEqual(JSON.parse(printed(expression, '--json')), { type, value });
});

test('it takes a locale and variables, and so does load', () => {
  assert.equal(printed('--locale', 'en-US', '(DT_DBDATE)"3/9/2021"'), '2021-03-09\n');
  assert.equal(printed('@a + @[User::b]', '--set', 'a=1.5', '--set', 'b=2'), '3.5\n');
  assert.equal(
    millrace(['load', '-', '-', '--where', 'n > @least', '--set', 'least=9'], { input: 'n\n8\n10\n' }).stdout,
    'n\n10\n',
  );
});

test('a malformed expression exits 2, and one that fails 1', () => {
  assert.deepEqual([millrace(['eval', '1 = 1']).status, millrace(['eval', '1 / 0']).status], [2, 1]);
});

test.run();
