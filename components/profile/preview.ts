import { type DestinationComponent, defineStep, destination, typeName } from 'millrace/kernel';
import { type Findings, NO_FINDINGS, survey, together, typeFound } from '../transforms/index.js';

/** Rows as text, with the types of their columns. */
export interface Preview {
  /** An undeclared column has the type that these rows would fit. */
  columns: { name: string; type: string; declared: boolean }[];
  rows: (string | null)[][];
}

type Part = { findings: Findings[]; rows: Preview['rows'] };

const step = defineStep<undefined>(import.meta.url, 'preview', (_, { schema }) => ({
  badRows: false,
  run(buffer, { deliver }) {
    const columns = schema.fields.map((_, index) => buffer.column(index));
    const rows = Array.from(buffer.rows, (row) => columns.map((column) => column.text(row)));
    deliver({
      bytes: new Uint8Array(0),
      meta: { rows, findings: columns.map((column) => survey(column, buffer.rows, 7)) },
    });
  },
}));

/** Ends a chain, and gives all its rows to a function. Put a `limit` before it. */
export function preview(show: (preview: Preview) => void): DestinationComponent {
  return destination({ kind: step.name }, async (flow) => {
    const all: Preview = { columns: [], rows: [] };
    let findings: Findings[] = [];
    for await (const { schema, meta } of flow.deliveries<undefined, Part>(step, undefined)) {
      findings = meta.findings.map((found, index) => together(findings[index] ?? NO_FINDINGS, found));
      all.rows = all.rows.concat(meta.rows);
      all.columns = schema.fields.map(({ name, type }, index) => ({
        name,
        type: typeName(typeFound(type, findings[index])),
        declared: type.kind !== 'undeclared',
      }));
    }
    show(all);
  });
}
