// A server says that it refuses a statement, but not for which row. That is found by trying halves under savepoints.

import {
  BadRowError,
  type BatchParcel,
  batchJob,
  Channel,
  defineStep,
  type Fault,
  type Field,
  type Flow,
  type Job,
  type Page,
  Schema,
  unpackBatch,
} from 'millrace/kernel';
import type { DatabaseError } from '../dialect.js';
import type { Lease } from '../lease.js';
import { RECORD } from './encode.js';

export function faultOf({ problem }: DatabaseError): Fault {
  return {
    problem: `the database refused the row: ${problem.replace(/\.$/, '')}`,
    remedy: 'Correct the row, or the table.',
  };
}

/** Has `apply` done for every number from `from` up to `to` that the server takes, and tells `refuse` of the others in order. */
export async function applyOrRefuse(
  lease: Lease,
  from: number,
  to: number,
  apply: (from: number, to: number) => Promise<unknown>,
  refuse: (at: number, error: DatabaseError) => Promise<void> | void,
): Promise<void> {
  const error = from < to ? await lease.attempt(() => apply(from, to)) : undefined;
  if (!error) return;
  if (to - from === 1) return refuse(from, error);
  const middle = Math.floor((from + to) / 2);
  await applyOrRefuse(lease, from, middle, apply, refuse);
  await applyOrRefuse(lease, middle, to, apply, refuse);
}

const reportRow = defineStep<{ fields: readonly Field[]; skipped: number }, BatchParcel<Fault>>(
  import.meta.url,
  'refusedRow',
  ({ fields, skipped }) => {
    const [pages, schema] = [[new Schema(fields)], new Schema(fields.slice(skipped))];
    return {
      badRows: schema,
      run(batch, context) {
        const [page] = unpackBatch(pages, batch);
        context.reportOn(page.withColumns(schema, page.columns.slice(skipped)));
        context.report(0, batch.meta.extra);
      },
    };
  },
);

/** Makes bad rows of those that the server refuses. Their pages have the input's columns after `skipped` others. */
export class Refusals {
  private readonly jobs = new Channel<Job>();
  private readonly schema: Schema;

  constructor(
    private readonly flow: Flow,
    input: Schema,
    private readonly skipped: 0 | 1,
  ) {
    this.schema = new Schema([...(skipped ? [RECORD] : []), ...input.fields]);
  }

  async add(page: Page, row: number, fault: Fault): Promise<void> {
    if (this.flow.errorsFail) throw new BadRowError({ ...page.placeOf(row), ...fault, component: this.flow.name });
    await this.jobs.send(batchJob([this.schema], [[page.slice(row, row + 1)]], false, fault), 1);
  }

  /** Waits for the work that adds them, and passes them on meanwhile. */
  async during(work: Promise<void>): Promise<void> {
    const report = async () => {
      for await (const _ of this.flow.results(
        reportRow,
        { fields: this.schema.fields, skipped: this.skipped },
        this.jobs,
      ));
    };
    await Promise.all([work.finally(() => this.jobs.end()), report()]);
  }
}
