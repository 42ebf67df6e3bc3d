// Steps that only arrange columns, and so copy no rows.

import { defineStep, synchronous, type TransformComponent } from 'millrace/kernel';

/** A column's new name, and the names that it may have now. */
export type Pick = [name: string, ...from: string[]];

const pick = defineStep<{ picks: Pick[]; keepsAll: boolean }>(
  import.meta.url,
  'columns',
  ({ picks, keepsAll }, { schema: input }) => {
    const places = picks.map(
      ([, ...from]) => from.map((name) => input.find(name)).find((place) => place >= 0) ?? input.indexOf(from[0]),
    );
    const kept = [...input.fields.keys()].filter(
      (place) => keepsAll && !picks.some(([name]) => name === input.names[place]),
    );
    const picked = picks.map(([name], index) => ({ ...input.fields[places[index]], name }));
    const schema = input.withFields([...kept.map((place) => input.fields[place]), ...picked]);
    return {
      schema,
      run: (buffer) =>
        buffer.withColumns(
          schema,
          [...kept, ...places].map((place) => buffer.columns[place]),
        ),
    };
  },
);

/** Gives just these columns. One may be taken more than once. */
export const only = (owner: string, picks: Pick[]): TransformComponent =>
  synchronous(pick, { picks, keepsAll: false }, { name: `${owner}: columns` });

/** Adds these columns, or replaces those of their names. */
export const also = (name: string, picks: Pick[]): TransformComponent =>
  synchronous(pick, { picks, keepsAll: true }, { name });

/** The six columns that an `error` port adds, from `error_source` on. */
const drop = defineStep<undefined>(import.meta.url, 'withoutFaults', (_, { schema: input }) => {
  const first = input.names.lastIndexOf('error_source');
  const schema = input.withFields(input.fields.toSpliced(first, 6));
  return { schema, run: (buffer) => buffer.withColumns(schema, buffer.columns.toSpliced(first, 6)) };
});

export const withoutFaults = (owner: string): TransformComponent =>
  synchronous(drop, undefined, { name: `${owner}: error columns` });
