import { type DataType, dataType, typeName } from 'millrace/kernel';
import type { ResultColumn } from '../dialect.js';

/** How COPY takes a value. `json` and `other` are text that the server reads further. */
export type Wire =
  | 'bool'
  | 'int2'
  | 'int4'
  | 'int8'
  | 'float4'
  | 'float8'
  | 'numeric'
  | 'date'
  | 'time'
  | 'timestamp'
  | 'uuid'
  | 'bytea'
  | 'text'
  | 'json'
  | 'jsonb'
  | 'other';

/** By the number that the catalogue gives each built-in type. */
const BUILT_IN: Record<number, [Wire, DataType['kind'], string]> = {
  16: ['bool', 'boolean', 'boolean'],
  17: ['bytea', 'binary', 'bytea'],
  20: ['int8', 'int64', 'bigint'],
  21: ['int2', 'int16', 'smallint'],
  23: ['int4', 'int32', 'integer'],
  25: ['text', 'string', 'text'],
  114: ['json', 'string', 'json'],
  700: ['float4', 'float32', 'real'],
  701: ['float8', 'float64', 'double precision'],
  1042: ['text', 'string', 'bpchar'],
  1043: ['text', 'string', 'varchar'],
  1082: ['date', 'date', 'date'],
  1083: ['time', 'time', 'time'],
  1114: ['timestamp', 'timestamp', 'timestamp'],
  1184: ['timestamp', 'timestamptz', 'timestamptz'],
  1700: ['numeric', 'numeric', 'numeric'],
  2950: ['uuid', 'guid', 'uuid'],
  3802: ['jsonb', 'string', 'jsonb'],
};

/** A type's modifier counts the four bytes of a value's header. */
const HEADER = 4;
const MOST_DIGITS = 38;

function typeOf(wire: Wire, kind: DataType['kind'], modifier: number): DataType {
  if (wire === 'time' || wire === 'timestamp') return dataType(kind, { scale: modifier < 0 ? 6 : modifier });
  if (modifier < 0) return dataType(kind);
  if (wire === 'text') return dataType(kind, { length: modifier - HEADER });
  const [precision, scale] = [(modifier - HEADER) >> 16, (modifier - HEADER) & 0xffff];
  return wire === 'numeric' && scale <= Math.min(precision, MOST_DIGITS)
    ? dataType('decimal', { precision: Math.min(precision, MOST_DIGITS), scale })
    : dataType(kind);
}

export function columnOf(name: string, oid: number, modifier: number): ResultColumn & { wire: Wire } {
  const [wire, kind, sqlType] = BUILT_IN[oid] ?? ['other', 'string', 'text'];
  return { name, wire, sqlType, type: typeOf(wire, kind, modifier) };
}

const NAMES: Partial<Record<DataType['kind'], string>> = {
  int8: 'smallint',
  uint8: 'smallint',
  int16: 'smallint',
  uint16: 'integer',
  int32: 'integer',
  uint32: 'bigint',
  int64: 'bigint',
  uint64: 'numeric(20,0)',
  float32: 'real',
  float64: 'double precision',
  currency: 'numeric(19,4)',
  binary: 'bytea',
  guid: 'uuid',
};
const LONGEST_VARCHAR = 10 << 20;

export function typeFor(type: DataType): string {
  const { kind, length, scale } = type;
  if (kind === 'string' || kind === 'undeclared') return length <= LONGEST_VARCHAR ? `varchar(${length})` : 'text';
  if (kind === 'time' || kind === 'timestamp' || kind === 'timestamptz') return scale < 6 ? `${kind}(${scale})` : kind;
  return NAMES[kind] ?? typeName(type).replace('decimal', 'numeric');
}
