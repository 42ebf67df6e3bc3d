import { availableParallelism, totalmem } from 'node:os';
import { getFreeAddressSpace } from '../address-space.js';
import { wholeNumber } from '../errors.js';

/** What all the flows of a process share. None of it changes a result. */
export interface Settings {
  /** Worker threads; by default one for each processor. With 1, steps run on the calling thread. */
  threads: number;
  /**
   * Counts the calling thread as one of `threads`, which saves starting a worker. It then takes a buffer whenever
   * the workers have enough, so its event loop stops for some milliseconds at a time. Off by default.
   */
  useMainThread: boolean;
  /** The most rows in a buffer. A buffer also ends at about 2 MB. */
  bufferRows: number;
  /** The bytes of rows that may be held in memory, past which they spill to the folder for temporary files. */
  memory: number;
}

/** About how many bytes of input make a buffer: enough to hide the cost of a task, few enough to keep memory low. */
export const BUFFER_BYTES = 2 << 20;
/** An input of up to this many buffers is done before a worker could start. */
export const FEW_BUFFERS = 4;
export const SMALL_INPUT_BYTES = FEW_BUFFERS * BUFFER_BYTES;
/** How long a part-filled buffer waits for more rows. */
export const LINGER_MILLISECONDS = 20;

const current: Settings = {
  threads: availableParallelism(),
  useMainThread: false,
  bufferRows: 65536,
  memory: Math.floor(
    Math.min(
      768 << 20,
      totalmem() / 4,
      (process.constrainedMemory() || Number.POSITIVE_INFINITY) / 4,
      getFreeAddressSpace() / 16,
    ),
  ),
};

export const settings: Readonly<Settings> = current;

/** Changes settings for the flows that start afterwards, and returns those that were in force. */
export function configure(changes: Partial<Settings>): Settings {
  const before = { ...current };
  const {
    threads = before.threads,
    useMainThread = before.useMainThread,
    bufferRows = before.bufferRows,
    memory = before.memory,
  } = changes;
  Object.assign(current, {
    threads: wholeNumber('threads', threads, 1),
    useMainThread,
    bufferRows: wholeNumber('bufferRows', bufferRows, 1),
    memory: wholeNumber('memory', memory, 0),
  });
  return before;
}
