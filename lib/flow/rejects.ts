import type { Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { finish } from '../buffer/pack.js';
import { RowBuffer } from '../buffer/row-buffer.js';
import { schema } from '../buffer/schema.js';
import { scratch } from '../buffer/scratch.js';
import { allRows } from '../buffer/selection.js';
import { columnFrom } from '../buffer/values.js';
import { BadRowError, type Place } from '../errors.js';
import type { RunRecord } from '../report/run-record.js';
import type { Secrets } from '../secrets.js';
import { type RejectedBatch, type RejectedRow, rowsIn } from './bad-rows.js';
import { withPatience } from './patience.js';
import { SpillQueue } from './spill-queue.js';
import type { Stage } from './stage.js';

const COLUMNS = schema({
  source: 'string',
  line: 'int64',
  component: 'string',
  column: 'string?',
  value: 'string?',
  problem: 'string',
  remedy: 'string',
  row: 'string',
});

const BUFFER_ROWS = 2048;
const SAMPLE_ROWS = 20;
const SECRET_COLUMN = /pass(?:word|wd|phrase)|pwd|secret|token/i;
const NOTHING_TO_KEEP = new Error('The run failed before it rejected a row.');

function bufferOf(rejected: readonly RejectedRow[], before: number): RowBuffer {
  return finish(() => {
    const rows = allRows(rejected.length);
    const positions = scratch.array(Float64Array, rows.length).map((_, index) => before + index + 1);
    const columns = COLUMNS.fields.map(({ name, type }) => {
      const values = rejected.map((row) => row[name as keyof RejectedRow]);
      return columnFrom(
        type,
        rows.length,
        rows,
        values.map((value) => (typeof value === 'string' ? value.toWellFormed() : value)),
        () => {},
      );
    });
    return new RowBuffer(COLUMNS.withFields(COLUMNS.fields), columns, rows, {
      sources: [{ source: 'rejects', unit: 'row' }],
      positions,
    });
  });
}

/** Orders places by line within one source. */
export function comparePlaces(a: Omit<Place, 'unit'>, b: Omit<Place, 'unit'>): number {
  return a.source === b.source ? a.line - b.line : a.source < b.source ? -1 : 1;
}

/** The rejects of one step of a component, in the order that it found them. */
interface Lane {
  stage: Stage;
  queue: SpillQueue;
  count: number;
  /** While they are merged, the next ones, last first. */
  next: RejectedRow[];
}

/**
 * The rejected rows of a run. Each component's are queued, and merged by line when the run ends, so that
 * their order does not depend on which thread was first.
 */
export class Rejects {
  /** How many were written. */
  count = 0;
  private readonly lanes = new Map<object, Lane>();
  private readonly cancel = new AbortController();
  private readonly written: Promise<void>;
  private readonly first: RejectedRow[] = [];
  private excess: BadRowError | undefined;
  /** Opens with whether the run failed. */
  private readonly ended = Promise.withResolvers<boolean>();

  /** The destination is opened at once, so that a fault in it is found before the work is done. */
  constructor(
    destination: Writable | readonly Writable[],
    private readonly most: number,
    private readonly stages: readonly Stage[],
    onError: (error: unknown) => void,
  ) {
    this.written = pipeline([this.buffers(), ...[destination].flat()] as never, { signal: this.cancel.signal }).catch(
      (error) => {
        if (error !== NOTHING_TO_KEEP) onError(error);
      },
    );
  }

  /** Returns an error once this component alone has rejected too many. Whether all together did is known at the end. */
  async add(stage: Stage, key: object, batches: RejectedBatch[]): Promise<Error | undefined> {
    const lane = this.lanes.getOrInsertComputed(key, () => ({ stage, queue: new SpillQueue(), count: 0, next: [] }));
    let over: RejectedRow | undefined;
    for (const batch of batches) {
      if (lane.count <= this.most && lane.count + batch.count > this.most) over = rowsIn(batch)[this.most - lane.count];
      lane.count += batch.count;
      await lane.queue.push({ bytes: batch.json, meta: undefined });
    }
    return over && this.tooMany({ ...over, component: stage.name });
  }

  /** Writes the rows, even if the run is cancelled, but then not for ever. Returns an error if there were too many. */
  async finish(failed: boolean, cancelled: Promise<void>): Promise<BadRowError | undefined> {
    this.ended.resolve(failed);
    await Promise.race([this.written, cancelled]);
    await withPatience([this.written]);
    this.cancel.abort();
    await Promise.all([...this.lanes.values()].map(({ queue }) => queue.close()));
    return this.excess;
  }

  /** The first few, fit to be shown. */
  sample(secrets: Secrets): RunRecord['rejectedSample'] {
    return this.first.map(({ source, line, component, column, value, problem }) => {
      const shown = value && (SECRET_COLUMN.test(column ?? '') ? '***' : secrets.hide(value).slice(0, 200));
      return JSON.parse(
        JSON.stringify({
          source: secrets.hide(source),
          line,
          component,
          column,
          value: shown,
          problem: secrets.hide(problem),
        }),
      );
    });
  }

  private tooMany(row: RejectedRow): BadRowError {
    const allowed = `That is one more bad row than the ${this.most} that maxRejects (--max-rejects) allows.`;
    return new BadRowError({ ...row, remedy: `${row.remedy} ${allowed}` });
  }

  private async *buffers(): AsyncGenerator<RowBuffer> {
    const batch: RejectedRow[] = [];
    yield bufferOf([], 0);
    const failed = await this.ended.promise;
    for await (const row of this.merged()) {
      if (this.first.length < SAMPLE_ROWS) this.first.push(row);
      if (batch.push(row) === BUFFER_ROWS) yield bufferOf(batch.splice(0), this.count + 1 - BUFFER_ROWS);
      if (++this.count <= this.most) continue;
      this.excess = this.tooMany(row);
      break;
    }
    if (failed && this.count === 0) throw NOTHING_TO_KEEP;
    yield bufferOf(batch, this.count - batch.length);
  }

  private async *merged(): AsyncGenerator<RejectedRow> {
    const lanes = this.stages.flatMap((stage) => [...this.lanes.values()].filter((lane) => lane.stage === stage));
    for (;;) {
      let first: Lane | undefined;
      for (const lane of lanes) {
        while (lane.next.length === 0 && lane.queue.length > 0) {
          const parcel = await lane.queue.shift();
          const rows = parcel ? rowsIn({ json: parcel.bytes }) : [];
          lane.next = rows.filter((row) => wasNeeded(row, lane.stage.lastUsed)).reverse();
        }
        const row = lane.next.at(-1);
        if (row && (!first || comparePlaces(row, first.next.at(-1) as RejectedRow) < 0)) first = lane;
      }
      if (!first) return;
      first.stage.count('rejected', 1);
      yield Object.assign(first.next.pop() as RejectedRow, { component: first.stage.name });
    }
  }
}

/** Rows that were read ahead, past the last that a `limit` took, are no part of the run. */
function wasNeeded(row: Place, lastUsed: Place | undefined): boolean {
  return !lastUsed || row.line <= lastUsed.line;
}
