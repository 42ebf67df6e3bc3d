// The sources and the destination that a command's arguments name.

import {
  connect,
  type Database,
  type DestinationComponent,
  isDatabaseAddress,
  type SourceComponent,
  type SqlDestinationOptions,
  type SqlSourceOptions,
  sqlDestination,
  sqlSource,
  UsageError,
} from 'millrace';
import { fromEnvironment, variableIn } from 'millrace/kernel';
import {
  type FilePlace,
  type Flags,
  fileDestination,
  filePlace,
  fileSource,
  formatByName,
  READING_FLAGS,
  WRITING_FLAGS,
} from './formats.js';
import { refuseDatabaseLookalike } from './lookalike.js';

/** The options that say how to read and write, besides those of the formats of files. */
export interface LocationOptions
  extends Pick<SqlDestinationOptions, 'mode' | 'deleteMissing' | 'extraColumns' | 'history' | 'overwrite' | 'at'> {
  format?: string;
  toFormat?: string;
  type?: [string, string][];
  key?: string[];
  dryRun?: boolean;
  query?: string;
  set?: [string, string][];
  partitions?: SqlSourceOptions['partitions'];
  watermark?: string;
  [flag: string]: unknown;
}

interface TablePlace {
  database: Database;
  table?: string;
}

type Place = TablePlace | FilePlace;

const TABLE_READING = ['type', 'query', 'partitions', 'watermark'];
const TABLE_WRITING = ['mode', 'key', 'deleteMissing', 'extraColumns', 'history', 'overwrite', 'at'] as const;

/** `env:NAME`, or the path of a SQLite file. */
const HAS_NO_PASSWORD = /^(?:env:\w+|(?!.*(?:;|:\/\/))(?:sqlite:.+|.+\.(?:db|sqlite3?)))$/is;

const databases = new Map<string, Database>();

/** The database and the table of `ADDRESS#table` or `env:NAME#table`. */
function tableAt(location: string): TablePlace | undefined {
  const mark = location.lastIndexOf('#');
  // What follows a # in a password is no table, and must not be shown as one.
  const named =
    mark > 0 &&
    (HAS_NO_PASSWORD.test(location.slice(0, mark)) || !/[@;=]/.test(location.slice(mark).replace(/\[.*\]$/s, '')));
  const [given, table] = named ? [location.slice(0, mark), location.slice(mark + 1)] : [location];
  const address = fromEnvironment(given);
  if (!variableIn(given) && !isDatabaseAddress(address)) return undefined;
  if (!databases.has(address)) databases.set(address, connect(address));
  return { database: databases.get(address) as Database, table };
}

export const isTable = (location: string): boolean => tableAt(location) !== undefined;

/** A location with no password. */
export function shownLocation(location: string): string {
  const place = tableAt(location);
  return place ? [place.database.name, place.table].filter(Boolean).join('#') : location;
}

export async function closeDatabases(): Promise<void> {
  await Promise.allSettled([...databases.values()].map((database) => database.close()));
}

function placeAt(location: string, chosen?: string): Place {
  return tableAt(location) ?? filePlace(location, chosen ?? formatByName(location) ?? 'csv');
}

/** Refuses a flag that would do nothing here. */
function refuseStray(
  flags: Flags,
  all: readonly string[],
  taken: readonly string[],
  places: readonly Place[],
  role: string,
): void {
  const stray = all.find((name) => flags[name] !== undefined && !taken.includes(name));
  if (!stray) return;
  const flag = `--${stray.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
  if (![...READING_FLAGS, ...WRITING_FLAGS].includes(stray))
    throw new UsageError(`${flag} needs a database as the ${role}.`);
  const kinds = new Set(places.map((place) => ('database' in place ? 'a database' : place.name)));
  throw new UsageError(`${flag} does not apply to ${[...kinds].join(' or ')}, which the ${role} is.`);
}

function sourceOf(place: Place, options: LocationOptions): SourceComponent {
  if (!('database' in place)) return fileSource(place, options);
  const { type = [], query, set, partitions, watermark } = options;
  if ((place.table === undefined) === (query === undefined))
    throw new UsageError(`Give ${place.database.name} either a #table or a --query.`);
  return sqlSource(place.database, {
    table: place.table,
    query,
    params: query && set ? Object.fromEntries(set) : undefined,
    types: Object.fromEntries(type),
    partitions,
    watermark: watermark === undefined ? undefined : { column: watermark },
  });
}

function destinationOf(place: Place, options: LocationOptions): DestinationComponent {
  const taken = 'database' in place ? TABLE_WRITING : place.format.writing;
  refuseStray(options, [...WRITING_FLAGS, ...TABLE_WRITING], taken, [place], 'destination');
  if (!('database' in place)) {
    if (!options.toFormat && !formatByName(place.path)) refuseDatabaseLookalike(place.path);
    return fileDestination(place, options);
  }
  if (!place.table) throw new UsageError(`Name the table to write: ${place.database.name}#table.`);
  const modeOptions = Object.fromEntries(TABLE_WRITING.map((name) => [name, options[name]]));
  return sqlDestination(place.database, {
    table: place.table,
    ...modeOptions,
    dryRun: options.dryRun ? console.log : undefined,
  });
}

/** A source that has only the options of its format from among these. */
export const sourceAt = (location: string, options: LocationOptions): SourceComponent =>
  sourceOf(placeAt(location), options);

export const destinationAt = (location: string, options: LocationOptions): DestinationComponent =>
  destinationOf(placeAt(location), options);

/** A command's own sources, and what makes its destination. */
export function endsOf(from: readonly string[], to: string | undefined, options: LocationOptions) {
  const { format, toFormat, widths, toWidths } = options;
  const all = to === undefined || toFormat ? from : [...from, to];
  if (from.filter((location) => location === '-').length > 1)
    throw new UsageError('Standard input can be read only once.');
  // --format is for standard input or output if there is one, else for unknown extensions, and else for the source.
  const isUnknown = (location: string) => !tableAt(location) && !formatByName(location);
  const meant = [all.filter((location) => location === '-'), all.filter(isUnknown), from].find(
    (some) => some.length > 0,
  );
  const chosen = (location: string) => (meant?.includes(location) ? format : undefined);
  const places = from.map((location) => placeAt(location, widths && isUnknown(location) ? 'fixed' : chosen(location)));
  const taken = places.flatMap((place) => ('database' in place ? TABLE_READING : place.format.reading));
  refuseStray(options, [...READING_FLAGS, ...TABLE_READING], taken, places, 'source');
  return {
    sources: places.map((place) => sourceOf(place, options)),
    destination: (location: string) =>
      destinationOf(placeAt(location, toFormat ?? (toWidths ? 'fixed' : chosen(location))), options),
  };
}
