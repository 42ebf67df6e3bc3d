// A component with two inputs has one `error` port, so its bad rows have the columns of both, as text.

import { type Field, formatColumn, lazyColumn, nullColumn, type RowBuffer, type Schema } from 'millrace/kernel';
import { asText } from '../object-rows.js';
import { unionSchema } from '../union-schema.js';

export interface TextRows {
  fields: readonly Field[];
  /** By input, the place of each of those columns in it, or -1. */
  places: number[][];
}

export function textRowsOf(schemas: readonly Schema[]): TextRows {
  const { schema, places } = unionSchema(
    '',
    schemas.map((own) => ['', asText(own)]),
  );
  return { fields: schema.fields, places };
}

/** The rows of one input in those columns. */
export function asTextRows(buffer: RowBuffer, schema: Schema, places: readonly number[]): RowBuffer {
  const columns = schema.fields.map(({ type }, index) =>
    lazyColumn(() =>
      places[index] < 0
        ? nullColumn(type, buffer.size)
        : formatColumn(buffer.column(places[index]), buffer.rows).retyped(type),
    ),
  );
  return buffer.withColumns(schema, columns);
}
