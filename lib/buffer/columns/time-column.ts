import { dateOf, dayIn, monthIn, TICKS_PER_DAY, TICKS_PER_MINUTE, TICKS_PER_SECOND, yearIn } from '../calendar.js';
import type { Value } from '../schema.js';
import { FixedColumn } from './fixed-column.js';

/** The length of `9999-12-31 23:59:59.9999999 +14:00`. */
export const LONGEST_TIME_TEXT = 34;

const [ZERO, DASH, COLON, SPACE, POINT, PLUS] = Buffer.from('0-: .+');
const oneValue = Buffer.alloc(LONGEST_TIME_TEXT);

function writePair(out: Uint8Array, at: number, value: number): void {
  const tens = (value * 103) >> 10;
  out[at] = ZERO + tens;
  out[at + 1] = ZERO + value - tens * 10;
}

/** Dates, times and timestamps, as a day number and the ticks since midnight. */
export class TimeColumn extends FixedColumn {
  readonly days = this.lanes[0];
  readonly ticks = this.lanes[1];
  /** For `timestamptz`, minutes east of UTC. Its days and ticks are in UTC, so that they compare as they are. */
  readonly offsets: Float64Array | undefined = this.lanes[2];
  private readonly hasDate = this.type.kind !== 'time';
  private readonly hasTime = this.type.kind !== 'date';

  /** Sets a row from ticks that may run over either end of the day. */
  setMoment(row: number, days: number, ticks: number): void {
    const carry = ticks >= 0 && ticks < TICKS_PER_DAY ? 0 : Math.floor(ticks / TICKS_PER_DAY);
    this.days[row] = days + carry;
    this.ticks[row] = ticks - carry * TICKS_PER_DAY;
  }

  /** Writes the canonical text and returns where it ends. */
  writeText(row: number, out: Uint8Array, start: number): number {
    const offset = this.offsets ? this.offsets[row] | 0 : 0;
    let days = this.days[row];
    let ticks = this.ticks[row];
    if (offset !== 0) {
      ticks += offset * TICKS_PER_MINUTE;
      const carry = Math.floor(ticks / TICKS_PER_DAY);
      days += carry;
      ticks -= carry * TICKS_PER_DAY;
    }
    let at = start;
    if (this.hasDate) {
      at = writeDate(dateOf(days | 0), out, at);
      if (!this.hasTime) return at;
      out[at++] = SPACE;
    }
    at = writeTime(ticks, out, at);
    return this.offsets ? writeOffset(offset, out, at) : at;
  }

  protected valueAt(row: number): Value {
    return this.textAt(row);
  }

  protected textAt(row: number): string {
    return oneValue.toString('latin1', 0, this.writeText(row, oneValue, 0));
  }
}

function writeDate(date: number, out: Uint8Array, at: number): number {
  const century = (yearIn(date) / 100) | 0;
  writePair(out, at, century);
  writePair(out, at + 2, yearIn(date) - century * 100);
  out[at + 4] = DASH;
  writePair(out, at + 5, monthIn(date));
  out[at + 7] = DASH;
  writePair(out, at + 8, dayIn(date));
  return at + 10;
}

function writeClock(minutes: number, out: Uint8Array, at: number): void {
  const hours = (minutes / 60) | 0;
  writePair(out, at, hours);
  out[at + 2] = COLON;
  writePair(out, at + 3, minutes - hours * 60);
}

function writeTime(ticks: number, out: Uint8Array, at: number): number {
  const seconds = (ticks / TICKS_PER_SECOND) | 0;
  const minutes = (seconds / 60) | 0;
  writeClock(minutes, out, at);
  out[at + 5] = COLON;
  writePair(out, at + 6, seconds - minutes * 60);
  let fraction = (ticks - seconds * TICKS_PER_SECOND) | 0;
  let end = at + 8;
  if (fraction > 0) out[end++] = POINT;
  for (let place = TICKS_PER_SECOND / 10; fraction > 0; place = (place / 10) | 0) {
    const digit = (fraction / place) | 0;
    out[end++] = ZERO + digit;
    fraction -= digit * place;
  }
  return end;
}

function writeOffset(minutes: number, out: Uint8Array, at: number): number {
  out[at] = SPACE;
  out[at + 1] = minutes < 0 ? DASH : PLUS;
  writeClock(Math.abs(minutes), out, at + 2);
  return at + 7;
}
