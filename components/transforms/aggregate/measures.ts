import { parseExpression, quoted, suggest, UsageError } from 'millrace/kernel';

/** One column of the result. */
export interface Measure {
  name: string;
  kind: 'count' | 'distinct' | 'sum' | 'avg' | 'min' | 'max';
  /** The expression that it is taken of. `count()` has none. */
  of?: string;
}

const FUNCTIONS = new Map<string, Measure['kind']>([
  ['count', 'count'],
  ['countdistinct', 'distinct'],
  ['count_distinct', 'distinct'],
  ['sum', 'sum'],
  ['avg', 'avg'],
  ['average', 'avg'],
  ['min', 'min'],
  ['max', 'max'],
]);

/** Whether no parenthesis closes before it opens, as one does in what `sum(a) / sum(b)` has between its outer two. */
function isWhole(inner: string): boolean {
  let depth = 0;
  for (const [token] of inner.matchAll(/"(?:[^"\\]|\\.)*"|\[[^\]]*\]|[()]/gs)) {
    depth += +(token === '(') - +(token === ')');
    if (depth < 0) return false;
  }
  return true;
}

export function parseMeasure(name: string, formula: string): Measure {
  const [, call, inner] = /^\s*(\w+)\s*\((.*)\)\s*$/s.exec(String(formula)) ?? [];
  if (call === undefined || !isWhole(inner)) {
    throw new UsageError(
      `The aggregate ${quoted(name)} must be one call, such as sum(a * b) or count(). To work on its result, derive a column afterwards.`,
    );
  }
  const kind = FUNCTIONS.get(call.toLowerCase());
  if (!kind)
    throw new UsageError(
      `There is no aggregate ${quoted(call)}. ${suggest(call, ['count', 'sum', 'avg', 'min', 'max'], 'aggregates')}`,
    );
  if (kind === 'count' && /^\s*\*?\s*$/.test(inner)) return { name, kind };
  const distinct = kind === 'count' ? /^\s*distinct(?=[\s([])/i.exec(inner) : null;
  const of = inner.slice(distinct?.[0].length).trim();
  parseExpression(of);
  return { name, kind: distinct ? 'distinct' : kind, of };
}
