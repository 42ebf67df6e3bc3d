import { type ComponentOptions, defineStep, synchronous, type TransformComponent, UsageError } from 'millrace/kernel';

const step = defineStep<readonly string[]>(
  import.meta.url,
  'select',
  (names, input) => {
    const indexes = names.map((name) => input.schema.indexOf(name));
    const schema = input.schema.withFields(indexes.map((index) => input.schema.fields[index]));
    return {
      schema,
      run: (buffer) =>
        buffer.withColumns(
          schema,
          indexes.map((index) => buffer.columns[index]),
        ),
    };
  },
  { light: true },
);

/** Keeps the named columns, in the order given. */
export function select(columns: readonly string[], options: ComponentOptions = {}): TransformComponent {
  if (!Array.isArray(columns) || columns.length === 0)
    throw new UsageError("select takes a list of columns: select(['id', 'name']).");
  return synchronous(step, [...columns], options);
}
