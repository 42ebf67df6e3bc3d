// What the components that work by key have in common.

export { type Bundle, bundle, pagesIn } from './bundle.js';
export { inKeyOrder, KEY_AND_LINE, ordinalPage, sendInFirstOrder, sendInKeyOrder } from './in-order.js';
export { columnNames, type JoinKeys, joinKeys, type KeyColumn, type SortKey, sortKeys } from './key-options.js';
export {
  KEY,
  keyValue,
  LINE,
  numbered,
  ORDINAL,
  ordinalsOf,
  type PageOptions,
  pageSchema,
  pagesOf,
  SORT_FIRST,
  sortedRun,
} from './pages.js';
export { MATCHING_OPTIONS, type Matching, ORDERING_OPTIONS, type Ordering, planKeys } from './plan.js';
export { type TextRows, textRowsOf } from './text-rows.js';
