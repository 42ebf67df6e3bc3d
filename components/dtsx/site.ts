// What a task or component is translated with. A check and a run use the same code, and differ only here.

import { hostname, userInfo } from 'node:os';
import lcid from 'lcid';
import { messageOf, type PackageContext, quoted, type RowBuffer } from 'millrace/kernel';
import type { Database } from '../sql/index.js';
import type { DtsxOptions } from './options.js';
import type { Paths } from './paths.js';
import { Lack, type Problem } from './problems.js';
import type { PackageFile } from './project.js';
import { converted, type Variable, Variables } from './variables.js';
import type { Element } from './xml.js';

/** What all the packages of a run, or of a check, share. */
export interface Session {
  options: DtsxOptions;
  paths: Paths;
  /** What the caller gave, by the names that packages have for them. */
  values: Map<string, unknown>;
  targets: Readonly<Record<string, unknown>>;
  databases: Map<unknown, Database>;
  caches: Map<string, RowBuffer[]>;
  /** Set in a check. */
  findings?: { problems: Problem[]; notes: string[]; matched: Set<string>; databases: Set<Database> };
}

/** Properties that change no result. */
const HARMLESS = new Set(['Description', 'Name', 'LoggingMode', 'DelayValidation', 'BypassPrepare', 'Disable']);

export const tagOf = (id: string): string | undefined =>
  Number(id) > 0 ? lcid.from(Number(id))?.replace(/_.*_|_/, '-') : undefined;

const clock = () =>
  new Date(Date.now() - new Date().getTimezoneOffset() * 60_000).toISOString().slice(0, 19).replace('T', ' ');

/** The stored properties of something, each of which an expression may replace. */
export class Properties {
  private readonly expressions: Map<string, string>;
  private readonly asked = new Set<string>();

  constructor(
    owner: Element,
    private readonly site: Site,
  ) {
    this.expressions = new Map(owner.all('PropertyExpression').map((each) => [each.get('Name'), each.text]));
  }

  has(name: string): boolean {
    return this.expressions.has(name);
  }

  get(name: string, stored = ''): string {
    this.asked.add(name);
    const expression = this.expressions.get(name);
    return expression === undefined ? stored : this.site.textOf(expression, stored);
  }

  /** Says that a property is of no concern here. */
  pass(name: string): void {
    this.asked.add(name);
  }

  passAll(start: string): void {
    for (const name of this.expressions.keys()) if (name.startsWith(start)) this.pass(name);
  }

  /** Refuses an expression that nothing has asked for, as it would otherwise be ignored. */
  finish(harmless: readonly string[] = []): void {
    const stray = [...this.expressions.keys()].find(
      (name) => !this.asked.has(name) && !HARMLESS.has(name) && !harmless.includes(name),
    );
    if (stray)
      throw new Lack(
        'unsupported',
        `An expression for the property ${stray} is not supported. Set the property itself.`,
      );
  }
}

/** A package, container, task or handler, as it runs or is checked. */
export class Site {
  readonly variables: Variables;
  readonly properties: Properties;
  readonly name: string;
  readonly path: string;
  /** By each database, the transaction that it is in here. */
  transactions: ReadonlyMap<Database, Database>;
  errors: unknown[] = [];
  /** So many fail it, unless this is 0. */
  readonly mostErrors: number;
  /** Events are raised from it. They are not from inside a handler. */
  readonly raises: boolean;
  controls!: Pick<PackageContext<unknown, unknown>, 'task' | 'forEach' | 'runPackage'>;

  constructor(
    readonly session: Session,
    readonly file: PackageFile,
    readonly element: Element,
    readonly parent?: Site,
  ) {
    const isPackage = element === file.root;
    this.name = isPackage ? file.name : element.get('ObjectName') || element.get('EventName') || element.tag;
    this.path = isPackage ? '\\Package' : `${parent?.path}\\${this.name}`;
    this.variables = new Variables(parent?.variables, tagOf(element.get('LocaleID')) ?? parent?.variables.locale);
    this.properties = new Properties(element, this);
    this.transactions = element.get('TransactionOption') === '0' ? new Map() : (parent?.transactions ?? new Map());
    this.mostErrors = element.integer('MaxErrorCount', 1);
    this.raises = element.tag !== 'EventHandler' && (parent?.raises ?? true);
    if (parent) this.controls = parent.controls;
    this.variables.addSystem(isPackage ? this.ofPackage() : this.ofChild());
    for (const variable of [...(isPackage ? file.parameters : []), ...Variables.declaredBy(element)])
      this.variables.add(this.given(variable));
  }

  get isCheck(): boolean {
    return this.session.findings !== undefined;
  }

  /** For messages. */
  get where(): string {
    return this.element === this.file.root && !this.parent
      ? ''
      : [this.parent?.where, this.name].filter(Boolean).join(' > ');
  }

