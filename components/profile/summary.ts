// Sums up a column from its distinct values and the count of each, which a combiner has found.

import {
  type Column,
  type DataType,
  dataType,
  defineStep,
  ExactColumn,
  flagged,
  formatColumn,
  gatherArray,
  NumberColumn,
  type Parcel,
  POWERS_OF_TEN,
  parseColumn,
  rowsHolding,
  type Selection,
  scratch,
  type TextColumn,
  TimeColumn,
  unflagged,
} from 'millrace/kernel';
import { combinedRows, type Findings, type GroupsParcel, NO_FINDINGS, survey, together } from '../transforms/index.js';
import { addBins, type Bins, binsOf, finiteRange } from './histogram.js';
import { PAIR_SHAPE, valueShape, valuesOf } from './tally.js';

/** A value, with what orders it exactly. */
interface Ranked {
  text: string;
  rank: bigint | number | Uint8Array;
}

interface Range {
  least?: Ranked;
  most?: Ranked;
  bins?: Bins;
}

export interface Summary {
  nulls: number;
  distinct: number;
  findings: Findings;
  shortest: number;
  longest: number;
  commonest: { value: string; count: number }[];
  /** As text, with bins of its lengths, and as the numbers or times that it may be. */
  asText: Range;
  asValues: Range;
}

export const NO_SUMMARY: Summary = {
  nulls: 0,
  distinct: 0,
  findings: NO_FINDINGS,
  shortest: Number.POSITIVE_INFINITY,
  longest: 0,
  commonest: [],
  asText: {},
  asValues: {},
};

const COMMONEST = 5;
export const TICKS_PER_DAY = 864e9;

const isBefore = ({ rank: a }: Ranked, { rank: b }: Ranked) =>
  a instanceof Uint8Array ? Buffer.compare(a, b as Uint8Array) < 0 : a < (b as number);

function addRanges(a: Range, b: Range): Range {
  return {
    least: a.least && (!b.least || !isBefore(b.least, a.least)) ? a.least : b.least,
    most: a.most && (!b.most || !isBefore(a.most, b.most)) ? a.most : b.most,
    bins: addBins(a.bins, b.bins),
  };
}

/** Ties are in the order of their text, so that the order in which values come does not matter. */
const top = (values: Summary['commonest']) =>
  values
    .sort((a, b) => b.count - a.count || Buffer.compare(Buffer.from(a.value), Buffer.from(b.value)))
    .slice(0, COMMONEST);

export function addSummaries(a: Summary, b: Summary): Summary {
  return {
    nulls: a.nulls + b.nulls,
    distinct: a.distinct + b.distinct,
    findings: together(a.findings, b.findings),
    shortest: Math.min(a.shortest, b.shortest),
    longest: Math.max(a.longest, b.longest),
    commonest: top([...a.commonest, ...b.commonest]),
    asText: addRanges(a.asText, b.asText),
    asValues: addRanges(a.asValues, b.asValues),
  };
}

function roughNumbers(column: ExactColumn, rows: Selection, out: Float64Array): void {
  for (let k = 0; k < rows.length; k++) {
    const units = column.values[rows[k]];
    out[k] = (Number.isNaN(units) ? Number(column.units(rows[k])) : units) / POWERS_OF_TEN[column.scaleAt(rows[k])];
  }
}

/** In days, or for a time of day in hours. */
function roughTimes({ days, ticks, type }: TimeColumn, rows: Selection, out: Float64Array): void {
  const isTime = type.kind === 'time';
  for (let k = 0; k < rows.length; k++)
    out[k] = isTime ? (24 * ticks[rows[k]]) / TICKS_PER_DAY : days[rows[k]] + ticks[rows[k]] / TICKS_PER_DAY;
}

/** For each of the rows a double that orders it roughly, and what orders a row exactly. */
function scaleOf(column: Column, rows: Selection): [Float64Array, (row: number) => bigint | number] | undefined {
  const rough = scratch.array(Float64Array, rows.length);
  if (column instanceof ExactColumn) {
    roughNumbers(column, rows, rough);
    return [rough, (row) => column.units(row) * 10n ** BigInt(38 - column.scaleAt(row))];
  }
  if (column instanceof TimeColumn) {
    roughTimes(column, rows, rough);
    return [rough, (row) => BigInt(column.days[row]) * BigInt(TICKS_PER_DAY) + BigInt(column.ticks[row])];
  }
  return column instanceof NumberColumn && column.type.kind !== 'boolean'
    ? [gatherArray(column.values, rows), (row) => column.values[row]]
    : undefined;
}

/** The rows whose rough values are too near the least, or with a `sign` of 1 the greatest, to tell apart. */
function rowsAtEdge(values: Float64Array, rows: Selection, sign: number): number[] {
  let edge = -sign * Number.POSITIVE_INFINITY;
  for (let k = 0; k < values.length; k++) if (sign * values[k] > sign * edge) edge = values[k];
  const near: number[] = [];
  for (let k = 0; k < values.length; k++)
    if (values[k] === edge || Math.abs(values[k] - edge) <= Math.abs(edge) * 1e-15) near.push(rows[k]);
  return near;
}

