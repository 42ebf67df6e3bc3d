import {
  type Batch,
  type BatchParcel,
  Block,
  batchJob,
  batchJobs,
  copyBytes,
  ExternalSort,
  type Flow,
  GroupTable,
  type HashedLayout,
  type Job,
  joinSlices,
  type Layout,
  lazyColumn,
  nullColumn,
  ownCopy,
  type Parcel,
  pack,
  type RowBuffer,
  Schema,
  type Slice,
  scratch,
  sortedPage,
  unpack,
  unpackBatch,
} from 'millrace/kernel';
import { combine, combineInto, combinePages, type Shape } from './combine.js';

/** That of a page for the table, or of a sorted one. */
export type PartialLayout = HashedLayout | Layout;

const isForTable = (page: Parcel<PartialLayout>): page is Parcel<HashedLayout> => 'hashesAt' in page.meta;

const copyOf = ({ bytes, meta }: Parcel<Layout>) => ({ bytes: ownCopy(bytes), meta });
const neededSchema = ({ fields, needed }: Shape) => new Schema(needed.map((index) => fields[index]));

/** A job for a step that takes `combinedRows`. */
export type GroupsParcel = BatchParcel<'held' | undefined>;

/** Brings the partial rows of each group together: in a hash table while the budget lasts, and from then on by sorting. */
export class Combiner {
  /** It is known that some key has come in two pages. */
  hasRepeats = false;
  private readonly schema: Schema;
  private readonly table: GroupTable;
  private sorter: ExternalSort | undefined;

  constructor(
    private readonly flow: Flow,
    readonly shape: Shape,
  ) {
    this.schema = new Schema(shape.fields);
    const merged = shape.roles.map((role) => role === 'sum' || role === 'least');
    this.table = new GroupTable(this.schema, merged);
    flow.afterwards(() => this.close());
  }

  get sorts(): boolean {
    return this.sorter !== undefined;
  }

  async add(page: Parcel<PartialLayout>): Promise<void> {
    const { flow, schema, shape, table } = this;
    if (!this.sorter) {
      const isHeld =
        isForTable(page) &&
        table.add(page, (repeats) => {
          this.hasRepeats = true;
          combineInto(repeats, shape.roles);
        });
      if (isHeld) return;
      this.sorter = new ExternalSort(flow, [schema], undefined, (batches) =>
        flow.results(combinePages, shape, batchJobs([schema], batches)),
      );
      for (const held of table.map((rows) => copyOf(sortedPage(rows)))) await this.sorter.add(held);
      table.close(false);
    }
    await this.sorter.add(isForTable(page) ? scratch.scope(() => copyOf(sortedPage(unpack(schema, page)))) : page);
  }

  /** At least one job, each with whole groups. Unless it sorts, they are in order of first appearance. */
  async *jobs(): AsyncGenerator<Job> {
    let any = false;
    for await (const job of this.sorter ? wholeGroups(this.schema, this.sorter.batches()) : this.held()) {
      any = true;
      yield job;
    }
    if (!any) yield batchJob([this.schema], []);
    await this.close();
  }

  async close(): Promise<void> {
    this.table.close();
    await this.sorter?.close();
  }

  private held(): Iterable<Job> {
    const schema = neededSchema(this.shape);
    return this.table.map((rows) => {
      const columns = this.shape.needed.map((index) => rows.columns[index]);
      const { bytes, meta: layout } = pack(rows.withColumns(schema, columns));
      const block = Block.take(bytes.length);
      copyBytes(bytes, block.bytes);
      const sides = [{ start: 0, end: bytes.length, layout }];
      const meta: GroupsParcel['meta'] = { sides, partial: false, extra: 'held' };
      return { bytes: block.bytes.subarray(0, bytes.length), meta, block, rowCount: layout.rowCount };
    });
  }
}

/** A crowd goes whole into one job, as it has no more than a row for each page. */
async function* wholeGroups(schema: Schema, batches: AsyncIterable<Batch>): AsyncGenerator<Job> {
  const crowded: Slice[] = [];
  for await (const { sides, crowd } of batches) {
    if (crowd) crowded.push(joinSlices(schema, sides[0]).slice());
    if (crowd !== 'more') yield batchJob([schema], crowd ? [crowded.splice(0)] : sides);
  }
}

/** One row for each group of a combiner's job. If it did not sort, the columns that are not `needed` are NULL. */
export function combinedRows(shape: Shape, job: GroupsParcel): RowBuffer {
  const schema = new Schema(shape.fields);
  if (job.meta.extra !== 'held') return combine(unpackBatch([schema], job)[0], shape.roles);
  const [groups] = unpackBatch([neededSchema(shape)], job);
  const columns = shape.fields.map(
    ({ type }, index) => groups.columns[shape.needed.indexOf(index)] ?? lazyColumn(() => nullColumn(type, groups.size)),
  );
  return groups.withColumns(schema, columns);
}
