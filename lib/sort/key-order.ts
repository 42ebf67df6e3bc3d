import { blankColumn, type NumberColumn, TextColumn } from '../buffer/columns/index.js';
import { scratch, simd } from '../buffer/scratch.js';
import type { Selection } from '../buffer/selection.js';
import { FLOAT64, STRING } from '../buffer/types.js';
import { quoted, UsageError } from '../errors.js';
import { groupKeys } from './groups.js';
import type { KeyRule } from './key-plan.js';
import { encodeKeys } from './keys.js';

/** Keys that lie one after another, as in a packed buffer. */
export interface PackedKeys {
  readonly bytes: Uint8Array;
  /** Where each begins, and where the last ends. */
  readonly offsets: Int32Array;
}

/** Rows in the order of their keys. Those with equal keys are in the order they came. */
export interface Sorted {
  rows: Int32Array;
  /** By place in `rows`, 1 where the key is not the one before. */
  opens(): Uint8Array;
}

/** The collator of a language tag. One that this Node lacks is refused, as it would fall back on the machine's own. */
export function collatorFor(tag: string): Intl.Collator {
  try {
    if (Intl.Collator.supportedLocalesOf(tag).length > 0) return new Intl.Collator(tag);
  } catch {
    // A malformed tag gets the same message.
  }
  throw new UsageError(
    `There is no collation ${quoted(String(tag))}. Give a language tag, such as en or de-u-co-phonebk.`,
  );
}

type Texts = (string | null)[];

/** Takes apart a key that is a list of texts. */
function textsOf(bytes: Uint8Array, start: number, end: number): Texts {
  const plain = Buffer.allocUnsafe(end - start);
  const texts: Texts = [];
  for (let at = 0, from = 0; at < plain.length; at++) {
    const byte = bytes[start + at];
    plain[at] = byte - 2;
    if (byte > 1) continue;
    texts.push(byte === 0 ? null : plain.toString('utf8', from, at));
    from = at + 1;
  }
  return texts;
}

/** Where the texts end that begin at some places in such keys. */
function endsOfPart(starts: Int32Array, rows: Selection): Int32Array {
  const ends = scratch.array(Int32Array, starts.length);
  const { bytes } = scratch;
  for (let k = 0; k < rows.length; k++) {
    let at = starts[rows[k]];
    while (bytes[at++] > 1);
    ends[rows[k]] = at;
  }
  return ends;
}

function neighbours(
  keys: TextColumn,
  rows: Int32Array,
  opens: Uint8Array = scratch.array(Uint8Array, rows.length + 1),
) {
  const firstBelow = simd.compareNeighbours(
    ...[keys.starts, keys.ends, rows].map(scratch.addressOf),
    rows.length,
    opens.byteOffset,
  );
  return { opens, firstBelow };
}

/** The order of the keys that `keysOf` makes under some rules: that of their bytes, unless there is a collation. */
export class KeyOrder {
  private readonly collators: (Intl.Collator | undefined)[] | undefined;

  constructor(readonly rules: readonly KeyRule[] = []) {
    if (rules.some((rule) => rule.collation))
      this.collators = rules.map(({ collation }) => (collation ? collatorFor(collation) : undefined));
  }

  /** Below zero if the first key comes first, and zero if they are equal. */
  compare(a: PackedKeys, aRow: number, b: PackedKeys, bRow: number): number {
    let i = a.offsets[aRow];
    let j = b.offsets[bRow];
    const end = a.offsets[aRow + 1];
    const x = a.bytes;
    const y = b.bytes;
    if (this.collators) return this.compareTexts(textsOf(x, i, end), textsOf(y, j, b.offsets[bRow + 1]));
    // No key is the beginning of another, so one end is enough to watch.
    for (; i < end; i++, j++) if (x[i] !== y[j]) return x[i] - y[j];
    return 0;
  }

  sort(given: TextColumn, selected: Selection): Sorted {
    const keys = this.ranked(given, selected);
    const asGiven = neighbours(keys, selected);
    if (asGiven.firstBelow < 0) return { rows: selected, opens: () => asGiven.opens };
    const rows = scratch.array(Int32Array, selected.length);
    const from = [keys.starts, keys.ends, selected].map(scratch.addressOf);
    const split = asGiven.firstBelow;
    if (neighbours(keys, selected.subarray(split), asGiven.opens.subarray(split)).firstBelow < 0) {
      const opens = scratch.array(Uint8Array, rows.length);
      simd.mergeTwo(...from, rows.length, split, asGiven.opens.byteOffset, rows.byteOffset, opens.byteOffset);
      return { rows, opens: () => opens };
    }
    scratch.scope(() => simd.sortKeys(...from, rows.length, scratch.allocate(48 * rows.length + 256), rows.byteOffset));
    return { rows, opens: () => neighbours(keys, rows).opens };
  }

  /** The first place in `rows` whose key comes before that of the place before, or -1. */
  firstOutOfOrder(keys: TextColumn, rows: Selection): number {
    return neighbours(this.ranked(keys, rows), rows).firstBelow;
  }

  /** Keys whose bytes are in this order, if only among themselves. */
  private ranked(keys: TextColumn, rows: Selection): TextColumn {
    if (!this.collators) return keys;
    let { starts } = keys;
    const parts = this.collators.map((collator, index) => {
      const part = new TextColumn(STRING, starts, endsOfPart(starts, rows));
      starts = part.ends;
      return collator ? this.ranksOf(part, rows, index) : part;
    });
    return encodeKeys(
      parts,
      rows,
      keys.size,
      this.rules.map(({ descending }) => ({ descending })),
    );
  }

  /** Each different text is collated once. */
  private ranksOf(texts: TextColumn, rows: Selection, part: number): NumberColumn {
    const { of, firsts } = groupKeys(texts, rows);
    const different = Array.from(firsts, (row, group) => ({
      group,
      text: textsOf(texts.bytes, texts.starts[row], texts.ends[row])[0],
    }));
    different.sort((a, b) => this.compareText(a.text, b.text, part));
    const rankOf = new Int32Array(different.length);
    for (let place = 1, rank = 0; place < different.length; place++) {
      if (this.compareText(different[place - 1].text, different[place].text, part) !== 0) rank++;
      rankOf[different[place].group] = rank;
    }
    const ranks = blankColumn<NumberColumn>(FLOAT64, texts.size);
    for (let k = 0; k < rows.length; k++) ranks.values[rows[k]] = rankOf[of[rows[k]]];
    return ranks;
  }

  private compareText(x: string | null, y: string | null, part: number): number {
    if (x === y) return 0;
    return x === null ? -1 : y === null ? 1 : (this.collators?.[part]?.compare(x, y) ?? (x < y ? -1 : 1));
  }

  private compareTexts(a: Texts, b: Texts): number {
    for (let part = 0; part < a.length; part++) {
      const sign = this.compareText(a[part], b[part], part);
      if (sign !== 0) return this.rules[part].descending ? -sign : sign;
    }
    return 0;
  }
}
