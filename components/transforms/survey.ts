// Looks at every value of a column, as before it is created. Undeclared text gets a type only if that changes no value.

import {
  type Column,
  type DataType,
  dataType,
  type ExactColumn,
  type FixedColumn,
  POWERS_OF_TEN,
  parseColumn,
  rowsHolding,
  type Selection,
  TextColumn,
  unflagged,
} from 'millrace/kernel';

/** In order of preference. `string` is a candidate of numbers, so that a column of nothing else never becomes dates. */
const CANDIDATES = ['numeric', 'string', 'boolean', 'date', 'timestamp', 'timestamptz'] as const;
type Candidate = (typeof CANDIDATES)[number];

export interface Findings {
  /** What all its values could be. Absent while it has had none. */
  candidates?: Candidate[];
  longest: number;
  /** Of numbers: the most digits before the point, and the fewest and most after it. */
  wholeDigits: number;
  leastScale: number;
  scale: number;
}

export const NO_FINDINGS: Findings = { longest: 0, wholeDigits: 0, leastScale: Number.POSITIVE_INFINITY, scale: 0 };

const COLON = 58;
const MISFIT = Symbol('misfit');

/** The values in a type, if every one is of that type. */
function readAs(text: TextColumn, rows: Selection, type: DataType): Column | undefined {
  const refuse = () => {
    throw MISFIT;
  };
  try {
    // Faults are reported only after a pass over all the rows, and most misfits show in the first.
    parseColumn(text, rows.subarray(0, 1), type, refuse);
    const column = parseColumn(text, rows, type, refuse);
    return column.nulls === text.nulls ? column : undefined;
  } catch (thrown) {
    if (thrown !== MISFIT) throw thrown;
    return undefined;
  }
}

const all = (text: TextColumn, rows: Selection, pattern: RegExp) =>
  rows.every((row) => pattern.test(text.text(row) as string));
const ZONED = /(?:z|:\d\d(?:\.\d+)?\s*[+-]\d\d(?::?\d\d)?)$/i;

function measureNumbers(column: ExactColumn, rows: Selection): Partial<Findings> {
  let { wholeDigits, leastScale, scale } = NO_FINDINGS;
  for (let k = 0; k < rows.length; k++) {
    const own = column.scaleAt(rows[k]);
    const value = Math.abs(column.values[rows[k]]);
    if (!(value < POWERS_OF_TEN[wholeDigits + own]))
      wholeDigits = Math.max(wholeDigits, String(column.units(rows[k])).replace('-', '').length - own);
    leastScale = Math.min(leastScale, own);
    scale = Math.max(scale, own);
  }
  return { wholeDigits, leastScale, scale };
}

function findTimeCandidates(text: TextColumn, rows: Selection, timeScale: number): Candidate[] {
  const moments = readAs(text, rows, dataType('timestamp', { scale: timeScale })) as FixedColumn | undefined;
  if (moments && (moments.canonicalText || !rows.some((row) => ZONED.test(text.text(row) as string))))
    return rowsHolding(text, rows, COLON, COLON).length > 0 ? ['timestamp'] : ['date', 'timestamp'];
  return all(text, rows, ZONED) && readAs(text, rows, dataType('timestamptz', { scale: timeScale }))
    ? ['timestamptz']
    : [];
}

function candidatesOf(text: TextColumn, rows: Selection, timeScale: number): Partial<Findings> {
  const numbers = readAs(text, rows, dataType('numeric')) as ExactColumn | undefined;
  if (numbers) {
    // 007 and +44 are codes. A locale's separators are only a spelling.
    const plain =
      numbers.canonicalText ||
      all(text, rows, /^(?:-(?=.*[1-9]))?(?:0|[1-9]\d*)(?:\.\d+)?$/) ||
      (text.type.format?.locale !== undefined && all(text, rows, /^-?(?:0(?!\d)|[1-9])[^e]*$/i));
    const dated = text.type.format?.dateFormat !== undefined && readAs(text, rows, dataType('date'));
    // 20240309 is a date if another buffer has 2024-03-09, just as if this one had.
    const candidates = findTimeCandidates(text, rows, timeScale);
    if (plain) candidates.push('numeric');
    if (!dated) candidates.push('string');
    return { candidates, ...measureNumbers(numbers, rows) };
  }
  if (all(text, rows, /^(?:true|false)$/i)) return { candidates: ['boolean'] };
  return { candidates: findTimeCandidates(text, rows, timeScale) };
}

export function survey(column: Column, selected: Selection, timeScale: number): Findings {
  const rows = unflagged(selected, column.nulls);
  if (column.type.kind === 'numeric') return { ...NO_FINDINGS, ...measureNumbers(column as ExactColumn, rows) };
  if (!(column instanceof TextColumn)) return NO_FINDINGS;
  const { starts, ends } = column;
  let longest = 0;
  let anyEmpty = false;
  for (let k = 0; k < rows.length; k++) {
    longest = Math.max(longest, ends[rows[k]] - starts[rows[k]]);
    anyEmpty ||= ends[rows[k]] === starts[rows[k]];
  }
  if (column.type.kind !== 'undeclared' || longest === 0) return { ...NO_FINDINGS, longest };
  // A file that quotes every field writes NULL as "".
  const filled = anyEmpty ? rows.filter((row) => ends[row] > starts[row]) : rows;
  return { ...NO_FINDINGS, longest, ...candidatesOf(column, filled, timeScale) };
}

export function together(a: Findings, b: Findings): Findings {
  return {
    candidates: a.candidates?.filter((kind) => b.candidates?.includes(kind) ?? true) ?? b.candidates,
    longest: Math.max(a.longest, b.longest),
    wholeDigits: Math.max(a.wholeDigits, b.wholeDigits),
    leastScale: Math.min(a.leastScale, b.leastScale),
    scale: Math.max(a.scale, b.scale),
  };
}

/** The type to create a column in. It leaves room for larger numbers in later loads. */
export function typeFound(type: DataType, { candidates = [], wholeDigits, leastScale, scale }: Findings): DataType {
  if (type.kind !== 'undeclared') return type;
  const kind = CANDIDATES.find((each) => candidates.includes(each));
  if (kind === undefined || (kind === 'numeric' && wholeDigits + scale > 38)) return dataType('string');
  if (kind !== 'numeric' || leastScale !== scale) return dataType(kind);
  if (scale === 0 && wholeDigits <= 18) return dataType('int64');
  return dataType('decimal', { precision: wholeDigits + scale <= 12 ? 18 : 38, scale });
}
