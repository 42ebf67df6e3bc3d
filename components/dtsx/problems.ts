import { MillraceError, quoted } from 'millrace/kernel';

/** One thing that keeps a package from running. */
export interface Problem {
  /** A `connection`, `path` or `parameter` is for the caller to give, and a `script` to bind. */
  kind: 'connection' | 'path' | 'parameter' | 'script' | 'unsupported' | 'invalid';
  /** The task, component or connection. */
  where: string;
  message: string;
}

/** Thrown where a package cannot be translated. A check lists it, and a run fails with it. */
export class Lack extends MillraceError {
  constructor(
    readonly kind: Problem['kind'],
    message: string,
    readonly where?: string,
  ) {
    super(message);
  }
}

export function unsupported(what: string, remedy = 'Replace it with one that is, or disable its task.'): never {
  throw new Lack('unsupported', `${what} is not supported. ${remedy}`);
}

export function invalid(problem: string): never {
  throw new Lack('invalid', `${problem}. Mend it in the designer.`);
}

/** What is not a number would be NaN, which every comparison lets pass. */
export function integerIn(text: string, what: string): number {
  return Number.isSafeInteger(Number(text))
    ? Number(text)
    : invalid(`${what} is ${quoted(text)}, and not a whole number`);
}

export function needed<T>(value: T | undefined | '', what: string): T {
  return value === undefined || value === '' ? invalid(`${what} is missing`) : value;
}
