// The budget for rows that are held, which all the flows of a process share.

import { settings } from './settings.js';

let reserved = 0;

/** Takes bytes from the budget if they are there to take, or else if they are `needed` to go on at all. */
export function reserveMemory(bytes: number, needed = false): boolean {
  if (reserved + bytes > settings.memory && !needed) return false;
  reserved += bytes;
  return true;
}

export function releaseMemory(bytes: number): void {
  reserved -= bytes;
}
