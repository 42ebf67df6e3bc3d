// Faults after which the rest of a file cannot be trusted. They always fail the run.

import { isUtf8 } from 'node:buffer';
import { type Fault, scratch } from 'millrace/kernel';
import { afterLine, countLines } from './dialect.js';
import type { FieldScan } from './scanner.js';

export const UNCLOSED_QUOTE: Fault = {
  problem: 'a quote opens here and is never closed',
  remedy: 'Close it, or double it ("") if it is part of the text.',
};

const SHOWN_BYTES = 200;

/** The fault of bytes that are not UTF-8, or that stand for some which were not of another encoding. */
export function invalidText(bytes: Buffer, encoding?: string): Fault {
  if (encoding) {
    const value = bytes.toString('utf8', 0, SHOWN_BYTES);
    return { value, problem: `not valid ${encoding}`, remedy: 'Check the file, and its encoding (--encoding).' };
  }
  const wide = bytes.includes(0);
  const value = bytes
    .toString('latin1', 0, SHOWN_BYTES)
    .replace(/[^ -~]/g, (byte) => `<${byte.charCodeAt(0).toString(16).padStart(2, '0').toUpperCase()}>`);
  return {
    value,
    problem: `not valid UTF-8${wide ? '; it looks like UTF-16, or is not text' : ''}`,
    remedy: `Say how the file was saved, with encoding (--encoding ${wide ? 'utf-16le' : 'windows-1252'}).`,
  };
}

/** A fault, with the address of the byte whose line it names, and the place in `fields` of the field that holds that. */
export interface Malformation {
  fault: Fault;
  at: number;
  field: number;
}

/** The address of the first line that is not UTF-8, in scratch memory that holds one. */
export function firstInvalidLine(start: number, end: number): number {
  const bytes = scratch.bytes.subarray(start, end);
  let at = 0;
  for (let next = afterLine(bytes, 0, true); isUtf8(bytes.subarray(at, next)); next = afterLine(bytes, at, true))
    at = next;
  return start + at;
}

/** The first malformation among scanned bytes, which begin on the line `firstLine`. */
export function findMalformation(scan: FieldScan, firstLine: number, encoding?: string): Malformation | undefined {
  const { start, end, fields, afterBadClose, rowFields } = scan;
  const { bytes } = scratch;
  const spanOf = (field: number) => bytes.subarray(fields[field] + 1, fields[field + 1] ?? end);
  const shown = (field: number) => spanOf(field).toString('utf8', 0, SHOWN_BYTES).trimEnd();
  const found: Malformation[] = [];
  if (!isUtf8(bytes.subarray(start, end))) {
    const field = fields.findIndex((_, index) => !isUtf8(spanOf(index)));
    found.push({ field, at: firstInvalidLine(fields[field] + 1, end), fault: invalidText(spanOf(field), encoding) });
  }
  if (afterBadClose) {
    const field = fields.findLastIndex((border) => border < afterBadClose);
    const at = fields[field] + 1;
    const oneLine = countLines(bytes, at, afterBadClose) === 0;
    const problem = oneLine
      ? 'text follows the closing quote'
      : `a quote opens here and runs to line ${firstLine + countLines(bytes, start, afterBadClose)}, where text follows its close`;
    const remedy = oneLine ? 'Double each quote ("") that is part of the text.' : UNCLOSED_QUOTE.remedy;
    found.push({ field, at, fault: { value: shown(field), problem, remedy } });
  }
  if (fields[rowFields[rowFields.length - 1]] + 1 < end) {
    const field = fields.length - 1;
    found.push({ field, at: fields[field] + 1, fault: { ...UNCLOSED_QUOTE, value: shown(field) } });
  }
  return found.sort((a, b) => a.field - b.field)[0];
}
