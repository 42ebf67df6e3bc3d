import {
  defineStep,
  EXPRESSION_OPTIONS,
  type ExpressionOptions,
  environmentOf,
  quoted,
  type RowErrorOptions,
  synchronous,
  type TransformComponent,
} from 'millrace/kernel';
import { conditionsOf, type NamedPredicates, type Predicate, rowsLeft, stepFor } from './condition.js';

const step = defineStep<NamedPredicates>(import.meta.url, 'validate', (rules, input) => {
  const checks = conditionsOf(rules, input);
  return {
    run(buffer, { report }) {
      const broken = new Map<number, typeof checks>();
      for (const check of checks) {
        const { passed } = check.condition.test(buffer, report);
        for (const row of rowsLeft(buffer, passed)) broken.set(row, [...(broken.get(row) ?? []), check]);
      }
      for (const [row, failed] of broken) {
        const [{ predicate, condition }] = failed;
        const [column] = condition.reads;
        report(row, {
          ...(column !== undefined && { column, value: buffer.column(column).text(row) }),
          problem: `breaks the rule${failed.length > 1 ? 's' : ''} ${failed.map(({ name }) => quoted(name)).join(', ')}`,
          remedy: typeof predicate === 'string' ? `Correct the row, so that ${predicate} is true.` : 'Correct the row.',
        });
      }
      return buffer;
    },
  };
});

/**
 * Passes the rows of which every rule is true. Any other is a bad row that names the rules it breaks.
 *
 * @example validate({ 'positive quantity': 'quantity > 0', 'has a country': '!ISNULL(country)' })
 */
export function validate(
  rules: Readonly<Record<string, Predicate>>,
  options: RowErrorOptions & ExpressionOptions = {},
): TransformComponent {
  return synchronous(
    stepFor(step, Object.values(rules)),
    { predicates: Object.entries(rules), environment: environmentOf(options) },
    options,
    EXPRESSION_OPTIONS,
  );
}
