// Runs one buffer through a tree of steps. The main thread and the workers both run this.

import { threadId } from 'node:worker_threads';
import { aligned, type Layout, type Parcel, pack, unpack } from '../buffer/pack.js';
import { RowBuffer } from '../buffer/row-buffer.js';
import type { Schema } from '../buffer/schema.js';
import { copyBytes, scratch } from '../buffer/scratch.js';
import { sameType } from '../buffer/types.js';
import { type BadRow, MillraceError, messageOf } from '../errors.js';
import { BadRows, errorSchema, type Fates, type RejectedBatch } from './bad-rows.js';
import { blockSize } from './blocks.js';
import { sharedClock } from './clock.js';
import type { CallbackResult } from './outage-detector.js';
import { createSharedMemory } from './shared-memory.js';
import { type OutputRange, sliceOutput, type TaskSize } from './slicing.js';
import { defineStep, type PreparedStep, type StepContext } from './step.js';

/** A step, and what follows each of its outputs in the same segment. */
export interface SegmentNode {
  /** Its place among the results. */
  index: number;
  name: string;
  input: Schema;
  prepared: PreparedStep<unknown>;
  fates: Fates;
  /** It belongs to no component, and packs the rows for whatever reads the port. */
  collects?: boolean;
  children: [port: string, node: SegmentNode][];
}

/** What one step did with one buffer. */
export interface StepResult extends CallbackResult {
  /** The rows that it gave to each output. */
  given: Record<string, number>;
  /** The rows that it ignored, and whatever it counted itself. */
  counts: Record<string, number>;
  milliseconds: number;
  /** Where in the segment's output its parcel lies. */
  delivered?: { start: number; end: number; meta: unknown };
  rejects?: RejectedBatch[];
  /** The run fails here, after the rows given. */
  failure?: BadRow;
  /** The step itself threw, and nothing after it ran. Errors lose their class between threads, so this is data. */
  crash?: { message: string; stack?: string; explained: boolean };
}

export interface SegmentResult {
  steps: StepResult[];
  /** Which thread did the work, and from when to when. */
  span: [thread: number, start: number, end: number];
  /** The parcels, if the memory offered for them was too small. */
  grown?: SharedArrayBuffer;
  size: TaskSize;
}

/** Ends a segment by packing its rows, for a consumer that needs their values. */
export const collect = defineStep<void>(import.meta.url, 'collect', () => ({
  run: (buffer, context) => context.deliver(pack(buffer)),
}));

/** The columns that a step gives to a port. */
export function schemaAt(port: string, input: Schema, prepared: PreparedStep<unknown>): Schema {
  if (port === 'error') return errorSchema(prepared.badRows || input);
  return prepared.outputs?.[port] ?? prepared.schema ?? input;
}

export interface SegmentInput {
  /** It holds a packed buffer, unless the first step `decodes` it. */
  input: Parcel;
  decodes: boolean;
  /** Memory for what the steps deliver. */
  output: Uint8Array;
  /** By each step's index. It comes with every task, so that no idle worker keeps it. */
  shared: (SharedArrayBuffer | undefined)[];
  /** The part of the first step's output that the later steps get; by default all. */
  range?: OutputRange;
  /** The size at which the task is aborted. */
  limit?: TaskSize;
}

const UNLIMITED: TaskSize = { scratchBytes: Number.POSITIVE_INFINITY, outputBytes: Number.POSITIVE_INFINITY };

interface Progress extends Pick<SegmentInput, 'shared'> {
  steps: StepResult[];
  parcels: Map<StepResult, Parcel>;
}

/** `overflow` says that the task was aborted at its `limit`. */
export type TaskResult = SegmentResult | 'overflow';

export function runSegment(root: SegmentNode, task: SegmentInput): TaskResult {
  const { decodes, input, output, shared, range, limit = UNLIMITED } = task;
  return scratch.scope(() => {
    const started = sharedClock();
    const progress: Progress = { steps: [], parcels: new Map(), shared };
    const { steps, parcels } = progress;
    const rootInput = decodes ? input : unpack(root.input, input as Parcel<Layout>);
    // Smaller ranges would not make the first step any smaller, so it is then not measured.
    const rootOutputs = range && runNode(root, rootInput, progress, range);
    const scratchBytes = scratch.measureAllocation(limit.scratchBytes, () =>
      runTree(rootOutputs ?? runNode(root, rootInput, progress), progress),
    );
    const total = [...parcels.values()].reduce((sum, { bytes }) => sum + aligned(bytes.length), 0);
    const rejects = steps.slice(range ? 1 : 0).flatMap((step) => step.rejects ?? []);
    const outputBytes = rejects.reduce((sum, { json }) => sum + json.length, total);
    if (scratchBytes === Number.POSITIVE_INFINITY || outputBytes > limit.outputBytes) return 'overflow';

    const grown = total > output.length ? createSharedMemory(blockSize(total)) : undefined;
    const target = Buffer.from(grown ?? output.buffer);
    let start = 0;
    for (const [step, { bytes, meta }] of parcels) {
      copyBytes(bytes, target, start);
      step.delivered = { start, end: start + bytes.length, meta };
      start += aligned(bytes.length);
    }
    return { steps, grown, size: { scratchBytes, outputBytes }, span: [threadId, started, sharedClock()] };
  });
}

