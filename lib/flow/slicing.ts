// Divides a job whose rows grow on their way through a segment, so that each task stays within a few megabytes.

import { gatherRows } from '../buffer/gather.js';
import type { Layout, Parcel } from '../buffer/pack.js';
import type { RowBuffer } from '../buffer/row-buffer.js';
import type { Schema } from '../buffer/schema.js';
import { joinSlices, Page } from '../sort/page.js';
import { BUFFER_BYTES } from './settings.js';
import type { InputSlicer } from './step.js';

/** The bytes of scratch memory and of output that a task should use. */
export interface TaskSize {
  scratchBytes: number;
  outputBytes: number;
}

/** Once a segment's jobs are sliced, each task should be of about this size. */
const TARGET_SIZE: TaskSize = { scratchBytes: 5 * BUFFER_BYTES, outputBytes: BUFFER_BYTES };
/** A task past this size makes later slices smaller. Ordinary flows stay below it, and are never sliced. */
const SHRINK_SIZE: TaskSize = { scratchBytes: 9 * BUFFER_BYTES, outputBytes: 3 * BUFFER_BYTES };
/** A task that can be redone is aborted at this size. */
const LIMIT_SIZE: TaskSize = { scratchBytes: 12 * BUFFER_BYTES, outputBytes: 4 * BUFFER_BYTES };
/** How far slices shrink after an aborted task, whose full size is unknown, and how fast they grow again. */
const RESIZE_FACTOR = 8;
const MAX_FIXED_SCRATCH_BYTES = 64 << 20;
/** A task that calls a user's function cannot be aborted, so it starts small. `max` applies if the function returns text. */
const UNREPEATABLE_ROWS = { initial: 64, max: 4096 };

/** Chooses how many rows the tasks of one segment get, from the sizes of its earlier tasks. */
export class SliceSizer {
  /** Infinite until a task has been too large. */
  maxRows: number;
  private readonly rowCap: number;
  /** The scratch memory of a task of one row, which smaller slices cannot reduce. */
  private fixedScratchBytes = 0;

  /** `isRepeatable` says that the segment's steps have no side effects, and `addsText` that one that has adds text. */
  constructor(
    readonly isRepeatable: boolean,
    addsText: boolean,
  ) {
    this.maxRows = isRepeatable ? Number.POSITIVE_INFINITY : UNREPEATABLE_ROWS.initial;
    this.rowCap = addsText ? UNREPEATABLE_ROWS.max : Number.POSITIVE_INFINITY;
  }

  /** The size at which a task is aborted. */
  get limit(): TaskSize {
    return { ...LIMIT_SIZE, scratchBytes: LIMIT_SIZE.scratchBytes + this.fixedScratchBytes };
  }

  /** Records the size of a completed task of `rowCount` rows. */
  recordSize(rowCount: number, { scratchBytes, outputBytes }: TaskSize, isSingleRow: boolean): void {
    if (isSingleRow)
      this.fixedScratchBytes = Math.max(this.fixedScratchBytes, Math.min(scratchBytes, MAX_FIXED_SCRATCH_BYTES));
    const getRatio = (size: TaskSize) =>
      Math.max(scratchBytes / (size.scratchBytes + this.fixedScratchBytes), outputBytes / size.outputBytes);
    // An unrepeatable segment starts with slices, and must be able to grow to whole jobs of ordinary size.
    const fittingRows = Math.min(rowCount / getRatio(this.isRepeatable ? TARGET_SIZE : SHRINK_SIZE), this.rowCap);
    // Fixed costs dominate a small task, so only a large one is evidence for smaller slices.
    if (getRatio(SHRINK_SIZE) > 1) this.maxRows = fittingRows;
    else this.maxRows = Math.max(this.maxRows, Math.min(fittingRows, RESIZE_FACTOR * rowCount));
  }

  /** Records that a task of `rowCount` rows was aborted at the limit. */
  recordOverflow(rowCount: number): void {
    this.maxRows = Math.min(this.maxRows, rowCount / RESIZE_FACTOR);
  }
}

/** Slices a packed buffer of the given schema. */
export function createPackedSlicer(schema: Schema, parcel: Parcel<Layout>): InputSlicer<Parcel<Layout>> {
  const page = new Page(parcel);
  return {
    rowCount: page.rowCount,
    slice(from, to) {
      const { bytes, meta } = joinSlices(schema, [page.slice(from, to)]);
      return { bytes, meta };
    },
  };
}

/** For a step whose input cannot be sliced: the parts `from` up to `to`, of `count` equal parts of its output. */
export interface OutputRange {
  from: number;
  to: number;
  count: number;
}

/** Returns the rows of `buffer` that are in `range`, in columns of just that length. */
export function sliceOutput(buffer: RowBuffer, { from, to, count }: OutputRange): RowBuffer {
  const [start, end] = [from, to].map((part) => Math.floor((buffer.rowCount * part) / count));
  return gatherRows(buffer, buffer.rows.subarray(start, end));
}
