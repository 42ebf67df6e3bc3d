// Determines which steps follow the head of a segment, and serializes them for the workers.

import { serialize } from 'node:v8';
import { laneCount } from '../buffer/columns/index.js';
import type { Schema } from '../buffer/schema.js';
import { copyBytes } from '../buffer/scratch.js';
import { messageOf, UsageError } from '../errors.js';
import type { FirstStep, Inlet, Outlet } from './ports.js';
import { collect, type SegmentNode, schemaAt } from './segment.js';
import { SliceSizer } from './slicing.js';
import type { Binding } from './step.js';
import type { SegmentPlan, StepPlan } from './task.js';

export interface Segment {
  /** Which components are in it. It is planned again when this changes. */
  shape: string;
  root: SegmentNode;
  planId: number;
  plan?: Uint8Array;
  shared: (SharedArrayBuffer | undefined)[];
  /** What is divided when a job is too large: the input of the first step or its output. Absent if neither can be. */
  slices?: 'input' | 'output';
  sizer: SliceSizer;
  /** That of its first step. */
  binding: Binding;
}

let plansMade = 0;

/** A step with those that can run in the same task after it. A `runner` is absent where rows are collected. */
interface Branch {
  runner?: FirstStep;
  binding: Binding;
  children: [string, Branch][];
  /** The component that reads these rows may yet join the segment. */
  undecided?: boolean;
}

/** The inlet that an outlet's rows could go to without being packed. */
function openInlet({ consumer }: Outlet): Inlet | undefined {
  consumer?.stage.start();
  return consumer && !consumer.channel.closed && !consumer.takesFinishedRows ? consumer : undefined;
}

/** Whether a step is held to the main thread, or is one of a line of light steps up to one that is. */
function belongsOnMain(runner: FirstStep): boolean {
  if (!runner.portable) return true;
  const outlets = runner.light ? runner.outlets().filter(({ name }) => name !== 'error') : [];
  const next = outlets.length === 1 ? openInlet(outlets[0])?.runner : undefined;
  return next !== undefined && belongsOnMain(next);
}

function branchOf(runner: FirstStep, binding: Binding, onMain: boolean): Branch {
  const outlets = runner.outlets().filter(({ name }) => name !== 'error' || binding.prepared.badRows !== false);
  const children = outlets.map((outlet): [string, Branch] => {
    const schema = schemaAt(outlet.name, binding.input, binding.prepared);
    const inlet = openInlet(outlet);
    const next = inlet?.runner;
    const undecided = inlet !== undefined && (!next || (onMain ? next.light || !next.portable : next.portable));
    const bound = undecided ? next?.bind(schema) : undefined;
    return [
      outlet.name,
      next && bound ? branchOf(next, bound, onMain) : { binding: collector(schema), children: [], undecided },
    ];
  });
  return { runner, binding, children };
}

function collector(input: Schema): Binding {
  const prepared = collect.prepare(undefined, { schema: input, sample: () => ({ filled: 0, numbers: 0, dates: 0 }) });
  return {
    step: collect,
    options: undefined,
    input,
    prepared,
    samples: new Map(),
    fates: { error: 'fail', truncation: 'fail' },
  };
}

/** A step that is held to the main thread may call a user's function, which must see each row only once. */
function isRepeatable({ runner, children }: Branch): boolean {
  return runner?.portable !== false && children.every(([, child]) => isRepeatable(child));
}

/** Whether a step that is held to the main thread makes a column of variable length, which may widen at any row. */
function addsUnrepeatableText({ runner, binding: { input, prepared }, children }: Branch): boolean {
  const fields = runner?.portable === false ? (prepared.schema?.fields ?? []) : [];
  return (
    fields.some((field) => laneCount(field.type) === 0 && !input.fields.includes(field)) ||
    children.some(([, child]) => addsUnrepeatableText(child))
  );
}

function shapeOf({ runner, children, undecided }: Branch): string {
  return runner ? `(${children.map(([, child]) => shapeOf(child))})` : undecided ? '?' : '.';
}

/** Plans the segment that starts at `head`. Returns `current` if no component has joined it since. */
export function planSegment(head: FirstStep, binding: Binding, decodes: boolean, current?: Segment): Segment {
  // Only a component that could not join yet, as it waits for a sample or for another input, changes the plan.
  if (current && !current.shape.includes('?')) return current;
  const onMain = belongsOnMain(head);
  const branch = branchOf(head, binding, onMain);
  const shape = `${onMain} ${shapeOf(branch)}`;
  if (current?.shape === shape) return current;

  const shared: Segment['shared'] = [];
  const build = ({ runner, binding, children }: Branch): [SegmentNode, StepPlan] => {
    const { step, options, input, prepared, samples, fates } = binding;
    const index = shared.push(binding.shared) - 1;
    const built = children.map(([port, child]) => [port, build(child)] as const);
    if (runner) runner.stage.segment = head.stage;
    return [
      {
        index,
        name: step.name,
        input,
        prepared,
        fates,
        collects: !runner,
        children: built.map(([port, [node]]) => [port, node]),
      },
      {
        index,
        name: step.name,
        module: step.module ?? '',
        options,
        samples,
        fates,
        children: built.map(([port, [, plan]]) => [port, plan]),
      },
    ];
  };
  const [root, steps] = build(branch);
  const { fields, origin } = binding.input;
  const canSliceOutput = head.portable && root.children.some(([port]) => port !== 'error');
  return {
    slices: !decodes || root.prepared.createSlicer ? 'input' : canSliceOutput ? 'output' : undefined,
    sizer: new SliceSizer(isRepeatable(branch), addsUnrepeatableText(branch)),
    binding,
    shape,
    root,
    shared,
    planId: ++plansMade,
    plan: onMain ? undefined : share({ fields, origin, root: steps }),
  };
}

/** Done for small inputs too, so that options which no worker could get do not first fail on a large one. */
function share(plan: SegmentPlan): Uint8Array {
  try {
    const serialised = serialize(plan);
    const shared = Buffer.from(new SharedArrayBuffer(serialised.length));
    copyBytes(serialised, shared);
    return shared;
  } catch (cause) {
    throw new UsageError(`A step's options must be plain data, to reach the workers: ${messageOf(cause)}`, { cause });
  }
}
