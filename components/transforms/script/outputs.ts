// Turns what a script emits on one output into row buffers.

import { isDeepStrictEqual } from 'node:util';
import {
  allRows,
  type Channel,
  columnFrom,
  type Field,
  type Flow,
  type Job,
  lazyColumn,
  originOf,
  type Parcel,
  type ReportFault,
  type Row,
  RowBuffer,
  type Schema,
  type Step,
} from 'millrace/kernel';
import { gatherObjects } from '../gather-objects.js';
import { bufferFrom, isRow, valuesOf } from '../object-rows.js';
import { type Inference, inferSchema } from '../object-schema.js';
import type { Emission } from './call.js';

/** The rows that the calls were given. */
function inputsOf(emissions: readonly Emission[], schema: Schema): RowBuffer {
  const rows = allRows(emissions.length);
  const inputs = () => emissions.map(({ input }) => input);
  const columns = schema.fields.map(({ name, type }) =>
    lazyColumn(() => columnFrom(type, rows.length, rows, valuesOf(inputs(), name), () => {})),
  );
  return new RowBuffer(schema, columns, rows, originOf(emissions.map(({ place }) => place)));
}

const emitted: Step<{ output: string; input: Schema; inference?: Inference }, Parcel<Emission[]>> = {
  name: 'script',
  prepare: ({ output, input, inference }, { schema }) => ({
    badRows: input,
    run({ meta: emissions }, context) {
      const inputs = inputsOf(emissions, input);
      const threw = (row: number) => emissions[row].fault !== undefined;
      const report: ReportFault = (row, fault) => threw(row) || context.report(row, fault);
      const buffer = bufferFrom(
        emissions.map(({ row, fault }) => (fault ? {} : row)),
        schema,
        inference,
        inputs.origin,
        { ...context, report },
        inference && emissions.map(({ input }) => input),
      );
      context.reportOn(inputs);
      if (!emissions.some(({ fault }) => fault)) return { [output]: buffer };
      for (const [row, { fault }] of emissions.entries()) if (fault) context.report(row, fault);
      return { [output]: buffer.narrow(buffer.rows.filter((row) => !threw(row))) };
    },
  }),
};

/** A column whose values are passed on from the input keeps the input's type. With no rows, the columns are the input's. */
function inferOutputSchema(
  sample: readonly (Emission & { row: Row })[],
  input: Schema,
  reads: readonly string[],
): Inference {
  const { schema: inferred, valueTypes } = inferSchema(sample.map(({ row }) => row));
  if (sample.length === 0) return { schema: input, valueTypes, passedOn: new Set(input.names) };
  // An object puts a key such as 2024 first, so where there is one the input gives the order.
  const placeOf = ({ name }: Field) => (input.names.includes(name) ? input.names.indexOf(name) : input.fields.length);
  const reordered = /^\d+$/.test(inferred.names[0] ?? '')
    ? inferred.fields.toSorted((a, b) => placeOf(a) - placeOf(b))
    : inferred.fields;
  const passedOn = new Set(
    reads.filter((name) =>
      sample.every(({ row, input }) => isDeepStrictEqual(row[name], input[name]) || row[name] === undefined),
    ),
  );
  const fields = reordered.map(({ name, type }) => ({
    name,
    type: passedOn.has(name) ? input.field(name).type : type,
  }));
  return { schema: inferred.withFields(fields), valueTypes, passedOn };
}

const jobFor = (emissions: Emission[]): Job => ({
  bytes: new Uint8Array(0),
  meta: emissions,
  rowCount: emissions.length,
});

/** Sends the emissions for one output on, until their channel ends. */
export async function sendEmissions(
  flow: Flow,
  channel: Channel<Emission>,
  output: string,
  declared: Schema | undefined,
  input: Schema,
  reads: readonly string[],
): Promise<void> {
  const { sample, batches } = await gatherObjects(
    channel,
    ({ byteCount = 0 }) => byteCount,
    declared ? undefined : ({ row }) => isRow(row),
  );
  const inference = inferOutputSchema(sample as (Emission & { row: Row })[], input, reads);
  async function* jobs(): AsyncGenerator<Job> {
    for await (const batch of batches) yield jobFor(batch);
  }
  await flow.decode(
    emitted,
    { output, input, inference: declared ? undefined : inference },
    declared ?? inference.schema,
    jobs(),
    [output],
  );
}
