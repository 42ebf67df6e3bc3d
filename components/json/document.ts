// stream-json reads all of a document but the elements of the array that holds the rows.

import { StringDecoder } from 'node:string_decoder';
import { BadRowError, MillraceError, messageOf, quoted } from 'millrace/kernel';
import type { Token } from 'stream-json/core/parser.js';
import { MOST_DEPTH } from './simd/codes.js';

const MOST_LISTED = 10;

export class JsonDocument {
  line = 1;
  /** The path of the array that the last bytes opened, if they did. */
  opened: string | undefined;
  /** The paths of some arrays that are in no other, for messages. */
  readonly arrays = new Set<string>();
  /** For each value that is open, the key or the index that it has come to. */
  private readonly trail: (string | number)[] = [];
  private readonly decoder = new StringDecoder();

  private constructor(
    private readonly source: string,
    private readonly tokensOf: (text?: string) => Token[],
  ) {}

  static async open(source: string): Promise<JsonDocument> {
    const [{ jsonParser }, { getManyValues, none }] = await Promise.all([
      import('stream-json/core/parser.js'),
      import('stream-chain/defs.js'),
    ]);
    const parser = jsonParser({ streamKeys: false, packStrings: false, packNumbers: false, maxDepth: MOST_DEPTH });
    return new JsonDocument(source, (text) => {
      const tokens = parser(text ?? (none as never));
      return tokens === none ? [] : getManyValues(tokens as never);
    });
  }

  /** Reads some bytes, a line at a time so that a fault has one. */
  write(bytes: Uint8Array): void {
    this.opened = undefined;
    for (const text of this.decoder.write(Buffer.from(bytes)).split(/(?<=\n)/)) {
      this.take(text);
      if (text.endsWith('\n')) this.line++;
    }
  }

  end(): void {
    this.take(undefined);
  }

  /** The error for a document that has ended without the array. */
  lacks(path: string): MillraceError {
    const known = [...this.arrays].map((each) => quoted(each)).join(', ');
    const problem = path === '' ? 'is not an array' : `has no array at ${quoted(path)}`;
    const remedy = this.arrays.has('')
      ? 'It is an array itself, so leave path out.'
      : known
        ? `Name one of its arrays with path (--path): ${known}.`
        : 'It holds none. To read an object as a row, put it in [brackets].';
    return new MillraceError(`${this.source} ${problem}. ${remedy}`);
  }

  private take(text: string | undefined): void {
    let tokens: Token[];
    try {
      tokens = this.tokensOf(text);
    } catch (error) {
      const problem = `not valid JSON: ${messageOf(error).replace(/^parser(?: cannot parse input)?: |^Parser (?:has )?/i, '')}`;
      const remedy = 'Check that the file is whole. If each line is a record, set lines (--format jsonl).';
      throw new BadRowError({ source: this.source, unit: 'line', line: this.line, problem, remedy });
    }
    for (const token of tokens) this.follow(token);
  }

  private follow(token: Token): void {
    const { trail } = this;
    const last = trail.length - 1;
    if (token.name === 'keyValue') trail[last] = token.value;
    if (token.name === 'endObject' || token.name === 'endArray') trail.pop();
    if (!/^start|^(?:null|true|false)Value/.test(token.name)) return;
    if (typeof trail[last] === 'number') trail[last]++;
    this.opened = token.name === 'startArray' ? trail.join('.') : undefined;
    if (this.opened !== undefined && this.arrays.size < MOST_LISTED && trail.every((step) => typeof step === 'string'))
      this.arrays.add(this.opened);
    if (token.name === 'startArray') trail.push(-1);
    if (token.name === 'startObject') trail.push('');
  }
}
