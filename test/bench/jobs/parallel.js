// One heavy column, worked out in each of the ways that people try.

import {
  conditionalSplit,
  configure,
  csvDestination,
  csvSource,
  derivedColumn,
  fanOut,
  js,
  runFlow,
  unionAll,
} from 'millrace';
import { heavy } from './heavy.js';

const [way, input, output, rowCount] = process.argv.slice(2);
const source = csvSource(input, { types: { order_id: 'int32', unit_price: 'float64' } });
const reads = ['unit_price'];
const onMainThread = () => derivedColumn({ score: js('float64', (row) => heavy(row.unit_price), { reads }) });
const onWorkers = (options) =>
  fanOut(new URL('./heavy.js', import.meta.url), { reads, adds: { score: 'float64' }, ...options });

/** Two branches that each do the work for their own rows, and then rejoin. */
function inTwo(condition, work) {
  const split = conditionalSplit({ first: condition });
  const union = unionAll(['first', 'second']);
  return [
    [source, split],
    [split.output('first'), work(), union.input('first')],
    [split.output('default'), work(), union.input('second')],
    [union, csvDestination(output)],
  ];
}

const ownThread = () => onWorkers({ threads: 1 });
const WAYS = {
  'one thread'() {
    configure({ threads: 1 });
    return [[source, onMainThread(), csvDestination(output)]];
  },
  'modulo, js()': () => inTwo('order_id % 2 == 0', onMainThread),
  'id range, a thread each': () => inTwo(`order_id <= ${rowCount >> 1}`, ownThread),
  'modulo, a thread each': () => inTwo('order_id % 2 == 0', ownThread),
  fanOut: () => [[source, onWorkers(), csvDestination(output)]],
  'fanOut by customer': () => [[source, onWorkers({ partitionBy: ['customer_id'] }), csvDestination(output)]],
};
await runFlow(WAYS[way]());
