// Sort, Merge, Merge Join, Aggregate, Pivot and Unpivot. Each makes all its output's columns anew.

import { isText, parseType } from 'millrace/kernel';
import { aggregate, filter, mergeJoin, pivot, sort, unpivot } from '../../transforms/index.js';
import { bracketed, literal } from '../expressions.js';
import { integerIn, invalid, needed, unsupported } from '../problems.js';
import { type Element, isTrue } from '../xml.js';
import { also, only, type Pick } from './columns.js';
import { typed } from './conversions.js';
import { type FlowColumn, integerOf, type Part, propertyOf } from './graph.js';
import { copies, united } from './routing.js';

const MEASURES = ['', 'count(%)', 'count()', 'count(distinct %)', 'sum(%)', 'avg(%)', 'min(%)', 'max(%)'];

/** Text is in the order of the component's language. Of SSIS's flags, only that for ignoring case is known. */
function ordering(
  part: Part,
  keys: { column: FlowColumn; position: number; flags: string }[],
  nameOf = (column: FlowColumn, _: number) => column.name,
) {
  const sorted = keys.filter(({ position }) => position).sort((a, b) => Math.abs(a.position) - Math.abs(b.position));
  const flags = new Set(sorted.filter(({ column }) => isText(parseType(column.type))).map((key) => Number(key.flags)));
  if (sorted.length === 0) invalid('It has no sort key');
  if (flags.size > 1 || [...flags].some((flag) => flag > 1))
    unsupported('A comparison flag other than ignoring case in every key');
  const columns = sorted.map(({ column, position }, index) => ({
    column: nameOf(column, index),
    descending: position < 0,
    collation: isText(parseType(column.type)) ? (part.locale ?? 'en-US') : undefined,
  }));
  return { sorted: sorted.map(({ column }) => column), columns, ignoreCase: flags.has(1) };
}

/** The keys that an input says it is sorted by. */
function keysInto(part: Part, input: Element) {
  return part.graph.columnsInto(input).map((column) => ({
    column,
    position: column.element.integer('sortKeyPosition'),
    flags: column.element.get('comparisonFlags', '0'),
  }));
}

const picksOf = (part: Part, elements: readonly Element[], property: string) =>
  elements.map((each): Pick => [part.graph.column(each).name, part.graph.column(propertyOf(each, property)).name]);

export function sorting(part: Part): void {
  const inputs = part.columnsOf(part.input);
  const keys = inputs.map((each) => ({
    column: part.graph.column(each),
    position: integerOf(each, 'NewSortKeyPosition'),
    flags: propertyOf(each, 'NewComparisonFlags'),
  }));
  const { columns, ignoreCase } = ordering(part, keys);
  const used = only(
    part.name,
    keys.map(({ column }) => [column.name, column.name]),
  );
  const step = sort(columns, { name: part.name, ignoreCase, distinct: isTrue(part.property('EliminateDuplicates')) });
  part.give([...part.from(), used, step, only(part.name, picksOf(part, part.columnsOf(part.output), 'SortColumnId'))]);
}

/** Its inputs may be in a database's order and not in ours, so they are sorted again. */
export function merging(part: Part): void {
  const keys = part.columnsOf(part.output).map((each) => ({
    column: part.graph.column(each),
    position: each.integer('sortKeyPosition'),
    flags: each.get('comparisonFlags', '0'),
  }));
  const { columns, ignoreCase } = ordering(part, keys);
  part.give([...united(part), sort(columns, { name: `${part.name}: order`, ignoreCase })]);
}

export function joining(part: Part): void {
  const { graph } = part;
  if (part.inputs.length !== 2) invalid('It needs two inputs');
  const count = integerIn(part.property('NumKeyColumns'), 'NumKeyColumns');
  const keyNames = Array.from({ length: Math.min(count, 100) }, () => graph.unique('key', part.name));
  const sides = part.inputs.map((input) => {
    const order = ordering(
      part,
      keysInto(part, input).filter(({ position }) => Math.abs(position) <= count),
      (_, index) => keyNames[index],
    );
    const own = part.columnsOf(part.output).flatMap((output): Pick[] => {
      const source = part
        .columnsOf(input)
        .find((each) => `#{${each.get('refId')}}` === propertyOf(output, 'InputColumnID').trim());
      return source ? [[graph.column(output).name, graph.column(source).name]] : [];
    });
    return { ...order, picks: [...order.sorted.map(({ name }, index): Pick => [keyNames[index], name]), ...own] };
  });
  const [{ columns, ignoreCase }] = sides;
  if (sides.some(({ sorted }) => sorted.length !== count)) invalid('Its inputs are not marked as sorted by its keys');
  const type = (['full', 'left', 'inner'] as const)[integerIn(part.property('JoinType'), 'JoinType')];
  const join = mergeJoin({
    name: part.name,
    on: columns,
    type,
    ignoreCase,
    nullsMatch: part.property('TreatNullsAsEqual') !== 'false',
  });
  for (const [side, input] of part.inputs.entries())
    part.end(
      ...part.from(input),
      only(part.name, sides[side].picks),
      sort(columns, { name: `${part.name}: order`, ignoreCase }),
      join.input(side === 0 ? 'left' : 'right'),
    );
  part.give([join]);
}

