import {
  allRows,
  type BadRow,
  type Column,
  checkRequired,
  copyValues,
  type DataType,
  dataType,
  defineStep,
  type Fault,
  FixedColumn,
  flagged,
  type InputSlicer,
  inColumn,
  isCanonical,
  lazyColumn,
  nullColumn,
  type Parcel,
  parseColumn,
  type ReportFault,
  RowBuffer,
  repeatedText,
  scratch,
  TextColumn,
  type TextFormat,
  unflagged,
} from 'millrace/kernel';
import { countLines } from './dialect.js';
import { findMalformation } from './malformed.js';
import { indexRecords, scanFields } from './scanner.js';
import { Table, TableColumn, type TableShape } from './table.js';

/** The places of columns that a file's records do not hold. */
export const ABSENT = -1;
export const FILE_NAME = -2;

/** How the records of one file give the columns. */
export interface Part extends TableShape {
  source: string;
  /** Given if the records were made from something else. Each then counts as one, however many lines it has. */
  unit?: 'line' | 'row';
  /** The field of each column, if they are not in order. */
  places?: readonly number[];
  /** For each column, further fields that give its value where the earlier ones are NULL. */
  fallbackFields?: readonly (readonly number[])[];
  /** For messages. */
  encoding?: string;
  ragged?: Fault;
}

/** What a worker needs to know of a run of records. */
export interface Chunk {
  firstLine: number;
  recordCount: number;
  /** Its file, where the rowset has several. */
  part?: Part;
  /** For records that were made from something else: how far past `firstLine` each is, if there are gaps, and what is wrong. */
  lines?: ArrayLike<number>;
  faults?: { row: number; fault: Fault }[];
  fatal?: BadRow;
}

export interface DecodeOptions {
  format: TextFormat;
  nullText?: string;
  defaults?: Readonly<Record<string, string | null>>;
  part?: Part;
}

function raggedFault(fieldCount: number, width: number, value: string): Fault {
  const remedy = fieldCount > width ? 'Quote the values that hold the separator' : 'Add the missing fields';
  return {
    value,
    problem: `the row has ${fieldCount} field${fieldCount === 1 ? '' : 's'}, but the header has ${width}`,
    remedy: `${remedy}. If a title stands above the header, pass over it with skip (--skip N).`,
  };
}

/** Makes NULL of each unquoted field that equals `marker`. */
function markNulls(table: Table, index: number, text: TextColumn, marker: Buffer): TextColumn {
  const { bytes, starts, ends } = text;
  for (let row = 0; row < text.size; row++) {
    const start = starts[row];
    if (ends[row] - start !== marker.length || marker.some((byte, at) => bytes[start + at] !== byte)) continue;
    if (bytes[start - 1] !== table.shape.dialect.quote && start < table.startOf(row, index + 1)) text.setNull(row);
  }
  return text;
}

/** A column with each empty field replaced, or nothing if it has none. */
function withDefault(text: TextColumn, value: string | null): TextColumn | undefined {
  const { starts, ends, nulls, size } = text;
  if (value === null) {
    let isChanged = false;
    for (let row = 0; row < size; row++) {
      if (starts[row] !== ends[row] || nulls?.[row]) continue;
      text.setNull(row);
      isChanged = true;
    }
    return isChanged ? text : undefined;
  }
  if (!nulls) return undefined;
  const own = repeatedText(value, 1);
  const [start, end] = [own.starts[0], own.ends[0]];
  const empty = flagged(allRows(size), nulls);
  for (let k = 0; k < empty.length; k++) {
    starts[empty[k]] = start;
    ends[empty[k]] = end;
  }
  return new TextColumn(text.type, starts, ends);
}

/** The first value of each row that is not NULL, among `fieldIndexes`. */
function coalesceFields(table: Table, type: DataType, fieldIndexes: readonly number[]): TextColumn {
  return fieldIndexes
    .map((fieldIndex) => table.text(type, fieldIndex))
    .reduce((result, fallback) => {
      const nullRows = result.nulls ? flagged(allRows(table.size), result.nulls) : allRows(0);
      copyValues(fallback, nullRows, result, nullRows);
      return result;
    });
}

function writtenAsRead(column: Column, text: TextColumn): boolean {
  return column instanceof FixedColumn
    ? column.canonicalText === text
    : column instanceof TextColumn && column.ends === text.ends;
}

function createRecordSlicer({ bytes, meta }: Parcel<Chunk>, { dialect, unit }: Part): InputSlicer<Parcel<Chunk>> {
  const { firstLine, recordCount, lines, faults, fatal } = meta;
  const { offsets, lineNumbers } = indexRecords(bytes, dialect, firstLine, recordCount);
  return {
    rowCount: recordCount,
    slice: (from, to) => ({
      // The last slice runs to the end, where an unfinished record may be left for the step to report.
      bytes: bytes.subarray(offsets[from], to < recordCount ? offsets[to] : bytes.length),
      meta: {
        ...meta,
        firstLine: unit ? firstLine + (lines ? 0 : from) : lineNumbers[from],
        recordCount: to - from,
        lines: lines && Array.prototype.slice.call(lines, from, to),
        faults: faults
          ?.filter(({ row }) => row >= from && row < to)
          .map(({ row, fault }) => ({ row: row - from, fault })),
        fatal: to === recordCount ? fatal : undefined,
      },
    }),
  };
}

