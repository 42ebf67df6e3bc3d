// Takes the place of the driver's loop over the tokens of one reply, so that rows are read here and all else there.
// It uses parts of tedious that are not public, which is why package.json pins its version.

import { EventEmitter } from 'node:events';
import { createRequire } from 'node:module';
import { MillraceError } from 'millrace/kernel';
import type { RecordWriter } from '../../csv/index.js';
import type { ResultColumn } from '../dialect.js';
import { RowReader } from './rows.js';
import { ROW, SPARSE_ROW } from './tokens.js';
import type { Metadata } from './types.js';

interface Token {
  name: string;
  handlerName: string;
  columns: Metadata[];
}

interface TokenParser {
  buffer: Buffer;
  position: number;
  iterator: AsyncIterator<Buffer>;
  readToken(type: number): Token | Promise<Token | undefined> | undefined;
}

/** The parts of a tedious connection that this uses. */
export interface Parsing {
  debug: unknown;
  config: { options: unknown };
  createTokenStreamParser?: (
    message: AsyncIterable<Buffer>,
    handler: Record<string, (token: Token) => void>,
  ) => unknown;
}

/** A row longer than this is measured again only once twice as much has come. */
const LONG_ROW = 1 << 16;

/** Returns whether there was more. */
async function readMore(parser: TokenParser): Promise<boolean> {
  const chunks = [parser.buffer.subarray(parser.position)];
  const wanted = chunks[0].length > LONG_ROW ? chunks[0].length : 1;
  for (let added = 0; added < wanted;) {
    const { done, value } = await parser.iterator.next();
    if (done) break;
    chunks.push(value);
    added += value.length;
  }
  parser.buffer = Buffer.concat(chunks);
  parser.position = 0;
  return chunks.length > 1;
}

/** Reads the whole rows that come next. Returns whether another kind of token follows them. */
function readRows(parser: TokenParser, rows: RowReader | undefined, writer: RecordWriter | undefined): boolean {
  const { buffer } = parser;
  while (parser.position < buffer.length) {
    const type = buffer[parser.position];
    if (!rows || (type !== ROW && type !== SPARSE_ROW)) return true;
    const end = rows.measure(buffer, parser.position + 1, type === SPARSE_ROW);
    if (end < 0) break;
    if (writer) rows.write(buffer, writer);
    parser.position = end;
  }
  return false;
}

export interface ResultReading {
  writer: RecordWriter;
  /** A second result is an error. Otherwise it is passed over. */
  single: boolean;
  onColumns(columns: ResultColumn[]): void;
  onFailure(error: unknown): void;
}

/** Has the first result of a connection's next reply written as CSV. */
export function readNextReply(connection: Parsing, { writer, single, onColumns, onFailure }: ResultReading): void {
  connection.createTokenStreamParser = (message, handler) => {
    delete connection.createTokenStreamParser;
    const Parser = createRequire(import.meta.url)('tedious/lib/token/stream-parser');
    const parser: TokenParser = new Parser(message, connection.debug, connection.config.options);
    const read = async () => {
      let rows: RowReader | undefined;
      let results = 0;
      while (await readMore(parser)) {
        while (readRows(parser, rows, results === 1 ? writer : undefined)) {
          const token = await parser.readToken(parser.buffer[parser.position++]);
          if (token?.name === 'COLMETADATA') {
            rows = new RowReader(token.columns);
            if (++results === 1) onColumns(rows.columns);
            else if (single) throw new MillraceError('The query gives more than one result. A source reads just one.');
          } else if (token) handler[token.handlerName](token);
        }
        await writer.room;
      }
    };
    const events = Object.assign(new EventEmitter(), { pause() {}, resume() {} });
    read().then(() => events.emit('end'), onFailure);
    return events;
  };
}
