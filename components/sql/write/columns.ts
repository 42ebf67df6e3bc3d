// Which column of the input goes to which of the table, and the statements that make those that are missing.

import { dataType, type Field, MillraceError, quoted, type Schema, suggest } from 'millrace/kernel';
import { type Findings, NO_FINDINGS, typeFound } from '../../transforms/index.js';
import type { Dialect, Table, TableColumn } from '../dialect.js';
import { named, shownName } from '../names.js';
import type { Settings } from './options.js';

export interface Mapped {
  /** Its place in the input. */
  from: number;
  column: TableColumn;
  isKey: boolean;
}

/** The columns of the input that the table is to get. */
export function fieldsToCreate(
  table: Table | undefined,
  schema: Schema,
  { extraColumns, columns, isLoaded }: Settings,
): readonly Field[] {
  for (const name of columns) schema.indexOf(name);
  const fields = schema.fields.filter(({ name }) => isLoaded(name));
  if (!table) return fields;
  return extraColumns === 'add' ? fields.filter(({ name }) => !named(table.columns, name)) : [];
}

function checkOwnColumns(schema: Schema, { scd2 }: Settings): void {
  const own =
    scd2 && [scd2.validFrom, scd2.validTo, scd2.current].find((name) => name !== null && schema.find(name) >= 0);
  if (own) throw schema.error(`column ${quoted(own)} is one that the mode scd2 keeps itself. Drop or rename it.`);
}

export function mapColumns(table: Table, schema: Schema, settings: Settings): Mapped[] {
  checkOwnColumns(schema, settings);
  const keys = settings.key.map((name) => schema.indexOf(name));
  const mapped: Mapped[] = [];
  for (const [from, { name }] of schema.fields.entries()) {
    if (!settings.isLoaded(name)) continue;
    const column = named(table.columns, name);
    const isKey = keys.includes(from);
    if (!column && (settings.extraColumns !== 'ignore' || isKey)) {
      const hint = suggest(
        name,
        table.columns.map((each) => each.name),
        'columns',
      );
      throw schema.error(
        `the table ${table.sql} has no column ${quoted(name)}. ${hint} Rename it, or set extraColumns (--extra-columns) to add or ignore.`,
      );
    }
    const twin = mapped.find((other) => other.column.name === column?.name);
    if (twin)
      throw schema.error(
        `columns ${quoted(schema.names[twin.from])} and ${quoted(name)} are the same column of ${table.sql}. Drop one of them.`,
      );
    if (!column || (!isKey && (column.computed || (column.identity && (!settings.keepIdentity || settings.scd2)))))
      continue;
    mapped.push({ from, column: isKey ? { ...column, notNull: true } : column, isKey });
  }
  const isLoaded = (column: TableColumn) => mapped.some((each) => each.column.name === column.name);
  const unfilled = table.columns.find(
    (column) => column.notNull && !column.hasDefault && !column.identity && !column.computed && !isLoaded(column),
  );
  if (unfilled && !settings.keyed)
    throw schema.error(
      `the table ${table.sql} needs the column ${quoted(unfilled.name)}, which the input lacks. Derive or rename one.`,
    );
  if (mapped.length === 0) throw schema.error(`no column of the input is one that ${table.sql} can be given.`);
  return mapped;
}

/** The statements that create the table, or add the columns that it lacks. */
export function definitions(
  dialect: Dialect,
  table: Table | undefined,
  schema: Schema,
  settings: Settings,
  findings?: ReadonlyMap<string, Findings>,
): string[] {
  const keys = settings.key.map((name) => schema.field(name).name);
  const columns = fieldsToCreate(table, schema, settings).map(({ name, type, required }) => {
    const found = findings?.get(name) ?? NO_FINDINGS;
    const isKey = keys.includes(name);
    const definition = `${dialect.quote(name)} ${dialect.typeFor(typeFound(type, found), { ...found, isKey })}`;
    return table ? definition : definition + (isKey || required ? ' NOT NULL' : '');
  });
  if (table) return columns.map((column) => `ALTER TABLE ${table.sql} ADD ${column}`);
  if (columns.length === 0 && !settings.deleteMissing) return [];
  if (columns.length === 0)
    throw new MillraceError(
      `The table ${quoted(shownName(settings.table))} cannot be created from an input with no columns.`,
    );

  checkOwnColumns(schema, settings);
  const { scd2 } = settings;
  const keyList = keys.map((name) => dialect.quote(name));
  const own = (name: string, kind: 'timestamp' | 'boolean') =>
    `${dialect.quote(name)} ${dialect.typeFor(dataType(kind, kind === 'timestamp' ? { scale: 6 } : {}), { ...NO_FINDINGS, isKey: false })}`;
  if (scd2) {
    if (schema.find(scd2.surrogateKey) >= 0)
      throw schema.error(
        `column ${quoted(scd2.surrogateKey)} has the name of the surrogate key. Set surrogateKey to another.`,
      );
    columns.unshift(`${dialect.quote(scd2.surrogateKey)} ${dialect.sql.identity}`);
    columns.push(`${own(scd2.validFrom, 'timestamp')} NOT NULL`, own(scd2.validTo, 'timestamp'));
    if (scd2.current !== null) columns.push(`${own(scd2.current, 'boolean')} NOT NULL`);
    // It is there for its index on the key.
    columns.push(`UNIQUE (${[...keyList, dialect.quote(scd2.surrogateKey)].join(', ')})`);
  } else if (keys.length > 0) columns.push(`PRIMARY KEY (${keyList.join(', ')})`);
  return [`CREATE TABLE ${dialect.nameOf(settings.table)} (\n  ${columns.join(',\n  ')}\n)`];
}
