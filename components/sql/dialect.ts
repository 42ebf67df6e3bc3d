// All that a database's folder must provide. Nothing outside those folders knows which database runs.

import {
  type Column,
  type DataType,
  MillraceError,
  type Piece,
  type ReportFault,
  type Row,
  type Selection,
  type Value,
} from 'millrace/kernel';
import type { Records } from '../csv/index.js';

export interface TableName {
  schema?: string;
  name: string;
}

/** SQL in the server's own form, and the values of its placeholders in order. */
export interface Statement {
  sql: string;
  values?: readonly Value[];
}

export interface ResultColumn {
  name: string;
  type: DataType;
  /** The server's name for that type. */
  sqlType: string;
  /** The server does not put its values in their proper order. */
  unordered?: boolean;
}

/** A result, as CSV. The session is busy until its records have ended. */
export interface Rowset {
  columns: ResultColumn[];
  records: AsyncIterable<Records>;
}

/** A column of a table, as plain data. Its `type` holds just what the column can, or is `undeclared` if that is anything. */
export interface TableColumn<Wire = unknown> extends ResultColumn {
  notNull: boolean;
  hasDefault: boolean;
  identity: boolean;
  /** The server works it out, and it cannot be written. */
  computed: boolean;
  /** Whether a bulk load can write it. If not, it goes through a staging table. */
  direct: boolean;
  /** Its type in a staging table, which must take every value that the encoder lets through. */
  stagedAs: string;
  /** Whatever else the dialect needs to encode it. */
  wire: Wire;
}

export interface Table<Wire = unknown> {
  /** Its quoted name in full. */
  sql: string;
  columns: TableColumn<Wire>[];
  /** The tables with a foreign key to it, itself included, and whether a delete here changes them. */
  dependants: { sql: string; cascades: boolean }[];
}

/** What the whole input showed of a column that is to be created. */
export interface Extent {
  /** The bytes of its longest value. */
  longest: number;
  /** The most decimals of any value. */
  scale: number;
  isKey: boolean;
}

/** One connection, which does one thing at a time. */
export interface Session {
  /** Whether the server still has a transaction open that can commit. */
  readonly inTransaction: boolean;
  /** Returns how many rows were changed. */
  execute(statement: Statement): Promise<number>;
  /** Runs `statements` in order, in fewer round trips than `execute` would. Returns how many rows were changed. */
  executeAll?(statements: readonly Statement[]): Promise<number>;
  /** A `streamed` statement is one query, which may give more than memory holds. */
  read(statement: Statement, streamed: boolean): Promise<Rowset>;
  /** Adds rows that the dialect's encoder made. */
  load(table: string, columns: readonly TableColumn[], records: readonly Uint8Array[]): Promise<void>;
  /** Gives it back to the pool or, if it is `broken`, stops what it is doing and closes it. */
  release(broken: boolean): Promise<void>;
}

/** A session that is to `read` finds nothing where there is no database. One that is to `write` makes one, if it can. */
export type Purpose = 'read' | 'write';

/** For a driver whose sessions cost more if their statements must be interruptible. */
export interface SessionUse {
  /** A signal may end the session during a statement. */
  isCancellable: boolean;
  /** It runs the caller's SQL, or one statement over a whole input, so the size of the database does not bound its time. */
  mayRunLong?: boolean;
}

export interface Pool {
  /** The database's name in messages. It never holds a password. */
  readonly name: string;
  /** The same for every pool on the same database. */
  readonly identity: string;
  readonly user?: string;
  /** For a database that is a file, its path and whether it is there. */
  readonly file?: { path: string; exists(): boolean };
  acquire(purpose: Purpose, use: SessionUse): Promise<Session>;
  close(): Promise<void>;
}

/** What a dialect's own queries run on. Their parameters are written `@name`. */
export interface Catalogue {
  query(sql: string, params?: Record<string, Value>): Promise<Row[]>;
}

