import { createRequire } from 'node:module';

/** Any failure that Millrace can explain. Its message says where, what and the remedy. */
export class MillraceError extends Error {
  override name = 'MillraceError';
}

/** A call that is wrong whatever the data: an unknown type, a malformed expression, a bad option. */
export class UsageError extends MillraceError {
  override name = 'UsageError';
}

/** What is wrong with one row. */
export interface Fault {
  /** A phrase with no full stop, such as "not a valid int32". */
  problem: string;
  /** A whole sentence. */
  remedy: string;
  column?: string;
  value?: string | null;
  /** The value was cut to fit, so `onTruncation` decides its fate and not `onError`. */
  truncation?: boolean;
  /** What was cut is only decimals, or a part of a time, so `onRounding` may let it pass. */
  rounding?: boolean;
  /** In a row of several lines, how many lines below its first the value is. */
  linesDown?: number;
  /** The code is at fault and not the row, so the run fails whatever `onError` is. */
  isProgramError?: boolean;
  /** Set if a user's function threw: its name among those of the step, or '' to identify it by `column`. */
  callback?: string;
  /** What a user's function threw. */
  cause?: unknown;
  /** Stands in for `cause` if an error was thrown on a worker. */
  serializedCause?: Pick<Error, 'name' | 'message' | 'stack'>;
}

/** Takes note of a fault in a row of the buffer at hand. */
export type ReportFault = (row: number, fault: Fault) => void;

/** Where a row came from: a line of a file, or the position of a row in a stream. */
export interface Place {
  source: string;
  unit: 'line' | 'row';
  line: number;
}

/** A fault with its place, as plain data that can cross threads. */
export interface BadRow extends Fault, Place {
  component?: string;
}

const BUILT_IN_ERRORS = [TypeError, ReferenceError, RangeError, SyntaxError, URIError];

function deserializeError({ name, message, stack }: NonNullable<Fault['serializedCause']>): Error {
  const error = new (BUILT_IN_ERRORS.find((errorClass) => errorClass.name === name) ?? Error)(message);
  if (error.name !== name) error.name = name;
  error.stack = stack;
  return error;
}

/** The error of a run that a bad row has failed. */
export class BadRowError extends MillraceError {
  override name = 'BadRowError';
  readonly source: string;
  readonly line: number;
  readonly column?: string;
  readonly value?: string | null;
  readonly problem: string;
  readonly remedy: string;
  readonly component?: string;

  constructor(row: BadRow) {
    const where = [row.source, `${row.unit} ${row.line}`];
    if (row.column !== undefined) where.push(`column ${quoted(row.column)}`);
    if (row.value !== undefined) where.push(`value ${row.value === null ? 'NULL' : quoted(row.value)}`);
    if (row.isProgramError && row.component) where.push(`in ${row.component}`);
    const cause = row.serializedCause ? deserializeError(row.serializedCause) : row.cause;
    super(`${where.join(', ')}: ${row.problem}. ${row.remedy}`, cause === undefined ? undefined : { cause });
    this.source = row.source;
    this.line = row.line;
    this.column = row.column;
    this.value = row.value;
    this.problem = row.problem;
    this.remedy = row.remedy;
    this.component = row.component;
  }
}

const LONGEST_QUOTATION = 120;

/** Users' text inside a message: shortened, and with control characters escaped. */
export function quoted(text: string): string {
  return JSON.stringify(text.length > LONGEST_QUOTATION ? `${text.slice(0, LONGEST_QUOTATION)}…` : text);
}

/** A sentence that offers the likeliest of the known names, or else lists them. */
export function suggest(name: string, known: readonly string[], plural: string): string {
  if (known.length === 0) return `There are no ${plural}.`;
  // Loaded here, as it is needed only after a mistake.
  const { closest, distance }: typeof import('fastest-levenshtein') = createRequire(import.meta.url)(
    'fastest-levenshtein',
  );
  const lowered = known.map((candidate) => candidate.toLowerCase());
  const nearest = closest(name.toLowerCase(), lowered);
  if (distance(name.toLowerCase(), nearest) <= Math.min(3, Math.ceil(name.length / 3))) {
    return `Did you mean ${quoted(known[lowered.indexOf(nearest)])}?`;
  }
  const more = known.length > 20 ? ` and ${known.length - 20} more` : '';
  return `The ${plural} are ${known.slice(0, 20).map(quoted).join(', ')}${more}.`;
}

/** `instanceof` alone misses an error from another realm. */
export function isError(value: unknown): value is Error {
  return value instanceof Error || Error.isError(value);
}

/** The message of whatever was thrown. */
export function messageOf(thrown: unknown): string {
  return isError(thrown) ? thrown.message : String(thrown);
}

/** Returns an option's value if it is a whole number of at least `least`. */
export function wholeNumber(option: string, value: number, least: number): number {
  if (Number.isSafeInteger(value) && value >= least) return value;
  throw new UsageError(`${option} must be a whole number, ${least} or more, not ${String(value)}.`);
}

/** Returns an option's value if it is one of the choices. */
export function oneOf<T extends string>(option: string, value: T, choices: readonly T[]): T {
  if (choices.includes(value)) return value;
  throw new UsageError(`${option} cannot be ${quoted(String(value))}. ${suggest(String(value), choices, 'choices')}`);
}

/** Refuses an option that would otherwise be ignored unseen. */
export function checkOptions(user: string, options: object, known: readonly string[]): void {
  const unknown = Object.entries(options).find(([name, value]) => value !== undefined && !known.includes(name));
  if (unknown)
    throw new UsageError(`${user} has no option ${quoted(unknown[0])}. ${suggest(unknown[0], known, 'options')}`);
}
