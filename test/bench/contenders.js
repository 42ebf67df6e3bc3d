import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { folder } from './inputs.js';

const pathTo = (relative) => fileURLToPath(new URL(relative, import.meta.url));

export const COMMAND = pathTo('../../dist/bin/millrace.js');

export const output = (name) => join(folder, `out-${name}.csv`);

/** A script in jobs/. */
export function job(label, script, args, outputs) {
  return { label, args: [pathTo(`./jobs/${script}.js`), ...args], outputs };
}

export const typeFlags = (types) => Object.entries(types).flatMap(([name, type]) => ['--type', `${name}=${type}`]);

/** `millrace load` on one input, or `millrace diff` on two. */
export function load(input, types, steps, label = 'Millrace') {
  const to = output(label.replace(/\W/g, ''));
  return {
    label,
    args: [COMMAND, Array.isArray(input) ? 'diff' : 'load', ...[input].flat(), to, ...typeFlags(types), ...steps],
    outputs: [to],
  };
}

const DUCKDB_TYPES = {
  int32: 'INTEGER',
  int64: 'BIGINT',
  float32: 'FLOAT',
  float64: 'DOUBLE',
  guid: 'UUID',
  string: 'VARCHAR',
};

/** DuckDB's reader of a file whose column types it is told. */
export function readCsv(input, types, options = '') {
  const columns = Object.entries(types).map(([name, type]) => `'${name}': '${DUCKDB_TYPES[type] ?? type}'`);
  return `read_csv('${input}', header = true, auto_detect = false, columns = {${columns}}${options})`;
}

/** DuckDB on all cores, writing a query's result as CSV. */
export function duckdb(query, options = '') {
  return job('DuckDB', 'duckdb', [`COPY (${query}) TO '${output('duckdb')}' (HEADER${options})`], [output('duckdb')]);
}
