import {
  asynchronous,
  ExternalSort,
  type Flow,
  KeyOrder,
  type RowErrorOptions,
  type TransformComponent,
  UsageError,
  wholeNumber,
} from 'millrace/kernel';
import {
  KEY_AND_LINE,
  type KeyColumn,
  ORDERING_OPTIONS,
  type Ordering,
  pagesOf,
  planKeys,
  type SortKey,
  sendInKeyOrder,
  sortKeys,
} from './keyed/index.js';

/** Options of `sort`. */
export interface SortOptions extends RowErrorOptions, Ordering {
  /** Keeps only the first row of each key. */
  distinct?: boolean;
  /** Gives only the first rows, and so holds far fewer. */
  limit?: number;
}

async function sortRows(flow: Flow, keys: readonly KeyColumn[], options: SortOptions): Promise<void> {
  const { distinct = false } = options;
  const plan = await planKeys(flow, ['input'], keys, distinct ? 'identity' : 'ordered', options);
  const [[input], [key]] = [plan.schemas, plan.parts];
  const sorter = new ExternalSort(flow, [KEY_AND_LINE], new KeyOrder(key));
  for await (const page of pagesOf(flow, 'input', { key, lines: [[...input.fields.keys()]], most: options.limit }))
    await sorter.add(page);

  const fields = input.fields.map((field, index) => {
    const sortedAs = plan.readings[keys.findIndex(({ column }) => input.indexOf(column) === index)];
    return sortedAs ? { ...field, type: { ...field.type, sortedAs } } : field;
  });
  await sendInKeyOrder(flow, input.withFields(fields), sorter.batches(), key, options);
}

/**
 * Puts rows in the order of their keys. Rows with equal keys keep their order, and NULL is the lowest value.
 *
 * @example sort(['country', 'total:desc', { column: 'name', collation: 'de' }])
 */
export function sort(keys: SortKey | readonly SortKey[], options: SortOptions = {}): TransformComponent {
  const columns = sortKeys('sort', keys, options.collation);
  const optionNames = ['distinct', 'limit', ...ORDERING_OPTIONS];
  if (options.limit !== undefined && options.distinct)
    throw new UsageError('With distinct, put a limit() after the sort.');
  wholeNumber('limit', options.limit ?? 0, 0);
  return asynchronous({ kind: 'sort', options, optionNames, reorders: true, blocking: 'blocking' }, (flow) =>
    sortRows(flow, columns, options),
  );
}
