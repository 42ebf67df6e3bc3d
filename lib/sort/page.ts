// Packed buffers as the main thread handles them: it compares their keys, and cuts and joins them without unpacking.

import { laneCount } from '../buffer/columns/index.js';
import { aligned, type Layout, type PackedColumn, type Parcel } from '../buffer/pack.js';
import { POSITIONS_PER_SOURCE, placeAt, type Source } from '../buffer/row-buffer.js';
import type { Schema } from '../buffer/schema.js';
import { copyBytes } from '../buffer/scratch.js';
import type { Place } from '../errors.js';
import type { PackedKeys } from './key-order.js';

/** About what each number past 2^53 costs besides its place in a lane. */
export const WIDE_OVERHEAD = 40;

/** A packed buffer. Where its rows are in order, its first column is their key. */
export class Page implements PackedKeys, Parcel<Layout> {
  readonly bytes: Uint8Array;
  readonly meta: Layout;
  readonly rowCount: number;
  readonly offsets: Int32Array;
  /** All its bytes, as 32-bit integers and as doubles. The rows' positions come first. */
  readonly words: Int32Array;
  readonly doubles: Float64Array;

  constructor({ bytes, meta }: Parcel<Layout>) {
    this.bytes = new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.length);
    this.meta = meta;
    this.rowCount = meta.rowCount;
    this.words = new Int32Array(bytes.buffer, bytes.byteOffset, bytes.length >> 2);
    this.doubles = new Float64Array(bytes.buffer, bytes.byteOffset, bytes.length >> 3);
    this.offsets = this.offsetsOf(0);
  }

  /** Where each value of a text column begins, and where the last ends. */
  offsetsOf(column: number): Int32Array {
    const first = (this.meta.columns[column]?.at ?? 0) >> 2;
    return this.words.subarray(first, first + this.rowCount + 1);
  }

  /** The values of a column of one lane. */
  laneOf(column: number): Float64Array {
    const first = this.meta.columns[column].at >> 3;
    return this.doubles.subarray(first, first + this.rowCount);
  }

  isNull(column: number, row: number): boolean {
    const { nullsAt } = this.meta.columns[column];
    return nullsAt !== undefined && this.bytes[nullsAt + row] === 1;
  }

  text(column: number, row: number): string {
    const [start, end] = this.offsetsOf(column).subarray(row, row + 2);
    return Buffer.from(this.bytes.buffer, this.bytes.byteOffset + start, end - start).toString();
  }

  placeOf(row: number): Place {
    return placeAt(this.meta.sources, this.doubles[row]);
  }

  slice(from = 0, to = this.rowCount): Slice {
    return { page: this, from, to };
  }
}

/** Some neighbouring rows of a page. */
export interface Slice {
  page: Page;
  from: number;
  to: number;
}

export function rowsIn(slices: readonly Slice[]): number {
  return slices.reduce((sum, { from, to }) => sum + to - from, 0);
}

/** Where the columns of some slices will lie once they are joined, and how many bytes that takes. */
export function planJoin(schema: Schema, slices: readonly Slice[]): { layout: Layout; length: number } {
  const rowCount = rowsIn(slices);
  let length = aligned(8 * rowCount);
  const take = (bytes: number) => {
    length += aligned(bytes);
    return length - aligned(bytes);
  };
  const columns = schema.fields.map(({ type }, index): PackedColumn => {
    const lanes = laneCount(type);
    let bytes = lanes > 0 ? 8 * lanes * rowCount : 4 * (rowCount + 1);
    let anyNulls = false;
    let anyWide = false;
    for (const { page, from, to } of slices) {
      const { at, nullsAt, wide } = page.meta.columns[index];
      if (lanes === 0) bytes += page.words[(at >> 2) + to] - page.words[(at >> 2) + from];
      anyNulls ||= nullsAt !== undefined;
      anyWide ||= wide !== undefined;
    }
    return {
      at: take(bytes),
      nullsAt: anyNulls ? take(rowCount) : undefined,
      wide: anyWide ? new Array(rowCount) : undefined,
    };
  });
  return { layout: { rowCount, sources: [], columns }, length };
}

