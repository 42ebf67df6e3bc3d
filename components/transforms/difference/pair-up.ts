import { allRows, type KeyOrder, type RowBuffer, scratch, stackText, type TextColumn } from 'millrace/kernel';
import { NEW, OLD } from './shape.js';

/** The keys of a batch in order, each followed by its repeats. */
export interface Entries {
  /** By side and then by entry, its row of that side's page, or -1. */
  rows: Int32Array[];
  /** By entry: for a repeat, the row of the same side that had the key first, and otherwise -1. */
  repeats: Int32Array;
}

export function pairUp(pages: readonly RowBuffer[], order: KeyOrder): Entries {
  const keys = stackText(pages[OLD].column(0) as TextColumn, pages[NEW].column(0) as TextColumn);
  const sorted = order.sort(keys, allRows(keys.size));
  const [olds, news, repeats] = [0, 1, 2].map(() => scratch.filled(Int32Array, keys.size, -1));
  const count = walk(sorted.rows, sorted.opens(), pages[OLD].size, olds, news, repeats);
  return { rows: [olds.subarray(0, count), news.subarray(0, count)], repeats: repeats.subarray(0, count) };
}

function walk(
  rows: Int32Array,
  opens: Uint8Array,
  oldCount: number,
  olds: Int32Array,
  news: Int32Array,
  repeats: Int32Array,
): number {
  let count = 0;
  for (let place = 0, entry = 0; place < rows.length; place++) {
    if (opens[place] === 1) entry = count++;
    const isNew = rows[place] >= oldCount;
    const own = isNew ? news : olds;
    const row = isNew ? rows[place] - oldCount : rows[place];
    if (own[entry] < 0) own[entry] = row;
    else {
      repeats[count] = own[entry];
      own[count++] = row;
    }
  }
  return count;
}
