import {
  type DestinationComponent,
  defineStep,
  destination,
  EXPRESSION_OPTIONS,
  type ExpressionOptions,
  environmentOf,
  quoted,
  type RowBuffer,
  type RowErrorOptions,
  UsageError,
} from 'millrace/kernel';
import { conditionsOf, type NamedPredicates, type Predicate, rowsLeft, stepFor } from './condition.js';

const step = defineStep<NamedPredicates & { nullIsError?: boolean }>(
  import.meta.url,
  'conditionalSplit',
  (cases, input) => {
    const conditions = conditionsOf(cases, input);
    return {
      run(buffer, { report, countCalls, withoutBadRows }) {
        const outputs: [string, RowBuffer][] = [];
        let rest = buffer;
        for (const { name, condition } of conditions) {
          countCalls(name, rest.rowCount);
          const { passed, outcome } = condition.test(rest, report);
          if (cases.nullIsError && outcome.nulls)
            for (const row of rest.rows)
              if (outcome.nulls[row])
                report(row, {
                  problem: `the condition of ${quoted(name)} is NULL`,
                  remedy: 'Test for NULL with ISNULL.',
                });
          outputs.push([name, buffer.narrow(passed)]);
          rest = withoutBadRows(buffer.narrow(rowsLeft(rest, passed)));
        }
        return Object.fromEntries([...outputs, ['default', rest]]);
      },
    };
  },
);

/**
 * Sends each row to the output of the first condition that is true of it, or else to `default`.
 *
 * @example conditionalSplit({ large: 'gross > 1000', foreign: 'country != "us"' }).output('large')
 */
export function conditionalSplit<Name extends string>(
  conditions: Readonly<Record<Name, Predicate>>,
  options: RowErrorOptions & ExpressionOptions & { nullIsError?: boolean } = {},
): DestinationComponent<never, Name | 'default'> {
  const cases = Object.entries<Predicate>(conditions);
  const numbered = cases.find(([output]) => /^(?:0|[1-9]\d*)$/.test(output));
  if (numbered && cases.length > 1) {
    throw new UsageError(
      `JavaScript moves a key such as ${quoted(numbered[0])} to the front, which would change the order of the conditions. Put a letter in it.`,
    );
  }
  const chosen = stepFor(step, Object.values<Predicate>(conditions));
  const environment = environmentOf(options);
  const outputs = [...cases.map(([output]) => output), 'default'];
  return destination(
    { kind: step.name, options, optionNames: [...EXPRESSION_OPTIONS, 'nullIsError'], outputs },
    (flow) => flow.apply(chosen, { predicates: cases, environment, nullIsError: options.nullIsError }),
  );
}
