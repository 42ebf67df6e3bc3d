import { blankColumn, copyValues, NumberColumn } from '../../buffer/columns/index.js';
import { scratch } from '../../buffer/scratch.js';
import { flagged, flagsOf, move, rowsWhere, type Selection, unflagged } from '../../buffer/selection.js';
import { BOOLEAN, familyOf, isText } from '../../buffer/types.js';
import type { Checker } from '../checker.js';
import { meetingType } from '../promotion.js';
import type { Span } from '../syntax.js';
import type { Term } from '../term.js';

/** The rows at which a boolean column is true, or false. NULL is neither. */
export function rowsWhereIs(column: NumberColumn, rows: Selection, wanted: 0 | 1): Selection {
  return rowsWhere(unflagged(rows, column.nulls), column.values, wanted);
}

export function not(checker: Checker, at: Span, operand: Term): Term {
  return checker.strict<NumberColumn, [NumberColumn]>(
    BOOLEAN,
    at,
    [checker.want(operand, 'boolean', 'The operator !')],
    ({ out, rows }, { values }) => {
      for (let k = 0; k < rows.length; k++) out.values[rows[k]] = 1 - values[rows[k]];
    },
  );
}

/** Three-valued `&&` and `||`. The right side is worked out only for rows that the left does not decide. */
export function logical(checker: Checker, at: Span, operator: '&&' | '||', left: Term, right: Term): Term {
  const deciding = operator === '||' ? 1 : 0;
  const operands = [left, right].map((term) => checker.want(term, 'boolean', `The operator ${operator}`));
  return checker.term(BOOLEAN, at, operands, ([first, second], frame, rows) => {
    const a = first.evaluate(frame, rows) as NumberColumn;
    const open = a.nulls
      ? unflagged(rows, flagsOf(frame.size, rowsWhereIs(a, rows, deciding)))
      : rowsWhere(rows, a.values, deciding ? 0 : 1);
    const b = second.evaluate(frame, open) as NumberColumn;
    const out = new NumberColumn(BOOLEAN, [scratch.filled(Float64Array, frame.size, deciding)]);
    move(b.values, open, out.values, open);
    if (!a.nulls && !b.nulls) return out;
    // Where the right side does not decide either, a NULL on the left stands.
    out.nulls = flagsOf(frame.size, flagged(rowsWhereIs(b, open, deciding ? 0 : 1), a.nulls));
    const unknown = flagged(open, b.nulls);
    if (b.nulls) move(b.nulls, unknown, out.nulls, unknown);
    return out;
  });
}

/** Terms in the type that they share, for an operator that picks one of them. */
function alternatives(checker: Checker, at: Span, terms: readonly Term[]) {
  // Beside a date, a string literal stands for a date.
  const dated = terms.some((term) => familyOf(term.type) === 'temporal');
  const deciders = terms.filter((term) => !(dated && term.constant && isText(term.type)));
  const type = meetingType(checker, at, 'choose between', deciders);
  const columns = type.kind === 'undeclared' ? terms.flatMap((term) => term.columns ?? []) : undefined;
  return { type, columns, terms: terms.map((term) => checker.convert(term, type)) };
}

/** `?:`. Each branch is worked out only for its own rows, and a NULL condition gives NULL. */
export function conditional(checker: Checker, at: Span, condition: Term, ifTrue: Term, ifFalse: Term): Term {
  for (const branch of [ifTrue, ifFalse]) {
    if (branch.type.ssis === 'DT_STR' && /^null\b/i.test(checker.source.slice(branch.at.start, branch.at.start + 5))) {
      throw checker.error(
        branch.at,
        'SSIS allows NULL(DT_STR,…) only as a whole expression. Write NULL(DT_WSTR,…) here.',
      );
    }
  }
  const { type, columns, terms } = alternatives(checker, at, [ifFalse, ifTrue]);
  const operands = [checker.want(condition, 'boolean', 'The condition of ?:'), ...terms];
  const chosen = checker.term(type, at, operands, ([test, ...branches], frame, rows) => {
    const outcome = test.evaluate(frame, rows) as NumberColumn;
    const out = blankColumn(type, frame.size);
    if (outcome.nulls) out.nulls = flagsOf(frame.size, flagged(rows, outcome.nulls));
    for (const value of [1, 0] as const) {
      const taken = rowsWhereIs(outcome, rows, value);
      if (taken.length > 0) copyValues(branches[value].evaluate(frame, taken), taken, out, taken);
    }
    return out;
  });
  return { ...chosen, columns };
}

/** The first operand that is not NULL. Each is worked out only for the rows that those before it left NULL. */
export function firstPresent(checker: Checker, at: Span, operands: readonly Term[]): Term {
  const { type, columns, terms } = alternatives(checker, at, operands);
  const chosen = checker.term(type, at, terms, (ready, frame, rows) => {
    const out = blankColumn(type, frame.size);
    let left = rows;
    for (const term of ready) {
      const column = term.evaluate(frame, left);
      if (left === rows && !column.nulls) return column.retyped(type);
      copyValues(column, left, out, left);
      if (out.nulls && !column.nulls) move(scratch.zeros(Uint8Array, frame.size), left, out.nulls, left);
      left = flagged(left, column.nulls);
      if (left.length === 0) break;
    }
    return out;
  });
  return { ...chosen, columns };
}
