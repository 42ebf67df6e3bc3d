// V8 does not count shared memory when it schedules garbage collections, and frees it only when every thread that
// has seen it has collected it. Left alone, gigabytes of it stay resident after they have become unreachable.

import { queryObjects } from 'node:v8';
import { allocateOrExplain, getFreeAddressSpace } from '../address-space.js';

/** Smaller allocations are outweighed by the objects around them, which V8 does count. */
const MIN_TRACKED_BYTES = 32 << 10;
/** Under a limit on address space, the last of it is kept for data. */
const MIN_FREE_ADDRESS_BYTES = 512 << 20;
/** A worker collects its garbage each time that the main thread has collected this much shared memory. */
const WORKER_COLLECTION_BYTES = 128 << 20;

const ballastByOwner = new WeakMap<object, ArrayBuffer>();
let collectedBytes = 0;
let collectedBytesAtLastCollection = 0;
const registry = new FinalizationRegistry<number>((byteLength) => {
  collectedBytes += byteLength;
});

/**
 * Makes the garbage collector count `byteLength` bytes for as long as `owner` is reachable, by attaching a private
 * buffer of that size. A resizable one is mapped directly and never written, so it takes no physical memory.
 */
export function trackSharedMemory(owner: object, byteLength: number): void {
  if (byteLength < MIN_TRACKED_BYTES || getFreeAddressSpace() < byteLength + MIN_FREE_ADDRESS_BYTES) return;
  ballastByOwner.set(owner, new ArrayBuffer(byteLength, { maxByteLength: byteLength }));
  registry.register(owner, byteLength);
}

/** Allocates shared memory that the caller tracks, on this thread or another. */
export function createSharedMemory(byteLength: number): SharedArrayBuffer {
  return allocateOrExplain(`${byteLength} bytes of shared memory`, () => new SharedArrayBuffer(byteLength));
}

/** Allocates shared memory that is freed about as promptly as a Buffer once it is unreachable. */
export function allocateSharedMemory(byteLength: number): SharedArrayBuffer {
  const memory = createSharedMemory(byteLength);
  trackSharedMemory(memory, byteLength);
  return memory;
}

/** Returns the total bytes of tracked memory that this thread has collected. */
export const getCollectedBytes = (): number => collectedBytes;

/** On a worker: drops its stale references to shared memory, given the main thread's `getCollectedBytes()`. */
export function collectGarbageIfDue(mainThreadCollectedBytes: number): void {
  if (mainThreadCollectedBytes - collectedBytesAtLastCollection < WORKER_COLLECTION_BYTES) return;
  collectedBytesAtLastCollection = mainThreadCollectedBytes;
  // The only stable API that runs a full collection without a process-wide flag.
  queryObjects(class {}, { format: 'count' });
}
