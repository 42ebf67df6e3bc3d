// What a table difference does with each column, as plain data for its step.

import {
  comparedTypes,
  dataType,
  type Field,
  isText,
  type KeyPart,
  type KeyRule,
  quoted,
  type Schema,
  sameType,
  UsageError,
} from 'millrace/kernel';
import { columnNames, type Matching, type TextRows, textRowsOf } from '../keyed/index.js';

import { spelling } from '../union-schema.js';

export const OLD = 0;
export const NEW = 1;

/** The names that the options give. A group without a list has every column that nothing else names. */
export interface Roles {
  groups: [name: string, columns: string[] | undefined][];
  preferNew: string[];
  preferOld: string[];
  changeColumn?: string;
}

/** A column of both inputs that is compared. Its lists are by side. */
export interface Compared {
  places: number[];
  rules: KeyRule[];
  /** Whether the same text is the same value, and whether other text is another value. */
  sameTextDecides: boolean;
  otherTextDecides: boolean;
}

/** A column of an output: its place in each input or -1, and the side that it is taken from when both have the row. */
export interface Taken extends Field {
  places: number[];
  side: number;
}

export interface Shape {
  /** The first of an input's two lines holds its key and the compared columns, in the same order as the other's. */
  sides: { fields: readonly Field[]; key: KeyPart[]; lines: number[][]; unmatched: string[] }[];
  groups: [name: string, columns: Compared[]][];
  /** The columns of a row that both inputs have. */
  matched: Taken[];
  /** Those of the one output of all changes, if there is that. The first says what the change is. */
  changes?: Taken[];
  /** Whether the same first line is the same row, and whether another is a row of the first group. */
  sameLineDecides: boolean;
  otherLineDecides: boolean;
  text: TextRows;
  wantsUnchanged: boolean;
}

interface RoleOptions extends Partial<Record<'preferNew' | 'preferOld', readonly string[]>> {
  compare?: readonly string[] | Readonly<Record<string, readonly string[]>>;
  changeColumn?: string;
}

export function checkRoles({ compare, preferNew = [], preferOld = [], changeColumn }: RoleOptions): Roles {
  const named = typeof compare === 'object' && !Array.isArray(compare);
  const groups = named ? Object.entries(compare) : [['updated', compare as string[] | undefined] as const];
  const taken = groups.find(([name]) => ['new', 'deleted', 'unchanged', 'output', 'error'].includes(name));
  if (taken)
    throw new UsageError(`A group of compared columns cannot be named ${quoted(taken[0])}. Choose another name.`);
  return {
    groups: groups.map(([name, columns]) => [name, columns && columnNames('compare', columns)]),
    preferNew: columnNames('preferNew', preferNew),
    preferOld: columnNames('preferOld', preferOld),
    changeColumn,
  };
}

function compared(
  schemas: readonly Schema[],
  places: number[],
  { ignoreCase, ignoreTrailingBlanks }: Matching,
): Compared {
  const [a, b] = schemas.map((schema, side) => schema.fields[places[side]]);
  const rules = comparedTypes(b.name, [a.type, b.type]).map((as) => ({ as, ignoreCase, ignoreTrailingBlanks }));
  const texts = isText(a.type) && isText(b.type);
  const oneSpelling = sameType(a.type, b.type) && a.type.kind !== 'numeric' && a.type.kind !== 'timestamptz';
  return {
    places,
    rules,
    sameTextDecides: texts || spelling(a.type) + spelling(b.type) === '',
    otherTextDecides: texts ? !ignoreCase && !ignoreTrailingBlanks : oneSpelling,
  };
}

export function shapeOf(
  schemas: readonly Schema[],
  parts: KeyPart[][],
  roles: Roles,
  matching: Matching,
  wantsUnchanged: boolean,
): Shape {
  // The new input's columns come first, and give the names.
  const flipped = textRowsOf(schemas.toReversed());
  const text = { ...flipped, places: flipped.places.toReversed() };
  const all = text.fields.map(({ name }, index) => ({ name, places: text.places.map((places) => places[index]) }));
  const used = new Set<object>();
  const claim = (side: number, name: string) => {
    const column = all.find(({ places }) => places[side] === schemas[side].indexOf(name)) as (typeof all)[number];
    if (used.has(column))
      throw new UsageError(`Column ${quoted(name)} is named twice among key, compare, preferNew and preferOld.`);
    used.add(column);
    return column;
  };
  const keys = [...new Set(parts[NEW].map(({ index }) => index))].map((index) => claim(NEW, schemas[NEW].names[index]));
  for (const name of roles.preferNew) claim(schemas[NEW].find(name) < 0 ? OLD : NEW, name);
  const preferOld = roles.preferOld.map((name) => claim(OLD, name));
  const groups = roles.groups.map(([group, names]): Shape['groups'][number] => {
    for (const name of names ?? []) schemas[OLD].indexOf(name);
    const columns =
      names?.map((name) => claim(NEW, name)) ??
      all.filter((column) => !used.has(column) && !column.places.includes(-1));
    return [group, columns.map(({ places }) => compared(schemas, places, matching))];
  });

  const shared = [...keys, ...groups.flatMap(([, columns]) => columns)].filter(({ places }) => !places.includes(-1));
  shared.sort((a, b) => a.places[NEW] - b.places[NEW]);
  const sides = schemas.map(({ fields }, side) => {
    const first = shared.map(({ places }) => places[side]);
    const unmatched = all.filter((column) => !used.has(column) && column.places[1 - side] < 0).map(({ name }) => name);
    return {
      fields,
      unmatched,
      key: parts[side],
      lines: [first, [...fields.keys()].filter((index) => !first.includes(index))],
    };
  });
  const taken = all.map((column): Taken => {
    const side = preferOld.includes(column) || column.places[NEW] < 0 ? OLD : NEW;
    return { ...column, side, type: schemas[side].fields[column.places[side]].type };
  });
  const matched = taken.filter(({ places }, index) => places[NEW] >= 0 || preferOld.includes(all[index]));
  const changes = roles.changeColumn === undefined ? undefined : changeColumns(roles.changeColumn, taken, schemas);
  const inLine = shared.map(({ places }) => compared(schemas, places, matching));
  const sameLineDecides = inLine.every((column) => column.sameTextDecides);
  const otherLineDecides = sameLineDecides && groups.length === 1 && inLine.every((column) => column.otherTextDecides);
  return { sameLineDecides, otherLineDecides, sides, groups, matched, changes, text, wantsUnchanged };
}

/** A column whose type differs between the inputs is text here. */
function changeColumns(name: string, taken: readonly Taken[], schemas: readonly Schema[]): Taken[] {
  const columns = taken.map((column) => {
    const other = schemas[1 - column.side].fields[column.places[1 - column.side]]?.type ?? column.type;
    // Text in two spellings could be misread as either, so it is only text from here on.
    if (spelling(other) !== spelling(column.type)) return { ...column, type: dataType('string') };
    return sameType(other, column.type) ? column : { ...column, type: dataType('undeclared') };
  });
  const all = [{ name, type: dataType('string'), places: [-1, -1], side: NEW }, ...columns];
  schemas[NEW].withFields(all);
  return all;
}
