import { basename, dirname, extname, relative, resolve } from 'node:path';
import type { Value } from '../buffer/schema.js';
import { checkOptions, quoted, UsageError } from '../errors.js';
import { pathOf } from '../flow/byte-reader.js';
import { Secrets } from '../secrets.js';
import { Checkpoint, type Owner } from './checkpoint.js';
import { loadCodec } from './codec.js';
import { Connections } from './connections.js';
import { controlsOf, type ForEachFunction, type TaskFunction } from './context.js';
import { importPackage } from './import-package.js';
import type { Job, JobOutcome, JobQueue, JobRequest } from './job.js';
import type { JobHost, JobRun } from './job-run.js';
import {
  type ChildOptions,
  type PackageHost,
  type PackageInputs,
  type PackageOptions,
  type PackageRunOptions,
  RUN_OPTIONS,
} from './options.js';
import { declaredParameters, type Parameter, parameterValues, variableFor } from './parameters.js';
import { type PackageRun, runRoot } from './run.js';
import { callingScope, type Scope } from './scope.js';
import { checkMaxConcurrent, Slots } from './slots.js';
import { checkTask, parentFor, startTask, type TaskContext } from './task.js';

type Child<T> = string | URL | Package<T>;

/** What a package's function is given. */
export interface PackageContext<Params, Db> extends Omit<TaskContext, 'attempt'> {
  params: Params;
  db: Db;
  task: TaskFunction;
  forEach: ForEachFunction;
  /** Runs a child package as a task, with this one's connections. A path is relative to this one's file. */
  runPackage<T = unknown>(
    child: Child<T>,
    params?: PackageInputs['params'],
    options?: ChildOptions & { disabled?: false },
  ): Promise<T>;
  runPackage<T = unknown>(
    child: Child<T>,
    params: PackageInputs['params'],
    options: ChildOptions,
  ): Promise<T | undefined>;
}

type PackageWork<Result> = (context: PackageContext<never, never>) => Promise<Result> | Result;

/** What a package has from the run, or from its parent. */
interface Heritage {
  secrets: Secrets;
  connections: Connections;
  targets: Readonly<Record<string, unknown>>;
  maxConcurrent?: number;
  isChild?: boolean;
}

interface Bound {
  params: Record<string, Value>;
  db: Record<string, unknown>;
  problems: string[];
}

const nameOfFile = (path: string) => basename(path, extname(path));

/** An async function with its parameters and connections. `definePackage` makes one. */
export class Package<Result = unknown> {
  private readonly parameters: Map<string, Parameter>;

  constructor(
    private readonly host: PackageHost,
    private readonly options: PackageOptions,
    private readonly work: PackageWork<Result>,
    /** The file that defines it, and whether it is known to be that file's default export. */
    private readonly source: { file?: string; exported?: boolean },
  ) {
    if (typeof work !== 'function' || typeof options !== 'object')
      throw new UsageError(
        'definePackage takes options and then a function: definePackage({}, async ({ task }) => …).',
      );
    checkOptions('definePackage', options, ['name', 'params', 'connections', 'maxConcurrent']);
    checkMaxConcurrent(options.maxConcurrent ?? -1);
    if (!Array.isArray(options.connections ?? []))
      throw new UsageError("connections is a list of names: connections: ['source', 'warehouse'].");
    this.parameters = declaredParameters(options.params ?? {});
  }

  /** The default export of a .js or .ts file. */
  static async load<Result = unknown>(location: string | URL): Promise<Package<Result>> {
    const { file, exported } = await importPackage(pathOf(location));
    return (exported as Package<Result>).exportedBy(file);
  }

  get name(): string {
    return this.options.name ?? nameOfFile(this.source.file ?? 'package');
  }

  /** What is missing or wrong in the inputs of a run, as sentences. It connects to nothing and runs nothing. */
  check({ params = {}, connections = {} }: PackageInputs = {}): string[] {
    return this.bind(params, { secrets: new Secrets(), connections: new Connections(), targets: connections }).problems;
  }

  /** Runs it, and settles when every task that it started has. The error of a failed run has its record as `run`. */
  async run(options: PackageRunOptions = {}): Promise<PackageRun<Result>> {
    checkOptions('run', options, RUN_OPTIONS);
    return this.start(options, new Secrets());
  }

  /** Runs it for a worker. Whatever happens is in the outcome. */
  async runJob(given: Job, host: JobHost): Promise<JobOutcome> {
    const secrets = new Secrets();
    const job = new (await import('./job-run.js')).JobRun(given, host, await loadCodec(secrets), secrets);
    const signal = AbortSignal.any([host.signal, host.fault]);
    return job.outcomeOf(async () =>
      this.start({ ...job.inputs(), signal, onEvent: (event) => job.tell(event) }, secrets, job),
    );
  }

  private async start(options: PackageRunOptions, secrets: Secrets, job?: JobRun): Promise<PackageRun<Result>> {
    const { params = {}, connections: targets = {}, maxConcurrent, signal, onEvent, taps } = options;
    checkMaxConcurrent(maxConcurrent ?? -1);
    const connections = new Connections();
    const heritage = { secrets, connections, targets, maxConcurrent };
    let queue: JobQueue | undefined;
    try {
      const bound = this.ready(params, heritage);
      if (options.queue !== undefined) queue = await this.host.openQueue(options.queue);
      const sender = queue && new (await import('./send-job.js')).JobSender(queue, await loadCodec(secrets), heritage);
      const path = options.checkpoint === undefined ? undefined : pathOf(options.checkpoint);
      const checkpoint =
        path === undefined ? undefined : await Checkpoint.open(path, this.owner(path, bound, heritage), secrets);
      const slots = this.slots(heritage);
      const root = { name: this.name, slots, secrets, checkpoint, job, sender, signal, onEvent, taps };
      return await runRoot(root, (context) => this.call(context, bound, heritage));
    } finally {
      await Promise.all([connections.close(), queue?.close()]);
    }
  }

