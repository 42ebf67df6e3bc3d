// What the SQL standard says, for the dialects that follow it.

/** Patterns for the rest of a quoted text or a comment, once it has opened. */
export const STANDARD_QUOTES = { "'": "[^']*'", '"': '[^"]*"', '/*': String.raw`/\*|\*/` };

export const standardSavepoints = {
  savepoint: (name: string) => `SAVEPOINT ${name}`,
  rollBackTo: (name: string) => `ROLLBACK TO SAVEPOINT ${name}`,
  release: (name: string) => `RELEASE SAVEPOINT ${name}`,
};
