import {
  type Column,
  type DataType,
  dataType,
  type Fault,
  type LazyColumn,
  type Spans,
  scratch,
  TextColumn,
} from 'millrace/kernel';
import { type Dialect, QUOTE } from './dialect.js';
import { tooLong } from './file-options.js';
import { type FieldScan, kernel } from './scanner.js';

const STRING = dataType('string');
/** The last is the Ctrl-Z with which DOS ended a file. */
const BLANKS = Buffer.from(' \t\r\n\f\v\x1a');

/** Rows that are CSV already. */
export interface CsvText {
  isWrittenAsRead(column: number, separator: number): boolean;
  span(first: number, last: number): TextColumn;
}

/** How the records of a file map onto its columns. */
export interface TableShape {
  dialect: Dialect;
  width: number;
  trailingSeparator: boolean;
  maxRecordBytes: number;
  /** A ragged row is no fault, and its last column takes all the fields that are too many. */
  fits?: boolean;
}

/** The scanned records of one buffer as rows. A field stays a span of the bytes read until it is needed. */
export class Table implements CsvText {
  readonly size: number;
  readonly lines: Float64Array;
  /** Rows with too many or too few fields. */
  readonly ragged: { row: number; fieldCount: number; text: string }[] = [];
  /** The record that is too long, if there is one. No row after it is taken. */
  overlong: (Fault & { line: number }) | undefined;
  /** Each row's place in `fields`. */
  private readonly rowFields: Int32Array;

  /** Takes the first `recordCount` records of the scan. */
  constructor(
    private readonly scan: FieldScan,
    recordCount: number,
    readonly shape: TableShape,
  ) {
    this.rowFields = scan.rowFields;
    const suspect = scan.irregular || scan.end - scan.start > shape.maxRecordBytes;
    this.size = suspect ? this.sortOut(recordCount) : recordCount;
    this.lines = scan.lines.subarray(0, this.size);
    // The scanner told columns apart by counting fields.
    if (scan.irregular && scan.quoted.includes(1)) scan.quoted.fill(1);
  }

  /** The address at which a field begins. */
  startOf(row: number, column: number): number {
    return scratch.bytes.readInt32LE(this.scan.fields.byteOffset + 4 * (this.rowFields[row] + column)) + 1;
  }

  /** Whether a column's fields can be written out just as they were read. */
  isWrittenAsRead(column: number, separator: number): boolean {
    const { dialect } = this.shape;
    const plain = !this.scan.quoted[column] && !this.scan.strays && !dialect.padded && this.ragged.length === 0;
    return plain && dialect.separator === separator && dialect.quote === QUOTE;
  }

  /** The bytes that were read, from one column through another. */
  span(first: number, last: number): TextColumn {
    const [starts, ends] = this.extract(first, last);
    return new TextColumn(STRING, starts, ends);
  }

  /** The fields of a column where they lie, if its values are just those bytes. */
  fieldsOf(column: number): Spans | undefined {
    const { fields, quoted } = this.scan;
    const { dialect, width } = this.shape;
    if (quoted[column] || dialect.padded || this.ragged.length > 0 || column === width - 1) return undefined;
    return {
      starts: fields.subarray(column),
      ends: fields.subarray(column + 1),
      rows: this.rowFields.subarray(0, this.size),
      fields: true,
    };
  }

  /** The values of one column. */
  text(type: DataType, column: number): TextColumn {
    const { size, scan, shape } = this;
    const [starts, ends, nulls] = this.extract(column, column);
    const { quote, padded } = shape.dialect;
    if (scan.quoted[column] || padded) {
      const spans = [starts.byteOffset, ends.byteOffset, nulls.byteOffset];
      scratch.produce((out, limit) =>
        out + scan.end - scan.start > limit ? -1 : kernel.unquote(size, quote, +padded, ...spans, out),
      );
    }
    const anyNull = scratch.bytes.subarray(nulls.byteOffset, nulls.byteOffset + size).includes(1);
    return new TextColumn(type, starts, ends, anyNull ? nulls : undefined);
  }

  private extract(first: number, last: number): [starts: Int32Array, ends: Int32Array, nulls: Uint8Array] {
    const { size, scan, shape } = this;
    const starts = scratch.array(Int32Array, size);
    const ends = scratch.array(Int32Array, size);
    const nulls = scratch.array(Uint8Array, size);
    const spans = [starts.byteOffset, ends.byteOffset, nulls.byteOffset];
    const endsLine = last === shape.width - 1 || this.ragged.length > 0;
    kernel.extract(scan.fields.byteOffset, this.rowFields.byteOffset, size, first, last, +endsLine, ...spans);
    return [starts, ends, nulls];
  }

  /** Looks at each record, closing up the gaps that blank lines leave. Returns how many rows there are. */
  private sortOut(recordCount: number): number {
    const { fields, lines, rowFields } = this.scan;
    const { width, maxRecordBytes } = this.shape;
    let row = 0;
    for (let record = 0; record < recordCount; record++) {
      const first = rowFields[record];
      const fieldCount = rowFields[record + 1] - first;
      const start = fields[first] + 1;
      const end = fields[first + fieldCount] + 1;
      if (end - start > maxRecordBytes) {
        this.overlong = { ...tooLong(maxRecordBytes), line: lines[record] };
        break;
      }
      lines[row] = lines[record];
      rowFields[row] = first;
      if (fieldCount === width || this.takeIrregular(row, fieldCount, start, end)) row++;
    }
    return row;
  }

  /** Deals with a record that has another number of fields than the header. Returns whether it is a row. */
  private takeIrregular(row: number, fieldCount: number, start: number, end: number): boolean {
    const { width, trailingSeparator } = this.shape;
    const { fields } = this.scan;
    const { bytes } = scratch;
    const first = this.rowFields[row];
    let last = fields[first + fieldCount - 1] + 1;
    while (last < end && BLANKS.includes(bytes[last])) last++;
    if (last === end && fieldCount === 1) return false;
    if (last === end && fieldCount === width + 1 && trailingSeparator) return true;
    this.ragged.push({ row, fieldCount, text: bytes.toString('utf8', start, end).replace(/\r?\n$|\r$/, '') });
    if (fieldCount < width || this.shape.fits) {
      // A list of borders of its own, in which the missing fields are empty.
      const padded = scratch.array(Int32Array, width + 1).fill(fields[first + fieldCount]);
      padded.set(fields.subarray(first, first + Math.min(width, fieldCount)));
      this.rowFields[row] = (padded.byteOffset - fields.byteOffset) / 4;
    }
    return true;
  }
}

/** A column of a table that is written as it was read, so that the writer can copy it together with its neighbours. */
export class TableColumn implements LazyColumn {
  private column: Column | undefined;

  constructor(
    readonly table: CsvText,
    readonly index: number,
    private readonly values: () => Column,
  ) {}

  resolve(): Column {
    this.column ??= this.values();
    return this.column;
  }
}
