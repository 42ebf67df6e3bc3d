import { dataType, type Row, UsageError, type Value } from 'millrace/kernel';
import type { Dialect, ResultColumn, Statement, Table } from '../dialect.js';
import { type Lease, schemaOf } from '../lease.js';
import { type SqlParams, statementsOf } from '../statements.js';

/** The rows to read: a user's query as it is, or a SELECT on a table or on that query. */
export class Selection {
  private list = '*';
  private conditions: string[] = [];
  private values: Value[] = [];
  private from: string | undefined;
  private readonly query: string;

  constructor(
    private readonly dialect: Dialect,
    query: string,
    params?: SqlParams,
    private readonly table?: Table,
  ) {
    const statements = table ? [{ sql: '' }] : statementsOf(query, dialect, params);
    if (statements.length !== 1) throw new UsageError('The query of sqlSource must be one statement.');
    this.query = statements[0].sql;
    this.values = [...((statements[0] as Statement).values ?? [])];
    this.from = table?.sql;
  }

  static ofTable({ dialect }: Lease, table: Table, origin: string, names?: readonly string[]): Selection {
    const schema = schemaOf(table, origin);
    const columns = names?.map((name) => table.columns[schema.indexOf(name)]) ?? table.columns;
    const selection = new Selection(dialect, '', undefined, table);
    selection.list = columns.map(({ name }) => dialect.quote(name)).join(', ');
    return selection;
  }

  /** The same rows under one more condition, which may ask `bind` for the placeholder of a value. */
  where(condition: (bind: (value: Value) => string) => string, from = this.from): Selection {
    const values = [...this.values];
    const text = condition((value) => this.dialect.placeholder(values.push(value)));
    const conditions = text === '' ? this.conditions : [...this.conditions, `(${text})`];
    return Object.assign(Object.create(Selection.prototype), this, { from, values, conditions });
  }

  statement(list = this.list): Statement {
    const { query, conditions, values } = this;
    if (!this.from && conditions.length === 0 && list === '*') return { sql: query, values };
    const where = conditions.length > 0 ? ` WHERE ${conditions.join(' AND ')}` : '';
    return { sql: `SELECT ${list} FROM ${this.from ?? `(${query}) AS q`}${where}`, values };
  }

  /** A column by its name in any case, and its quoted name. */
  async column(lease: Lease, name: string): Promise<ResultColumn & { sql: string }> {
    const columns = this.table?.columns ?? (await lease.rowsOf(this.where(() => '1 = 0').statement())).columns;
    const column = columns[schemaOf({ columns }, lease.name).indexOf(name)];
    return { ...column, sql: this.dialect.quote(column.name) };
  }

  /** The least and the greatest value of a column, as the server writes them. */
  async bounds(lease: Lease, column: string): Promise<Row> {
    const statement = this.statement(`MIN(${column}) AS low, MAX(${column}) AS high`);
    return (await lease.rowsOf(statement, dataType('string'))).rows[0];
  }
}
