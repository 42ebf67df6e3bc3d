// The entry of fanOut's threads. Each serves one component, and keeps the module's state for its keys.

import { workerData } from 'node:worker_threads';
import {
  allRows,
  columnFrom,
  type Fault,
  finishedBuffer,
  inColumn,
  loadModule,
  messageOf,
  ownCopy,
  pack,
  quoted,
  type ReportFault,
  type Row,
  RowBuffer,
  rowObjects,
  Schema,
  scratch,
  type TextColumn,
  thrownFault,
} from 'millrace/kernel';
import { BATCH_ROWS } from '../js.js';
import { isRow } from '../object-rows.js';
import type { Assignment, Reply, Request, Slice, SliceResult } from './protocol.js';

type Instance = (row: Row) => unknown;
type Factory = (params: unknown, key: Row) => unknown;

const { module, params, adds }: Assignment = workerData;
const names = adds.map(({ name }) => name);
const instances = new Map<string | null, Instance>();
let factory: Factory;
let turns = 0;

/** A mistake in the module, which no row is to blame for. */
class ModuleMistake extends Error {}

const isPromise = (value: unknown): value is Promise<unknown> =>
  typeof (value as Promise<unknown>)?.then === 'function';

function remember(identity: string | null, instance: unknown): Instance {
  if (typeof instance !== 'function') {
    throw new ModuleMistake(
      'its default export must return the function that gets each row: export default (params) => (row) => ({ … })',
    );
  }
  instances.set(identity, instance as Instance);
  return instance as Instance;
}

/** Puts the values of a result at `index` of their columns, at once, as a function may return one object each time. */
function store(result: unknown, row: Row, values: unknown[][], index: number): Fault | undefined {
  const remedy = () => `Return an object with ${names.map(quoted).join(', ')}.`;
  if (!isRow(result))
    return {
      problem: `the function returned ${result === null ? 'null' : `a value of type ${typeof result}`}`,
      remedy: remedy(),
    };
  for (let column = 0; column < names.length; column++) {
    values[column][index] = result[names[column]];
    // A column that is missing beside an unknown one was misspelt, and must not pass for NULL.
    const unknown =
      values[column][index] === undefined && Object.keys(result).find((key) => !(key in row) && !names.includes(key));
    if (unknown)
      return {
        column: names[column],
        problem: `the function returned ${quoted(unknown)} and not this column`,
        remedy: remedy(),
      };
  }
  return undefined;
}

/** What tells each row's key from the others. */
function identitiesOf(keys: TextColumn | undefined, rows: Int32Array): (string | null)[] {
  return Array.from(rows, (row) => keys?.bytes.toString('latin1', keys.starts[row], keys.ends[row]) ?? null);
}

/** Runs the module on some rows, and stores what it returns. */
class Batch {
  private keys: Row[] | undefined;

  constructor(
    private readonly objects: Row[],
    private readonly identities: (string | null)[],
    private readonly makeKeys: () => Row[],
    private readonly settle: (index: number, result: unknown, fault?: Fault) => void,
  ) {}

  /** Awaits only where the module does, which keeps the loop small enough for V8 to compile once. */
  async run(): Promise<void> {
    for (let waiting = this.runFrom(0); waiting;) waiting = this.runFrom(await waiting);
  }

  /** If it meets a promise, returns one for the row to go on from. */
  private runFrom(first: number): Promise<number> | undefined {
    for (let index = first; index < this.objects.length; index++) {
      try {
        const instance = instances.get(this.identities[index]) ?? this.makeInstance(index);
        if (isPromise(instance)) return instance.then(() => index).catch((thrown) => this.fail(index, thrown));
        const result = instance(this.objects[index]);
        if (isPromise(result)) return this.awaitResult(index, result);
        this.settle(index, result);
      } catch (thrown) {
        this.fail(index, thrown);
      }
    }
    return undefined;
  }

  private makeInstance(index: number): Instance | Promise<unknown> {
    this.keys ??= this.makeKeys();
    const made = factory(params, this.keys[index]);
    const identity = this.identities[index];
    return isPromise(made)
      ? Promise.resolve(made).then((instance) => remember(identity, instance))
      : remember(identity, made);
  }

  private async awaitResult(index: number, result: Promise<unknown>): Promise<number> {
    try {
      this.settle(index, await result);
      return index + 1;
    } catch (thrown) {
      return this.fail(index, thrown);
    }
  }

  /** Returns the next row. */
  private fail(index: number, thrown: unknown): number {
    if (thrown instanceof ModuleMistake) throw thrown;
    this.settle(index, undefined, thrownFault(thrown));
    return index + 1;
  }
}

async function runSlice({ buffer: { bytes, meta }, fields, rows, reads, key, keyBytes }: Slice): Promise<SliceResult> {
  const started = performance.now();
  const buffer = finishedBuffer(new Schema(fields), Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length), meta);
  const objectsOf = (columns: Slice['reads'], some: Int32Array) =>
    rowObjects(
      columns.map(([name]) => name),
      columns.map(([, index]) => buffer.column(index)),
      some,
    );
  const keys = keyBytes === undefined ? undefined : (buffer.column(keyBytes) as TextColumn);
  // Filled with undefined, so that the arrays do not change their kind under the loop.
  const values = names.map(() => new Array<unknown>(rows.length).fill(undefined));
  const faults: SliceResult['faults'] = [];
  for (let first = 0; first < rows.length; first += BATCH_ROWS) {
    const some = rows.subarray(first, first + BATCH_ROWS);
    const objects = objectsOf(reads, some);
    const settle = (index: number, result: unknown, thrown?: Fault) => {
      const fault = thrown ?? store(result, objects[index], values, first + index);
      if (fault) faults.push([some[index], fault]);
    };
    await new Batch(objects, identitiesOf(keys, some), () => objectsOf(key, some), settle).run();
  }
  const added = packValues(values, rows.length, (index, fault) => faults.push([rows[index], fault]));
  return { rows, added, faults, milliseconds: performance.now() - started };
}

function packValues(values: unknown[][], size: number, report: ReportFault) {
  return scratch.scope(() => {
    const rows = allRows(size);
    const columns = adds.map(({ name, type }, index) =>
      columnFrom(type, size, rows, values[index], inColumn(name, report)),
    );
    const origin = { sources: [], positions: new Float64Array(size) };
    const { bytes, meta } = pack(new RowBuffer(new Schema(adds), columns, rows, origin));
    return { bytes: ownCopy(bytes), meta };
  });
}

export default async function answer({ turn, slice }: Request): Promise<Reply> {
  try {
    if (turn !== turns++) throw new Error('its worker thread ended, and with it the state that it held');
    if (slice) return { result: await runSlice(slice) };
    factory = (await loadModule(module)).default as Factory;
    if (typeof factory !== 'function') throw new Error('it has no function as its default export');
    return {};
  } catch (error) {
    return { error: messageOf(error) };
  }
}
