import { setMaxListeners } from 'node:events';
import { Block, copyBytes, type Flow, interleave, SpillQueue } from 'millrace/kernel';
import type { Records } from '../../csv/index.js';
import type { Access } from '../database.js';
import type { Rowset, Statement } from '../dialect.js';
import type { Lease } from '../lease.js';

const MOST_CONNECTIONS = 16;

function start(lease: Lease, statement: Statement): Promise<Rowset> {
  return lease.use((session) => session.read(statement, true));
}

/** The rows of all the statements as they come. Each connection takes the next statement when it is free. */
export async function readAll(flow: Flow, access: Access, leader: Lease, statements: Statement[]): Promise<Rowset> {
  const { begin, share } = access.dialect.snapshot;
  const helpers = Math.min(statements.length, MOST_CONNECTIONS) - 1;
  const snapshot = helpers > 0 ? await share?.(leader) : undefined;
  const first = start(leader, statements.shift() as Statement);
  // A pool that is in use may have no connection to spare, and the leader then reads them all.
  const noneLeft = new AbortController();
  const waiting = AbortSignal.any([flow.signal, noneLeft.signal]);
  setMaxListeners(0, waiting);

  async function* rest(lease: Lease): AsyncGenerator<Records> {
    for (let next = statements.shift(); next; next = statements.shift()) yield* (await start(lease, next)).records;
    noneLeft.abort();
  }
  async function* lead() {
    yield* (await first).records;
    yield* rest(leader);
  }
  async function* help() {
    const lease = await access.lease('read', waiting).catch(() => undefined);
    if (!lease) return;
    flow.afterwards(() => lease.end(true));
    if (begin) await lease.begin(begin);
    if (snapshot) await lease.run(snapshot);
    yield* rest(lease);
    await lease.commit();
  }
  const records = helpers > 0 ? interleave([lead(), ...Array.from({ length: helpers }, help)]) : lead();
  return { columns: (await first).columns, records };
}

/** Reads all the records into a spill queue, and then gives them from there. */
export async function drained(flow: Flow, records: AsyncIterable<Records>): Promise<AsyncIterable<Records>> {
  const queue = new SpillQueue<number>();
  flow.afterwards(() => queue.close());
  for await (const { bytes, count, block } of records) {
    if (!flow.signal.aborted) await queue.push({ bytes, meta: count }, true);
    block.release();
  }
  flow.count('spilledBytes', queue.spilled);
  return (async function* () {
    for await (const { bytes, meta } of queue.drain()) {
      const block = Block.take(bytes.length);
      copyBytes(bytes, block.bytes);
      yield { bytes: block.bytes.subarray(0, bytes.length), count: meta, block };
    }
  })();
}
