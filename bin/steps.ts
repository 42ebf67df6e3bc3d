// The steps of `millrace load`. They run in the order given, which Commander's own record of the options does not keep.

import type { Duplex } from 'node:stream';
import type { Command } from 'commander';
import { InvalidArgumentError } from 'commander';
import {
  aggregate,
  derivedColumn,
  type ExpressionOptions,
  filter,
  type LookupOptions,
  limit,
  lookup,
  rename,
  type SortKey,
  type SortOptions,
  type SourceComponent,
  select,
  sort,
  UsageError,
} from 'millrace';
import { assignment, names, renamings, sortKeys, unbracketed, wholeNumber } from './arguments.js';

export interface StepContext {
  expressions: ExpressionOptions;
  referenceAt(location: string): SourceComponent;
}

/** The steps that later options add to. */
interface Details {
  sort: SortOptions & { keys: SortKey[] };
  lookup: Omit<LookupOptions, 'on' | 'take'> & { on: [string, string][]; take?: [string, string][] };
  aggregate: { groupBy: string[]; columns: [string, string][] };
}

type Make = (context: StepContext) => Duplex;

class Steps {
  readonly list: Make[] = [];
  private last: Partial<Details> = {};

  add(make: Make, details: Partial<Details> = {}): void {
    this.list.push(make);
    this.last = details;
  }

  /** The step that an option adds to, which must be the one just before it. */
  open<Kind extends 'sort' | 'lookup'>(kind: Kind): Details[Kind] {
    const details = this.last[kind];
    if (!details) throw new InvalidArgumentError(`It must follow --${kind}.`);
    return details as Details[Kind];
  }

  /** A sort just before it can do with holding that many rows. */
  limit(count: number): void {
    const { sort: before } = this.last;
    if (before && !before.distinct) before.limit = count;
    this.add(() => limit(count));
  }

  /** `--group-by` and `--aggregate` come in either order. A second `--group-by` after both begins another step. */
  aggregate(grouping: boolean): Details['aggregate'] {
    const open = this.last.aggregate;
    if (open && !(grouping && open.groupBy.length > 0 && open.columns.length > 0)) return open;
    const details: Details['aggregate'] = { groupBy: [], columns: [] };
    this.add(
      ({ expressions }) => aggregate({ ...expressions, groupBy: details.groupBy, columns: uniquely(details.columns) }),
      { aggregate: details },
    );
    return details;
  }
}

function uniquely(pairs: readonly [string, string][]): Map<string, string> {
  const twice = pairs.find(([name], index) => pairs.findIndex(([other]) => other === name) !== index);
  if (twice) throw new UsageError(`Two columns would be named ${JSON.stringify(twice[0])}. Rename one of them.`);
  return new Map(pairs);
}

function addSort(command: Command, steps: Steps): void {
  command
    .option('--sort <A,B:desc>', 'sort by these columns', (text) => {
      const details: Details['sort'] = { keys: sortKeys(text) };
      steps.add(
        () => sort(details.keys, { distinct: details.distinct, collation: details.collation, limit: details.limit }),
        {
          sort: details,
        },
      );
    })
    .option('--distinct', 'after --sort: keep the first row of each key', () => {
      steps.open('sort').distinct = true;
    })
    .option('--collation <TAG>', 'after --sort: order text as this language does, such as de', (tag) => {
      steps.open('sort').collation = tag;
    });
}

function addLookup(command: Command, steps: Steps): void {
  command
    .option('--lookup <SOURCE>', 'add columns from the row of this source that has the same key', (location) => {
      const details: Details['lookup'] = { on: [] };
      const make: Make = ({ referenceAt }) => {
        const { on, take, ...options } = details;
        if (on.length === 0) throw new UsageError('--lookup needs its key: --on COLUMN.');
        const keys = on.map(([column, matches]) => ({ column, matches }));
        return lookup(referenceAt(location), {
          ...options,
          on: keys,
          take: take && Object.fromEntries(uniquely(take)),
        });
      };
      steps.add(make, { lookup: details });
    })
    .option(
      '--on <A,B=THEIRS>',
      'after --lookup: the key',
      (text) => void steps.open('lookup').on.push(...renamings(text)),
    )
    .option('--take <A,NEW=THEIRS>', 'after --lookup: the columns to add (default: all but the key)', (text) => {
      const details = steps.open('lookup');
      details.take = [...(details.take ?? []), ...renamings(text)];
    })
    .option('--on-miss <fail|null>', 'after --lookup: what a row with no match does (default: fail)', (choice) => {
      if (choice !== 'fail' && choice !== 'null') throw new InvalidArgumentError('It must be fail or null.');
      steps.open('lookup').onMiss = choice;
    })
    .option('--first', 'after --lookup: of rows there with the same key, use the first', () => {
      steps.open('lookup').first = true;
    });
}

/** Adds the options, and returns what makes the components that they ask for. */
export function addStepOptions(command: Command): (context: StepContext) => Duplex[] {
  const steps = new Steps();
  const step =
    <T>(read: (text: string) => T, make: (value: T, options: ExpressionOptions) => Duplex) =>
    (text: string) => {
      const value = read(text);
      steps.add(({ expressions }) => make(value, expressions));
    };
  const derivation = (text: string) => Object.fromEntries([assignment(text, 'NAME=EXPR')]);
  const renaming = (text: string) => {
    const [from, to] = assignment(text, 'OLD=NEW');
    return { [from]: unbracketed(to) };
  };
  command
    .optionsGroup('Steps, applied in the order given:')
    .option('--where <EXPR>', 'keep the rows for which an expression is true', step(String, filter))
    .option('--derive <NAME=EXPR>', 'add a column, or replace one', step(derivation, derivedColumn))
    .option(
      '--select <A,B>',
      'keep these columns, in this order',
      step(names, (columns) => select(columns)),
    )
    .option(
      '--rename <OLD=NEW>',
      'rename a column',
      step(renaming, (change) => rename(change)),
    )
    .option('--limit <N>', 'keep the first N rows, and stop reading', (text) => steps.limit(wholeNumber(text)))
    .option(
      '--group-by <A,B>',
      'give one row for each group',
      (text) => void steps.aggregate(true).groupBy.push(...names(text)),
    )
    .option(
      '--aggregate <NAME=F(EXPR)>',
      'add count, sum, avg, min or max, for each group or for all rows',
      (text) => void steps.aggregate(false).columns.push(assignment(text, 'NAME=sum(EXPR)')),
    );
  addSort(command, steps);
  addLookup(command, steps);
  return (context) => steps.list.map((make) => make(context));
}
