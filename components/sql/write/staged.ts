// Loads rows into a temporary table, and from there into the real one by statements on whole sets.

import { type Fault, joinSlices, type Layout, MillraceError, Page, Schema, SpillQueue } from 'millrace/kernel';
import { batchesOf, type Load, recordsOf } from './append.js';
import { type Change, ORDINAL, planOf, Stage } from './modes.js';
import type { Settings } from './options.js';
import { applyOrRefuse, faultOf } from './refusals.js';

let stages = 0;

/** Fills the stage. Returns where each of its rows came from or, if they may be redirected, the rows themselves. */
async function fill(
  { flow, lease, columns, pages }: Load,
  stage: string,
): Promise<{ kept: SpillQueue<Layout>; rowCount: number }> {
  const kept = new SpillQueue<Layout>();
  flow.afterwards(() => kept.close());
  let rowCount = 0;
  for await (const batch of batchesOf(flow, pages)) {
    await lease.use((session) => session.load(stage, columns, recordsOf(batch)));
    for (const page of batch) {
      rowCount += page.rowCount;
      await kept.push(flow.errorsFail ? joinSlices(new Schema([]), [page.slice()]) : page, true);
    }
  }
  return { kept, rowCount };
}

/** Reports rows by their ordinals in the stage, which count from 1. */
async function report({ refusals }: Load, kept: SpillQueue<Layout>, faults: Map<number, Fault>): Promise<void> {
  const ordinals = [...faults.keys()].sort((a, b) => b - a);
  let before = 0;
  for await (const parcel of ordinals.length > 0 ? kept.replay() : []) {
    const page = new Page(parcel);
    for (; ordinals.length > 0 && (ordinals.at(-1) as number) <= before + page.rowCount; ordinals.pop()) {
      const ordinal = ordinals.at(-1) as number;
      await refusals.add(page, ordinal - before - 1, faults.get(ordinal) as Fault);
    }
    before += page.rowCount;
  }
}

/** Takes out each row whose key an earlier one has. The server compares the keys, as it is its collation that counts. */
async function removeDuplicates({ lease, flow }: Load, stage: Stage): Promise<Map<number, Fault>> {
  const keys = stage.keys.map((key) => stage.value(key)).join(', ');
  const numbered = `SELECT millrace_row.${ORDINAL}, ROW_NUMBER() OVER (PARTITION BY ${keys} ORDER BY millrace_row.${ORDINAL}) AS turn FROM ${stage.name} millrace_row`;
  const repeats = `FROM (${numbered}) numbered WHERE turn > 1`;
  const rows = await lease.query(`SELECT ${flow.errorsFail ? `MIN(${ORDINAL})` : ORDINAL} AS ordinal ${repeats}`);
  const column = stage.keys.map(({ name }) => name).join(', ');
  const fault = {
    column,
    problem: 'a duplicate key, which an earlier row of the input has too',
    remedy: 'Remove one of the two rows, or add a column to the key.',
  };
  const faults = new Map(rows.filter(({ ordinal }) => ordinal !== null).map(({ ordinal }) => [Number(ordinal), fault]));
  if (faults.size > 0 && !flow.errorsFail)
    await lease.run(`DELETE FROM ${stage.name} WHERE ${ORDINAL} IN (SELECT ${ORDINAL} ${repeats})`);
  return faults;
}

export async function loadThroughStage(load: Load, settings: Settings, selfReferring: boolean): Promise<void> {
  const { flow, lease, table, columns } = load;
  const { dialect } = lease;
  const id = `millrace_stage_${++stages}`;
  const stage = new Stage(dialect, dialect.sql.temporaryName(id), table, columns, settings.key);
  const plan = planOf(stage, settings);
  const definitions = columns.map(({ name, stagedAs }) => `${dialect.quote(name)} ${stagedAs}`);
  await lease.run(
    `${dialect.sql.createTemporary} ${stage.name} (${[...definitions, `${ORDINAL} ${dialect.sql.ordinal}`].join(', ')})`,
  );
  const { kept, rowCount } = await fill(load, stage.name);
  const keys = stage.keys.map(({ name }) => dialect.quote(name));
  const lock = settings.keyed ? dialect.sql.lock?.(table.sql) : undefined;
  for (const sql of [...dialect.sql.prepareStage(stage.name, `${id}_key`, keys), ...(lock ? [lock] : [])])
    await lease.run(sql);

  const run = async (changes: readonly Change[]) => {
    const counts = [];
    for (const { statement } of changes) counts.push(await lease.run(statement));
    for (const [index, { counted }] of changes.entries()) flow.count(counted, counts[index]);
  };
  if (settings.deleteMissing && (flow.run?.rejected ?? 0) > 0)
    throw new MillraceError(
      `Rows were rejected, so deleteMissing (--delete-missing) would take them for missing from ${table.sql}. Correct them first.`,
    );
  if (settings.keyed) await report(load, kept, await removeDuplicates(load, stage));
  await plan.check?.(lease);
  await run(plan.first);

  const apply = (from: number, to: number) =>
    run(
      plan.forRows(
        to - from === rowCount ? '1 = 1' : `millrace_row.${ORDINAL} >= ${from} AND millrace_row.${ORDINAL} < ${to}`,
      ),
    );
  const refused = new Map<number, Fault>();
  await applyOrRefuse(lease, 1, rowCount + 1, apply, async (ordinal, error) => {
    refused.set(ordinal, faultOf(error));
    if (flow.errorsFail && !selfReferring) await report(load, kept, refused);
  });
  // Once the rows are in parts, one may have been refused only because the row that it refers to came later.
  for (let before = Number.POSITIVE_INFINITY; selfReferring && refused.size < before;) {
    before = refused.size;
    for (const ordinal of [...refused.keys()].reverse())
      if (!(await lease.attempt(() => apply(ordinal, ordinal + 1)))) refused.delete(ordinal);
  }
  await report(load, kept, refused);
  await lease.run(`DROP TABLE ${stage.name}`);
}
