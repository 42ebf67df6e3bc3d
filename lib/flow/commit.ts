import { MillraceError, messageOf } from '../errors.js';

/** Output that nobody can see until it is committed. */
export interface Staged {
  /** What it is, for messages: a path or a table. */
  readonly name: string;
  /** Databases commit first, as they are likeliest to refuse; streams last, as they cannot be taken back. */
  readonly kind: 'database' | 'file' | 'stream';
  commit(signal: AbortSignal): Promise<void> | void;
  rollBack(): Promise<void> | void;
}

/** A commit that got no answer, so that it may have been made. */
export class UnknownCommitError extends MillraceError {
  override name = 'UnknownCommitError';
}

const COMMIT_ORDER = ['database', 'file', 'stream'];

/** Commits each in turn, taking it off the list. What is left after a failure is still to be rolled back. */
export async function commitAll(staged: Staged[], signal: AbortSignal): Promise<void> {
  staged.sort((a, b) => COMMIT_ORDER.indexOf(a.kind) - COMMIT_ORDER.indexOf(b.kind));
  const committed: string[] = [];
  for (let next = staged[0]; next; next = staged[0]) {
    try {
      // Once one output is committed, stopping would leave the rest behind. Only a stream can wait without limit.
      await next.commit(committed.length === 0 || next.kind === 'stream' ? signal : new AbortController().signal);
    } catch (cause) {
      if (committed.length === 0 && signal.aborted && cause === signal.reason) throw cause;
      const done = committed.length > 0 ? `Already committed: ${committed.join(', ')}.` : undefined;
      if (cause instanceof UnknownCommitError)
        throw new UnknownCommitError(`${cause.message} ${done ?? 'Nothing else was committed.'}`, { cause });
      const problem = `${next.name} could not be committed: ${messageOf(cause).replace(/\.$/, '')}`;
      throw new MillraceError(`${problem}. ${done ?? 'Nothing was committed.'}`, { cause });
    }
    committed.push(next.name);
    staged.shift();
  }
}

/** Starts every rollback at once and empties the list. Their own errors would only hide the one that caused them. */
export async function rollBackAll(staged: Staged[]): Promise<void> {
  await Promise.allSettled(staged.splice(0).map(async (output) => output.rollBack()));
}
