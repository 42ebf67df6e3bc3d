import { typeName } from '../buffer/types.js';
import type { RunRecord } from '../report/run-record.js';
import type { Progress } from './ambient.js';
import type { Graph } from './graph.js';
import type { Inlet, Outlet, PortOwner } from './ports.js';
import { heldTimes } from './timing.js';

/** Gives each component a name of its own. */
export function nameUniquely({ stages }: Graph): void {
  const taken = new Set<string>();
  for (const stage of stages) {
    const { name } = stage;
    for (let turn = 2; taken.has(stage.name); turn++) stage.name = `${name} ${turn}`;
    taken.add(stage.name);
  }
}

function rowsAt(ports: readonly (Inlet | Outlet)[]): Record<string, number> {
  const counted = ports.filter((port) => port.cargo !== 'bytes' && (port.stream || port.name !== 'error'));
  return Object.fromEntries(counted.map((port) => [port.name, port.rows]));
}

/** The rows that a run has taken in so far and, if all its sources are files, how much of them it has read. */
export function progressOf({ stages, edges }: Graph): Progress {
  const sources = stages.filter((stage) => !edges.some(({ to }) => to.stage === stage));
  const ports = sources.flatMap<Inlet | Outlet>(({ inlets, outlets }) =>
    inlets[0]?.cargo === 'rows' ? inlets : outlets,
  );
  const extents = sources.map(({ feed, outlets, rowsBegun, hasEnded }) => {
    const [read, size] = feed?.extent?.() ?? [Number.NaN, Number.NaN];
    // It reads well ahead of the rows that have left it.
    return [hasEnded || rowsBegun === 0 ? read : (read * outlets[0].rows) / rowsBegun, size];
  });
  const [read, size] = extents.reduce(([a, b], [c, d]) => [a + c, b + d], [0, 0]);
  const done = ports.reduce((sum, port) => sum + port.rows, 0);
  return size > 0 ? { done, unit: 'rows', fraction: Math.min(1, read / size) } : { done, unit: 'rows' };
}

const hundredths = (milliseconds = 0) => Math.round(milliseconds * 100) / 100;

/** The components and edges of a run's record. */
export function describe(graph: Graph, started: number): Pick<RunRecord, 'components' | 'edges'> {
  const segments: PortOwner[] = [];
  const times = heldTimes(graph, started);
  return {
    components: graph.stages.map((stage) => {
      const head = stage.opensSegment ? stage : stage.segment;
      if (!segments.includes(head)) segments.push(head);
      const columns = stage.outlets.flatMap(({ name, schema }) =>
        schema ? [[name, schema.fields.map((field) => ({ name: field.name, type: typeName(field.type) }))]] : [],
      );
      return {
        name: stage.name,
        kind: stage.shape.kind,
        segment: segments.indexOf(head) + 1,
        blocking: stage.blocking ?? 'non-blocking',
        milliseconds: hundredths(stage.milliseconds),
        held: hundredths(times.get(stage)?.held),
        heldByStream: hundredths(times.get(stage)?.heldByStream),
        inputs: rowsAt(stage.inlets),
        outputs: rowsAt(stage.outlets),
        columns: Object.fromEntries(columns),
        counts: { ...stage.counts },
      };
    }),
    edges: graph.edges.map(({ from, to }) => ({
      from: from.stage.name,
      output: from.name,
      to: to.stage.name,
      input: to.name,
    })),
  };
}
