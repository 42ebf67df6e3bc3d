import {
  asynchronous,
  type Job,
  type Origin,
  type Parcel,
  type Row,
  type RowErrorOptions,
  Schema,
  type Step,
  type TransformComponent,
  thrownFault,
  UsageError,
} from 'millrace/kernel';
import { gatherObjects } from './gather-objects.js';
import { asText, bufferFrom, isRow, snapshot, UnreadableRow } from './object-rows.js';
import { type Inference, inferSchema } from './object-schema.js';
import { estimateRowBytes } from './row-size.js';

const step: Step<{ inference?: Inference }, Parcel<{ objects: unknown[]; origin: Origin }>> = {
  name: 'fromRows',
  prepare: ({ inference }, { schema }) => ({
    badRows: asText(schema),
    run: ({ meta }, context) => bufferFrom(meta.objects, schema, inference, meta.origin, context),
  }),
};

function captureRow(row: unknown, names: readonly string[] | undefined): unknown {
  try {
    return snapshot(row, names);
  } catch (thrown) {
    return new UnreadableRow(thrownFault(thrown));
  }
}

/**
 * Turns plain objects into row buffers. With no schema the first 1,000 objects give the columns: numbers are
 * float64, bigints int64, Dates timestamps in UTC, and strings undeclared text. No row leaves until those objects have come,
 * so give a schema for a slow feed.
 */
export function fromRows<R>(schema?: Schema<R>, options: RowErrorOptions = {}): TransformComponent {
  if (schema !== undefined && !(schema instanceof Schema))
    throw new UsageError("fromRows takes a schema: fromRows(schema({ id: 'int32' })).");
  const component = asynchronous({ kind: 'fromRows', options, takes: 'objects' }, async (flow) => {
    const sources = [{ source: flow.name, unit: 'row' } as const];
    const { sample, batches } = await gatherObjects(flow.chunks(), estimateRowBytes, schema ? undefined : isRow);
    const inference = inferSchema(sample as Row[]);
    async function* jobs(): AsyncGenerator<Job> {
      let done = 0;
      for await (const objects of batches) {
        const positions = new Float64Array(objects.length);
        for (let row = 0; row < positions.length; row++) positions[row] = ++done;
        yield { bytes: new Uint8Array(0), meta: { objects, origin: { sources, positions } }, rowCount: objects.length };
      }
    }
    await flow.decode(step, schema ? {} : { inference }, (schema as Schema | undefined) ?? inference.schema, jobs());
  });
  // The copy is taken here because a stream may queue a chunk before its component sees it.
  const write = component.write.bind(component) as (...args: unknown[]) => boolean;
  const names = schema?.names;
  component.write = (row: unknown, encoding?: unknown, done?: unknown) => write(captureRow(row, names), encoding, done);
  return component;
}
