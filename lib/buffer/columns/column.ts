import type { Value } from '../schema.js';
import { scratch } from '../scratch.js';
import type { DataType } from '../types.js';

/**
 * The values of one column in one buffer. Only the buffer's selected rows mean anything. A column is
 * written once, by the code that makes it, and shared freely from then on.
 */
export abstract class Column {
  /** 1 where the value is NULL. Absent when none is, so that loops can skip the test. */
  nulls: Uint8Array | undefined = undefined;
  private ownNulls: Uint8Array | undefined = undefined;

  constructor(
    readonly type: DataType,
    /** How many rows it has room for, selected or not. */
    readonly size: number,
  ) {}

  isNull(row: number): boolean {
    return this.nulls !== undefined && this.nulls[row] === 1;
  }

  /** The value as JavaScript sees it. */
  get(row: number): Value {
    return this.isNull(row) ? null : this.valueAt(row);
  }

  /** The value's canonical text. */
  text(row: number): string | null {
    return this.isNull(row) ? null : this.textAt(row);
  }

  /** For the code that makes the column. Flags taken over from another column are copied first. */
  setNull(row: number): void {
    if (!this.ownNulls || this.ownNulls !== this.nulls) {
      this.ownNulls = scratch.zeros(Uint8Array, this.size);
      if (this.nulls) this.ownNulls.set(this.nulls);
      this.nulls = this.ownNulls;
    }
    this.ownNulls[row] = 1;
  }

  /** The same values under another type that is stored in the same way. */
  abstract retyped(type: DataType): Column;

  protected abstract valueAt(row: number): Value;
  protected abstract textAt(row: number): string;
}
