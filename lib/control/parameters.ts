import { fieldFrom, type Value, type ValueOf } from '../buffer/schema.js';
import { scratch } from '../buffer/scratch.js';
import { allRows } from '../buffer/selection.js';
import { columnFrom } from '../buffer/values.js';
import { checkOptions, quoted, suggest, UsageError } from '../errors.js';
import type { Secrets } from '../secrets.js';

/** A parameter of a package. */
export interface Parameter {
  /** A type name. With a `?` after it the parameter may be left out, and is then null. */
  type: string;
  default?: Value;
  /** It is hidden in messages and records, and kept out of checkpoints. */
  secret?: boolean;
  /** Shown when it is missing. */
  description?: string;
}

/** By name, each parameter or just its type. */
export type Parameters = Readonly<Record<string, string | Parameter>>;

/** The values that a package is given for its parameters. */
export type ValuesOf<P extends Parameters> = {
  [Name in keyof P]: ValueOf<P[Name] extends Parameter ? P[Name]['type'] : P[Name] & string>;
};

/** The variable of the environment that gives a parameter or a connection. */
export function variableFor(kind: 'PARAM' | 'CONNECTION', name: string): string {
  return `MILLRACE_${kind}_${name.toUpperCase().replace(/[^A-Z\d]/g, '_')}`;
}

export function declaredParameters(given: Parameters): Map<string, Parameter> {
  const declared = new Map<string, Parameter>();
  for (const [name, entry] of Object.entries(given)) {
    const parameter = typeof entry === 'string' ? { type: entry } : entry;
    if (typeof parameter?.type !== 'string')
      throw new UsageError(
        `The parameter ${quoted(name)} needs a type, such as 'string' or { type: 'int32', default: 1 }.`,
      );
    checkOptions(`The parameter ${quoted(name)}`, parameter, ['type', 'default', 'secret', 'description']);
    fieldFrom(name, parameter.type);
    declared.set(name, parameter);
  }
  return declared;
}

function convert(name: string, { type, secret }: Parameter, given: unknown, problems: string[]): Value {
  const shown = secret ? '' : ` ${quoted(String(given))}`;
  const field = fieldFrom(name, type);
  const before = problems.length;
  const value = scratch.scope(() =>
    columnFrom(field.type, 1, allRows(1), [given], (_, { problem }) => {
      problems.push(`The parameter ${name} cannot take the value${shown}: ${problem}.`);
    }).get(0),
  );
  if (value === null && problems.length === before && !type.endsWith('?'))
    problems.push(`The parameter ${name} is empty, and needs a value of the type ${type}.`);
  return value;
}

/** Each parameter's value: the one given, or that of the environment, or its default. Adds what is wrong to `problems`. */
export function parameterValues(
  declared: ReadonlyMap<string, Parameter>,
  given: Readonly<Record<string, unknown>>,
  secrets: Secrets,
  problems: string[],
): Record<string, Value> {
  for (const name of Object.keys(given).filter((name) => !declared.has(name)))
    problems.push(`There is no parameter ${quoted(name)}. ${suggest(name, [...declared.keys()], 'parameters')}`);
  const values: Record<string, Value> = {};
  for (const [name, parameter] of declared) {
    const { type, secret, description } = parameter;
    const variable = variableFor('PARAM', name);
    const value = [given[name], process.env[variable], parameter.default].find((each) => each !== undefined);
    if (secret && value !== undefined && value !== null) secrets.add(String(value));
    if (value !== undefined || type.endsWith('?')) values[name] = convert(name, parameter, value, problems);
    else
      problems.push(
        `The parameter ${name} (${type}${description ? `: ${description}` : ''}) is missing. Give --set ${name}=VALUE, or set ${variable}.`,
      );
  }
  return values;
}
