// Foreign streams that are shared between chains, composed, or left early.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { compose, PassThrough } from 'node:stream';
import { csvFormatter, csvParser, csvSource, discard, filter, limit, runFlow, sort } from 'millrace';
import { test } from 'uvu';
import { chunked, csv, lines, sink, textOf, withSettings } from '../../support.js';

const readRowByRow = () => csv(lines('n', 100, String), { bufferRows: 1 });

test('a request, a generator or a web stream that starts two chains gives each every row', async () => {
  const text = lines('n', 3000, String);
  function* generateLines() {
    yield* text.split(/^/m);
  }
  const copyTwice = async (source) => {
    const ends = [sink(), sink()];
    await runFlow(ends.map((end) => [source, csvParser(), csvFormatter(), end]));
    return ends.map((end) => end.text());
  };
  for (const source of [generateLines(), new Blob([text]).stream()])
    assert.deepEqual(await copyTwice(source), [text, text]);
  const server = createServer(async (request, response) => response.end(JSON.stringify(await copyTwice(request))));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const response = await fetch(`http://127.0.0.1:${server.address().port}/`, { method: 'POST', body: text });
  assert.deepEqual(await response.json().finally(() => server.close().closeAllConnections()), [text, text]);
});

test('streams that cannot be shared are refused', async () => {
  const [source, shared] = [chunked('a\n1\n'), new PassThrough()];
  const chains = [0, 1].map(() => [source, shared, csvParser(), discard()]);
  await assert.rejects(runFlow(chains), /Two chains lead into one PassThrough/);
  const upload = new PassThrough();
  await assert.rejects(runFlow([0, 1].map(() => [csvSource(upload), discard()])), /Two sources read one stream/);
  const locked = new Blob(['a\n1\n']).stream();
  locked.getReader();
  await assert.rejects(runFlow([[locked, csvParser(), discard()]]), /locked/);
});

test('a run rejects with what a function threw, and explains one that stops early', async () => {
  const runUntil = (leaveLoop) => {
    async function* passBuffers(buffers) {
      for await (const buffer of buffers) {
        if (buffer.rowCount > 0) return leaveLoop();
        yield buffer;
      }
    }
    return runFlow([[readRowByRow(), passBuffers, discard()]]);
  };
  await assert.rejects(
    runUntil(() => assert.fail('injected')),
    { message: 'injected' },
  );
  await assert.rejects(
    runUntil(() => {}),
    /stopped before the end of its input/,
  );
});

test('a limit in or after a composed stream lets it finish', async () => {
  const createChains = () => [
    [compose(filter('n > 0'), limit(2))],
    [compose(limit(2), new PassThrough({ objectMode: true }))],
    [compose(filter('n > 0'), sort('n')), limit(2)],
  ];
  await withSettings({ bufferRows: 1 }, async () => {
    for (const chain of createChains()) assert.equal(await textOf(readRowByRow(), ...chain), 'n\n1\n2\n');
    for (const chain of createChains()) await runFlow([[readRowByRow(), ...chain, discard()]]);
  });
});

test.run();
