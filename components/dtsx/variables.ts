// Variables and parameters, by the scope of a package, container, task or handler.

import {
  compileExpression,
  type ExpressionOptions,
  environmentOf,
  evaluate,
  familyOf,
  isText,
  messageOf,
  parseType,
  quoted,
  Schema,
  type Value,
} from 'millrace/kernel';
import { translated } from './expressions.js';
import { invalid, Lack } from './problems.js';
import { variableType } from './types.js';
import type { Element } from './xml.js';

/** What Execute SQL or a Recordset destination leaves in an Object variable. */
export interface Recordset {
  columns: string[];
  rows: Value[][];
}

export interface Variable {
  /** With its namespace. */
  name: string;
  id: string;
  type: string;
  value: unknown;
  expression?: string;
  /** Why its value is not known. */
  lacking?: string;
  /** Something sets it as the package runs, so a check cannot know its value. */
  varies?: boolean;
}

/** A package stores its dates so, whatever its locale. */
const STORED = 'en-US';
const MOST_DEPTH = 100;

const bare = (name: string) => name.slice(name.lastIndexOf(':') + 1);

export function converted(type: string, value: unknown, what: string, locale?: string): unknown {
  if (type === 'object') return value;
  const isString = isText(parseType(type));
  if (isString && typeof value === 'boolean') return value ? 'True' : 'False';
  if (isString && (value === null || value === undefined)) return '';
  let result: Value;
  try {
    const source = typeof value === 'boolean' ? +value : value;
    const isWhole = familyOf(parseType(type)) === 'integer' && /^-?\d*\.\d+$/.test(String(source));
    const isDate = type === 'DT_DATE' && typeof source === 'string';
    const v = { type: isWhole ? 'numeric' : isDate ? 'string' : type, value: source };
    result = evaluate(isWhole || isDate ? `(${type})@v` : '@v', { locale, variables: { v } }).value;
  } catch (cause) {
    throw new Lack('invalid', `${what} cannot take that value. ${messageOf(cause).split('\n')[0]}`);
  }
  if (result === null) throw new Lack('invalid', `${what} cannot be NULL or empty. Give it a value.`);
  return result;
}

export function storedValue(type: string, text: string, name: string): unknown {
  if (type === 'object') return undefined;
  // A date that is day 0 is left out.
  if (type === 'DT_DATE') return converted(type, text.replace(/^(?=\d+:|$)/, '12/30/1899 ').trim(), name, STORED);
  return converted(type, text === '' && type !== 'string' ? '0' : text, name);
}

export class Variables {
  private readonly own: Variable[] = [];
  /** What was set in it or below it, which a checkpoint must keep. */
  readonly written = new Map<string, unknown>();
  /** Whether anything that varies has been read through it. */
  sawVarying = false;
  private depth = 0;

  constructor(
    readonly parent: Variables | undefined,
    readonly locale: string | undefined = parent?.locale,
  ) {}

  add(variable: Variable): void {
    this.own.unshift(variable);
  }

  addSystem(values: Record<string, string | number | bigint | boolean>): void {
    for (const [name, value] of Object.entries(values)) {
      const types = {
        string: /Time$|Date$/.test(name) ? 'DT_DATE' : 'string',
        number: 'DT_I4',
        bigint: 'DT_I8',
        boolean: 'DT_BOOL',
      };
      this.add({
        name: `System::${name}`,
        id: name,
        type: types[typeof value as 'string'],
        value,
        varies: /Time|Error|Source|GUID/.test(name),
      });
    }
  }

  /** Those that an element declares. */
  static declaredBy(element: Element): Variable[] {
    return element.all('Variables', 'Variable').map((each) => {
      const name = `${each.get('Namespace', 'User')}::${each.get('ObjectName')}`;
      const stored = each.first('VariableValue');
      const type = variableType(stored?.get('DataType', '8') ?? '8');
      const expression = each.is('EvaluateAsExpression') ? each.get('Expression') || undefined : undefined;
      return {
        name,
        id: each.get('DTSID', name),
        type,
        expression,
        value: expression ? undefined : storedValue(type, stored?.text ?? '', name),
      };
    });
  }

