// Reads the XML of a sheet into rows of text.

import type { Fault } from 'millrace/kernel';
import { KINDS } from '../csv/index.js';
import type { XmlListener } from './archive.js';
import { MOST_COLUMNS, MOST_ROWS } from './limits.js';
import { type NumberStyle, timeOf } from './serials.js';
import { plainText, RichText, type SharedStrings, USUAL_TEXT, unescaped } from './strings.js';

const SLASH = 47;
const USUAL_ROW = /<row r="(\d+)"(?: [\w:]+="[^"<>]*")*>/y;
const FORMULA = '<f(?: \\w+="[^"<>]*")*(?:/>|>[^<]*</f>)';
const CONTENT = `(?:${FORMULA})?<v>(?!<)(${USUAL_TEXT})</v>|<is><t(?: xml:space="preserve")?>(${USUAL_TEXT})</t></is>`;
const USUAL_CELL = new RegExp(`<c r="([A-Z]+)\\d+"(?: s="(\\d+)")?(?: t="(\\w+)")?(?:/>|>(?:${CONTENT})</c>)`, 'y');

/** A row that has a value. An empty cell is a hole in its lists. */
export interface SheetRow {
  number: number;
  texts: string[];
  kinds: number[];
  fault?: Fault;
}

/** From 0, for a reference such as AB12. */
function columnOf(reference: string): number {
  let column = 0;
  for (let at = 0; reference.charCodeAt(at) >= 65; at++) column = 26 * column + (reference.charCodeAt(at) & 31);
  return column - 1;
}

/** Excel writes 1.1 as 1.1000000000000001. Other programs write whole numbers that a double cannot hold. */
function numberText(text: string): string {
  if (/^-?(?:\d+|\d{1,8}\.\d{0,5}[1-9])$/.test(text)) return text;
  return Number.isFinite(Number(text)) ? String(Number(text)) : text;
}

export class Cells implements XmlListener {
  readonly repeated = 'row';
  /** Those that are whole, for the caller to take. */
  readonly rows: SheetRow[] = [];
  private row: SheetRow = { number: 0, texts: [], kinds: [] };
  private readonly inline = new RichText();
  private column = -1;
  private cell: Record<string, string> = {};
  private value: string | undefined;
  private inValue = false;
  private isInline = false;
  private isFormula = false;

  constructor(
    private readonly strings: SharedStrings,
    private readonly styles: readonly NumberStyle[],
    private readonly from1904: boolean,
    private readonly nullText?: string,
  ) {}

  open(name: string, attributes: Record<string, string>): void {
    if (name === 'c') this.beginCell(attributes);
    else if (name === 'v') {
      this.inValue = true;
      this.value = '';
    } else if (name === 'row') this.beginRow(attributes.r);
    else if (name === 'f') this.isFormula = true;
    else if (name === 'is') this.isInline = true;
    else if (this.isInline) this.inline.open(name);
  }

  readUsual(text: string, start: number): number {
    for (let done = start; ;) {
      const before = this.row;
      USUAL_ROW.lastIndex = done;
      const row = USUAL_ROW.exec(text);
      if (!row) return done;
      this.beginRow(row[1]);
      let at = USUAL_ROW.lastIndex;
      for (; text.charCodeAt(at + 1) !== SLASH; at = USUAL_CELL.lastIndex) {
        USUAL_CELL.lastIndex = at;
        const cell = USUAL_CELL.exec(text);
        if (!cell) break;
        const value = cell[4] ?? cell[5];
        this.beginCell({ r: cell[1], s: cell[2], t: cell[5] === undefined ? cell[3] : 'str' });
        this.value = value && plainText(value);
        this.endCell();
      }
      if (!text.startsWith('</row>', at)) {
        this.row = before;
        return done;
      }
      this.close('row');
      done = at + '</row>'.length;
    }
  }

  text(text: string): void {
    if (this.inValue) this.value += text;
    else this.inline.text(text);
  }

  close(name: string): void {
    if (name === 'v') this.inValue = false;
    else if (name === 'c') this.endCell();
    else if (name !== 'row') this.inline.close(name);
    else if (this.row.texts.length > 0 || this.row.fault) this.rows.push(this.row);
  }

  private beginRow(number: string | undefined): void {
    const before = this.row.number;
    this.row = { number: Number(number ?? before + 1), texts: [], kinds: [] };
    this.column = -1;
    if (!(this.row.number > before && this.row.number <= MOST_ROWS))
      throw new Error(`a row after ${before} is out of order, or past the last`);
  }

  private beginCell(attributes: Record<string, string>): void {
    this.cell = attributes;
    this.column = attributes.r === undefined ? this.column + 1 : columnOf(attributes.r);
    this.value = undefined;
    this.isInline = this.isFormula = false;
    if (!(this.column >= 0 && this.column < MOST_COLUMNS)) throw new Error('a cell is past the last column');
  }

  private endCell(): void {
    const { value, cell } = this;
    if (this.isInline) this.set(this.inline.take(), KINDS.text);
    else if (cell.t === 'str' && value !== undefined) this.set(unescaped(value), KINDS.text);
    else if (!value) this.noteEmpty();
    else if (cell.t === 's') this.set(this.strings.get(Number(value)), KINDS.text);
    else if (cell.t === 'b') this.set(String(value === '1' || value === 'true'), KINDS.boolean);
    else if (cell.t === 'd')
      this.set(
        value.replace('T', ' ').replace(/Z$/, ''),
        /^\d\d:/.test(value) ? KINDS.time : value.includes('T') ? KINDS.timestamp : KINDS.date,
      );
    else if (cell.t !== undefined && cell.t !== 'n') this.set(value, KINDS.text);
    else {
      const style = this.styles[Number(cell.s ?? 0)] ?? 'number';
      const time = style === 'number' ? undefined : timeOf(Number(value), style, this.from1904);
      this.set(time?.[0] ?? numberText(value), time?.[1] ?? KINDS.number);
    }
  }

  private noteEmpty(): void {
    if (!this.isFormula) return;
    this.row.fault ??= {
      problem: `the formula in ${this.cell.r ?? 'a cell'} was saved without its value`,
      remedy: 'Open the file in a spreadsheet and save it.',
    };
  }

  private set(text: string | undefined, kind: number): void {
    if (text === undefined) throw new Error(`the string of a cell in row ${this.row.number} is missing`);
    if (text === this.nullText) return;
    this.row.texts[this.column] = text;
    this.row.kinds[this.column] = kind;
  }
}
