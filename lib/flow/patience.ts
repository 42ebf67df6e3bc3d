/** After a run has failed, how long it waits for code that is not its own: a stuck stream, or a call that ignores its signal. */
const PATIENCE_MILLISECONDS = 5000;

/** Waits for work to settle, but not for ever. */
export async function withPatience(work: Iterable<Promise<unknown>>): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  const timeUp = new Promise((resolve) => {
    timer = setTimeout(resolve, PATIENCE_MILLISECONDS);
  });
  await Promise.race([Promise.allSettled(work), timeUp]);
  clearTimeout(timer);
}

const stallWatchers = new Set<() => void>();

function reportStall(): void {
  for (const watcher of stallWatchers) watcher();
}

/** Calls back if the process runs out of things to do, and would exit mid-run. Returns what stops watching. */
export function onStall(watcher: () => void): () => void {
  if (stallWatchers.size === 0) process.on('beforeExit', reportStall);
  stallWatchers.add(watcher);
  return () => {
    stallWatchers.delete(watcher);
    if (stallWatchers.size === 0) process.off('beforeExit', reportStall);
  };
}

const BUSY_MILLISECONDS = 20;
let busySince = 0;

/** Lets signals and timers be seen, if that is due. Work that never waits for the system would keep them out. */
export async function breathe(): Promise<void> {
  if (performance.now() - busySince < BUSY_MILLISECONDS) return;
  // The first may come before the event loop has polled.
  await new Promise((resolve) => setImmediate(setImmediate, resolve));
  busySince = performance.now();
}