  /** By its name, with or without the namespace, or by its id. An inner one hides an outer. */
  find(name: string): { variable: Variable; scope: Variables } | undefined {
    const variable =
      this.own.find((each) => each.name === name || each.id === name) ??
      this.own.find((each) => bare(each.name) === name);
    return variable ? { variable, scope: this } : this.parent?.find(name);
  }

  declared(name: string): Variable {
    const found = this.find(name.trim());
    if (!found && name.startsWith('$Project::'))
      throw new Lack(
        'parameter',
        "Project.params is not beside the package, or lacks it. Put the project's own there.",
        name,
      );
    return found?.variable ?? invalid(`There is no variable ${quoted(name)}`);
  }

  get(name: string): unknown {
    const variable = this.declared(name);
    if (variable.lacking) throw new Lack('parameter', variable.lacking, variable.name);
    this.sawVarying ||= variable.varies === true;
    if (variable.expression === undefined) return variable.value;
    if (this.depth > MOST_DEPTH) invalid(`The expression of ${variable.name} depends on itself`);
    // It is worked out at each read, from the variables where it was declared.
    const inner = new Variables(this.find(name.trim())?.scope);
    inner.depth = this.depth + 1;
    try {
      return converted(variable.type, inner.evaluate(variable.expression), variable.name, this.locale);
    } finally {
      this.sawVarying ||= inner.sawVarying;
    }
  }

  text(name: string): string {
    return converted('string', this.get(name), name) as string;
  }

  set(name: string, value: unknown): void {
    const variable = this.declared(name);
    if (variable.name.startsWith('$')) invalid(`${variable.name} is a parameter, and cannot be set`);
    variable.value = converted(variable.type, value, `The variable ${variable.name}`, this.locale);
    for (let scope: Variables | undefined = this; scope && !scope.own.includes(variable); scope = scope.parent)
      scope.written.set(variable.name, variable.value);
  }

  /** What an expression needs of some variables. Without `values` they are NULLs, which serve to check its types. */
  optionsFor(names: readonly string[], values = true): ExpressionOptions {
    const typed = (name: string) => {
      const { type, name: full } = this.declared(name);
      if (type !== 'object') return { type, value: values ? this.get(name) : null };
      const value = values ? this.get(name) : null;
      return typeof value === 'object' && value !== null
        ? invalid(`${full} holds an object, which no expression can use`)
        : (value ?? null);
    };
    return { locale: this.locale, variables: Object.fromEntries(names.map((name) => [name, typed(name) as Value])) };
  }

  evaluate(stored: string): Value {
    const { text, variables } = translated(stored);
    return evaluate(text, this.optionsFor(variables)).value;
  }

  /** Checks an expression without working it out. */
  check(stored: string, seen = new Set<string>()): void {
    const { text, variables } = translated(stored);
    const scope = { schema: new Schema([]), sample: () => ({ filled: 0, numbers: 0, dates: 0 }) };
    compileExpression(text, scope, environmentOf(this.optionsFor(variables, false)));
    for (const name of variables) {
      const { expression, lacking, name: full } = this.declared(name);
      if (lacking) throw new Lack('parameter', lacking, full);
      if (expression !== undefined && !seen.has(full)) this.find(name)?.scope.check(expression, seen.add(full));
    }
  }
}

/** The variable and the expression of `@name = expression`. */
export function assignmentIn(stored: string): [name: string, expression: string] | undefined {
  const [, long, short, expression] = /^\s*@(?:\[([^\]]+)\]|([\p{L}\p{N}_]+))\s*:?=(?!=)(.*)$/su.exec(stored) ?? [];
  return expression === undefined ? undefined : [long ?? short, expression];
}
