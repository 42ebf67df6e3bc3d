// Makes a table of the rows of a sheet.

import { BadRowError, BUFFER_BYTES, type ByteReader, type Flow, MillraceError, quoted } from 'millrace/kernel';
import { type Batch, KINDS, TITLE, uniqueNames } from '../csv/index.js';
import { Cells, type SheetRow } from './cells.js';
import { Workbook } from './workbook.js';

export interface SheetSettings {
  sheet?: string | number;
  skip?: number;
  header: boolean;
  nullText?: string;
  bufferRows(): number;
}

/** How many rows are looked at to tell a title from a header. */
const ROWS_IN_DOUBT = 20;

const filledIn = ({ texts }: SheetRow) => texts.filter((text) => text !== '').length;
const field = (text: string) => (text === '' || /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);

class Table {
  private records: string[] = [];
  private rows: Pick<SheetRow, 'number' | 'fault'>[] = [];
  private widths: number[] = [];
  private readonly kinds: number[];
  private characters = 0;

  constructor(
    private readonly source: string,
    private readonly header: readonly string[],
    private readonly mostRows: number,
  ) {
    this.kinds = header.map((name) => (name === '' ? 0 : KINDS.null));
  }

  get isFull(): boolean {
    return (
      this.rows.length >= this.mostRows || this.characters + this.rows.length * this.kinds.length >= BUFFER_BYTES / 4
    );
  }

  add({ number, texts, kinds, fault }: SheetRow): void {
    const fields = new Array<string>(texts.length);
    for (let column = 0; column < texts.length; column++) {
      const text = texts[column];
      if (text === undefined) continue;
      fields[column] = kinds[column] === KINDS.text ? field(text) : text;
      this.kinds[column] |= kinds[column];
    }
    // Adding strings would leave a tree of them for each row, for the garbage collector to copy.
    const record = fields.join();
    this.records.push(record);
    this.widths.push(Math.max(1, texts.length));
    this.rows.push({ number, fault });
    this.characters += record.length;
  }

  /** A column with neither a name nor a value is none. */
  take(): Batch {
    const { source, rows, widths, kinds } = this;
    const width = Math.max(1, kinds.length);
    const names = uniqueNames(Array.from({ length: width }, (_, column) => this.header[column] ?? ''));
    const columns = names
      .map((name, place) => ({ name, place, kinds: kinds[place] }))
      .filter((column) => column.kinds > 0);
    const bytes = Buffer.from(
      this.records.map((record, row) => `${record}${','.repeat(width - widths[row])}\n`).join(''),
    );
    const faults = rows.flatMap(({ fault }, row) => (fault ? [{ row, fault }] : []));
    [this.records, this.rows, this.widths, this.characters] = [[], [], [], 0];
    const lines = rows.map(({ number }) => number);
    return {
      bytes,
      meta: {
        source,
        unit: 'row',
        width,
        columns,
        firstLine: 0,
        recordCount: rows.length,
        lines,
        faults: faults.length > 0 ? faults : undefined,
      },
    };
  }
}

/** The rows that have a value, some at a time. The first lot is large enough to show what the header is. */
async function* rowsOf(
  workbook: Workbook,
  part: string,
  { skip = 0, nullText }: SheetSettings,
): AsyncGenerator<SheetRow[]> {
  const cells = new Cells(await workbook.sharedStrings(), await workbook.numberStyles(), workbook.from1904, nullText);
  const take = () => cells.rows.splice(0).filter(({ number }) => number > skip);
  let begun = false;
  for await (const _ of workbook.archive.walk(part, cells)) {
    begun ||= cells.rows.filter(({ number }) => number > skip).length >= ROWS_IN_DOUBT;
    if (begun) yield take();
  }
  yield take();
}

export async function* batchesOf(reader: ByteReader, settings: SheetSettings, flow: Flow): AsyncGenerator<Batch> {
  const workbook = await Workbook.open(reader, flow);
  const sheet = workbook.sheet(settings.sheet);
  const source = workbook.sheets.length > 1 ? `${reader.name}#${sheet.name}` : reader.name;
  let table = settings.header ? undefined : new Table(source, [], settings.bufferRows());
  let [last, isOneColumn, hasRows] = [0, false, false];
  for await (const rows of rowsOf(workbook, sheet.part, settings)) {
    const header = table ? undefined : rows.shift();
    if (header) {
      const next = rows.slice(0, ROWS_IN_DOUBT).find((row) => filledIn(row) > 1);
      const isLabels = next?.kinds.every((kind) => kind === KINDS.text);
      if (
        settings.skip === undefined &&
        next &&
        (filledIn(header) === 1 || (isLabels && 2 * filledIn(header) <= filledIn(next)))
      )
        throw new BadRowError({
          source,
          unit: 'row',
          line: header.number,
          value: header.texts.find(Boolean),
          ...TITLE,
        });
      table = new Table(source, header.texts, settings.bufferRows());
      [last, isOneColumn] = [header.number, filledIn(header) === 1];
    }
    for (const row of rows) {
      if (!isOneColumn) flow.count('emptyRowsDropped', last && row.number - last - 1);
      // As in CSV, an empty row of a single column is a NULL.
      for (let number = isOneColumn ? last + 1 : row.number; number <= row.number; number++) {
        table?.add(number === row.number ? row : { number, texts: [], kinds: [] });
        if (table?.isFull) yield table.take();
      }
      [last, hasRows] = [row.number, true];
    }
  }
  await workbook.archive.close();
  const visible = workbook.sheets.filter(({ hidden }) => !hidden).map(({ name }) => quoted(name));
  if (settings.sheet === undefined && visible.length > 1 && !hasRows)
    throw new MillraceError(
      `The first sheet of ${reader.name} has no rows of data. Choose with sheet (--sheet): ${visible.join(', ')}.`,
    );
  if (settings.sheet === undefined) flow.count('sheetsNotRead', visible.length - 1);
  if (!table)
    throw new MillraceError(
      `The sheet ${sheet.name} of ${reader.name} is empty, so it has no header. Check sheet (--sheet) and skip (--skip).`,
    );
  yield table.take();
}
