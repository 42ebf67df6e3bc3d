// A timeout that fires while a commit is under way must not make a retry load the rows again.

import assert from 'node:assert/strict';
import { DatabaseSync } from 'node:sqlite';
import { connect, definePackage, runFlow, sqlDestination } from 'millrace';
import { test } from 'uvu';
import { csv, folder } from '../support.js';

/** Runs `load` as a task whose COMMIT waits for a reader's lock until the task has timed out. */
async function loadPastTimeout(load, timeout = 1000) {
  const path = folder()('a.db');
  const reader = new DatabaseSync(path);
  reader.exec('CREATE TABLE t (id INTEGER); BEGIN; SELECT * FROM t');
  let attemptCount = 0;
  const loadAndUnlock = (database, { signal }) => {
    if (++attemptCount === 1) signal.addEventListener('abort', () => reader.exec('ROLLBACK'));
    return load(database);
  };
  const error = await definePackage({}, ({ task }) =>
    task('load', { timeout, retries: 1, backoff: 0 }, (context) => loadAndUnlock(connect(path), context)),
  )
    .run()
    .then(
      () => undefined,
      (thrown) => thrown,
    );
  const { rowCount } = reader.prepare('SELECT count(*) AS rowCount FROM t').get();
  reader.close();
  // On a slow machine the timeout may fire before the commit, which is then rolled back and retried.
  if (attemptCount > 1 && rowCount <= 3 && timeout < 30_000) return loadPastTimeout(load, 2 * timeout);
  return { error, rowCount, attemptCount };
}

const loadRows = (database) => runFlow([[csv('id\n1\n2\n3\n'), sqlDestination(database, { table: 't' })]]);

test('a task whose flow commits after its timeout succeeds', async () => {
  assert.deepEqual(await loadPastTimeout(loadRows), { error: undefined, rowCount: 3, attemptCount: 1 });
});

test('a task that times out after a late commit says so, and is not retried', async () => {
  const { error, ...counts } = await loadPastTimeout(async (database) => void (await database.transaction(loadRows)));
  assert.match(error.message, /ran past its timeout.*commit that was under way succeeded/);
  assert.deepEqual(counts, { rowCount: 3, attemptCount: 1 });
});

test.run();
