// The entry of a thread that receives the command's signals, since the main thread cannot while it is busy.

import { createRequire } from 'node:module';
import { parentPort, workerData } from 'node:worker_threads';

/** How long the main thread has to react to a signal, which it does by terminating this thread. */
const RESPONSE_MILLISECONDS = 5000;
const KILL_DELAY_MILLISECONDS = 1000;

const signals: NodeJS.Signals[] = workerData;

// Node connects signal events only on the main thread, with these two hooks, and has no public API for other threads.
// If they are missing this thread fails, and the main thread keeps its own listeners.
const { startListeningIfSignal, stopListeningIfSignal } = createRequire(import.meta.url)('internal/process/signal');
process.on('newListener', startListeningIfSignal).on('removeListener', stopListeningIfSignal);

function forwardSignal(name: NodeJS.Signals): void {
  // With no listener on any thread, the kernel ends the process at the next signal.
  for (const signal of signals) process.off(signal, forwardSignal);
  parentPort?.postMessage(name);
  setTimeout(() => process.kill(process.pid, name), RESPONSE_MILLISECONDS);
  // A package's own listener, which cannot run either, would swallow that signal.
  setTimeout(() => process.kill(process.pid, 'SIGKILL'), RESPONSE_MILLISECONDS + KILL_DELAY_MILLISECONDS);
}

for (const signal of signals) process.on(signal, forwardSignal);
parentPort?.ref();
parentPort?.postMessage('ready');
