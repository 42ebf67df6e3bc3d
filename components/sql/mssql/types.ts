import { calendar, type DataType, dataType, typeName } from 'millrace/kernel';
import type { Extent, ResultColumn } from '../dialect.js';
import { NO_LENGTH } from './tokens.js';

/** What the driver reads of a column from the server. */
export interface Metadata {
  colName: string;
  type: { name: string };
  dataLength?: number;
  precision?: number;
  scale?: number;
  collation?: { codepage?: string; toBuffer(): Buffer };
  udtInfo?: { typeName: string };
}

/** A column as it travels. */
export interface Wire {
  /** The type's name in T-SQL, without its parameters. */
  kind: string;
  /** In bytes. */
  length: number;
  precision: number;
  scale: number;
  collation?: Uint8Array;
  collationName?: string;
  codepage?: string;
  nullable?: boolean;
}

/** `datetime` and `smalldatetime` count from this day. */
export const DAY_1900 = calendar.dayNumber(1900, 1, 1);

/** The types that allow NULL are told apart by their lengths. */
const BY_LENGTH: Record<string, Record<number, string>> = {
  IntN: { 1: 'tinyint', 2: 'smallint', 4: 'int', 8: 'bigint' },
  FloatN: { 4: 'real', 8: 'float' },
  MoneyN: { 4: 'smallmoney', 8: 'money' },
  DateTimeN: { 4: 'smalldatetime', 8: 'datetime' },
  BitN: { 1: 'bit' },
};

export const FIXED_LENGTHS: Record<string, number> = Object.fromEntries(
  Object.values(BY_LENGTH).flatMap((kinds) => Object.entries(kinds).map(([length, kind]) => [kind, Number(length)])),
);

const PLAIN: Record<string, DataType> = {
  bit: dataType('boolean'),
  tinyint: dataType('uint8'),
  smallint: dataType('int16'),
  int: dataType('int32'),
  bigint: dataType('int64'),
  real: dataType('float32'),
  float: dataType('float64'),
  money: dataType('currency'),
  smallmoney: dataType('currency'),
  date: dataType('date'),
  datetime: dataType('timestamp', { scale: 3 }),
  smalldatetime: dataType('timestamp', { scale: 0 }),
  uniqueidentifier: dataType('guid'),
  image: dataType('binary'),
  udt: dataType('binary'),
};
const TIMES: Record<string, DataType['kind']> = { time: 'time', datetime2: 'timestamp', datetimeoffset: 'timestamptz' };

function wireOf({ type, dataLength = 0, precision = 0, scale = 0, collation }: Metadata): Wire {
  const kind = BY_LENGTH[type.name]?.[dataLength] ?? type.name.replace(/N$/, '').toLowerCase();
  return {
    kind,
    length: FIXED_LENGTHS[kind] ?? dataLength,
    precision,
    scale,
    collation: collation?.toBuffer(),
    codepage: collation?.codepage,
  };
}

/** The most characters or bytes of a type that has a length. */
function lengthOf({ kind, length }: Wire): number {
  return length === NO_LENGTH ? Number.POSITIVE_INFINITY : kind.startsWith('n') ? length / 2 : length;
}

export function sqlTypeOf(wire: Wire): string {
  const { kind, precision, scale } = wire;
  if (/char|binary/.test(kind)) return `${kind}(${wire.length === NO_LENGTH ? 'max' : lengthOf(wire)})`;
  return kind in TIMES ? `${kind}(${scale})` : /decimal|numeric/.test(kind) ? `${kind}(${precision},${scale})` : kind;
}

function typeOf(wire: Wire): DataType {
  const { kind, precision, scale } = wire;
  if (/char|binary/.test(kind))
    return dataType(/char/.test(kind) ? 'string' : 'binary', { length: Math.max(1, lengthOf(wire)) });
  if (kind in TIMES) return dataType(TIMES[kind], { scale });
  return /decimal|numeric/.test(kind) ? dataType('decimal', { precision, scale }) : (PLAIN[kind] ?? dataType('string'));
}

export function columnOf(metadata: Metadata): ResultColumn & { wire: Wire } {
  const wire = wireOf(metadata);
  return { name: metadata.colName, wire, type: typeOf(wire), sqlType: metadata.udtInfo?.typeName ?? sqlTypeOf(wire) };
}

const NAMES: Partial<Record<DataType['kind'], string>> = {
  boolean: 'bit',
  int8: 'smallint',
  uint8: 'tinyint',
  int16: 'smallint',
  uint16: 'int',
  int32: 'int',
  uint32: 'bigint',
  int64: 'bigint',
  uint64: 'decimal(20,0)',
  float32: 'real',
  float64: 'float',
  currency: 'money',
  guid: 'uniqueidentifier',
};

/** The most characters of a key that an index takes, and of a string that is not `(max)`. */
const LONGEST_KEY = 450;
const LONGEST_STRING = 4000;

export function typeFor(type: DataType, { longest, scale, isKey }: Extent): string {
  const { kind, length } = type;
  if (kind === 'string' || kind === 'undeclared' || kind === 'binary') {
    // A character may take two of the server's.
    const sizes = isKey ? [255, LONGEST_KEY] : [255, LONGEST_STRING];
    const size = Number.isFinite(length)
      ? Math.max(length, Math.min(longest, 2 * length))
      : (sizes.find((each) => 2 * longest <= each) ?? (isKey ? LONGEST_KEY : length));
    return `${kind === 'binary' ? 'varbinary' : 'nvarchar'}(${size <= LONGEST_STRING ? size : 'max'})`;
  }
  const time = Object.keys(TIMES).find((name) => TIMES[name] === kind);
  return time
    ? `${time}(${type.scale})`
    : kind === 'numeric'
      ? `decimal(38,${scale})`
      : (NAMES[kind] ?? typeName(type));
}
