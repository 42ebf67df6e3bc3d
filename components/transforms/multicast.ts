import { type ComponentOptions, type DestinationComponent, defineStep, destination } from 'millrace/kernel';
import { portNames } from './port-names.js';

// A buffer is never changed, only viewed anew, so every branch can have the same one.
const step = defineStep<readonly string[]>(import.meta.url, 'multicast', (outputs) => ({
  run: (buffer) => Object.fromEntries(outputs.map((output) => [output, buffer])),
}));

/**
 * Sends every row to each of its outputs, and copies none.
 *
 * @example multicast(['archive', 'report']).output('archive')
 */
export function multicast<const Name extends string>(
  names: readonly Name[],
  options: ComponentOptions = {},
): DestinationComponent<never, Name> {
  const outputs = portNames('multicast', names);
  return destination({ kind: step.name, options, outputs }, (flow) => flow.apply(step, outputs));
}
