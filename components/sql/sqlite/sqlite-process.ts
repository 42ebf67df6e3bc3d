// The entry of a child process that holds one connection at a time.

import { Connection, type Operations } from './connection.js';

export interface Request {
  name: keyof Operations | 'open';
  args: unknown[];
}

export interface Response {
  result?: unknown;
  /** An Error would lose its codes in serialization. */
  error?: { message: string; code?: string; errcode?: number };
  inTransaction: boolean;
}

let connection: Connection | undefined;

function handleRequest({ name, args }: Request): unknown {
  if (name !== 'open') return Reflect.apply((connection as Connection)[name], connection, args);
  const [path, workingDirectory] = args as string[];
  // ATTACH and VACUUM INTO resolve relative paths against it.
  process.chdir(workingDirectory);
  connection = new Connection(path);
  return undefined;
}

// A service manager signals every process of a service, but the parent decides when a statement is interrupted.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => {});

process.on('message', (request: Request) => {
  let outcome: Omit<Response, 'inTransaction'>;
  try {
    outcome = { result: handleRequest(request) };
  } catch (error) {
    const { message, code, errcode } = Object(error);
    outcome = { error: { message, code, errcode } };
  }
  process.send?.({ ...outcome, inTransaction: connection?.inTransaction === true } satisfies Response, () => {});
});
