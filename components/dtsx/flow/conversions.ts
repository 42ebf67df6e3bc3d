// Derived Column, Data Conversion, Copy Column, Character Map and Audit.

import {
  canConvert,
  compileExpression,
  environmentOf,
  familyOf,
  isText,
  parseType,
  sameType,
  typeName,
} from 'millrace/kernel';
import { dataConversion, derivedColumn } from '../../transforms/index.js';
import { bracketed } from '../expressions.js';
import { unsupported } from '../problems.js';
import type { Element } from '../xml.js';
import { also } from './columns.js';
import {
  byDispositions,
  type Codes,
  type FlowColumn,
  integerOf,
  type Part,
  propertyOf,
  type Stream,
  schemaOf,
} from './graph.js';

export const CONVERSION: Codes = [-1071607681, -1071607680];
const EXPRESSION: Codes = [-1073450901, -1073450902];
const AUDITED = [
  'ExecutionInstanceGUID',
  'PackageID',
  'PackageName',
  'VersionGUID',
  'StartTime',
  'MachineName',
  'UserName',
  'TaskName',
  'TaskID',
];

type Formula = { text: string; variables: string[] };

/** Checks an expression against the flow's columns, and returns the type that it gives. */
export function typeOfFormula(part: Part, { text, variables }: Formula) {
  const scope = {
    schema: schemaOf(part.graph.columnsInto(part.input)),
    sample: () => ({ filled: 0, numbers: 0, dates: 0 }),
  };
  return compileExpression(text, scope, environmentOf(part.site.variables.optionsFor(variables, false))).type;
}

export const optionsFor = (part: Part, formulas: readonly Formula[]) => ({
  ...part.site.variables.optionsFor(
    formulas.flatMap(({ variables }) => variables),
    !part.site.isCheck,
  ),
  locale: part.locale,
  name: part.name,
});

/** Adds or replaces columns by expressions, each cast to the type of its column. */
function derive(part: Part, elements: readonly Element[], formulaOf: (element: Element) => Formula): void {
  const groups = byDispositions(elements);
  const replaced: [string, string][] = [];
  const steps = groups.map(([group, dispositions]) => {
    const formulas = group.map(formulaOf);
    const columns = group.map((element, index) => {
      const { name, type } = part.graph.column(element);
      const [found, wanted] = [typeOfFormula(part, formulas[index]), parseType(type)];
      // Each expression must see the values that came in, also in a later step.
      const own = element.tag === 'inputColumn' && groups.length > 1 ? part.graph.unique(name, part.name) : name;
      if (own !== name) replaced.push([name, own]);
      const cast = isText(found) && isText(wanted) ? typeName(wanted) : type;
      return [own, sameType(found, wanted) ? formulas[index].text : `(${cast})(${formulas[index].text})`];
    });
    return part.catching(
      derivedColumn(Object.fromEntries(columns), { ...optionsFor(part, formulas), ...dispositions }),
      dispositions,
      EXPRESSION,
    );
  });
  part.give([...part.from(), ...steps, ...(replaced.length > 0 ? [also(`${part.name}: columns`, replaced)] : [])]);
}

const written = (part: Part) => [
  ...part.columnsOf(part.input).filter((each) => each.get('usageType') === 'readWrite'),
  ...part.columnsOf(part.output),
];

export const derived = (part: Part): void => derive(part, written(part), (element) => part.expression(element));

export function characterMap(part: Part): void {
  derive(part, written(part), (element) => {
    const from = part.graph.column(
      element.tag === 'inputColumn' ? element : propertyOf(element, 'InputColumnLineageID'),
    );
    const name =
      { 256: 'LOWER', 512: 'UPPER' }[integerOf(element, 'MapFlags')] ??
      unsupported('A character map other than upper or lower case');
    return { text: `${name}(${bracketed(from.name)})`, variables: [] };
  });
}

export function audit(part: Part): void {
  derive(part, part.columnsOf(part.output), (element) => {
    const name = `System::${AUDITED[integerOf(element, 'LineageItemSelected')]}`;
    return { text: `@[${name}]`, variables: [name] };
  });
}

export function copyColumn(part: Part): void {
  const { graph } = part;
  const picks = part
    .columnsOf(part.output)
    .map((each): [string, string] => [graph.column(each).name, graph.column(propertyOf(each, 'copyColumnId')).name]);
  part.give([...part.from(), also(part.name, picks)]);
}

/** Gives columns their declared types, from the columns that `fromOf` names, with the dispositions of each. */
export function conversionsOf(
  part: Part,
  elements: readonly Element[],
  fromOf: (column: FlowColumn) => string,
  codes: Codes,
  errorColumns = (): Stream[] => [],
): Stream[] {
  return byDispositions(elements).map(([group, dispositions]) => {
    const columns = group
      .map((each) => part.graph.column(each))
      .map((column) => [column.name, { type: column.type, from: fromOf(column) }]);
    const step = dataConversion(Object.fromEntries(columns), {
      ...dispositions,
      locale: part.locale,
      name: `${part.name}: types`,
    });
    const redirects = [dispositions.onError, dispositions.onTruncation].includes('redirect');
    return part.catching(step, dispositions, codes, ...(redirects ? errorColumns() : []));
  });
}

/** Gives columns their declared types, where nothing may be redirected. */
export function typed(part: Part, columns: readonly Pick<FlowColumn, 'name' | 'type'>[]): Stream {
  const types = Object.fromEntries(columns.map(({ name, type }) => [name, type]));
  return dataConversion(types, {
    onError: 'fail',
    onTruncation: 'fail',
    onRounding: 'ignore',
    name: `${part.name}: types`,
  });
}

export function convert(part: Part): void {
  const sourceOf = (element: Element) => part.graph.column(propertyOf(element, 'SourceInputColumnLineageID'));
  const isCast = (element: Element) => {
    const [from, to] = [sourceOf(element), part.graph.column(element)].map(({ type }) => parseType(type));
    // A cast rounds a fraction to a whole number, and writes booleans and GUIDs as SSIS does.
    const rounds = familyOf(to) === 'integer' && /float|decimal/.test(familyOf(from));
    return rounds || !canConvert(from, to) || (isText(to) && /boolean|guid/.test(from.kind));
  };
  const all = part.columnsOf(part.output);
  const casts = byDispositions(all.filter(isCast)).map(([group, dispositions]) => {
    const columns = group.map((each) => {
      const { name, type } = part.graph.column(each);
      const text = `(${type})${bracketed(sourceOf(each).name)}`;
      typeOfFormula(part, { text, variables: [] });
      return [name, text];
    });
    return part.catching(
      derivedColumn(Object.fromEntries(columns), { ...dispositions, name: part.name }),
      dispositions,
      CONVERSION,
    );
  });
  const others = conversionsOf(
    part,
    all.filter((each) => !isCast(each)),
    ({ element }) => sourceOf(element).name,
    CONVERSION,
  );
  part.give([...part.from(), ...others, ...casts]);
}
