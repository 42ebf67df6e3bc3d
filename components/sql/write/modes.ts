// The statements of each mode, in SQL that all three databases take. The staging table has the alias `millrace_row`.

import { evaluate, MillraceError, quoted, suggest, typeName, UsageError } from 'millrace/kernel';
import type { Dialect, Statement, Table, TableColumn } from '../dialect.js';
import type { Lease } from '../lease.js';
import { named } from '../names.js';
import { sqlValue } from '../statements.js';
import type { Settings } from './options.js';

export const ORDINAL = 'millrace_ordinal';

/** A statement, and the count in the run record that its rows add to. */
export interface Change {
  statement: Statement;
  counted: 'inserted' | 'updated' | 'deleted' | 'closed';
}

export interface Plan {
  check?(lease: Lease): Promise<void>;
  /** What is done once, before the rest. */
  first: Change[];
  /** What is done for the staged rows that meet a condition. */
  forRows(condition: string): Change[];
}

/** A staging table beside its target. */
export class Stage {
  readonly keys: TableColumn[];

  constructor(
    readonly dialect: Dialect,
    readonly name: string,
    readonly table: Table,
    readonly columns: readonly TableColumn[],
    keys: readonly string[],
  ) {
    this.keys = keys.map((key) => this.loaded(key));
  }

  loaded(name: string): TableColumn {
    return columnOf(this.columns, name, 'The input');
  }

  /** A column of the stage, in the type of the target's. */
  value({ name, sqlType, stagedAs }: TableColumn): string {
    const own = `millrace_row.${this.dialect.quote(name)}`;
    return stagedAs.replace(/ COLLATE .*/, '') === sqlType ? own : this.dialect.cast(own, sqlType);
  }

  target({ name }: TableColumn): string {
    return `${this.table.sql}.${this.dialect.quote(name)}`;
  }

  get sameKey(): string {
    return this.keys.map((key) => `${this.target(key)} = ${this.value(key)}`).join(' AND ');
  }

  differs(columns: readonly TableColumn[]): string {
    return `(${columns.map((column) => this.dialect.differs(this.target(column), this.value(column), column)).join(' OR ')})`;
  }

  /** Brings some columns up to date in the rows where they differ, if there are such columns. */
  update(columns: readonly TableColumn[], condition: string): Change[] {
    if (columns.length === 0) return [];
    const assignments = columns
      .map((column) => `${this.dialect.quote(column.name)} = ${this.value(column)}`)
      .join(', ');
    const sql = `UPDATE ${this.table.sql} SET ${assignments} FROM ${this.name} millrace_row WHERE ${this.sameKey} AND ${condition} AND ${this.differs(columns)}`;
    return [{ statement: { sql }, counted: 'updated' }];
  }

  /** Inserts the staged rows that meet a condition, with values for some `more` columns. */
  insert(condition: string, more: readonly [TableColumn, string][] = [], values: Statement['values'] = []): Change {
    const pairs = [
      ...this.columns.filter(({ computed }) => !computed).map((column) => [column, this.value(column)] as const),
      ...more,
    ];
    const list = `(${pairs.map(([{ name }]) => this.dialect.quote(name)).join(', ')})`;
    const query = `SELECT ${pairs.map(([, value]) => value).join(', ')} FROM ${this.name} millrace_row WHERE ${condition} ORDER BY millrace_row.${ORDINAL}`;
    const { table } = this;
    const sql = this.columns.some(({ identity }) => identity)
      ? this.dialect.sql.insertIdentity(table.sql, list, query)
      : `INSERT INTO ${table.sql} ${list} ${query}`;
    return { statement: { sql, values }, counted: 'inserted' };
  }

  get isMissing(): string {
    return `NOT EXISTS (SELECT 1 FROM ${this.name} millrace_row WHERE ${this.sameKey})`;
  }

  isNew(among = '1 = 1'): string {
    return `NOT EXISTS (SELECT 1 FROM ${this.table.sql} WHERE ${this.sameKey} AND ${among})`;
  }

  /** The loaded columns that a change of a row may change. */
  get attributes(): TableColumn[] {
    return this.columns.filter((column) => !this.keys.includes(column) && !column.identity);
  }
}

function columnOf(columns: readonly TableColumn[], name: string, owner: string, remedy = ''): TableColumn {
  const column = named(columns, name);
  if (column) return column;
  throw new MillraceError(
    `${owner} has no column ${quoted(name)}. ${suggest(
      name,
      columns.map((each) => each.name),
      'columns',
    )} ${remedy}`.trimEnd(),
  );
}

