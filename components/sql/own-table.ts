import { type DataType, dataType } from 'millrace/kernel';
import type { TableName } from './dialect.js';
import type { Lease } from './lease.js';

/** SQL Server's longest key. */
export const LONGEST_NAME = 450;
export const NAME_TYPE = dataType('string', { length: LONGEST_NAME });

/** The quoted name of one of Millrace's own tables, which is created if need be. Each has a name as its key, and a version. */
export async function ownTable(lease: Lease, name: TableName, columns: Record<string, DataType>): Promise<string> {
  const existing = await lease.describeOrClaim(name);
  if (existing) return existing.sql;
  const { dialect } = lease;
  const definitions = Object.entries({ name: NAME_TYPE, format_version: dataType('int32'), ...columns }).map(
    ([column, type], index) => {
      const isKey = type === NAME_TYPE;
      const sqlType = dialect.typeFor(type, { longest: isKey ? 0 : Number.POSITIVE_INFINITY, scale: 0, isKey });
      return `${column} ${sqlType} ${index === 0 ? 'PRIMARY KEY' : 'NOT NULL'}`;
    },
  );
  await lease.run(`CREATE TABLE ${dialect.nameOf(name)} (${definitions.join(', ')})`);
  return dialect.nameOf(name);
}