/** From this many rows on, a call into Node is quicker than a loop. */
const LONG_SLICE = 512;

function copyDoubles(source: Float64Array, from: number, to: number, target: Float64Array, at: number): void {
  if (to - from < LONG_SLICE) for (let k = from; k < to; k++) target[at++] = source[k];
  else
    copyBytes(
      new Uint8Array(source.buffer, source.byteOffset + 8 * from, 8 * (to - from)),
      Buffer.from(target.buffer, target.byteOffset + 8 * at, 8 * (to - from)),
    );
}

/** The sources of rows that are brought together from many pages. */
export class SourceList {
  readonly sources: Source[] = [];
  private readonly numbers = new Map<string, number>();

  /** Copies the positions of rows that have their `own` sources, so that they refer to this list. */
  copy(own: readonly Source[], positions: Float64Array, from: number, to: number, target: Float64Array, at: number) {
    if (own.length === 1 && this.numberOf(own[0]) === 0) return copyDoubles(positions, from, to, target, at);
    const shifts: number[] = [];
    for (let k = from; k < to; k++) {
      const source = Math.floor(positions[k] / POSITIONS_PER_SOURCE);
      shifts[source] ??= (this.numberOf(own[source]) - source) * POSITIONS_PER_SOURCE;
      target[at + k - from] = positions[k] + shifts[source];
    }
  }

  private numberOf(source: Source): number {
    if (!this.numbers.has(source.source)) this.numbers.set(source.source, this.sources.push(source) - 1);
    return this.numbers.get(source.source) as number;
  }
}

function joinPositions(slices: readonly Slice[], target: Page): Source[] {
  const list = new SourceList();
  let row = 0;
  for (const { page, from, to } of slices) {
    list.copy(page.meta.sources, page.doubles, from, to, target.doubles, row);
    row += to - from;
  }
  return list.sources;
}

function joinText(slices: readonly Slice[], index: number, target: Page, into: Buffer): void {
  const { words } = target;
  let word = target.meta.columns[index].at >> 2;
  let end = 4 * (word + target.rowCount + 1);
  for (const { page, from, to } of slices) {
    const own = page.words;
    const first = page.meta.columns[index].at >> 2;
    const shift = end - own[first + from];
    for (let k = first + from; k < first + to; k++) words[word++] = own[k] + shift;
    copyBytes(page.bytes.subarray(own[first + from], own[first + to]), into, end);
    end = own[first + to] + shift;
  }
  words[word] = end;
}

/** Copies slices one after another into memory of the planned length. */
export function writeJoin(schema: Schema, slices: readonly Slice[], layout: Layout, into: Buffer): Page {
  const target = new Page({ bytes: into, meta: layout });
  layout.sources = joinPositions(slices, target);
  for (const [index, { at, nullsAt, wide }] of layout.columns.entries()) {
    const lanes = laneCount(schema.fields[index].type);
    if (lanes === 0) joinText(slices, index, target, into);
    if (lanes === 0 && nullsAt === undefined) continue;
    let row = 0;
    for (const { page, from, to } of slices) {
      const own = page.meta.columns[index];
      for (let lane = 0; lane < lanes; lane++) {
        const first = (own.at >> 3) + lane * page.rowCount;
        copyDoubles(page.doubles, first + from, first + to, target.doubles, (at >> 3) + lane * layout.rowCount + row);
      }
      if (nullsAt !== undefined)
        for (let k = from; k < to; k++) target.bytes[nullsAt + row + k - from] = +page.isNull(index, k);
      if (wide && own.wide) for (let k = from; k < to; k++) wide[row + k - from] = own.wide[k];
      row += to - from;
    }
  }
  return target;
}

/** Slices as one page, in memory of its own. */
export function joinSlices(schema: Schema, slices: readonly Slice[]): Page {
  const { layout, length } = planJoin(schema, slices);
  return writeJoin(schema, slices, layout, Buffer.allocUnsafeSlow(length));
}
