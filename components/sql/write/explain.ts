import { BadRowError, type Layout, SpillQueue } from 'millrace/kernel';
import type { Access } from '../database.js';
import { DatabaseError } from '../dialect.js';
import { empty } from '../unit.js';
import { batchesOf, type Load, recordsOf } from './append.js';
import type { Settings } from './options.js';
import { loadThroughStage } from './staged.js';

/**
 * Loads rows straight into a table where a failed load ends the session. The rows are kept meanwhile. If the server
 * refuses some, they go through a staging table on another session, after the statements `ddl`, only to find the first.
 */
export async function appendOrExplain(
  load: Load,
  access: Access,
  settings: Settings,
  ddl: readonly string[],
): Promise<void> {
  const { flow, lease, table, columns } = load;
  const sent = new SpillQueue<Layout>();
  flow.afterwards(() => sent.close());
  try {
    for await (const batch of batchesOf(load.flow, load.pages)) {
      for (const page of batch) await sent.push(page, true);
      await lease.use((session) => session.load(table.sql, columns, recordsOf(batch)));
      for (const page of batch) flow.count('inserted', page.rowCount);
    }
  } catch (error) {
    // A server's own errors have numbers.
    if (!(error instanceof DatabaseError && typeof error.code === 'number')) throw error;
    await lease.end(true);
    const again = access.use(
      'write',
      async (other) => {
        await other.begin();
        for (const statement of ddl) await other.run(statement);
        if (settings.mode === 'replace') await empty(other, table);
        await loadThroughStage({ ...load, lease: other, pages: sent.drain() }, settings, false);
      },
      flow.signal,
    );
    throw await again.then(
      () => error,
      (found) => (found instanceof BadRowError ? found : error),
    );
  }
}
