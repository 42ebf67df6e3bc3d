import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { component, derive, dtsx, flatFile, flow, readFile, writeFile } from '../../components/dtsx/write.js';
import { COMMAND, load, output } from '../contenders.js';
import { folder, ORDER_TYPES, orders } from '../inputs.js';
import { DERIVE_STEPS } from './core.js';

const TYPES = { int64: 'i8', int32: 'i4', timestamp: 'dbTimeStamp', string: 'wstr(50)' };
const ADDED = {
  'net:numeric(18,4)': '#{read.quantity} * #{read.unit_price} * (1 - #{read.discount})',
  'full_name:wstr(101)': '#{read.first_name} + " " + #{read.last_name}',
  'country_code:wstr(50)': 'UPPER(#{read.country})',
};

/** SSIS quotes a column always or never. The nearest to `derive` is to quote just the one that can need it. */
function derivePackage(isQuoted) {
  const names = Object.keys(ORDER_TYPES);
  const added = Object.keys(ADDED).map((column) => column.split(':')[0]);
  const dialect = { CodePage: 65001, TextQualifier: '_x0022_' };
  const columns = names.map(
    (name) => `${name}:${TYPES[ORDER_TYPES[name]] ?? ORDER_TYPES[name].replace('decimal', 'numeric')}`,
  );
  const kept = { keeps: true, with: { exclusionGroup: 1 } };
  const components = [
    readFile('read', 'in', columns),
    component('ConditionalSplit', 'split', {
      input: { from: 'read' },
      outputs: [
        { ...kept, properties: { Expression: '#{read.status} != "cancelled"', EvaluationOrder: 0 } },
        { ...kept, properties: { IsDefaultOut: true } },
      ],
    }),
    derive('derive', 'split/0', ADDED),
    writeFile('write', 'out', 'derive', [
      ...names.map((name) => `read.${name}`),
      ...added.map((name) => `derive.${name}`),
    ]),
  ];
  return dtsx({
    connections: [
      flatFile('in', orders(), names.join(' '), dialect),
      flatFile('out', output('dtsx'), [...names, ...added].join(' '), dialect).replace(
        /(ObjectName="(\w+)"[^>]*TextQualified=)"True"/g,
        (all, before, name) => (isQuoted(name) ? all : `${before}"False"`),
      ),
    ],
    tasks: [flow('derive', components)],
  });
}

function against(flags, isQuoted) {
  const path = join(folder, 'derive.dtsx');
  writeFileSync(path, derivePackage(isQuoted));
  return {
    must: { timeRatio: 1.3 },
    sameOutput: false,
    baseline: load(orders(), ORDER_TYPES, [...DERIVE_STEPS, ...flags], 'native'),
    contenders: [{ label: '.dtsx', args: [COMMAND, 'run', path], outputs: [output('dtsx')] }],
  };
}

export default {
  dtsx: () => against([], (name) => name === 'note'),
  'width-dtsx-quoted': () => against(['--to-quote-all'], () => true),
};
