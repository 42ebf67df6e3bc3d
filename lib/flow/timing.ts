// Where the time of a run went: what each thread did when, and which component the others waited for.

import type { ThreadRecord } from '../report/run-record.js';
import { sharedClock } from './clock.js';
import type { Graph } from './graph.js';
import type { Stage } from './stage.js';

/** A gap that is less than this share of the run so far could not be seen. */
const SMALLEST_GAP = 1 / 500;
const tenths = (milliseconds: number) => Math.round(milliseconds * 10) / 10;

export class Timeline {
  readonly started = sharedClock();
  private readonly busy = new Map<number, [number, number][]>();

  note(thread: number, start: number, end: number): void {
    const spans = this.busy.getOrInsert(thread, []);
    const [from, to, last] = [start - this.started, end - this.started, spans.at(-1)];
    if (last && from >= last[0] && from - last[1] < to * SMALLEST_GAP) last[1] = Math.max(last[1], to);
    else spans.push([from, to]);
  }

  get threads(): ThreadRecord[] {
    return [...this.busy]
      .sort(([a], [b]) => a - b)
      .map(([thread, spans]) => ({ thread, busy: spans.map(([from, to]) => [tenths(from), tenths(to)]) }));
  }
}

/**
 * How long the run waited for each component. One holds it back while what feeds it waits for room or has ended, and it
 * is not itself waiting for room. The head of a segment answers for its steps, so their part is shared out by their work.
 */
export function heldTimes(
  { stages, edges }: Graph,
  started: number,
): Map<Stage, { held: number; heldByStream: number }> {
  const blocked = (stage: Stage) => stage.outlets.reduce((sum, outlet) => sum + outlet.blocked, 0);
  const times = new Map(
    stages.map((stage) => {
      const feeds = edges.filter(({ to }) => to.stage === stage).map(({ from }) => from);
      const fedUntil = Math.max(started, ...feeds.map((outlet) => (outlet.stage as Stage).endedAt));
      const pressure = Math.max(0, ...feeds.map((outlet) => outlet.blocked));
      const loose = stage.outlets.filter((outlet) => !edges.some(({ from }) => from === outlet));
      const held = Math.max(0, pressure + stage.endedAt - fedUntil - blocked(stage));
      return [stage, { held, heldByStream: loose.reduce((sum, outlet) => sum + outlet.blocked, 0) }];
    }),
  );
  // While the main thread is kept, nothing is seen to wait, and so the time falls to whichever was reading.
  for (const [stage, time] of times) {
    const [longest] = [...times.values()].sort((a, b) => b.held - a.held);
    const moved = Math.min(longest.held, Math.max(0, stage.onMainThread - time.held));
    longest.held -= moved;
    time.held += moved;
  }
  for (const [head, time] of times) {
    const members = stages.filter((stage) => stage === head || (stage.segment === head && stage.milliseconds > 0));
    const work = members.reduce((sum, { milliseconds }) => sum + milliseconds, 0);
    if (members.length === 1 || work === 0) continue;
    const shared = Math.min(time.held, work);
    time.held -= shared;
    for (const member of members) (times.get(member) as typeof time).held += (shared * member.milliseconds) / work;
  }
  return times;
}