/** Makes the pieces of a column's values as a bulk load takes them, and reports those that it cannot take. */
export type CellEncoder = (values: Column, rows: Selection, report: ReportFault) => Piece[];

export interface Dialect<Wire = unknown> {
  readonly name: string;
  /** A pool for an address or for the driver's own pool, if that is of this database. It connects on first use. */
  open(target: string | object): Pool | undefined;
  accepts(address: string): boolean;

  quote(name: string): string;
  /** By what opens a quoted text or a comment, the pattern that ends it. `$$` stands for dollar quotes. */
  readonly quotes: Readonly<Record<string, string>>;
  /** When one text may hold several statements. */
  readonly batches: 'always' | 'without parameters' | 'never';
  /** The nth parameter, counting from 1. */
  placeholder(number: number): string;
  /** A value as one of a type. */
  cast(value: string, sqlType: string): string;
  /** Whether two values of a column differ. NULL equals NULL, and letter case counts. */
  differs(a: string, b: string, column: TableColumn<Wire>): string;
  readonly sql: {
    begin: string;
    savepoint(name: string): string;
    rollBackTo(name: string): string;
    release?(name: string): string;
    /** Keeps other writers out of a table until the transaction ends. */
    lock?(table: string): string;
    /** A query that waits until no other transaction has the lock `@name`, and takes it. */
    claimName?: string;
    /** The definition of a primary key that the server numbers from 1. */
    identity: string;
    /** Likewise for a staging table, where it need not be a key. */
    ordinal: string;
    temporaryName(name: string): string;
    createTemporary: string;
    /** What readies a filled staging table for joins on some columns. */
    prepareStage(table: string, index: string, keys: readonly string[]): string[];
    /** An insert that writes an identity column, whose `list` of columns is in parentheses. */
    insertIdentity(table: string, list: string, query: string): string;
  };
  /** The most decimals of a second that it stores. */
  readonly timeScale: number;
  /** The type of a new column. */
  typeFor(type: DataType, extent: Extent): string;
  /** The quoted name of a table that is to be made. */
  nameOf(table: TableName): string;
  describe(catalogue: Catalogue, table: TableName, session: Session): Promise<Table<Wire> | undefined>;
  /** Has an identity column go on from the highest value that it now holds. */
  afterIdentity?(catalogue: Catalogue, table: Table<Wire>, column: TableColumn<Wire>): Promise<void>;

  /** The bytes before and after the cells of each record. */
  frame(columnCount: number): [Uint8Array, Uint8Array];
  encoder(column: TableColumn<Wire>, staged: boolean): CellEncoder;

  /** Whether a load of these columns must go through a staging table, though each could be written directly. */
  mustStage?(table: Table<Wire>, loaded: readonly TableColumn<Wire>[]): boolean;
  /** A session cannot be trusted to go on after a bulk load has failed. */
  readonly failedLoadIsFatal?: boolean;

  /** What follows FROM to read each of the server's own partitions of a table, with its condition if it has one. */
  partitionsOf?(catalogue: Catalogue, table: Table<Wire>): Promise<{ from: string; where?: string }[]>;
  /** What begins a transaction for reading; what gives the SQL by which another sees the same rows; and whether several connections read faster than one. */
  readonly snapshot: { begin?: string; share?(catalogue: Catalogue): Promise<string>; parallel: boolean };
}

/** A failure that a database or its driver reported. */
export class DatabaseError extends MillraceError {
  override name = 'DatabaseError';

  constructor(
    /** The database's name. */
    database: string,
    /** The server's own words. */
    readonly problem: string,
    /** The server's or the system's code for it. */
    readonly code: string | number | undefined,
    /** Whether a row's values are to blame, as they are for a broken constraint. */
    readonly refusesRow: boolean,
    remedy = '',
  ) {
    super(`${database}: ${problem.replace(/\.?$/, '.')} ${remedy}`.trimEnd());
  }
}
