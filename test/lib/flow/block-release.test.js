import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import {
  aggregate,
  csvDestination,
  csvSource,
  derivedColumn,
  discard,
  fixedWidthSource,
  jsonSource,
  limit,
  lookup,
  multicast,
  runFlow,
  sort,
} from 'millrace';
import { Block, destination, releaseMemory, reserveMemory, settings } from 'millrace/kernel';
import { test } from 'uvu';
import { chunked, csv, folder, lines, projectPath, textOf, until, withSettings } from '../../support.js';

const ROW_COUNT = 20_000;
const SETTINGS = { threads: 2, bufferRows: 1000 };
const types = { id: 'int32' };
const createText = (formatRow, badRow) =>
  Array.from({ length: ROW_COUNT }, (_, row) => `${formatRow(row === badRow ? 'bad' : row)}\n`).join('');

const SOURCES = {
  csv: (badRow) => csv(`id,k\n${createText((id) => `${id},1`, badRow)}`, { types }),
  'several CSV files': (badRow) =>
    csvSource(folder({ 'a.csv': 'id,k\n1,1\n', 'b.csv': `id,k\n${createText((id) => `${id},1`, badRow)}` })('*.csv'), {
      types,
    }),
  json: (badRow) => jsonSource(chunked(createText((id) => `{"id":"${id}","k":1}`, badRow)), { types }),
  'fixed width': (badRow) =>
    fixedWidthSource(chunked(createText((id) => `${String(id).padEnd(8)}1`, badRow)), {
      widths: { id: 8, k: 1 },
      types,
    }),
};

const TRANSFORMS = {
  derivedColumn: () => derivedColumn({ next: 'id + 1' }),
  sort: () => sort('id:desc'),
  aggregate: () => aggregate({ groupBy: ['id'] }),
  lookup: () => lookup(csv('k,label\n1,one\n'), { on: 'k' }),
};

/** Runs `work`, and waits until every block that it took has been released and the whole budget is free. */
async function assertReleasesMemory(label, work) {
  const { take } = Block;
  const blocks = [];
  Block.take = (length) => blocks[blocks.push(take(length)) - 1];
  try {
    await withSettings(SETTINGS, work);
    const countHeldBlocks = () => blocks.filter(({ holders }) => holders !== 0).length;
    await until(() => countHeldBlocks() === 0).catch(() => assert.fail(`${label}: ${countHeldBlocks()} blocks held`));
  } finally {
    Block.take = take;
  }
  assert.ok(blocks.length > 0, label);
  assert.ok(reserveMemory(settings.memory), `${label}: part of the budget is still reserved`);
  releaseMemory(settings.memory);
}

/** A destination that calls `onRows` for each buffer that has rows. */
const watchRows = (onRows) =>
  destination({ kind: 'watch' }, async (flow) => {
    for await (const buffer of flow.buffers()) if (buffer.rowCount > 0) onRows();
  });

test('failed, cancelled and limited flows release every block and reservation', async () => {
  for (const [sourceName, createSource] of Object.entries(SOURCES)) {
    for (const [transformName, createTransform] of Object.entries(TRANSFORMS)) {
      const label = `${sourceName}, ${transformName}`;
      const createChain = (badRow) => [createSource(badRow), createTransform()];
      await assertReleasesMemory(`${label}, failed run`, () =>
        assert.rejects(runFlow([[...createChain(9000), csvDestination(folder()('out.csv'))]]), { value: 'bad' }),
      );
      await assertReleasesMemory(`${label}, failed pipeline`, () =>
        assert.rejects(pipeline(...createChain(9000), discard()), { value: 'bad' }),
      );
      await assertReleasesMemory(`${label}, limit`, () => runFlow([[...createChain(), limit(1500), discard()]]));
      await assertReleasesMemory(`${label}, cancelled`, () => {
        const controller = new AbortController();
        const chain = [...createChain(), watchRows(() => controller.abort())];
        return assert.rejects(runFlow([chain], { signal: controller.signal }), { name: 'AbortError' });
      });
    }
  }
});

test('tickets that wait behind a stalled branch are released', () =>
  assertReleasesMemory('multicast', () => {
    const controller = new AbortController();
    const fork = multicast(['stalled', 'other']);
    const stalled = new Writable({ objectMode: true, highWaterMark: 1, write() {} });
    const chains = [
      [SOURCES.csv(), fork],
      [fork.output('stalled'), TRANSFORMS.derivedColumn(), TRANSFORMS.derivedColumn(), stalled],
      [fork.output('other'), watchRows(() => controller.abort())],
    ];
    return assert.rejects(runFlow(chains, { signal: controller.signal }), { name: 'AbortError' });
  }));

test('a delivery that a failed component still refers to is not reused', async () => {
  const run = (_, { deliver }) => deliver({ bytes: Buffer.alloc(100, 'marker'), meta: undefined });
  let keptBytes;
  const failing = destination({ kind: 'failing' }, async (flow) => {
    for await (const { bytes } of flow.deliveries({ name: 'marker', prepare: () => ({ run }) })) {
      keptBytes = bytes;
      throw new Error('planted');
    }
  });
  await assert.rejects(pipeline(csv('id\n1\n'), failing), /planted/);
  for (const rowCount of [0, 1, 100, 5000]) await textOf(csv(lines('id', rowCount, String)));
  assert.deepEqual(keptBytes, Buffer.alloc(100, 'marker'));
});

test('flows that run beside failing and cancelled ones give exact bytes', () =>
  withSettings(SETTINGS, async () => {
    let isRunning = true;
    const failRepeatedly = async (createSource) => {
      for (let turn = 0; isRunning; turn++) {
        const signal = AbortSignal.timeout(turn % 2 === 0 ? 60_000 : turn % 20);
        const chain = [createSource((turn * 7919) % ROW_COUNT), TRANSFORMS.derivedColumn(), discard()];
        await assert.rejects(runFlow([chain], { signal }));
      }
    };
    const failing = Promise.all(Object.values(SOURCES).map(failRepeatedly));
    try {
      for (let turn = 0; turn < 20; turn++) {
        const input = lines('id,tag', ROW_COUNT, (id) => `${id},turn${turn}`);
        const expected = lines('id,tag,next', ROW_COUNT, (id) => `${id},turn${turn},${id + 1}`);
        const actual = await textOf(csvSource(chunked(input, [50_000]), { types }), TRANSFORMS.derivedColumn());
        assert.ok(actual === expected, `The output of turn ${turn} differs.`);
      }
    } finally {
      isRunning = false;
      await failing;
    }
  }));

test('shared memory that is dropped without a release is collected', () => {
  const program = `
    import { allocateSharedMemory } from 'millrace/kernel';
    import { setImmediate } from 'node:timers/promises';
    // Linux's maxRSS starts at that of the parent process.
    let peakBytes = 0;
    for (let count = 0; count < 200; count++) {
      const memory = new Uint8Array(allocateSharedMemory(8 << 20)).fill(1);
      await setImmediate(memory);
      peakBytes = Math.max(peakBytes, process.memoryUsage.rss());
    }
    console.log(Math.round(peakBytes / 2 ** 20));`;
  const options = { cwd: projectPath(''), encoding: 'utf8' };
  const { stdout, stderr } = spawnSync(process.execPath, ['--input-type=module', '-e', program], options);
  assert.ok(Number(stdout) > 0 && Number(stdout) < 600, `${stdout} MB for 1,600 MB allocated. ${stderr}`);
});

test.run();
