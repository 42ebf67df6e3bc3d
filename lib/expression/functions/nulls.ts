import { blankColumn, type NumberColumn } from '../../buffer/columns/index.js';
import { scratch } from '../../buffer/scratch.js';
import { flagged, move } from '../../buffer/selection.js';
import { BOOLEAN, familyOf, isText, STRING } from '../../buffer/types.js';
import { cast } from '../casts/index.js';
import { isBlob } from '../casts/legal.js';
import type { Checker } from '../checker.js';
import { firstPresent } from '../operators/logic.js';
import { commonType } from '../promotion.js';
import type { Term } from '../term.js';
import type { FunctionDefinition } from './define.js';

export const NULL_FUNCTIONS: FunctionDefinition[] = [
  {
    signature: 'ISNULL(value)',
    description: 'Whether the value is NULL. The empty string is not.',
    takes: ['any'],
    result: 'boolean',
    compile: (checker, at, operands) =>
      checker.term(BOOLEAN, at, operands, ([operand], frame, rows) => {
        const { nulls } = operand.evaluate(frame, rows);
        const out = blankColumn<NumberColumn>(BOOLEAN, frame.size);
        const missing = flagged(rows, nulls);
        move(scratch.filled(Float64Array, frame.size, 1), missing, out.values, missing);
        return out;
      }),
  },
  {
    signature: 'NULL(type)',
    description: 'A NULL of that type, written as in a cast: `NULL(DT_WSTR,50)`.',
    takes: ['any'],
    result: 'that type',
    // The parser has read the type, and made it the operand.
    compile: (_checker, _at, [typedNull]) => typedNull,
  },
  {
    signature: 'REPLACENULL(value, replacement)',
    description:
      'The value or, if that is NULL, the replacement in its type. A number or string that would not fit widens the type.',
    takes: ['any', 'any'],
    chooses: true,
    result: 'that of `value`',
    compile(checker, at, [value, replacement]) {
      const blob = [value, replacement].find((term) => isBlob(term.type));
      if (blob) throw checker.error(blob.at, 'REPLACENULL takes no large object. Cast it first: (DT_WSTR,4000)x.');
      return firstPresent(checker, at, [value, inTypeOf(checker, value, replacement)]);
    },
  },
];

/** SSIS casts the replacement. Between two numbers, or two strings, that could only lose something. */
function inTypeOf(checker: Checker, value: Term, replacement: Term): Term {
  if (value.type.kind === 'undeclared' || commonType(value, replacement)) return replacement;
  if (familyOf(value.type) === 'temporal' && isText(replacement.type)) return checker.convert(replacement, value.type);
  return cast(checker, replacement.at, replacement, isText(value.type) ? STRING : value.type);
}

export const COALESCE: FunctionDefinition = {
  signature: 'COALESCE(value, value, ...)',
  description: 'The first value that is not NULL.',
  takes: ['any', 'any'],
  result: 'the type that they share',
  chooses: true,
  compile: firstPresent,
};
