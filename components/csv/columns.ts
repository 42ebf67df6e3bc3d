// The columns of a rowset that is read from files, and where each file has them.

import { type DataType, dataType, type Field, isText, Schema } from 'millrace/kernel';
import { FILE_NAME } from './decode.js';
import type { FileSettings } from './file-options.js';

/** Columns of these names, with their declared types or else those found, and the column for the file's name. */
export function schemaOf(
  names: readonly string[],
  origin: string,
  { declared, format, fileColumn }: FileSettings,
  found: readonly DataType[] = [],
): Schema {
  const spelt = (type: DataType) => (isText(type) ? { ...type, format } : type);
  const fields = names.map((name, index): Field => ({ name, type: spelt(found[index] ?? dataType('undeclared')) }));
  const schema = new Schema(fields, origin);
  if (fileColumn !== undefined) {
    if (schema.find(fileColumn) >= 0)
      throw schema.error(
        `there is a column named ${fileColumn} already. Give fileColumn (--file-column) another name.`,
      );
    fields.push({ name: fileColumn, type: dataType('string') });
  }
  for (const field of declared) {
    const index = schema.indexOf(field.name);
    fields[index] = { ...field, name: fields[index].name, type: spelt(field.type) };
  }
  return schema;
}

/** For each column of that schema, its place in one file's records. */
export function withFileName(places: readonly number[], { fileColumn }: FileSettings): readonly number[] {
  return fileColumn === undefined ? places : [...places, FILE_NAME];
}
