/** How numbers and dates are spelt in text, where that is not the ISO way. */
export interface TextFormat {
  /** A language tag such as `de-DE`. It gives the decimal mark, the grouping, and the order of day and month. */
  locale?: string;
  /** A pattern such as `dd/MM/yyyy`. */
  dateFormat?: string;
}

/** The type of a column or an expression. */
export interface DataType {
  readonly kind: TypeKind;
  /** The most digits that an exact number has. */
  readonly precision: number;
  /** The digits after the point, of an exact number or of the seconds of a time. */
  readonly scale: number;
  /** The most characters of a string, or bytes of a binary value. */
  readonly length: number;
  /** The `DT_` name that it was declared by. It decides which casts SSIS allows. */
  readonly ssis?: string;
  /** For text, how it spells numbers and dates: as its source does or, if Millrace wrote it, canonically. */
  readonly format?: TextFormat & { canonical?: true };
  /** A decimal that comes of a division, so that its last digits may be rounded again. */
  readonly rounded?: boolean;
  /** For undeclared text: its source had it as numbers or JSON, and not as strings, so a writer may do so too. */
  readonly literal?: true;
  /** For undeclared text, what a sort took it for. Its first rows are then no fair sample. */
  readonly sortedAs?: Reading;
}

/** What undeclared text may be taken for. */
export type Reading = 'number' | 'date' | 'string';

/** Types that behave alike. `undeclared` is text whose meaning depends on what a step wants of it. */
export type TypeFamily = (typeof KINDS)[TypeKind]['family'];
export type TypeKind = keyof typeof KINDS;

export const MAX_PRECISION = 38;
export const MAX_TIME_SCALE = 7;

const KINDS = {
  boolean: { family: 'boolean' },
  int8: { family: 'integer', bits: 8, precision: 3 },
  int16: { family: 'integer', bits: 16, precision: 5 },
  int32: { family: 'integer', bits: 32, precision: 10 },
  int64: { family: 'integer', bits: 64, precision: 19 },
  uint8: { family: 'integer', bits: 8, precision: 3 },
  uint16: { family: 'integer', bits: 16, precision: 5 },
  uint32: { family: 'integer', bits: 32, precision: 10 },
  uint64: { family: 'integer', bits: 64, precision: 20 },
  float32: { family: 'float' },
  float64: { family: 'float' },
  decimal: { family: 'decimal', precision: 18 },
  currency: { family: 'decimal', bits: 64, precision: 19, scale: 4 },
  numeric: { family: 'decimal', precision: MAX_PRECISION },
  string: { family: 'string' },
  undeclared: { family: 'undeclared' },
  binary: { family: 'binary' },
  guid: { family: 'guid' },
  date: { family: 'temporal' },
  time: { family: 'temporal', scale: MAX_TIME_SCALE },
  timestamp: { family: 'temporal', scale: MAX_TIME_SCALE },
  timestamptz: { family: 'temporal', scale: MAX_TIME_SCALE },
} as const;

export const TYPE_KINDS = Object.keys(KINDS) as TypeKind[];

function factsOf(kind: TypeKind): { bits?: number; precision?: number; scale?: number; family: TypeFamily } {
  return KINDS[kind];
}

/** A type of the given kind, with that kind's defaults for whatever is not given. */
export function dataType(kind: TypeKind, details: Partial<Omit<DataType, 'kind'>> = {}): DataType {
  const { precision = 0, scale = 0 } = factsOf(kind);
  return { kind, precision, scale, length: Number.POSITIVE_INFINITY, ...details };
}

export const BOOLEAN = dataType('boolean');
export const INT32 = dataType('int32');
export const INT64 = dataType('int64');
export const FLOAT64 = dataType('float64');
export const NUMERIC = dataType('numeric');
export const BINARY = dataType('binary');
export const STRING = dataType('string');
export const UNDECLARED = dataType('undeclared');
export const TIMESTAMP = dataType('timestamp');

/** The family of a type. */
export function familyOf(type: DataType): TypeFamily {
  return KINDS[type.kind].family;
}

/** Whether values are whole numbers of some unit, and so never rounded. */
export function isExact(type: DataType): boolean {
  return familyOf(type) === 'integer' || familyOf(type) === 'decimal';
}

/** Whether the type is an integer, a decimal or a float. */
export function isNumber(type: DataType): boolean {
  return isExact(type) || familyOf(type) === 'float';
}

/** A double holds any number of this many digits. */
export const SAFE_DIGITS = 15;

/** Whether it has exact numbers that a double does not hold. */
export function mayBeWide(type: DataType): boolean {
  return isExact(type) && type.precision > SAFE_DIGITS;
}

/** Whether the type is a string or undeclared text. */
export function isText(type: DataType): boolean {
  return type.kind === 'string' || type.kind === 'undeclared';
}

export function isUnsigned(type: DataType): boolean {
  return type.kind.startsWith('uint');
}

/** The width of an integer type. */
export function bitsOf(type: DataType): number {
  return factsOf(type.kind).bits ?? 0;
}

/** The least and greatest value of an exact type, in units of its last digit. */
export interface Range {
  min: bigint;
  max: bigint;
  /** The part of the range that a double holds exactly. */
  low: number;
  high: number;
}

const ranges = new WeakMap<DataType, Range>();

export function rangeOf(type: DataType): Range {
  let range = ranges.get(type);
  if (!range) {
    const bits = BigInt(bitsOf(type));
    const max = (bits === 0n ? 10n ** BigInt(type.precision) : 2n ** (isUnsigned(type) ? bits : bits - 1n)) - 1n;
    const min = bits === 0n ? -max : isUnsigned(type) ? 0n : -max - 1n;
    const low = Math.max(Number(min), Number.MIN_SAFE_INTEGER);
    range = { min, max, low, high: Math.min(Number(max), Number.MAX_SAFE_INTEGER) };
    ranges.set(type, range);
  }
  return range;
}

/** The name that `parseType` reads, such as `decimal(9,2)`. */
export function typeName(type: DataType): string {
  if (type.kind === 'decimal') return `decimal(${type.precision},${type.scale})`;
  if (Number.isFinite(type.length)) return `${type.kind}(${type.length})`;
  if (familyOf(type) === 'temporal' && type.scale !== dataType(type.kind).scale) return `${type.kind}(${type.scale})`;
  return type.kind;
}

/** Whether two types hold the same values in the same way. */
export function sameType(a: DataType, b: DataType): boolean {
  return a.kind === b.kind && a.precision === b.precision && a.scale === b.scale && a.length === b.length;
}

/** A type for text that is made from values of these types, which spells numbers and dates as they do. */
export function speltLike(type: DataType, sources: readonly DataType[]): DataType {
  if (!isText(type) || type.format) return type;
  const formats = sources.flatMap((source) => (isText(source) && source.format ? [source.format] : []));
  const format = formats.find(({ canonical }) => !canonical) ?? formats[0];
  return format ? { ...type, format } : type;
}

/** The type that a conversion from `from` gives. */
export function convertedType(type: DataType, from: DataType): DataType {
  return isText(type) && !isText(from) ? { ...type, format: { canonical: true } } : speltLike(type, [from]);
}

/** How to read text of a type, where options may overrule its source. */
export function formatFor({ format = {} }: DataType, options: TextFormat): TextFormat {
  if (format.canonical) return {};
  return { locale: options.locale ?? format.locale, dateFormat: options.dateFormat ?? format.dateFormat };
}
