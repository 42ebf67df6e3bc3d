import {
  asynchronous,
  type Chain,
  ExternalSort,
  type Flow,
  oneOf,
  quoted,
  type RowErrorOptions,
  type Schema,
  type TransformComponent,
  UsageError,
} from 'millrace/kernel';
import {
  columnNames,
  type JoinKeys,
  joinKeys,
  type KeyColumn,
  MATCHING_OPTIONS,
  type Matching,
  pageSchema,
  pagesOf,
  planKeys,
} from '../keyed/index.js';
import { type Addition, type OnMiss, probe } from './add-columns.js';
import { lookUpBySorting, NUMBERED_KEY } from './by-sorting.js';
import { buildTable } from './table.js';

/** Options of `lookup`. */
export interface LookupOptions extends RowErrorOptions, Matching {
  /** The key: the input's columns, which the reference's match by name or as given. */
  on: JoinKeys;
  /** The reference's columns to add, or `{ newName: 'column' }`. By default, all but its key. */
  take?: readonly string[] | Readonly<Record<string, string>>;
  /** A row with no match is a bad row (`fail`), goes to the output `noMatch`, or gets NULLs. By default it goes to `noMatch` if that is connected, and else fails. */
  onMiss?: OnMiss;
  /** Of reference rows with the same key, use the first. By default they fail the run. */
  first?: boolean;
  /** Whether a NULL in a key matches a NULL. True by default, as in SSIS; in SQL it does not. */
  nullsMatch?: boolean;
}

/** The names of the columns to add, and their places in the reference. */
function takenFrom(
  reference: Schema,
  input: Schema,
  keys: readonly number[],
  take: LookupOptions['take'],
): [string, number][] {
  if (take === undefined) {
    const others = reference.names
      .map((name, index): [string, number] => [name, index])
      .filter(([, index]) => !keys.includes(index));
    const clash = others.find(([name]) => input.find(name) >= 0);
    if (clash)
      throw reference.error(
        `column ${quoted(clash[0])} is in the input too. Name the columns to add with take (--take).`,
      );
    return others;
  }
  if (Array.isArray(take)) return take.map((name) => [reference.field(name).name, reference.indexOf(name)]);
  return Object.entries(take).map(([name, from]) => [name, reference.indexOf(from)]);
}

async function lookUp(flow: Flow, keys: readonly KeyColumn[], options: LookupOptions): Promise<void> {
  const { schemas, parts } = await planKeys(flow, ['input', 'reference'], keys, 'equal', options);
  const [input, reference] = schemas;
  const keyPlaces = parts[1].map(({ index }) => index);
  const taken = takenFrom(reference, input, keyPlaces, options.take);
  const addition: Addition = {
    key: parts[0],
    fields: taken.map(([name, index]) => ({ name, type: reference.fields[index].type })),
    onMiss: options.onMiss ?? (flow.isConnected('noMatch') ? 'noMatch' : 'fail'),
  };

  // The second line is only for the message about a repeated key.
  const lines = [taken.map(([, index]) => index), keyPlaces];
  const nullKeys = options.nullsMatch === false ? 'drop' : undefined;
  const sorter = new ExternalSort(flow, [pageSchema({ lines }), NUMBERED_KEY]);
  for await (const page of pagesOf(flow, 'reference', { key: parts[1], lines, nullKeys, badRows: 'fatal' }))
    await sorter.add(page);

  const uniqueKey = options.first ? undefined : keyPlaces.map((index) => reference.names[index]).join(', ');
  const table = buildTable(flow, sorter, uniqueKey);
  if (!table) flow.blocks();
  if (!table) return lookUpBySorting(flow, sorter, input, addition, uniqueKey);
  await sorter.close();
  await flow.apply(probe, addition, 'input', table);
}

/** The reference comes into the input `reference`. */
export function lookup(options: LookupOptions): TransformComponent<'reference', 'noMatch'>;
/**
 * Adds columns to each row from the reference's row that has its key. The reference is a source, or a chain that
 * begins with one, and is read whole before any row leaves.
 *
 * @example lookup(csvSource('customers.csv'), { on: ['customer_id'], take: ['segment', 'email'] })
 */
export function lookup(reference: Chain[number] | Chain, options: LookupOptions): TransformComponent<never, 'noMatch'>;
export function lookup(
  ...given: [LookupOptions] | [Chain[number] | Chain, LookupOptions]
): TransformComponent<string, 'noMatch'> {
  const options = given.at(-1) as LookupOptions;
  const chain = given.length > 1 ? ([given[0]].flat() as Chain) : undefined;
  if (chain && !(chain.length > 0 && typeof (chain.at(-1) as NodeJS.ReadableStream)?.pipe === 'function'))
    throw new UsageError(
      "The reference of lookup is a source or a chain: csvSource('a.csv'), or [Readable.from(objects), fromRows()].",
    );
  const keys = joinKeys('lookup', options?.on);
  if (keys.some(({ collation, descending }) => collation || descending))
    throw new UsageError('The key of lookup has no order or collation. Use ignoreCase or ignoreTrailingBlanks.');
  const { onMiss, take = [] } = options;
  oneOf('onMiss', onMiss ?? 'fail', ['fail', 'noMatch', 'null']);
  columnNames('take', typeof take === 'object' ? Object.values(take) : [undefined as never]);
  const traits = {
    kind: 'lookup',
    options,
    optionNames: ['on', 'take', 'onMiss', 'first', 'nullsMatch', ...MATCHING_OPTIONS],
    inputs: ['input', 'reference'],
    outputs: onMiss === undefined || onMiss === 'noMatch' ? ['output', 'noMatch'] : ['output'],
    optional: onMiss === undefined ? ['noMatch'] : [],
    feeds: chain && { reference: chain },
  };
  return asynchronous(traits, (flow) => lookUp(flow, keys, options));
}
