import { looseName, oneOf, type RowErrorOptions, UsageError } from 'millrace/kernel';
import type { TableName } from '../dialect.js';
import { tableName } from '../names.js';

/** Options of `sqlDestination`. */
export interface SqlDestinationOptions extends RowErrorOptions {
  table: string | TableName;
  /** `append` by default. `replace` deletes the rows that are there; `merge` updates them by `key`; `scd2` keeps their history. */
  mode?: 'append' | 'replace' | 'merge' | 'scd2';
  /** For `merge` and `scd2`, the columns that identify a row. */
  key?: string | readonly string[];
  /** For `merge`, deletes the rows whose key is not in the input. For `scd2`, closes them. */
  deleteMissing?: boolean;
  /** Loads just these columns of the input. A bad row still has them all. */
  columns?: readonly string[];
  /** What to do with a column that the table lacks; `error` by default. */
  extraColumns?: 'error' | 'add' | 'ignore';
  /** Whether values for an identity column are kept, as they are by default, or made anew by the server. */
  keepIdentity?: boolean;
  /** Is given each statement that would create or alter the table. Nothing is written. */
  dryRun?: (ddl: string) => void;
  /** For `scd2`, the columns whose change makes a new version. By default, all but the key and `overwrite`. */
  history?: readonly string[];
  /** For `scd2`, the columns that are corrected in every version. By default, those that `history` leaves out. */
  overwrite?: readonly string[];
  /** For `scd2`, the names of its own columns: `valid_from`, `valid_to` and `is_current` by default. `current` may be null for none. */
  validFrom?: string;
  validTo?: string;
  current?: string | null;
  /** For `scd2`, the name of the identity column of a table that is created; `surrogate_key` by default. */
  surrogateKey?: string;
  /** For `scd2`, when the changes take effect; by default now, in UTC. */
  at?: string | Date;
}

const SCD2_OPTIONS = ['history', 'overwrite', 'validFrom', 'validTo', 'current', 'surrogateKey', 'at'] as const;
export const OPTION_NAMES = [
  'table',
  'mode',
  'key',
  'deleteMissing',
  'columns',
  'extraColumns',
  'keepIdentity',
  'dryRun',
  ...SCD2_OPTIONS,
];

export type Settings = ReturnType<typeof settingsOf>;

/** The options, checked and with their defaults. */
export function settingsOf(options: SqlDestinationOptions) {
  if (options?.table === undefined)
    throw new UsageError("sqlDestination needs a table: sqlDestination(db, { table: 'orders' }).");
  const {
    mode = 'append',
    extraColumns = 'error',
    keepIdentity = true,
    deleteMissing = false,
    dryRun,
    history,
    overwrite,
    at,
  } = options;
  const {
    validFrom = 'valid_from',
    validTo = 'valid_to',
    current = 'is_current',
    surrogateKey = 'surrogate_key',
  } = options;
  const key = [options.key ?? []].flat();
  const keyed = ['merge', 'scd2'].includes(oneOf('mode', mode, ['append', 'replace', 'merge', 'scd2']));
  if (keyed && key.length === 0) throw new UsageError(`The mode ${mode} needs a key (--key).`);
  if (!keyed && (key.length > 0 || deleteMissing))
    throw new UsageError('key (--key) and deleteMissing (--delete-missing) go with the modes merge and scd2.');
  const stray = mode === 'scd2' ? undefined : SCD2_OPTIONS.find((name) => options[name] !== undefined);
  if (stray) throw new UsageError(`${stray} goes with the mode scd2.`);
  if (dryRun !== undefined && typeof dryRun !== 'function')
    throw new UsageError('dryRun takes a function, such as console.log.');
  return {
    table: tableName(options.table),
    isLoaded: (name: string) => options.columns?.some((each) => looseName(each) === looseName(name)) ?? true,
    columns: options.columns ?? [],
    mode,
    key,
    keyed,
    deleteMissing,
    extraColumns: oneOf('extraColumns', extraColumns, ['error', 'add', 'ignore']),
    keepIdentity,
    dryRun,
    scd2: mode === 'scd2' ? { history, overwrite, validFrom, validTo, current, surrogateKey, at } : undefined,
  };
}
