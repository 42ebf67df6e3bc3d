import type { RowBuffer } from './row-buffer.js';
import { columnValues } from './row-objects.js';
import type { Value } from './schema.js';
import { looksLikeDate } from './text/date-reader.js';
import { looksLikeNumber } from './text/number-style.js';
import type { Reading, TextFormat } from './types.js';

/** How many rows decide what an undeclared column holds, where a step could use it in more than one way. */
export const SAMPLE_ROWS = 1000;

/** How many of a column's sampled values are not blank, and how many of those look like numbers or dates. */
export interface Sample {
  filled: number;
  numbers: number;
  dates: number;
}

/** Looks at a column in the first rows of these buffers. */
export function sampleColumn(buffers: readonly RowBuffer[], name: string): Sample {
  const values: Value[] = [];
  let left = SAMPLE_ROWS;
  for (const buffer of buffers) {
    const rows = buffer.rows.subarray(0, left);
    left -= rows.length;
    values.push(...columnValues(buffer.column(name), rows));
  }
  return sampleOf(values, buffers[0]?.schema.field(name).type.format);
}

export function sampleOf(values: readonly Value[], format?: TextFormat): Sample {
  const filled = values.map((value) => String(value ?? '').trim()).filter((value) => value !== '');
  const dates = filled.filter((value) => looksLikeDate(value, format));
  return { filled: filled.length, dates: dates.length, numbers: filled.filter(looksLikeNumber).length };
}

/** What a step is to do with undeclared columns. */
export type Rule = 'add' | 'order' | 'equal';

/**
 * What to read undeclared columns as. To add or order them, a few strangers among numbers become bad rows,
 * and so does text in columns that began empty: reading them all as strings would give wrong results unseen.
 */
export function readingOf(samples: readonly Sample[], rule: Rule): Reading {
  const filled = samples.filter((sample) => sample.filled > 0);
  if (filled.length === 0) return rule === 'equal' ? 'string' : 'number';
  const hold = (kind: 'numbers' | 'dates') =>
    filled.every((sample) => (rule === 'equal' ? sample[kind] === sample.filled : sample[kind] * 2 > sample.filled));
  return rule !== 'add' && hold('dates') ? 'date' : hold('numbers') ? 'number' : 'string';
}