function merge(stage: Stage, { deleteMissing }: Settings): Plan {
  const deletion: Change = {
    statement: { sql: `DELETE FROM ${stage.table.sql} WHERE ${stage.isMissing}` },
    counted: 'deleted',
  };
  return {
    first: deleteMissing ? [deletion] : [],
    forRows: (condition) => [
      ...stage.update(stage.attributes, condition),
      stage.insert(`${condition} AND ${stage.isNew()}`),
    ],
  };
}

/** A moment as the text of a value of a column, without what that cannot hold. */
function momentFor(at: string | Date, { name, type }: TableColumn): string {
  if (!['date', 'timestamp', 'timestamptz', 'string', 'undeclared'].includes(type.kind))
    throw new MillraceError(`Column ${quoted(name)} is ${typeName(type)}, but must hold a date or a timestamp.`);
  const cast =
    type.kind === 'date' ? 'DT_DBDATE' : `DT_DBTIMESTAMP2,${type.kind.startsWith('timestamp') ? type.scale : 3}`;
  return evaluate(`(${cast})@at`, { variables: { at: sqlValue(at, 'at') } }).text as string;
}

function roles(stage: Stage, history?: readonly string[], overwrite?: readonly string[]): TableColumn[][] {
  const { attributes } = stage;
  const [kept, corrected] = [history, overwrite].map((names) =>
    names?.map((name) => columnOf(attributes, name, 'Besides its key, the input')),
  );
  const twice = kept?.find((column) => corrected?.includes(column));
  if (twice) throw new UsageError(`Column ${quoted(twice.name)} is in both history and overwrite.`);
  const others = (taken: readonly TableColumn[] = []) => attributes.filter((column) => !taken.includes(column));
  return [kept ?? others(corrected), corrected ?? (kept ? others(kept) : [])];
}

function scd2(stage: Stage, options: NonNullable<Settings['scd2']>, closesMissing: boolean): Plan {
  const { dialect, table } = stage;
  const own = (name: string, option: string) =>
    columnOf(table.columns, name, `The table ${table.sql}`, `Add it, or name its own with ${option}.`);
  const [from, to] = [own(options.validFrom, 'validFrom'), own(options.validTo, 'validTo')];
  const current = options.current === null ? undefined : own(options.current, 'current');
  const [history, overwrite] = roles(stage, options.history, options.overwrite);
  const at = momentFor(options.at ?? new Date(), from);
  const moment = (column: TableColumn) => dialect.cast(dialect.placeholder(1), column.sqlType);
  const flag = (value: 0 | 1) =>
    dialect.cast(`'${current?.type.kind === 'string' ? 'NY'[value] : value}'`, current?.sqlType ?? '');
  const isCurrent = current ? `${stage.target(current)} = ${flag(1)}` : `${stage.target(to)} IS NULL`;
  const changed = (condition: string) =>
    `EXISTS (SELECT 1 FROM ${stage.name} millrace_row WHERE ${stage.sameKey} AND ${condition} AND ${stage.differs(history)})`;
  const close = (which: string): Change => {
    const assignments = [
      `${dialect.quote(to.name)} = ${moment(to)}`,
      ...(current ? [`${dialect.quote(current.name)} = ${flag(0)}`] : []),
    ];
    return {
      statement: {
        sql: `UPDATE ${table.sql} SET ${assignments.join(', ')} WHERE ${isCurrent} AND ${which}`,
        values: [at],
      },
      counted: 'closed',
    };
  };
  const opening: [TableColumn, string][] = [
    [from, moment(from)],
    ...(current ? [[current, flag(1)] as [TableColumn, string]] : []),
  ];
  return {
    async check(lease) {
      const closing = [
        ...(history.length > 0 ? [changed('1 = 1')] : []),
        ...(closesMissing ? [stage.isMissing] : []),
        '1 = 0',
      ].join(' OR ');
      const sql = `SELECT COUNT(*) AS later FROM ${table.sql} WHERE ${isCurrent} AND ${stage.target(from)} > ${moment(from)} AND (${closing})`;
      const [{ later }] = (await lease.rowsOf({ sql, values: [at] })).rows;
      if (Number(later) > 0)
        throw new MillraceError(
          `${table.sql} has versions that began after ${at}, and so cannot end then. Load changes in the order of their times.`,
        );
    },
    first: closesMissing ? [close(stage.isMissing)] : [],
    forRows: (condition) => [
      ...stage.update(overwrite, condition),
      ...(history.length > 0 ? [close(changed(condition))] : []),
      stage.insert(`${condition} AND ${stage.isNew(isCurrent)}`, opening, [at]),
    ],
  };
}

export function planOf(stage: Stage, settings: Settings): Plan {
  if (settings.scd2) return scd2(stage, settings.scd2, settings.deleteMissing);
  return settings.keyed ? merge(stage, settings) : { first: [], forRows: (condition) => [stage.insert(condition)] };
}
