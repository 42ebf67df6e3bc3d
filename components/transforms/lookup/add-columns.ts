import {
  type Column,
  defineStep,
  type Field,
  flagged,
  type KeyPart,
  keysOf,
  type PreparedStep,
  type RowBuffer,
  type Schema,
  type StepContext,
  unflagged,
} from 'millrace/kernel';
import { columnsOfLines } from '../../csv/index.js';
import { keyValue } from '../keyed/index.js';
import { findLines } from './table.js';

export type OnMiss = 'fail' | 'noMatch' | 'null';

/** What a lookup does to the rows of its input. */
export interface Addition {
  key: KeyPart[];
  fields: Field[];
  onMiss: OnMiss;
}

const MISS = {
  problem: 'the reference has no row with this key',
  remedy: "Add it there, or let such rows through with onMiss: 'null' (--on-miss null).",
};

/** The outputs of a lookup, and what gives them from rows and the line that was found for each. That of a miss is NULL. */
export function columnAdder({ key, fields, onMiss }: Addition, input: Schema) {
  input.withFields(fields);
  const places = fields.map(({ name }) => input.find(name));
  const kept = input.fields.map((field, index) => ({ ...(fields[places.indexOf(index)] ?? field), name: field.name }));
  const schema = input.withFields([...kept, ...fields.filter((_, index) => places[index] < 0)]);
  const outputs: Pick<PreparedStep, 'schema' | 'outputs'> = { schema, outputs: { noMatch: input } };

  function add(buffer: RowBuffer, lines: Column, { report }: StepContext): Record<string, RowBuffer> {
    const missed = flagged(buffer.rows, lines.nulls);
    if (onMiss === 'fail') for (const row of missed) report(row, { ...keyValue(buffer, key, row), ...MISS });
    const columns = [...buffer.columns];
    for (const [index, column] of columnsOfLines(lines, fields).entries())
      columns[places[index] < 0 ? columns.length : places[index]] = column;
    const output = buffer.withColumns(schema, columns);
    return onMiss === 'noMatch'
      ? { output: output.narrow(unflagged(buffer.rows, lines.nulls)), noMatch: buffer.narrow(missed) }
      : { output };
  }
  return { outputs, add };
}

/** Looks each row up in the table that the threads share. */
export const probe = defineStep<Addition>(import.meta.url, 'lookup', (addition, input) => {
  const { outputs, add } = columnAdder(addition, input.schema);
  return {
    ...outputs,
    run(buffer, context) {
      const keys = keysOf(buffer, addition.key, context.report);
      return add(
        buffer,
        findLines(context.shared as SharedArrayBuffer, keys, buffer.rows, addition.fields.length),
        context,
      );
    },
  };
});
