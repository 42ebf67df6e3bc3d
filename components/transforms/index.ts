export {
  type AggregateOptions,
  aggregate,
  Combiner,
  combine,
  combinedRows,
  type GroupsParcel,
  ones,
  type PartialPages,
  type Shape,
  Wishes,
  wishedPages,
} from './aggregate/index.js';
export type { Predicate } from './condition.js';
export { conditionalSplit } from './conditional-split.js';
export { type ColumnConversion, dataConversion } from './data-conversion.js';
export { derivedColumn } from './derived-column.js';
export { type DifferenceOptions, tableDifference } from './difference/index.js';
export { discard } from './discard.js';
export { type FanOutOptions, fanOut } from './fan-out/index.js';
export { filter } from './filter.js';
export { fromRows } from './from-rows.js';
export { holdUntilSuccess } from './hold-until-success.js';
export { type JsFunction, js } from './js.js';
export { type JoinKeys, KEY, pagesIn, type SortKey } from './keyed/index.js';
export { limit } from './limit.js';
export { type LookupOptions, lookup } from './lookup/index.js';
export { merge } from './merge.js';
export { type MergeJoinOptions, mergeJoin } from './merge-join/index.js';
export { multicast } from './multicast.js';
export { type PivotOptions, pivot } from './pivot/index.js';
export { rename } from './rename.js';
export { type RowCounter, rowCount } from './row-count.js';
export { type Emit, type ScriptFunction, type ScriptOptions, script } from './script/index.js';
export { select } from './select.js';
export { type SortOptions, sort } from './sort.js';
export { type Findings, NO_FINDINGS, survey, together, typeFound } from './survey.js';
export { type RowStream, toRows } from './to-rows.js';
export { type UnionOptions, unionAll } from './union-all.js';
export { type UnpivotOptions, unpivot } from './unpivot.js';
export { validate } from './validate.js';
