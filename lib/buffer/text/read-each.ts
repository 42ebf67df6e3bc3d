import type { Fault, ReportFault } from '../../errors.js';
import type { Column, TextColumn } from '../columns/index.js';
import type { Selection } from '../selection.js';

/**
 * The path for values that no fast loop took. `read` gets each one without its surrounding spaces, and
 * stores it or returns a fault. Blank text is NULL, as files that quote every field write NULL as "".
 */
export function readEach(
  text: TextColumn,
  rows: Selection,
  out: Column,
  report: ReportFault,
  read: (value: string, row: number) => Fault | undefined,
): void {
  for (let k = 0; k < rows.length; k++) {
    const row = rows[k];
    const value = text.text(row) as string;
    const trimmed = value.trim();
    const fault = trimmed === '' ? undefined : read(trimmed, row);
    if (trimmed === '' || (fault && !fault.truncation)) out.setNull(row);
    if (fault) report(row, { ...fault, value });
  }
}
