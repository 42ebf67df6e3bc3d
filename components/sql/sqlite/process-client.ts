import type { ChildProcess } from 'node:child_process';
import { getInternalEnvironment, registerExitCommand } from '../../processes/index.js';
import type { Request, Response } from './sqlite-process.js';

/** The parent's side of sqlite-process.ts. It keeps the event loop alive only while a request is pending. */
export class SqliteProcess {
  inTransaction = false;
  /** Set once the process has exited or is being killed. */
  exitError: Error | undefined;
  readonly exited: Promise<void>;
  private readonly child: ChildProcess;
  private readonly pending: PromiseWithResolvers<unknown>[] = [];

  constructor() {
    this.child = process.getBuiltinModule('node:child_process').fork(new URL('./sqlite-process.js', import.meta.url), {
      // Ctrl-C must not reach it while it starts. On Windows a detached process would outlive its parent.
      detached: process.platform !== 'win32',
      env: getInternalEnvironment(),
      execArgv: [],
      serialization: 'advanced',
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    });
    // During a statement it cannot see that its parent has died, and would keep its locks and perhaps commit.
    const cancelExitCommand = this.child.pid ? registerExitCommand(['kill', '-KILL', `${this.child.pid}`]) : undefined;
    this.child.on('message', (response: Response) => this.handleResponse(response));
    this.exited = new Promise<string>((resolve) => {
      this.child.on('error', ({ message }) => resolve(`could not be started (${message})`));
      this.child.on('close', (code, signal) => resolve(`ended with ${signal ?? `code ${code}`}`));
    }).then((problem) => {
      cancelExitCommand?.();
      this.inTransaction = false;
      this.exitError ??= new Error(`the process that runs its statements ${problem}`);
      for (const { reject } of this.pending.splice(0)) reject(this.exitError);
    });
  }

  get isBusy(): boolean {
    return this.pending.length > 0;
  }

  request(request: Request): Promise<unknown> {
    if (this.exitError) return Promise.reject(this.exitError);
    const response = Promise.withResolvers<unknown>();
    this.child.send?.(request, () => {});
    this.pending.push(response);
    this.child.ref();
    return response.promise;
  }

  /** Resolves when the process has exited, and so has released its locks. */
  kill(): Promise<void> {
    this.exitError ??= new Error('the statement was interrupted');
    this.child.ref();
    this.child.kill('SIGKILL');
    return this.exited;
  }

  private handleResponse({ result, error, inTransaction }: Response): void {
    if (this.exitError) return;
    const response = this.pending.shift();
    this.inTransaction = inTransaction;
    if (error) response?.reject(Object.assign(new Error(), error));
    else response?.resolve(result);
    if (this.isBusy) return;
    this.child.unref();
    this.child.channel?.unref();
  }
}