function rangeOfValues(column: Column, text: TextColumn, given: Selection, counts: Float64Array): Range {
  const rows = unflagged(given, column.nulls);
  const [values, exact] = scaleOf(column, rows) ?? [];
  if (!values || !exact) return {};
  const rangeOf = (sign: number) =>
    rowsAtEdge(values, rows, sign)
      .map((row): Ranked => ({ text: text.text(row) as string, rank: exact(row) }))
      .reduce<Range>((range, each) => addRanges(range, { least: each, most: each }), {});
  return { least: rangeOf(-1).least, most: rangeOf(1).most, bins: binsOf(values, gatherArray(counts, rows)) };
}

/** Below zero if the text of the first row comes first. */
function compareRows(bytes: Uint8Array, starts: Int32Array, ends: Int32Array, a: number, b: number): number {
  let x = starts[a];
  let y = starts[b];
  for (; x < ends[a] && y < ends[b]; x++, y++) if (bytes[x] !== bytes[y]) return bytes[x] - bytes[y];
  return ends[a] - x - (ends[b] - y);
}

/** The row of the least text, or with a `sign` of 1 the greatest. */
function edgeOfText({ bytes, starts, ends }: TextColumn, rows: Selection, sign: number): number {
  let edge = rows[0];
  for (let k = 1; k < rows.length; k++) if (sign * compareRows(bytes, starts, ends, rows[k], edge) > 0) edge = rows[k];
  return edge;
}

/** By row, in characters. */
function lengthsOf(text: TextColumn, rows: Selection): Float64Array {
  const [lengths, unusual] = [scratch.array(Float64Array, text.size), rowsHolding(text, rows, 0x80, 0xff)];
  const { bytes, starts, ends } = text;
  for (let k = 0; k < rows.length; k++) lengths[rows[k]] = ends[rows[k]] - starts[rows[k]];
  for (let k = 0; k < unusual.length; k++)
    for (let at = starts[unusual[k]]; at < ends[unusual[k]]; at++)
      lengths[unusual[k]] -= +((bytes[at] & 0xc0) === 0x80);
  return lengths;
}

function rangeOfText(
  text: TextColumn,
  rows: Selection,
  counts: Float64Array,
): Pick<Summary, 'shortest' | 'longest' | 'asText'> {
  if (rows.length === 0) return NO_SUMMARY;
  const [least, most] = [-1, 1].map((sign) => {
    const row = edgeOfText(text, rows, sign);
    return { text: text.text(row) as string, rank: Uint8Array.from(text.span(row)) };
  });
  const lengths = gatherArray(lengthsOf(text, rows), rows);
  const [shortest, longest] = finiteRange(lengths);
  return { asText: { least, most, bins: binsOf(lengths, gatherArray(counts, rows)) }, shortest, longest };
}

/** In the order of `top`. */
function commonestRows({ bytes, starts, ends }: TextColumn, rows: Selection, counts: Float64Array): number[] {
  const best: number[] = [];
  for (let k = 0; k < rows.length; k++) {
    const row = rows[k];
    let place = best.length;
    while (
      place > 0 &&
      (counts[best[place - 1]] - counts[row] || compareRows(bytes, starts, ends, row, best[place - 1])) < 0
    )
      place--;
    if (place === COMMONEST) continue;
    best.splice(place, 0, row);
    best.length = Math.min(best.length, COMMONEST);
  }
  return best;
}

function summaryOf(column: Column, all: Selection, counts: Float64Array): Summary {
  const rows = unflagged(all, column.nulls);
  const text = formatColumn(column, rows);
  const findings = survey(column, rows, 7);
  const kind = findings.candidates?.find((each) => each !== 'boolean');
  const values = kind ? parseColumn(text, rows, dataType(kind), () => {}) : column;
  return {
    ...rangeOfText(text, rows, counts),
    nulls: flagged(all, column.nulls).reduce((sum, row) => sum + counts[row], 0),
    distinct: rows.length,
    findings,
    commonest: commonestRows(text, rows, counts).map((row) => ({
      value: text.text(row) as string,
      count: counts[row],
    })),
    asValues: rangeOfValues(values, text, rows, counts),
  };
}

/** A job of the combiner at some place in a list, and the summary that comes of it. */
export type Numbered = Parcel<{ index: number; job: GroupsParcel['meta'] }>;
export interface Part {
  index: number;
  summary: Summary;
}

/** The combiners are those of columns of these types, and then those of pairs, whose keys are only counted. */
export const summarise = defineStep<DataType[], Numbered>(import.meta.url, 'summarise', (types) => ({
  badRows: false,
  run({ bytes, meta: { index, job } }, { deliver }) {
    const type = types.at(index);
    const groups = combinedRows(type ? valueShape(type) : PAIR_SHAPE, { bytes, meta: job });
    const summary = type
      ? summaryOf(valuesOf(groups, type), groups.rows, (groups.column(1) as ExactColumn).values)
      : { ...NO_SUMMARY, distinct: groups.size };
    deliver({ bytes: new Uint8Array(0), meta: { index, summary } satisfies Part });
  },
}));
