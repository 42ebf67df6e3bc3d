// Each thread has one WebAssembly memory in which steps do their work. It is handed out by moving a
// pointer and taken back all at once when the task ends, so a buffer's columns cost no allocation.

import { readFileSync } from 'node:fs';
import { allocateOrExplain, getFreeAddressSpace } from '../address-space.js';
import { MillraceError } from '../errors.js';

// Node's types leave WebAssembly to the DOM library, which nothing else here needs.
declare const WebAssembly: {
  Memory: new (limits: object) => { buffer: SharedArrayBuffer; grow(pages: number): number };
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object, imports: object) => { exports: unknown };
};

const PAGE = 65536;
const INITIAL_PAGES = 16;
/** Just under 2 GB, so that every address fits an Int32Array. */
const MAX_PAGES = 32767;
/** SIMD loops read and write whole vectors, a little past either end of their data. */
const SLACK = 128;
/** No span begins before this, not even an empty one, as a loop may read the bytes before a span. */
export const FIRST_ADDRESS = SLACK;

/** A WebAssembly function. Its parameters are documented where it is written. */
export type KernelFunction = (...parameters: number[]) => number;

type Loops = Record<
  | ('lanewise' | 'checkNumbers' | 'checkTimes' | 'splitDates' | 'readGuids' | 'readLongs')
  | `${'read' | 'write'}${'Floats' | 'Numbers' | 'Times'}`
  | ('groupSpans' | 'hashSpans' | 'leastSpans' | 'sumGroups')
  | ('beginRecords' | 'findRecords' | 'lesserKeys' | 'placeRecords' | 'readCells' | 'replaceTexts' | 'writeCells')
  | ('compareNeighbours' | 'mergeTwo' | 'sortKeys' | 'writeKeys')
  | (
      | 'countUp'
      | 'fill'
      | 'gather'
      | 'keepByBytes'
      | 'keepByFlag'
      | 'keepByValue'
      | 'move'
      | 'narrow'
      | 'shift'
      | 'widen'
    )
  | ('changeCase' | 'compareSpans' | 'copy' | 'countCharacters' | 'find' | 'join' | 'rearrange' | 'skipCharacters'),
  KernelFunction
>;

const compiled = (file: URL) => new WebAssembly.Module(readFileSync(file));
const LOOPS = compiled(new URL('./simd.wasm', import.meta.url));

/** A memory that `scratch` can stand for. Each thread has one for its steps; another keeps columns from task to task. */
export class Workspace {
  /** A memory reserves its maximum at once, so under a limit on address space it takes only a share of what is free. */
  readonly maxPages = Math.max(INITIAL_PAGES, Math.min(MAX_PAGES, Math.floor(getFreeAddressSpace() / 8 / PAGE)));
  // Growing a shared memory leaves earlier views valid; growing a private one would empty them.
  readonly memory = new WebAssembly.Memory({ initial: INITIAL_PAGES, maximum: this.maxPages, shared: true });
  readonly buffers = new WeakSet<ArrayBufferLike>([this.memory.buffer]);
  readonly loops = this.link<Loops>(LOOPS);
  bytes: Buffer = Buffer.from(this.memory.buffer);
  top = FIRST_ADDRESS;
  depth = 0;
  /** Allocating past this address throws. */
  limit = Number.POSITIVE_INFINITY;
  hasOverflowed = false;

  link<Exports>(module: object): Exports {
    return new WebAssembly.Instance(module, { env: { memory: this.memory } }).exports as Exports;
  }

  /** Runs synchronous work with this as the scratch memory. What it allocates outside a scope stays. */
  run<T>(work: () => T): T {
    const outer = space;
    [space, simd] = [this, this.loops];
    this.depth++;
    try {
      return work();
    } finally {
      this.depth--;
      [space, simd] = [outer, outer.loops];
    }
  }
}

const freeAddressBytes = getFreeAddressSpace();
const forSteps = allocateOrExplain('a WebAssembly memory', () => new Workspace());
/** The address space that a workspace reserves, if that is limited: its maximum size, or 8 GB with V8's guard regions. */
export const SCRATCH_ADDRESS_BYTES = freeAddressBytes - getFreeAddressSpace() || 0;
let space = forSteps;

/** The loops of simd/. */
export let simd = space.loops;

/** The exports of a WebAssembly module that works on this thread's scratch memory. */
export function loadKernel<Exports>(file: URL): Exports {
  return forSteps.link(compiled(file));
}

const OVERFLOW = new Error('The task exceeded its limit of scratch memory.');