/** Each step that follows another, with its input. */
type NodeOutputs = [SegmentNode, RowBuffer][];

function runTree(outputs: NodeOutputs, progress: Progress): void {
  for (const [child, buffer] of outputs) runTree(runNode(child, buffer, progress), progress);
}

function runNode(node: SegmentNode, input: RowBuffer | Parcel, progress: Progress, range?: OutputRange): NodeOutputs {
  const started = performance.now();
  const result = createResult(input instanceof RowBuffer ? input.rowCount : 0);
  progress.steps[node.index] = result;
  let outputs: NodeOutputs = [];
  try {
    const whole = runStep(node, input, result, progress);
    outputs = range ? restrictToRange(node, whole, range, progress) : whole;
  } catch (thrown) {
    progress.steps[node.index].crash = {
      message: messageOf(thrown),
      stack: (thrown as Error)?.stack,
      explained: thrown instanceof MillraceError,
    };
  }
  progress.steps[node.index].milliseconds = performance.now() - started;
  return outputs;
}

function createResult(taken: number): StepResult {
  return { taken, given: {}, counts: {}, milliseconds: 0 };
}

/** The step runs once for each range, so its counts and rejects go with the first range, and its failure with the last. */
function restrictToRange(node: SegmentNode, outputs: NodeOutputs, range: OutputRange, progress: Progress): NodeOutputs {
  const whole = progress.steps[node.index];
  const result = range.from === 0 ? whole : createResult(0);
  result.failure = range.to === range.count ? whole.failure : undefined;
  progress.steps[node.index] = result;
  progress.parcels.clear();
  return outputs.map(([child, buffer], index) => {
    // Lazy columns have the length of the whole output, so they are resolved before the measurement starts.
    for (const column of buffer.columns.keys()) buffer.column(column);
    const slice = sliceOutput(buffer, range);
    result.given[node.children[index][0]] = slice.rowCount;
    return [child, slice];
  });
}

function runStep(
  node: SegmentNode,
  input: RowBuffer | Parcel,
  result: StepResult,
  { parcels, shared }: Progress,
): NodeOutputs {
  const bad = new BadRows(node.fates);
  let subject = input as RowBuffer;
  const context: StepContext = {
    shared: shared[node.index],
    report: (row, fault) => bad.report(row, fault),
    deliver: (parcel) => void parcels.set(result, parcel),
    count(what, more) {
      result.counts[what] = (result.counts[what] ?? 0) + more;
    },
    countCalls(callback, callCount) {
      result.callCounts ??= new Map();
      result.callCounts.set(callback, (result.callCounts.get(callback) ?? 0) + callCount);
    },
    withoutBadRows: (buffer) => bad.remove(buffer),
    reportOn(buffer) {
      subject = buffer;
      result.taken = buffer.rowCount;
    },
    abandon(row) {
      result.failure = row;
    },
  };
  const returned = node.prepared.run(input, context) ?? {};
  const outputs = new Map(Object.entries(returned instanceof RowBuffer ? { output: returned } : returned));
  for (const [port, buffer] of outputs) outputs.set(port, bad.remove(buffer));
  result.given = Object.fromEntries([...outputs].map(([port, buffer]) => [port, buffer.rowCount]));
  result.counts.ignored = bad.ignored;
  result.throws = bad.countThrows(subject);
  result.failure = bad.failure(subject) ?? result.failure;
  if (node.fates.error === 'rejects' || node.fates.truncation === 'rejects') result.rejects = bad.rejectedRows(subject);

  return node.children.map(([port, child]) => {
    const buffer = port === 'error' ? bad.errorRows(subject, child.input) : outputs.get(port);
    checkOutput(node.name, port, buffer, child.input);
    result.given[port] = buffer.rowCount;
    return [child, buffer.withColumns(child.input, buffer.columns)];
  });
}

/** Later steps read columns by the types that this one promised. */
function checkOutput(
  step: string,
  port: string,
  buffer: RowBuffer | undefined,
  promised: Schema,
): asserts buffer is RowBuffer {
  const fields = buffer?.schema.fields;
  if (fields === promised.fields) return;
  if (
    fields?.length === promised.fields.length &&
    fields.every((field, index) => sameType(field.type, promised.fields[index].type))
  )
    return;
  throw new MillraceError(
    `The step ${step} promised the columns (${promised}) on "${port}", but gave ${buffer ? `(${buffer.schema})` : 'nothing'}.`,
  );
}
