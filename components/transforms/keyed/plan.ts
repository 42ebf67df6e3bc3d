import {
  comparedTypes,
  type Flow,
  isText,
  type KeyPart,
  MillraceError,
  quoted,
  type Reading,
  readingOf,
  SAMPLE_ROWS,
  type Schema,
  typeName,
  typeOfReading,
} from 'millrace/kernel';
import type { KeyColumn } from './key-options.js';

/** How text is matched. */
export interface Matching {
  /** Letters match whatever their case. */
  ignoreCase?: boolean;
  /** Spaces at the end do not count, as in a CHAR column. */
  ignoreTrailingBlanks?: boolean;
}

/** How text is matched and put in order. */
export interface Ordering extends Matching {
  /** The collation of each key that is text and has none of its own. */
  collation?: string;
}

export const MATCHING_OPTIONS = ['ignoreCase', 'ignoreTrailingBlanks'];
export const ORDERING_OPTIONS = [...MATCHING_OPTIONS, 'collation'];

/**
 * What is done with a key that is undeclared text in every input.
 * - `equal`: it is matched as text.
 * - `listed`: likewise, and numbers are put in an order that reads well.
 * - `ordered`: it is a number or a date if its first rows are, and any other text in it comes after those.
 * - `identity`: it is ordered so, but 007 and 7 are different keys.
 */
export type KeyUse = 'equal' | 'listed' | 'ordered' | 'identity';

export interface KeyPlan {
  /** By input. */
  schemas: Schema[];
  parts: KeyPart[][];
  /** By key, what undeclared text was taken for. */
  readings: (Reading | undefined)[];
}

/** Waits for the columns of the inputs, and for their first rows if need be, to decide how keys compare. */
export async function planKeys(
  flow: Flow,
  inputs: readonly string[],
  keys: readonly KeyColumn[],
  use: KeyUse,
  { ignoreCase, ignoreTrailingBlanks, collation: forAllText }: Ordering,
): Promise<KeyPlan> {
  const schemas: Schema[] = [];
  for (const input of inputs) schemas.push((await flow.peek(input)).schema);
  const places = keys.map(({ column, matches = column }) =>
    schemas.map((schema, side) => schema.indexOf(side === 1 ? matches : column)),
  );
  const parts = inputs.map((): KeyPart[] => []);
  const spellings = inputs.map((): KeyPart[] => []);
  const readings: KeyPlan['readings'] = [];

  for (const [number, { column, descending, collation: own }] of keys.entries()) {
    const fields = schemas.map((schema, side) => schema.fields[places[number][side]]);
    const types = fields.map(({ type }) => type);
    const typed = types.find((type) => !isText(type));
    if (own && typed)
      throw schemas[0].error(`column ${quoted(column)} is ${typeName(typed)}, and only text has a collation.`);
    const undecided = use !== 'equal' && !own && types.every(({ kind }) => kind === 'undeclared');
    const reading = undecided ? await decide(flow, inputs, fields) : undefined;
    const read = reading && use !== 'listed' ? typeOfReading(reading) : undefined;
    const collation = own ?? (typed ? undefined : forAllText);
    const comparedAs = comparedTypes(column, types);
    for (const [side, index] of places[number].entries()) {
      const as = read ?? comparedAs[side];
      const shortestFirst = use === 'listed' && reading === 'number';
      parts[side].push({
        index,
        as,
        descending,
        collation,
        shortestFirst,
        ignoreCase,
        ignoreTrailingBlanks,
        strangers: read !== undefined,
      });
      if (read) parts[side].push({ index, as, descending });
      if (read && use === 'identity') spellings[side].push({ index, ignoreCase, ignoreTrailingBlanks });
    }
    readings.push(reading);
  }
  return { schemas, parts: parts.map((own, side) => [...own, ...spellings[side]]), readings };
}

async function decide(flow: Flow, inputs: readonly string[], fields: Schema['fields']): Promise<Reading> {
  // Sorted inputs must be read as they were sorted. A sort decides for itself.
  const known = new Set(inputs.length > 1 ? fields.flatMap(({ type }) => type.sortedAs ?? []) : []);
  if (known.size === 1) return [...known][0];
  if (known.size > 1) {
    const sorts = [...known].map((reading) => `${reading}s`).join(' in one input and as ');
    throw new MillraceError(
      `Column ${quoted(fields[0].name)} was sorted as ${sorts} in another. Declare its type in both.`,
    );
  }
  const samples = [];
  for (const [side, input] of inputs.entries())
    samples.push((await flow.peek(input, SAMPLE_ROWS)).sample(fields[side].name));
  return readingOf(samples, 'order');
}
