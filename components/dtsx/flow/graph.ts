// What the translation of each component of a data flow works with.

import type { Writable } from 'node:stream';
import { type Chain, type Field, fieldFrom, looseName, quoted, type RowErrorOptions, Schema } from 'millrace/kernel';
import type { Additions } from '../../excel/index.js';
import { derivedColumn, discard, fromRows, js, unionAll } from '../../transforms/index.js';
import { Connection } from '../connections.js';
import { translated } from '../expressions.js';
import { integerIn, invalid, needed } from '../problems.js';
import { type Site, tagOf } from '../site.js';
import { columnType } from '../types.js';
import type { Element } from '../xml.js';
import { withoutFaults } from './columns.js';

export interface FlowColumn {
  /** No other column of the flow has it. */
  name: string;
  type: string;
  element: Element;
  /** What ErrorColumn holds for it. */
  number: number;
}

export type Stream = Chain[number];
type Fallible = Stream & { output(name: 'error'): Stream };

/** The codes of an error and of a truncation. */
export type Codes = readonly [error: number, truncation?: number];

/** The code of a lookup's miss, which is the fault of no one column. */
export const NO_MATCH = -1071607778;

const DISPOSITIONS = new Map<string, RowErrorOptions['onError']>([
  ['RedirectRow', 'redirect'],
  ['IgnoreFailure', 'ignore'],
]);

export const propertyOf = (element: Element, name: string): string =>
  element.all('properties', 'property').find((each) => each.get('name') === name)?.text ?? '';

export const integerOf = (element: Element, name: string): number => integerIn(propertyOf(element, name), name);

/** As in SSIS, decimals and fractions of a second that do not fit are dropped. */
export function dispositionsOf(element: Element): RowErrorOptions {
  const of = (kind: string) => DISPOSITIONS.get(element.get(`${kind}RowDisposition`)) ?? 'fail';
  return { onError: of('error'), onTruncation: of('truncation'), onRounding: 'ignore' };
}

/** A component has one set of dispositions, and SSIS one for each column. */
export function byDispositions(elements: readonly Element[]): [Element[], RowErrorOptions][] {
  const groups = new Map<string, [Element[], RowErrorOptions]>();
  for (const element of elements) {
    const options = dispositionsOf(element);
    const key = JSON.stringify(options);
    groups.set(key, [[...(groups.get(key)?.[0] ?? []), element], options]);
  }
  return [...groups.values()];
}

export class FlowGraph {
  readonly chains: Chain[] = [];
  /** Done before the flow runs, and after it has succeeded. */
  readonly before: ((signal: AbortSignal) => Promise<unknown>)[] = [];
  readonly after: (() => void)[] = [];
  /** By the id of each output, what leads up to it. */
  readonly ends = new Map<string, Stream[]>();
  readonly columns = new Map<string, FlowColumn>();
  /** By the id of each input, the output that feeds it. */
  readonly feeds = new Map<string, Element>();
  readonly owners = new Map<Element, Element>();
  /** By its path, each workbook that is written. */
  readonly workbooks = new Map<string, Additions>();
  /** The files that it adds to. */
  readonly extended = new Set<string>();
  private readonly names = new Set<string>();

  constructor(
    readonly site: Site,
    pipeline: Element,
  ) {
    const outputs = new Map<string, Element>();
    for (const component of pipeline.all('components', 'component')) {
      for (const output of component.all('outputs', 'output')) {
        outputs.set(output.get('refId'), output);
        this.owners.set(output, component);
      }
    }
    // The columns of error outputs come last, so that the others keep their own names.
    for (const [output, component] of [...this.owners].sort(([a], [b]) => +a.is('isErrorOut') - +b.is('isErrorOut'))) {
      for (const element of output.all('outputColumns', 'outputColumn')) {
        const name = this.unique(element.get('name'), component.get('name'));
        const type = site.noting(() => columnType(element), 'string', `${site.where} > ${component.get('name')}`);
        this.columns.set(element.get('lineageId', element.get('refId')), {
          name,
          type,
          element,
          number: this.columns.size + 1,
        });
      }
    }
    for (const path of pipeline.all('paths', 'path'))
      this.feeds.set(path.get('endId'), needed(outputs.get(path.get('startId')), `The output ${path.get('startId')}`));
  }

  unique(wanted: string, owner: string): string {
    let name = wanted.trim() || 'column';
    for (let turn = 1; this.names.has(looseName(name)); turn++)
      name = `${wanted.trim()} (${owner}${turn > 1 ? ` ${turn}` : ''})`;
    this.names.add(looseName(name));
    return name;
  }

  /** By its lineage, which may stand in `#{…}`, or by an element that has that. */
  column(of: string | Element): FlowColumn {
    const id = typeof of === 'string' ? of.trim().replace(/^#\{(.*)\}$/s, '$1') : of.get('lineageId', of.get('refId'));
    const shown = typeof of === 'string' ? id : of.get('cachedName', id);
    return this.columns.get(id) ?? invalid(`It uses the column ${quoted(shown)}, which nothing before it gives`);
  }

  /** Every column that comes into an input. */
  columnsInto(input: Element): FlowColumn[] {
    const output = this.feeds.get(input.get('refId')) ?? invalid('Nothing is connected to a component before it');
    const before = this.owners
      .get(output)
      ?.all('inputs', 'input')
      .find((each) => each.get('refId') === output.get('synchronousInputId'));
    return [
      ...(before ? this.columnsInto(before) : []),
      ...output.all('outputColumns', 'outputColumn').map((each) => this.column(each)),
    ];
  }
}

export const schemaOf = (columns: readonly Pick<FlowColumn, 'name' | 'type'>[]): Schema =>
  new Schema(columns.map(({ name, type }): Field => fieldFrom(name, type)));

/** One component, as it is translated. */
export class Part {
  readonly name: string;
  readonly site: Site;
  readonly locale: string | undefined;
  /** Those that are connected. */
  readonly inputs: Element[];
  /** Without the one for errors. */
  readonly outputs: Element[];
  readonly errorOutput: Element | undefined;
  /** By the loose name that a column has in a table, the name that it has in the flow. */
  readonly renamed = new Map<string, string>();
  private readonly errors: Stream[][] = [];

