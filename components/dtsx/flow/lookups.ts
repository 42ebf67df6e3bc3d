// Lookup, its cache, and the Slowly Changing Dimension.

import { destination, isText, MillraceError, parseType, quoted, type RowBuffer } from 'millrace/kernel';
import { type Database, sqlSource } from '../../sql/index.js';
import { filter, lookup, validate } from '../../transforms/index.js';
import { bracketed } from '../expressions.js';
import { invalid, needed, unsupported } from '../problems.js';
import { portable, tableIn, wholeTableIn } from '../sql-text.js';
import { type Element, isTrue } from '../xml.js';
import { only, type Pick } from './columns.js';
import { typed } from './conversions.js';
import { dispositionsOf, type FlowColumn, NO_MATCH, type Part, propertyOf, type Stream } from './graph.js';
import { copies } from './routing.js';

function referenceOf(part: Part, database: Database, sql: string): Stream {
  const [table, name] = [wholeTableIn(sql), `${part.name}: reference`];
  return sqlSource(
    database,
    table ? { name, table: tableIn(table, database) } : { name, query: portable(sql, database) },
  );
}

/** SSIS asks the server for each key, so its rules decide. Those of SQL Server are taken to be its usual ones. */
const asOnServer = ({ kind }: Database) => ({
  nullsMatch: false,
  ignoreCase: kind === 'mssql',
  ignoreTrailingBlanks: kind === 'mssql',
});

/** The chain of a reference with just its keys and the columns to take, and the options that name them. */
function joined(part: Part, source: Stream, keys: [FlowColumn, string][], taken: [Typed, string][]) {
  if (keys.length === 0) invalid('It joins on no column');
  const keyColumns = keys.map(([column]) => ({
    name: part.graph.unique(column.name, part.name),
    type: isText(parseType(column.type)) ? 'string' : undefined,
  }));
  const picks = [
    ...keys.map(([, from], index): Pick => [keyColumns[index].name, from]),
    ...taken.map(([{ name }, from]): Pick => [name, from]),
  ];
  const types = [...keyColumns.filter(({ type }) => type), ...taken.map(([column]) => column)] as Typed[];
  return {
    reference: [source, only(part.name, picks), typed(part, types)],
    on: keys.map(([column], index) => ({ column: column.name, matches: keyColumns[index].name })),
    take: taken.map(([{ name }]) => name),
  };
}

type Typed = { name: string; type: string };

function cached(part: Part): Stream {
  const { name } = part.connection().expect('CACHE');
  return (async function* () {
    const buffers = part.site.session.caches.get(name);
    if (!buffers)
      throw new MillraceError(
        `The cache ${quoted(name)} is empty. Fill it in an earlier data flow; a cache file is not read.`,
      );
    yield* buffers;
  })();
}

export function cache(part: Part): void {
  const { name } = part.connection().expect('CACHE');
  const picks = part
    .columnsOf(part.input)
    .map((each): Pick => [propertyOf(each, 'CacheColumnName'), part.graph.column(each).name]);
  const buffers: RowBuffer[] = [];
  const [own, onward] = copies(part, part.from(), 2);
  const keeping = destination({ kind: 'cache', options: { name: `${part.name}: cache` } }, async (flow) => {
    for await (const buffer of flow.buffers()) buffers.push(buffer);
  });
  part.end(...own, only(part.name, picks), keeping);
  part.give(onward);
  part.graph.after.push(() => part.site.session.caches.set(name, buffers));
}

export function lookingUp(part: Part): void {
  const { graph } = part;
  const database = part.property('ConnectionType') === '1' ? undefined : part.connection().database();
  const [sql, custom] = [part.property('SqlCommand'), part.property('SqlCommandParam')];
  const asksServer = database && part.property('CacheType') > '0';
  if (
    asksServer &&
    custom &&
    !/^select \* from \(.*\) \[refTable\]\s+where(?:\s+(?:and\s+)?\[refTable\]\.\[[^\]]+\] = \?)+\s*$/is.test(
      custom.trim(),
    )
  )
    unsupported('A lookup with its own query for each row', 'Use a full cache.');
  const having = (elements: Element[], property: string) =>
    elements
      .filter((each) => propertyOf(each, property))
      .map((each): [FlowColumn, string] => [graph.column(each), propertyOf(each, property)]);
  const inputs = part.columnsOf(part.input);
  const source = database ? referenceOf(part, database, needed(sql, 'Its query')) : cached(part);
  const { reference, ...columns } = joined(
    part,
    source,
    having(inputs, 'JoinToReferenceColumn'),
    having([...inputs, ...part.columnsOf(part.output)], 'CopyFromReferenceColumn'),
  );
  const { onError } = dispositionsOf(part.output);
  const onMiss = part.property('NoMatchBehavior') === '1' ? 'noMatch' : onError === 'ignore' ? 'null' : 'fail';
  const dispositions = { onError: onMiss === 'fail' ? onError : 'fail', onTruncation: 'fail' } as const;
  const first = !isTrue(part.property('TreatDuplicateKeysAsError'));
  const step = lookup(reference, {
    name: part.name,
    ...columns,
    onMiss,
    first,
    ...dispositions,
    ...(asksServer && asOnServer(database)),
  });
  part.give([...part.from(), part.catching(step, dispositions, [NO_MATCH])]);
  if (onMiss === 'noMatch') part.give([step.output('noMatch')], part.outputs[1]);
  else if (part.isConnected(part.outputs[1])) part.giveNothing(part.outputs[1]);
}

