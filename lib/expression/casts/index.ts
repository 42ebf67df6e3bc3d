import { dayNumber } from '../../buffer/calendar.js';
import type { TimeColumn } from '../../buffer/columns/index.js';
import { convertColumn } from '../../buffer/convert.js';
import {
  convertedType,
  type DataType,
  familyOf,
  INT32,
  isExact,
  isText,
  isUnsigned,
  NUMERIC,
  rangeOf,
  STRING,
  TIMESTAMP,
  typeName,
} from '../../buffer/types.js';
import type { Checker } from '../checker.js';
import { conditional } from '../operators/logic.js';
import type { Span } from '../syntax.js';
import type { Term } from '../term.js';
import { isLegalCast, ssisName } from './legal.js';
import { unusualStep } from './unusual.js';

/** TRUE is "True", and as a number has every bit set. */
function fromBoolean(checker: Checker, term: Term, type: DataType): Term {
  const literals = isText(type) ? ['True', 'False'] : [isUnsigned(type) ? rangeOf(type).max : -1, 0];
  const [ifTrue, ifFalse] = literals.map((value) =>
    checker.literal(isText(type) ? STRING : isUnsigned(type) ? type : INT32, value, term.at),
  );
  return conditional(checker, term.at, term, ifTrue, ifFalse);
}

function onToday(checker: Checker, term: Term): Term {
  const now = checker.now(true);
  const today = dayNumber(now.getUTCFullYear(), now.getUTCMonth() + 1, now.getUTCDate());
  return checker.strict<TimeColumn, [TimeColumn]>(TIMESTAMP, term.at, [term], ({ out, rows }, { ticks }) => {
    for (const row of rows) out.setMoment(row, today, ticks[row]);
  });
}

/** The operand in a type from which `convertColumn` can finish the cast. */
function prepared(checker: Checker, operand: Term, type: DataType): Term {
  const from = operand.type;
  let term = operand;
  if (from.kind === 'boolean' && type.kind !== 'boolean') term = fromBoolean(checker, operand, type);
  if (from.kind === 'time' && familyOf(type) === 'temporal' && type.kind !== 'time') return onToday(checker, term);
  // Text with more decimals than the type is cut or rounded like any number. In SSIS a string "1.5" is no integer.
  if (isText(from) && isExact(type) && (from.kind === 'undeclared' || familyOf(type) === 'decimal'))
    return checker.convert(term, NUMERIC);
  return unusualStep(checker, term, type) ?? term;
}

/** SSIS's cast operator. It differs from `dataConversion` in dropping, as asked, what the type has no place for. */
export function cast(checker: Checker, at: Span, operand: Term, type: DataType): Term {
  if (!isLegalCast(operand.type, type)) {
    const [from, to] = [operand.type, type].map((known) => known.ssis ?? typeName(known));
    const via = ssisName(operand.type) === 'TEXT' ? '(DT_STR,50,1252)x' : '(DT_WSTR,50)x';
    throw checker.error(at, `SSIS has no cast from ${from} to ${to}. Go by way of a string: ${via}.`);
  }
  const term = prepared(checker, operand, type);
  const how = {
    format: checker.formatOf(term, type),
    rounding: type.kind === 'decimal' ? 'truncate' : 'half-even',
  } as const;
  const dropsTime = type.kind === 'date' || ssisName(type) === 'DBTIME';
  const column = operand.columns?.length === 1 ? operand.columns[0] : undefined;
  return checker.term(convertedType(type, term.type), at, [term], ([ready], frame, rows) =>
    convertColumn(
      ready.evaluate(frame, rows),
      rows,
      type,
      (row, fault) => frame.report(row, { column, ...fault, truncation: fault.truncation && !isExact(type) }),
      { ...how, dropsTime, cast: true },
    ),
  );
}
