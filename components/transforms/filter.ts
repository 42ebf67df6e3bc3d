import {
  defineStep,
  type Environment,
  EXPRESSION_OPTIONS,
  type ExpressionOptions,
  environmentOf,
  type RowErrorOptions,
  synchronous,
  type TransformComponent,
} from 'millrace/kernel';
import { conditionOf, type Predicate, stepFor } from './condition.js';

const step = defineStep<{ predicate: Predicate; environment: Environment }>(
  import.meta.url,
  'filter',
  ({ predicate, environment }, input) => {
    const condition = conditionOf(predicate, input, environment);
    return { run: (buffer, { report }) => buffer.narrow(condition.test(buffer, report).passed) };
  },
);

/**
 * Keeps the rows for which a condition is true. NULL is not true.
 *
 * @example filter('status != "cancelled"')
 */
export function filter(predicate: Predicate, options: RowErrorOptions & ExpressionOptions = {}): TransformComponent {
  return synchronous(
    stepFor(step, [predicate]),
    { predicate, environment: environmentOf(options) },
    options,
    EXPRESSION_OPTIONS,
  );
}
