import { isRow } from './object-rows.js';

/** Estimates the bytes that an object takes as a row of a buffer. */
export function estimateRowBytes(row: unknown): number {
  let byteCount = 0;
  if (!isRow(row)) return byteCount;
  for (const name in row) {
    const value = row[name];
    if (typeof value === 'string') byteCount += value.length;
    else byteCount += value instanceof Uint8Array ? value.length : 8;
  }
  return byteCount;
}
