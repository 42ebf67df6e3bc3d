import type { TableColumn } from '../dialect.js';
import { DECIMAL_BYTES } from './layout.js';
import { COLUMN_METADATA } from './tokens.js';
import { FIXED_LENGTHS, type Wire } from './types.js';

const TYPE_NUMBERS: [RegExp, number][] = [
  [/int$/, 0x26],
  [/^bit$/, 0x68],
  [/^(?:real|float)$/, 0x6d],
  [/money$/, 0x6e],
  [/datetime$/, 0x6f],
  [/^uniqueidentifier$/, 0x24],
  [/^decimal$/, 0x6a],
  [/^numeric$/, 0x6c],
  [/^date$/, 0x28],
  [/^time$/, 0x29],
  [/^datetime2$/, 0x2a],
  [/^datetimeoffset$/, 0x2b],
  [/^varbinary$/, 0xa5],
  [/^binary$/, 0xad],
  [/^varchar$/, 0xa7],
  [/^char$/, 0xaf],
  [/^nvarchar$/, 0xe7],
  [/^nchar$/, 0xef],
];

function typeInfo({ kind, length, precision, scale, collation }: Wire): number[] {
  const [, number] = TYPE_NUMBERS.find(([pattern]) => pattern.test(kind)) as [RegExp, number];
  if (/char|binary/.test(kind))
    return [number, length & 255, length >> 8, ...(/char/.test(kind) ? (collation ?? new Uint8Array(5)) : [])];
  if (/decimal|numeric/.test(kind)) return [number, DECIMAL_BYTES, precision, scale];
  return kind === 'date' ? [number] : [number, kind in FIXED_LENGTHS || kind === 'uniqueidentifier' ? length : scale];
}

const NULLABLE = 1;
const WRITABLE = 4;

/** The token that describes the rows of a bulk load. Whether a column allows NULL must be as the table has it. */
export function columnMetadata(columns: readonly TableColumn<Wire>[], staged: boolean): Buffer {
  const described = columns.flatMap(({ name, wire }) => [
    0,
    0,
    0,
    0,
    WRITABLE | (staged || wire.nullable ? NULLABLE : 0),
    0,
    ...typeInfo(wire),
    name.length,
    ...Buffer.from(name, 'utf16le'),
  ]);
  return Buffer.from([COLUMN_METADATA, columns.length & 255, columns.length >> 8, ...described]);
}
