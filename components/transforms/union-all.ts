import {
  asynchronous,
  type ComponentOptions,
  createPackedSlicer,
  defineStep,
  type Field,
  type Flow,
  interleave,
  type Job,
  type Layout,
  type Parcel,
  parcelOf,
  type RowBuffer,
  type RowErrorOptions,
  Schema,
  type SourceComponent,
  source,
  type TransformComponent,
  unpack,
} from 'millrace/kernel';
import { portNames } from './port-names.js';
import { unionSchema, united } from './union-schema.js';

/** Options of `unionAll`. */
export interface UnionOptions extends RowErrorOptions {
  /** True by default: all the rows of the first input, then of the second. False gives rows as they come. */
  ordered?: boolean;
}

type Inputs = { fields: readonly Field[]; places: number[] }[];

const step = defineStep<Inputs, Parcel<{ input: number; layout: Layout }>>(
  import.meta.url,
  'unionAll',
  (inputs, { schema }) => {
    const schemas = inputs.map(({ fields }) => new Schema(fields));
    return {
      createSlicer({ bytes, meta: { input, layout } }) {
        const { rowCount, slice } = createPackedSlicer(schemas[input], { bytes, meta: layout });
        return {
          rowCount,
          slice(from, to) {
            const rows = slice(from, to);
            return { bytes: rows.bytes, meta: { input, layout: rows.meta } };
          },
        };
      },
      run({ bytes, meta: { input, layout } }, context) {
        const buffer = unpack(schemas[input], { bytes, meta: layout });
        const rows = united(buffer, schema, inputs[input].places, context.report);
        context.reportOn(rows);
        return rows;
      },
    };
  },
);

async function unite(flow: Flow, names: readonly string[], ordered: boolean): Promise<void> {
  const readers = names.map((name) => flow.buffers(name));
  const firsts: (RowBuffer | undefined)[] = [];
  for (const reader of readers) firsts.push((await reader.next()).value);
  const schemas = firsts.map((first) => first?.schema ?? new Schema([]));
  const { schema, places } = unionSchema(
    step.name,
    names.map((name, input) => [name, schemas[input]]),
  );

  const jobFor = (buffer: RowBuffer, input: number): Job => {
    const { bytes, meta } = parcelOf(buffer);
    return { bytes, meta: { input, layout: meta }, rowCount: buffer.rowCount };
  };
  const branches = readers.map(async function* (reader, input) {
    const first = firsts[input];
    if (first) yield jobFor(first, input);
    for await (const buffer of reader) yield jobFor(buffer, input);
  });
  async function* inTurn() {
    for (const branch of branches) yield* branch;
  }
  const inputs = schemas.map(({ fields }, input) => ({ fields, places: places[input] }));
  await flow.decode(step, inputs, schema, ordered ? inTurn() : interleave(branches));
}

/** With no names it has one input, stands inside a chain, and only opens a new segment. */
export function unionAll(names?: undefined, options?: ComponentOptions): TransformComponent;
/**
 * Joins the rows of its inputs into one rowset. Columns are matched by name; one that an input lacks is NULL.
 *
 * @example unionAll(['current', 'archive']).input('archive')
 */
export function unionAll<const Name extends string>(
  names: readonly Name[],
  options?: UnionOptions,
): SourceComponent<Name>;
export function unionAll(
  names?: readonly string[],
  options: UnionOptions = {},
): SourceComponent<string> | TransformComponent {
  if (names === undefined) return asynchronous({ kind: step.name, options }, (flow) => unite(flow, ['input'], true));
  const inputs = portNames('unionAll', names);
  return source({ kind: step.name, options, optionNames: ['ordered'], inputs }, (flow) =>
    unite(flow, inputs, options.ordered ?? true),
  );
}
