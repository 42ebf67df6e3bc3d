// SQLite stores any value in any column, and takes a declared type only as a hint of what to turn text into.

import { type DataType, dataType, familyOf, parseType, typeName } from 'millrace/kernel';
import type { ResultColumn } from '../dialect.js';

/** The column's affinity. In one that is `numeric`, text that looks like a number becomes an integer or a double. */
export type Wire = 'integer' | 'text' | 'none' | 'real' | 'numeric';

function affinityOf(declared: string): Wire {
  if (/INT/i.test(declared)) return 'integer';
  if (/CHAR|CLOB|TEXT/i.test(declared)) return 'text';
  if (/BLOB|^$|^ANY$/i.test(declared)) return 'none';
  return /REAL|FLOA|DOUB/i.test(declared) ? 'real' : 'numeric';
}

const KINDS: [RegExp, DataType['kind']][] = [
  [/^(?:BOOL|BIT$)/, 'boolean'],
  [/^FLOAT32$/, 'float32'],
  [/^DATE$/, 'date'],
  [/^(?:TIMESTAMPTZ|DATETIMEOFFSET|TIMESTAMP WITH TIME)/, 'timestamptz'],
  [/^(?:TIMESTAMP|DATETIME)/, 'timestamp'],
  [/^TIME\b/, 'time'],
  [/^(?:UUID|GUID|UNIQUEIDENTIFIER)$/, 'guid'],
  [/BLOB|BINARY/, 'binary'],
];
const BY_AFFINITY = {
  integer: 'int64',
  text: 'string',
  real: 'float64',
  none: 'undeclared',
  numeric: 'undeclared',
} as const;

function typeOf(declared: string): DataType {
  const [, precision, scale = '0'] = /\(\s*(\d+)\s*(?:,\s*(\d+)\s*)?\)/.exec(declared) ?? [];
  if (/^(?:DECIMAL|NUMERIC|MONEY)/i.test(declared))
    return parseType(
      Number(precision) <= 38 && Number(precision) >= Math.max(1, Number(scale))
        ? `decimal(${precision},${scale})`
        : 'numeric',
    );
  return dataType(
    KINDS.find(([pattern]) => pattern.test(declared.toUpperCase()))?.[1] ?? BY_AFFINITY[affinityOf(declared)],
  );
}

export function columnOf(name: string, declared: string): ResultColumn & { wire: Wire } {
  const [type, wire] = [typeOf(declared), affinityOf(declared)];
  return { name, type, wire, sqlType: declared, unordered: wire === 'text' && familyOf(type) === 'decimal' };
}

const NAMES: Partial<Record<DataType['kind'], string>> = {
  float64: 'REAL',
  string: 'TEXT',
  undeclared: 'TEXT',
  binary: 'BLOB',
  guid: 'UUID',
  uint64: 'DECIMAL_TEXT(20,0)',
  currency: 'DECIMAL_TEXT(19,4)',
  numeric: 'DECIMAL_TEXT',
};

/** A column declared DECIMAL would hold doubles. The word TEXT in its type makes it keep every digit. */
export function typeFor(type: DataType): string {
  if (type.kind === 'decimal') return typeName(type).replace('decimal', 'DECIMAL_TEXT');
  return NAMES[type.kind] ?? (familyOf(type) === 'integer' ? 'INTEGER' : type.kind.toUpperCase());
}
