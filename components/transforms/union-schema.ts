import {
  commonType,
  convertColumn,
  type DataType,
  dataType,
  type Field,
  familyOf,
  inColumn,
  isExact,
  isText,
  lazyColumn,
  MillraceError,
  nullColumn,
  quoted,
  type ReportFault,
  type RowBuffer,
  Schema,
  sameType,
  typeName,
  uniteNames,
} from 'millrace/kernel';

/** The most digits that each float holds exactly. */
const FLOAT_DIGITS = { float32: 6, float64: 15 };

/** Empty for text that spells numbers and dates in the ISO way. */
export const spelling = ({ format }: DataType) => `${format?.locale ?? ''}${format?.dateFormat ?? ''}`;

/** A type that holds the values of both unchanged, if there is one. */
function unitedType(a: DataType, b: DataType): DataType | undefined {
  // Text spelt for two locales could be misread as either, so it is only text from here on.
  if (isText(a) && isText(b) && spelling(a) !== spelling(b)) return dataType('string');
  if (sameType(a, b)) return a.literal ? b : a;
  // Undeclared text keeps its text, and another type's canonical text reads back as the same value.
  const undeclared = [a, b].find((type) => type.kind === 'undeclared');
  if (undeclared && spelling(undeclared) === '' && !(isText(a) && isText(b))) return undeclared;
  const type = commonType({ type: a }, { type: b });
  if (type && isText(type)) return { ...type, format: a.format };
  if (type?.kind === 'decimal' && [a, b].some((own) => own.precision - own.scale > type.precision - type.scale))
    return dataType('numeric');
  const exact = [a, b].find(isExact);
  if (!type || !exact || familyOf(type) !== 'float') return type;
  return exact.precision <= FLOAT_DIGITS.float64
    ? dataType(exact.precision <= FLOAT_DIGITS.float32 ? type.kind : 'float64')
    : undefined;
}

/** Likewise, where no value may fail to convert: text in a locale's spelling stays text. */
export function losslessType(a: DataType, b: DataType): DataType | undefined {
  const type = unitedType(a, b);
  return type && !isText(type) && (isText(a) || isText(b)) ? dataType('string') : type;
}

/** The columns of all the inputs, matched by name, and for each input the place of each column in it, or -1. */
export function unionSchema(
  kind: string,
  inputs: readonly (readonly [name: string, schema: Schema])[],
): {
  schema: Schema;
  places: number[][];
} {
  const { names, places } = uniteNames(inputs.map(([, schema]) => schema.names));
  const fields = names.map((name, index): Field => {
    let before: DataType | undefined;
    for (const [turn, [input, schema]] of inputs.entries()) {
      const own = schema.fields[places[turn][index]];
      if (!own) continue;
      const united = before ? unitedType(before, own.type) : own.type;
      if (!united) {
        const types = `${typeName(own.type)} in the input ${quoted(input)}, but ${typeName(before as DataType)} before it`;
        throw new MillraceError(
          `${kind}: column ${quoted(own.name)} is ${types}, and no type holds both exactly. Convert one of them first.`,
        );
      }
      before = united;
    }
    return { name, type: before as DataType };
  });
  return { schema: new Schema(fields, inputs[0][1].origin), places };
}

/** The rows of one input in the columns of the union. */
export function united(buffer: RowBuffer, schema: Schema, places: readonly number[], report: ReportFault): RowBuffer {
  const columns = schema.fields.map(({ name, type }, index) => {
    const place = places[index];
    if (place < 0) return lazyColumn(() => nullColumn(type, buffer.size));
    const own = buffer.schema.fields[place].type;
    if (sameType(own, type) && spelling(own) === spelling(type)) return buffer.columns[place];
    return convertColumn(buffer.column(place), buffer.rows, type, inColumn(name, report));
  });
  return buffer.withColumns(schema, columns);
}