function growTo(end: number): void {
  if (space.depth === 0) throw new Error('Columns can be made only while a step runs.');
  if (end > space.limit) {
    space.hasOverflowed = true;
    throw OVERFLOW;
  }
  const { memory, bytes } = space;
  if (end + SLACK <= bytes.length) return;
  const needed = Math.ceil((end + SLACK) / PAGE);
  if (needed > MAX_PAGES) {
    throw new MillraceError(
      'One buffer of rows needs over 2 GB. Lower bufferRows (--buffer-rows), or shorten the values.',
    );
  }
  const pages = bytes.length / PAGE;
  const addedPages = Math.max(needed, Math.min(space.maxPages, pages * 2)) - pages;
  allocateOrExplain(`${needed * PAGE} bytes of scratch memory`, () => memory.grow(addedPages));
  space.buffers.add(memory.buffer);
  space.bytes = Buffer.from(memory.buffer);
}

function allocate(length: number): number {
  const start = space.top;
  growTo(start + length);
  keepUpTo(start + length);
  return start;
}

function keepUpTo(end: number): void {
  space.top = (end + 15) & ~15;
}

/** Copies with memcpy. On shared memory `set` and `copy` move a byte at a time, twenty times slower. */
export function copyBytes(from: Uint8Array, to: Buffer, at = 0): void {
  if (from.length > 0) to.fill(from, at, at + from.length);
}

const patternWords = new Int32Array(2);
const patternDouble = new Float64Array(patternWords.buffer);

type NumberArray = Float64Array | Int32Array | Uint8Array;

export interface ArrayType<T> {
  new (buffer: ArrayBufferLike, offset: number, length: number): T;
  BYTES_PER_ELEMENT: number;
}

/** This thread's working memory. What is taken from it lives until the step's task ends. */
export const scratch = {
  /** The whole memory. Take it anew after allocating, as the memory may have grown. */
  get bytes(): Buffer {
    return space.bytes;
  },

  /** Runs synchronous work, then frees all that it allocated. */
  scope<T>(work: () => T): T {
    const { top, depth } = space;
    space.depth++;
    try {
      return work();
    } finally {
      // Assigned, because an inner scope that a time limit terminated has not run this block.
      space.depth = depth;
      space.top = top;
    }
  },

  /**
   * Runs `work`, in which allocating more than `byteLimit` bytes throws. Returns the bytes that it allocated, or
   * Infinity if it exceeded the limit, even where `work` caught the exception.
   */
  measureAllocation(byteLimit: number, work: () => void): number {
    const { top, limit, hasOverflowed } = space;
    [space.limit, space.hasOverflowed] = [top + byteLimit, false];
    try {
      work();
      return space.hasOverflowed ? Number.POSITIVE_INFINITY : space.top - top;
    } finally {
      [space.limit, space.hasOverflowed] = [limit, hasOverflowed];
    }
  },

  /** The address of `length` new bytes. */
  allocate,

  /** A new array that holds leftovers of earlier work. */
  array<T>(Type: ArrayType<T>, length: number): T {
    const start = allocate(length * Type.BYTES_PER_ELEMENT);
    return new Type(space.bytes.buffer, start, length);
  },

  /** A new array of zeros. */
  zeros<T extends ArrayBufferView>(Type: ArrayType<T>, length: number): T {
    const array = scratch.array(Type, length);
    simd.fill(array.byteOffset, array.byteLength, 0, 0);
    return array;
  },

  /** A new array that holds one value throughout. */
  filled<T extends NumberArray>(Type: ArrayType<T>, length: number, value: number): T {
    return scratch.fill(scratch.array(Type, length), value);
  },

  /** Fills a whole array that came from `array`. */
  fill<T extends NumberArray>(array: T, value: number): T {
    if (array.BYTES_PER_ELEMENT === 8) patternDouble[0] = value;
    else patternWords.fill(array.BYTES_PER_ELEMENT === 4 ? value : value * 0x01010101);
    simd.fill(array.byteOffset, array.byteLength, patternWords[0], patternWords[1]);
    return array;
  },

  /** Copies bytes in and returns their address. `room` more bytes follow them. */
  load(data: Uint8Array, room = 0): number {
    const start = allocate(data.length + room);
    copyBytes(data, space.bytes, start);
    return start;
  },

  /** The address of an array for a WebAssembly kernel; one from elsewhere is copied in. No array is address 0. */
  addressOf(array: ArrayBufferView | undefined): number {
    if (!array) return 0;
    if (space.buffers.has(array.buffer)) return array.byteOffset;
    return scratch.load(new Uint8Array(array.buffer, array.byteOffset, array.byteLength));
  },

  owns(array: ArrayBufferView): boolean {
    return space.buffers.has(array.buffer);
  },

  /**
   * Runs a kernel whose output has no known size. It writes from `start` and returns where it ended, or
   * -1 if it would pass `limit`, and is then run again with more room. Returns what it wrote.
   */
  produce(kernel: (start: number, limit: number) => number): Buffer {
    const start = space.top;
    growTo(start);
    for (;;) {
      const { bytes } = space;
      const limit = Math.min(bytes.length - SLACK, space.limit);
      const end = kernel(start, limit);
      if (end >= 0) {
        keepUpTo(end);
        return bytes.subarray(start, end);
      }
      growTo(limit + 1);
    }
  },
};
