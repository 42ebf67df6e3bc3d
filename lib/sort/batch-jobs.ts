// Batches on their way to a step.

import { type Layout, type Parcel, unpack } from '../buffer/pack.js';
import type { RowBuffer } from '../buffer/row-buffer.js';
import type { Schema } from '../buffer/schema.js';
import { Block } from '../flow/blocks.js';
import type { Job } from '../flow/dispatch.js';
import type { Batch } from './batches.js';
import { joinSlices, type Page, planJoin, type Slice, writeJoin } from './page.js';

/** What a step gets for a batch. `Extra` is whatever its component adds. */
export type BatchParcel<Extra = undefined> = Parcel<{
  sides: { start: number; end: number; layout: Layout }[];
  /** Part of a crowd, whose first rows will come again. */
  partial: boolean;
  extra: Extra;
}>;

/** A job that holds a copy of some slices of each side. */
export function batchJob(schemas: readonly Schema[], sides: readonly Slice[][], partial = false, extra?: unknown): Job {
  const plans = schemas.map((schema, side) => planJoin(schema, sides[side] ?? []));
  const block = Block.take(plans.reduce((sum, { length }) => sum + length, 0));
  let end = 0;
  const places = plans.map(({ layout, length }, side) => {
    const start = end;
    end += length;
    writeJoin(schemas[side], sides[side] ?? [], layout, block.bytes.subarray(start, end));
    return { start, end, layout };
  });
  const rowCount = plans.reduce((sum, { layout }) => sum + layout.rowCount, 0);
  return { bytes: block.bytes.subarray(0, end), meta: { sides: places, partial, extra }, block, rowCount };
}

/** The rows of each side of a batch, in a step. */
export function unpackBatch(schemas: readonly Schema[], { bytes, meta }: BatchParcel<unknown>): RowBuffer[] {
  return meta.sides.map(({ start, end, layout }, side) =>
    unpack(schemas[side], { bytes: bytes.subarray(start, end), meta: layout }),
  );
}

/** What sets a row apart from the others of its side and key. Nothing, for a row that no later one needs. */
export type KindOf = (side: number, page: Page, row: number) => string | undefined;

/**
 * A job for each batch, after an empty one that makes the columns known. With `kindOf`, each part of a crowd comes
 * with the first rows of each kind so far, and is `partial`; those rows then come once more, on their own.
 */
export async function* batchJobs(
  schemas: readonly Schema[],
  batches: AsyncIterable<Batch>,
  kindOf?: KindOf,
): AsyncGenerator<Job> {
  yield batchJob(schemas, []);
  const firsts = schemas.map(() => new Map<string, Slice>());
  const kept = (side: number) => [...firsts[side].values()];
  for await (const { sides, crowd } of batches) {
    if (!crowd || !kindOf) {
      yield batchJob(schemas, sides);
      continue;
    }
    yield batchJob(
      schemas,
      sides.map((slices, side) => [...kept(side), ...slices]),
      true,
    );
    for (const [side, slices] of sides.entries()) {
      for (const { page, from, to } of slices) {
        for (let row = from; row < to; row++) {
          const kind = kindOf(side, page, row);
          if (kind !== undefined && !firsts[side].has(kind))
            firsts[side].set(kind, joinSlices(schemas[side], [page.slice(row, row + 1)]).slice());
        }
      }
    }
    if (crowd === 'more') continue;
    yield batchJob(
      schemas,
      sides.map((_, side) => kept(side)),
    );
    for (const rows of firsts) rows.clear();
  }
}
