import { variableIn } from '../environment.js';
import { messageOf, suggest } from '../errors.js';
import { variableFor } from './parameters.js';

/** How a package's connections are made. The kernel knows no database. */
export interface Connector<Connection> {
  /** From an address, or from what stands for one. It must not connect yet. */
  open(target: unknown): Connection;
  /** Where it leads, with no password, and whether that has been reached. */
  describe(connection: Connection): { place: string; reached: boolean };
  close(connection: Connection): Promise<void>;
}

/** A name that no package has declared yet may be a child's, unless it looks like a slip. */
const isLike = (given: string, name: string) => suggest(given, [name], 'connections').startsWith('Did you mean');

/** The connections of a run, each made once for all its packages. */
export class Connections {
  private readonly opened = new Map<unknown, { connection: unknown; connector: Connector<unknown> }>();
  private readonly variables = new Map<unknown, Set<string>>();

  /** The first that each name stood for. */
  readonly byName = new Map<string, unknown>();

  /** Those of some names, from the targets given or the environment. Adds what is wrong to `problems`. */
  resolve<Connection>(
    connector: Connector<Connection>,
    names: readonly string[],
    targets: Readonly<Record<string, unknown>>,
    problems: string[],
    /** They are those of the run itself, and so a worker's environment can give them. */
    isOwn = false,
  ): Record<string, Connection> {
    const connections: Record<string, Connection> = {};
    for (const name of names) {
      const given = targets[name];
      const mistyped =
        given === undefined &&
        Object.keys(targets).find((other) => !names.includes(other) && !this.byName.has(other) && isLike(other, name));
      if (given === '' || mistyped) {
        // It must not fall back on the environment, which may name another database.
        problems.push(
          mistyped ? `There is no connection ${mistyped}. Did you mean ${name}?` : `The connection ${name} is empty.`,
        );
        continue;
      }
      const named = variableIn(given);
      const variable = named ?? variableFor('CONNECTION', name);
      const target = (named ? undefined : given) || process.env[variable];
      if (!target) {
        problems.push(
          named
            ? `The environment variable ${named} is not set.`
            : `The connection ${name} is missing. Give --connection ${name}=URL, or set ${variable}.`,
        );
        continue;
      }
      try {
        const open = () => ({ connection: connector.open(target), connector });
        connections[name] = this.opened.getOrInsertComputed(target, open).connection as Connection;
        const known = this.variables.get(connections[name]) ?? new Set();
        if (isOwn) this.variables.set(connections[name], known.add(variableFor('CONNECTION', name)).add(variable));
        this.byName.getOrInsert(name, connections[name]);
      } catch (error) {
        problems.push(`The connection ${name} cannot be used. ${messageOf(error)}`);
      }
    }
    return connections;
  }

  /** The variables by which a worker may know a child's connection. There are none for one that the run's code made. */
  variablesFor(name: string, target: unknown, isOfRun: boolean): string[] {
    const [own, named] = [variableFor('CONNECTION', name), variableIn(target)];
    if (isOfRun) return named ? [own, named] : [own];
    const known = named ? [named] : [...(this.variables.get(target) ?? [])];
    return known.includes(own) ? [own, ...known.filter((each) => each !== own)] : known;
  }

  /** Closes those that it made. */
  async close(): Promise<void> {
    const own = [...this.opened].filter(([target, { connection }]) => target !== connection);
    await Promise.allSettled(own.map(([, { connection, connector }]) => connector.close(connection)));
  }
}
