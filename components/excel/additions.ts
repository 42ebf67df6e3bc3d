// The destinations of one flow that add rows to one workbook. Each holds its rows, and the last to end writes the file.

import {
  type DestinationComponent,
  destination,
  type Flow,
  looseName,
  MillraceError,
  quoted,
  SpillQueue,
  suggest,
  writeBytes,
} from 'millrace/kernel';
import { checkSheetName } from './destination.js';
import type { Edit } from './edit.js';
import { encodeSheet, headerRow } from './encode.js';

/** Where some rows go. A sheet that is missing is made. */
export interface Addition {
  name: string;
  sheet: string;
  /** Whether the sheet's first row after `skip` has names. If not, its columns are `F1`, `F2`, … */
  header: boolean;
  skip: number;
  /** What else the sheet may call a column. */
  aliases(column: string): string[];
}

interface Held {
  sheet: string;
  rows: SpillQueue<undefined>;
}

function placesIn(known: string[], names: readonly string[], { sheet, header, aliases }: Addition): number[] {
  const loose = Array.from(known, (each = '') => looseName(each));
  return names.map((name, index) => {
    const named = [name, ...aliases(name)].map((each) => loose.indexOf(looseName(each))).find((place) => place >= 0);
    const numbered = /^F[1-9]\d{0,3}$/.test(name) ? Number(name.slice(1)) - 1 : undefined;
    const place = header && known.length === 0 ? index : (named ?? numbered ?? (header ? undefined : index));
    if (place !== undefined) return place;
    throw new MillraceError(
      `The sheet ${quoted(sheet)} has no column ${quoted(name)}. ${suggest(name, known.filter(Boolean), 'columns')}`,
    );
  });
}

export class Additions {
  private readonly all: Addition[] = [];
  private readonly held: Held[] = [];
  /** By each sheet that had none, the names that its columns get. */
  private readonly headers = new Map<string, string[]>();
  private edit: Promise<Edit> | undefined;
  private filled = 0;
  private ended = 0;

  constructor(private readonly path: string) {}

  destination(addition: Addition): DestinationComponent {
    checkSheetName(addition.sheet);
    const index = this.all.push(addition) - 1;
    return destination({ kind: 'excelDestination', options: { name: addition.name } }, async (flow) => {
      flow.afterwards(async () => {
        if (++this.ended === this.all.length) await Promise.all(this.held.map(({ rows }) => rows.close()));
      });
      this.edit ??= import('./edit.js').then(({ Edit }) => Edit.open(this.path, this.all, flow));
      const edit = await this.edit;
      await this.hold(index, edit, flow);
      if (++this.filled < this.all.length) return;
      const sheets = new Map(this.held.map(({ sheet }) => [sheet, this.rowsOf(sheet, edit)]));
      await writeBytes(this.path, flow, edit.with(sheets));
    });
  }

  private async hold(index: number, edit: Edit, flow: Flow): Promise<void> {
    const addition = this.all[index];
    const sheet = looseName(addition.sheet);
    const { names } = (await flow.peek()).schema;
    const known = this.headers.get(sheet) ?? edit.headers[index];
    const layout = { places: placesIn(known, names, addition), firstStyle: edit.firstStyle };
    const held: Held = { sheet, rows: new SpillQueue() };
    this.held[index] = held;
    if (addition.header && known.length === 0) this.headers.set(sheet, [...names]);
    for await (const { bytes } of flow.deliveries(encodeSheet, layout))
      await held.rows.push({ bytes, meta: undefined }, true);
  }

  private async *rowsOf(sheet: string, { firstStyle }: Edit): AsyncGenerator<Uint8Array> {
    const names = this.headers.get(sheet);
    if (names) yield Buffer.from(headerRow(names, firstStyle));
    for (const { rows } of this.held.filter((each) => each.sheet === sheet))
      for await (const { bytes } of rows.drain()) yield bytes;
  }
}
