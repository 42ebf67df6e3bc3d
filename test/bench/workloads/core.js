import { join } from 'node:path';
import { COMMAND, duckdb, job, load, output, readCsv } from '../contenders.js';
import { folder, ORDER_TYPES, orders } from '../inputs.js';

export const DERIVE = {
  types: ORDER_TYPES,
  where: 'status != "cancelled"',
  columns: {
    net: 'quantity * unit_price * (1 - discount)',
    full_name: 'first_name + " " + last_name',
    country_code: 'UPPER(country)',
  },
};

export const deriveSteps = (columns) =>
  Object.entries(columns).flatMap(([name, formula]) => ['--derive', `${name}=${formula}`]);
export const DERIVE_STEPS = ['--where', DERIVE.where, ...deriveSteps(DERIVE.columns)];

export const deriveQuery = (from) =>
  `SELECT *, quantity * unit_price * (1 - discount) AS net, first_name || ' ' || last_name AS full_name,
   upper(country) AS country_code FROM ${from} WHERE status <> 'cancelled'`;

export const deriveInLibrary = (input) =>
  job('Millrace, library', 'derive', [input, output('library'), JSON.stringify(DERIVE)], [output('library')]);

export default {
  derive: () => ({
    must: { ratio: 2.5, megabytes: 200 },
    baseline: duckdb(deriveQuery(readCsv(orders(), ORDER_TYPES))),
    contenders: [load(orders(), ORDER_TYPES, DERIVE_STEPS, 'Millrace, command'), deriveInLibrary(orders())],
  }),
  watching() {
    const watched = (label, ...flags) => load(orders(), ORDER_TYPES, [...DERIVE_STEPS, ...flags], label);
    return {
      must: { timeRatio: 1.03 },
      baseline: watched('quiet', '--quiet'),
      contenders: [watched('live, with the record', '--log', 'live', '--report', join(folder, 'record.json'))],
    };
  },
  // The peer finds the same of each column but its type and histogram, and checks only the pair that proves to be a key.
  'width-profile': () => {
    const facts = (name) =>
      `SELECT count(v), sum(n) FILTER (v IS NULL), min(v)::text, max(v)::text, min(length(v::text)), max(length(v::text)),
       arg_max(v, n, 5)::text FROM (SELECT ${name} AS v, count(*) AS n FROM t GROUP BY ALL)`;
    return {
      sameOutput: false,
      baseline: duckdb(
        `WITH t AS MATERIALIZED (FROM ${readCsv(orders(1_000_000), ORDER_TYPES)})
         SELECT *, (SELECT count(*) FROM (SELECT DISTINCT customer_id, ordered_at FROM t))
         FROM (${Object.keys(ORDER_TYPES).map(facts).join(' UNION ALL ')})`,
      ),
      contenders: [{ label: 'Millrace', args: [COMMAND, 'profile', orders(1_000_000)] }],
    };
  },
  rows: () => ({
    must: { ratio: 5 },
    baseline: job('csv-parse', 'rows', ['csv-parse', orders()]),
    contenders: [job('Millrace', 'rows', ['millrace', orders()])],
  }),
  start: () => ({
    must: { extraMilliseconds: 80 },
    sameOutput: false,
    baseline: { label: 'node -e 0', args: ['-e', '0'] },
    contenders: [load(orders(10), {}, [])],
  }),
};
