// Standard error as a screen: colours, and a block of lines at the bottom that is drawn again and again.

import { styleText } from 'node:util';

const { stderr, stdout, env } = process;

export type Colour = 'dim' | 'red' | 'green' | 'yellow' | 'cyan';

export const isTerminal = (stream: NodeJS.WriteStream = stderr): boolean =>
  stream.isTTY === true && env.TERM !== 'dumb';

export function painted(colour: Colour, text: string, stream: NodeJS.WriteStream = stderr): string {
  return isTerminal(stream) && !env.NO_COLOR ? styleText(colour, text, { validateStream: false }) : text;
}

/** Data and names must not move the cursor, or begin a line that looks like the log's own. */
export const printable = (text: string): string =>
  text.replace(/\p{Cc}/gu, (mark) => (mark === '\n' ? '\\n' : mark === '\t' ? '\\t' : '\ufffd'));

export class LiveLines {
  private drawn = 0;
  private isMidLine = false;
  private readonly write = stderr.write.bind(stderr);
  private readonly restores: (() => void)[];

  /** Whatever else is written to the terminal goes above the block. */
  constructor() {
    this.restores = [stderr, stdout].filter(isTerminal).map((stream) => {
      const { write } = stream;
      stream.write = (chunk: string | Uint8Array, ...rest: unknown[]) => {
        this.show([]);
        if (chunk.length > 0) this.isMidLine = ![10, '\n'].includes(chunk[chunk.length - 1]);
        return Reflect.apply(write, stream, [chunk, ...rest]);
      };
      return () => Object.assign(stream, { write });
    });
  }

  show(lines: readonly string[]): void {
    if (this.isMidLine || this.drawn + lines.length === 0) return;
    const clear = this.drawn > 0 ? `\x1b[${this.drawn}A\x1b[J` : '';
    // With wrapping off, wide characters cannot add a line that the next drawing would leave behind.
    this.write(`${clear}\x1b[?7l${lines.map((line) => `${line}\n`).join('')}\x1b[?7h`);
    this.drawn = lines.length;
  }

  close(): void {
    this.show([]);
    for (const restore of this.restores) restore();
  }
}
