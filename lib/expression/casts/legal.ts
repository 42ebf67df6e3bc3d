// Which casts SSIS allows. A type that was not declared by a DT_ name counts as its nearest.

import { type DataType, familyOf, type TypeKind } from '../../buffer/types.js';

const NEAREST: Partial<Record<TypeKind, string>> = {
  boolean: 'BOOL',
  int32: 'I4',
  uint32: 'UI4',
  int64: 'I8',
  uint64: 'UI8',
  currency: 'CY',
  binary: 'BYTES',
  guid: 'GUID',
  date: 'DBDATE',
  time: 'DBTIME2',
  timestamp: 'DBTIMESTAMP2',
  timestamptz: 'DBTIMESTAMPOFFSET',
  string: 'WSTR',
  undeclared: 'WSTR',
};

/** The SSIS type, without `DT_`. Those that cast alike, the small integers and the floats, may go by one of their names. */
export function ssisName(type: DataType): string {
  return type.ssis?.slice(3) ?? NEAREST[type.kind] ?? (familyOf(type) === 'decimal' ? 'NUMERIC' : 'R8');
}

/** Whether it is one of SSIS's large objects, on which few things are allowed. */
export function isBlob(type: DataType): boolean {
  return BLOBS.split(' ').includes(ssisName(type));
}

const PLAIN_NUMBERS = 'I1 I2 I4 I8 UI1 UI2 UI4 UI8 R4 R8 NUMERIC BOOL';
const NUMBERS = `${PLAIN_NUMBERS} CY DECIMAL`;
const STRINGS = 'STR WSTR';
const OLD_TIMES = 'DBDATE DBTIME DBTIMESTAMP';
const NEW_TIMES = 'DBTIME2 DBTIMESTAMP2 DBTIMESTAMPOFFSET';
const TIMES = `DATE FILETIME ${OLD_TIMES} ${NEW_TIMES}`;
const BLOBS = 'IMAGE TEXT NTEXT';

const LEGAL: [from: string, to: string][] = [
  [NUMBERS, `${NUMBERS} ${STRINGS}`],
  ['I1 I2 I4 UI1 UI2 UI4 R4 R8 BOOL NUMERIC', 'DATE'],
  ['I1 I2 I4 UI1 UI2 UI4 R4 R8 DECIMAL', OLD_TIMES],
  ['I4 UI4 I8 UI8 GUID IMAGE', 'BYTES'],
  ['I8 UI8', 'FILETIME'],
  ['DATE', PLAIN_NUMBERS],
  [TIMES, `${TIMES} ${STRINGS}`],
  ['FILETIME', 'I8 UI8'],
  ['GUID', STRINGS],
  ['BYTES', `I4 UI4 I8 UI8 GUID ${STRINGS} ${BLOBS}`],
  [BLOBS, BLOBS],
  ['TEXT', 'STR'],
  ['NTEXT', 'WSTR'],
];

export function isLegalCast(from: DataType, to: DataType): boolean {
  const [source, target] = [ssisName(from), ssisName(to)];
  if (source === target || STRINGS.split(' ').includes(source)) return true;
  return LEGAL.some(([sources, targets]) => sources.split(' ').includes(source) && targets.split(' ').includes(target));
}
