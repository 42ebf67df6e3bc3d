// Tasks, iterations and threads against time, as SVG.

import { type AnyRecord, flowsOf, isFlow, timeText } from './figures.js';
import { html, type Markup, shortened } from './markup.js';
import type { TaskRecord } from './task-record.js';

interface Bar {
  from: number;
  to: number;
  colour: string;
  title?: string;
  label?: string;
}

interface Lane {
  label: string;
  depth: number;
  bars: Bar[];
}

const [WIDTH, LABELS, LANE] = [1080, 220, 22];
const MOST_LANES = 300;
const COLOURS: Record<string, string> = { succeeded: 'var(--accent)', failed: 'var(--bad)', cancelled: 'var(--slow)' };

function taskLanes(task: TaskRecord, zero: number, depth: number): Lane[] {
  const barOf = ({ name, status, startedAt, milliseconds, error, worker }: TaskRecord): Bar => {
    const from = Date.parse(startedAt) - zero;
    const title = `${name}: ${status}, ${timeText(milliseconds)}${worker ? ` on ${worker}` : ''}${error ? `\n${error}` : ''}`;
    return { from, to: from + milliseconds, colour: COLOURS[status] ?? 'var(--soft)', title };
  };
  const { name, status, kind, tasks = [] } = task;
  const own = { label: status === 'succeeded' ? name : `${name} (${status})`, depth, bars: [barOf(task)] };
  if (kind !== 'loop' || (tasks.length <= 12 && tasks.some((each) => each.tasks)))
    return [own, ...tasks.flatMap((child) => taskLanes(child, zero, depth + 1))];
  // There may be thousands of iterations, so those that follow one another share a lane.
  const lanes: Lane[] = [];
  for (const iteration of tasks) {
    const bar = { ...barOf(iteration), label: iteration.name.replace(/^.*[\\/]/, '') };
    const free = lanes.find(({ bars }) => bars[bars.length - 1].to <= bar.from + 1);
    if (free) free.bars.push(bar);
    else lanes.push({ label: lanes.length === 0 ? `${tasks.length} iterations` : '', depth: depth + 1, bars: [bar] });
  }
  return [own, ...lanes];
}

function threadLanes(record: AnyRecord, zero: number): Lane[] {
  const lanes = new Map<string, Bar[]>();
  // Thread ids have gaps, as other threads of the process take some.
  const workerNumbers = new Map([[0, 0]]);
  for (const { flow, worker } of flowsOf(record)) {
    const start = Date.parse(flow.startedAt) - zero;
    for (const { thread, busy } of flow.threads) {
      const label =
        worker ?? (thread === 0 ? 'main thread' : `worker ${workerNumbers.getOrInsert(thread, workerNumbers.size)}`);
      const spans = lanes.getOrInsert(label, []);
      for (const [from, to] of busy) spans.push({ from: start + from, to: start + to, colour: 'var(--good)' });
    }
  }
  return [...lanes]
    .sort(([a], [b]) => a.localeCompare(b, 'en', { numeric: true }))
    .map(([label, bars]) => ({ label, depth: 0, bars: bars.sort((a, b) => a.from - b.from) }));
}

export function drawTimeline(record: AnyRecord): Markup {
  const zero = Date.parse(record.startedAt);
  const tasks = isFlow(record) ? [] : taskLanes(record, zero, 0);
  const lanes = [...tasks.slice(0, MOST_LANES), ...threadLanes(record, zero)];
  const length = Math.max(1, record.milliseconds);
  const xOf = (time: number) => LABELS + (Math.max(0, Math.min(time, length)) / length) * (WIDTH - LABELS - 24);
  const power = 10 ** Math.floor(Math.log10(length / 4));
  const step = ([1, 2, 5, 10].find((times) => length / (times * power) <= 8) ?? 10) * power;
  const height = (lanes.length + 1) * LANE;
  const ticks = Array.from({ length: Math.floor(length / step) + 1 }, (_, index) => {
    const x = xOf(index * step).toFixed(1);
    return html`<path d="M${x} 16V${height}" stroke="var(--line)"/><text class="soft" x="${x}" y="11" text-anchor="middle">${timeText(index * step)}</text>`;
  });
  const drawn = lanes.map(({ label, depth, bars }, index) => {
    const y = (index + 1) * LANE;
    let covered = -1;
    const shapes = bars.map(({ from, to, colour, title, label: name = '' }) => {
      const [x, wide] = [xOf(from), Math.max(1, xOf(to) - xOf(from) - (title ? 1 : 0))];
      // One that adds less than a pixel would only make the file larger.
      if (x + wide < covered + 0.5 && colour !== COLOURS.failed) return undefined;
      covered = x + wide;
      return html`<rect x="${x.toFixed(1)}" y="${y + 3}" width="${wide.toFixed(1)}" height="${LANE - 6}" rx="${wide > 6 ? 3 : 0}" fill="${colour}">${title && html`<title>${title}</title>`}</rect>${
        name !== '' &&
        wide > 30 &&
        html`<text x="${x + 4}" y="${y + 15}" font-size="11" style="fill: var(--card); pointer-events: none">${shortened(name, Math.floor(wide / 7))}</text>`
      }`;
    });
    const indent = Math.min(depth, 8);
    return html`<g class="lane"><text x="${12 * indent}" y="${y + 15}">${shortened(label, 32 - 2 * indent)}<title>${label}</title></text>${shapes}</g>`;
  });
  return html`<svg class="timeline" role="img" aria-label="Timeline" viewBox="0 0 ${WIDTH} ${height}" style="min-width: 760px">${ticks}${drawn}</svg>${
    tasks.length > MOST_LANES &&
    html`<p class="soft">Only the first ${MOST_LANES} of ${tasks.length} lanes of tasks are drawn.</p>`
  }`;
}
