// What the renderings of a record share: its totals, and how figures are written.

import type { ComponentRecord, RunRecord } from './run-record.js';
import type { TaskRecord } from './task-record.js';

export type AnyRecord = RunRecord | TaskRecord;

/** The rows of a run, over all its flows. */
export interface Totals {
  read: number;
  /** Of flows that succeeded. */
  written: number;
  /** Dropped by a filter, or sent to `discard`. */
  filtered: number;
  rejected: number;
}

export const isFlow = (record: AnyRecord): record is RunRecord => 'components' in record;

/** Every flow of a record, with the names of the tasks around it. */
export function flowsOf(
  record: AnyRecord,
  path: readonly string[] = [],
  outerWorker?: string,
): { path: readonly string[]; flow: RunRecord; worker?: string }[] {
  if (isFlow(record)) return [{ path, flow: record }];
  const { flows = [], tasks = [], worker = outerWorker } = record;
  return [
    ...flows.map((flow) => ({ path, flow, worker })),
    ...tasks.flatMap((task) => flowsOf(task, [...path, task.name], worker)),
  ];
}

const sum = (rows: Record<string, number>) => Object.values(rows).reduce((a, b) => a + b, 0);

export function totalsOf(record: AnyRecord): Totals {
  const totals = { read: 0, written: 0, filtered: 0, rejected: 0 };
  for (const { flow } of flowsOf(record)) {
    totals.rejected += flow.rejected;
    for (const { name, kind, inputs, outputs, counts } of flow.components) {
      const left = sum(outputs) + (counts.rejected ?? 0);
      if (!flow.edges.some(({ to }) => to === name)) totals.read += sum(inputs) || left;
      if (kind === 'discard' || (kind === 'filter' && flow.status === 'succeeded'))
        totals.filtered += sum(inputs) - left;
      else if (
        flow.status === 'succeeded' &&
        !flow.edges.some(({ from, output }) => from === name && output !== 'error')
      )
        totals.written += outputs.output ?? sum(inputs) - (counts.rejected ?? 0) - (outputs.error ?? 0);
    }
  }
  return totals;
}

/** What a run waited for longest: a component, or a stream of the user's own after it. */
export function bottleneckOf({
  components,
}: RunRecord): { component: ComponentRecord; isStream: boolean; held: number } | undefined {
  return components
    .flatMap((component) => [
      { component, isStream: false, held: component.held },
      { component, isStream: true, held: component.heldByStream },
    ])
    .filter(({ held }) => held > 0)
    .sort((a, b) => b.held - a.held)[0];
}

/** With commas, whatever the machine's locale. */
export const countText = (count: number): string => String(Math.round(count)).replace(/\B(?=(?:\d{3})+$)/g, ',');

export function timeText(milliseconds: number): string {
  const seconds = Math.round(milliseconds / 1000);
  if (milliseconds < 999.5)
    return `${milliseconds < 10 ? Math.round(milliseconds * 10) / 10 : Math.round(milliseconds)} ms`;
  if (seconds < 60) return `${(milliseconds / 1000).toFixed(1)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor(seconds / 60) % 60} min`;
}
