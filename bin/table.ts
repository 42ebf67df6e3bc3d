import { painted, printable } from './terminal.js';

export interface TableColumn {
  /** Its name, then any lines under that. */
  head: string[];
  right?: boolean;
}

const WIDEST = 40;

/** Prints rows in aligned columns. Those that the terminal has no room for go in further tables below. */
export async function printTable(
  columns: readonly TableColumn[],
  rows: readonly (readonly (string | null)[])[],
  repeatsFirst = false,
): Promise<void> {
  const { default: widthOf } = await import('string-width');
  const { stdout } = process;
  const room = stdout.isTTY ? stdout.columns || 80 : Number.POSITIVE_INFINITY;
  const fitted = (text: string) => {
    const [whole, most] = [printable(text), Math.min(WIDEST, room)];
    let letters = [...whole.slice(0, 4 * WIDEST)];
    if (widthOf(letters.join('')) <= most) return whole;
    while (widthOf(letters.join('')) >= most) letters = letters.slice(0, Math.min(most, letters.length - 1));
    return `${letters.join('')}…`;
  };
  const laidOut = columns.map(({ head, right }, index) => {
    const texts = [...head, ...rows.map((row) => row[index])].map((text) => fitted(text ?? 'NULL'));
    const width = Math.max(...texts.map((text) => widthOf(text)));
    const lines = texts.map((text, line) => {
      const padding = ' '.repeat(width - widthOf(text));
      const isFaint = line < head.length ? line > 0 : rows[line - head.length][index] === null;
      const shown = isFaint ? painted('dim', text, stdout) : text;
      return right ? padding + shown : shown + padding;
    });
    return { width, lines: lines.toSpliced(head.length, 0, painted('dim', '─'.repeat(width), stdout)) };
  });
  const blocks: (typeof laidOut)[] = [];
  for (const column of laidOut) {
    const fits = (block: typeof laidOut) => block.reduce((sum, { width }) => sum + width + 2, column.width) <= room;
    const last = blocks.at(-1);
    if (last && fits(last)) last.push(column);
    else blocks.push(last && repeatsFirst && fits([laidOut[0]]) ? [laidOut[0], column] : [column]);
  }
  const textOf = (block: typeof laidOut) =>
    block[0].lines
      .map((_, line) =>
        block
          .map(({ lines }) => lines[line])
          .join('  ')
          .trimEnd(),
      )
      .join('\n');
  console.log(blocks.map(textOf).join('\n\n'));
}
