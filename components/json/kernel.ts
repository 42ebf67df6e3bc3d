import { type KernelFunction, loadKernel, scratch } from 'millrace/kernel';

type Findings = 'lastComma' | 'cursor' | 'linesPassed' | 'newEnd' | 'newParent' | 'rowsWritten' | 'fault' | 'faultAt';
type Kernel = Record<'countFeeds' | 'findClose' | 'writeObjects' | 'convert' | 'setTables', KernelFunction> &
  Record<Findings, { value: number }>;

let loaded: Kernel | undefined;

/** The loops of simd/. */
export function jsonKernel(): Kernel {
  loaded ??= loadKernel<Kernel>(new URL('./json.wasm', import.meta.url));
  return loaded;
}

/** Copies bytes into scratch memory, followed by `last` and then by zeros, at which every loop stops. */
export function loadText(bytes: Uint8Array, last = 0): { start: number; end: number } {
  const start = scratch.load(bytes, 32);
  const end = start + bytes.length;
  scratch.bytes.fill(0, end, end + 32)[end] = last;
  return { start, end };
}
