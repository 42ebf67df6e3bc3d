import {
  type ComponentOptions,
  defineStep,
  quoted,
  synchronous,
  type TransformComponent,
  UsageError,
} from 'millrace/kernel';

const step = defineStep<[string, string][]>(
  import.meta.url,
  'rename',
  (changes, input) => {
    const fields = [...input.schema.fields];
    for (const [from, name] of changes) fields[input.schema.indexOf(from)] = { ...input.schema.field(from), name };
    const schema = input.schema.withFields(fields);
    return { schema, run: (buffer) => buffer.withColumns(schema, buffer.columns) };
  },
  { light: true },
);

/**
 * Renames columns, all at once, so that two can swap.
 *
 * @example rename({ cust_no: 'customer_id' })
 */
export function rename(names: Readonly<Record<string, string>>, options: ComponentOptions = {}): TransformComponent {
  const changes = Object.entries(names);
  for (const [from, to] of changes) {
    if (typeof to !== 'string' || to.trim() === '')
      throw new UsageError(`The new name of ${quoted(from)} must be a string that is not blank.`);
  }
  return synchronous(step, changes, options);
}
