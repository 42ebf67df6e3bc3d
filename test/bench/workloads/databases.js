// These make and drop tables named bench_*, in the databases that POSTGRES_URL and MSSQL_URL name.

import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { COMMAND, job, output } from '../contenders.js';
import { folder, ORDER_TYPES, orders } from '../inputs.js';

const { POSTGRES_URL, MSSQL_URL } = process.env;
const MILLION = 1_000_000;
const TOTALS = 'count(*), sum(order_id), sum(round(unit_price * 100)), sum(length(note)), max(ordered_at)';

const columnsIn = (spelling) => Object.entries(ORDER_TYPES).map(([name, type]) => `${name} ${spelling[type] ?? type}`);
const COLUMNS = columnsIn({ int64: 'bigint', int32: 'int', string: 'text' });
export const needs = (name, workload) => () => (process.env[name] ? workload() : { skip: `${name} is not set` });

/** `millrace load`, between any two places. */
const copy = (label, from, to, more) => ({ label, args: [COMMAND, 'load', from, to], ...more });

const psqlArgs = (...commands) => [
  '-XAtq',
  '-v',
  'ON_ERROR_STOP=1',
  POSTGRES_URL,
  ...commands.flatMap((each) => ['-c', each]),
];
const psql = (...commands) => execFileSync('psql', psqlArgs(...commands), { encoding: 'utf8', stdio: 'pipe' });
const copyIn = (table, count) => `\\copy ${table} FROM '${orders(count)}' CSV HEADER`;
const newTable = (table, more = '') =>
  psql(`DROP TABLE IF EXISTS ${table}`, `CREATE TABLE ${table} (${COLUMNS}) ${more}`);
export const intoPostgres = {
  before: () => newTable('bench_in') + psql('CHECKPOINT'),
  check: () => psql(`SELECT ${TOTALS} FROM bench_in`, 'DROP TABLE bench_in'),
};

function filled(count) {
  const table = `bench_${count}`;
  newTable(table);
  psql(copyIn(table, count), `VACUUM ANALYZE ${table}`, 'CHECKPOINT');
  process.once('exit', () => psql(`DROP TABLE IF EXISTS ${table}`));
  return table;
}

const SQLITE_FILE = join(folder, 'orders.db');
const sqlite = (sql) => execFileSync('sqlite3', [SQLITE_FILE, sql], { encoding: 'utf8' });
const intoSqlite = {
  before() {
    rmSync(SQLITE_FILE, { force: true });
    sqlite(`CREATE TABLE orders (${COLUMNS})`);
  },
  check: () => sqlite(`SELECT ${TOTALS} FROM orders`),
};

const toPostgres = (count, label = 'Millrace') => copy(label, orders(count), `${POSTGRES_URL}#bench_in`, intoPostgres);
const toSqlite = (count, label = 'Millrace') => copy(label, orders(count), `${SQLITE_FILE}#orders`, intoSqlite);
const fromTable = (table, label = 'Millrace') => copy(label, table, output('table'), { outputs: [output('table')] });
const atTwoSizes = (contender) => ({
  sameOutput: false,
  baseline: contender(MILLION, '1 million rows'),
  contenders: [contender(10 * MILLION, '10 million rows')],
});

const plainMssql = (...args) => job('plain mssql script', 'mssql', [MSSQL_URL, ...args]);
const onMssql = (...args) => execFileSync(process.execPath, plainMssql(...args).args, { encoding: 'utf8' });
const MSSQL_COLUMNS = columnsIn({ int64: 'bigint', int32: 'int', string: 'nvarchar(40)', timestamp: 'datetime2(0)' });
const intoMssql = {
  before: () =>
    onMssql('run', `DROP TABLE IF EXISTS bench_in; CREATE TABLE bench_in (${MSSQL_COLUMNS.join(' NULL,')} NULL)`),
  check: () =>
    onMssql('run', 'SELECT count(*) n, sum(order_id) i, sum(len(note)) t FROM bench_in; DROP TABLE bench_in'),
};
const toMssql = () => copy('Millrace', orders(MILLION), `${MSSQL_URL}#bench_in`, intoMssql);

export default {
  'postgres-in': needs('POSTGRES_URL', () => ({
    must: { ratio: 1 },
    baseline: { label: 'psql \\copy', program: 'psql', args: psqlArgs(copyIn('bench_in', MILLION)), ...intoPostgres },
    contenders: [toPostgres(MILLION)],
  })),
  'postgres-out': needs('POSTGRES_URL', () => {
    const table = filled(MILLION);
    const args = psqlArgs(`\\copy ${table} TO '${output('psql')}' CSV HEADER`);
    return {
      must: { ratio: 0.8 },
      baseline: { label: 'psql \\copy', program: 'psql', args, outputs: [output('psql')] },
      contenders: [fromTable(`${POSTGRES_URL}#${table}`)],
    };
  }),
  'sqlite-in': () => ({
    must: { ratio: 0.8 },
    baseline: {
      label: 'sqlite3 .import',
      program: 'sqlite3',
      args: [SQLITE_FILE, `.import --csv --skip 1 '${orders(MILLION)}' orders`],
      ...intoSqlite,
    },
    contenders: [toSqlite(MILLION)],
  }),
  'mssql-in': needs('MSSQL_URL', () => ({
    must: { ratio: 2 },
    baseline: { ...plainMssql('load', 'bench_in', orders(MILLION)), ...intoMssql },
    contenders: [toMssql()],
  })),
  'mssql-out': needs('MSSQL_URL', () => {
    intoMssql.before();
    execFileSync(process.execPath, toMssql().args, { stdio: 'pipe' });
    process.once('exit', () => onMssql('run', 'DROP TABLE IF EXISTS bench_in'));
    return {
      must: { ratio: 2 },
      baseline: { ...plainMssql('read', 'bench_in', output('mssql')), outputs: [output('mssql')] },
      contenders: [fromTable(`${MSSQL_URL}#bench_in`)],
    };
  }),
  'width-memory-postgres-in': needs('POSTGRES_URL', () => atTwoSizes(toPostgres)),
  'width-memory-postgres-out': needs('POSTGRES_URL', () =>
    atTwoSizes((count, label) => fromTable(`${POSTGRES_URL}#${filled(count)}`, label)),
  ),
  'width-memory-sqlite-in': () => atTwoSizes(toSqlite),
  'width-partitions': needs('POSTGRES_URL', () => {
    newTable('bench_parts', 'PARTITION BY HASH (order_id)');
    for (const part of [0, 1])
      psql(`CREATE TABLE bench_part_${part} PARTITION OF bench_parts FOR VALUES WITH (MODULUS 2, REMAINDER ${part})`);
    psql(copyIn('bench_parts', MILLION), 'CREATE INDEX ON bench_parts (order_id)', 'VACUUM ANALYZE bench_parts');
    process.once('exit', () => psql('DROP TABLE bench_parts'));
    const read = (label, partitions) =>
      job(
        label,
        'partitions',
        [POSTGRES_URL, 'bench_parts', output('parts'), JSON.stringify({ partitions })],
        [output('parts')],
      );
    return {
      anyOrder: true,
      baseline: read('one connection'),
      contenders: [
        read('key range', { by: 'range', column: 'order_id', count: 2 }),
        read('modulo', { by: 'modulo', column: 'order_id', count: 2 }),
        read("the server's own", { by: 'server' }),
      ],
    };
  }),
};
