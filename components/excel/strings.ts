import { MillraceError } from 'millrace/kernel';
import type { XmlListener } from './archive.js';

const BLOCK_BYTES = 1 << 20;
const READY_STRINGS = 1024;
const MOST_BYTES = 2 ** 31;

/** Excel writes a character that XML cannot hold as `_x000D_`. */
export function unescaped(text: string): string {
  if (!text.includes('_x')) return text;
  return text.replace(/_x([\dA-Fa-f]{4})_/g, (_, code) => String.fromCharCode(Number.parseInt(code, 16)));
}

/** Text with only the entities that `plainText` knows. */
export const USUAL_TEXT = '[^<&\\r]*(?:&(?:amp|lt|gt|quot|apos);[^<&\\r]*)*';
const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };
const USUAL_STRING = new RegExp(`<si><t(?: xml:space="preserve")?>(${USUAL_TEXT})</t></si>`, 'y');

export const plainText = (xml: string): string =>
  xml.includes('&') ? xml.replace(/&(\w+);/g, (_, name) => ENTITIES[name]) : xml;

/** Gathers the text of a string, which may be in several runs, without the hints on how to pronounce it. */
export class RichText {
  private gathered = '';
  private inText = false;
  private inHint = false;

  open(name: string): void {
    this.inHint ||= name === 'rPh';
    this.inText = name === 't' && !this.inHint;
  }

  text(text: string): void {
    if (this.inText) this.gathered += text;
  }

  close(name: string): void {
    this.inText = false;
    this.inHint &&= name !== 'rPh';
  }

  take(): string {
    const text = unescaped(this.gathered);
    this.gathered = '';
    return text;
  }
}

/** The strings that cells refer to by number. They are kept as bytes, which take far less than strings would. */
export class SharedStrings extends RichText implements XmlListener {
  readonly repeated = 'si';
  private readonly blocks: Buffer[] = [];
  private used = BLOCK_BYTES;
  private total = 0;
  /** For each: its block, start and end. */
  private places = new Uint32Array(3 << 10);
  private count = 0;
  /** The commonest come first, and are kept ready. */
  private readonly first: string[] = [];

  constructor(private readonly source: string) {
    super();
  }

  override close(name: string): void {
    super.close(name);
    if (name === 'si') this.add(this.take());
  }

  readUsual(text: string, start: number): number {
    for (let at = start; ; at = USUAL_STRING.lastIndex) {
      USUAL_STRING.lastIndex = at;
      const found = USUAL_STRING.exec(text);
      if (!found) return at;
      this.add(unescaped(plainText(found[1])));
    }
  }

  get(index: number): string | undefined {
    const { places } = this;
    if (index < this.first.length) return this.first[index];
    if (!(index >= 0 && index < this.count)) return undefined;
    return this.blocks[places[3 * index]].toString('utf8', places[3 * index + 1], places[3 * index + 2]);
  }

  private add(text: string): void {
    if (this.used + 3 * text.length >= BLOCK_BYTES) {
      this.blocks.push(Buffer.allocUnsafeSlow(Math.max(BLOCK_BYTES, 3 * text.length)));
      this.used = 0;
    }
    if (3 * this.count === this.places.length) {
      const larger = new Uint32Array(2 * this.places.length);
      larger.set(this.places);
      this.places = larger;
    }
    const length = (this.blocks.at(-1) as Buffer).write(text, this.used);
    this.places.set([this.blocks.length - 1, this.used, this.used + length], 3 * this.count++);
    if (this.first.length < READY_STRINGS) this.first.push(this.get(this.first.length) as string);
    this.used += length;
    this.total += length + 12;
    if (this.total > MOST_BYTES)
      throw new MillraceError(`The strings of ${this.source} take over 2 GB. Save the sheet as CSV, and read that.`);
  }
}
