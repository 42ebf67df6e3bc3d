import { countText, html, htmlPage, shortened, tiles } from 'millrace/kernel';
import type { ColumnProfile, Profile } from './profile.js';

const [WIDTH, HEIGHT] = [300, 64];

function drawHistogram({ of, bars }: ColumnProfile['histogram']) {
  if (bars.length < 2) return undefined;
  const [highest, wide] = [Math.max(...bars.map(({ count }) => count)), WIDTH / bars.length];
  const shapes = bars.map(({ from, count }, index) => {
    const high = count && Math.max(1, (HEIGHT * count) / highest);
    return html`<rect x="${index * wide}" y="${HEIGHT - high}" width="${wide - 1.5}" height="${high}" rx="1.5" fill="var(--${of === 'values' ? 'accent' : 'soft'})"><title>from ${from}: ${countText(count)}</title></rect>`;
  });
  const label = (text: string, x: number, anchor: string) =>
    html`<text class="soft" x="${x}" y="${HEIGHT + 14}" text-anchor="${anchor}" font-size="10">${text}</text>`;
  return html`<svg class="histogram" role="img" aria-label="Histogram of ${of}" viewBox="0 0 ${WIDTH} ${HEIGHT + 18}">${shapes}
${label(bars[0].from, 0, 'start')}${of === 'lengths' && label('characters', WIDTH / 2, 'middle')}${label(bars[bars.length - 1].from, WIDTH, 'end')}</svg>`;
}

function card(
  { name, type, nulls, distinct, min, max, shortest, longest, commonest, histogram }: ColumnProfile,
  rows: number,
) {
  const repeated = commonest
    .filter(({ count }) => count > 1)
    .map(
      ({
        value,
        count,
      }) => html`<tr><td>${value === '' ? html`<i>empty</i>` : shortened(value, 40)}</td><td class="number">${countText(count)}</td>
<td style="width: 30%"><span class="bar" style="width: ${(100 * count) / rows}%"></span></td></tr>`,
    );
  return html`<section><h2>${name} <span class="soft">${type}</span></h2>
<p>${countText(distinct)} distinct, ${countText(nulls)} NULL${longest !== null && `, ${shortest === longest ? '' : `${shortest} to `}${longest} long`}</p>
${min !== null && html`<p><code>${shortened(min, 40)}</code> <span class="soft">to</span> <code>${shortened(max ?? '', 40)}</code></p>`}
${drawHistogram(histogram)}<table>${repeated}</table></section>`;
}

/** A profile as one HTML file that needs no network. */
export function renderProfile({ rows, columns, keys }: Profile, title = 'Profile'): string {
  return htmlPage(
    title,
    html`<h1>${title}</h1>${tiles({ rows: countText(rows), columns: countText(columns.length) })}
<section class="keys"><h2>Candidate keys</h2>${keys.map((key) => key.join(' + ')).join(', ') || 'None'}</section>
<div class="columns">${columns.map((column) => card(column, rows))}</div>`,
  );
}
