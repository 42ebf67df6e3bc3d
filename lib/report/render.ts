import { MillraceError } from '../errors.js';
import type { RunRecord } from './run-record.js';
import type { PackageRecord } from './task-record.js';

/** The record of a flow or a package as one HTML file that needs no network, or as JSON. One parsed from that JSON serves too. */
export async function renderReport(
  record: RunRecord | PackageRecord,
  format: 'html' | 'json' = 'html',
): Promise<string> {
  if (typeof record?.version !== 'number' || typeof record.startedAt !== 'string')
    throw new MillraceError(
      'That is not the record of a run. Give what runFlow returns, or what --report FILE.json wrote.',
    );
  if (record.version !== 1) throw new MillraceError('That record was written by a later Millrace. Upgrade this one.');
  return format === 'json' ? `${JSON.stringify(record, null, 1)}\n` : (await import('./page.js')).reportPage(record);
}
