import { asynchronous, type ComponentOptions, defineStep, type Flow, type TransformComponent } from 'millrace/kernel';

const step = defineStep<void>(import.meta.url, 'rowCount', () => ({ run: (buffer) => buffer }), { light: true });

/** A component that knows how many rows have passed it. */
export type RowCounter = TransformComponent & { readonly count: number };

/**
 * Passes rows on and counts them.
 *
 * @example
 * const loaded = rowCount();
 * await pipeline(source, loaded, destination);
 * console.log(loaded.count);
 */
export function rowCount(options: ComponentOptions = {}): RowCounter {
  let running: Flow | undefined;
  const component = asynchronous({ kind: step.name, options }, (flow) => {
    running = flow;
    return flow.apply(step, undefined);
  });
  return Object.defineProperty(component, 'count', { get: () => running?.rowsIn ?? 0 }) as RowCounter;
}
