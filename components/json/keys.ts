import { MillraceError, scratch } from 'millrace/kernel';
import type { BatchHead } from '../csv/index.js';
import { jsonKernel } from './kernel.js';
import { Kind, MOST_DEPTH } from './simd/codes.js';

/** The paths whose objects give columns, or `true` for all. */
export type Flatten = boolean | readonly string[];

const MAX_KEY_COUNT = 4096;
const [KEY_WORDS, COLUMN_WORDS] = [5, 6];

export function checkKeyCount(keyCount: number, source: string): void {
  if (keyCount <= MAX_KEY_COUNT) return;
  throw new MillraceError(
    `${source} has over ${MAX_KEY_COUNT} different keys, and each would be a column. Flatten less, or check the path.`,
  );
}

/** The keys that a thread has met, and their columns. Which it has met changes only how fast a buffer is read. */
export class Keys {
  /** By place. The first is for records that are not objects. */
  readonly names = ['value'];
  private readonly known: { parent: number; text: Buffer; place: number; flat: boolean; depth: number }[] = [];
  private table = new Int32Array(0);
  private columns = new Int32Array(0);

  constructor(private readonly flatten: Flatten) {}

  /** Lays them out for the kernel, for one task. */
  load(): void {
    this.table = scratch.array(Int32Array, KEY_WORDS * MAX_KEY_COUNT);
    this.columns = scratch.zeros(Int32Array, COLUMN_WORDS * (MAX_KEY_COUNT + 1));
    for (const index of this.known.keys()) this.loadKey(index);
    this.tell();
  }

  /** Adds a key, given by its text as written after the opening quote. */
  learn(parent: number, text: Buffer, source: string): void {
    const outer = this.known[parent];
    const depth = (outer?.depth ?? 0) + 1;
    checkKeyCount(this.known.length + 1, source);
    const name = (outer ? `${this.names[outer.place]}.` : '') + JSON.parse(`"${text}`);
    if (!this.names.includes(name)) this.names.push(name);
    const { flatten } = this;
    const wanted = typeof flatten === 'boolean' ? flatten : flatten.some((path) => `${path}.`.startsWith(`${name}.`));
    this.known.push({ parent, text, place: this.names.indexOf(name), flat: wanted && depth < MOST_DEPTH, depth });
    this.loadKey(this.known.length - 1);
    this.tell();
  }

  /** The columns that have had a value since the last call. */
  takeSeen(): BatchHead['columns'] {
    const { columns, known } = this;
    const flattened = new Set(known.filter(({ flat }) => flat).map(({ place }) => place));
    const seen = this.names
      .map((name, place) => ({ name, place, kinds: columns[COLUMN_WORDS * place + 4] }))
      // NULL in place of an object that is flattened is no column of its own.
      .filter(({ place, kinds }) => kinds > (flattened.has(place) ? Kind.Null : 0))
      .sort((a, b) => columns[COLUMN_WORDS * a.place + 5] - columns[COLUMN_WORDS * b.place + 5]);
    columns.fill(0, 0, COLUMN_WORDS * this.names.length);
    return seen;
  }

  private loadKey(index: number): void {
    const { parent, text, place, flat } = this.known[index];
    this.table.set([parent, scratch.load(text), text.length, place, +flat], KEY_WORDS * index);
  }

  private tell(): void {
    jsonKernel().setTables(this.table.byteOffset, this.known.length, this.columns.byteOffset, this.names.length);
  }
}
