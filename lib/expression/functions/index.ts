import { quoted, suggest } from '../../errors.js';
import type { Checker } from '../checker.js';
import type { Span } from '../syntax.js';
import type { Term } from '../term.js';
import { BUILD_TEXT_FUNCTIONS } from './build-text.js';
import { DATE_TEXT_FUNCTIONS } from './date-text.js';
import { DATE_FUNCTIONS } from './dates.js';
import type { FunctionDefinition } from './define.js';
import { HASH_FUNCTIONS } from './hash.js';
import { LETTER_CASE_FUNCTIONS } from './letter-case.js';
import { MATH_FUNCTIONS } from './math.js';
import { COALESCE, NULL_FUNCTIONS } from './nulls.js';
import { PATTERN_FUNCTIONS } from './patterns.js';
import { SEARCH_FUNCTIONS } from './search.js';
import { SLICE_FUNCTIONS } from './slices.js';

/** Every function of the language, under the headings of the docs. */
export const FUNCTION_GROUPS: Readonly<Record<string, readonly FunctionDefinition[]>> = {
  Numbers: MATH_FUNCTIONS,
  Strings: [...LETTER_CASE_FUNCTIONS, ...SLICE_FUNCTIONS, ...SEARCH_FUNCTIONS, ...BUILD_TEXT_FUNCTIONS],
  NULL: NULL_FUNCTIONS,
  Dates: DATE_FUNCTIONS,
  'Beyond SSIS': [COALESCE, ...PATTERN_FUNCTIONS, ...DATE_TEXT_FUNCTIONS, ...HASH_FUNCTIONS],
};

const FUNCTIONS = new Map(
  Object.values(FUNCTION_GROUPS)
    .flat()
    .map((definition) => [definition.signature.split('(')[0], definition]),
);

const FROM_SQL = new Map([
  ['LENGTH', 'Use LEN.'],
  ['CONCAT', 'Join strings with +.'],
  ['IIF', 'Write condition ? a : b.'],
  ['IF', 'Write condition ? a : b.'],
  ['IFNULL', 'Use REPLACENULL.'],
  ['NOW', 'Use GETDATE.'],
  ['CHARINDEX', 'Use FINDSTRING.'],
  ['CONVERT', 'Write a cast: (DT_I4)x.'],
]);

export function call(checker: Checker, at: Span, name: string, compileOperands: () => Term[]): Term {
  const definition = FUNCTIONS.get(name.toUpperCase());
  if (!definition) {
    const hint = FROM_SQL.get(name.toUpperCase()) ?? suggest(name, [...FUNCTIONS.keys()], 'functions');
    throw checker.error(
      { start: at.start, end: at.start + name.length },
      `There is no function ${quoted(name)}. ${hint}`,
    );
  }
  if (!definition.chooses) return apply(checker, at, name, definition, compileOperands());
  return checker.choice(() => apply(checker, at, name, definition, compileOperands()));
}

function apply(checker: Checker, at: Span, name: string, definition: FunctionDefinition, operands: Term[]): Term {
  const { takes, signature } = definition;
  const repeats = signature.endsWith('...)');
  if (repeats ? operands.length < takes.length : operands.length !== takes.length) {
    const hint = /^isnull$/i.test(name) ? ' To replace a NULL, use REPLACENULL.' : '';
    const count = `${takes.length}${repeats ? ' or more' : ''} argument${takes.length === 1 && !repeats ? '' : 's'}`;
    throw checker.error(at, `${signature} takes ${count}, not ${operands.length}.${hint}`);
  }
  const wanted = operands.map((operand, index) =>
    checker.want(operand, takes[Math.min(index, takes.length - 1)], name.toUpperCase()),
  );
  return definition.compile(checker, at, wanted);
}
