import type { Row, Value } from 'millrace/kernel';
import type { Database } from '../sql/index.js';

/** What fits an SSIS package to this machine. */
export interface DtsxOptions {
  /** By each folder or file of Windows, where it is here. */
  mapPath?: Readonly<Record<string, string>>;
  /** By the name of each script task or component, the module that stands for it. */
  scripts?: Readonly<Record<string, string | URL>>;
  /** Creates a destination's table if it is missing, where SSIS would fail. */
  createTables?: boolean;
  /** Runs a package that has configurations without them. Give their values as parameters. */
  ignoreConfigurations?: boolean;
}

/** What the default export of a script's module is given. */
export interface ScriptContext {
  /** Variables and parameters, to read and to set, by name with or without the namespace. */
  variables: Record<string, Value | object>;
  /** The database of a connection manager. */
  database(name: string): Database;
  /** The file of a connection manager. */
  file(name: string): string;
  /** Where a path of Windows is here. */
  mapPath(path: string): string;
  signal: AbortSignal;
}

/** What the module of a script component returns. `emit` takes the name of an output, if there are several. */
export interface ScriptComponent {
  row?(row: Row, emit: (row: Row, output?: string) => unknown): unknown;
  end?(emit: (row: Row, output?: string) => unknown): unknown;
}
