import {
  allRows,
  type BatchParcel,
  type Column,
  comparedValues,
  convertColumn,
  copyValues,
  defineStep,
  eitherFlag,
  eitherOrigin,
  encodeKeys,
  flagged,
  flagsOf,
  formatColumn,
  gatherArray,
  gatherInto,
  inColumn,
  KeyOrder,
  type LazyColumn,
  lazyColumn,
  nullColumn,
  placesOfRows,
  type ReportFault,
  RowBuffer,
  repeatedText,
  rowsThatDiffer,
  type Schema,
  type Selection,
  type StepContext,
  scratch,
  TextColumn,
  unflagged,
  unpackBatch,
} from 'millrace/kernel';
import { columnsOfLines, gatherLines } from '../../csv/index.js';
import { keyValue, pageSchema } from '../keyed/index.js';
import { type Entries, pairUp } from './pair-up.js';
import { type Compared, NEW, OLD, type Shape, type Taken } from './shape.js';

/** The entries of a batch that need a closer look, as rows of both inputs side by side. */
class Comparison {
  readonly size: number;
  readonly buffers: RowBuffer[];
  /** By side, 1 where it has the row. */
  readonly has: Uint8Array[];
  /** The new input's row of each entry that is not to be reported as the old one's. */
  private readonly blamed: Int32Array;

  constructor(
    shape: Shape,
    schemas: readonly Schema[],
    private readonly pages: readonly RowBuffer[],
    private readonly entries: Entries,
    private readonly report: ReportFault,
  ) {
    const { rows } = entries;
    this.size = rows[OLD].length;
    this.has = rows.map((own) => flagsOf(this.size, placesOfRows(own)));
    this.blamed = rows[NEW].slice();
    const origin = this.origin();
    this.buffers = shape.sides.map(({ fields, lines }, side) => {
      const columns: LazyColumn[] = [];
      for (const [line, places] of lines.entries()) {
        const held = gatherLines(pages[side].column(1 + line), places.length, rows[side]);
        for (const [index, column] of columnsOfLines(
          held,
          places.map((place) => fields[place]),
        ).entries())
          columns[places[index]] = column;
      }
      return new RowBuffer(schemas[side], columns, allRows(this.size), origin);
    });
  }

  private origin() {
    return eitherOrigin(this.pages[NEW].origin, this.blamed, this.pages[OLD].origin, this.entries.rows[OLD]);
  }

  /** Reports each entry that repeats a key, and returns the others. */
  withoutRepeats(shape: Shape): Selection {
    const repeats = placesOfRows(this.entries.repeats);
    for (const entry of repeats) {
      const side = this.has[NEW][entry] ? NEW : OLD;
      const { unit, line } = this.pages[side].placeOf(this.entries.repeats[entry]);
      this.report(entry, {
        ...keyValue(this.buffers[side], shape.sides[side].key, entry),
        problem: `a duplicate key, which the ${side === NEW ? 'new' : 'old'} input has on ${unit} ${line} too`,
        remedy: 'Remove one of the two rows, or add a column to the key.',
      });
    }
    return unflagged(allRows(this.size), flagsOf(this.size, repeats));
  }

  /** Those of some rows whose values differ in a column. Most are told by their text. */
  differing({ places, rules, sameTextDecides, otherTextDecides }: Compared, among: Selection): Selection {
    const columns = this.buffers.map((buffer, side) => buffer.column(places[side]));
    const [before, after] = columns.map((column) => formatColumn(column, among));
    const rows = sameTextDecides ? rowsThatDiffer(before, after, among) : among;
    if (otherTextDecides || rows.length === 0) return rows;
    const [a, b] = this.buffers.map((buffer, side) => {
      const report: ReportFault = (entry, fault) => {
        if (side === OLD) this.blamed[entry] = -1;
        this.report(entry, fault);
      };
      const values = comparedValues(
        columns[side],
        buffer.narrow(rows),
        rules[side],
        inColumn(buffer.schema.names[places[side]], report),
      );
      return encodeKeys([values], rows, this.size);
    });
    return rowsThatDiffer(a, b, rows);
  }

  /** A column that has a value from whichever input has the row. `has` says which do. */
  fromEither({ type, places, side }: Taken, has = this.has): LazyColumn {
    return lazyColumn(() => {
      const column = nullColumn(type, this.size);
      for (const from of [1 - side, side].filter((own) => places[own] >= 0)) {
        const rows = flagged(allRows(this.size), has[from]);
        copyValues(
          convertColumn(this.buffers[from].column(places[from]), rows, type, () => {}),
          rows,
          column,
          rows,
        );
      }
      return column;
    });
  }

  /** Likewise for the new input's columns and then any others. Those of the first line are not taken apart. */
  allFromEither(shape: Shape, columns: readonly Taken[]): LazyColumn[] {
    const [places] = shape.sides[NEW].lines;
    const lines = gatherLines(this.pages[OLD].column(1), places.length, this.entries.rows[OLD]);
    gatherInto(lines, this.pages[NEW].column(1), this.entries.rows[NEW]);
    const inLine = columnsOfLines(
      lines,
      places.map((place) => ({ name: '', type: columns[place].type })),
    );
    return columns.map((column, place) => inLine[places.indexOf(place)] ?? this.fromEither(column));
  }