  private exportedBy(file: string): Package<Result> {
    return new Package(this.host, this.options, this.work, { file, exported: true });
  }

  private bind(
    given: Readonly<Record<string, unknown>>,
    { secrets, connections, targets, isChild }: Heritage,
    names = this.options.connections ?? [],
  ): Bound {
    const problems: string[] = [];
    const params = parameterValues(this.parameters, given, secrets, problems);
    const db = connections.resolve(this.host.connector, names, targets, problems, !isChild);
    return { params, db, problems: problems.map((problem) => secrets.hide(problem)) };
  }

  private ready(given: Readonly<Record<string, unknown>>, heritage: Heritage, names?: readonly string[]): Bound {
    const bound = this.bind(given, heritage, names);
    if (bound.problems.length === 0) return bound;
    throw new UsageError([`The package ${quoted(this.name)} cannot run.`, ...bound.problems].join('\n  '));
  }

  private slots({ maxConcurrent }: Heritage): Slots {
    return Slots.ofPackage(maxConcurrent ?? this.options.maxConcurrent ?? -1);
  }

  /** What tells it from other packages, as seen from a folder, and its parameters without the secret ones. */
  private identity(folder: string, { params }: Bound): Pick<Owner, 'package' | 'params'> {
    const { name } = this.options;
    const { file, exported } = this.source;
    const unnamed = file && exported ? { file: relative(folder, file) } : { code: String(this.work) };
    return {
      package: name === undefined ? unnamed : { name },
      params: Object.fromEntries(Object.entries(params).filter(([param]) => !this.parameters.get(param)?.secret)),
    };
  }

  private owner(checkpoint: string, bound: Bound, { connections, targets }: Heritage): Owner {
    const { connector } = this.host;
    return {
      ...this.identity(dirname(checkpoint), bound),
      reached: () =>
        [...connections.byName].flatMap(([name, connection]): [string, string][] => {
          const { place, reached } = connector.describe(connection);
          return reached ? [[name, place]] : [];
        }),
      // It may be one that only a child declares.
      placeOf(name) {
        const connection = connections.resolve(connector, [name], { [name]: targets[name] }, [])[name];
        return connection ? connector.describe(connection).place : undefined;
      },
    };
  }

  private call({ signal, progress }: TaskContext, { params, db }: Bound, heritage: Heritage) {
    const root = callingScope() as Scope;
    const inherited = { ...heritage, isChild: true, targets: { ...heritage.targets, ...db } };
    return this.work({
      ...controlsOf(root),
      params: params as never,
      db: db as never,
      signal,
      warn: (message) => (callingScope() ?? root).warn(message),
      progress,
      runPackage: <T>(child: Child<T>, given = {}, options = {}) =>
        this.startChild(root, inherited, child, given, options),
    });
  }

  private asJob(
    given: Readonly<Record<string, unknown>>,
    params: JobRequest['params'],
    { targets }: Heritage,
  ): JobRequest {
    const isGiven = (name: string) => (given[name] ?? process.env[variableFor('PARAM', name)]) !== undefined;
    return {
      package: { file: this.source.file as string },
      params,
      withheld: [...this.parameters.keys()].filter((name) => !(name in params) && isGiven(name)),
      connections: Object.fromEntries((this.options.connections ?? []).map((name) => [name, targets[name]])),
    };
  }

  private startChild<T>(
    root: Scope,
    inherited: Heritage,
    child: Child<T>,
    given: Readonly<Record<string, unknown>>,
    { name: ownName, connections, ...options }: ChildOptions,
  ): Promise<T> {
    const isPath = typeof child === 'string' || child instanceof URL;
    if (!isPath && !(child instanceof Package))
      throw new UsageError('runPackage takes the path of a package, or one from definePackage.');
    const name = ownName ?? (isPath ? nameOfFile(pathOf(child)) : child.name);
    checkTask('runPackage', name, options, ['name', 'connections']);
    const parent = parentFor(root, options);
    const heritage = { ...inherited, targets: { ...inherited.targets, ...connections } };
    const start = async () => {
      const folder = dirname(this.source.file ?? '.');
      if (options.disabled) return startTask(parent, { name, kind: 'package', options }, () => undefined as T);
      const loaded = isPath ? await Package.load<T>(resolve(folder, pathOf(child))) : child;
      const { checkpoint, send } = parent.setting.shared;
      const own = (loaded.options.connections ?? []).filter((each) => connections?.[each]);
      const travels = isPath && send;
      // A worker has its own connections, so this process needs none but those that tell the child from its siblings.
      const bound = loaded.ready(given, heritage, travels ? own : undefined);
      const owner = loaded.identity(folder, bound);
      const places = own.map((each) => this.host.connector.describe(bound.db[each]).place);
      const key = checkpoint && `${name} ${checkpoint.keyFor([isPath && owner.package, owner.params, places])}`;
      const here = (context: TaskContext) =>
        loaded.call(context, travels ? loaded.ready(given, heritage) : bound, heritage);
      const slots = loaded.slots(heritage);
      const task = { name, kind: 'package' as const, options, key, interchangeable: isPath, slots };
      const request = travels && loaded.asJob(given, owner.params, heritage);
      return startTask(parent, task, (context) => (request && travels<T>(request)) || here(context));
    };
    return parent.adopt(start());
  }
}
