import {
  canConvert,
  checkRequired,
  convertColumn,
  convertedType,
  defineStep,
  type Field,
  fieldFrom,
  formatFor,
  inColumn,
  quoted,
  type ReportFault,
  type RowBuffer,
  type RowErrorOptions,
  Schema,
  synchronous,
  type TextFormat,
  type TransformComponent,
  textFormat,
  typeName,
} from 'millrace/kernel';

/** The type for a column, with where it comes from if that is another, and how its text is spelt. */
export interface ColumnConversion extends TextFormat {
  type: string;
  from?: string;
}

/** A column to make of another. */
export interface Conversion {
  field: Field;
  from: string;
  format: TextFormat;
}

/** Checks a conversion against the input, and returns what makes its column. */
export function converter({ field, from, format }: Conversion, input: Schema) {
  const index = input.indexOf(from);
  const { type } = input.fields[index];
  if (!canConvert(type, field.type)) {
    throw input.error(
      `column ${quoted(from)} is of type ${typeName(type)}, which cannot be read as ${typeName(field.type)}.`,
    );
  }
  const spelling = formatFor(type, format);
  return (buffer: RowBuffer, reportFault: ReportFault) => {
    const report = inColumn(from, reportFault);
    const column = convertColumn(buffer.column(index), buffer.rows, field.type, report, { format: spelling });
    checkRequired(field, column, buffer.rows, report);
    return column;
  };
}

const step = defineStep<Conversion[]>(import.meta.url, 'dataConversion', (conversions, input) => {
  const schema = conversions.reduce(
    (so, { field, from }) => so.with(field.name, convertedType(field.type, input.schema.field(from).type)),
    input.schema,
  );
  const made = conversions.map((conversion) => ({
    index: schema.indexOf(conversion.field.name),
    convert: converter(conversion, input.schema),
  }));
  return {
    schema,
    run(buffer, { report }) {
      const columns = [...buffer.columns];
      for (const { index, convert } of made) columns[index] = convert(buffer, report);
      return buffer.withColumns(schema, columns);
    },
  };
});

/**
 * Changes the types of columns, or adds converted copies. A value that an exact type, a string
 * or a time would round or cut is a truncation.
 *
 * @example dataConversion({ quantity: 'int32', day: { from: 'Datum', type: 'date', dateFormat: 'dd.MM.yyyy' } })
 */
export function dataConversion(
  columns: Readonly<Record<string, string | ColumnConversion>> | Schema<unknown>,
  options: RowErrorOptions & TextFormat = {},
): TransformComponent {
  const conversions =
    columns instanceof Schema
      ? columns.fields.map((field): Conversion => ({ field, from: field.name, format: textFormat(options) }))
      : Object.entries(columns).map(([name, given]): Conversion => {
          const { type, from = name, ...format } = typeof given === 'string' ? { type: given } : given;
          return { field: fieldFrom(name, type), from, format: textFormat({ ...options, ...format }) };
        });
  return synchronous(step, conversions, options, ['locale', 'dateFormat']);
}
