import {
  type Batch,
  batchJobs,
  cutBatches,
  ExternalSort,
  type Flow,
  KeyOrder,
  type RowErrorOptions,
  type SourceComponent,
  source,
} from 'millrace/kernel';
import {
  type KeyColumn,
  MATCHING_OPTIONS,
  type Matching,
  type PageOptions,
  pageSchema,
  pagesOf,
  planKeys,
  type SortKey,
  sortedRun,
  sortKeys,
} from '../keyed/index.js';
import { checkRoles, type Roles, shapeOf } from './shape.js';
import { classify } from './step.js';

/** Options of `tableDifference`. */
export interface DifferenceOptions<Group extends string = string> extends RowErrorOptions, Matching {
  /** The columns that identify a row in both inputs. */
  key: SortKey | readonly SortKey[];
  /** The columns to compare, or named groups of them, each of which is an output. By default, every other column that both inputs have. */
  compare?: readonly string[] | Readonly<Record<Group, readonly string[]>>;
  /** Columns that are not compared. */
  preferNew?: readonly string[];
  /** Columns that are not compared, and that a row of both inputs takes from `old`, such as a surrogate key. */
  preferOld?: readonly string[];
  /** Both inputs are in the order of the key. They are then streamed, and their order is checked. */
  sorted?: boolean;
  /** Gives every changed row on the one main output, after a column of this name that says how it changed. */
  changeColumn?: string;
  /** Is told of the columns that go uncompared only because just one input has them. */
  onUnmatched?: (input: 'old' | 'new', columns: readonly string[]) => void;
}

const INPUTS = ['old', 'new'] as const;
const UNSORTED =
  'Leave out sorted (--sorted). If the keys are codes that only look like numbers, declare them as strings (--type COL=string).';

async function sortBoth(flow: Flow, pages: readonly PageOptions[], order: KeyOrder): Promise<AsyncIterable<Batch>> {
  const sorter = new ExternalSort(flow, pages.map(pageSchema), order);
  for (const [side, input] of INPUTS.entries())
    for await (const page of pagesOf(flow, input, pages[side])) await sorter.add(page, side);
  return sorter.batches();
}

async function differ(flow: Flow, keys: readonly KeyColumn[], roles: Roles, options: DifferenceOptions): Promise<void> {
  const { schemas, parts } = await planKeys(flow, INPUTS, keys, options.sorted ? 'identity' : 'listed', options);
  const shape = shapeOf(schemas, parts, roles, options, flow.isConnected('unchanged'));
  for (const [side, { unmatched }] of shape.sides.entries())
    if (unmatched.length > 0) options.onUnmatched?.(INPUTS[side], unmatched);
  const pages = parts.map((key, side) => ({
    key,
    lines: shape.sides[side].lines,
    badRows: { fields: shape.text.fields, places: shape.text.places[side] },
  }));
  const order = new KeyOrder(parts[0]);
  const sides = () =>
    pages.map((page, side) => ({ schema: pageSchema(page), runs: [sortedRun(flow, INPUTS[side], page, UNSORTED)] }));
  const batches = options.sorted ? cutBatches(sides(), order) : await sortBoth(flow, pages, order);
  await flow.decode(
    classify,
    shape,
    schemas[1],
    batchJobs(pages.map(pageSchema), batches, () => ''),
  );
}

/**
 * Compares the inputs `old` and `new` by key. Each row goes to `new`, `deleted`, `unchanged` (which may be left
 * unconnected), or `updated`. With groups in `compare`, it goes to the first group that differs instead of `updated`.
 *
 * @example tableDifference({ key: ['id'], compare: { history: ['city'], fix: ['name'] }, preferOld: ['customer_key'] })
 */
export function tableDifference<const Group extends string = 'updated'>(
  options: DifferenceOptions<Group>,
): SourceComponent<'old' | 'new', 'new' | 'deleted' | 'unchanged' | Group> {
  const keys = sortKeys('tableDifference', options?.key);
  const roles = checkRoles(options);
  const changes = ['new', 'deleted', ...roles.groups.map(([name]) => name)];
  const traits = {
    kind: 'tableDifference',
    blocking: options?.sorted ? undefined : ('blocking' as const),
    options,
    optionNames: [
      'key',
      'compare',
      'preferNew',
      'preferOld',
      'sorted',
      'changeColumn',
      'onUnmatched',
      ...MATCHING_OPTIONS,
    ],
    inputs: INPUTS,
    outputs: [...(options.changeColumn === undefined ? changes : ['output']), 'unchanged'],
    optional: ['unchanged'],
  };
  return source(traits, (flow) => differ(flow, keys, roles, options));
}
