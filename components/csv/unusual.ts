// Dialects that the scanner does not know. Their marks are swapped for those of plain CSV, line for line.

import { type ByteReader, chunksOf, copyBytes, ownCopy, quoted, scratch, UsageError } from 'millrace/kernel';
import { kernel } from './scanner.js';

export interface UnusualDialect {
  delimiter?: string;
  quote?: string | null;
  escape?: string;
  comment?: string;
  lineEnd?: string;
  trim?: boolean;
  skip?: number;
  header?: boolean;
}

const LINE_END = /\r\n?|\n/g;
const HEAD_BYTES = 1 << 20;

export const isUsualLineEnd = (lineEnd: string): boolean => /^(?:\r?\n|\r)$/.test(lineEnd);

export function checkDialect({ delimiter, quote = '"', escape: escaping, comment, lineEnd }: UnusualDialect): void {
  for (const [name, mark] of Object.entries({ delimiter, quote, escape: escaping, comment, lineEnd })) {
    if (mark === undefined || (mark === null && name === 'quote')) continue;
    const isSound = typeof mark === 'string' && (name === 'lineEnd' ? mark !== '' : /^[^\r\n\0]+$/.test(mark));
    if (!isSound || /^[a-z\d]+$/i.test(mark))
      throw new UsageError(
        `The ${name} cannot be ${quoted(String(mark))}. Give the marks themselves, such as ";" or "||".`,
      );
  }
  if (delimiter !== undefined && [quote, lineEnd].includes(delimiter))
    throw new UsageError('The delimiter must differ from the quote and the line end.');
}

/** What the header shows of a dialect, once that has come: its commonest separator, and whether a space follows each. */
function sniff(
  head: Buffer,
  final: boolean,
  dialect: UnusualDialect,
): { delimiter: string; trim: boolean } | undefined {
  const { comment, skip = 0, lineEnd = '\n', header: hasHeader = true } = dialect;
  const lines = head.toString('utf8', 0, HEAD_BYTES).split(isUsualLineEnd(lineEnd) ? LINE_END : lineEnd);
  const isAll = final || head.length >= HEAD_BYTES;
  const header = lines
    .slice(skip, isAll ? undefined : -1)
    .find((text) => text.trim() !== '' && !(comment && text.startsWith(comment)));
  if (header === undefined && !isAll) return undefined;
  const cells = (mark: string) => (header ?? '').split(mark);
  const delimiter = dialect.delimiter ?? [',', ';', '\t', '|'].sort((a, b) => cells(b).length - cells(a).length)[0];
  const later = cells(delimiter).slice(1).filter(Boolean);
  return { delimiter, trim: dialect.trim ?? (hasHeader && later.length > 0 && later.every((cell) => cell[0] === ' ')) };
}

/** In the order of the kernel's table. */
function marksOf(
  delimiter: string,
  { quote = '"', escape: escaping, comment, lineEnd = '\n' }: UnusualDialect,
): Buffer[] {
  const marks = [delimiter, quote, escaping === quote ? '' : escaping, comment, isUsualLineEnd(lineEnd) ? '' : lineEnd];
  return marks.map((mark) => Buffer.from(mark ?? ''));
}

export async function* rewritten(
  reader: ByteReader,
  dialect: UnusualDialect,
  maxRecordBytes: number,
): AsyncGenerator<Buffer> {
  let found: ReturnType<typeof sniff>;
  let pending: Buffer[] = [];
  let [length, enough, widest] = [0, 0, 0];
  let memory = Buffer.alloc(0);

  /** The whole records among those pending, and some more bytes. */
  const swap = (more: Buffer, final: boolean) =>
    scratch.scope(() => {
      const start = scratch.allocate(length + 16);
      [...pending, more].reduce((at, part) => {
        copyBytes(part, scratch.bytes, at);
        return at + part.length;
      }, start);
      const end = start + length;
      found ??= sniff(scratch.bytes.subarray(start, end), final, dialect);
      let [done, written] = [start, 0];
      if (found) {
        const { delimiter, trim } = found;
        const table = Int32Array.from(marksOf(delimiter, dialect).flatMap((mark) => [scratch.load(mark), mark.length]));
        const [marks, out] = [scratch.addressOf(table), scratch.allocate(4 * length + 64)];
        written = kernel.swapMarks(start, end, marks, +trim, +final, widest, out) - out;
        [done, widest] = [kernel.swappedEnd.value, kernel.widest.value];
        if (written > memory.length) memory = Buffer.allocUnsafeSlow(2 * written);
        copyBytes(scratch.bytes.subarray(out, out + written), memory);
      }
      pending = [ownCopy(scratch.bytes.subarray(done, end))];
      length = end - done;
      // A long record is not looked at again for each chunk.
      enough = length > HEAD_BYTES ? Math.min(2 * length, maxRecordBytes) : 0;
      return memory.subarray(0, written);
    });

  for await (const chunk of chunksOf(reader)) {
    length += chunk.length;
    if (length < enough) pending.push(ownCopy(chunk));
    else yield swap(chunk, false);
    // The reader knows the line, so it is given a record with no end to refuse.
    while (length > maxRecordBytes) yield Buffer.alloc(HEAD_BYTES, 'x');
  }
  yield swap(Buffer.alloc(0), true);
}
