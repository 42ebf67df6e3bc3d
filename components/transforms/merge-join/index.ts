import {
  cutBatches,
  type Flow,
  KeyOrder,
  oneOf,
  type RowErrorOptions,
  type SourceComponent,
  source,
} from 'millrace/kernel';
import {
  type JoinKeys,
  joinKeys,
  KEY_AND_LINE,
  type KeyColumn,
  ORDERING_OPTIONS,
  type Ordering,
  planKeys,
  SORT_FIRST,
  sortedRun,
  textRowsOf,
} from '../keyed/index.js';
import { type JoinType, pairJobs } from './pairs.js';
import { joinedSchema, joinRows } from './step.js';

/** Options of `mergeJoin`. */
export interface MergeJoinOptions extends RowErrorOptions, Ordering {
  /** The key, by which both inputs are sorted. */
  on: JoinKeys;
  /** `inner` by default. `left` also gives the left rows that match nothing, and `full` those of both inputs. */
  type?: JoinType;
  /** Whether a NULL in a key matches a NULL. True by default, as in SSIS; in SQL it does not. */
  nullsMatch?: boolean;
}

const INPUTS = ['left', 'right'] as const;

async function join(flow: Flow, keys: readonly KeyColumn[], type: JoinType, options: MergeJoinOptions): Promise<void> {
  const { schemas, parts } = await planKeys(flow, INPUTS, keys, 'identity', options);
  const shape = {
    fields: schemas.map(({ fields }) => fields),
    keys: parts.map((key) => key.map(({ index }) => index)),
    type,
  };
  const schema = joinedSchema(shape, schemas[0]);
  const bad = textRowsOf(schemas);
  const nullKeys = options.nullsMatch === false ? 'flag' : undefined;
  const [left, right] = INPUTS.map((input, side) => {
    const badRows = { fields: bad.fields, places: bad.places[side] };
    const run = sortedRun(
      flow,
      input,
      { key: parts[side], lines: [[...schemas[side].fields.keys()]], nullKeys, badRows },
      SORT_FIRST,
    );
    return { schema: KEY_AND_LINE, runs: [run] };
  });
  const order = new KeyOrder(parts[0]);
  const columnCounts = schemas.map(({ fields }) => fields.length);
  const jobs = pairJobs(flow, cutBatches([right, left], order), order, { type, columnCounts });
  await flow.decode(joinRows, shape, schema, jobs);
}

/**
 * Joins the inputs `left` and `right`, which are sorted by the key, and checks their order. It gives the left's
 * columns, then the right's other than its key, and every pairing of rows that have the same key.
 *
 * @example mergeJoin({ on: { customer_id: 'id' }, type: 'left' }).input('right')
 */
export function mergeJoin(options: MergeJoinOptions): SourceComponent<'left' | 'right'> {
  const keys = joinKeys('mergeJoin', options?.on, options?.collation);
  const type = oneOf('type', options.type ?? 'inner', ['inner', 'left', 'full']);
  const optionNames = ['on', 'type', 'nullsMatch', ...ORDERING_OPTIONS];
  return source({ kind: 'mergeJoin', options, optionNames, inputs: INPUTS }, (flow) => join(flow, keys, type, options));
}
