import { MillraceError, quoted, suggest } from '../errors.js';
import { parseType } from './type-names.js';
import { type DataType, typeName } from './types.js';

/** One column of a schema. */
export interface Field {
  readonly name: string;
  readonly type: DataType;
  /** NULL is a bad value here. Only a schema that a user wrote asks for this. */
  readonly required?: boolean;
}

/** A value as JavaScript sees it. */
export type Value = boolean | number | bigint | string | Uint8Array | null;

/** A row as JavaScript sees it, when no schema says more. */
// biome-ignore lint/suspicious/noExplicitAny: column types are known only at run time, and `unknown` would need a cast at each use
export type Row = Record<string, any>;

type Sized<Name extends string> = Name | `${Name}(${string})`;
type NumberName =
  `${'int' | 'uint'}${8 | 16 | 32}` | `float${32 | 64}` | `DT_${'I' | 'UI'}${1 | 2 | 4}` | `DT_R${4 | 8}`;

/** The JavaScript type of a Millrace type name. */
export type ValueOf<Name extends string> = Name extends `${infer Base}?`
  ? ValueOf<Base> | null
  : Name extends 'boolean' | 'DT_BOOL'
    ? boolean
    : Name extends NumberName
      ? number
      : Name extends 'int64' | 'uint64' | 'DT_I8' | 'DT_UI8'
        ? bigint
        : Name extends Sized<'binary' | 'DT_BYTES' | 'DT_IMAGE'>
          ? Uint8Array
          : string;

/** The TypeScript type of the rows of a schema. */
export type RowOf<S> = S extends Schema<infer R> ? R : never;

/** People type names in any case, and headers come with stray spaces. */
export function looseName(name: string): string {
  return name.trim().toLowerCase();
}

/** The names of several lists, in the order of their first appearance, and for each list the place of each in it, or -1. */
export function uniteNames(lists: readonly (readonly string[])[]): { names: string[]; places: number[][] } {
  const names: string[] = [];
  const byLooseName = new Map<string, number[]>();
  const taken = lists.map((list) => {
    const [own, places] = [new Set(list), [] as number[]];
    for (const [place, name] of list.entries()) {
      const alike = byLooseName.get(looseName(name)) ?? [];
      // A name that differs only in case matches, unless this list has that very name as well.
      const index =
        alike.find((each) => names[each] === name) ??
        alike.find((each) => places[each] === undefined && !own.has(names[each])) ??
        names.push(name) - 1;
      if (!alike.includes(index)) byLooseName.set(looseName(name), [...alike, index]);
      places[index] = place;
    }
    return places;
  });
  return { names, places: taken.map((places) => names.map((_, index) => places[index] ?? -1)) };
}

/** The names and types of a rowset's columns, in order. */
export class Schema<R = Row> {
  /** Never set: it carries the row type for `RowOf`. */
  declare readonly rowType?: R;

  constructor(
    readonly fields: readonly Field[],
    /** Where the names came from, for messages: `orders.csv, line 1`. */
    readonly origin?: string,
  ) {}

  get names(): string[] {
    return this.fields.map((field) => field.name);
  }

  /** The position of a column, or -1. An exact name wins; otherwise case and surrounding spaces are ignored. */
  find(name: string): number {
    const exact = this.fields.findIndex((field) => field.name === name);
    if (exact >= 0) return exact;
    const loose = looseName(name);
    const matches = this.fields.filter((field) => looseName(field.name) === loose);
    if (matches.length > 1) {
      const names = matches.map((field) => quoted(field.name)).join(' or ');
      throw this.error(`column ${quoted(name)} could be ${names}. Spell it exactly.`);
    }
    return this.fields.indexOf(matches[0]);
  }

  /** The position of a column that must exist. */
  indexOf(name: string): number {
    const index = this.find(name);
    if (index < 0) throw this.error(`there is no column ${quoted(name)}. ${suggest(name, this.names, 'columns')}`);
    return index;
  }

  /** The field of a column that must exist. */
  field(name: string): Field {
    return this.fields[this.indexOf(name)];
  }

  /** This schema with a column added at the end, or replaced in place if the name is taken. */
  with(name: string, type: DataType | string): Schema {
    const index = this.find(name);
    const field = { name: this.fields[index]?.name ?? name, type: typeof type === 'string' ? parseType(type) : type };
    return new Schema(index < 0 ? [...this.fields, field] : this.fields.with(index, field), this.origin);
  }

  /** Other columns from the same origin. No name may repeat. */
  withFields(fields: readonly Field[]): Schema {
    const seen = new Set<string>();
    for (const { name } of fields) {
      if (seen.has(name)) throw this.error(`two columns would be named ${quoted(name)}. Rename or drop one of them.`);
      seen.add(name);
    }
    return new Schema(fields, this.origin);
  }

  /** An error about these columns, which says where they came from. */
  error(text: string): MillraceError {
    return new MillraceError(this.origin ? `${this.origin}: ${text}` : text[0].toUpperCase() + text.slice(1));
  }

  toString(): string {
    return this.fields.map((field) => `${field.name} ${typeName(field.type)}`).join(', ');
  }
}

/** Columns by name and type name, or as a schema. */
export type ColumnTypes = Readonly<Record<string, string>> | Schema<unknown>;

/** A field from a type name, which may end in `?`. */
export function fieldFrom(name: string, type: string): Field {
  return { name, type: parseType(String(type).replace(/\?$/, '')) };
}

/** The fields that `types` declares. Plain type names allow NULL. */
export function declaredFields(types: ColumnTypes): readonly Field[] {
  return types instanceof Schema ? types.fields : Object.entries(types).map(([name, type]) => fieldFrom(name, type));
}

/**
 * A schema with a TypeScript row type. A column may be NULL only if its type ends in `?`.
 *
 * @example
 * const order = schema({ id: 'int64', note: 'string?' });
 * type Order = RowOf<typeof order>; // { id: bigint; note: string | null }
 */
export function schema<const Types extends Record<string, string>>(
  types: Types,
): Schema<{ -readonly [Name in keyof Types]: ValueOf<Types[Name]> }> {
  return new Schema(
    Object.entries(types).map(([name, type]) => ({ ...fieldFrom(name, type), required: !type.endsWith('?') })),
  );
}
