// Damaged packages. A check must list what is wrong with each, in words of its own.

import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import * as fc from 'fast-check';
import { loadPackage } from 'millrace';
import { test } from 'uvu';
import { assertExplained, folder } from '../../support.js';
import {
  assign,
  component,
  database,
  derive,
  dtsx,
  executable,
  flatFile,
  flow,
  readFile,
  sql,
  writeFile,
} from './write.js';

const WHOLE = dtsx({
  connections: [
    database(),
    flatFile('from', 'C:\\in.csv', 'n', { HeaderRowsToSkip: 0 }),
    flatFile('to', 'C:\\out.csv', 'n'),
  ],
  parameters: { factor: 2 },
  variables: { count: 0, twice: { value: 0, expression: '@count * 2' } },
  with: { MaxErrorCount: 1 },
  after: [['Copy', 'Rest', { Value: 0, EvalOp: 3, Expression: '@count < 5' }]],
  on: { OnError: { tasks: [assign('Reset', '@count = 0')] } },
  tasks: [
    flow('Copy', [
      readFile('in', 'from', 'n:i4'),
      derive(
        'd',
        'in',
        { 'x:numeric(9,2)': '#{in.n} * @[$Package::factor]' },
        { errorRowDisposition: 'IgnoreFailure' },
      ),
      component('ConditionalSplit', 'split', {
        input: { from: 'd' },
        outputs: [
          { keeps: true, properties: { Expression: '#{d.x} > 1', EvaluationOrder: 0 } },
          { keeps: true, properties: { IsDefaultOut: true } },
        ],
      }),
      component('Sort', 's', {
        input: { from: 'split', columns: [['in.n', { NewSortKeyPosition: 1 }]] },
        output: { columns: [['n:i4', { SortColumnId: '#{in.n}' }]] },
      }),
      component('Aggregate', 'a', {
        input: { from: 's' },
        output: { columns: [['n:i4', { AggregationType: 0, AggregationColumnId: '#{s.n}' }]] },
      }),
      writeFile('out', 'to', 'a', 'a.n'),
    ]),
    executable('STOCK:SEQUENCE', 'Rest', {
      tasks: [
        sql('Count', 'SELECT ? AS n', { params: ['User::twice'], result: 'SingleRow', results: { n: 'User::count' } }),
      ],
    }),
  ],
});
const path = folder();

async function problemsOf(text) {
  writeFileSync(path('p.dtsx'), text);
  const loaded = await loadPackage(path('p.dtsx'), { mapPath: { 'C:': path() } });
  const { problems } = loaded.inspect({ connections: { dw: path('dw.db') } });
  return problems.map(({ message }) => message).join('\n');
}

test('a number that is none, an unknown type and a broken path are named', async () => {
  assert.equal(await problemsOf(WHOLE), '');
  for (const [old, damaged, message] of [
    ['MaxErrorCount="1"', 'MaxErrorCount="x"', /MaxErrorCount is "x", and not a whole number/],
    ['DTS:Value="0"', 'DTS:Value="x"', /Value is "x"/],
    ['HeaderRowsToSkip="0"', 'HeaderRowsToSkip="x"', /HeaderRowsToSkip is "x"/],
    ['scale="2"', 'scale="x"', /scale is "x"/],
    ['DataType="3"', 'DataType="constructor"', /A data type is "constructor"/],
    ['"IgnoreFailure"', '"toString"', /^$/],
    ['endId="d&#60;0"', 'endId="x"', /Nothing is connected to a component before it/],
  ])
    assert.match(await problemsOf(WHOLE.replace(old, damaged)), message);
});

test('a table with a blank name is missing', async () => {
  const source = component('OLEDBSource', 'in', {
    connection: 'dw',
    properties: { AccessMode: 0, OpenRowset: ' ' },
    output: { columns: 'n' },
  });
  assert.match(
    await problemsOf(dtsx({ connections: [database()], tasks: [flow('Read', [source])] })),
    /Its table is missing/,
  );
});

test('a package with values, attributes or elements changed, doubled or gone gets messages of ours', () => {
  const VALUE = /(?<==")[^"]*(?=")|(?<=>)[^<]+/g;
  const PART = / [\w:]+="[^"]*"|<([\w:]+)[^>]*>[^<]*<\/\1>/g;
  const ELEMENT = /<(component|input|output|DTS:Variable|DTS:ConnectionManager) .*?<\/\1>/g;
  const odd = ['', '0', '-1', '1.5', '1e99', 'True', '__proto__', 'constructor', '#{', '@[', '(', '\\', '_x0000_'];
  const value = fc.oneof(fc.constantFrom(...odd), fc.constantFrom(...new Set(WHOLE.match(VALUE))));
  const place = fc.noBias(fc.nat());
  const change = fc.oneof(
    fc.tuple(fc.constant(VALUE), place, value),
    fc.tuple(fc.constantFrom(PART, ELEMENT), place, fc.constantFrom('', '$&$&')),
  );
  const apply = (text, [pattern, at, put]) => {
    const spots = [...text.matchAll(pattern)];
    const { 0: old, index } = spots[at % spots.length];
    return text.slice(0, index) + put.replaceAll('$&', old) + text.slice(index + old.length);
  };
  return fc.assert(
    fc.asyncProperty(fc.array(change, { minLength: 1, maxLength: 3 }), async (changes) =>
      assertExplained(await problemsOf(changes.reduce(apply, WHOLE))),
    ),
    { numRuns: 5 * fc.readConfigureGlobal().numRuns },
  );
});

test.run();
