// Counts by range that add up exactly from buffer to buffer, because every width is a power of ten.

export interface Bins {
  exponent: number;
  /** All the values are whole, so no bar is to be narrower than 1. */
  areWhole: boolean;
  /** By the start of a range, in widths. */
  counts: Map<number, number>;
}

const FINE_BINS = 1000;
const MOST_BARS = 30;

/** Rounding to 15 digits keeps 0.3 out of the bin of 0.2. `power` is ten to the size of the exponent. */
function binOf(value: number, exponent: number, power: number): number {
  const scaled = exponent < 0 ? value * power : value / power;
  return Math.floor(scaled + Math.abs(scaled) * 1e-15);
}

function regrouped(counts: Map<number, number>, times: number, into = new Map<number, number>()): Map<number, number> {
  for (const [bin, count] of counts)
    into.set(Math.floor(bin / times), (into.get(Math.floor(bin / times)) ?? 0) + count);
  return into;
}

/** The least and the greatest of the finite values, and whether all are whole. */
export function finiteRange(values: Float64Array): [low: number, high: number, areWhole: boolean] {
  let [low, high, areWhole] = [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY, true];
  for (let k = 0; k < values.length; k++) {
    areWhole &&= Number.isInteger(values[k]);
    if (!Number.isFinite(values[k])) continue;
    if (values[k] < low) low = values[k];
    if (values[k] > high) high = values[k];
  }
  return [low, high, areWhole];
}

function addWeights(
  values: Float64Array,
  weights: Float64Array,
  exponent: number,
  first: number,
  counts: Float64Array,
) {
  const power = 10 ** Math.abs(exponent);
  for (let k = 0; k < values.length; k++)
    if (Number.isFinite(values[k])) counts[(binOf(values[k], exponent, power) - first) | 0] += weights[k];
}

export function binsOf(values: Float64Array, weights: Float64Array): Bins | undefined {
  const [low, high, areWhole] = finiteRange(values);
  if (low > high) return undefined;
  const width = Math.max(high / FINE_BINS - low / FINE_BINS, Math.abs(low) * 1e-12, 1e-12);
  const exponent = Math.ceil(Math.log10(width));
  const [first, last] = [low, high].map((value) => binOf(value, exponent, 10 ** Math.abs(exponent)));
  const dense = new Float64Array(last - first + 1);
  addWeights(values, weights, exponent, first, dense);
  const counts = new Map<number, number>();
  for (const [place, count] of dense.entries()) if (count > 0) counts.set(first + place, count);
  return { exponent, areWhole, counts };
}

export function addBins(a: Bins | undefined, b: Bins | undefined): Bins | undefined {
  if (!a || !b) return a ?? b;
  const exponent = Math.max(a.exponent, b.exponent);
  const counts = regrouped(b.counts, 10 ** (exponent - b.exponent), regrouped(a.counts, 10 ** (exponent - a.exponent)));
  const areWhole = a.areWhole && b.areWhole;
  return counts.size > 10 * FINE_BINS
    ? { exponent: exponent + 1, areWhole, counts: regrouped(counts, 10) }
    : { exponent, areWhole, counts };
}

/** A few bars of a round width, with no gaps. */
export function barsOf(bins: Bins): { from: number; count: number }[] {
  const exponent = bins.areWhole ? Math.max(0, bins.exponent) : bins.exponent;
  const counts = regrouped(bins.counts, 10 ** (exponent - bins.exponent));
  const [low, high] = [Math.min(...counts.keys()), Math.max(...counts.keys())];
  let times = 1;
  for (let turn = 0; Math.floor(high / times) - Math.floor(low / times) >= MOST_BARS; turn++)
    times *= turn % 3 === 1 ? 2.5 : 2;
  const [bars, first] = [regrouped(counts, times), Math.floor(low / times)];
  return Array.from({ length: Math.floor(high / times) - first + 1 }, (_, index) => ({
    from: Number(`${(first + index) * times}e${exponent}`.replace(/^(.*e.*)e.*/, '$1')),
    count: bars.get(first + index) ?? 0,
  }));
}
