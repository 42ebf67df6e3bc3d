// Each buffer is reduced on its worker to one partial row for each of its groups. A combiner brings the partial rows
// of a group together. If it had to sort them, the finished groups are sorted back into order of first appearance.

import {
  asynchronous,
  EXPRESSION_OPTIONS,
  type ExpressionOptions,
  environmentOf,
  type Flow,
  type RowErrorOptions,
  type Schema,
  type TransformComponent,
  UsageError,
} from 'millrace/kernel';
import { columnNames, numbered, pagesIn, sendInFirstOrder } from '../keyed/index.js';
import type { Shape } from './combine.js';
import { Combiner } from './combiner.js';
import { finishGroups, resultSchema } from './finish.js';
import { parseMeasure } from './measures.js';
import {
  countDistinct,
  DISTINCT,
  FIRST_GROUP_COLUMN,
  ORDINAL_COLUMN,
  type Partials,
  type ReduceOptions,
  reduce,
} from './reduce.js';
import { Wishes } from './wishes.js';

export { combine, ones, type Shape } from './combine.js';
export { Combiner, combinedRows, type GroupsParcel } from './combiner.js';
export { type PartialPages, Wishes, wishedPages } from './wishes.js';

/** Options of `aggregate`. */
export interface AggregateOptions extends RowErrorOptions, ExpressionOptions {
  /** The columns that make a group. With none, all the rows are one group. */
  groupBy?: string | readonly string[];
  /** By name: `count()`, `count(x)`, `count(distinct x)`, `sum(x)`, `avg(x)`, `min(x)` or `max(x)`, where x is any expression. */
  columns?: Readonly<Record<string, string>> | ReadonlyMap<string, string>;
}

function shapeOf({ fields }: Schema, { roles }: Partials): Shape {
  const needed = [...roles.keys()].filter((index) => index >= FIRST_GROUP_COLUMN && roles[index] !== 'least');
  return { fields, roles, needed };
}

async function aggregateRows(flow: Flow, options: ReduceOptions): Promise<void> {
  const { measures, groupBy } = options;
  const number = numbered(ORDINAL_COLUMN);
  const distinct = measures.filter(({ kind }) => kind === 'distinct').map(() => new Combiner(flow, DISTINCT));
  const wishes = new Wishes(1 + distinct.length);
  let known: { groups: Combiner; partials: Partials } | undefined;
  const deliveries = flow.deliveries<ReduceOptions, Partials>(reduce, options, 'input', wishes.shared);
  for await (const { schema, bytes, meta } of deliveries) {
    known ??= { groups: new Combiner(flow, shapeOf(schema, meta)), partials: meta };
    const pages = pagesIn(bytes, meta.pages);
    if (pages[0]) number(pages[0], meta.size);
    await wishes.hand(pages, [known.groups, ...distinct]);
  }
  if (!known) return;

  const { groups, partials } = known;
  const { states, types } = partials;
  const counted = states.filter((_, index) => measures[index].kind === 'distinct');
  for (const [index, values] of distinct.entries())
    for await (const page of flow.results(countDistinct, { ...groups.shape, state: counted[index] }, values.jobs()))
      await groups.add(page);
  const finishing = { ...groups.shape, groupCount: groupBy.length, measures, states, types, inOrder: !groups.sorts };
  const schema = resultSchema(finishing);
  if (finishing.inOrder) await flow.decode(finishGroups, finishing, schema, groups.jobs());
  else await sendInFirstOrder(flow, schema, flow.results(finishGroups, finishing, groups.jobs()));
}

/**
 * Gives one row for each group, in order of first appearance: its `groupBy` columns, then the `columns`.
 *
 * @example aggregate({ groupBy: ['country'], columns: { orders: 'count()', total: 'sum(quantity * unit_price)' } })
 */
export function aggregate(options: AggregateOptions): TransformComponent {
  const groupBy = columnNames('groupBy', options?.groupBy ?? []);
  const { columns = {} } = options ?? {};
  const measures = [...(columns instanceof Map ? columns : Object.entries(columns))].map(([name, formula]) =>
    parseMeasure(name, formula),
  );
  const traits = {
    kind: 'aggregate',
    options,
    optionNames: ['groupBy', 'columns', ...EXPRESSION_OPTIONS],
    reorders: true,
    blocking: 'blocking' as const,
  };
  const reducing = { groupBy, measures, environment: environmentOf(options) };
  const component = asynchronous(traits, (flow) => aggregateRows(flow, reducing));
  if (groupBy.length + measures.length > 0) return component;
  throw new UsageError(
    "aggregate needs groupBy or columns: aggregate({ groupBy: ['country'], columns: { n: 'count()' } }).",
  );
}
