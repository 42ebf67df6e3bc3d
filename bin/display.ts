// What a run shows on standard error: live on a terminal, else as plain lines or as JSON.

import { type PackageEvent, type PackageRecord, type Progress, type RunRecord, totalsOf } from 'millrace';
import { countText, timeText } from 'millrace/kernel';
import { measureWideText, progressLine } from './progress-line.js';
import { type Colour, isTerminal, LiveLines, painted, printable } from './terminal.js';

export interface DisplayOptions {
  quiet?: boolean;
  log?: 'live' | 'plain' | 'json';
}

interface Running {
  path: readonly string[];
  name: string;
  started: number;
  progress?: Progress;
}

const [LIVE_MILLISECONDS, LINE_MILLISECONDS] = [150, 5000];
const COLOURS: Record<string, Colour> = {
  succeeded: 'green',
  failed: 'red',
  error: 'red',
  cancelled: 'yellow',
  warning: 'yellow',
};

export class Display {
  private readonly mode;
  private readonly running = new Map<object, Running>();
  private readonly timer;
  private live: LiveLines | undefined;

  constructor(private readonly options: DisplayOptions) {
    this.mode = options.log ?? (isTerminal() ? 'live' : 'plain');
    const period = this.mode === 'live' ? LIVE_MILLISECONDS : LINE_MILLISECONDS;
    this.timer = options.quiet ? undefined : setInterval(() => this.showProgress(), period).unref();
  }

  /** Shows a flow that is no task of a package. Returns what takes its progress. */
  follow(name: string): (progress: Progress) => void {
    const flow: Running = { path: [], name, started: performance.now() };
    this.running.set(flow, flow);
    return (progress) => Object.assign(flow, { progress });
  }

  tell(event: PackageEvent): void {
    const { type, path, task } = event;
    const name = path.join(' > ') || task.name;
    if (event.type === 'progress') {
      const { done, total, unit, fraction } = event;
      Object.assign(this.running.get(task) ?? {}, { progress: { done, total, unit, fraction } });
    } else if (event.type === 'warning' || event.type === 'error') {
      if (type === 'warning' || path.length > 0)
        this.line(type, `${name}: ${event.message}`, { type, path, message: event.message });
    } else if (type === 'start') {
      this.running.set(task, { path, name, started: performance.now() });
      if (!this.options.quiet && this.mode !== 'live') this.line('started', name, { type, path, kind: task.kind });
    } else {
      this.running.delete(task);
      // On a terminal, the thousands of iterations of a loop would push all else away.
      if (this.options.quiet || (this.mode === 'live' && (path.length !== 1 || task.kind === 'iteration'))) return;
      const { status, milliseconds, kind, flows, tasks } = task;
      const totals = flows || tasks ? totalsOf(task) : undefined;
      const rows = totals?.written ? `, ${countText(totals.written)} row${totals.written === 1 ? '' : 's'}` : '';
      const more = status === 'disabled' || status === 'restored' ? '' : ` (${timeText(milliseconds)}${rows})`;
      this.line(status, name + more, { type, path, kind, status, milliseconds, ...totals });
    }
  }

  /** Something that the user should know of, which `quiet` does not hide. */
  warn(message: string): void {
    if (this.mode === 'json') this.line('', '', { type: 'warning', path: [], message });
    else console.error(`${painted('yellow', 'millrace:')} ${printable(message)}`);
  }

  /** A result, in words or as its figures. */
  sumUp(text: string, figures: object): void {
    if (this.options.quiet) return;
    if (this.mode === 'json') this.line('', '', { type: 'summary', ...figures });
    else console.error(text);
  }

  close(record?: RunRecord | PackageRecord): void {
    clearInterval(this.timer);
    this.live?.close();
    if (!record || (record.status !== 'succeeded' && this.mode !== 'json')) return;
    const { status, milliseconds } = record;
    const totals = totalsOf(record);
    const rows = Object.entries(totals).map(([what, count]) => `${countText(count)} ${what}`);
    this.sumUp(`${painted('green', 'Done')} in ${timeText(milliseconds)}: ${rows.join(', ')}.`, {
      status,
      milliseconds,
      ...totals,
    });
  }

  private line(word: string, text: string, data: object): void {
    const time = new Date().toISOString();
    if (this.mode === 'json') console.error(JSON.stringify({ time, ...data }));
    else
      console.error(
        `${this.mode === 'live' ? '' : `${time} `}${painted(COLOURS[word] ?? 'dim', word.padEnd(9))} ${printable(text)}`,
      );
  }

  private showProgress(): void {
    const all = [...this.running.values()];
    const isParent = ({ path }: Running) =>
      all.some((other) => other.path.length > path.length && path.every((name, at) => name === other.path[at]));
    const shown = all.filter((task) => task.progress || !isParent(task));
    const lineOf = ({ name, progress, started }: Running, width: number) =>
      progressLine(printable(name), progress, performance.now() - started, width, this.mode === 'live');
    if (this.mode !== 'live') {
      for (const task of shown)
        this.line('running', lineOf(task, 1000), { type: 'progress', path: task.path, ...task.progress });
      return;
    }
    const [width, height] = [(process.stderr.columns || 80) - 1, Math.max(1, (process.stderr.rows || 24) - 3)];
    const more = shown.length > height ? [painted('dim', `and ${shown.length - height} more`)] : [];
    if (!this.live) void measureWideText();
    this.live ??= new LiveLines();
    this.live.show([
      ...shown.slice(0, height).map((task) => lineOf(task, width).replace(/█+/, (bar) => painted('cyan', bar))),
      ...more,
    ]);
  }
}
