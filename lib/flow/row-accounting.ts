// The check that no row is lost on an edge. A row is counted when it is produced, pushed, received and processed, and
// the counts are compared before a component sees the end of an input, ends an output or commits. A consumer that
// leaves its loop before the end of its input is exempt.

import { MillraceError, quoted } from '../errors.js';

interface CountedPort {
  readonly stage: { readonly name: string; interrupt(reason: unknown): void };
  readonly name: string;
  readonly rows: number;
}

interface CountedOutlet extends CountedPort {
  readonly pushedRows: number;
  readonly consumers: ReadonlySet<object>;
  readonly connected: boolean;
  readonly stopped: boolean;
  readonly ended: boolean;
}

interface CountedInlet extends CountedPort {
  readonly receivedRows: number;
  readonly upstream: CountedOutlet | undefined;
}

const WIRING_REMEDY = 'Pipe every stream before rows flow, and do not read, write or end a piped stream yourself.';

function describePort({ stage, name }: CountedPort, side: 'input' | 'output'): string {
  return `the ${side} ${quoted(name)} of ${stage.name}`;
}

/** At the end of the stream of `inlet`: an error if the component piped into it has rows that have not arrived. */
export function findUndeliveredRows(inlet: CountedInlet): MillraceError | undefined {
  const { upstream, receivedRows } = inlet;
  if (!upstream || upstream.stopped || !(upstream.ended || upstream.consumers.has(inlet))) return undefined;
  if (upstream.ended && receivedRows >= upstream.pushedRows) return undefined;
  const [from, to] = [describePort(upstream, 'output'), describePort(inlet, 'input')];
  const problem = upstream.ended
    ? `${from} sent ${upstream.pushedRows} rows, but ${to} received ${receivedRows}`
    : `${to} was ended before ${from}`;
  return new MillraceError(`Row count mismatch: ${problem}. ${WIRING_REMEDY}`);
}

/** Yields the `items` that a component reads from `inlet`. At their end it fails unless every row was processed. */
export async function* verifyAtEnd<T>(inlet: CountedInlet, items: AsyncIterable<T>): AsyncGenerator<T> {
  yield* items;
  if (inlet.rows === inlet.receivedRows) return;
  const problem = `${describePort(inlet, 'input')} received ${inlet.receivedRows} rows, but processed ${inlet.rows}`;
  const error = new MillraceError(
    `Row count mismatch: ${problem}. A custom component must read each input with one loop. In a built-in one this is a bug in Millrace.`,
  );
  // The component's own code may catch what is thrown.
  inlet.stage.interrupt(error);
  throw error;
}

/** Reads the `buffers` of an input that its component ignored. Throws if they hold a row, or end in an error. */
export async function verifyEmpty(inlet: CountedPort, buffers: AsyncIterable<{ rowCount: number }>): Promise<void> {
  for await (const { rowCount } of buffers) {
    if (rowCount === 0) continue;
    throw new MillraceError(
      `Row count mismatch: ${describePort(inlet, 'input')} has rows, but was never read. To stop on purpose, leave a loop over flow.buffers().`,
    );
  }
}

/** Throws if `outlet` has a reader that was connected too late to get all its rows. */
export function verifyPushedRows(outlet: CountedOutlet): void {
  if (outlet.stopped || !outlet.connected || outlet.pushedRows >= outlet.rows) return;
  const problem = `${describePort(outlet, 'output')} produced ${outlet.rows} rows, but sent ${outlet.pushedRows}`;
  throw new MillraceError(`Row count mismatch: ${problem}. ${WIRING_REMEDY}`);
}
