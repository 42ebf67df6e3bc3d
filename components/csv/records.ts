// Rows that another reader has written as CSV, because making columns of that is fast and is done on the workers.

import {
  BadRowError,
  type Block,
  type Flow,
  type Job,
  type Row,
  type RowBuffer,
  type Schema,
  type StepContext,
  scratch,
} from 'millrace/kernel';
import { decodeCsv } from './decode.js';
import { canonicalShape } from './lines.js';

/** Whole records, with commas and LF. */
export interface Records {
  bytes: Buffer;
  count: number;
  block: Block;
}

const optionsFor = (source: string, schema: Schema) => ({
  format: {},
  part: { ...canonicalShape(schema.fields.length), source, unit: 'row' as const },
});

/** Sends records to a component's output as rows, checking each against the schema. */
export function sendRecords(
  flow: Flow,
  source: string,
  schema: Schema,
  records: AsyncIterable<Records>,
): Promise<void> {
  async function* jobs(): AsyncGenerator<Job> {
    let firstLine = 1;
    yield { bytes: new Uint8Array(0), meta: { firstLine, recordCount: 0 }, rowCount: 0 };
    for await (const { bytes, count, block } of records) {
      yield { bytes, block, meta: { firstLine, recordCount: count }, rowCount: count };
      firstLine += count;
    }
  }
  return flow.decode(decodeCsv, optionsFor(source, schema), schema, jobs());
}

/** The same rows as objects, outside any flow. A bad one throws. */
export function objectsOfRecords(source: string, schema: Schema, records: Iterable<Records>): Row[] {
  const step = decodeCsv.prepare(optionsFor(source, schema), {
    schema,
    sample: () => ({ filled: 0, numbers: 0, dates: 0 }),
  });
  const objects: Row[] = [];
  const context: Pick<StepContext, 'report' | 'reportOn' | 'abandon'> = {
    reportOn() {},
    report: (row, fault) => context.abandon({ source, unit: 'row', line: objects.length + row + 1, ...fault }),
    abandon(row) {
      throw new BadRowError(row);
    },
  };
  for (const { bytes, count, block } of records) {
    const parcel = { bytes, meta: { firstLine: objects.length + 1, recordCount: count } };
    for (const object of scratch.scope(() => (step.run(parcel, context as StepContext) as RowBuffer).toObjects()))
      objects.push(object);
    block.release();
  }
  return objects;
}
