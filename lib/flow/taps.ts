// Copies of the rows on some edges of a graph, which are kept even if the run fails.

import type { Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type { RowBuffer } from '../buffer/row-buffer.js';
import { quoted, suggest } from '../errors.js';
import { Channel } from './channel.js';
import { asynchronous } from './component.js';
import type { Chain, Graph } from './graph.js';
import type { Outlet } from './ports.js';
import { stageOf } from './streams.js';

/**
 * By the name of an edge, what makes the destination of its copy. The name is a component's, then `.output` for a named
 * output. In a package, `task/` before it narrows it to the flows inside a task. `turn` counts the flows that had it.
 */
export type TapOptions = Readonly<Record<string, (turn: number) => Writable>>;

function tap(name: string, makeDestination: () => Writable) {
  return asynchronous({ kind: 'tap', options: { name: `tap of ${name}` } }, async (flow) => {
    const [destination, copies] = [makeDestination(), new Channel<RowBuffer>()];
    const stage = stageOf(destination);
    if (stage)
      Object.assign(stage, { outlivesRun: true, onFile: (_: unknown, path: string) => flow.usesFile('aside', path) });
    const written = pipeline(copies, destination);
    written.catch((error) => {
      copies.cancel(error);
      if (!flow.signal.aborted) flow.fail(error);
    });
    try {
      for await (const buffer of flow.buffers()) await Promise.all([copies.send(buffer, 1), flow.send(buffer)]);
    } finally {
      copies.end();
      await written;
    }
  });
}

export class Taps {
  private readonly turns = new Map<string, number>();
  private readonly edgesSeen = new Set<string>();

  constructor(private readonly wanted: TapOptions) {}

  /** The chains, with a tap on each edge that is wanted. `tasks` are those that the flow is inside. */
  applyTo(chains: readonly Chain[], { stages }: Graph, tasks: readonly string[] = []): Chain[] {
    const outlets = stages.flatMap((stage) => stage.outlets).filter(({ cargo }) => cargo === 'rows');
    const tapsAfter = (outlet: Outlet) => {
      const edge = outlet.name === 'output' ? outlet.stage.name : `${outlet.stage.name}.${outlet.name}`;
      this.edgesSeen.add(edge);
      const names = ['', ...tasks.map((task) => `${task}/`)].map((before) => before + edge);
      return names
        .filter((name) => Object.hasOwn(this.wanted, name))
        .map((name) => {
          const turn = (this.turns.get(name) ?? 0) + 1;
          this.turns.set(name, turn);
          return tap(edge, () => this.wanted[name](turn));
        });
    };
    return chains.map((chain) =>
      chain.flatMap((stream, index) => {
        const outlet = index < chain.length - 1 && outlets.find((each) => each.stream === stream);
        return outlet ? [stream, ...tapsAfter(outlet)] : [stream];
      }),
    );
  }

  /** A sentence for each name that no edge has had. */
  get unmatched(): string[] {
    return Object.keys(this.wanted)
      .filter((name) => !this.turns.has(name))
      .map((name) => `There is no edge ${quoted(name)} to tap. ${suggest(name, [...this.edgesSeen], 'edges')}`);
  }
}
