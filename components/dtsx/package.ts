import { resolve } from 'node:path';
import {
  checkOptions,
  messageOf,
  type PackageInputs,
  type PackageRun,
  type PackageRunOptions,
  quoted,
  UsageError,
} from 'millrace/kernel';
import { definePackage } from '../tasks/index.js';
import { checkSite } from './check.js';
import { maxConcurrentOf, runSite } from './control.js';
import type { DtsxOptions } from './options.js';
import { Paths } from './paths.js';
import { Lack, type Problem } from './problems.js';
import { type PackageFile, readPackage } from './project.js';
import { type Session, Site } from './site.js';

/** What a check found. The notes are of what is left out and changes no result. */
export interface Inspection {
  problems: Problem[];
  notes: string[];
}

/** dtexec's `\Package\Task.Variables[User::x].Value` as `\Package\Task.User::x`. */
const keyOf = (name: string) => name.replace(/\.Variables\[(.*?)\](?:\.Value|\.Properties\[Value\])?$/, '.$1');

const problemText = ({ where, message }: Problem): string => (where ? `${where}: ${message}` : message);

/** An SSIS package, which is checked and run as one from `definePackage` is. `loadPackage` makes one. */
export class DtsxPackage {
  private file: PackageFile | undefined;

  constructor(
    private readonly path: string,
    private readonly options: DtsxOptions = {},
  ) {
    checkOptions('loadPackage', options, ['mapPath', 'scripts', 'createTables', 'ignoreConfigurations']);
  }

  /** All that keeps it from running. It connects to nothing and runs nothing. With `strict`, an input that it has no use for is a problem too. */
  inspect(inputs: PackageInputs = {}, strict = true): Inspection {
    const findings: Session['findings'] = { problems: [], notes: [], matched: new Set(), databases: new Set() };
    const session = { ...this.session(inputs), findings };
    const { problems, notes, matched } = findings;
    try {
      checkSite(this.root(session));
    } catch (error) {
      return {
        problems: [{ kind: error instanceof Lack ? error.kind : 'invalid', where: '', message: messageOf(error) }],
        notes,
      };
    }
    const declared = (this.file as PackageFile).connections.map((each) => each.get('ObjectName').toLowerCase());
    const stray = [
      ...[...session.values.keys()]
        .filter((name) => !matched.has(name))
        .map((name) => ['parameter', 'parameter or variable', name]),
      ...Object.keys(session.targets)
        .filter((name) => !matched.has(`connection ${name}`) && !declared.includes(name.toLowerCase()))
        .map((name) => ['connection', 'connection', name]),
    ];
    for (const [kind, what, name] of strict ? stray : [])
      problems.push({
        kind: kind as 'parameter',
        where: '',
        message: `There is no ${what} ${quoted(name)}. Check its name.`,
      });
    return { problems, notes };
  }

  check(inputs: PackageInputs = {}): string[] {
    return this.inspect(inputs).problems.map(problemText);
  }

  /** Refuses a package that is not ready, before any task starts. */
  async run({ params = {}, connections = {}, ...options }: PackageRunOptions = {}): Promise<PackageRun<void>> {
    const { problems, notes } = this.inspect({ params, connections });
    if (problems.length > 0)
      throw new UsageError([`${this.path} is not ready.`, ...problems.map(problemText)].join('\n  '));
    const { name, root, parameters } = this.file as PackageFile;
    const session = this.session({ params, connections });

    // Declaring what was given has a checkpoint refuse other values, and has secrets hidden.
    const secrets = parameters
      .filter(({ sensitive }) => sensitive)
      .flatMap((each) => [each.name, each.name.replace(/.*::/, '')]);
    const { mapPath } = this.options;
    const given: Record<string, unknown> = { ...params, 'mapped paths': JSON.stringify(mapPath ?? {}) };
    for (const [each, target] of Object.entries(connections))
      given[`connection ${each}`] = (target as { name?: string })?.name ?? target;
    const declared = Object.keys(given).map((each) => [
      each,
      { type: 'string?', secret: secrets.includes(keyOf(each).replace(/^\\Package\./, '')) },
    ]);
    const own = definePackage(
      { name, params: Object.fromEntries(declared), maxConcurrent: maxConcurrentOf(root) },
      (controls) => {
        for (const note of notes) controls.warn(note);
        return runSite(Object.assign(this.root(session), { controls }), controls.signal);
      },
    );
    try {
      return await own.run({ ...options, params: given });
    } finally {
      const made = [...session.databases].filter(([target, database]) => target !== database);
      await Promise.allSettled(made.map(([, database]) => database.close()));
    }
  }

  private session({ params = {}, connections = {} }: PackageInputs): Session {
    const values = new Map(Object.entries(params).map(([name, value]) => [keyOf(name), value]));
    const { options } = this;
    return {
      options,
      paths: new Paths(options.mapPath),
      values,
      targets: connections,
      databases: new Map(),
      caches: new Map(),
    };
  }

  private root(session: Session): Site {
    this.file ??= readPackage(resolve(this.path));
    return new Site(session, this.file, this.file.root);
  }
}
