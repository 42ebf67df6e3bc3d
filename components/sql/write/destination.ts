import { setTimeout } from 'node:timers/promises';
import { type DestinationComponent, destination, type Flow, noteClearing, type Schema } from 'millrace/kernel';
import { type Access, accessTo, type Database } from '../database.js';
import type { Table } from '../dialect.js';
import type { Lease } from '../lease.js';
import { shownName } from '../names.js';
import { type Unit, unitOf } from '../unit.js';
import { appendDirectly } from './append.js';
import { definitions, fieldsToCreate, mapColumns } from './columns.js';
import { type EncodeOptions, encodeRows } from './encode.js';
import { appendOrExplain } from './explain.js';
import { type Held, holdRows } from './hold.js';
import { OPTION_NAMES, type Settings, type SqlDestinationOptions, settingsOf } from './options.js';
import { Refusals } from './refusals.js';
import { loadThroughStage } from './staged.js';

const POOL_MILLISECONDS = 1000;

async function write(
  flow: Flow,
  unit: Unit,
  lease: Lease,
  schema: Schema,
  settings: Settings,
  held: Held | undefined,
): Promise<void> {
  const { dialect } = lease;
  // Another destination, or another flow, may have made it meanwhile.
  const before = await lease.describeOrClaim(settings.table);
  const statements = definitions(dialect, before, schema, settings, held?.findings);
  for (const statement of statements) await lease.run(statement);
  if (schema.fields.length === 0 && !settings.deleteMissing) {
    // An input with no columns may still end in an error, which must stop the commit.
    for await (const _ of flow.buffers());
    return;
  }
  const table = (statements.length > 0 ? await lease.describe(settings.table) : before) as Table;
  const mapped = mapColumns(table, schema, settings);

  const identity = mapped.find(({ column }) => column.identity)?.column;
  // Rows of a table that refers to itself must go in one statement, as a row may come before the one that it refers to.
  const selfReferring = table.dependants.some(({ sql }) => sql === table.sql);
  const columns = mapped.map(({ column }) => column);
  // A load that has failed can be tried again in a new transaction, but not carried on, nor repeated with the work of others.
  const couldNotGoOn = dialect.failedLoadIsFatal && (!flow.errorsFail || lease.nested || unit.writers.size > 1);
  const staged = Boolean(
    settings.keyed ||
      selfReferring ||
      couldNotGoOn ||
      columns.some(({ direct }) => !direct) ||
      dialect.mustStage?.(table, columns),
  );
  const encoding: EncodeOptions = { dialect: dialect.name, mapped, staged, keepsRows: !flow.errorsFail };
  const pages = held ? flow.deliveriesOf(encodeRows, encoding, held.buffers()) : flow.deliveries(encodeRows, encoding);
  const refusals = new Refusals(flow, schema, 1);
  const load = { flow, lease, table, columns, pages, refusals };
  const direct = () =>
    dialect.failedLoadIsFatal ? appendOrExplain(load, unit.access, settings, statements) : appendDirectly(load);
  await refusals.during(staged ? loadThroughStage(load, settings, selfReferring) : direct());
  if (identity) await dialect.afterIdentity?.(lease, table, identity);
}

function loadTable(flow: Flow, access: Access, settings: Settings): Promise<void> {
  const { dialect, pool } = access;
  const { dryRun, mode, deleteMissing } = settings;
  const unit = unitOf(flow, access);
  const table =
    pool.file?.exists() === false
      ? Promise.resolve(undefined)
      : access.use('read', (lease) => lease.describe(settings.table), flow.signal);
  table.catch(() => {});
  const replaces = mode === 'replace';
  if (replaces) noteClearing();
  const writer = {
    name: shownName(settings.table),
    table,
    replaces,
    needsAllRows: replaces || deleteMissing,
    insertsByBuffer: !settings.keyed,
    dryRun: dryRun !== undefined,
  };

  return unit.enlist(flow, writer, async () => {
    const { schema } = await flow.peek();
    // A source may have a small pool's last connection until its rows are taken. They are then held as for a new table.
    const known = await (unit.isContended && !dryRun
      ? Promise.race([table, setTimeout(POOL_MILLISECONDS, undefined, { ref: false })])
      : table);
    const created = fieldsToCreate(known, schema, settings);
    if (known && created.length === 0 && schema.fields.length > 0) mapColumns(known, schema, settings);
    const mustHold = dryRun || created.length > 0 || unit.isContended;
    const held = mustHold ? await holdRows(flow, schema, created, dialect.timeScale, !dryRun) : undefined;
    if (dryRun)
      for (const statement of definitions(dialect, known, schema, settings, held?.findings)) dryRun(`${statement};`);
    else await unit.inTurn(flow, writer, schema, (lease) => write(flow, unit, lease, schema, settings, held));
  });
}

/**
 * Loads rows into a table in bulk, all or nothing. Columns are matched by name, and a missing table is created.
 *
 * @example sqlDestination(db, { table: 'customers', mode: 'merge', key: ['customer_id'] })
 */
export function sqlDestination(database: Database, options: SqlDestinationOptions): DestinationComponent {
  const access = accessTo(database, 'sqlDestination');
  const settings = settingsOf(options);
  return destination({ kind: 'sqlDestination', options, optionNames: OPTION_NAMES }, (flow) =>
    loadTable(flow, access, settings),
  );
}
