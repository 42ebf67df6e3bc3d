// The zip file of a workbook, and the XML of its parts.

import { pipeline, Readable } from 'node:stream';
import { crc32, createInflateRaw } from 'node:zlib';
import { type ByteReader, chunksOf, type Flow, MillraceError, messageOf, SpillFile } from 'millrace/kernel';
import { SaxesParser } from 'saxes';
import yauzl, { type Entry, type ZipFile } from 'yauzl';

/** What is told of XML. Names come without their prefix. */
export interface XmlListener {
  open(name: string, attributes: Record<string, string>): void;
  text?(text: string): void;
  close?(name: string): void;
  /** A part is mostly one element over and over, which a pattern reads five times as fast as the parser does. */
  readonly repeated?: string;
  /** Takes as many whole ones of the usual form as follow a place, and returns where they end. */
  readUsual?(text: string, at: number): number;
}

const CHUNK_BYTES = 1 << 18;
const DEFLATED = 8;
const MOST_DEPTH = 100;
const MOST_PARTS = 100_000;
const MOST_HELD = 2 ** 30;
/** A cell holds 32,767 characters. */
const LONGEST_TEXT = 16 << 20;

const localName = (name: string) => (name.includes(':') ? name.slice(name.indexOf(':') + 1) : name);

/** A zip file is read from its end, so the bytes are first put where that can be done. */
class Copy extends yauzl.RandomAccessReader {
  readonly file = new SpillFile();

  override _readStreamForRange(start: number, end: number): Readable {
    const { file } = this;
    async function* chunks() {
      for (let at = start; at < end; at += CHUNK_BYTES)
        yield file.read(Buffer.allocUnsafe(Math.min(CHUNK_BYTES, end - at)), at);
    }
    return Readable.from(chunks(), { objectMode: false });
  }
}

export class Archive {
  private readonly entries = new Map<string, Entry>();
  private readonly copy = new Copy();
  private zip: ZipFile | undefined;
  private closing: Promise<void> | undefined;

  private constructor(
    readonly name: string,
    private readonly signal: AbortSignal,
  ) {}

  static async open(reader: ByteReader, flow: Flow): Promise<Archive> {
    const archive = new Archive(reader.name, flow.signal);
    flow.afterwards(() => archive.close());
    let size = 0;
    for await (const chunk of chunksOf(reader)) {
      flow.signal.throwIfAborted();
      await archive.copy.file.write(chunk, size);
      size += chunk.length;
    }
    try {
      archive.zip = await yauzl.fromRandomAccessReaderPromise(archive.copy, size, { autoClose: false });
      if (archive.zip.entryCount > MOST_PARTS) throw new Error(`it has over ${MOST_PARTS} parts`);
      for await (const entry of archive.zip.eachEntry()) archive.entries.set(entry.fileName.toLowerCase(), entry);
    } catch (cause) {
      throw archive.damaged(
        /central directory/i.test(messageOf(cause)) ? 'it is not a whole zip file' : messageOf(cause),
      );
    }
    return archive;
  }

  has(part: string): boolean {
    return this.entries.has(part.toLowerCase());
  }

  damaged(problem: string): MillraceError {
    return new MillraceError(
      `${this.name} cannot be read as .xlsx: ${problem.replace(/\.$/, '')}. Save it again as an Excel workbook, with no password.`,
    );
  }

  /** Tells a listener of a part's XML, and pauses after each chunk. */
  async *walk(part: string, listener: XmlListener): AsyncGenerator<void> {
    const entry = this.entries.get(part.toLowerCase());
    if (!entry) throw this.damaged(`it has no ${part}`);
    const parser = new SaxesParser({ position: false, xmlns: false });
    const decoder = new TextDecoder('utf-8', { fatal: true });
    let [depth, sinceTag, checksum, rest, isBetween] = [0, 0, 0, '', false];
    const end = `</${listener.repeated}>`;
    parser.on('opentag', ({ name, attributes }) => {
      if (++depth > MOST_DEPTH) throw new Error(`it is nested over ${MOST_DEPTH} deep`);
      sinceTag = 0;
      listener.open(localName(name), attributes);
    });
    parser.on('closetag', ({ name, isSelfClosing }) => {
      depth--;
      isBetween = name === listener.repeated && !isSelfClosing;
      listener.close?.(localName(name));
    });
    for (const event of ['text', 'cdata'] as const) parser.on(event, (text: string) => listener.text?.(text));
    /** Returns the start of an element that is not yet whole. */
    const take = (text: string): string => {
      for (let at = 0; ;) {
        const usualEnd = isBetween ? (listener.readUsual?.(text, at) ?? at) : at;
        if (usualEnd > at) sinceTag = 0;
        const found = text.indexOf(end, usualEnd);
        if (found < 0 && listener.repeated && text.length - usualEnd < CHUNK_BYTES) return text.slice(usualEnd);
        at = found < 0 ? text.length : found + end.length;
        isBetween = false;
        parser.write(text.slice(usualEnd, at));
        isBetween &&= found >= 0;
        if (found < 0) return '';
      }
    };
    try {
      for await (const chunk of await this.unpacked(entry)) {
        this.signal.throwIfAborted();
        sinceTag += chunk.length;
        if (sinceTag > LONGEST_TEXT) throw new Error('it has a text of over 16 MB');
        checksum = crc32(chunk, checksum);
        rest = take(rest + decoder.decode(chunk, { stream: true }));
        yield;
      }
      parser.write(rest + decoder.decode()).close();
      if (checksum !== entry.crc32) throw new Error('its checksum is wrong');
    } catch (cause) {
      throw cause instanceof MillraceError || this.signal.aborted
        ? cause
        : this.damaged(`in ${part}, ${messageOf(cause)}`);
    }
  }

  /** yauzl would inflate it in chunks of 16 KB, each a round trip to another thread. */
  private async unpacked(entry: Entry): Promise<Readable> {
    const zip = this.zip as ZipFile;
    if (entry.compressionMethod !== DEFLATED || entry.isEncrypted()) return zip.openReadStreamPromise(entry);
    const packed = await zip.openReadStreamPromise(entry, { decodeFileData: false } as never);
    const large = { chunkSize: CHUNK_BYTES, readableHighWaterMark: 4 * CHUNK_BYTES };
    return pipeline(packed, createInflateRaw(large), () => {});
  }

  async read(part: string, listener: XmlListener): Promise<void> {
    for await (const _ of this.walk(part, listener));
  }

  /** Every part, in memory. */
  async contents(): Promise<Map<string, Buffer>> {
    const parts = new Map<string, Buffer>();
    let size = 0;
    for (const entry of this.entries.values()) {
      if (entry.fileName.endsWith('/')) continue;
      const chunks: Buffer[] = [];
      for await (const chunk of await this.unpacked(entry)) {
        this.signal.throwIfAborted();
        size += chunk.length;
        if (size > MOST_HELD)
          throw new MillraceError(`${this.name} unpacks to over 1 GB, which is too much to add to. Name another file.`);
        chunks.push(chunk);
      }
      const bytes = Buffer.concat(chunks);
      if (crc32(bytes) !== entry.crc32) throw this.damaged(`in ${entry.fileName}, its checksum is wrong`);
      parts.set(entry.fileName, bytes);
    }
    return parts;
  }

  close(): Promise<void> {
    this.closing ??= this.copy.file.close();
    return this.closing;
  }
}
