import { cutBatches, type Flow, KeyOrder, type RowErrorOptions, type SourceComponent, source } from 'millrace/kernel';
import {
  KEY_AND_LINE,
  type KeyColumn,
  ORDERING_OPTIONS,
  type Ordering,
  planKeys,
  SORT_FIRST,
  type SortKey,
  sendInKeyOrder,
  sortedRun,
  sortKeys,
  textRowsOf,
} from './keyed/index.js';
import { portNames } from './port-names.js';
import { unionSchema } from './union-schema.js';

async function mergeRows(
  flow: Flow,
  inputs: readonly string[],
  keys: readonly KeyColumn[],
  ordering: Ordering,
): Promise<void> {
  const { schemas, parts } = await planKeys(flow, inputs, keys, 'ordered', ordering);
  const { schema, places } = unionSchema(
    'merge',
    inputs.map((input, side) => [input, schemas[side]]),
  );
  const bad = textRowsOf(schemas);
  const runs = inputs.map((input, side) => {
    const into = { fields: schema.fields, places: places[side] };
    const badRows = { fields: bad.fields, places: bad.places[side] };
    return sortedRun(flow, input, { key: parts[side], lines: [[...schema.fields.keys()]], into, badRows }, SORT_FIRST);
  });
  await sendInKeyOrder(flow, schema, cutBatches([{ schema: KEY_AND_LINE, runs }], new KeyOrder(parts[0])), parts[0]);
}

/**
 * Joins inputs that are sorted by a key into one sorted rowset, and checks their order. Of rows with equal keys,
 * those of an earlier input come first. Columns are matched as by `unionAll`.
 *
 * @example merge(['web', 'shop'], ['sold_at']).input('web')
 */
export function merge<const Name extends string>(
  names: readonly Name[],
  keys: SortKey | readonly SortKey[],
  options: RowErrorOptions & Ordering = {},
): SourceComponent<Name> {
  const [inputs, columns] = [portNames('merge', names), sortKeys('merge', keys, options.collation)];
  return source({ kind: 'merge', options, optionNames: ORDERING_OPTIONS, inputs }, (flow) =>
    mergeRows(flow, inputs, columns, options),
  );
}
