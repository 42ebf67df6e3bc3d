import { type Column, type FixedColumn, NumberColumn, TextColumn, TimeColumn } from '../buffer/columns/index.js';
import { convertColumn } from '../buffer/convert.js';
import { RowBuffer } from '../buffer/row-buffer.js';
import { sampleOf } from '../buffer/sample.js';
import { Schema } from '../buffer/schema.js';
import { scratch, simd } from '../buffer/scratch.js';
import { eitherFlag, type Selection } from '../buffer/selection.js';
import { FLOAT_KEY, NUMBER_KEY, TEXT_KEY, TIME_KEY } from '../buffer/simd/key-kinds.js';
import { looksLikeDate } from '../buffer/text/date-reader.js';
import { formatColumn } from '../buffer/text/format.js';
import { looksLikeNumber } from '../buffer/text/number-style.js';
import { BINARY, FLOAT64, isExact, isText, mayBeWide, STRING } from '../buffer/types.js';
import { inColumn } from '../buffer/values.js';
import type { ReportFault } from '../errors.js';
import { compileExpression, type Expression, environmentOf } from '../expression/compile.js';
import type { KeyRule } from './key-plan.js';

/** A column of a key: its place in the schema, and how it is compared. */
export interface KeyPart extends KeyRule {
  index: number;
}

function describe(
  column: Column,
  rows: Selection,
  { descending = false, shortestFirst = false }: KeyRule = {},
): number[] {
  const scale = column.type.kind === 'numeric' ? -1 : column.type.scale;
  const rest = [scratch.addressOf(column.nulls), -descending, isExact(column.type) ? scale : +shortestFirst];
  if (column instanceof TextColumn || isExact(column.type)) {
    const { starts, ends } = formatColumn(column, rows);
    return [isExact(column.type) ? NUMBER_KEY : TEXT_KEY, ...[starts, ends].map(scratch.addressOf), ...rest];
  }
  const [first, second] = (column as FixedColumn).lanes;
  return [column instanceof TimeColumn ? TIME_KEY : FLOAT_KEY, ...[first, second].map(scratch.addressOf), ...rest];
}

/**
 * Each row's values as bytes that are equal, and in order, just as the values are. Exact numbers of any type compare
 * with one another, and so do dates and timestamps. NULL equals NULL, and comes first.
 */
export function encodeKeys(
  columns: readonly Column[],
  rows: Selection,
  size: number,
  rules: readonly KeyRule[] = [],
): TextColumn {
  const parts = columns.flatMap((column, index) => describe(column, rows, rules[index]));
  const [partsAt, rowsAt] = [Int32Array.from(parts), rows].map(scratch.addressOf);
  const [starts, ends] = [scratch.array(Int32Array, size), scratch.array(Int32Array, size)];
  scratch.produce((out, limit) =>
    simd.writeKeys(partsAt, columns.length, rowsAt, rows.length, starts.byteOffset, ends.byteOffset, out, limit),
  );
  return new TextColumn(BINARY, starts, ends);
}

const ONE_STRING = new Schema([{ name: 'text', type: STRING }]);
const foldings = new Map<string, Expression>();

/** Keys that are compared only with others of the same types. Short exact numbers need then not be written out first. */
export function ownKeys(
  columns: readonly Column[],
  { rows, size }: Pick<RowBuffer, 'rows' | 'size'>,
  rules?: readonly KeyRule[],
): TextColumn {
  const asUnits = (column: Column) =>
    isExact(column.type) && !mayBeWide(column.type)
      ? Object.assign(new NumberColumn(FLOAT64, (column as FixedColumn).lanes), { nulls: column.nulls })
      : column;
  return encodeKeys(columns.map(asUnits), rows, size, rules);
}

/** A column's values as a rule compares them. One that cannot be read so is reported, and is NULL. */
export function comparedValues(column: Column, buffer: RowBuffer, rule: KeyRule, report: ReportFault): Column {
  if (rule.as) return convertColumn(column, buffer.rows, rule.as, report);
  if (!isText(column.type) || !(rule.ignoreCase || rule.ignoreTrailingBlanks)) return column;
  const trimmed = rule.ignoreTrailingBlanks ? 'RTRIM(text)' : 'text';
  const source = rule.ignoreCase ? `UPPER(${trimmed})` : trimmed;
  const folding =
    foldings.get(source) ??
    compileExpression(source, { schema: ONE_STRING, sample: () => sampleOf([]) }, environmentOf());
  foldings.set(source, folding);
  return folding.evaluate(new RowBuffer(ONE_STRING, [column], buffer.rows, buffer.origin), report);
}

/** The text of the strangers in a column, and the values of the others. One that is only misspelt, such as 1,5, is reported. */
function withStrangers(text: TextColumn, buffer: RowBuffer, rule: KeyRule, report: ReportFault): Column[] {
  const strangers = new TextColumn(STRING, text.starts, text.ends, scratch.filled(Uint8Array, text.size, 1));
  const looksRight = (value: string) =>
    rule.as?.kind === 'numeric' ? looksLikeNumber(value) : looksLikeDate(value, text.type.format);
  const values = comparedValues(text, buffer, rule, (row, fault) => {
    if (looksRight(String(fault.value).trim())) report(row, fault);
    else (strangers.nulls as Uint8Array)[row] = 0;
  });
  return [comparedValues(strangers, buffer, { ...rule, as: undefined }, report), values];
}

/** The keys of a buffer's rows. With `flagNulls`, a key that holds a NULL is flagged as one, and keeps its bytes. */
export function keysOf(
  buffer: RowBuffer,
  parts: readonly KeyPart[],
  report: ReportFault,
  flagNulls = false,
): TextColumn {
  const { rows, size, schema } = buffer;
  const values: Column[] = [];
  while (values.length < parts.length) {
    const part = parts[values.length];
    const [column, inOwn] = [buffer.column(part.index), inColumn(schema.fields[part.index].name, report)];
    values.push(
      ...(part.strangers
        ? withStrangers(column as TextColumn, buffer, part, inOwn)
        : [comparedValues(column, buffer, part, inOwn)]),
    );
  }
  // A collation has no bytes that compare as it does. Such a key is a list of texts, for `KeyOrder` to take apart.
  const keys = parts.some((part) => part.collation)
    ? encodeKeys(
        values.map((column, index) => (parts[index].collation ? column : encodeKeys([column], rows, size))),
        rows,
        size,
      )
    : encodeKeys(values, rows, size, parts);
  if (flagNulls) for (const { index } of parts) keys.nulls = eitherFlag(keys.nulls, buffer.column(index).nulls);
  // Blank text is NULL once it is read as another type.
  if (flagNulls)
    for (const [place, { as }] of parts.entries())
      if (as && !parts[place].strangers && !parts[place - 1]?.strangers)
        keys.nulls = eitherFlag(keys.nulls, values[place].nulls);
  return keys;
}
