// The worker's side of a job: its inputs, the names of its writes, and what it tells the parent.

import { MillraceError, messageOf, UsageError } from '../errors.js';
import type { JobWrite } from '../flow/ambient.js';
import type { TaskRecord } from '../report/task-record.js';
import type { Secrets } from '../secrets.js';
import type { Codec } from './codec.js';
import type { PackageEvent } from './events.js';
import { type Entry, Finished, missingResult } from './finished.js';
import { JOB_VERSION, type Job, type JobEvent, type JobOutcome } from './job.js';
import { variableFor } from './parameters.js';
import type { Scope } from './scope.js';

const EVENT_MILLISECONDS = 200;

/** What a worker gives a package with a job. */
export interface JobHost {
  /** Names the worker in records. */
  worker: string;
  signal: AbortSignal;
  /** Fails the job with its reason. */
  fault: AbortSignal;
  onEvents(events: JobEvent[]): void;
}

/** A write that this process has come to, and that has not failed. */
interface Passed {
  name: string;
  kind: string;
  trail: string;
  address: readonly string[];
  /** An earlier process had committed it. */
  isLeftOut?: boolean;
}

export class JobRun extends Finished {
  private readonly kept: Entry[] = [];
  private readonly spent: Set<string>;
  /** By each kind of write, a turn below which all are spent. */
  private readonly turns = new Map<string, number>();
  private readonly passed = new Set<Passed>();
  /** By task, the last retry that has come to a write. */
  private readonly retries = new Map<TaskRecord, number | undefined>();
  private wroteOnceCancelled = false;
  private readonly numbers = new Map<TaskRecord, number>();
  private readonly unsent: JobEvent[] = [];
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly job: Job,
    private readonly host: JobHost,
    codec: Codec,
    private readonly secrets: Secrets,
  ) {
    super(codec);
    this.spent = new Set(job.spent);
    for (const entry of job.finished ?? []) this.add(entry);
  }

  get keep(): ((entry: Entry) => void) | undefined {
    return this.job.finished && ((entry) => this.kept.push(entry));
  }

  inputs(): { params: Record<string, unknown>; connections: Record<string, string>; maxConcurrent?: number } {
    const { version, params, withheld, connections, maxConcurrent } = this.job;
    const { worker } = this.host;
    if (version !== JOB_VERSION)
      throw new UsageError(`The job is from a later Millrace than the worker ${worker} has. Upgrade that.`);
    const firstSet = (variables: string[], what: string) => {
      const found = variables.find((variable) => process.env[variable]);
      if (!found) throw new UsageError(`The worker ${worker} lacks the ${what}. Set ${variables[0]} where it runs.`);
      return `env:${found}`;
    };
    for (const name of withheld) firstSet([variableFor('PARAM', name)], `secret parameter ${name}`);
    const targets = Object.entries(connections).map(([name, all]) => [name, firstSet(all, `connection ${name}`)]);
    return { params: this.codec.decode(params) as never, connections: Object.fromEntries(targets), maxConcurrent };
  }

  /** A write is known by its tasks, by what it does, and by its turn among the like. One that is undone has no turn. */
  write(scope: Scope, what: unknown): JobWrite {
    const { trail = '', address } = scope.setting;
    this.noticeRetries(scope);
    const { codec, spent, turns } = this;
    const kind = codec.digest([this.job.id, trail, what]);
    let turn = turns.get(kind) ?? 1;
    while (spent.has(`${kind} ${turn}`)) turn++;
    turns.set(kind, turn);
    const write: Passed = { name: `${kind} ${turn}`, kind, trail, address };
    spent.add(write.name);
    this.passed.add(write);
    this.wroteOnceCancelled ||= this.host.signal.aborted;
    return {
      job: this.job.id,
      name: write.name,
      digest: codec.digest,
      encode: (result) => JSON.stringify(codec.encode(result)),
      decode(text) {
        write.isLeftOut = true;
        const { result, lost } = JSON.parse(text);
        return lost
          ? missingResult(`The job had committed this before, but its result is gone, as ${lost}.`)
          : codec.decode(result);
      },
      undo: () => this.undo(write),
    };
  }

  /** A try that only left writes out has changed nothing. Were the next to delete anew, it would still leave out the load. */
  private noticeRetries({ setting: { parent, record, trail } }: Scope): void {
    if (parent) this.noticeRetries(parent);
    if (this.retries.get(record) === record.attempts) return;
    this.retries.set(record, record.attempts);
    const own = [...this.passed].filter((write) => `${write.trail}\n`.startsWith(`${trail}\n`));
    if (own.every(({ isLeftOut }) => isLeftOut)) for (const write of own) this.undo(write);
  }

  private undo(write: Passed): void {
    // By now the turn may be another write's.
    if (!this.passed.delete(write)) return;
    this.spent.delete(write.name);
    this.turns.delete(write.kind);
  }

  tell(event: PackageEvent): void {
    const { error: _, task, ...happening } = event as PackageEvent & { error?: unknown };
    const number = this.numbers.getOrInsert(task, this.numbers.size);
    if (number === 0) task.worker = this.host.worker;
    const flows = event.type === 'end' && number > 0 ? task.flows : undefined;
    const isSuperseded = (other?: JobEvent) => other?.type === 'progress' && other.number === number;
    if (event.type === 'progress' && isSuperseded(this.unsent.at(-1))) this.unsent.pop();
    this.unsent.push({ ...happening, number, task: { ...task, flows, tasks: undefined } });
    this.timer ??= setTimeout(() => this.host.onEvents(this.takeEvents()), EVENT_MILLISECONDS).unref();
  }

  async outcomeOf(run: () => Promise<{ result: unknown }>): Promise<JobOutcome> {
    const ending = await run().then(
      ({ result }) => ({ result: this.codec.encode(result) }),
      (error) => this.failure(error),
    );
    return { ...ending, record: this.numbers.keys().next().value, events: this.takeEvents() };
  }

  private failure(error: unknown): JobOutcome {
    const isCancelled = this.host.signal.aborted;
    const finished = new Set(this.kept.map(({ task }) => JSON.stringify(task)));
    const spared = [...this.passed].filter(({ address }) =>
      address.some((_, index) => finished.has(JSON.stringify(address.slice(0, index + 1)))),
    );
    const next = {
      finished: this.kept,
      spent: [...this.job.spent, ...spared.map(({ name }) => name)],
      // What a cancelled job had committed stands, unless it has cleaned up since.
      startsOver: spared.length < this.passed.size && (!isCancelled || this.wroteOnceCancelled),
    };
    if (isCancelled) return { cancelled: true, ...next };
    this.secrets.hideIn(error);
    const isPlain = (value: unknown) => ['string', 'number', 'boolean'].includes(typeof value);
    const fields = error instanceof MillraceError ? Object.entries(error).filter(([, value]) => isPlain(value)) : [];
    const name = error instanceof Error ? error.name : 'Error';
    const message = this.secrets.hide(messageOf(error));
    return { error: { ...Object.fromEntries(fields), name, message }, ...next };
  }

  private takeEvents(): JobEvent[] {
    clearTimeout(this.timer);
    this.timer = undefined;
    return this.unsent.splice(0);
  }
}
