// What the pool's threads run.

import { deserialize } from 'node:v8';
import type { Sample } from '../buffer/sample.js';
import { type Field, Schema } from '../buffer/schema.js';
import { MillraceError } from '../errors.js';
import type { Fates } from './bad-rows.js';
import { claimTask } from './cancel-task.js';
import { loadModule } from './load-module.js';
import { runSegment, type SegmentInput, type SegmentNode, schemaAt, type TaskResult } from './segment.js';
import { collectGarbageIfDue } from './shared-memory.js';
import { definedStep } from './step.js';

/** A segment's step as plain data, from which a worker prepares it again. */
export interface StepPlan {
  index: number;
  module: string;
  name: string;
  options: unknown;
  samples: Map<string, Sample>;
  fates: Fates;
  children: [port: string, plan: StepPlan][];
}

export interface SegmentPlan {
  fields: readonly Field[];
  origin?: string;
  root: StepPlan;
}

export interface SegmentTask extends SegmentInput {
  planId: number;
  /** A serialised SegmentPlan in shared memory, which costs nothing to send with every task. */
  plan: Uint8Array;
  /** Element 0 is set to 1 when the work is done. The other is for `claimTask`. */
  done: Int32Array;
  /** The total bytes of shared memory that the main thread has collected. */
  collectedBytes: number;
}

const MOST_PLANS = 256;
const segments = new Map<number, Promise<SegmentNode>>();

async function prepare(plan: StepPlan, input: Schema): Promise<SegmentNode> {
  const { index, module, name, fates } = plan;
  if (!definedStep(module, name)) await loadModule(module);
  const step = definedStep(module, name);
  if (!step)
    throw new MillraceError(
      `A worker found no step "${name}" in ${module}. Call defineStep at the top level of that module.`,
    );
  const prepared = step.prepare(plan.options, {
    schema: input,
    sample: (column) => plan.samples.get(column) as Sample,
  });
  const children = await Promise.all(
    plan.children.map(
      async ([port, child]): Promise<[string, SegmentNode]> => [
        port,
        await prepare(child, schemaAt(port, input, prepared)),
      ],
    ),
  );
  return { index, name, input, prepared, fates, children };
}

/** Runs one buffer through a segment. Only the pool's workers call this. */
export async function runTask({ planId, plan, done, collectedBytes, ...input }: SegmentTask): Promise<TaskResult> {
  collectGarbageIfDue(collectedBytes);
  let segment = segments.get(planId);
  if (!segment) {
    const { fields, origin, root }: SegmentPlan = deserialize(plan);
    segment = prepare(root, new Schema(fields, origin));
    if (segments.size === MOST_PLANS) segments.delete(segments.keys().next().value as number);
    segments.set(planId, segment);
  }
  const root = await segment;
  claimTask(done);
  const result = runSegment(root, input);
  Atomics.store(done, 0, 1);
  return result;
}
