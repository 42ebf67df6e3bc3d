import {
  type Column,
  compileExpression,
  computeColumn,
  defineStep,
  type Environment,
  EXPRESSION_OPTIONS,
  type ExpressionOptions,
  environmentOf,
  inColumn,
  onMainThread,
  parseExpression,
  type ReportFault,
  type RowBuffer,
  type RowErrorOptions,
  synchronous,
  type TransformComponent,
} from 'millrace/kernel';
import { JsFunction } from './js.js';

interface Options {
  columns: [name: string, formula: string | JsFunction][];
  environment: Environment;
}

const step = defineStep<Options>(import.meta.url, 'derivedColumn', ({ columns, environment }, input) => {
  // As in SSIS, a name means the input's column even if one of these replaces it. New columns are seen at once.
  let visible = input.schema;
  let schema = input.schema;
  const takenFrom = new Map<string, string>();
  const sample = (column: string) => input.sample(takenFrom.get(column) ?? column);

  const derived = columns.map(([name, formula]) => {
    let make: (buffer: RowBuffer, report: ReportFault) => Column;
    if (formula instanceof JsFunction) {
      const valuesOf = formula.bind(visible);
      make = (buffer, report) => computeColumn(buffer, formula.type, valuesOf(buffer), report);
      schema = schema.with(name, formula.type);
    } else {
      const {
        type,
        columns: [from] = [],
        evaluate,
      } = compileExpression(formula, { schema: visible, sample }, environment);
      if (from && visible.find(name) < 0) takenFrom.set(name, takenFrom.get(from) ?? from);
      make = evaluate;
      schema = schema.with(name, type);
    }
    const isNew = visible.find(name) < 0;
    if (isNew) visible = visible.with(name, schema.field(name).type);
    return { name, make, index: schema.indexOf(name), isNew, visible };
  });

  return {
    schema,
    run(buffer, { report }) {
      const output = [...buffer.columns];
      let seen = buffer;
      for (const { name, make, index, isNew, visible } of derived) {
        output[index] = make(seen, inColumn(name, report));
        if (isNew) seen = seen.withColumns(visible, [...seen.columns, output[index]]);
      }
      return buffer.withColumns(schema, output);
    },
  };
});

/**
 * Adds columns, or replaces those of the same name. Each is an SSIS expression or a `js()` function.
 *
 * @example derivedColumn({ gross: 'quantity * unit_price', country: 'UPPER(country)' })
 */
export function derivedColumn(
  columns: Readonly<Record<string, string | JsFunction>>,
  options: RowErrorOptions & ExpressionOptions = {},
): TransformComponent {
  const formulas = Object.values(columns);
  for (const formula of formulas) if (!(formula instanceof JsFunction)) parseExpression(formula);
  const local = formulas.some((formula) => formula instanceof JsFunction);
  return synchronous(
    local ? onMainThread(step) : step,
    { columns: Object.entries(columns), environment: environmentOf(options) },
    options,
    EXPRESSION_OPTIONS,
  );
}
