import type { DataType } from '../types.js';
import { Column } from './column.js';
import type { TextColumn } from './text-column.js';

/** A column whose values are one to three doubles each. Code that only moves values needs to know no more. */
export abstract class FixedColumn extends Column {
  /** The text that the values were read from, kept when all of it is canonical so that writing it is free. */
  canonicalText: TextColumn | undefined = undefined;
  /** Every row holds the same value. */
  uniform = false;
  /** Exact numbers past 2^53, by row. Their place in the first lane holds NaN. */
  wide: bigint[] | undefined = undefined;

  constructor(
    type: DataType,
    readonly lanes: readonly Float64Array[],
  ) {
    super(type, lanes[0].length);
  }

  retyped(type: DataType): this {
    const copy = new (this.constructor as new (type: DataType, lanes: readonly Float64Array[]) => this)(
      type,
      this.lanes,
    );
    copy.nulls = this.nulls;
    copy.wide = this.wide;
    return copy;
  }
}
