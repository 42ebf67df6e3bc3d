// One component between orders and a file.

import { createReadStream, createWriteStream } from 'node:fs';
import * as m from 'millrace';
import { ORDER_TYPES } from '../inputs.js';

const [name, input, output] = process.argv.slice(2);
const read = (types = ORDER_TYPES) => m.csvSource(input, { types });
const write = () => m.csvDestination(output);
const chain = (...steps) => [[read(), ...steps, write()]];
const meeting = (component, ports, ...after) => [
  ...Object.entries(ports).map(([port, steps]) => [read(), ...steps, component.input(port)]),
  [component, ...after, write()],
];

const FLOWS = {
  conversion: () => [[read({}), m.dataConversion(ORDER_TYPES), write()]],
  validate: () => chain(m.validate({ positive: 'quantity > 0', priced: 'unit_price < 1000' }), m.rowCount()),
  union: () => meeting(m.unionAll(['a', 'b']), { a: [], b: [] }),
  merge: () => meeting(m.merge(['a', 'b'], ['order_id']), { a: [], b: [] }),
  'merge-join': () =>
    meeting(m.mergeJoin({ on: ['order_id'] }), {
      left: [],
      right: [m.select(['order_id', 'sku']), m.rename({ sku: 'other' })],
    }),
  pivot: () =>
    chain(
      m.derivedColumn({ block: '(order_id - 1) / 4', place: '(order_id - 1) % 4' }),
      m.pivot({ groupBy: ['block'], nameFrom: 'place', valueFrom: 'unit_price' }),
    ),
  unpivot: () => chain(m.unpivot({ columns: ['first_name', 'last_name', 'sku'] })),
  'js-column': () => chain(m.derivedColumn({ code: m.js('string', (row) => row.sku.slice(4), { reads: ['sku'] }) })),
  'js-filter': () => chain(m.filter((row) => row.quantity > 2)),
  script: () => chain(m.script((row, emit) => emit({ order_id: row.order_id, sku: row.sku }))),
  objects: () => chain(m.toRows(), m.fromRows(m.schema({ ...ORDER_TYPES, note: 'string?' }))),
  streams: () => [
    [createReadStream(input), m.csvParser({ types: ORDER_TYPES }), m.csvFormatter(), createWriteStream(output)],
  ],
  multicast() {
    const [both, union] = [m.multicast(['a', 'b']), m.unionAll(['a', 'b'])];
    return [[read(), both], ...['a', 'b'].map((port) => [both.output(port), union.input(port)]), [union, write()]];
  },
};

await m.runFlow(FLOWS[name]());