export function slowlyChanging(part: Part): void {
  const { graph } = part;
  const database = part.connection().database();
  const [keys, changing, historical, fixed] = ['1', '2', '3', '4'].map((role) =>
    part
      .columnsOf(part.input)
      .filter((each) => propertyOf(each, 'ColumnType') === role)
      .map((each) => {
        const column = graph.column(each);
        const old = {
          name: graph.unique(column.name, part.name),
          type: isText(parseType(column.type)) ? 'string' : column.type,
        };
        return {
          column,
          old,
          from: needed(part.external(part.input, each), `The mapping of ${column.name}`).get('name'),
        };
      }),
  );
  const [where, indicator] = [part.property('CurrentRowWhere').trim(), part.property('InferredMemberIndicator')];
  const flag = { name: graph.unique('inferred', part.name), type: 'boolean' };
  const attributes = [...changing, ...historical, ...fixed];
  const infers = isTrue(part.property('EnableInferredMember'));
  const taken = [
    ...keys.slice(0, 1),
    ...attributes,
    ...(infers && indicator ? [{ old: flag, from: indicator.replace(/^\[|\]$/g, '') }] : []),
  ];
  const source = referenceOf(
    part,
    database,
    `${needed(part.property('SqlCommand'), 'Its query')}${where && ` WHERE ${where}`}`,
  );
  const { reference, ...columns } = joined(
    part,
    source,
    keys.map(({ column, from }) => [column, from]),
    taken.map(({ old, from }) => [old, from]),
  );

  const any = (tests: string[]) => `(${tests.join(' || ') || 'FALSE'})`;
  const differs = (group: typeof keys) =>
    any(
      group
        .map(({ column, old }) => [column, old].map(({ name }) => bracketed(name)))
        .map(([a, b]) => `REPLACENULL(${a} != ${b}, ISNULL(${a}) != ISNULL(${b}))`),
    );
  const isNew = `ISNULL(${bracketed(keys[0].old.name)})`;
  const isBare = indicator
    ? `REPLACENULL(${bracketed(flag.name)}, FALSE)`
    : `!${any(attributes.map(({ old }) => `!ISNULL(${bracketed(old.name)})`))}`;
  const isInferred = infers ? `(!${isNew} && ${isBare})` : 'FALSE';
  const [isKnown, isFixed] = [`!${isNew} && !${isInferred}`, differs(fixed)];
  const overwritesAll = isTrue(part.property('UpdateChangingAttributeHistory'));
  // In the order of its outputs, whose names depend on the designer's language.
  const conditions = [
    `${isKnown} && !${differs(attributes)}`,
    isNew,
    `${isKnown} && ${isFixed}`,
    `${isKnown} && !${isFixed} && ${differs(changing)}${overwritesAll ? '' : ` && !${differs(historical)}`}`,
    `${isKnown} && !${isFixed} && ${differs(historical)}`,
    isInferred,
  ];
  const guard = isTrue(part.property('FailOnFixedAttributeChange'))
    ? [validate({ 'a fixed attribute keeps its value': `!(${conditions[2]})` }, { name: `${part.name}: fixed` })]
    : [];
  const matched = [
    ...part.from(),
    lookup(reference, {
      name: `${part.name}: lookup`,
      ...columns,
      onMiss: 'null',
      first: true,
      ...asOnServer(database),
    }),
    ...guard,
  ];
  const wanted = [...part.outputs.entries()].filter(([index, output]) => index === 1 || part.isConnected(output));
  for (const [turn, chain] of copies(part, matched, Math.max(1, wanted.length)).entries()) {
    const [index, output] = needed(wanted[turn], 'Its output');
    part.give(
      [...chain, filter(conditions[index] ?? 'FALSE', { name: `${part.name}: ${output.get('name')}` })],
      output,
    );
  }
}
