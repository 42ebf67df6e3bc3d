import {
  checkOptions,
  currentControls,
  type ForEachFunction,
  type LoopOptions,
  messageOf,
  type PackageRunOptions,
  type RunRecord,
  runFlow,
  schema,
  type TaskContext,
  type TaskFunction,
  UsageError,
  wholeNumber,
} from 'millrace/kernel';
import {
  type Database,
  databaseConnector,
  linkedTables,
  shownName,
  sqlDestination,
  sqlSource,
  tableName,
  watermarkName,
} from '../sql/index.js';
import { fromRows } from '../transforms/index.js';
import { findMetadata, readGroup, type TablePlan } from './group-metadata.js';
import { definePackage } from './package.js';

/** Options of `copyGroup`. Inside a package, that run's checkpoint, events and signal apply. */
export interface CopyGroupOptions
  extends Pick<LoopOptions<unknown>, 'parallel' | 'stopOnFailure' | 'retries' | 'backoff' | 'timeout'>,
    Pick<PackageRunOptions, 'checkpoint' | 'maxConcurrent' | 'signal' | 'onEvent' | 'taps' | 'queue'> {
  from: Database | string;
  to: Database | string;
  /** The database with the tables `etl_…`. By default, whichever of the two has them. */
  metadata?: Database | string;
  /** A table of the destination, to which each table's log is appended. It is created if need be. */
  logTable?: string;
}

/** One try at copying one table. The times are in UTC. */
export interface TableLog {
  group_nm: string;
  table_nm: string;
  destination_nm: string;
  started_at: string;
  ended_at: string;
  /** The rows that were copied, which is none unless it succeeded. */
  row_count: number;
  outcome: 'succeeded' | 'failed' | 'cancelled';
  error: string | null;
}

const LOG_SCHEMA = schema({
  group_nm: 'string',
  table_nm: 'string',
  destination_nm: 'string',
  started_at: 'timestamp(3)',
  ended_at: 'timestamp(3)',
  row_count: 'int64',
  outcome: 'string',
  error: 'string?',
});
const LOOP_OPTIONS = ['parallel', 'stopOnFailure', 'retries', 'backoff', 'timeout'];
const RUN_OPTIONS = ['checkpoint', 'maxConcurrent', 'signal', 'onEvent', 'taps', 'queue'] as const;

type Databases = Record<'from' | 'to', Database> & { metadata?: Database };
type Controls = { task: TaskFunction; forEach: ForEachFunction };

const now = () => new Date().toISOString().replace('T', ' ').slice(0, -1);
const labelOf = ({ source, destination }: TablePlan) =>
  source === destination ? source : `${source} to ${destination}`;

function chainFor({ from, to }: Databases, plan: TablePlan) {
  const { mode, key, watermark: column } = plan;
  const [source, destination] = [plan.source, plan.destination].map((name) => shownName(tableName(name)));
  if (databaseConnector.describe(from).place === databaseConnector.describe(to).place && source === destination)
    throw new UsageError(`${source} would be copied onto itself. Give it a destination_nm, or another database.`);
  // Named as if it were copied alone, so that a new foreign key does not lose it.
  const watermark = column
    ? { column, name: watermarkName(`${from.name}#${source}`, column, [destination]) }
    : undefined;
  if (watermark && mode === 'replace')
    throw new UsageError(`${source} has a watermark, so the mode replace would lose rows. Use append or merge.`);
  return [
    sqlSource(from, { name: `read ${labelOf(plan)}`, table: plan.source, watermark }),
    sqlDestination(to, { name: `write ${labelOf(plan)}`, table: plan.destination, mode, key }),
  ];
}

const copyTogether = (db: Databases, tables: TablePlan[]) => runFlow(tables.map((plan) => chainFor(db, plan)));

/** What a worker runs for some tables of a group. */
export const copyTablesJob = () =>
  definePackage({ name: 'copy-tables', params: { tables: 'string' }, connections: ['from', 'to'] }, ({ db, params }) =>
    copyTogether(db, JSON.parse(params.tables)),
  );

