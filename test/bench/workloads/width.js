// Shapes of input that `derive` was not tuned on. Run them with: npm run bench -- width

import { duckdb, load, output, readCsv } from '../contenders.js';
import { field, generated, money, ORDER_TYPES, orderMaker, orders, seeded } from '../inputs.js';
import { DERIVE_STEPS, deriveQuery } from './core.js';

const ROWS = 3_000_000;
const must = { ratio: 1.5 };

/** The `derive` job on orders that are written another way. */
function ordersAs(name, write, { count = ROWS, lineEnd, options = '', must } = {}) {
  const rowMaker = () => {
    const order = orderMaker();
    return (id) => write(order(id), id);
  };
  const input = generated(name, write(Object.keys(ORDER_TYPES), 0), count, rowMaker, lineEnd);
  return {
    must,
    baseline: duckdb(deriveQuery(readCsv(input, ORDER_TYPES, options))),
    contenders: [load(input, ORDER_TYPES, DERIVE_STEPS)],
  };
}

const derive = (input, contender) => ({
  baseline: duckdb(deriveQuery(readCsv(input, ORDER_TYPES))),
  contenders: [contender],
});
const LONG_TEXT = '配達の前に電話してください。Пожалуйста, позвоните заранее. Παρακαλώ καλέστε πρώτα. ';

export default {
  'width-quoted': () =>
    ordersAs('quoted', (values) => values.map((value) => value && `"${value.replaceAll('"', '""')}"`).join(), { must }),
  'width-crlf': () => ordersAs('crlf', (values) => values.map(field).join(), { lineEnd: '\r\n', must }),
  'width-semicolon': () =>
    ordersAs('semicolon', (values) => values.map(field).join(';'), { options: ", delim = ';'", must }),
  'width-nulls': () =>
    ordersAs('nulls', (values, id) =>
      values
        .map((value, index) => (id && index && index !== 10 && (id * (index + 3)) % 7 < 4 ? '' : field(value)))
        .join(),
    ),
  'width-long-text': () =>
    ordersAs(
      'long-text',
      (values, id) =>
        values
          .with(11, id ? LONG_TEXT.repeat(1 + (id % 9)) : 'note')
          .map(field)
          .join(),
      { count: 500_000 },
    ),
  'width-long-numbers': () =>
    ordersAs('long-numbers', (values, id) =>
      (id
        ? values
            .with(0, String(1_700_000_000_000_000_000n + BigInt(id) * 4_194_304n))
            .with(2, `${values[2]}.${(id % 99_999) * 10 + 100_001}`.slice(0, 26))
        : values
      )
        .map(field)
        .join(),
    ),
  'width-undeclared': () => derive(orders(ROWS), load(orders(ROWS), {}, DERIVE_STEPS)),
  'width-stdin': () => {
    const { label, args } = load('-', ORDER_TYPES, DERIVE_STEPS);
    return derive(orders(ROWS), {
      label,
      args: args.with(3, '-'),
      stdin: orders(ROWS),
      stdout: output('stdout'),
      outputs: [output('stdout')],
    });
  },
  'width-small': () => derive(orders(50_000), load(orders(50_000), ORDER_TYPES, DERIVE_STEPS)),
  'width-large': () => derive(orders(50_000_000), load(orders(50_000_000), ORDER_TYPES, DERIVE_STEPS)),
  'width-120-columns': () => {
    const types = Object.fromEntries(
      Array.from({ length: 120 }, (_, index) => [`c${index}`, ['int32', 'string', 'decimal(9,2)'][index % 3]]),
    );
    const input = generated('wide', Object.keys(types).join(), 500_000, () => {
      const { below, pick } = seeded(2);
      const makers = [() => below(100), () => pick(['yes', 'no', 'unsure', '']), () => money(below(10_000))];
      return () => Array.from({ length: 120 }, (_, index) => makers[index % 3]()).join();
    });
    return {
      must,
      baseline: duckdb(`SELECT *, c3 * c119 AS total FROM ${readCsv(input, types)} WHERE c0 >= 10`),
      contenders: [load(input, types, ['--where', 'c0 >= 10', '--derive', 'total=c3 * c119'])],
    };
  },
};
