// Adds rows and sheets to the XML of a workbook, and leaves the rest of it as it is.

import { existsSync } from 'node:fs';
import { posix } from 'node:path';
import { type Flow, looseName, MillraceError, readBytes } from 'millrace/kernel';
import { Cells } from './cells.js';
import { escaped } from './encode.js';
import { EMPTY_SHEET, numbered, OWN_STYLES, partsFor, RELATIONS, SHEET, style, typed, zipped } from './pack.js';
import { Workbook } from './workbook.js';

type Wanted = { sheet: string; header: boolean; skip: number };

/** In the order of STYLES, with the formats that every workbook knows. */
const ADDED_STYLES = [0, 14, 22, 21, 0].map((format) => style(format)).join('');

async function headerOf(workbook: Workbook, { sheet, header, skip }: Wanted): Promise<string[]> {
  const found = workbook.sheets.find(({ name }) => looseName(name) === looseName(sheet));
  if (!found || !header) return [];
  const cells = new Cells(await workbook.sharedStrings(), await workbook.numberStyles(), false, undefined);
  const first = () => cells.rows.find(({ number }) => number > skip);
  for await (const _ of workbook.archive.walk(found.part, cells)) if (first()) break;
  return first()?.texts ?? [];
}

export class Edit {
  /** For each sheet that is wanted, the names of its columns, if it has any yet. */
  readonly headers: string[][] = [];
  firstStyle = 0;
  private parts = new Map<string, Buffer>();
  /** By the loose name of each sheet, its part. */
  private readonly sheets = new Map<string, string>();
  private main = 'xl/workbook.xml';

  private constructor(private readonly path: string) {}

  static async open(path: string, wanted: readonly Wanted[], flow: Flow): Promise<Edit> {
    const edit = new Edit(path);
    if (existsSync(path))
      await readBytes(path, flow, async (reader) => edit.read(await Workbook.open(reader, flow), wanted));
    else edit.begin(wanted);
    for (const { sheet } of wanted) if (!edit.sheets.has(looseName(sheet))) edit.addSheet(sheet);
    return edit;
  }

  /** The bytes of the workbook, with more rows after the last of some sheets. */
  with(rows: ReadonlyMap<string, AsyncIterable<Uint8Array>>): AsyncIterable<Uint8Array> {
    const parts = new Map<string, Iterable<Buffer> | AsyncIterable<Buffer>>();
    for (const [part, bytes] of this.parts) parts.set(part, [bytes]);
    for (const [sheet, more] of rows) {
      const part = this.spelt(this.sheets.get(looseName(sheet)));
      parts.set(part, this.extended(this.parts.get(part) as Buffer, more));
    }
    return zipped(parts);
  }

  private begin(wanted: readonly Wanted[]): void {
    const [{ sheet }] = wanted;
    for (const [part, text] of Object.entries({ ...partsFor(sheet), [SHEET]: EMPTY_SHEET }))
      this.parts.set(part, Buffer.from(text));
    this.sheets.set(looseName(sheet), SHEET);
    this.headers.push(...wanted.map(() => []));
  }

  private async read(workbook: Workbook, wanted: readonly Wanted[]): Promise<void> {
    if (workbook.from1904) this.refuse('its dates count from 1904');
    for (const each of wanted) this.headers.push(await headerOf(workbook, each));
    for (const { name, part } of workbook.sheets) this.sheets.set(looseName(name), part);
    [this.parts, this.main] = [await workbook.archive.contents(), workbook.part];
    this.change(workbook.stylesPart, /<cellXfs\b[^>]*>(.*?)<\/cellXfs>/s, (all, list) => {
      const at = Math.max(list.indexOf(OWN_STYLES), list.indexOf(ADDED_STYLES));
      this.firstStyle = (at < 0 ? list : list.slice(0, at)).match(/<xf\b/g)?.length ?? 0;
      return at < 0 ? `<cellXfs count="${this.firstStyle + 5}">${list}${ADDED_STYLES}</cellXfs>` : all;
    });
  }

  private addSheet(name: string): void {
    const [folder, file] = [posix.dirname(this.main), posix.basename(this.main)];
    const ids = String(this.parts.get(this.spelt(this.main))).match(/(?<=\bsheetId=")\d+/g) ?? [];
    let id = 1 + ids.reduce((most, each) => Math.max(most, Number(each)), 0);
    const target = () => `worksheets/sheet${id}.xml`;
    while (this.parts.has(posix.join(folder, target()))) id++;
    const part = posix.join(folder, target());
    const sheet = `<sheet xmlns:r="${RELATIONS}" name="${escaped(name)}" sheetId="${id}" r:id="added${id}"/>`;
    const relation = `<Relationship Id="added${id}" Type="${RELATIONS}/worksheet" Target="${target()}"/>`;
    this.change(this.main, /<\/sheets>/, (end) => sheet + end);
    this.change(posix.join(folder, '_rels', `${file}.rels`), /<\/Relationships>/, (end) => relation + end);
    this.change('[Content_Types].xml', /<\/Types>/, (end) => typed(part, 'worksheet') + end);
    this.parts.set(part, Buffer.from(EMPTY_SHEET));
    this.sheets.set(looseName(name), part);
  }

  private async *extended(xml: Buffer, rows: AsyncIterable<Uint8Array>): AsyncGenerator<Buffer> {
    const [start, end] = [xml.indexOf('<sheetData'), xml.lastIndexOf('</sheetData>')];
    if (start < 0) this.refuse();
    const data = xml.subarray(xml.indexOf('>', start) + 1, Math.max(end, 0));
    const last = data.lastIndexOf('<row');
    const count = last < 0 ? '0' : /^<row[^>]*\sr="(\d+)"/.exec(data.toString('latin1', last, last + 1000))?.[1];
    // The extent that a sheet declares is optional, and would be wrong.
    yield Buffer.from(
      `${xml.toString('utf8', 0, start).replace(/<dimension\b[^>]*(?:\/>|><\/dimension>)/, '')}<sheetData>`,
    );
    yield data;
    yield* numbered(rows, Number(count ?? this.refuse()));
    yield Buffer.from('</sheetData>');
    yield xml.subarray(xml.indexOf('>', Math.max(start, end)) + 1);
  }

  /** A part's name as the zip file has it. */
  private spelt(part = ''): string {
    return [...this.parts.keys()].find((each) => each.toLowerCase() === part.toLowerCase()) ?? this.refuse();
  }

  private change(part: string | undefined, pattern: RegExp, anew: (all: string, inner: string) => string): void {
    const name = this.spelt(part);
    const text = String(this.parts.get(name));
    if (!pattern.test(text)) this.refuse();
    this.parts.set(name, Buffer.from(text.replace(pattern, anew)));
  }

  private refuse(reason = 'it is not laid out as Excel does it'): never {
    throw new MillraceError(`Rows cannot be added to ${this.path}, as ${reason}. Copy its sheets to a new workbook.`);
  }
}
