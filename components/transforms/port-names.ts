import { UsageError } from 'millrace/kernel';

/** Checks a list of names for a component's ports. */
export function portNames<Name extends string>(kind: string, names: readonly Name[]): readonly Name[] {
  if (Array.isArray(names) && names.length > 0 && names.every((name) => typeof name === 'string'))
    return names.slice() as Name[];
  throw new UsageError(`${kind} takes a list of names for its ports: ${kind}(['a', 'b']).`);
}