/** Turns a run of whole records into a row buffer, and checks every declared column. */
export const decodeCsv = defineStep<DecodeOptions, Parcel<Chunk>>(
  import.meta.url,
  'decodeCsv',
  (options, { schema }) => {
    const undeclared = dataType('undeclared', { format: options.format });
    const textSchema = schema.withFields(schema.fields.map(({ name }) => ({ name, type: undeclared })));
    const nullMarker = options.nullText ? Buffer.from(options.nullText) : undefined;

    const defaults = new Map(
      Object.entries(options.defaults ?? {}).map(([name, value]) => [schema.indexOf(name), value]),
    );

    // Checking values is cheaper than reading them, unless they are then read as in the buffer before. This changes no result.
    let used = new Uint8Array(schema.fields.length);

    return {
      badRows: textSchema,
      createSlicer: (input) => createRecordSlicer(input, (input.meta.part ?? options.part) as Part),
      run({ bytes, meta }, context) {
        const { firstLine, recordCount } = meta;
        const part = (meta.part ?? options.part) as Part;
        const source = { source: part.source, unit: part.unit ?? 'line' } as const;
        const places = part.places ?? [...schema.fields.keys()];
        const wasUsed = used;
        used = new Uint8Array(wasUsed.length);
        const scanned = scanFields(bytes, part.dialect, firstLine, recordCount, part.width);
        const malformed = findMalformation(scanned, firstLine, part.encoding);
        let sound = recordCount;
        if (malformed) {
          while (scanned.rowFields[sound] > malformed.field) sound--;
          const column = schema.fields[places.indexOf(malformed.field - scanned.rowFields[sound])]?.name;
          context.abandon({
            ...source,
            line: firstLine + countLines(scratch.bytes, scanned.start, malformed.at),
            column,
            ...malformed.fault,
          });
        }
        const table = new Table(scanned, sound, part);
        if (part.unit)
          for (let row = 0; row < table.size; row++) table.lines[row] = firstLine + (meta.lines?.[row] ?? row);
        if (meta.fatal) context.abandon(meta.fatal);
        if (table.overlong) context.abandon({ ...source, ...table.overlong });

        const asText = (index: number, type: DataType) => new TableColumn(table, index, () => table.text(type, index));
        const texts = places.map((place, index) => {
          if (place === ABSENT) return lazyColumn(() => nullColumn(undeclared, table.size));
          if (place === FILE_NAME) return repeatedText(part.source, table.size);
          const fallbackFields = part.fallbackFields?.[index];
          if (fallbackFields?.length) return coalesceFields(table, undeclared, [place, ...fallbackFields]);
          const marked = nullMarker && markNulls(table, place, table.text(undeclared, place), nullMarker);
          const value = defaults.get(index);
          if (value === undefined) return marked ?? asText(place, undeclared);
          const text = marked ?? table.text(undeclared, place);
          return withDefault(text, value) ?? marked ?? new TableColumn(table, place, () => text);
        });
        const raw = new RowBuffer(textSchema, texts, allRows(table.size), {
          sources: [source],
          positions: table.lines,
        });
        context.reportOn(raw);
        for (const { row, fieldCount, text } of part.fits ? [] : table.ragged)
          context.report(row, { ...raggedFault(fieldCount, part.width, text), ...part.ragged });
        for (const { row, fault } of meta.faults ?? []) context.report(row, fault);

        const columns = schema.fields.map((field, index) => {
          if (field.type.kind === 'undeclared') return texts[index];
          const anyText = field.type.kind === 'string' && !Number.isFinite(field.type.length) && !field.required;
          const place = places[index];
          const asRead = texts[index] instanceof TableColumn;
          if (anyText && asRead) return asText(place, field.type);
          const onItsLine: ReportFault = (row, fault) =>
            context.report(row, {
              ...fault,
              linesDown:
                part.unit || place < 0
                  ? 0
                  : countLines(scratch.bytes, table.startOf(row, 0), table.startOf(row, place)),
            });
          const report = inColumn(field.name, onItsLine);
          const text = () => raw.column(index) as TextColumn;
          const spans = () => ({
            starts: text().starts,
            ends: text().ends,
            rows: unflagged(raw.rows, text().nulls),
            fields: false,
          });
          if (field.required) checkRequired(field, text(), raw.rows, report);
          let column: Column | undefined;
          if (
            wasUsed[index] ||
            !isCanonical((asRead && table.fieldsOf(place)) || spans(), field.type, options.format)
          ) {
            column = parseColumn(text(), raw.rows, field.type, report, options.format);
            if (column.nulls !== text().nulls) checkRequired(field, column, raw.rows, report);
            if (!writtenAsRead(column, text())) return column;
          }
          const values = () => {
            used[index] = 1;
            return column ?? parseColumn(text(), raw.rows, field.type, report, options.format);
          };
          return asRead ? new TableColumn(table, place, values) : lazyColumn(values);
        });
        return raw.withColumns(schema, columns);
      },
    };
  },
  { light: true },
);