  /** In a check, notes what some work lacks and goes on with a stand-in. */
  noting<T>(work: () => T, standIn: T, where = this.where): T {
    const { findings } = this.session;
    if (!findings) return work();
    try {
      return work();
    } catch (error) {
      const lack = error instanceof Lack ? error : new Lack('invalid', messageOf(error));
      const problem = { kind: lack.kind, where: lack.where ?? where, message: lack.message };
      if (!findings.problems.some((each) => each.where === problem.where && each.message === problem.message))
        findings.problems.push(problem);
      return standIn;
    }
  }

  /** Something that is left out, and that changes no result. */
  note(text: string): void {
    const notes = this.session.findings?.notes;
    if (notes && !notes.includes(text)) notes.push(text);
  }

  /** An expression's value as text. In a check, the values that it reads may not be those of a run. */
  textOf(expression: string, stored: string): string {
    if (this.isCheck) this.variables.check(expression);
    return this.orStored(
      () => converted('string', this.variables.evaluate(expression), quoted(expression)) as string,
      stored,
    );
  }

  variableText(name: string): string {
    if (this.isCheck) this.variables.check(`@[${name.trim()}]`);
    return this.orStored(() => this.variables.text(name), '');
  }

  /** A path on this machine. A check passes one that is known only as the package runs. */
  localPath(pathOf: () => string, where?: string): string {
    const { variables } = this;
    variables.sawVarying = false;
    const path = pathOf();
    if (
      this.isCheck &&
      variables.sawVarying &&
      this.session.paths.mapped(path) === undefined &&
      (path === '' || this.session.options.mapPath)
    )
      return 'unknown';
    return this.noting(() => this.session.paths.local(path), 'unknown', where);
  }

  private orStored(read: () => string, stored: string): string {
    try {
      return read();
    } catch (error) {
      if (!this.isCheck) throw error;
      this.variables.sawVarying = true;
      return stored;
    }
  }

  private given(variable: Variable): Variable {
    const { values, findings } = this.session;
    const short = variable.name.slice(variable.name.indexOf('::') + 2);
    const inPlace = [variable.name, short].map((name) => `${this.path}.${name}`);
    const key = [...inPlace, variable.name, short].find((name) => values.has(name));
    const varies = this.isCheck && setNames(this.file.root).has(short);
    // A child's own parameters come from its parent.
    if (key === undefined || (this.file.root === this.element && this.parent && variable.name.startsWith('$Package')))
      return { ...variable, varies };
    findings?.matched.add(key);
    return {
      ...variable,
      varies,
      lacking: undefined,
      expression: undefined,
      value: converted(variable.type, values.get(key), variable.name),
    };
  }

  private ofPackage() {
    const { element } = this;
    return {
      PackageName: element.get('ObjectName', this.name),
      PackageID: element.get('DTSID'),
      ExecutionInstanceGUID: `{${crypto.randomUUID().toUpperCase()}}`,
      ServerExecutionID: 0n,
      StartTime: clock(),
      ContainerStartTime: clock(),
      CreationDate: element.get('CreationDate'),
      MachineName: hostname(),
      UserName: process.env.USER ?? userInfo().username,
      InteractiveMode: false,
      LocaleID: element.integer('LocaleID'),
      ...Object.fromEntries(
        ['CreatorName', 'CreatorComputerName', 'VersionGUID', 'VersionComments'].map((name) => [
          name,
          element.get(name),
        ]),
      ),
      VersionMajor: element.integer('VersionMajor', 1),
      VersionMinor: element.integer('VersionMinor'),
      VersionBuild: element.integer('VersionBuild'),
    };
  }

  private ofChild(): Record<string, string> {
    const { element, name } = this;
    if (element.tag === 'EventHandler') return { EventHandlerStartTime: clock() };
    const common = { ContainerStartTime: clock(), ParentContainerGUID: this.parent?.element.get('DTSID') ?? '' };
    return element.get('ExecutableType').startsWith('STOCK:')
      ? common
      : { ...common, TaskName: name, TaskID: element.get('DTSID') };
  }
}

const namesByRoot = new WeakMap<Element, Set<string>>();

/** The variables that something in a package sets, without their namespaces. */
function setNames(root: Element): Set<string> {
  const setIn = ({
    tag,
    attributes: { VariableName, DtsVariableName, ParameterDirection, name, ...rest },
    text,
  }: Element) => [
    tag === 'ForEachVariableMapping' && VariableName,
    ParameterDirection !== 'Input' && DtsVariableName,
    rest.ReadWriteVariables,
    rest.StandardOutputVariable,
    (name === 'VariableName' || name === 'ReadWriteVariables') && text,
    ...[tag === 'ExpressionTask' ? rest.Expression : '', rest.InitExpression, rest.AssignExpression].map(
      (each) => each?.split('=')[0],
    ),
  ];
  if (!namesByRoot.has(root)) {
    const lists = [...root.descendants()].flatMap(setIn).filter(Boolean).join();
    namesByRoot.set(root, new Set(lists.split(',').map((each) => each.replace(/^.*::|[@[\]]/g, '').trim())));
  }
  return namesByRoot.get(root) as Set<string>;
}
