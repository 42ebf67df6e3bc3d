// Text in other encodings, to and from the UTF-8 that all else works in.

import { ownCopy } from '../buffer/pack.js';
import { copyBytes, scratch, simd } from '../buffer/scratch.js';
import { MillraceError, quoted, UsageError } from '../errors.js';
import { type ByteReader, chunksOf, pulledReader } from './byte-reader.js';
import { createDecoder, encodeText, loadIconv, resolveCodec } from './codecs.js';

const MARKS = Object.entries({ 'UTF-8': 'efbbbf', 'UTF-16LE': 'fffe', 'UTF-16BE': 'feff' }).map(
  ([name, hex]) => [name, Buffer.from(hex, 'hex')] as const,
);
/** What cannot be decoded becomes this byte, which is not UTF-8 either. The reader then names its line and column. */
const INVALID = Buffer.of(0xff);

const isUtf8 = (encoding?: string): encoding is undefined => encoding === undefined || /^utf-?8$/i.test(encoding);

function requireCodec(encoding: string): string {
  const codec = resolveCodec(String(encoding));
  if (codec) return codec;
  throw new UsageError(`There is no encoding ${quoted(String(encoding))}. Give one such as windows-1252 or utf-16le.`);
}

export function checkEncoding(encoding: string | undefined): void {
  if (!isUtf8(encoding)) requireCodec(encoding);
}

/** For an encoding of one byte a character that extends ASCII, the character of each byte. */
function codePage(codec: string): string[] | undefined {
  const all = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
  const characters = loadIconv().decode(all, codec);
  const isOne = characters.length === 256 && characters.startsWith(all.toString('latin1', 0, 128));
  return isOne && !/^(?:utf|cesu)/.test(codec) ? [...characters] : undefined;
}

function wideningTable(characters: readonly string[]): Uint8Array {
  const table = Buffer.alloc(4 * 256);
  for (const [byte, character] of characters.entries())
    table[4 * byte + 3] = (character === '\ufffd' ? INVALID : Buffer.from(character)).copy(table, 4 * byte);
  return table;
}

function narrowingTable(characters: readonly string[]): Uint8Array {
  const table = Buffer.alloc(1 << 16);
  for (const [byte, character] of characters.entries())
    if (character !== '\ufffd') table[character.charCodeAt(0)] = byte;
  return table;
}

/** A chunk in a code page, with its count of lines, unless that lacks one of its characters. */
function narrowed(chunk: Uint8Array, table: Uint8Array): { bytes: Buffer; lines: number } | undefined {
  return scratch.scope(() => {
    const [from, to] = [scratch.load(chunk), scratch.allocate(chunk.length + 16)];
    const end = simd.narrow(from, from + chunk.length, scratch.load(table), to);
    return end < 0
      ? undefined
      : { lines: scratch.bytes.readInt32LE(0), bytes: ownCopy(scratch.bytes.subarray(to, end)) };
  });
}

async function* decoded(chunks: AsyncIterable<Buffer>, codec: string): AsyncGenerator<Uint8Array> {
  const characters = codePage(codec);
  const table = characters && wideningTable(characters);
  if (table) {
    let out = Buffer.alloc(0);
    for await (const chunk of chunks) {
      if (out.length < 3 * chunk.length) out = Buffer.allocUnsafeSlow(3 * chunk.length);
      yield scratch.scope(() => {
        const [from, to] = [scratch.load(chunk), scratch.allocate(3 * chunk.length)];
        const end = simd.widen(from, from + chunk.length, scratch.load(table), to);
        copyBytes(scratch.bytes.subarray(to, end), out);
        return out.subarray(0, end - to);
      });
    }
    return;
  }
  const { decoder, invalidPattern } = createDecoder(codec);
  const bytesOf = (text: string) =>
    Buffer.concat(
      text
        .split(invalidPattern)
        .flatMap((part) => [INVALID, Buffer.from(part)])
        .slice(1),
    );
  let half = '';
  for await (const chunk of chunks) {
    // The decoder may keep the chunk's last bytes, and end in the middle of a character.
    const text = half + decoder.write(Buffer.from(chunk));
    half = /[\ud800-\udbff]/.test(text.at(-1) ?? '') ? text.slice(-1) : '';
    yield bytesOf(half ? text.slice(0, -1) : text);
  }
  yield bytesOf(half + (decoder.end() ?? ''));
}

/** A reader of the same text as UTF-8. A byte-order mark is dropped, and overrules the encoding. */
export async function asUtf8(reader: ByteReader, encoding?: string): Promise<ByteReader> {
  const start = Buffer.alloc(3);
  let length = 0;
  const mayBeMark = ([, mark]: (typeof MARKS)[number]) =>
    length < mark.length && mark.compare(start, 0, length, 0, length) === 0;
  while (MARKS.some(mayBeMark) && (await reader.ready())) length += await reader.read(start.subarray(length));
  const [marked, mark] = MARKS.find(([, bytes]) => bytes.equals(start.subarray(0, bytes.length))) ?? [];
  let unread = start.subarray(mark?.length, length);
  const rest: ByteReader = {
    ...reader,
    ready: async () => unread.length > 0 || reader.ready(),
    read(into) {
      if (unread.length === 0) return reader.read(into);
      const copied = unread.copy(into);
      unread = unread.subarray(copied);
      return copied;
    },
  };
  const actual = marked ?? encoding;
  return isUtf8(actual)
    ? rest
    : { ...pulledReader(reader, decoded(chunksOf(rest), requireCodec(actual))), encoding: actual };
}

/** Chunks of whole characters in another encoding. A character that it lacks is an error, and never a question mark. */
export async function* fromUtf8(
  chunks: AsyncIterable<Uint8Array>,
  encoding?: string,
  mark = /^utf-?(?:16|32)/i.test(encoding ?? ''),
): AsyncGenerator<Uint8Array> {
  const codec = isUtf8(encoding) ? 'utf8' : requireCodec(encoding);
  const isUnicode = codec.startsWith('utf');
  const encode = (text: string) => (codec === 'utf8' ? Buffer.from(text) : encodeText(text, codec));
  if (mark && !isUnicode) throw new UsageError(`${encoding} has no byte-order mark.`);
  if (mark) yield encode('\ufeff');
  if (codec === 'utf8') return yield* chunks;
  const characters = codePage(codec);
  const table = characters && narrowingTable(characters);
  let line = 1;
  for await (const chunk of chunks) {
    const done = table && narrowed(chunk, table);
    if (done) {
      line += done.lines;
      yield done.bytes;
      continue;
    }
    const text = ownCopy(chunk).toString();
    const bytes = encode(text);
    const back = isUnicode ? text : loadIconv().decode(bytes, codec).replaceAll('\ufffd', '?');
    let sound = back === text ? text.length : 0;
    while (sound < text.length && back[sound] === text[sound]) sound++;
    for (let at = text.indexOf('\n'); at >= 0 && at < sound; at = text.indexOf('\n', at + 1)) line++;
    if (sound < text.length) {
      const character = quoted(String.fromCodePoint(text.codePointAt(sound) as number));
      throw new MillraceError(
        `Line ${line} of the output holds ${character}, which ${encoding} lacks. Replace it, or use another encoding.`,
      );
    }
    yield bytes;
  }
}
