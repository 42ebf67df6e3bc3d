// Rows whose columns are known only at their end, as those of JSON and Excel are. A reader gives them as batches of
// CSV, each with its own columns. They are held, on disk if need be, and then sent under the columns of them all.

import {
  type BadRow,
  BadRowError,
  Block,
  type DataType,
  dataType,
  type Flow,
  type Job,
  looseName,
  type Parcel,
  SpillQueue,
  uniteNames,
} from 'millrace/kernel';
import { schemaOf, withFileName } from './columns.js';
import { ABSENT, type Chunk, decodeCsv, type Part } from './decode.js';
import type { FileSettings } from './file-options.js';
import { uniqueNames } from './head.js';
import { canonicalShape } from './lines.js';

/** The kinds of value that a column has held, as bits. */
export const KINDS = { null: 1, text: 2, number: 4, boolean: 8, nested: 16, date: 32, timestamp: 64, time: 128 };

export interface BatchHead extends Omit<Chunk, 'part'> {
  source: string;
  unit: 'line' | 'row';
  /** How many fields each record has. */
  width: number;
  /** Those that its rows have, in the order of their first appearance, with the place of each in a record. */
  columns: { name: string; place: number; kinds: number }[];
}

/** Records with commas and LF. Its bytes may be reused once the next is asked for. */
export type Batch = Parcel<BatchHead>;

const EMPTY: Batch = {
  bytes: new Uint8Array(0),
  meta: { source: '', unit: 'row', width: 1, columns: [], firstLine: 1, recordCount: 0 },
};

function typeOf(kinds: number): DataType {
  const only = (...allowed: number[]) => kinds > KINDS.null && !(kinds & ~allowed.reduce((a, b) => a | b, KINDS.null));
  if (only(KINDS.boolean)) return dataType('boolean');
  if (only(KINDS.date)) return dataType('date');
  if (only(KINDS.time)) return dataType('time');
  if (only(KINDS.date, KINDS.timestamp)) return dataType('timestamp');
  return dataType('undeclared', only(KINDS.number, KINDS.boolean, KINDS.nested) ? { literal: true } : {});
}

function jobOf(
  { bytes, meta }: Batch,
  places: readonly number[],
  options: FileSettings,
  more: boolean,
  block?: Block,
  fallbackFields?: Part['fallbackFields'],
): Job {
  const { source, unit, width, columns: _, ...chunk } = meta;
  const part = { ...canonicalShape(width), source, unit, places: withFileName(places, options), fallbackFields };
  return { bytes, block, meta: { ...chunk, part }, rowCount: chunk.recordCount, more };
}

/** Sends just these columns, as the batches come. */
export function sendColumns(
  flow: Flow,
  batches: AsyncIterable<Batch>,
  names: readonly string[],
  options: FileSettings,
) {
  // Every spelling of a key is read, in a fixed order, so that a row's value does not depend on the rest of its batch.
  const findFields = (name: string, { columns }: BatchHead) => {
    const otherSpellings = columns
      .filter((column) => looseName(column.name) === looseName(name) && !names.includes(column.name))
      .sort((a, b) => (a.name < b.name ? -1 : 1));
    return [...columns.filter((column) => column.name === name), ...otherSpellings].map(({ place }) => place);
  };
  function createJob(batch: Batch): Job {
    const fields = names.map((name) => findFields(name, batch.meta));
    const firstFields = fields.map((fieldIndexes) => fieldIndexes.shift() ?? ABSENT);
    return jobOf(batch, firstFields, options, false, undefined, fields);
  }
  async function* jobs() {
    yield createJob(EMPTY);
    for await (const batch of batches) yield createJob(batch);
  }
  return flow.decode(decodeCsv, { format: options.format }, schemaOf(names, 'The option columns', options), jobs());
}

/** The first bad row of a batch that fails the run. */
function findFailure(
  { source, unit, firstLine, lines, faults, fatal }: BatchHead,
  errorsFail: boolean,
): BadRow | undefined {
  if (!faults?.length || !errorsFail) return fatal;
  const [{ row, fault }] = faults;
  return { ...fault, source, unit, line: firstLine + (lines?.[row] ?? row) + (fault.linesDown ?? 0) };
}

/** Sends every column of every batch, once all have been seen. */
export async function sendSurveyed(flow: Flow, batches: AsyncIterable<Batch>, options: FileSettings): Promise<void> {
  flow.blocks();
  const held = new SpillQueue<BatchHead>();
  flow.afterwards(() => held.close());
  const kindsBySource = new Map<string, Map<string, number>>();
  let isCutShort = false;
  let hasColumns = false;
  for await (const batch of batches) {
    const { source, columns, faults, fatal } = batch.meta;
    const kinds = kindsBySource.getOrInsert(source, new Map());
    for (const column of columns) kinds.set(column.name, (kinds.get(column.name) ?? 0) | column.kinds);
    hasColumns ||= columns.length > 0;
    // With no columns to send, the next component would report a missing column instead of this fault.
    const firstFault = hasColumns ? undefined : findFailure(batch.meta, flow.errorsFail);
    if (firstFault) throw new BadRowError({ ...firstFault, component: flow.name });
    await held.push(batch, true);
    isCutShort = fatal !== undefined || (faults !== undefined && flow.errorsFail);
    if (isCutShort) break;
  }
  flow.count('spilledBytes', held.spilled);

  const sources = [...kindsBySource].map(([source, kinds]) => ({
    source,
    names: [...kinds.keys()],
    kinds: [...kinds.values()],
  }));
  const united = uniteNames(sources.map(({ names }) => names));
  const types = united.names.map((_, column) =>
    typeOf(sources.reduce((all, { kinds }, index) => all | (kinds[united.places[index][column]] ?? 0), 0)),
  );
  // Without rows, or without the rest of them, a declared column may just not have been seen.
  const unseen = options.declared
    .map(({ name }) => name)
    .filter(
      (name) =>
        (isCutShort || types.length === 0) &&
        ![...united.names, options.fileColumn ?? ''].some((each) => looseName(each) === looseName(name)),
    );
  const names = [...uniqueNames(united.names), ...unseen];
  const schema = schemaOf(names, sources.length === 1 ? sources[0].source : 'The files', options, types);

  const keysBySource = new Map(
    sources.map((each, index) => [each.source, united.places[index].map((place) => each.names[place])]),
  );
  const placesIn = ({ source, columns }: BatchHead) => {
    const [keys, places] = [keysBySource.get(source), new Map(columns.map(({ name, place }) => [name, place]))];
    return names.map((_, index) => places.get(keys?.[index] as string) ?? ABSENT);
  };
  async function* jobs() {
    yield jobOf(EMPTY, placesIn(EMPTY.meta), options, false);
    while (held.length > 0) {
      let block: Block | undefined;
      const batch = (await held.shift((length) => {
        block = Block.take(length);
        return block.bytes.subarray(0, length);
      })) as Batch;
      yield jobOf(batch, placesIn(batch.meta), options, held.spilled > 0 || held.length > 1, block);
    }
  }
  await flow.decode(decodeCsv, { format: options.format }, schema, jobs());
}
