import {
  type Chain,
  type DataType,
  destination,
  type Field,
  type Flow,
  familyOf,
  type Job,
  type RowBuffer,
  type RunOptions,
  runFlow,
  typeName,
} from 'millrace/kernel';
import { Combiner, pagesIn, typeFound, Wishes } from '../transforms/index.js';
import { barsOf } from './histogram.js';
import { addSummaries, NO_SUMMARY, type Numbered, type Part, type Summary, summarise } from './summary.js';
import { PAIR_SHAPE, type Tally, tally, valueShape } from './tally.js';

/** What one column holds. All counts are exact. */
export interface ColumnProfile {
  name: string;
  /** Its declared type, or else the one that holds every value unchanged. */
  type: string;
  nulls: number;
  /** Without NULL. */
  distinct: number;
  /** As text. Null if it has no values. */
  min: string | null;
  max: string | null;
  /** In characters. */
  shortest: number | null;
  longest: number | null;
  commonest: { value: string; count: number }[];
  /** The rows in ranges of equal width: of its numbers or dates, or else of the lengths of its text. */
  histogram: { of: 'values' | 'lengths'; bars: { from: string; count: number }[] };
}

export interface Profile {
  rows: number;
  columns: ColumnProfile[];
  /** Columns, or pairs of them, that have no NULL and tell every row from every other. */
  keys: string[][];
}

export type ProfileOptions = Pick<RunOptions, 'signal' | 'onProgress' | 'rejects' | 'maxRejects'>;

/** Pairs that are unique in so many rows are then checked on all. */
const SAMPLE_ROWS = 10_000;
const MOST_PAIRS = 5;
const UNIX_DAY = 719_162;

function likelyPairs(first: readonly RowBuffer[]): number[][] {
  const rows = first
    .flatMap((buffer) => Array.from(buffer.rows.subarray(0, SAMPLE_ROWS), (row) => ({ buffer, row })))
    .slice(0, SAMPLE_ROWS);
  const columns = first[0].schema.names.flatMap((_, index) => {
    const numbers = new Map<string | null, number>();
    const codes = rows.map(({ buffer, row }) => {
      const text = buffer.column(index).text(row);
      return numbers.getOrInsert(text, numbers.size);
    });
    return numbers.has(null) || numbers.size === rows.length ? [] : [{ index, codes, size: numbers.size }];
  });
  const pairs: number[][] = [];
  for (const [place, b] of columns.entries()) {
    for (const a of columns.slice(0, place)) {
      const seen = new Set<number>();
      const isUnique =
        a.size * b.size >= rows.length &&
        a.codes.every((code, row) => seen.add(code * b.size + b.codes[row]).size > row);
      if (isUnique && pairs.push([a.index, b.index]) === MOST_PAIRS) return pairs;
    }
  }
  return pairs;
}

function columnProfile(name: string, declared: DataType, summary: Summary): ColumnProfile {
  const { nulls, distinct, commonest, asText, asValues } = summary;
  const type = typeFound(declared, summary.findings);
  const range = asValues.bins && type.kind !== 'string' ? asValues : asText;
  const isDate = range === asValues && familyOf(type) === 'temporal' && type.kind !== 'time';
  const label = (from: number) =>
    isDate
      ? new Date(Math.round((from - UNIX_DAY) * 86_400) * 1000)
          .toISOString()
          .replace(/T00:00:00.*|\.000Z/, '')
          .replace('T', ' ')
      : String(from);
  const bars = range.bins ? barsOf(range.bins).map(({ from, count }) => ({ from: label(from), count })) : [];
  const [shortest, longest] = distinct > 0 ? [summary.shortest, summary.longest] : [null, null];
  const [min, max] = [range.least?.text ?? null, range.most?.text ?? null];
  const histogram = { of: range === asText ? ('lengths' as const) : ('values' as const), bars };
  return { name, type: typeName(type), nulls, distinct, min, max, shortest, longest, commonest, histogram };
}

/** Gives a combiner for each column, and one for each pair unless that has been seen to repeat. */
async function tallyAll(flow: Flow, fields: readonly Field[], pairs: number[][]) {
  const values = fields.map(({ type }) => new Combiner(flow, valueShape(type)));
  const together = pairs.map((): Combiner | undefined => new Combiner(flow, PAIR_SHAPE));
  const wishes = new Wishes(fields.length + pairs.length);
  let rows = 0;
  for await (const { bytes, meta } of flow.deliveries<{ pairs: number[][] }, Tally>(
    tally,
    { pairs },
    'input',
    wishes.shared,
  )) {
    const pages = pagesIn(bytes, meta.pages);
    rows += meta.rowCount;
    await wishes.hand(pages, [...values, ...together]);
    for (const [index, pair] of together.entries()) {
      if (!pair?.hasRepeats && pages[fields.length + index]?.meta.rowCount === meta.rowCount) continue;
      await pair?.close();
      together[index] = undefined;
    }
  }
  return { rows, values, together };
}

/** The jobs of all the combiners, each with the place of its own. */
async function* jobsOf(combiners: readonly (Combiner | undefined)[]): AsyncGenerator<Job> {
  for (const [index, combiner] of combiners.entries())
    for await (const job of combiner?.jobs() ?? []) yield { ...job, meta: { index, job: job.meta } };
}

async function profileOf(flow: Flow): Promise<Profile> {
  const { schema, buffers } = await flow.peek('input', SAMPLE_ROWS);
  const { fields, names } = schema;
  const pairs = likelyPairs(buffers);
  const { rows, values, together } = await tallyAll(flow, fields, pairs);
  const summaries = [...fields, ...pairs].map(() => NO_SUMMARY);
  const types = fields.map(({ type }) => type);
  const parts = flow.results<DataType[], Numbered, Part>(summarise, types, jobsOf([...values, ...together]));
  for await (const { meta } of parts) summaries[meta.index] = addSummaries(summaries[meta.index], meta.summary);

  const columns = fields.map(({ name, type }, index) => columnProfile(name, type, summaries[index]));
  const keys = [...fields.map((_, index) => [index]), ...pairs].filter(
    (key, index) => rows > 0 && summaries[index].distinct === rows && key.every((place) => columns[place].nulls === 0),
  );
  return { rows, columns, keys: keys.map((key) => key.map((index) => names[index])) };
}

/**
 * Reads a chain to its end, and says what each column holds.
 *
 * @example const { columns, keys } = await profile([csvSource('orders.csv')]);
 */
export async function profile(chain: Chain, options: ProfileOptions = {}): Promise<Profile> {
  let result: Profile | undefined;
  const profiling = destination({ kind: 'profile' }, async (flow) => {
    result = await profileOf(flow);
  });
  await runFlow([[...(Array.isArray(chain) ? chain : [chain]), profiling]], options);
  return result as Profile;
}
