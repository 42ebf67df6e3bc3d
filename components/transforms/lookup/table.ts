// The reference as a hash table in memory that all threads share. WebAssembly sees only its own memory, so this is
// read in JavaScript. First come the slots, of three words: a key's hash, and where its record starts and ends. A
// record is the key and then the line.

import {
  allocateSharedMemory,
  type BadRow,
  BadRowError,
  copyBytes,
  type ExternalSort,
  type Flow,
  hashKeys,
  joinText,
  type Page,
  type Place,
  releaseMemory,
  reserveMemory,
  type Selection,
  scratch,
  slotsFor,
  TextColumn,
  unpack,
} from 'millrace/kernel';
import { blankLines } from '../../csv/index.js';

const SLOT_WORDS = 3;
/** The first word is the number of slots. */
const FIRST_SLOT = 1;
/** Records are read a word at a time, and so a little past their ends. */
const SLACK = 8;

export function repeatedKey(place: Place, first: Place, column: string, value: string): BadRow {
  return {
    ...place,
    column,
    value: value === '' ? null : value,
    problem: `the reference has this key already, on ${first.unit} ${first.line}`,
    remedy: 'Remove one of the two, or use the first of each key with first (--first).',
  };
}

class Table {
  readonly words: Int32Array;
  readonly view: DataView;
  private readonly mask: number;
  private readonly own = new DataView(scratch.bytes.buffer);

  constructor(memory: SharedArrayBuffer) {
    this.words = new Int32Array(memory);
    this.view = new DataView(memory);
    this.mask = this.words[0] - 1;
  }

  home(hash: number): number {
    return FIRST_SLOT + (hash & this.mask) * SLOT_WORDS;
  }

  /** The first slot from this one on that has a hash or is empty. */
  withHash(hash: number, slot: number): number {
    const { words } = this;
    while (words[slot] !== hash && words[slot + 1] !== 0) slot = this.after(slot);
    return slot;
  }

  /** The slot of a key in scratch memory, or the empty one that it would have. The search begins at `slot`. */
  find(hash: number, start: number, end: number, slot = this.home(hash)): number {
    const { words, view, own } = this;
    for (; ; slot = this.after(slot)) {
      slot = this.withHash(hash, slot);
      let at = words[slot + 1];
      if (at === 0) return slot;
      let from = start;
      for (; end - from > 4 && view.getInt32(at, true) === own.getInt32(from, true); from += 4) at += 4;
      if (end - from <= 4 && (view.getInt32(at, true) ^ own.getInt32(from, true)) << (32 - 8 * (end - from)) === 0)
        return slot;
    }
  }

  private after(slot: number): number {
    return slot === this.home(-1) ? FIRST_SLOT : slot + SLOT_WORDS;
  }
}

const textBytes = (page: Page, column: number) => page.offsetsOf(column)[page.rowCount] - page.offsetsOf(column)[0];

/** The table of the pages that a sort holds, unless the budget has no room. With `uniqueKey`, a key of that name may not repeat. */
export function buildTable(
  flow: Flow,
  sorter: ExternalSort,
  uniqueKey: string | undefined,
): SharedArrayBuffer | undefined {
  const pages = sorter.pages();
  if (!pages) return undefined;
  const slots = slotsFor(pages.reduce((sum, page) => sum + page.rowCount, 0));
  let at = 4 * (FIRST_SLOT + slots * SLOT_WORDS);
  const size =
    4 * Math.ceil(pages.reduce((sum, page) => sum + textBytes(page, 0) + textBytes(page, 1), at + SLACK) / 4);
  if (size >= 2 ** 31 || !reserveMemory(size)) return undefined;
  flow.afterwards(() => releaseMemory(size));
  const memory = allocateSharedMemory(size);
  new Int32Array(memory)[0] = slots;

  const recordStarts: Int32Array[] = [];
  for (const page of pages) {
    const repeats = scratch.scope(() => {
      const buffer = unpack(sorter.schemas[0], page);
      const [keys, lines] = [0, 1].map((index) => buffer.column(index) as TextColumn);
      const spans = TextColumn.blank(lines.type, buffer.size);
      const records = joinText([{ text: keys }, { text: lines }], buffer.rows, spans);
      const shift = at - records.byteOffset;
      copyBytes(records, Buffer.from(memory), at);
      at += records.length;
      recordStarts.push(spans.starts.map((start) => start + shift));
      return insert(hashKeys(keys, buffer.rows), new Table(memory), keys, spans, shift);
    });
    if (uniqueKey === undefined || repeats.length === 0) continue;
    // A page is in the order of its keys, and it is the earliest line that is named.
    const [row, firstAt] = repeats.reduce((a, b) => (page.doubles[b[0]] < page.doubles[a[0]] ? b : a));
    const earlier = recordStarts.findLastIndex((starts) => starts[0] <= firstAt);
    const first = pages[earlier].placeOf(recordStarts[earlier].indexOf(firstAt));
    throw new BadRowError({
      ...repeatedKey(page.placeOf(row), first, uniqueKey, page.text(2, row)),
      component: flow.name,
    });
  }
  return memory;
}

