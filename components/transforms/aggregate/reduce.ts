// The step that ends the segment upstream. It makes a partial row of each input row, and combines them.

import {
  type Column,
  comparedValues,
  compileExpression,
  convertColumn,
  type DataType,
  dataType,
  defineStep,
  type Environment,
  type Expression,
  type Field,
  familyOf,
  formatFor,
  hashedPage,
  inColumn,
  isExact,
  joinText,
  nullColumn,
  ownKeys,
  quoted,
  type ReportFault,
  type RowBuffer,
  readingOf,
  Schema,
  type Scope,
  TextColumn,
  typeName,
  typeOfReading,
  unflagged,
} from 'millrace/kernel';
import { KEY, ORDINAL, ordinalsOf } from '../keyed/index.js';
import { carried, carriedType } from './carried.js';
import { combine, ones, type Role, type Shape } from './combine.js';
import { combinedRows, type GroupsParcel } from './combiner.js';
import type { Measure } from './measures.js';
import { type PartialPages, wishedPages } from './wishes.js';

export interface ReduceOptions {
  groupBy: readonly string[];
  measures: readonly Measure[];
  environment: Environment;
}

/** A partial row is its key, its ordinal, the columns of its group, and then the state of each measure. */
export const ORDINAL_COLUMN = 1;
export const FIRST_GROUP_COLUMN = 2;

/** A key that is a group's followed by a value's, and the group's alone. */
export const DISTINCT: Shape = { fields: [KEY, KEY], roles: ['first', 'first'], needed: [1] };

/** What the step delivers. */
export interface Partials {
  /** The partial rows, and then the values of each measure that counts distinct ones. */
  pages: PartialPages;
  /** How many ordinals they use up. */
  size: number;
  roles: Role[];
  /** By measure, the place of the first column of its state. */
  states: number[];
  /** By the place of a column that is carried along, the type of its values. */
  types: Record<number, DataType>;
}

const COUNT = dataType('int64');

interface State {
  columns: [DataType, Role][];
  /** The type of the value that is beside its key, if it has one. */
  carries?: DataType;
  /** The value of each row. It may be bad. */
  evaluate(buffer: RowBuffer, report: ReportFault): Column[];
  /** The state of each good row, from those values. */
  make(values: Column[], buffer: RowBuffer): Column[];
}

function sumType(type: DataType): DataType {
  if (!isExact(type)) return dataType('float64');
  if (type.kind === 'numeric') return type;
  return familyOf(type) === 'integer' && type.precision <= 10
    ? COUNT
    : dataType('decimal', { precision: 38, scale: type.scale });
}

function sumState(
  { name, kind, of }: Measure,
  { type, evaluate, columns }: Expression,
  input: Scope,
  environment: Environment,
): State {
  const undeclared = type.kind === 'undeclared';
  if (!undeclared && !isExact(type) && familyOf(type) !== 'float')
    throw input.schema.error(
      `the aggregate ${quoted(name)} needs a number, but ${of} is of type ${typeName(type)}. Cast it: (DT_NUMERIC,18,2)x.`,
    );
  const read = undeclared ? dataType('numeric') : type;
  const how = { format: formatFor(type, environment) };
  const total = sumType(read);
  return {
    columns:
      kind === 'avg'
        ? [
            [total, 'sum'],
            [COUNT, 'sum'],
          ]
        : [[total, 'sum']],
    evaluate: (buffer, report) => [
      convertColumn(evaluate(buffer, report), buffer.rows, read, inColumn(columns?.[0] ?? name, report), how),
    ],
    make: ([values], { size }) =>
      kind === 'avg' ? [values.retyped(total), ones(size, values)] : [values.retyped(total)],
  };
}

function extremeState(
  { name, kind }: Measure,
  { type, evaluate, columns = [] }: Expression,
  input: Scope,
  environment: Environment,
): State {
  const as = type.kind === 'undeclared' ? typeOfReading(readingOf(columns.map(input.sample), 'order')) : undefined;
  const spelt = { ...type, format: formatFor(type, environment) };
  return {
    carries: type,
    columns: [
      [KEY.type, 'least'],
      [carriedType(type), 'beside'],
    ],
    evaluate(buffer, report) {
      const values = evaluate(buffer, report);
      return [
        values,
        comparedValues(as ? values.retyped(spelt) : values, buffer, { as }, inColumn(columns[0] ?? name, report)),
      ];
    },
    make([values, compared], buffer) {
      const keys = ownKeys([compared], buffer, [{ descending: kind === 'max' }]);
      keys.nulls = compared.nulls;
      return [keys, carried(values, buffer)];
    },
  };
}

