import {
  blankColumn,
  type Column,
  dataType,
  type ExactColumn,
  hashKeys,
  type Selection,
  type TextColumn,
} from 'millrace/kernel';

/** Keys fall into this many buckets, so that the table of who has which stays small however many keys there are. */
const BUCKETS = 1 << 18;

export const BUCKET_TYPE = dataType('int32');

/** The bucket of each row's key. */
export function bucketsOf(keys: TextColumn, rows: Selection): Column {
  const out = blankColumn<ExactColumn>(BUCKET_TYPE, keys.size);
  const hashes = hashKeys(keys, rows);
  for (let k = 0; k < rows.length; k++) out.values[rows[k]] = hashes[k] & (BUCKETS - 1);
  return out;
}

/**
 * Gives each bucket to a worker when it is first seen: the heaviest first, each to the worker with the least
 * so far. Taking the hash modulo the workers would leave a few keys, or a skewed input, on one of them.
 */
export class Partitions {
  /** The worker of each bucket, counting from 1. */
  private readonly owners = new Uint16Array(BUCKETS);
  /** How many rows each bucket had in the buffer where it was first seen. */
  private readonly counts = new Int32Array(BUCKETS);
  private readonly loads: number[];

  constructor(workerCount: number) {
    this.loads = new Array(workerCount).fill(0);
  }

  /** The rows for each worker. */
  share(buckets: Float64Array): Int32Array[] {
    const { owners, counts, loads } = this;
    const unowned: number[] = [];
    for (let row = 0; row < buckets.length; row++) {
      const bucket = buckets[row] | 0;
      if (owners[bucket]) loads[owners[bucket] - 1]++;
      else if (counts[bucket]++ === 0) unowned.push(bucket);
    }
    for (const bucket of unowned.sort((a, b) => counts[b] - counts[a])) {
      let least = 0;
      for (let worker = 1; worker < loads.length; worker++) if (loads[worker] < loads[least]) least = worker;
      owners[bucket] = least + 1;
      loads[least] += counts[bucket];
    }
    const shares: number[][] = loads.map(() => []);
    for (let row = 0; row < buckets.length; row++) shares[owners[buckets[row] | 0] - 1].push(row);
    return shares.map((rows) => new Int32Array(rows));
  }
}