/** Returns the rows whose keys were there already, each with the start of the record that has it. */
function insert(
  hashes: Int32Array,
  table: Table,
  keys: TextColumn,
  records: TextColumn,
  shift: number,
): [number, number][] {
  const { words } = table;
  const repeats: [number, number][] = [];
  for (let row = 0; row < hashes.length; row++) {
    const slot = table.find(hashes[row], keys.starts[row], keys.ends[row]);
    if (words[slot + 1] !== 0) repeats.push([row, words[slot + 1]]);
    else {
      words[slot] = hashes[row];
      words[slot + 1] = records.starts[row] + shift;
      words[slot + 2] = records.ends[row] + shift;
    }
  }
  return repeats;
}

/** Few enough rows that what they need stays in the nearest caches. */
const ROWS_AT_ONCE = 256;

/**
 * Finds the likely slots of some hashes. Slots and then records are first read in loops that do not branch, so that the
 * processor waits for many at once; the sum is returned only so that those reads are made.
 */
function fetchAhead(table: Table, hashes: Int32Array, first: number, count: number, slots: Int32Array): number {
  const { words } = table;
  let sum = 0;
  for (let k = first; k < first + count; k++) sum ^= words[table.home(hashes[k])] ^ words[table.home(hashes[k]) + 4];
  for (let k = 0; k < count; k++) slots[k] = table.withHash(hashes[first + k], table.home(hashes[first + k]));
  for (let k = 0; k < count; k++) sum ^= words[words[slots[k] + 1] >> 2] ^ words[words[slots[k] + 2] >> 2];
  return sum;
}

/** For each row, the line of so many columns that has its key. A miss is flagged as NULL, and has a line of NULLs. */
export function findLines(memory: SharedArrayBuffer, keys: TextColumn, rows: Selection, width: number): TextColumn {
  const hashes = hashKeys(keys, rows);
  const lines = blankLines(width, keys.size);
  const slots = scratch.array(Int32Array, ROWS_AT_ONCE + 1);
  const table = new Table(memory);
  for (let first = 0; first < rows.length; first += ROWS_AT_ONCE) {
    const last = Math.min(first + ROWS_AT_ONCE, rows.length);
    slots[ROWS_AT_ONCE] = fetchAhead(table, hashes, first, last - first, slots);
    let room = 0;
    for (let k = first; k < last; k++) {
      const slot = table.find(hashes[k], keys.starts[rows[k]], keys.ends[rows[k]], slots[k - first]);
      slots[k - first] = slot;
      room += table.words[slot + 2] - table.words[slot + 1] + 4;
    }
    copyLines(table, slots, rows.subarray(first, last), keys, lines, scratch.allocate(room));
  }
  return lines;
}

function copyLines(
  { words, view }: Table,
  slots: Int32Array,
  rows: Selection,
  keys: TextColumn,
  lines: TextColumn,
  start: number,
): void {
  const out = new Int32Array(scratch.bytes.buffer);
  let word = start >> 2;
  for (let k = 0; k < rows.length; k++) {
    const row = rows[k];
    const end = words[slots[k] + 2];
    if (end === 0) {
      lines.setNull(row);
      continue;
    }
    const from = words[slots[k] + 1] + keys.ends[row] - keys.starts[row];
    lines.starts[row] = word << 2;
    lines.ends[row] = (word << 2) + end - from;
    for (let at = from; at < end; at += 4) out[word++] = view.getInt32(at, true);
  }
}