function stateOf(measure: Measure, input: Scope, environment: Environment): State {
  const { kind, of } = measure;
  const expression = of === undefined ? undefined : compileExpression(of, input, environment);
  if (expression && (kind === 'sum' || kind === 'avg')) return sumState(measure, expression, input, environment);
  if (expression && (kind === 'min' || kind === 'max')) return extremeState(measure, expression, input, environment);
  return {
    columns: [[COUNT, 'sum']],
    evaluate: (buffer, report) => (expression ? [expression.evaluate(buffer, report)] : []),
    // Distinct values are counted later, by `countDistinct`.
    make: ([values], { size }) => [kind === 'count' ? ones(size, values) : nullColumn(COUNT, size)],
  };
}

function distinctValues(buffer: RowBuffer, groups: TextColumn, values: Column): RowBuffer {
  const rows = unflagged(buffer.rows, values.nulls);
  const keys = TextColumn.blank(KEY.type, buffer.size);
  joinText([{ text: groups }, { text: ownKeys([values], buffer.narrow(rows)) }], rows, keys);
  return combine(buffer.withColumns(new Schema(DISTINCT.fields), [keys, groups]).narrow(rows), DISTINCT.roles);
}

export const reduce = defineStep<ReduceOptions>(
  import.meta.url,
  'aggregate',
  ({ groupBy, measures, environment }, input) => {
    const indexes = groupBy.map((name) => input.schema.indexOf(name));
    const grouped = indexes.map(
      (index): Field => ({ name: input.schema.names[index], type: input.schema.fields[index].type }),
    );
    input.schema.withFields([...grouped, ...measures.map(({ name }) => ({ name, type: COUNT }))]);
    const states = measures.map((measure) => stateOf(measure, input, environment));
    const fields = [KEY, ORDINAL, ...grouped.map(({ name, type }) => ({ name, type: carriedType(type) }))];
    const roles = fields.map((): Role => 'first');
    const places = states.map(({ columns }) => {
      for (const [type, role] of columns) {
        fields.push({ name: role, type });
        roles.push(role);
      }
      return fields.length - columns.length;
    });
    const types = Object.fromEntries([
      ...grouped.map(({ type }, index) => [FIRST_GROUP_COLUMN + index, type]),
      ...states.flatMap(({ carries }, index) => (carries ? [[places[index] + 1, carries]] : [])),
    ]);
    const schema = new Schema(fields);
    return {
      schema,
      run(all, context) {
        const values = states.map((state, index) =>
          state.evaluate(all, inColumn(measures[index].name, context.report)),
        );
        const buffer = context.withoutBadRows(all);
        const groupColumns = indexes.map((index) => buffer.column(index));
        const keys = ownKeys(groupColumns, buffer);
        const columns = [
          keys,
          ordinalsOf(buffer),
          ...groupColumns.map((column) => carried(column, buffer)),
          ...states.flatMap((state, index) => state.make(values[index], buffer)),
        ];
        const { bytes, meta: pages } = wishedPages(context, [
          () => combine(buffer.withColumns(schema, columns), roles),
          ...measures.flatMap(({ kind }, index) =>
            kind === 'distinct' ? [() => distinctValues(buffer, keys, values[index][0])] : [],
          ),
        ]);
        context.deliver({ bytes, meta: { pages, size: buffer.size, roles, states: places, types } satisfies Partials });
      },
    };
  },
);

/** Makes partial rows that hold nothing but a count of distinct values, in the column `state`. */
export const countDistinct = defineStep<Shape & { state: number }, GroupsParcel>(
  import.meta.url,
  'aggregate.distinct',
  ({ fields, roles, state }) => ({
    badRows: false,
    run(job, { deliver }) {
      const values = combinedRows(DISTINCT, job);
      const columns = fields.map(({ type }) => nullColumn(type, values.size));
      columns[0] = values.column(1);
      columns[state] = ones(values.size);
      deliver(hashedPage(combine(values.withColumns(new Schema(fields), columns), roles)));
    },
  }),
);