  /** Each entry as the row that its faults are about. */
  badRows(schema: Schema, places: number[][]): RowBuffer {
    const [rows, isNew] = [allRows(this.size), flagsOf(this.size, placesOfRows(this.blamed))];
    const has = [flagsOf(this.size, unflagged(rows, isNew)), isNew];
    const columns = schema.fields.map((field, index) =>
      this.fromEither({ ...field, side: NEW, places: places.map((own) => own[index]) }, has),
    );
    return new RowBuffer(schema, columns, rows, this.origin());
  }
}

/** Stands where a side lacks the row. No line is a lone quote. */
const NO_LINE = '"';

/** Most rows are the very same line in both inputs, and need not be taken apart. Flags all the others. */
function flagsOfSuspects({ rows }: Entries, pages: readonly RowBuffer[]): Uint8Array {
  const [before, after] = pages.map((page, side) =>
    gatherInto(repeatedText(NO_LINE, rows[side].length), page.column(1), rows[side]),
  );
  return flagsOf(before.size, rowsThatDiffer(before, after, allRows(before.size)));
}

/** A column that names the output of each row. */
function changeNames(outputs: readonly [string, Selection][], { type }: Taken, size: number): Column {
  const names = TextColumn.blank(type, size);
  for (const [name, rows] of outputs) copyValues(repeatedText(name, size), rows, names, rows);
  return names;
}

/** The rows of each output but `unchanged`, and then those. */
function sortOut(
  shape: Shape,
  comparison: Comparison,
  suspects: Uint8Array,
  partial: boolean,
): [[string, Selection][], Selection] {
  const { has, size } = comparison;
  const firsts = comparison.withoutRepeats(shape);
  const rows = partial ? firsts.subarray(0, 0) : firsts;
  const changed: [string, Selection][] = [
    ['new', unflagged(rows, has[OLD])],
    ['deleted', unflagged(rows, has[NEW])],
  ];
  let unchanged = flagged(flagged(rows, has[OLD]), has[NEW]);
  for (const [name, columns] of shape.groups) {
    const before = unchanged;
    if (shape.otherLineDecides) unchanged = unflagged(unchanged, suspects);
    for (const column of shape.otherLineDecides ? [] : columns) {
      const among = flagged(unchanged, suspects);
      if (among.length > 0) unchanged = unflagged(unchanged, flagsOf(size, comparison.differing(column, among)));
    }
    changed.push([name, unflagged(before, flagsOf(size, unchanged))]);
  }
  return [changed, unchanged];
}

export const classify = defineStep<Shape, BatchParcel>(import.meta.url, 'tableDifference', (shape, input) => {
  const { sides, matched, changes, text, wantsUnchanged } = shape;
  const order = new KeyOrder(sides[NEW].key);
  const pageSchemas = sides.map(pageSchema);
  const schemaOf = (fields: Schema['fields']) =>
    input.schema.withFields(fields.map(({ name, type }) => ({ name, type })));
  const schemas = sides.map(({ fields }) => schemaOf(fields));
  const [matchedSchema, changeSchema, badRows] = [matched, changes ?? [], text.fields].map(schemaOf);

  function outputsOf(
    comparison: Comparison,
    changed: [string, Selection][],
    unchanged: Selection,
    context: StepContext,
  ) {
    const { buffers, size } = comparison;
    const both = buffers[NEW].withColumns(
      matchedSchema,
      matched.map(({ side, places }) => buffers[side].columns[places[side]]),
    );
    if (!changes) {
      const rowsFor = (name: string) => (name === 'new' ? buffers[NEW] : name === 'deleted' ? buffers[OLD] : both);
      return Object.fromEntries(
        [...changed, ['unchanged', unchanged] as const].map(([name, rows]) => [name, rowsFor(name).narrow(rows)]),
      );
    }
    for (const [name, rows] of changed) context.count(name, context.withoutBadRows(both.narrow(rows)).rowCount);
    const columns = [changeNames(changed, changes[0], size), ...comparison.allFromEither(shape, changes.slice(1))];
    const rows = flagged(
      allRows(size),
      changed.map(([, some]) => flagsOf(size, some)).reduce((a, b) => eitherFlag(a, b) as Uint8Array),
    );
    return { output: both.withColumns(changeSchema, columns).narrow(rows), unchanged: both.narrow(unchanged) };
  }

  return {
    schema: matchedSchema,
    outputs: { output: changeSchema, new: schemas[NEW], deleted: schemas[OLD] },
    badRows,
    run(batch, context) {
      const pages = unpackBatch(pageSchemas, batch);
      const all = pairUp(pages, order);
      const { length } = all.repeats;
      const suspects = shape.sameLineDecides ? flagsOfSuspects(all, pages) : scratch.filled(Uint8Array, length, 1);
      const kept = wantsUnchanged ? allRows(length) : flagged(allRows(length), suspects);
      if (!batch.meta.partial) context.count('unchanged', length - kept.length);
      const entries = {
        rows: all.rows.map((rows) => gatherArray(rows, kept)),
        repeats: gatherArray(all.repeats, kept),
      };
      const comparison = new Comparison(shape, schemas, pages, entries, context.report);
      const [changed, unchanged] = sortOut(shape, comparison, gatherArray(suspects, kept), batch.meta.partial);
      context.reportOn(comparison.badRows(badRows, text.places));
      return outputsOf(comparison, changed, unchanged, context);
    },
  };
});
