import { quoted, suggest, UsageError } from '../errors.js';
import {
  type DataType,
  dataType,
  familyOf,
  MAX_PRECISION,
  MAX_TIME_SCALE,
  TYPE_KINDS,
  type TypeKind,
} from './types.js';

type Parameter = 'precision' | 'scale' | 'length' | 'code page';

interface Spelling {
  kind: TypeKind;
  parameters?: Parameter[];
  fixed?: Partial<DataType>;
}

const SSIS_TYPES: Record<string, Spelling> = {
  DT_BOOL: { kind: 'boolean' },
  DT_I1: { kind: 'int8' },
  DT_I2: { kind: 'int16' },
  DT_I4: { kind: 'int32' },
  DT_I8: { kind: 'int64' },
  DT_UI1: { kind: 'uint8' },
  DT_UI2: { kind: 'uint16' },
  DT_UI4: { kind: 'uint32' },
  DT_UI8: { kind: 'uint64' },
  DT_R4: { kind: 'float32' },
  DT_R8: { kind: 'float64' },
  DT_CY: { kind: 'currency' },
  DT_DECIMAL: { kind: 'decimal', parameters: ['scale'], fixed: { precision: 29 } },
  DT_NUMERIC: { kind: 'decimal', parameters: ['precision', 'scale'] },
  DT_STR: { kind: 'string', parameters: ['length', 'code page'] },
  DT_WSTR: { kind: 'string', parameters: ['length'] },
  DT_TEXT: { kind: 'string', parameters: ['code page'] },
  DT_NTEXT: { kind: 'string' },
  DT_BYTES: { kind: 'binary', parameters: ['length'] },
  DT_IMAGE: { kind: 'binary' },
  DT_GUID: { kind: 'guid' },
  DT_DATE: { kind: 'timestamp' },
  DT_DBDATE: { kind: 'date' },
  DT_DBTIME: { kind: 'time', fixed: { scale: 0 } },
  DT_DBTIME2: { kind: 'time', parameters: ['scale'] },
  DT_DBTIMESTAMP: { kind: 'timestamp', fixed: { scale: 3 } },
  DT_DBTIMESTAMP2: { kind: 'timestamp', parameters: ['scale'] },
  DT_DBTIMESTAMPOFFSET: { kind: 'timestamptz', parameters: ['scale'] },
  DT_FILETIME: { kind: 'timestamp', fixed: { scale: 3 } },
};

/** Names from SQL that people try first. */
const LIKELY_MEANT = new Map([
  ['int', 'int32'],
  ['integer', 'int32'],
  ['bigint', 'int64'],
  ['double', 'float64'],
  ['number', 'numeric'],
  ['money', 'currency'],
  ['bool', 'boolean'],
  ['text', 'string'],
  ['varchar', 'string'],
  ['datetime', 'timestamp'],
  ['uuid', 'guid'],
]);

function spellingOf(name: string, hasParameters: boolean): Spelling | undefined {
  const ssis = name.toUpperCase();
  if (Object.hasOwn(SSIS_TYPES, ssis)) return { ...SSIS_TYPES[ssis], fixed: { ...SSIS_TYPES[ssis].fixed, ssis } };
  const kind = TYPE_KINDS.find((known) => known === name.toLowerCase());
  if (kind === 'decimal' || kind === 'numeric') {
    return hasParameters ? { kind: 'decimal', parameters: ['precision', 'scale'] } : { kind: 'numeric' };
  }
  if (kind === 'string' || kind === 'binary') return { kind, parameters: ['length'] };
  if (kind === 'time' || kind === 'timestamp' || kind === 'timestamptz') return { kind, parameters: ['scale'] };
  return kind && { kind };
}

/** Whether a word names a type. */
export function isTypeName(name: string): boolean {
  return spellingOf(name, false) !== undefined;
}

/**
 * The type with this name and these parameters. Parameters may be left off from the end,
 * except from a `DT_` name when `complete` is asked for, as it is in an SSIS cast.
 */
export function typeFrom(name: string, given: readonly number[], complete = false): DataType {
  const spelling = spellingOf(name, given.length > 0);
  if (!spelling) {
    const meant = LIKELY_MEANT.get(name.toLowerCase());
    const known = /^dt_/i.test(name) ? Object.keys(SSIS_TYPES) : TYPE_KINDS;
    throw new UsageError(`There is no type ${quoted(name)}. ${suggest(meant ?? name, known, 'types')}`);
  }
  const { kind, parameters = [], fixed } = spelling;
  if (given.length > parameters.length || (complete && fixed?.ssis && given.length < parameters.length)) {
    throw new UsageError(`${name} takes ${parameters.length ? `a ${parameters.join(' and a ')}` : 'no parameters'}.`);
  }
  const details = given.map((value, index) => [parameters[index], value]).filter(([key]) => key !== 'code page');
  const type = dataType(kind, { ...fixed, ...Object.fromEntries(details) });
  const check = (parameter: Parameter, value: number, least: number, most: number) => {
    if (parameters.includes(parameter) && !(value >= least && value <= most)) {
      const allowed = Number.isFinite(most) ? `from ${least} to ${most}` : `${least} or more`;
      throw new UsageError(`The ${parameter} of ${name} must be ${allowed}, not ${value}.`);
    }
  };
  check('precision', type.precision, 1, MAX_PRECISION);
  check('scale', type.scale, 0, familyOf(type) === 'temporal' ? MAX_TIME_SCALE : type.precision);
  check('length', type.length, 1, Number.POSITIVE_INFINITY);
  return type;
}

/** Reads a type such as `int32`, `decimal(9,2)`, `DT_WSTR(50)` or `(DT_NUMERIC,9,2)`. */
export function parseType(text: string): DataType {
  const compact = String(text).replace(/\s+/g, '');
  const match = /^(\w+)(?:\((-?\d+(?:,-?\d+)*)\))?$/.exec(compact) ?? /^\(?(\w+)(?:,(\d+(?:,\d+)*))?\)?$/.exec(compact);
  if (!match) throw new UsageError(`${quoted(String(text))} is not a type. Write it like int32 or decimal(9,2).`);
  return typeFrom(match[1], match[2]?.split(',').map(Number) ?? []);
}
