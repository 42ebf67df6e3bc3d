// What reading and writing values have in common.

import { createRequire } from 'node:module';

/** A GUID's first three groups travel backwards. */
export const GUID_ORDER = [3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15];

export function timeBytes(scale: number): number {
  return scale <= 2 ? 3 : scale <= 4 ? 4 : 5;
}

/** A sign and sixteen bytes. Fewer are allowed for a small precision, but Babelfish then loses the rows. */
export const DECIMAL_BYTES = 17;

let iconv: typeof import('iconv-lite') | undefined;

/** It is loaded only for a varchar that is not ASCII. */
export function codePages(): typeof import('iconv-lite') {
  iconv ??= createRequire(import.meta.url)('iconv-lite') as typeof import('iconv-lite');
  return iconv;
}