async function copyTables(
  group: string,
  db: Databases,
  options: CopyGroupOptions,
  controls: Controls & { name: string },
  log: TableLog[],
) {
  const { parallel = true, stopOnFailure = false, retries, backoff, timeout, logTable } = options;
  const { name } = controls;
  const plans = await readGroup(db.metadata ?? (await findMetadata(db.from, db.to)), group);

  async function copy(tables: TablePlan[], { signal }: TaskContext): Promise<RunRecord> {
    const started_at = now();
    const note = (outcome: TableLog['outcome'], run?: RunRecord, error: string | null = null) => {
      for (const plan of tables) {
        const row_count = run?.components.find(({ name }) => name === `write ${labelOf(plan)}`)?.inputs.input ?? 0;
        const names = { group_nm: group, table_nm: plan.source, destination_nm: plan.destination };
        log.push({ ...names, started_at, ended_at: now(), row_count, outcome, error });
      }
    };
    try {
      const job = { params: { tables: JSON.stringify(tables) }, connections: { from: db.from, to: db.to } };
      const run = await (currentControls()?.send?.<RunRecord>({ package: { builtIn: 'copy-tables' }, ...job }) ??
        copyTogether(db, tables));
      note('succeeded', run);
      return run;
    } catch (error) {
      note(signal.aborted ? 'cancelled' : 'failed', undefined, messageOf(error));
      throw error;
    }
  }

  // Tables that foreign keys link can be emptied and filled only together, in one transaction.
  const sets = await linkedTables(db.to, plans, (plan) => plan.destination);
  const key = (tables: TablePlan[]) => tables.map(labelOf).join(' + ');
  try {
    await controls.forEach(name, sets, { key, parallel, stopOnFailure, retries, backoff, timeout }, copy);
  } finally {
    if (logTable !== undefined && log.length > 0)
      await controls.task(`log ${name}`, { cancellable: false, checkpoint: false }, () =>
        runFlow([[log, fromRows(LOG_SCHEMA), sqlDestination(db.to, { table: logTable })]]),
      );
  }
}

/**
 * Copies the tables of a named group from one database to another, in a parallel loop, and gives the log of each.
 * If a table fails the others go on, and the error has the log as `tables`.
 *
 * @example await copyGroup('HR', { from: connect(process.env.HR), to: connect('warehouse.db'), checkpoint: 'hr.checkpoint' })
 */
export async function copyGroup(group: string, options: CopyGroupOptions): Promise<TableLog[]> {
  if (typeof group !== 'string' || !options?.from || !options.to)
    throw new UsageError("copyGroup takes the name of a group and two databases: copyGroup('HR', { from, to }).");
  checkOptions('copyGroup', options, ['from', 'to', 'metadata', 'logTable', ...LOOP_OPTIONS, ...RUN_OPTIONS]);
  const { from, to, metadata, checkpoint, maxConcurrent, signal, onEvent, taps, queue, logTable } = options;
  if (logTable !== undefined) tableName(logTable);
  if (typeof options.parallel === 'number') wholeNumber('parallel', options.parallel, 1);
  const connections = { from, to, ...(metadata && { metadata }) };
  const log: TableLog[] = [];
  const outer = currentControls();
  const stray = outer && RUN_OPTIONS.find((name) => options[name] !== undefined);
  if (stray) throw new UsageError(`Inside a package, ${stray} is an option of the run and not of copyGroup.`);

  const own = definePackage(
    { name: 'copy-group', params: { group: 'string' }, connections: Object.keys(connections) },
    ({ db, ...controls }) => copyTables(group, db as Databases, options, { ...controls, name: group }, log),
  );
  try {
    if (outer) {
      const db = Object.fromEntries(
        Object.entries(connections).map(([name, target]) => [name, databaseConnector.open(target)]),
      ) as Databases;
      await copyTables(group, db, options, { ...outer, name: `${group} from ${db.from.name} to ${db.to.name}` }, log);
    } else await own.run({ params: { group }, connections, checkpoint, maxConcurrent, signal, onEvent, taps, queue });
    return log;
  } catch (error) {
    if (error instanceof Error) Reflect.defineProperty(error, 'tables', { value: log, configurable: true });
    throw error;
  }
}
