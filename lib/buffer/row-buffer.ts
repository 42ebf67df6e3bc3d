import type { Place } from '../errors.js';
import { Column } from './columns/index.js';
import { rowObjects } from './row-objects.js';
import type { Row, Schema } from './schema.js';
import type { Selection } from './selection.js';

/** A column that is worked out only if a step asks for it. */
export interface LazyColumn {
  resolve(): Column;
}

/** A column made by `make` on first use. */
export function lazyColumn(make: () => Column): LazyColumn {
  let column: Column | undefined;
  return { resolve: () => (column ??= make()) };
}

/** A file or stream that rows come from. */
export type Source = Omit<Place, 'line'>;

/** The source of a row is `sources[floor(position / POSITIONS_PER_SOURCE)]`, and the remainder is its line. */
export const POSITIONS_PER_SOURCE = 2 ** 36;

/** Where each row of a buffer came from. */
export interface Origin {
  readonly sources: readonly Source[];
  readonly positions: Float64Array;
}

export function placeAt(sources: readonly Source[], position: number): Place {
  const index = Math.floor(position / POSITIONS_PER_SOURCE);
  const { source, unit } = sources[index];
  return { source, unit, line: position - index * POSITIONS_PER_SOURCE };
}

/** The origin of rows that came from these places. */
export function originOf(places: readonly Place[]): Origin {
  const sources: Source[] = [];
  const positions = new Float64Array(places.length);
  for (let row = 0, index = -1; row < places.length; row++) {
    const { source, unit, line } = places[row];
    if (index < 0 || sources[index].source !== source) index = sources.findIndex((other) => other.source === source);
    if (index < 0) index = sources.push({ source, unit }) - 1;
    positions[row] = index * POSITIONS_PER_SOURCE + line;
  }
  return { sources, positions };
}

/** Thousands of rows in columns: the chunk of every Millrace stream. It is never changed, only viewed anew. */
export class RowBuffer {
  constructor(
    readonly schema: Schema,
    readonly columns: readonly (Column | LazyColumn)[],
    /** The rows in play. A filter narrows this and copies nothing. */
    readonly rows: Selection,
    readonly origin: Origin,
  ) {}

  /** How many rows are in play. */
  get rowCount(): number {
    return this.rows.length;
  }

  /** The length of its columns, which counts the rows filtered out as well. */
  get size(): number {
    return this.origin.positions.length;
  }

  /** A column by name or position. */
  column(key: string | number): Column {
    const column = this.columns[typeof key === 'number' ? key : this.schema.indexOf(key)];
    return column instanceof Column ? column : column.resolve();
  }

  /** The same rows with a column added, or replaced if the name is taken. */
  withColumn(name: string, column: Column): RowBuffer {
    const index = this.schema.find(name);
    const columns = index < 0 ? [...this.columns, column] : this.columns.with(index, column);
    return this.withColumns(this.schema.with(name, column.type), columns);
  }

  /** The same rows with other columns. */
  withColumns(schema: Schema, columns: readonly (Column | LazyColumn)[]): RowBuffer {
    return new RowBuffer(schema, columns, this.rows, this.origin);
  }

  /** The same columns with some of the rows. */
  narrow(rows: Selection): RowBuffer {
    return rows === this.rows ? this : new RowBuffer(this.schema, this.columns, rows, this.origin);
  }

  /** The file and line that a row came from. */
  placeOf(row: number): Place {
    return placeAt(this.origin.sources, this.origin.positions[row]);
  }

  /** The rows in play as plain objects. */
  toObjects(): Row[] {
    return rowObjects(
      this.schema.names,
      this.columns.map((_, index) => this.column(index)),
      this.rows,
    );
  }
}
