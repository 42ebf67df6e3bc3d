// SSIS names a type in four ways. These give the names that expressions and components take.

import { integerIn, Lack } from './problems.js';
import type { Element } from './xml.js';

/** Of a variable, by its variant type. */
const VARIANTS: Record<string, string> = {
  0: 'object',
  1: 'object',
  2: 'DT_I2',
  3: 'DT_I4',
  4: 'DT_R4',
  5: 'DT_R8',
  6: 'DT_CY',
  7: 'DT_DATE',
  8: 'string',
  9: 'object',
  11: 'DT_BOOL',
  13: 'object',
  14: 'numeric',
  16: 'DT_I1',
  17: 'DT_UI1',
  18: 'DT_UI2',
  19: 'DT_UI4',
  20: 'DT_I8',
  21: 'DT_UI8',
};

/** Of a project's parameter, by .NET's TypeCode. */
const TYPE_CODES: Record<string, string> = {
  3: 'DT_BOOL',
  5: 'DT_I1',
  6: 'DT_UI1',
  7: 'DT_I2',
  8: 'DT_UI2',
  9: 'DT_I4',
  10: 'DT_UI4',
  11: 'DT_I8',
  12: 'DT_UI8',
  13: 'DT_R4',
  14: 'DT_R8',
  15: 'numeric',
  16: 'DT_DATE',
  18: 'string',
};

function known(type: string | undefined, code: string): string {
  if (type) return type;
  throw new Lack('unsupported', `The data type ${code} is not supported. Change it in the designer.`);
}

export const variableType = (code: string): string => known(VARIANTS[integerIn(code, 'A data type')], code);
export const parameterType = (code: string): string => known(TYPE_CODES[integerIn(code, 'A data type')], code);

/** Of a column of a data flow, in a form that also serves as a cast. */
export function columnType(column: Element): string {
  const [length, precision, scale] = ['length', 'precision', 'scale'].map((name) => column.integer(name));
  const name = column.get('dataType').toUpperCase();
  if (name === 'STR' || name === 'WSTR') return length > 0 ? `DT_WSTR,${length}` : 'string';
  if (name === 'BYTES') return length > 0 ? `DT_BYTES,${length}` : 'binary';
  if (name === 'TEXT') return 'DT_TEXT,1252';
  if (name === 'NUMERIC') return `DT_NUMERIC,${precision || 18},${scale}`;
  if (/^(?:DECIMAL|DBTIME2|DBTIMESTAMP2|DBTIMESTAMPOFFSET)$/.test(name)) return `DT_${name},${scale}`;
  const isPlain = /^(?:U?I[1248]|R[48]|BOOL|CY|DATE|DBDATE|DBTIME|DBTIMESTAMP|FILETIME|GUID|IMAGE|NTEXT)$/.test(name);
  return known(isPlain ? `DT_${name}` : undefined, name || 'that has no name');
}
