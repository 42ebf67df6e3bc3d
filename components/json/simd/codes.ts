// What the kernel and its callers both know.

export const MOST_DEPTH = 500;

export enum Fault {
  None = 0,
  Syntax = 1,
  HalfCharacter = 2,
  TooDeep = 3,
  RepeatedKey = 4,
  /** No fault of the text: the caller adds the key, and tries the record again. */
  NewKey = 5,
}

/** The bits of `KINDS` that JSON has. */
export enum Kind {
  Null = 1,
  Text = 2,
  Number = 4,
  Boolean = 8,
  Nested = 16,
}

/** How a column is written. */
export enum Form {
  String = 0,
  /** As it is. */
  Bare = 1,
  /** As it is, if that is JSON and no string. */
  BareIfSound = 2,
}
