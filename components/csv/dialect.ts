export const LF = 10;
export const CR = 13;
export const SPACE = 32;
export const QUOTE = 34;
export const COMMA = 44;
/** Stands for "no quote character": valid UTF-8 never holds it. */
const NO_BYTE = 0xff;

/** How a file writes its records, in bytes. */
export interface Dialect {
  separator: number;
  quote: number;
  /** Spaces follow each separator, and are not part of the values. */
  padded: boolean;
}

const DELIMITER_NAMES = new Map([
  ['tab', '\t'],
  ['\\t', '\t'],
]);

/** Whether the scanner can take it for a separator or a quote. */
export function isPunctuation(mark: string): boolean {
  return mark.length === 1 && mark.charCodeAt(0) < 128;
}

export function delimiterOf(given: string): string {
  return DELIMITER_NAMES.get(given) ?? given;
}

export function quoteByte(quote: string | null): number {
  return quote === null ? NO_BYTE : quote.charCodeAt(0);
}

export function isLineEnd(byte: number): boolean {
  return byte === LF || byte === CR;
}

/** How many line ends a span holds. CR LF is one. */
export function countLines(bytes: Uint8Array, start: number, end: number): number {
  let lines = 0;
  for (let at = start; at < end; at++) if (bytes[at] === LF || (bytes[at] === CR && bytes[at + 1] !== LF)) lines++;
  return lines;
}

/** The place after the first line end from `start` on, or -1 if none is known to be whole. */
export function afterLine(bytes: Uint8Array, start: number, final: boolean): number {
  let at = start;
  while (at < bytes.length && !isLineEnd(bytes[at])) at++;
  if (at === bytes.length || (bytes[at] === CR && at + 1 === bytes.length)) return final ? bytes.length : -1;
  return bytes[at] === CR && bytes[at + 1] === LF ? at + 2 : at + 1;
}
