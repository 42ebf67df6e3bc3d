// The steps on either side of the user's module. They run in the segments before and after it.

import {
  blankColumn,
  type Column,
  copyValues,
  dataType,
  defineStep,
  encodeKeys,
  type Field,
  type Layout,
  type Parcel,
  pack,
  Schema,
  unpack,
} from 'millrace/kernel';
import { BUCKET_TYPE, bucketsOf } from './partitions.js';
import type { SliceResult } from './protocol.js';

/** Packs the rows. With a key, its bytes and its bucket follow their columns. */
export const packForWorkers = defineStep<{ partitionBy: readonly string[]; reads: readonly string[] }>(
  import.meta.url,
  'fanOut.pack',
  ({ partitionBy, reads }, input) => {
    for (const name of reads) input.schema.indexOf(name);
    const indexes = partitionBy.map((name) => input.schema.indexOf(name));
    const types = indexes.length > 0 ? [dataType('binary'), BUCKET_TYPE] : [];
    const schema = new Schema(
      [...input.schema.fields, ...types.map((type) => ({ name: '', type }))],
      input.schema.origin,
    );
    return {
      schema,
      run(buffer, { deliver }) {
        const keys =
          indexes.length > 0 &&
          encodeKeys(
            indexes.map((index) => buffer.column(index)),
            buffer.rows,
            buffer.size,
          );
        const extras = keys ? [keys, bucketsOf(keys, buffer.rows)] : [];
        deliver(pack(buffer.withColumns(schema, [...buffer.columns, ...extras])));
      },
    };
  },
);

export interface Gathered {
  layout: Layout;
  slices: SliceResult[];
}

/** Puts what the workers made beside the rows that they made it from. */
export const addResults = defineStep<readonly Field[], Parcel<Gathered>>(
  import.meta.url,
  'fanOut.add',
  (adds, input) => {
    const addedSchema = new Schema(adds);
    return {
      schema: adds.reduce((schema, { name, type }) => schema.with(name, type), input.schema),
      run({ bytes, meta: { layout, slices } }, { report, reportOn }) {
        const buffer = unpack(input.schema, { bytes, meta: layout });
        reportOn(buffer);
        const columns: Column[] = adds.map(({ type }) => blankColumn(type, buffer.size));
        for (const { rows, added, faults } of slices) {
          const part = unpack(addedSchema, added);
          for (const [index, column] of columns.entries()) copyValues(part.column(index), part.rows, column, rows);
          for (const [row, fault] of faults) report(row, fault);
        }
        return adds.reduce((result, { name }, index) => result.withColumn(name, columns[index]), buffer);
      },
    };
  },
);
