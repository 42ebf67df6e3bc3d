import { duckdb, job, load, output, readCsv } from '../contenders.js';
import {
  CUSTOMER_TYPES,
  customers,
  generated,
  ORDER_TYPES,
  orders,
  SNAPSHOT_TYPES,
  seeded,
  snapshots,
} from '../inputs.js';

const inLibrary = (kind, inputs, types, options) =>
  job(
    'Millrace, library',
    'keyed',
    [output('library'), JSON.stringify({ kind, inputs, types, options })],
    [output('library')],
  );
const onOrders = (steps, input = orders(), types = ORDER_TYPES) => load(input, types, steps, 'Millrace, command');
const ORDERS = (input = orders()) => readCsv(input, ORDER_TYPES);

/** `measures` gives each column's name, its formula, and the same in SQL if that differs. */
function aggregating(groupBy, measures, { input = orders(), types = ORDER_TYPES, more = [] } = {}) {
  const sql = measures.map(([name, formula, inSql = formula]) => `${inSql} AS ${name}`);
  const steps = measures.flatMap(([name, formula]) => ['--aggregate', `${name}=${formula}`]);
  return {
    anyOrder: true,
    baseline: duckdb(`SELECT ${groupBy}, ${sql} FROM ${ORDERS(input)} GROUP BY ALL`),
    contenders: [onOrders(['--group-by', groupBy, ...steps, ...more], input, types)],
  };
}

const COUNT_AND_SUM = [
  ['n', 'count()', 'count(*)'],
  ['total', 'sum(quantity * unit_price)'],
];

function sorting(keys, { input = orders(), types = ORDER_TYPES, more = [], orderBy = keys } = {}) {
  return {
    baseline: duckdb(`SELECT * FROM ${ORDERS(input)} ORDER BY ${orderBy}`),
    contenders: [onOrders(['--sort', keys, ...more], input, types)],
  };
}

function lookingUp(reference, types, key, take, { input = orders(), more = [] } = {}) {
  return {
    anyOrder: true,
    baseline: duckdb(`SELECT o.*, ${take} FROM ${ORDERS(input)} o JOIN ${readCsv(reference, types)} USING (${key})`),
    contenders: [onOrders(['--lookup', reference, '--on', key, '--take', take, ...more], input)],
  };
}

function differing(inputs, more, types = SNAPSHOT_TYPES) {
  const [, ...others] = Object.keys(SNAPSHOT_TYPES);
  const [older, newer] = inputs.map((input) => readCsv(input, SNAPSHOT_TYPES));
  const values = others.map((name) => `CASE WHEN n.id IS NULL THEN o.${name} ELSE n.${name} END AS ${name}`);
  const differs = others.map((name) => `o.${name} IS DISTINCT FROM n.${name}`).join(' OR ');
  return {
    anyOrder: true,
    baseline: duckdb(
      `SELECT CASE WHEN o.id IS NULL THEN 'new' WHEN n.id IS NULL THEN 'deleted' ELSE 'updated' END AS change,
       coalesce(n.id, o.id) AS id, ${values} FROM ${older} o FULL JOIN ${newer} n ON o.id = n.id
       WHERE o.id IS NULL OR n.id IS NULL OR ${differs}`,
    ),
    contenders: [load(inputs, types, ['--key', 'id', ...more], 'Millrace, command')],
  };
}

const withLibrary = (must, { contenders, ...workload }, ...library) => ({
  ...workload,
  must,
  contenders: [...contenders, inLibrary(...library)],
});

const diff = (must, sorted) =>
  withLibrary(
    must,
    differing(snapshots(), sorted ? ['--sorted'] : []),
    'diff',
    snapshots(),
    [SNAPSHOT_TYPES, SNAPSHOT_TYPES],
    { key: ['id'], sorted },
  );

const products = () =>
  generated('products', 'sku,title', 100_000, () => {
    const { below } = seeded(5);
    return (id) => `SKU-${String(id - 1).padStart(5, '0')},Product number ${below(1e9)}`;
  });

/** 14 million orders are ten times the budget. */
const SPILLING = () => ({ input: orders(14_000_000), more: ['--memory', '128MB'] });
const withinBudget = (workload) => ({ ...workload, must: { megabytes: 328 } });

export default {
  aggregate: () =>
    withLibrary(
      { ratio: 1.5, megabytes: 200 },
      aggregating('country,status', COUNT_AND_SUM),
      'aggregate',
      [orders()],
      [ORDER_TYPES],
      {
        groupBy: ['country', 'status'],
        columns: Object.fromEntries(COUNT_AND_SUM),
      },
    ),
  lookup: () =>
    withLibrary(
      { ratio: 2, megabytes: 350 },
      lookingUp(customers(), CUSTOMER_TYPES, 'customer_id', 'segment,email'),
      'lookup',
      [orders(), customers()],
      [ORDER_TYPES, CUSTOMER_TYPES],
      { on: ['customer_id'], take: ['segment', 'email'] },
    ),
  sort: () =>
    withLibrary(
      { ratio: 1.5, megabytes: 1024 },
      sorting('customer_id,order_id'),
      'sort',
      [orders()],
      [ORDER_TYPES],
      ['customer_id', 'order_id'],
    ),
  diff: () => diff({ ratio: 2, megabytes: 250 }, true),
  'diff-unsorted': () => diff({ ratio: 1, megabytes: 1331 }, false),

  'width-keyed-sort-strings': () => sorting('last_name,sku,order_id'),
  'width-keyed-sort-undeclared': () => sorting('customer_id,order_id', { types: {} }),
  'width-keyed-sort-small': () => sorting('customer_id,order_id', { input: orders(50_000) }),
  'width-keyed-lookup-strings': () => lookingUp(products(), { sku: 'string', title: 'string' }, 'sku', 'title'),
  'width-keyed-lookup-spilled': () =>
    lookingUp(customers(), CUSTOMER_TYPES, 'customer_id', 'segment,email', { more: ['--memory', '32MB'] }),
  'width-keyed-million-groups': () => aggregating('sku,country', COUNT_AND_SUM),
  'width-keyed-customer-groups': () => aggregating('customer_id', [...COUNT_AND_SUM, ['latest', 'max(ordered_at)']]),
  'width-keyed-count-distinct': () => aggregating('country', [['buyers', 'count(distinct customer_id)']]),
  'width-keyed-aggregate-undeclared': () => aggregating('country,status', COUNT_AND_SUM, { types: {} }),
  'width-keyed-diff-undeclared': () => differing(snapshots(), ['--sorted'], {}),

  'width-spill-sort': () => withinBudget(sorting('customer_id,order_id', SPILLING())),
  'width-spill-aggregate': () =>
    withinBudget(aggregating('order_id,sku', [...COUNT_AND_SUM, ['note', 'max(note)']], SPILLING())),
  'width-spill-diff': () => withinBudget(differing(snapshots(), SPILLING().more)),
};
