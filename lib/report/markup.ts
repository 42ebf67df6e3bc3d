// HTML in which all that is put in is text, unless it was itself made here.

class Markup {
  constructor(readonly text: string) {}
}

export type { Markup };

type Part = Markup | string | number | false | null | undefined | readonly Part[];

function textOf(part: Part): string {
  if (part instanceof Markup) return part.text;
  if (Array.isArray(part)) return part.map(textOf).join('');
  return part === false ? '' : String(part ?? '').replace(/[&<>"']/g, (mark) => `&#${mark.charCodeAt(0)};`);
}

export function html(strings: TemplateStringsArray, ...parts: Part[]): Markup {
  return new Markup(strings.reduce((text, string, index) => text + textOf(parts[index - 1]) + string));
}

const STYLE = html`
:root { color-scheme: light dark; --ink: #1d2430; --soft: #5d6878; --line: #dde2ea; --card: #fff; --page: #f4f6f9;
  --accent: #2f6fde; --good: #1a8050; --bad: #cc3340; --slow: #b45f06; }
@media (prefers-color-scheme: dark) { :root { --ink: #e6eaf1; --soft: #9aa6b8; --line: #323b4a; --card: #1b212c;
  --page: #12161d; --accent: #6b9dfa; --good: #4cc38a; --bad: #ff7a84; --slow: #f5a84a; } }
body { margin: 0 auto; max-width: 1120px; padding: 20px 24px 40px; background: var(--page); color: var(--ink);
  font: 14px/1.45 system-ui, sans-serif; font-variant-numeric: tabular-nums; overflow-wrap: anywhere; }
h1 { font-size: 22px; margin: 0; } h2 { font-size: 16px; margin: 0 0 8px; } p { margin: 4px 0 10px; }
section, .tiles div { background: var(--card); border: 1px solid var(--line); border-radius: 10px; padding: 14px 18px; }
section { margin-top: 14px; overflow-x: auto; }
.tiles { display: grid; grid-template-columns: repeat(auto-fit, minmax(110px, 1fr)); gap: 14px; margin-top: 14px; }
.tiles b { display: block; font-size: 22px; }
.soft, th { color: var(--soft); font-weight: 400; } .succeeded { color: var(--good); } .slow { color: var(--slow); }
.failed, .cancelled { color: var(--bad); }
.error { border-color: var(--bad); white-space: pre-wrap; }
table { border-collapse: collapse; width: 100%; margin-top: 8px; }
th, td { text-align: left; padding: 4px 14px 4px 0; border-bottom: 1px solid var(--line); overflow-wrap: break-word; }
tr:last-child td { border: 0; } .number { text-align: right; white-space: nowrap; }
.bar { display: block; height: 10px; min-width: 1px; border-radius: 3px; background: var(--accent); }
.columns { display: grid; grid-template-columns: repeat(auto-fill, minmax(320px, 1fr)); column-gap: 14px; }
svg { display: block; margin: 0 auto; font-size: 12px; } svg text { fill: var(--ink); } svg .soft { fill: var(--soft); }
summary { cursor: pointer; }`;

/** A whole file, which runs no script and loads nothing. */
export function htmlPage(title: string, body: Markup): string {
  return html`<!doctype html><html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1"><title>${title}</title>
<style>${STYLE}</style></head><body>${body}</body></html>
`.text;
}

/** A row of large figures, by their labels. */
export function tiles(figures: Record<string, string>): Markup {
  const each = Object.entries(figures).map(
    ([label, figure]) => html`<div><b>${figure}</b><span class="soft">${label}</span></div>`,
  );
  return html`<div class="tiles">${each}</div>`;
}

export const shortened = (text: string, most: number): string =>
  text.length > most ? `${text.slice(0, most - 1).toWellFormed()}…` : text;
