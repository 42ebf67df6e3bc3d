// The parent's side of a job: what is sent, and how its events and record become those of the calling task.

import { isAbsolute, relative, sep } from 'node:path';
import { MillraceError, quoted, UsageError } from '../errors.js';
import type { TaskRecord } from '../report/task-record.js';
import type { Codec } from './codec.js';
import type { Connections } from './connections.js';
import { missingResult } from './finished.js';
import {
  JOB_VERSION,
  type Job,
  type JobEvent,
  type JobIdentity,
  type JobOutcome,
  type JobQueue,
  type JobRequest,
} from './job.js';
import { callingScope, type Scope } from './scope.js';

/** No task can have an empty name. */
const IDENTITY = '';

const newIdentity = (): JobIdentity => ({ id: crypto.randomUUID(), round: 0, spent: [] });

/** The sending of one run's jobs. */
export class JobSender {
  count = 0;
  /** A retry goes on from these. */
  private readonly unfinished = new Map<string, JobIdentity>();

  constructor(
    readonly queue: JobQueue,
    private readonly codec: Codec,
    private readonly run: {
      connections: Connections;
      targets: Readonly<Record<string, unknown>>;
      maxConcurrent?: number;
    },
  ) {}

  /** Has a worker do the calling task's work. Gives nothing if a connection is one that only this process has. */
  send<T>(request: JobRequest): Promise<T> | undefined {
    const scope = callingScope() as Scope;
    const connections: Job['connections'] = {};
    for (const [name, target] of Object.entries(request.connections)) {
      connections[name] = this.run.connections.variablesFor(name, target, target === this.run.targets[name]);
      if (connections[name].length > 0) continue;
      scope.warn(
        `It runs here and not on a worker, as its connection ${name} is not one that a worker can know by name.`,
      );
      return undefined;
    }
    const { result: params, lost } = this.codec.encode(request.params);
    if (lost)
      throw new UsageError(
        'A parameter holds a secret, which must not go to the queue. Declare it with secret: true, or make it a connection.',
      );
    const work = { package: this.nameOf(request), params, withheld: request.withheld ?? [], connections };
    this.count++;
    return (scope.setting.parent ?? scope).setting.slots.whileElsewhere(() => this.untilDone<T>(scope, work));
  }

  private nameOf({ package: given }: JobRequest): Job['package'] {
    if (!('file' in given)) return given;
    const parts = relative(this.queue.root, given.file).split(sep);
    if (parts[0] !== '..' && !isAbsolute(parts.join(sep))) return { path: parts.join('/') };
    throw new UsageError(
      `${given.file} is outside ${this.queue.root}, so a worker cannot find it. Give a folder that holds it as the root (--root).`,
    );
  }

  private async untilDone<T>(scope: Scope, work: Omit<Job, keyof JobIdentity | 'version'>): Promise<T> {
    const { shared, address, keep, signal, record } = scope.setting;
    const { checkpoint } = shared;
    const key = JSON.stringify([scope.path, work]);
    const stored = keep && (checkpoint?.recall([...address, IDENTITY])?.result as JobIdentity | undefined);
    let identity = this.unfinished.get(key) ?? stored ?? newIdentity();
    this.unfinished.delete(key);
    const note = () => checkpoint && keep?.(checkpoint.entryFor([...address, IDENTITY], identity));
    if (identity !== stored) note();
    const finished = keep && checkpoint?.inside(address).filter(({ task }) => task[0] !== IDENTITY);

    for (;;) {
      const job = { version: JOB_VERSION, ...identity, ...work, maxConcurrent: this.run.maxConcurrent, finished };
      const echo = new Echo(scope);
      const leave = () => this.unfinished.set(key, identity);
      // After a timeout the job may yet succeed, or answer only when the retry has begun.
      signal.addEventListener('abort', leave);
      const outcome = await this.queue
        .run(job, echo, signal)
        .catch((error) => {
          leave();
          echo.close();
          throw error;
        })
        .finally(() => signal.removeEventListener('abort', leave));
      echo.close(outcome);
      if (!outcome.error && !outcome.cancelled) return this.resultOf(outcome, record) as T;
      for (const entry of outcome.finished ?? []) {
        finished?.push(entry);
        keep?.({ ...entry, task: [...address, ...entry.task] });
      }
      const { startsOver, spent = identity.spent } = outcome;
      identity = startsOver ? newIdentity() : { id: identity.id, round: identity.round + 1, spent };
      note();
      // It was an earlier run that cancelled it.
      if (outcome.cancelled && !signal.aborted) continue;
      leave();
      signal.throwIfAborted();
      const error = Object.assign(
        new (outcome.error?.name === 'UsageError' ? UsageError : MillraceError)(''),
        outcome.error,
      );
      if (echo.hasReported) shared.reported.add(error);
      throw error;
    }
  }

  private resultOf({ result = {} }: JobOutcome, { name }: TaskRecord): unknown {
    return result.lost
      ? missingResult(`The result of ${quoted(name)} cannot come back from its worker, as ${result.lost}.`)
      : this.codec.decode(result.result);
  }
}

/** Raises the events of a job as those of the task that waits for it. */
class Echo {
  hasReported = false;
  private readonly running = new Map<number, JobEvent>();

  constructor(private readonly scope: Scope) {}

  warn(message: string): void {
    this.scope.warn(message);
  }

  events(events: readonly JobEvent[]): void {
    const { shared, path, record } = this.scope.setting;
    for (const event of events) {
      const { number, ...happening } = event;
      const isOwn = event.path.length === 0;
      // Its worker died, and another has begun it again.
      if (isOwn && event.type === 'start') this.endAll();
      if (isOwn && ['start', 'end', 'error'].includes(event.type)) continue;
      const task = isOwn ? record : Object.assign(this.running.get(number)?.task ?? {}, event.task);
      if (event.type === 'start') this.running.set(number, { ...event, task });
      if (event.type === 'end') this.running.delete(number);
      this.hasReported ||= event.type === 'error';
      const told = happening.type === 'error' ? { error: new MillraceError(happening.message) } : undefined;
      shared.onEvent?.({ ...happening, ...told, path: [...path, ...event.path], task } as never);
    }
  }

  close({ events = [], record: remote }: JobOutcome = {}): void {
    this.events(events);
    this.endAll();
    const { record } = this.scope.setting;
    if (!remote) return;
    record.worker = remote.worker;
    for (const part of ['warnings', 'flows', 'tasks'] as const)
      if (remote[part]) record[part] = [...(record[part] ?? []), ...remote[part]] as never;
  }

  private endAll(): void {
    const open = [...this.running.values()].reverse();
    this.events(open.map((event) => ({ ...event, type: 'end', task: { ...event.task, status: 'cancelled' } })));
  }
}
