// The report of a run.

import { type AnyRecord, bottleneckOf, countText, flowsOf, isFlow, timeText, totalsOf } from './figures.js';
import { colourOf, drawFlow } from './graph.js';
import { html, htmlPage, type Markup, tiles } from './markup.js';
import type { RunRecord } from './run-record.js';
import type { TaskRecord } from './task-record.js';
import { drawTimeline } from './timeline.js';

const [MOST_FLOWS, OPEN_FLOWS, MOST_NOTES] = [50, 3, 50];

function componentTable(flow: RunRecord): Markup {
  const longest = Math.max(1, ...flow.components.map(({ held }) => held));
  const total = (ports: Record<string, number>) =>
    Object.values(ports).length > 0 && countText(Object.values(ports).reduce((a, b) => a + b));
  const rows = flow.components.map(({ name, segment, inputs, outputs, milliseconds, held, counts }) => {
    const notes = Object.entries(counts).map(
      ([what, count]) => `${countText(count)} ${what.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`)}`,
    );
    return html`<tr><td>${name}</td><td class="number">${segment}</td><td class="number">${total(inputs)}</td><td class="number">${total(outputs)}</td>
<td class="number">${timeText(milliseconds)}</td><td class="number">${timeText(held)}</td>
<td style="width: 20%"><span class="bar" style="width: ${(100 * held) / longest}%; background: ${colourOf(segment)}"></span></td><td class="soft">${notes.join(', ')}</td></tr>`;
  });
  const heads = ['Segment', 'Rows in', 'Rows out', 'Own work', 'Waited for'].map(
    (head) => html`<th class="number">${head}</th>`,
  );
  return html`<table class="components"><tr><th>Component</th>${heads}<th></th><th></th></tr>${rows}</table>`;
}

function flowSection(title: string, flow: RunRecord, isOpen: boolean): Markup {
  const slowest = flow.error ? undefined : bottleneckOf(flow);
  const verdict =
    slowest &&
    html`<p class="bottleneck">Held back most by <b class="slow">${slowest.isStream && 'the stream after '}${slowest.component.name}</b>: ${timeText(Math.min(slowest.held, flow.milliseconds))} of ${timeText(flow.milliseconds)}.</p>`;
  return html`<section><details${isOpen && html` open`}><summary><b>${title}</b> <span class="${flow.status}">${flow.status}</span> <span class="soft">in ${timeText(flow.milliseconds)}</span></summary>
${flow.error ? html`<p class="failed">${flow.error}</p>` : verdict}${flow.components.length > 0 && [drawFlow(flow), componentTable(flow)]}</details></section>`;
}

function notesOf({ name, warnings = [], tasks = [], error, status }: TaskRecord, path: string[] = []): Markup[] {
  const note = (text: string, kind: string) =>
    html`<tr><td>${path.join(' > ') || name}</td><td class="${kind}">${text}</td></tr>`;
  const beganHere = status === 'failed' && path.length > 0 && !tasks.some((task) => task.status === 'failed');
  return [
    ...(beganHere ? [note(error ?? '', 'failed')] : []),
    ...warnings.map((text) => note(text, 'slow')),
    ...tasks.flatMap((task) => notesOf(task, [...path, task.name])),
  ];
}

function rejectsSection(flows: RunRecord[], count: number): Markup {
  const rows = flows
    .flatMap((flow) => flow.rejectedSample)
    .slice(0, MOST_NOTES)
    .map(
      ({ source, line, component, column, value, problem }) =>
        html`<tr><td>${source}</td><td class="number">${line}</td><td>${component}</td><td>${column}</td><td><code>${value === null ? 'NULL' : value}</code></td><td>${problem}</td></tr>`,
    );
  return html`<section><h2>Rejected rows <span class="soft">${rows.length} of ${countText(count)}</span></h2>
<table class="rejects"><tr><th>Source</th><th class="number">Line</th><th>Component</th><th>Column</th><th>Value</th><th>Problem</th></tr>${rows}</table></section>`;
}

export function reportPage(record: AnyRecord): string {
  const { status, startedAt, milliseconds, error } = record;
  const name = record.name ?? 'Data flow';
  const { read, written, filtered, rejected } = totalsOf(record);
  const flows = flowsOf(record);
  const notes = isFlow(record) ? [] : notesOf(record);
  const byInterest = flows.toSorted(
    (a, b) => +Boolean(b.flow.error) - +Boolean(a.flow.error) || b.flow.milliseconds - a.flow.milliseconds,
  );
  const [shown, open] = [MOST_FLOWS, OPEN_FLOWS].map((most) => new Set(byInterest.slice(0, most)));
  const sections = flows
    .filter((each) => shown.has(each))
    .map((each) => flowSection(each.path.join(' > ') || 'Flow', each.flow, open.has(each)));
  const timeline = html`<section><h2>Timeline</h2>${drawTimeline(record)}</section>`;
  const figures = {
    read: countText(read),
    written: countText(written),
    filtered: countText(filtered),
    rejected: countText(rejected),
  };
  return htmlPage(
    `${name}: ${status}`,
    html`<h1>${name} <span class="${status}">${status}</span></h1><p class="soft">Started ${startedAt.slice(0, 19).replace('T', ' ')} UTC</p>
${error !== undefined && html`<section class="error failed">${error}</section>`}${tiles({ ...figures, time: timeText(milliseconds) })}
${isFlow(record) ? [sections, timeline] : [timeline, sections]}
${notes.length > 0 && html`<section><h2>Errors and warnings <span class="soft">${notes.length}</span></h2><table>${notes.slice(0, MOST_NOTES)}</table></section>`}
${
  rejected > 0 &&
  rejectsSection(
    flows.map(({ flow }) => flow),
    rejected,
  )
}
${flows.length > MOST_FLOWS && html`<p class="soft">Of ${countText(flows.length)} flows, the ${MOST_FLOWS} that failed or took longest are drawn.</p>`}`,
  );
}
