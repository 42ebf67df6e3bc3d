// A flow as SVG. dagre lays it out.

import dagre from '@dagrejs/dagre';
import { bottleneckOf, countText, timeText } from './figures.js';
import { html, type Markup, shortened } from './markup.js';
import type { ComponentRecord, RunRecord } from './run-record.js';

type Point = { x: number; y: number };

const WIDEST = 1080;
const [CHARACTER, NODE_HEIGHT, LONGEST_NAME] = [7.2, 50, 30];

/** None is near the red of a failure, or the orange of a bottleneck. */
const HUES = [215, 150, 275, 185, 90, 315, 245, 55];

export const colourOf = (segment: number, opacity = 1): string =>
  `hsl(${HUES[(segment - 1) % HUES.length]} 60% 48% / ${opacity})`;

const detailOf = ({ milliseconds, blocking }: ComponentRecord) =>
  timeText(milliseconds) + (blocking === 'non-blocking' ? '' : `, ${blocking}`);

function laidOut({ components, edges }: RunRecord, rankdir: 'LR' | 'TB') {
  const graph = new dagre.graphlib.Graph({ multigraph: true });
  graph.setGraph({ rankdir, nodesep: 22, ranksep: rankdir === 'LR' ? 30 : 36, marginx: 6, marginy: 6 });
  const idOf = (name: string) => String(components.findIndex((each) => each.name === name));
  for (const component of components) {
    const letters = Math.max(Math.min(component.name.length, LONGEST_NAME) * 1.1, detailOf(component).length);
    graph.setNode(idOf(component.name), { width: letters * CHARACTER + 24, height: NODE_HEIGHT });
  }
  for (const [index, { from, output, to, input }] of edges.entries()) {
    const rows = countText(
      components[Number(idOf(from))].outputs[output] ?? components[Number(idOf(to))].inputs[input] ?? 0,
    );
    const port = shortened(
      [output, input].filter((name) => name !== 'output' && name !== 'input').join(' → '),
      LONGEST_NAME,
    );
    const size = { width: Math.max(rows.length, port.length) * CHARACTER + 8, height: port ? 32 : 18 };
    graph.setEdge(
      idOf(from),
      idOf(to),
      { ...size, labelpos: 'c', rows, port, isError: output === 'error' },
      String(index),
    );
  }
  dagre.layout(graph);
  return graph;
}

/** Through the middle of each stretch, with the corners rounded. */
function pathOf(points: Point[]): string {
  const at = ({ x, y }: Point) => `${x.toFixed(1)} ${y.toFixed(1)}`;
  const curves = points.slice(1, -1).map((point, index) => {
    const next = points[index + 2];
    return `Q${at(point)} ${at({ x: (point.x + next.x) / 2, y: (point.y + next.y) / 2 })}`;
  });
  return `M${at(points[0])}${curves.join('')}L${at(points[points.length - 1])}`;
}

export function drawFlow(flow: RunRecord): Markup {
  const across = laidOut(flow, 'LR');
  const graph = (across.graph().width ?? 0) > 1.2 * WIDEST ? laidOut(flow, 'TB') : across;
  const { width = 0, height = 0 } = graph.graph();
  const slowest = bottleneckOf(flow);
  const edges = graph.edges().map((id: { v: string; w: string }) => {
    const { points, x, y, width: wide, height: high, rows, port, isError } = graph.edge(id);
    return html`<g class="edge"><path d="${pathOf(points)}" fill="none" stroke="var(--${isError ? 'bad' : 'soft'})" stroke-width="1.5" marker-end="url(#arrow)"/>
<rect x="${x - wide / 2}" y="${y - high / 2}" width="${wide}" height="${high}" rx="5" fill="var(--card)"/>
${port && html`<text class="soft" x="${x}" y="${y - 3}">${port}</text>`}<text class="rows" x="${x}" y="${y + (port ? 11 : 4)}" font-weight="600">${rows}</text></g>`;
  });
  const nodes = flow.components.map((component, index) => {
    const { x, y, width: wide } = graph.node(String(index));
    const { name, kind, segment, columns } = component;
    const hasFailed = flow.failedIn === name;
    const isSlowest = !flow.error && slowest?.component === component && !slowest.isStream;
    const types = Object.values(columns)[0]?.map((column) => `\n${column.name}: ${column.type}`) ?? [];
    const border = hasFailed ? 'var(--bad)' : isSlowest ? 'var(--slow)' : colourOf(segment);
    return html`<g class="node"><title>${name} (${kind}), segment ${segment}${types}</title>
<rect x="${x - wide / 2}" y="${y - NODE_HEIGHT / 2}" width="${wide}" height="${NODE_HEIGHT}" rx="8" fill="${colourOf(segment, 0.18)}" stroke="${border}" stroke-width="${hasFailed || isSlowest ? 3 : 1}"/>
<text class="name" x="${x}" y="${y - 3}" font-weight="600" font-size="13">${shortened(name, LONGEST_NAME)}</text><text class="soft" x="${x}" y="${y + 14}">${detailOf(component)}</text></g>`;
  });
  return html`<svg class="flow" role="img" aria-label="The flow, with the rows on each edge" viewBox="0 0 ${width} ${height}" style="width: 100%; max-width: ${width}px; min-width: ${0.7 * width}px" text-anchor="middle">
<marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" orient="auto"><path d="M0 0L8 4L0 8z" fill="var(--soft)"/></marker>${edges}${nodes}</svg>`;
}
