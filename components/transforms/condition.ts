import {
  type Condition,
  compileCondition,
  computeColumn,
  dataType,
  type Environment,
  type Fault,
  flagsOf,
  type NumberColumn,
  onMainThread,
  parseExpression,
  type Row,
  type RowBuffer,
  rowsWhereIs,
  type Scope,
  type Selection,
  type Step,
  UsageError,
  unflagged,
} from 'millrace/kernel';
import { JsFunction } from './js.js';

/** A boolean expression, or a JavaScript function of the row. */
export type Predicate = string | JsFunction | ((row: Row) => unknown);

/** Checks the syntax of predicates. Returns their step, held to the main thread if any is a function. */
export function stepFor<Options>(step: Step<Options>, predicates: readonly Predicate[]): Step<Options> {
  for (const predicate of predicates) {
    if (predicate instanceof JsFunction && predicate.type.kind !== 'boolean')
      throw new UsageError("A condition's js() must be of type 'boolean'.");
    if (!(predicate instanceof JsFunction) && typeof predicate !== 'function') parseExpression(predicate);
  }
  return predicates.every((predicate) => typeof predicate === 'string') ? step : onMainThread(step);
}

export function conditionOf(predicate: Predicate, input: Scope, environment: Environment): Condition {
  if (typeof predicate === 'string') return compileCondition(predicate, input, environment);
  // A promise would count as true, so it is passed on to be refused.
  const truthOf = (value: unknown) => (value instanceof Promise ? (value as never) : Boolean(value));
  const test =
    predicate instanceof JsFunction
      ? predicate
      : new JsFunction(dataType('boolean'), (row) => truthOf(predicate(row)), undefined, predicate);
  const valuesOf = test.bind(input.schema);
  return {
    reads: test.reads ?? [],
    test(buffer, report) {
      const outcome = computeColumn(buffer, test.type, valuesOf(buffer), report) as NumberColumn;
      return { passed: rowsWhereIs(outcome, buffer.rows, 1), outcome };
    },
  };
}

/** The options of a step that has several conditions, each with a name. */
export interface NamedPredicates {
  predicates: [name: string, predicate: Predicate][];
  environment: Environment;
}

export function conditionsOf({ predicates, environment }: NamedPredicates, input: Scope) {
  return predicates.map(([name, predicate]) => {
    const { reads, test } = conditionOf(predicate, input, environment);
    const nameCallback = (fault: Fault) => (fault.callback === undefined ? fault : { ...fault, callback: name });
    const condition: Condition = {
      reads,
      test: (buffer, report) => test(buffer, (row, fault) => report(row, nameCallback(fault))),
    };
    return { name, predicate, condition };
  });
}

/** The rows in play that are not among those that passed. */
export function rowsLeft(buffer: RowBuffer, passed: Selection): Selection {
  return unflagged(buffer.rows, flagsOf(buffer.size, passed));
}
