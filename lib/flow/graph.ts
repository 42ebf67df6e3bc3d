import type { Readable } from 'node:stream';
import { quoted, UsageError } from '../errors.js';
import { alreadyRun, type Inlet, type Outlet } from './ports.js';
import type { Stage } from './stage.js';
import { stageOf } from './streams.js';

/** What `pipeline()` takes: streams, and also iterables and generator functions. */
export type Chain = readonly (
  | NodeJS.ReadableStream
  | NodeJS.WritableStream
  | Iterable<unknown>
  | AsyncIterable<unknown>
  // biome-ignore lint/suspicious/noExplicitAny: as in Node's own types, a function may take any chunks
  | ((source: AsyncIterable<any>, options: { signal: AbortSignal }) => unknown)
)[];

/** A pipe from one component to the next, perhaps through other people's streams. */
export interface Edge {
  from: Outlet;
  to: Inlet;
}

/** The components of some chains, each after those that feed it, and the pipes between them. */
export interface Graph {
  stages: Stage[];
  edges: Edge[];
}

/** Every component that the chains hold, or that is already piped to one that they hold. */
export function stagesIn(chains: readonly Chain[]): Stage[] {
  const stages = new Set(chains.flat().map(stageOf));
  for (const stage of stages) {
    for (const { feeder } of stage?.inlets ?? []) stages.add(feeder && stageOf(feeder));
    for (const { consumers } of stage?.outlets ?? [])
      for (const { stream } of consumers) stages.add(stageOf(stream as object));
  }
  return [...stages].filter((stage) => stage !== undefined);
}

/** The chains, and those that their components were given. */
export function withOwnChains(chains: readonly Chain[]): readonly Chain[] {
  const own = stagesIn(chains).flatMap((stage) => stage.ownChains.splice(0) as Chain[]);
  return own.length > 0 ? withOwnChains([...chains, ...own]) : chains;
}

/** Refuses chains that would hang or lose rows. */
export function graphOf(chains: readonly Chain[]): Graph {
  checkForeignInputs(chains);
  const stages = stagesIn(chains);
  const used = stages.find((stage) => stage.run || stage.hasEnded);
  if (used) throw alreadyRun(used);
  const inlets = stages.flatMap((stage) => stage.inlets);
  const fed = new Set(inlets.filter((inlet) => inlet.feeder));
  const edges = inlets.flatMap((to) => (to.upstream ? [{ from: to.upstream, to }] : []));

  for (const chain of chains) {
    let from: Outlet | undefined;
    for (const [index, stream] of chain.entries()) {
      const stage = stageOf(stream);
      if (!stage) continue;
      if (index > 0) {
        const to = stage.inlets.find((inlet) => inlet.stream === stream);
        if (!to)
          throw new UsageError(`Nothing can be piped into ${stage.name} here. ${portsHint('input', stage.inlets)}`);
        if (fed.has(to))
          throw new UsageError(
            `Two chains lead into the input ${quoted(to.name)} of ${stage.name}. Join them with unionAll.`,
          );
        fed.add(to);
        if (from) edges.push({ from, to });
      }
      if (index === chain.length - 1) break;
      from = stage.outlets.find((outlet) => outlet.stream === (stream as Readable));
      if (!from)
        throw new UsageError(
          `Nothing can be piped out of ${stage.name} here. ${portsHint('output', stage.outlets.slice(0, -1))}`,
        );
      from.inChain = true;
    }
  }

  for (const stage of stages) {
    const unconnected = stage.inlets.find((inlet) => !fed.has(inlet));
    if (unconnected)
      throw new UsageError(
        `The input ${quoted(unconnected.name)} of ${stage.name} is not connected. Pipe a source into it.`,
      );
    for (const outlet of stage.outlets) if (!outlet.connected) stage.checkMayBeUnconnected(outlet);
  }
  return { stages: inFlowOrder(stages, edges), edges };
}

/** The first of two chains into a stream would end it under the other, and a repeated pipe would double its chunks. */
function checkForeignInputs(chains: readonly Chain[]): void {
  const targets = chains
    .flatMap((chain) => chain.slice(1))
    .filter(
      (link) => typeof link === 'object' && !stageOf(link) && ![1, 2].includes((link as { fd?: number }).fd ?? 0),
    );
  const repeated = targets.find((link, index) => targets.indexOf(link) !== index);
  if (repeated)
    throw new UsageError(
      `Two chains lead into one ${repeated.constructor.name}. To fork, start the second chain with that stream. To join, use unionAll before it.`,
    );
}

function portsHint(side: 'input' | 'output', ports: readonly { name: string }[]): string {
  return ports.length > 0 ? `Use one of its ports: .${side}(${quoted(ports[0].name)}).` : `It has no ${side}.`;
}

function inFlowOrder(stages: readonly Stage[], edges: readonly Edge[]): Stage[] {
  const ordered = new Set<Stage>();
  const visiting = new Set<Stage>();
  const visit = (stage: Stage) => {
    if (ordered.has(stage)) return;
    if (visiting.has(stage))
      throw new UsageError(`The output of ${stage.name} leads back into it. A flow cannot have a loop.`);
    visiting.add(stage);
    for (const { from, to } of edges) if (to.stage === stage) visit(from.stage as Stage);
    ordered.add(stage);
  };
  for (const stage of stages) visit(stage);
  return [...ordered];
}
