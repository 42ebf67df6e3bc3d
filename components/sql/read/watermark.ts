// Incremental reads. The highest value that a run has loaded is a row of a table, written in the load's own transaction.

import { checkOptions, type Flow, MillraceError, quoted, UsageError, type Value } from 'millrace/kernel';
import { type Access, accessTo, type Database } from '../database.js';
import type { Lease } from '../lease.js';
import { LONGEST_NAME, NAME_TYPE, ownTable } from '../own-table.js';
import { type Unit, unitKey, unitsOf } from '../unit.js';
import type { Selection } from './selection.js';

export interface WatermarkOptions {
  /** A column whose value is higher in every new or changed row, such as an identity, a rowversion or a time. */
  column: string;
  /** The database that keeps it. By default, the one that the run writes to. */
  store?: Database;
  /** What it is kept under. By default the source, the column and the tables that the run writes. */
  name?: string;
}

const TABLE = { name: 'millrace_watermarks' };
const FORMAT_VERSION = 1;

export function checkWatermark(options: WatermarkOptions): void {
  checkOptions('watermark', options, ['column', 'store', 'name']);
  if (typeof options.column !== 'string') throw new UsageError("watermark needs a column: { column: 'updated_at' }.");
  if (options.store) accessTo(options.store, 'watermark');
}

/** What a watermark is kept under by default. */
export function watermarkName(origin: string, column: string, tablesWritten: readonly string[]): string {
  return `${origin} ${column.toLowerCase()} > ${tablesWritten.toSorted()}`;
}

async function stored(lease: Lease, name: string): Promise<string | undefined> {
  const table = await lease.describe(TABLE);
  const [row] = table
    ? await lease.query(`SELECT format_version, high_value FROM ${table.sql} WHERE name = @name`, { name })
    : [];
  if (row && Number(row.format_version) !== FORMAT_VERSION)
    throw new MillraceError(
      `The watermark ${quoted(name)} in ${lease.name} was written by a later Millrace. Upgrade this one.`,
    );
  return row?.high_value;
}

/** The values that a run read between. With no `low` it read all, and with no `high` none that has a value. */
type Window = { low?: string; high?: string };

const inputFor = (name: string) => `watermark ${name}`;

export class Watermark {
  private constructor(
    private readonly flow: Flow,
    private readonly column: string,
    private readonly store: Access,
    private readonly name: string,
    private readonly low: string | undefined,
    private readonly window: Window,
    /** A job has committed these rows somewhere, so it reads no others, however the source has grown. */
    private readonly isRepeated: boolean,
  ) {}

  static async open(flow: Flow, { column, store, name }: WatermarkOptions, origin: string): Promise<Watermark> {
    if (!flow.run)
      throw new UsageError('A watermark is committed with the load, so it needs runFlow and not pipeline.');
    // By then every component of the run has started.
    await undefined;
    const units = [...unitsOf(flow).values()];
    const writers = units.flatMap((unit) => [...unit.writers.keys()]);
    if (!store && units.length !== 1)
      throw new UsageError('The watermark needs a store, as the run does not write to just one database.');
    if (writers.length > 0 && writers.every((writer) => writer.needsAllRows))
      throw new UsageError(
        'A watermark reads only some rows, so replace and deleteMissing would lose the others. Use append or merge.',
      );
    const access = store ? accessTo(store, 'watermark') : units[0].access;
    const key =
      name ??
      watermarkName(
        origin,
        column,
        writers.map((writer) => writer.name),
      );
    if (key.length > LONGEST_NAME)
      throw new UsageError(`The name of a watermark may have ${LONGEST_NAME} characters. Give it a shorter one.`);
    const low =
      access.pool.file?.exists() === false
        ? undefined
        : await access.use('read', (lease) => stored(lease, key), flow.signal);
    const own = writers.filter((writer) => name === undefined || name.endsWith(`> ${writer.name}`));
    const tables = low === undefined ? [] : await Promise.all(own.map((writer) => writer.table));
    // If the tables that it stands for are gone, all must be read again.
    const window = tables.length > 0 && !tables.some(Boolean) ? {} : { low };
    const noted = await Promise.all(units.map((unit) => unit.notedInputs(flow.signal)));
    const before = noted.map((inputs) => inputs?.[inputFor(key)]).find(Boolean);
    return new Watermark(flow, column, access, key, low, before ? JSON.parse(before) : window, Boolean(before));
  }

  /** The rows past the watermark, up to the highest that there is now. The first run also reads those that have NULL. */
  async narrow(lease: Lease, all: Selection): Promise<Selection> {
    const { sql, type, sqlType, unordered } = await all.column(lease, this.column);
    if (unordered)
      throw new MillraceError(
        `${lease.name} does not keep values of ${sqlType} in order, so ${sql} cannot be a watermark.`,
      );
    const typed = (bind: (value: Value) => string, text: string) =>
      lease.dialect.cast(bind(type.kind === 'binary' ? Buffer.from(text.slice(2), 'hex') : text), sqlType);
    const { window } = this;
    const { low } = window;
    const later = low === undefined ? all : all.where((bind) => `${sql} > ${typed(bind, low)}`);
    if (!this.isRepeated) window.high = (await later.bounds(lease, sql)).high ?? undefined;
    for (const unit of unitsOf(this.flow).values()) unit.inputs[inputFor(this.name)] = JSON.stringify(window);
    const { high } = window;
    if (high === undefined) return all.where(() => (low === undefined ? `${sql} IS NULL` : '1 = 0'));
    return later.where((bind) => `${sql} <= ${typed(bind, high)}${low === undefined ? ` OR ${sql} IS NULL` : ''}`);
  }

  /** Has it moved when the run commits. Where the run writes nothing else to its store, that is after all the rest. */
  advance(): void {
    const units = unitsOf(this.flow);
    const isDry = (unit: Unit) => [...unit.writers.keys()].some((writer) => writer.dryRun);
    const hasMoved = this.isRepeated && this.low !== undefined && this.low !== this.window.low;
    if (this.window.high === undefined || hasMoved || [...units.values()].some(isDry)) return;
    const unit = units.get(unitKey(this.store));
    if (unit && units.size === 1) {
      unit.beforeCommit.push((lease) => this.write(lease));
      return;
    }
    const commit = () =>
      this.store.use('write', async (lease) => {
        await lease.begin();
        await this.write(lease);
        await lease.commit();
      });
    this.flow.stageOutput({ name: `The watermark ${quoted(this.name)}`, kind: 'stream', commit, rollBack() {} });
  }

  private async write(lease: Lease): Promise<void> {
    const { name, low } = this;
    const { high } = this.window;
    const table = await ownTable(lease, TABLE, { high_value: NAME_TYPE });
    const changed =
      low === undefined
        ? await lease.execute(
            `INSERT INTO ${table} (name, format_version, high_value) SELECT @name, ${FORMAT_VERSION}, @high WHERE NOT EXISTS (SELECT 1 FROM ${table} WHERE name = @same)`,
            { name, high, same: name },
          )
        : await lease.execute(`UPDATE ${table} SET high_value = @high WHERE name = @name AND high_value = @low`, {
            name,
            low,
            high,
          });
    if (changed === 0)
      throw new MillraceError(
        `another run has moved the watermark ${quoted(name)} meanwhile, and loaded the same rows`,
      );
  }
}