export function aggregating(part: Part): void {
  const { graph } = part;
  const outputs = part.outputs.filter((output) => part.columnsOf(output).length > 0);
  if (outputs.length === 0) invalid('It has no column');
  for (const [index, chain] of copies(part, part.from(), outputs.length).entries()) {
    const all = part.columnsOf(outputs[index]);
    const formulaOf = (each: Element) =>
      needed(MEASURES[integerOf(each, 'AggregationType')], 'The operation of a column');
    const isGroup = (each: Element) => integerOf(each, 'AggregationType') === 0;
    if (all.some((each) => integerOf(each, 'AggregationComparisonFlags') !== 0))
      unsupported('A comparison flag in an aggregate');
    const groups = picksOf(part, all.filter(isGroup), 'AggregationColumnId');
    const columns = all
      .filter((each) => !isGroup(each))
      .map((each): [string, string] => [
        graph.column(each).name,
        formulaOf(each).replace('%', () => bracketed(graph.column(propertyOf(each, 'AggregationColumnId')).name)),
      ]);
    const step = aggregate({ name: part.name, groupBy: groups.map(([name]) => name), columns: new Map(columns) });
    part.give(
      [
        ...chain,
        also(`${part.name}: groups`, groups),
        step,
        typed(
          part,
          all.map((each) => graph.column(each)),
        ),
      ],
      outputs[index],
    );
  }
}

export function pivoting(part: Part): void {
  const { graph } = part;
  const [keep, groupBy, [key], values] = ['0', '1', '2', '3'].map((usage) =>
    part
      .columnsOf(part.input)
      .filter((each) => propertyOf(each, 'PivotUsage') === usage)
      .map((each) => graph.column(each).name),
  );
  if (values.length !== 1 || key === undefined) unsupported('A pivot that has not just one key and one value');
  const all = part.columnsOf(part.output);
  const isCell = (each: Element) => graph.column(propertyOf(each, 'SourceColumn')).name === values[0];
  const cells = all.filter(isCell).map((each) => [propertyOf(each, 'PivotKeyValue'), graph.column(each).name]);
  const known = cells.map(([value]) => `(string)${bracketed(key)} == ${literal(value)}`).join(' || ');
  const ignoring = isTrue(part.property('PassThroughUnmatchedPivotKeys'))
    ? [filter(known, { name: `${part.name}: known keys` })]
    : [];
  const step = pivot({
    name: part.name,
    groupBy,
    keep,
    nameFrom: key,
    valueFrom: values[0],
    columns: Object.fromEntries(cells),
  });
  part.give([
    ...part.from(),
    ...ignoring,
    step,
    also(
      `${part.name}: columns`,
      picksOf(
        part,
        all.filter((each) => !isCell(each)),
        'SourceColumn',
      ),
    ),
  ]);
}

export function unpivoting(part: Part): void {
  const { graph } = part;
  const all = part.columnsOf(part.output);
  const key = graph.column(
    needed(
      all.find((each) => isTrue(propertyOf(each, 'PivotKey'))),
      'Its pivot key column',
    ),
  );
  const inputs = part.columnsOf(part.input).map((each) => ({
    from: graph.column(each).name,
    to: graph.column(propertyOf(each, 'DestinationColumn')).name,
    label: propertyOf(each, 'PivotKeyValue'),
  }));
  const turned = inputs.filter(({ label }) => label !== '');
  if (new Set(turned.map(({ to }) => to)).size !== 1)
    unsupported('An unpivot that has not just one destination column');
  const used = only(
    part.name,
    inputs.map(({ from, to, label }) => [label === '' ? to : from, from]),
  );
  const step = unpivot({
    name: part.name,
    columns: Object.fromEntries(turned.map(({ from, label }) => [from, label])),
    nameTo: key.name,
    valueTo: turned[0].to,
  });
  part.give([
    ...part.from(),
    used,
    step,
    typed(
      part,
      all.map((each) => graph.column(each)),
    ),
  ]);
}
