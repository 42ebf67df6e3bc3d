// Casts that SSIS has for the sake of Windows: OLE dates, file times, and values as bytes. They go by
// way of JavaScript values, one row at a time.

import { isUtf8 } from 'node:buffer';
import { dayNumber, LAST_DAY, TICKS_PER_DAY } from '../../buffer/calendar.js';
import type { Column, ExactColumn, NumberColumn, TextColumn, TimeColumn } from '../../buffer/columns/index.js';
import { OUTSIDE_CALENDAR } from '../../buffer/text/parse-times.js';
import {
  bitsOf,
  type DataType,
  dataType,
  FLOAT64,
  familyOf,
  INT64,
  isText,
  isUnsigned,
  STRING,
  TIMESTAMP,
} from '../../buffer/types.js';
import { columnFrom } from '../../buffer/values.js';
import { type Fault, messageOf } from '../../errors.js';
import type { Checker } from '../checker.js';
import type { Term } from '../term.js';
import { isBlob, ssisName } from './legal.js';

const OLE_EPOCH = dayNumber(1899, 12, 30);
const FILETIME_EPOCH = dayNumber(1601, 1, 1);
const MILLISECONDS_PER_DAY = 86_400_000;
const BINARY = dataType('binary');

/** A term whose values a function makes from those of another. */
function mapped<C extends Column>(
  checker: Checker,
  term: Term,
  type: DataType,
  compute: (column: C, row: number) => unknown,
): Term {
  return checker.term(type, term.at, [term], ([operand], frame, rows) => {
    const column = operand.evaluate(frame, rows) as C;
    const values = Array.from(rows, (row) => {
      try {
        return column.isNull(row) ? null : compute(column, row);
      } catch (thrown) {
        const fault: Fault = {
          value: column.text(row),
          problem: messageOf(thrown),
          remedy: 'Correct the value or the cast.',
        };
        return frame.report(row, fault) ?? null;
      }
    });
    return columnFrom(type, frame.size, rows, values, frame.report);
  });
}

/** A timestamp term from the day number and ticks that a function gives. */
function moments<C extends Column>(
  checker: Checker,
  term: Term,
  compute: (column: C, row: number) => [number, number],
): Term {
  return checker.strict<TimeColumn, [C]>(TIMESTAMP, term.at, [term], ({ out, rows, fail }, column) => {
    for (const row of rows) {
      out.setMoment(row, ...compute(column, row));
      if (!(out.days[row] >= 0 && out.days[row] <= LAST_DAY)) fail(row, OUTSIDE_CALENDAR);
    }
  });
}

/** The first three groups of a GUID are stored with their bytes reversed. */
function swapGroups(bytes: Buffer): Buffer {
  if (bytes.length !== 16) throw new RangeError('a GUID is 16 bytes');
  const swapped = Buffer.from(bytes);
  swapped.subarray(0, 4).swap32();
  swapped.subarray(4, 8).swap16();
  return swapped;
}

function fromBytes(checker: Checker, term: Term, type: DataType): Term {
  if (type.kind === 'guid') {
    return mapped<TextColumn>(checker, term, type, (bytes, row) =>
      swapGroups(bytes.span(row))
        .toString('hex')
        .replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-'),
    );
  }
  return mapped<TextColumn>(checker, term, isText(type) ? STRING : type, (column, row) => {
    const bytes = column.span(row);
    if (!isText(type)) {
      if (bytes.length * 8 > bitsOf(type)) throw new RangeError(`more bytes than ${type.kind} has`);
      const value = bytes.reduceRight((sum, byte) => (sum << 8n) | BigInt(byte), 0n);
      return isUnsigned(type) ? value : BigInt.asIntN(bitsOf(type), value);
    }
    if (!isBlob(type)) return bytes.toString('hex').toUpperCase();
    const narrow = ssisName(type) === 'TEXT';
    if (narrow ? !isUtf8(bytes) : bytes.length % 2 === 1)
      throw new RangeError(`not text in ${narrow ? 'UTF-8' : 'UTF-16'}`);
    return bytes.toString(narrow ? 'utf8' : 'utf16le');
  });
}

function toBytes(checker: Checker, term: Term): Term {
  const { type } = term;
  return mapped(checker, term, BINARY, (column, row) => {
    const text = column.text(row) as string;
    if (type.kind === 'guid') return swapGroups(Buffer.from(text.replaceAll('-', ''), 'hex'));
    if (isText(type)) return Buffer.from(text, ['STR', 'TEXT'].includes(ssisName(type)) ? 'utf8' : 'utf16le');
    const bytes = Buffer.alloc(8);
    bytes.writeBigUInt64LE(BigInt.asUintN(64, BigInt(text)));
    return bytes.subarray(0, bitsOf(type) / 8);
  });
}

/** For a cast that is one of these, the term in a type from which an ordinary conversion finishes it. */
export function unusualStep(checker: Checker, term: Term, type: DataType): Term | undefined {
  const [from, to] = [familyOf(term.type), familyOf(type)];
  if (from === 'binary' && to !== 'binary') return fromBytes(checker, term, type);
  if (to === 'binary' && from !== 'binary' && (!isText(term.type) || isBlob(type))) return toBytes(checker, term);
  if (from === 'guid' && to === 'string')
    return mapped(checker, term, STRING, (guid, row) => `{${guid.text(row)?.toUpperCase()}}`);
  if (isText(term.type) || isText(type) || (from === 'temporal') === (to === 'temporal')) return undefined;

  if (ssisName(type) === 'FILETIME') {
    const day = BigInt(TICKS_PER_DAY);
    return moments<ExactColumn>(checker, term, (ticks, row) => [
      FILETIME_EPOCH + Number(ticks.units(row) / day),
      Number(ticks.units(row) % day),
    ]);
  }
  if (ssisName(term.type) === 'FILETIME') {
    return mapped<TimeColumn>(
      checker,
      term,
      INT64,
      ({ days, ticks }, row) => BigInt(days[row] - FILETIME_EPOCH) * BigInt(TICKS_PER_DAY) + BigInt(ticks[row]),
    );
  }
  // An OLE date is days from 30 December 1899. Its fraction is the time of day, even when it is negative.
  if (to === 'temporal') {
    return moments<NumberColumn>(checker, checker.convert(term, FLOAT64), ({ values }, row) => [
      OLE_EPOCH + Math.trunc(values[row]),
      Math.round(Math.abs(values[row] % 1) * MILLISECONDS_PER_DAY) * (TICKS_PER_DAY / MILLISECONDS_PER_DAY),
    ]);
  }
  return mapped<TimeColumn>(
    checker,
    term,
    FLOAT64,
    ({ days, ticks }, row) => days[row] - OLE_EPOCH + ((days[row] < OLE_EPOCH ? -1 : 1) * ticks[row]) / TICKS_PER_DAY,
  );
}
