import {
  allRows,
  type Column,
  compileExpression,
  convertColumn,
  type DataType,
  dataType,
  defineStep,
  environmentOf,
  isExact,
  type LazyColumn,
  nullColumn,
  quoted,
  type ReportFault,
  RowBuffer,
  Schema,
  scratch,
} from 'millrace/kernel';
import { ordinalPage } from '../keyed/index.js';
import { restored } from './carried.js';
import type { Shape } from './combine.js';
import { combinedRows, type GroupsParcel } from './combiner.js';
import type { Measure } from './measures.js';
import { FIRST_GROUP_COLUMN, ORDINAL_COLUMN, type Partials } from './reduce.js';

interface Finishing extends Shape {
  groupCount: number;
  measures: readonly Measure[];
  states: readonly number[];
  types: Partials['types'];
  /** Rows go straight to the output, and not into pages that are still to be put in order. */
  inOrder: boolean;
}

interface Result {
  name: string;
  type: DataType;
  from(groups: RowBuffer, report: ReportFault): Column | LazyColumn;
}

/** Over the one or two columns of a state. Adding nothing to a sum checks that it fits its type. */
const FORMULAS = { count: 'REPLACENULL(a, 0)', distinct: 'REPLACENULL(a, 0)', sum: 'a + 0', avg: 'a / b' };

function carriedResult(name: string, index: number, { types }: Finishing): Result {
  return { name, type: types[index], from: (groups) => restored(groups.column(index), types[index]) };
}

function resultOf({ name, kind }: Measure, state: number, finishing: Finishing): Result {
  if (kind === 'min' || kind === 'max') return carriedResult(name, state + 1, finishing);
  const { fields } = finishing;
  const own = fields[state].type;
  const first = { name: 'a', type: kind === 'avg' && isExact(own) ? dataType('numeric') : own };
  const schema = new Schema(kind === 'avg' ? [first, { name: 'b', type: fields[state + 1].type }] : [first]);
  const sample = () => ({ filled: 0, numbers: 0, dates: 0 });
  const { type, evaluate } = compileExpression(FORMULAS[kind], { schema, sample }, environmentOf());
  return {
    name,
    type,
    from(groups, report) {
      const columns = schema.fields.map((field, index) =>
        convertColumn(groups.column(state + index), groups.rows, field.type, report),
      );
      return evaluate(groups.withColumns(schema, columns), report);
    },
  };
}

function resultsOf(finishing: Finishing): Result[] {
  const { fields, groupCount, measures, states } = finishing;
  const grouped = fields.slice(FIRST_GROUP_COLUMN, FIRST_GROUP_COLUMN + groupCount);
  return [
    ...grouped.map(({ name }, index) => carriedResult(name, FIRST_GROUP_COLUMN + index, finishing)),
    ...measures.map((measure, index) => resultOf(measure, states[index], finishing)),
  ];
}

export function resultSchema(finishing: Finishing): Schema {
  return new Schema(resultsOf(finishing).map(({ name, type }) => ({ name, type })));
}

/** With no `groupBy` there is one group, even of no rows. */
function emptyGroup({ schema }: RowBuffer): RowBuffer {
  const origin = {
    sources: [{ source: 'aggregate', unit: 'row' } as const],
    positions: scratch.filled(Float64Array, 1, 1),
  };
  return new RowBuffer(
    schema,
    schema.fields.map(({ type }) => nullColumn(type, 1)),
    allRows(1),
    origin,
  );
}

/** Turns a combiner's groups into their results, up to the first that fails. */
export const finishGroups = defineStep<Finishing, GroupsParcel>(import.meta.url, 'aggregate.finish', (finishing) => {
  const [schema, results] = [resultSchema(finishing), resultsOf(finishing)];
  return {
    badRows: false,
    run(job, context) {
      const found = combinedRows(finishing, job);
      const groups = found.size === 0 && finishing.groupCount === 0 ? emptyGroup(found) : found;
      let failed = groups.size;
      const columns = results.map(({ name, from }) =>
        from(groups, (row) => {
          if (row >= failed) return;
          failed = row;
          context.abandon({
            ...groups.placeOf(row),
            problem: `the aggregate ${quoted(name)} of the group that begins here needs more than 38 digits`,
            remedy: 'Round the values first, or cast them to DT_R8.',
          });
        }),
      );
      const rows = groups.withColumns(schema, columns).narrow(groups.rows.subarray(0, failed));
      return finishing.inOrder ? rows : context.deliver(ordinalPage(rows, groups.column(ORDINAL_COLUMN)));
    },
  };
});
