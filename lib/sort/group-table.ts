import { getFreeAddressSpace } from '../address-space.js';
import type { TextColumn } from '../buffer/columns/index.js';
import { type Layout, ownCopy, type Parcel, pack, unpack } from '../buffer/pack.js';
import type { RowBuffer } from '../buffer/row-buffer.js';
import type { Schema } from '../buffer/schema.js';
import { FIRST_ADDRESS, scratch, simd, Workspace } from '../buffer/scratch.js';
import { allRows, flagged, gatherArray, type Selection, unflagged } from '../buffer/selection.js';
import { IdlePool } from '../flow/blocks.js';
import { releaseMemory, reserveMemory } from '../flow/memory.js';
import { BUFFER_BYTES, settings } from '../flow/settings.js';
import { trackSharedMemory } from '../flow/shared-memory.js';
import { hashKeys, slotsFor } from './groups.js';
import { Records } from './records.js';

export interface HashedLayout extends Layout {
  hashesAt: number;
}

/** Packs rows for a table. Their hashes come after them, which spares the one thread that has the table. */
export function hashedPage(buffer: RowBuffer): Parcel<HashedLayout> {
  const hashes = hashKeys(buffer.column(0) as TextColumn, buffer.rows);
  const { bytes, meta } = pack(buffer);
  const hashesAt = scratch.load(bytesOf(hashes)) - bytes.byteOffset;
  return { bytes: scratch.bytes.subarray(bytes.byteOffset, scratch.allocate(0)), meta: { ...meta, hashesAt } };
}

const bytesOf = ({ buffer, byteOffset, byteLength }: Int32Array) => new Uint8Array(buffer, byteOffset, byteLength);

/** The rows of a page whose keys a table has already. */
export interface Repeats {
  buffer: RowBuffer;
  rows: Selection;
  held: Records;
  /** By row, its record. A row that is not a repeat has 0, which may be read but means nothing. */
  of: Int32Array;
}

/** A slot has 27 bits for the number of a record, which reach 1 GB. Room is made a little ahead. */
const LAST_ADDRESS = 960 << 20;
/** Up to this many, the slots grow fourfold, as each growth places every key again. */
const FEW_SLOTS = 1 << 23;
/** How many times its own size a page takes while it is added. */
const WORKING_PAGES = 3;

/** Each reserves 10 GB of addresses, of which a process has only so many. */
const MOST_WORKSPACES = 1024;
/** With less free address space, a workspace might not reach LAST_ADDRESS, or might leave none for other uses. */
const MIN_FREE_ADDRESS_BYTES = 10 * 2 ** 30;

const trackWorkspace = (workspace: Workspace) => trackSharedMemory(workspace, workspace.top);
const idle = new IdlePool(trackWorkspace);
let workspacesInUse = 0;

