// Puts values in the type of the column that they go to. One that would be rounded or cut is a bad row.

import {
  type Column,
  canConvert,
  convertColumn,
  dataType,
  encodeKeys,
  familyOf,
  formatColumn,
  isText,
  type NumberColumn,
  quoted,
  type ReportFault,
  rowsThatDiffer,
  type Schema,
  type Selection,
  sameType,
  typeName,
  unflagged,
} from 'millrace/kernel';
import type { TableColumn } from '../dialect.js';

export type Fit = (values: Column, rows: Selection, report: ReportFault) => Column;

/** Any number of so many characters comes back the same from each float. */
const SAFE_CHARACTERS = { float32: 6, float64: 15 };
/** Programs write a float64 in up to so many digits. */
const FLOAT_DIGITS = 17;

/** Reports the numbers that a float would give back as others. */
function checkFloats(source: Column, floats: NumberColumn, selected: Selection, report: ReportFault): void {
  const text = formatColumn(source, selected);
  const kind = floats.type.kind as keyof typeof SAFE_CHARACTERS;
  const isFloatText = (value: string) =>
    kind === 'float64' &&
    isText(source.type) &&
    /\D/.test(value.slice(1)) &&
    value.replace(/e.*|\D/gi, '').replace(/^0+/, '').length <= FLOAT_DIGITS;
  const rows = unflagged(selected, floats.nulls).filter(
    (row) =>
      text.ends[row] - text.starts[row] > SAFE_CHARACTERS[kind] &&
      Number.isFinite(floats.values[row]) &&
      !isFloatText(text.text(row) as string),
  );
  if (rows.length === 0) return;
  const type = dataType(kind === 'float32' ? 'float64' : 'numeric');
  const [before, after] = [text, formatColumn(floats, rows)].map((each) =>
    encodeKeys([convertColumn(each, rows, type, () => {})], rows, source.size),
  );
  for (const row of rowsThatDiffer(before, after, rows)) {
    // A float32 that a program has written out in full.
    if (kind === 'float32' && Number(text.text(row)) === floats.values[row]) continue;
    const problem = `${kind} would round it to ${floats.text(row)}`;
    report(row, {
      value: text.text(row),
      problem,
      remedy: `Use a wider column, or convert it to ${kind} first.`,
      truncation: true,
      rounding: true,
    });
  }
}

export function fitter(
  input: Schema,
  from: number,
  { name, type, sqlType, notNull }: TableColumn,
  isKey: boolean,
): Fit {
  const own = input.fields[from].type;
  const drops = type.kind === 'time' && familyOf(own) === 'temporal' && own.kind !== 'time';
  if (!canConvert(own, type) || drops) {
    throw input.error(
      `column ${quoted(input.names[from])} is ${typeName(own)}, and the table's ${quoted(name)} is ${sqlType}. Convert it first.`,
    );
  }
  const missing = {
    value: null,
    problem: `the ${isKey ? 'merge key' : 'column'} ${quoted(name)} cannot be NULL`,
    remedy: isKey
      ? 'Fill it in, as with REPLACENULL, or choose another key.'
      : 'Fill it in, or allow NULL in the table.',
  };
  return (values, rows, report) => {
    // As a number, 5 would be taken for true.
    const source = type.kind === 'boolean' && own.kind !== 'boolean' ? formatColumn(values, rows) : values;
    const fitted = type.kind === 'undeclared' ? values : convertColumn(source, rows, type, report);
    if (familyOf(type) === 'float' && !sameType(own, type) && own.kind !== 'float32')
      checkFloats(values, fitted as NumberColumn, rows, report);
    if (notNull && fitted.nulls) for (const row of rows) if (fitted.nulls[row]) report(row, missing);
    return fitted;
  };
}
