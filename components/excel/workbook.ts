// What the cells of a sheet depend on: the list of sheets, the date system, number formats and shared strings.

import { posix } from 'node:path';
import { type ByteReader, type Flow, MillraceError, quoted, suggest } from 'millrace/kernel';
import { Archive } from './archive.js';
import { type NumberStyle, styleOf } from './serials.js';
import { SharedStrings } from './strings.js';

export interface Sheet {
  name: string;
  part: string;
  hidden: boolean;
}

/** By id, the kind and the part of each thing that a part refers to. */
async function relationsOf(archive: Archive, part: string): Promise<Map<string, { kind: string; part: string }>> {
  const relations = new Map<string, { kind: string; part: string }>();
  const folder = posix.dirname(part);
  await archive.read(posix.join(folder, '_rels', `${posix.basename(part)}.rels`), {
    open(name, { Id, Type = '', Target = '' }) {
      if (name === 'Relationship')
        relations.set(Id, { kind: posix.basename(Type), part: posix.resolve('/', folder, Target).slice(1) });
    },
  });
  return relations;
}

const partOf = (relations: Awaited<ReturnType<typeof relationsOf>>, wanted: string) =>
  [...relations.values()].find(({ kind }) => kind === wanted)?.part;

export class Workbook {
  readonly sheets: Sheet[] = [];
  /** Its dates count from 1904, and not from 1900. */
  from1904 = false;

  private constructor(
    readonly archive: Archive,
    readonly part: string,
    private readonly relations: Awaited<ReturnType<typeof relationsOf>>,
  ) {}

  static async open(reader: ByteReader, flow: Flow): Promise<Workbook> {
    const archive = await Archive.open(reader, flow);
    const part = partOf(await relationsOf(archive, ''), 'officeDocument') ?? 'xl/workbook.xml';
    const workbook = new Workbook(archive, part, await relationsOf(archive, part));
    await archive.read(part, {
      open(name, attributes) {
        if (name === 'workbookPr') workbook.from1904 ||= /^(?:1|true)$/.test(attributes.date1904);
        const [, id = ''] = (name === 'sheet' && Object.entries(attributes).find(([key]) => key.endsWith(':id'))) || [];
        const { kind, part: sheet = '' } = workbook.relations.get(id) ?? {};
        if (kind === 'worksheet')
          workbook.sheets.push({ name: attributes.name, part: sheet, hidden: /hidden/i.test(attributes.state) });
      },
    });
    if (workbook.sheets.length === 0) throw archive.damaged('it has no sheet');
    return workbook;
  }

  /** By its name, or its number from 1. By default the first that is not hidden. */
  sheet(wanted?: string | number): Sheet {
    const { sheets } = this;
    if (wanted === undefined) return sheets.find(({ hidden }) => !hidden) ?? sheets[0];
    const named =
      typeof wanted === 'string' &&
      sheets.find(({ name }) => name.trim().toLowerCase() === wanted.trim().toLowerCase());
    const found = named || sheets[Number(wanted) - 1];
    if (found) return found;
    const names = sheets.map(({ name }) => name);
    throw new MillraceError(
      `${this.archive.name} has no sheet ${quoted(String(wanted))}. ${suggest(String(wanted), names, 'sheets')}`,
    );
  }

  get stylesPart(): string | undefined {
    return partOf(this.relations, 'styles');
  }

  /** By the number of a cell's style, what a number in it means. */
  async numberStyles(): Promise<NumberStyle[]> {
    const part = this.stylesPart;
    const [codes, styles] = [new Map<string, string>(), [] as NumberStyle[]];
    let list = '';
    if (!part || !this.archive.has(part)) return styles;
    await this.archive.read(part, {
      open(name, { numFmtId = '0', formatCode }) {
        if (name === 'numFmts' || name === 'cellXfs') list = name;
        if (list === 'numFmts' && name === 'numFmt') codes.set(numFmtId, formatCode);
        if (list === 'cellXfs' && name === 'xf') styles.push(styleOf(Number(numFmtId), codes.get(numFmtId)));
      },
      close(name) {
        if (name === list) list = '';
      },
    });
    return styles;
  }

  async sharedStrings(): Promise<SharedStrings> {
    const part = partOf(this.relations, 'sharedStrings');
    const strings = new SharedStrings(this.archive.name);
    if (part && this.archive.has(part)) await this.archive.read(part, strings);
    return strings;
  }
}