function takeWorkspace(): Workspace | undefined {
  if (workspacesInUse === MOST_WORKSPACES) return undefined;
  if (idle.items.length === 0 && getFreeAddressSpace() < MIN_FREE_ADDRESS_BYTES) return undefined;
  try {
    const workspace = idle.items.pop() ?? new Workspace();
    workspace.top = FIRST_ADDRESS;
    workspacesInUse++;
    return workspace;
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}

/**
 * Holds one row for each key, which is the first column, in order of first appearance. It is a hash table in a
 * workspace of its own, and takes up to half of the budget.
 */
export class GroupTable {
  private workspace: Workspace | undefined;
  private held: Records;
  /** All the records in order, by the page that began them. */
  private lists: Int32Array[] = [];
  private count = 0;
  private slotsAt = 0;
  private slotCount = 0;
  private reserved = 0;
  private closed = false;

  /** `merged` says by column whether `merge` reads it. */
  constructor(
    private readonly schema: Schema,
    private readonly merged: readonly boolean[],
  ) {
    this.held = new Records(schema, merged);
  }

  /** Adds a page that has no key twice, unless there is no room for it. `merge` gets the rows whose keys are not new. */
  add(page: Parcel<HashedLayout>, merge: (repeats: Repeats) => void): boolean {
    const { rowCount } = page.meta;
    if (rowCount === 0) return true;
    const [needed, bytes] = [slotsFor(this.count + rowCount), this.held.bytesFor(rowCount, page.bytes.length)];
    const slotCount = needed <= this.slotCount ? this.slotCount : needed < FEW_SLOTS ? 2 * needed : needed;
    // Outgrown slots stay where they are, and all of those together are fewer.
    const more = bytes + WORKING_PAGES * page.bytes.length + 8 * slotCount;
    const workspace = this.reserve(more);
    workspace?.run(() => {
      this.held.makeRoom(bytes);
      if (slotCount > this.slotCount) this.rehash(slotCount);
      scratch.scope(() => this.insert(page, merge));
    });
    return workspace !== undefined;
  }

  /** What `make` gives for each buffer's worth of the rows, in order. It must copy them, as they last only until it returns. */
  *map<T>(make: (buffer: RowBuffer) => T): Generator<T> {
    const most = Math.min(settings.bufferRows, Math.ceil((BUFFER_BYTES * this.count) / this.held.bytes));
    for (const records of regrouped(this.lists, most)) {
      if (!this.workspace) return;
      yield this.workspace.run(() => scratch.scope(() => make(this.held.rows(inScratch(records)))));
    }
  }

  /** Gives its memory back. Unless that is to be reused, it is left to the garbage collector. */
  close(reuse = true): void {
    releaseMemory(this.reserved);
    if (this.workspace) workspacesInUse--;
    if (this.workspace && reuse) idle.put(this.workspace);
    else if (this.workspace) trackWorkspace(this.workspace);
    [this.workspace, this.held, this.lists] = [undefined, new Records(this.schema, this.merged), []];
    [this.reserved, this.closed] = [0, true];
  }

  /** The workspace, if the budget has room for so many bytes besides the records. */
  private reserve(more: number): Workspace | undefined {
    const wanted = Math.max(this.reserved, this.held.bytes + 4 * this.count + more);
    const isFull = wanted > settings.memory / 2 || (this.workspace?.top ?? 0) + 2 * more > LAST_ADDRESS;
    if (isFull || this.closed || !reserveMemory(wanted - this.reserved)) return undefined;
    this.reserved = wanted;
    this.workspace ??= takeWorkspace();
    return this.workspace;
  }

  private rehash(slotCount: number): void {
    [this.slotsAt, this.slotCount] = [scratch.zeros(Int32Array, slotCount).byteOffset, slotCount];
    for (const list of this.lists)
      scratch.scope(() => {
        const records = inScratch(list);
        this.place(hashKeys(this.held.column(0, records) as TextColumn, allRows(list.length)), records);
      });
  }

  private place(hashes: Int32Array, records: Int32Array): void {
    const list = scratch.array(Int32Array, records.length).byteOffset;
    simd.placeRecords(hashes.byteOffset, records.byteOffset, records.length, this.slotsAt, this.slotCount - 1, list);
  }

  private insert(page: Parcel<HashedLayout>, merge: (repeats: Repeats) => void): void {
    const { held } = this;
    const buffer = unpack(this.schema, page);
    const { rows, size, origin } = buffer;
    const keys = buffer.column(0) as TextColumn;
    const [hashes, of, isNew] = [
      new Int32Array(scratch.bytes.buffer, origin.positions.byteOffset + page.meta.hashesAt, size),
      scratch.array(Int32Array, size),
      scratch.array(Uint8Array, size),
    ];
    const sought = [keys.starts.byteOffset, keys.ends.byteOffset, size, hashes.byteOffset];
    simd.findRecords(
      ...sought,
      this.slotsAt,
      this.slotCount - 1,
      held.keyAt,
      held.busyAt,
      held.busyEnd(buffer),
      of.byteOffset,
      isNew.byteOffset,
      scratch.allocate(4 * size),
    );
    const fresh = flagged(rows, isNew);
    if (fresh.length < size) merge({ buffer, rows: unflagged(rows, isNew), held, of });
    if (fresh.length === 0) return;
    const records = held.add(buffer, fresh);
    this.place(gatherArray(hashes, fresh), records);
    this.lists.push(new Int32Array(ownCopy(bytesOf(records)).buffer));
    this.count += fresh.length;
  }
}

function inScratch(list: Int32Array): Int32Array {
  const address = scratch.addressOf(list);
  return new Int32Array(scratch.bytes.buffer, address, list.length);
}

/** The same numbers in lists of so many, each good until the next is asked for. */
function* regrouped(lists: readonly Int32Array[], length: number): Generator<Int32Array> {
  const next = new Int32Array(length || 0);
  let filled = 0;
  for (let list of lists) {
    while (filled + list.length >= length) {
      next.set(list.subarray(0, length - filled), filled);
      yield next;
      [list, filled] = [list.subarray(length - filled), 0];
    }
    next.set(list, filled);
    filled += list.length;
  }
  if (filled > 0) yield next.subarray(0, filled);
}
