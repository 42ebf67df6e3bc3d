// Random graphs with foreign streams, delays and faults, in shuffled chain order, against a model.

import assert from 'node:assert/strict';
import { readdirSync, rmSync } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import * as fc from 'fast-check';
import { discard, runFlow } from 'millrace';
import { test } from 'uvu';
import { csv, folder, lines, until, withSettings } from '../../support.js';
import { FAULTS, FORK_KINDS, JOIN_KINDS, RandomGraph, STEP_KINDS } from './graph-model.js';

const operationKind = fc.oneof(
  { arbitrary: fc.constantFrom(...STEP_KINDS), weight: 2 },
  { arbitrary: fc.constantFrom(...FORK_KINDS), weight: 3 },
  { arbitrary: fc.constantFrom(...JOIN_KINDS), weight: 4 },
);

const generateScenarios = (isBare) =>
  fc.noBias(
    fc.record({
      isBare: fc.constant(isBare),
      seed: fc.nat(),
      operations: fc.array(fc.record({ kind: operationKind, k: fc.nat(6) }), { maxLength: 8, size: 'max' }),
      fault: fc.oneof(
        { arbitrary: fc.constant(undefined), weight: 2 },
        fc.record({ kind: fc.constantFrom(...Object.keys(FAULTS)), position: fc.nat(8), rowIndex: fc.nat(12) }),
      ),
      bufferRows: fc.constantFrom(1, 1, 7, 1000),
      memory: fc.constantFrom(0, 1 << 24, 1 << 24),
    }),
  );

function countHandles() {
  const descriptors = process.platform === 'linux' ? readdirSync('/proc/self/fd').length : 0;
  return { descriptors, resources: process.getActiveResourcesInfo().length };
}

/** Calls `runGraph` on random graphs, and checks that each leaves no worker, descriptor or timer behind. */
async function checkRandomGraphs(isBare, runGraph) {
  // The shared pool outlives runs, so it is started before the handles are counted.
  await withSettings({ bufferRows: 1 }, () => runFlow([[csv(lines('n', 50, String)), discard()]]));
  const workers = new Set();
  const trackWorker = (worker) => workers.add(worker.once('exit', () => workers.delete(worker)));
  process.on('worker', trackWorker);
  const outcomes = { succeeded: 0, failed: 0 };

  const property = fc.asyncProperty(generateScenarios(isBare), async (scenario) => {
    const [path, before] = [folder(), countHandles()];
    const graph = new RandomGraph(scenario, path);
    const { bufferRows, memory } = scenario;
    await withSettings({ bufferRows, memory }, () => runGraph(graph, path));
    outcomes[graph.expectedError ? 'failed' : 'succeeded']++;
    // A bare pipeline may reject before the components of its other branches have stopped.
    if (isBare) await until(() => workers.size === 0);
    assert.equal(workers.size, 0);
    await until(() => {
      const { descriptors, resources } = countHandles();
      return descriptors <= before.descriptors && resources <= before.resources + 1;
    });
    rmSync(path(), { recursive: true });
  });
  await fc
    .assert(property, { plugins: [fc.timeout(60_000)], endOnFailure: true })
    .finally(() => process.off('worker', trackWorker));
  assert.ok(outcomes.succeeded > 10 && outcomes.failed > 5, JSON.stringify(outcomes));
}

test('a run equals the model, or fails once with the real error and leaves nothing behind', () =>
  checkRandomGraphs(false, async ({ chains, outputs, expectedError, controller }, path) => {
    const running = runFlow(chains, { signal: controller.signal });
    if (expectedError) {
      await assert.rejects(running, expectedError);
      assert.deepEqual(
        readdirSync(path()).filter((name) => !name.startsWith('source-')),
        [],
      );
      return;
    }
    await running;
    for (const { read, expected } of outputs) assert.equal(read(), expected);
  }));

test('bare pipelines all settle, and each that succeeds equals the model', () =>
  checkRandomGraphs(true, async ({ chains, outputs, expectedError, controller: { signal } }) => {
    const results = await Promise.allSettled(chains.map((chain) => pipeline(chain, { signal })));
    const errors = results.filter(({ status }) => status === 'rejected').map(({ reason }) => reason);
    if (expectedError) assert.notEqual(errors.length, 0);
    else assert.deepEqual(errors, []);
    for (const { read, expected, chain } of outputs)
      if (results[chains.indexOf(chain)].status === 'fulfilled') assert.equal(read(), expected);
  }));

test.run();
