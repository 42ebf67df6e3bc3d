import assert from 'node:assert/strict';
import { derivedColumn, discard, filter, js, runFlow, script, select, toRows } from 'millrace';
import { test } from 'uvu';
import { csv, lines, rowsOf, sink, textOf, withSettings } from '../../support.js';

const TEXT = 'a,b,größe,row\n1,2,3,4\n';
const helper = (row) => row.b;
const key = 'b';

// As text, so that no formatter changes how they are written.
const FUNCTIONS = [
  ['(row) => row.a + row.b', '12'],
  ['row=>row.größe', '3'],
  ['function (r) { return r.a + r.row; }', '14'],
  ['function named(row, more) { return row.b; }', '2'],
  ['({ a, b: second, }) => a + second', '12'],
  ['({ a, ...rest }) => a + rest.b', '12'],
  ['({ a = 1, b }) => a + b', '12'],
  ['({ [key]: value }) => value', '2'],
  ['({ a /* , */, b }) => a + b', '12'],
  ['({ a: { length }, b }) => length + b', '12'],
  ['(row) => row.a + row[key]', '12'],
  ['(row) => row.a + row?.b', '12'],
  ['(row) => row.a + row\n.b', '12'],
  ['(row) => row.a + helper(row)', '12'],
  ['(row) => row.a + { ...row }.b', '12'],
  ['(row) => row.a + ({ row }).row.b', '12'],
  ['(row) => row.a + row.valueOf().b', '12'],
  ['(row) => row.a + Object.keys(row).length', '14'],
  ['(row, same = row) => row.a + same.b', '12'],
  ['(row = {}) => row.a + row.b', '12'],
  ['(...all) => all[0].b', '2'],
  ['function (row) { return row.a + arguments[0].b; }', '12'],
  ['(row) => row.a + eval("r" + "ow").b', '12'],
  ['(row) => row.a + r\\u006fw.b', '12'],
  ['(r\\u006fw) => row.b', '2'],
  ['($) => $.a + $.b', '12'],
  ['helper.bind(null)', '2'],
  ['new Proxy((row) => row.a, { apply: (_, __, [row]) => row.b })', '2'],
  ['Object.assign((row) => row.b, { toString: () => "(row) => row.a" })', '2'],
  ['{ method(row) { return row.b; } }.method', '2'],
];

test('a function sees every column that it asks for, however it asks', async () => {
  for (const [source, expected] of FUNCTIONS) {
    const compute = new Function('helper', 'key', `return (${source});`)(helper, key);
    assert.deepEqual(
      await rowsOf(csv(TEXT), derivedColumn({ x: js('string', compute) }), select(['x'])),
      [{ x: expected }],
      source,
    );
  }
});

test('a script that uses one column still gives the whole of a bad row', async () => {
  const failing = script((row) => {
    throw new Error(row.a);
  });
  const bad = sink();
  await runFlow([
    [csv(TEXT), failing, discard()],
    [failing.output('error'), toRows(), bad],
  ]);
  assert.deepEqual([bad.chunks[0].b, bad.chunks[0].größe], ['2', '3']);
});

test('a script gives the same types with rejects as without, and makes no call after one that fails the run', async () => {
  for (const rejects of [undefined, discard()]) {
    const [source, end] = [csv('qty,price\n1,2.50\n', { types: { qty: 'int32', price: 'decimal(9,2)' } }), sink()];
    const constant = script((row, emit) => emit({ price: row.price, qty: 1 }));
    await runFlow([[source, constant, derivedColumn({ half: 'qty / 2', twice: 'price * 2' }), toRows(), end]], {
      rejects,
    });
    assert.deepEqual(end.chunks, [{ price: '2.50', qty: 1, half: 0.5, twice: '5.00' }]);
  }
  let calls = 0;
  const failing = script(() => {
    if (++calls === 500) throw new Error('No more');
  });
  await assert.rejects(textOf(csv(lines('n', 3000, (n) => n)), failing), /line 501: the function threw/);
  assert.equal(calls, 500);
});

test('reading and writing CSV join the segment of a function, and an expression does not', async () => {
  const segmentsOf = async (...steps) => {
    const { components } = await runFlow([[csv(TEXT), ...steps, discard()]]);
    return new Set(components.map(({ segment }) => segment)).size;
  };
  const isOne = () => filter((row) => row.a === '1');
  assert.equal(await segmentsOf(select(['a']), isOne()), 1);
  assert.equal(await segmentsOf(filter('a == "1"'), isOne(), filter('a == "1"')), 3);
  const odd = await withSettings({ bufferRows: 100 }, () =>
    textOf(
      csv(lines('n', 3000, (n) => n)),
      filter((row) => row.n % 2),
    ),
  );
  assert.equal(
    odd,
    lines('n', 1500, (n) => 2 * n - 1),
  );
});

test.run();
