// Decides whether an exception from a user's function is a bad row or a program error.

import { isMainThread } from 'node:worker_threads';
import { type Fault, isError, messageOf } from './errors.js';

/** Matched by name, which holds across realms, and which a validation library's subclass of TypeError overrides. */
const PROGRAM_ERROR_NAMES = new Set(['TypeError', 'ReferenceError', 'UsageError']);

/** Node reports these kinds of malformed text as a TypeError. */
const DATA_ERROR_CODES = new Set<unknown>(['ERR_INVALID_URL', 'ERR_ENCODING_INVALID_ENCODED_DATA']);

export function isProgramError(thrown: unknown): thrown is Error {
  return (
    isError(thrown) &&
    PROGRAM_ERROR_NAMES.has(thrown.name) &&
    !DATA_ERROR_CODES.has((thrown as { code?: unknown }).code)
  );
}

/** On a worker the cause is serialized, because an arbitrary exception may not be structured-cloneable. */
function captureCause(thrown: unknown): Pick<Fault, 'cause' | 'serializedCause'> {
  if (isMainThread) return { cause: thrown };
  if (!isError(thrown)) return { cause: String(thrown) };
  return { serializedCause: { name: String(thrown.name), message: String(thrown.message), stack: thrown.stack } };
}

/** The fault of a row on which a user's function threw. */
export function thrownFault(thrown: unknown): Fault {
  const message = messageOf(thrown).replace(/\.$/, '');
  const common = { callback: '', ...captureCause(thrown) };
  if (!isProgramError(thrown))
    return { ...common, problem: `the function threw: ${message}`, remedy: 'Correct the row or the function.' };
  return {
    ...common,
    isProgramError: true,
    problem: `the function threw ${thrown.name}: ${message}`,
    remedy: `A ${thrown.name} is a program error, which always fails the run. Correct the function or, to reject the row, throw a plain Error.`,
  };
}
