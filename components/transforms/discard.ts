import { type ComponentOptions, type DestinationComponent, defineStep, destination } from 'millrace/kernel';

const step = defineStep<void>(import.meta.url, 'discard', () => ({ run() {} }), { light: true });

/** Takes rows and only counts them, for an output that is not wanted. */
export function discard(options: ComponentOptions = {}): DestinationComponent {
  return destination({ kind: step.name, options }, (flow) => flow.apply(step, undefined));
}
