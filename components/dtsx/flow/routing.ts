// Conditional Split, Multicast, Union All, Row Count and the script component.

import { quoted, type Row, schema, UsageError } from 'millrace/kernel';
import {
  conditionalSplit,
  derivedColumn,
  discard,
  fromRows,
  multicast,
  rowCount,
  script,
  unionAll,
} from '../../transforms/index.js';
import type { ScriptComponent } from '../options.js';
import { invalid, unsupported } from '../problems.js';
import { boundScript } from '../scripts.js';
import { type Element, isTrue } from '../xml.js';
import { only, type Pick } from './columns.js';
import { optionsFor, typed, typeOfFormula } from './conversions.js';
import { dispositionsOf, integerOf, type Part, propertyOf, type Stream, schemaOf } from './graph.js';

const NULL_CONDITION = -1071607765;

/** So many copies of a chain's rows. */
export function copies(part: Part, chain: Stream[], count: number): Stream[][] {
  if (count === 1) return [chain];
  const names = Array.from({ length: count }, (_, index) => String(index + 1));
  const all = multicast(names, { name: part.name });
  part.end(...chain, all);
  return names.map((name) => [all.output(name)]);
}

export function broadcast(part: Part): void {
  const outputs = part.outputs.filter((output) => part.isConnected(output));
  for (const [index, chain] of copies(part, part.from(), Math.max(1, outputs.length)).entries())
    part.give(chain, outputs[index] ?? part.output);
}

export function split(part: Part): void {
  const order = (output: Element) => integerOf(output, 'EvaluationOrder');
  const rest =
    part.outputs.find((output) => isTrue(propertyOf(output, 'IsDefaultOut'))) ?? invalid('It has no default output');
  const cases = part.outputs.filter((output) => output !== rest).sort((a, b) => order(a) - order(b));
  const formulas = cases.map((output) => part.expression(output));
  const strict = cases.map(dispositionsOf).filter(({ onError }) => onError !== 'ignore');
  if (new Set(strict.map(({ onError }) => onError)).size > 1)
    unsupported('A split that fails on some conditions and redirects on others');
  const dispositions = strict[0] ?? { onError: 'ignore', onTruncation: 'ignore' };
  const portOf = (output: Element) => output.get('name').replace(/^(?:\d+|default|error|output)$/, 'case $&');
  const conditions = cases.map((output, index) => {
    const { text, variables } = formulas[index];
    typeOfFormula(part, { text: `!(${text})`, variables });
    return [portOf(output), dispositionsOf(output).onError === 'ignore' ? `REPLACENULL(${text}, FALSE)` : text];
  });
  const step = conditionalSplit(Object.fromEntries(conditions), {
    ...optionsFor(part, formulas),
    ...dispositions,
    nullIsError: true,
  });
  part.end(...part.from(), part.catching(step, dispositions, [NULL_CONDITION]));
  for (const output of cases) part.give([step.output(portOf(output))], output);
  part.give([step.output('default')], rest);
}

/** The rows of all its inputs, in the columns of its output. */
export function united(part: Part): Stream[] {
  const { graph } = part;
  const columns = part.columnsOf(part.output).map((each) => graph.column(each));
  const union = unionAll(
    [part.input, ...part.inputs.slice(1)].map((input) => input.get('name')),
    { name: part.name },
  );
  for (const input of part.inputs) {
    const picks = part
      .columnsOf(input)
      .map((each): Pick => [graph.column(propertyOf(each, 'OutputColumnLineageID')).name, graph.column(each).name]);
    const nulls = columns
      .filter(({ name }) => !picks.some(([own]) => own === name))
      .map(({ name, type }) => [name, `NULL(${type})`]);
    const filling = nulls.length > 0 ? [derivedColumn(Object.fromEntries(nulls), { name: `${part.name}: NULLs` })] : [];
    part.end(
      ...part.from(input),
      only(part.name, picks),
      ...filling,
      typed(part, columns),
      union.input(input.get('name')),
    );
  }
  return [union];
}

export function count(part: Part): void {
  const { variables } = part.site;
  const { name } = variables.declared(part.property('VariableName'));
  const counter = rowCount({ name: part.name });
  part.graph.after.push(() => variables.set(name, counter.count));
  part.give([...part.from(), counter]);
}

export function scripted(part: Part): void {
  const { graph, outputs, inputs } = part;
  const start = boundScript(part.site, part.name);
  const incoming = inputs.length > 0 ? graph.columnsInto(part.input) : [];
  const shapes = outputs.map((output) => {
    const isSynchronous = output.get('synchronousInputId') !== '';
    const own = part.columnsOf(output).map((each) => graph.column(each));
    const getsAll = isSynchronous && output.get('exclusionGroup', '0') === '0';
    return { name: output.get('name'), isSynchronous, getsAll, own, all: [...(isSynchronous ? incoming : []), ...own] };
  });
  // The module knows a column by the name that the designer shows. Of two with one name, it gets the one that the script was given.
  const seen = [
    ...incoming,
    ...(inputs.length > 0 ? part.columnsOf(part.input).map((each) => graph.column(each)) : []),
  ];
  const byOwnName = new Map(seen.map((column) => [column.element.get('name'), column]));
  let module: ScriptComponent = {};
  graph.before.push(async (signal) => {
    const made = await start(signal);
    module = typeof made === 'function' ? { row: made as never } : (made ?? {});
  });
  const sender =
    (emit: (row: Row, output: string) => unknown, source?: Row) =>
    (row: Row, output = shapes[0]?.name) => {
      const shape = shapes.find(({ name }) => name === output);
      if (!shape) throw new UsageError(`${part.name} has no output ${quoted(String(output))}.`);
      const given = [...(shape.isSynchronous ? byOwnName.values() : []), ...shape.own].map(({ name, element }) => [
        name,
        row[element.get('name')] ?? null,
      ]);
      return emit({ ...(shape.isSynchronous && source), ...Object.fromEntries(given) }, output);
    };
  const step = script(
    async (source: Row, emit) => {
      const [row, send] = [
        Object.fromEntries([...byOwnName].map(([name, column]) => [name, source[column.name]])),
        sender(emit as never, source),
      ];
      await module.row?.(row, send);
      for (const { name, getsAll } of shapes) if (getsAll) await send(row, name);
    },
    {
      name: part.name,
      outputs: Object.fromEntries(
        [['unused', schemaOf([])], ...shapes.map(({ name, all }) => [name, schemaOf(all)])].slice(+(shapes.length > 0)),
      ),
      end: async (emit) => void (await module.end?.(sender(emit as never))),
    },
  );
  part.end(...(inputs.length > 0 ? part.from() : [[], fromRows(schema({ none: 'string' }))]), step);
  for (const output of outputs) part.give([step.output(output.get('name'))], output);
  if (outputs.length === 0) part.end(step.output('unused'), discard());
}