  constructor(
    readonly graph: FlowGraph,
    readonly element: Element,
  ) {
    this.name = element.get('name');
    this.site = graph.site;
    this.locale = tagOf(element.get('localeId')) ?? this.site.variables.locale;
    this.inputs = element.all('inputs', 'input').filter((input) => graph.feeds.has(input.get('refId')));
    this.outputs = element.all('outputs', 'output').filter((output) => !output.is('isErrorOut'));
    this.errorOutput = element.all('outputs', 'output').find((output) => output.is('isErrorOut'));
  }

  get input(): Element {
    return this.inputs[0] ?? invalid('Nothing is connected to its input');
  }

  get output(): Element {
    return needed(this.outputs[0], 'Its output');
  }

  property(name: string): string {
    return this.site.properties.get(`[${this.name}].[${name}]`, propertyOf(this.element, name));
  }

  connection(): Connection {
    const link = needed(this.element.first('connections', 'connection'), 'Its connection');
    return Connection.find(this.site, link.get('connectionManagerID'), link.get('connectionManagerRefId'));
  }

  /** The columns that it names of an input or output. */
  columnsOf(port: Element): Element[] {
    return port.all(`${port.tag}Columns`, `${port.tag}Column`);
  }

  /** What a column is mapped to in a file or table. */
  external(port: Element, column: Element): Element | undefined {
    return port
      .all('externalMetadataColumns', 'externalMetadataColumn')
      .find((each) => each.get('refId') === column.get('externalMetadataColumnId'));
  }

  /** The chain that leads into an input. */
  from(input = this.input): Stream[] {
    const id = this.graph.feeds.get(input.get('refId'))?.get('refId') ?? '';
    const chain = this.graph.ends.get(id) ?? (this.site.isCheck ? [] : invalid(`Nothing leads into ${this.name}`));
    this.graph.ends.delete(id);
    return chain;
  }

  end(...chain: Stream[]): void {
    this.graph.chains.push(chain);
  }

  isConnected(output: Element | undefined): boolean {
    return output !== undefined && [...this.graph.feeds.values()].includes(output);
  }

  /** Has a chain lead out of an output, or be discarded if that is not connected. */
  give(chain: Stream[], output: Element | undefined = this.output): void {
    if (output && this.isConnected(output)) this.graph.ends.set(output.get('refId'), chain);
    else this.end(...chain, discard({ name: `${this.name}: unused` }));
  }

  /** Has an output give its columns and no rows. */
  giveNothing(output: Element): void {
    const before = output.get('synchronousInputId') ? this.graph.columnsInto(this.input) : [];
    const columns = [...before, ...this.columnsOf(output).map((each) => this.graph.column(each))];
    this.give([[], fromRows(schemaOf(columns), { name: `${this.name}: ${output.get('name')}` })], output);
  }

  /** The expression that an element has, with the variables that it reads. */
  expression(element: Element): { text: string; variables: string[] } {
    const stored =
      propertyOf(element, 'Expression') || needed(propertyOf(element, 'FriendlyExpression'), 'An expression');
    return translated(stored, (lineage) => this.graph.column(lineage).name);
  }

  /** Has the rows that a stream redirects go to the error output. `more` makes the columns that that has of its own. */
  catching<S extends Fallible>(stream: S, options: RowErrorOptions, codes: Codes, ...more: Stream[]): S {
    if (options.onError !== 'redirect' && options.onTruncation !== 'redirect') return stream;
    const output = this.errorOutput ?? invalid('It redirects rows, but has no error output');
    const [code, column] = ['ErrorCode', 'ErrorColumn'].map((name, index) => {
      const own = this.columnsOf(output).find(
        (each) => each.get('specialFlags') === String(index + 1) || each.get('name') === name,
      );
      return own ? this.graph.column(own).name : this.graph.unique(name, this.name);
    });
    const numbers = new Map([...this.graph.columns.values()].map(({ name, number }) => [name, number]));
    const numberOf = (name: string | null) => numbers.get(this.renamed.get(looseName(name ?? '')) ?? name ?? '') ?? 0;
    const isCut = (problem: string) => /^longer than/.test(problem);
    const details = derivedColumn(
      {
        [code]: js('int32', (row) => (isCut(row.error_problem) ? (codes[1] ?? codes[0]) : codes[0]), {
          reads: ['error_problem'],
        }),
        [column]: js('int32', (row) => (codes[0] === NO_MATCH ? 0 : numberOf(row.error_column)), {
          reads: ['error_column'],
        }),
      },
      { name: `${this.name}: errors` },
    );
    this.errors.push([stream.output('error'), details, ...more, withoutFaults(this.name)]);
    return stream;
  }

  /** Connects its error output, which gives no rows if nothing is redirected. */
  finish(): void {
    const { errors, errorOutput } = this;
    if (errors.length === 0 && errorOutput && this.isConnected(errorOutput)) this.giveNothing(errorOutput);
    if (errors.length === 1) this.give(errors[0], errorOutput);
    if (errors.length < 2) return;
    const union = unionAll(
      errors.map((_, index) => String(index)),
      { name: `${this.name}: errors` },
    );
    for (const [index, chain] of errors.entries()) this.end(...chain, union.input(String(index)) as Writable);
    this.give([union], errorOutput);
  }
}
