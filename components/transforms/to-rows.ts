import {
  asynchronous,
  bufferOf,
  defineStep,
  type Field,
  type Flow,
  pack,
  type Row,
  type RowBuffer,
  type RowErrorOptions,
  Schema,
  type TransformComponent,
  UsageError,
} from 'millrace/kernel';
import { converter } from './data-conversion.js';
import { BATCH_ROWS } from './js.js';

/** A stream of objects that `for await` knows the type of. */
export type RowStream<R> = { [Symbol.asyncIterator](): NodeJS.AsyncIterator<R> } & TransformComponent;

const conform = defineStep<readonly Field[]>(import.meta.url, 'toRows', (fields, input) => {
  const converters = fields.map((field) => converter({ field, from: field.name, format: {} }, input.schema));
  const schema = input.schema.withFields(fields);
  return {
    schema,
    run(buffer, context) {
      const columns = converters.map((convert) => convert(buffer, context.report));
      context.deliver(pack(context.withoutBadRows(buffer.withColumns(schema, columns))));
    },
  };
});

async function* conformed(flow: Flow, fields: readonly Field[]): AsyncGenerator<RowBuffer> {
  for await (const delivery of flow.deliveries(conform, fields)) yield bufferOf(delivery);
}

/** Turns row buffers into one plain object for each row. With a schema, the objects have just its columns, in its types. */
export function toRows<R = Row>(schema?: Schema<R>, options: RowErrorOptions = {}): RowStream<R> {
  if (schema !== undefined && !(schema instanceof Schema))
    throw new UsageError("toRows takes a schema: toRows(schema({ id: 'int32' })).");
  return asynchronous({ kind: 'toRows', options, gives: 'objects' }, async (flow) => {
    for await (const buffer of schema ? conformed(flow, schema.fields) : flow.buffers()) {
      for (let first = 0; first < buffer.rowCount; first += BATCH_ROWS) {
        await flow.sendObjects(buffer.narrow(buffer.rows.subarray(first, first + BATCH_ROWS)).toObjects());
      }
    }
  });
}
