import assert from 'node:assert/strict';
import { pipeline } from 'node:stream/promises';
import { csvFormatter, holdUntilSuccess, runFlow, validate } from 'millrace';
import { test } from 'uvu';
import { csv, sink } from '../../support.js';

test('output is held until every chain has succeeded, and in a plain pipeline too', async () => {
  const [untouched, written] = [sink(), sink()];
  const chains = [
    [csv('a\n1\n'), csvFormatter(), holdUntilSuccess(untouched)],
    [csv('a\n1\n'), validate({ no: 'FALSE' }), sink()],
  ];
  await assert.rejects(runFlow(chains), { line: 2 });
  assert.deepEqual([untouched.text(), untouched.writable], ['', true]);
  await pipeline(csv('a\n1\n'), csvFormatter(), holdUntilSuccess(written));
  assert.deepEqual([written.text(), written.writableFinished], ['a\n1\n', true]);
});

test.run();
