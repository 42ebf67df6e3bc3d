import { Worker } from 'node:worker_threads';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
/** Millrace's own code yields to the event loop, so a short run of it need not pay for a thread. */
const THREAD_DELAY_MILLISECONDS = 1000;

/** Calls `onSignal` for the first signal. The second has its default action, which ends the process. */
class SignalListener {
  private thread: Worker | undefined;
  private readonly timer = setTimeout(() => this.moveToThread(), THREAD_DELAY_MILLISECONDS).unref();

  constructor(private readonly onSignal: (name: NodeJS.Signals) => void) {
    for (const name of SIGNALS) process.on(name, this.handleSignal);
  }

  /** A listener on the main thread would swallow every signal while that thread is busy. */
  async moveToThread(): Promise<void> {
    clearTimeout(this.timer);
    if (process.permission?.has('worker') === false) return;
    const options = { workerData: SIGNALS, execArgv: ['--expose-internals'], env: {} };
    const thread = new Worker(new URL('./signal-thread.js', import.meta.url), options);
    this.thread = thread;
    await new Promise<void>((resolve) => {
      thread.on('error', () => {}).on('exit', () => resolve());
      thread.on('message', (message: NodeJS.Signals | 'ready') => {
        if (message !== 'ready') return this.handleSignal(message);
        thread.unref();
        // A signal that came before the thread was ready is delivered later in this iteration of the event loop.
        setImmediate(() => resolve(this.removeListeners()));
      });
    });
  }

  async stop(): Promise<void> {
    clearTimeout(this.timer);
    this.removeListeners();
    // A pending "ready" message would unref the thread, and the process could then exit during this wait.
    await this.thread?.removeAllListeners('message').terminate();
  }

  private readonly handleSignal = (name: NodeJS.Signals): void => {
    this.stop();
    this.onSignal(name);
  };

  private removeListeners(): void {
    for (const name of SIGNALS) process.off(name, this.handleSignal);
  }
}

/**
 * Runs work that a signal cancels. When it has cleaned up, the process dies of that signal, as shells expect.
 * With `runsUserCode`, `work` may block the main thread from its start.
 */
export async function untilInterrupted<T>(work: (signal: AbortSignal) => Promise<T>, runsUserCode = false): Promise<T> {
  const controller = new AbortController();
  let received: NodeJS.Signals | undefined;
  const listener = new SignalListener((name) => {
    received = name;
    controller.abort();
  });
  try {
    if (runsUserCode) await listener.moveToThread();
    return await work(controller.signal);
  } finally {
    await listener.stop();
    if (received) process.kill(process.pid, received);
  }
}
