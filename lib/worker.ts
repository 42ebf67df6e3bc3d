import { workerData } from 'node:worker_threads';

// The entry of the worker threads. It goes by the package's name, so that it shares one kernel with the steps that it loads.
export { runTask as default } from 'millrace/kernel';

// Tells the main thread that buffers are now worth sending.
Atomics.add(workerData, 0, 1);
