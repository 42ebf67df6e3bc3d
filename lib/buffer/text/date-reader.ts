import { dayNumber, isDate, TICKS_PER_SECOND } from '../calendar.js';
import type { TextFormat } from '../types.js';
import { calendarNames, commonPatterns, type DateToken, datePattern } from './date-pattern.js';

const [ZERO, SPACE, COLON, POINT, COMMA, PLUS, MINUS, SLASH] = Buffer.from('0 :.,+-/');
const [A, M, P, T, Z] = Buffer.from('amptz');
const LOWER_CASE = 32;
/** A two-digit year below this is in the 2000s, as in SQL Server. */
const CENTURY_TURN = 50;
const MAX_OFFSET_MINUTES = 14 * 60;

/** Reads one date or time after another from bytes, and holds the last one's parts. */
export class DateReader {
  /** The day number, or -1 if the text had no date. */
  days = -1;
  ticks = 0;
  /** Minutes east of UTC, or NaN if the text had no offset. */
  offset = Number.NaN;
  /** The seconds had digits past the seventh that were not zeros. */
  beyondTicks = false;

  private readonly patterns: DateToken[][];
  private months: Map<string, number> | undefined;
  /** By the bytes of a short word, as one number, the month that it was found to be. */
  private readonly shortMonths = new Map<number, number>();
  private bytes: Buffer = Buffer.alloc(0);
  private at = 0;
  private end = 0;
  private year = 0;
  private month = 0;
  private day = 0;
  private hour = 0;
  private minute = 0;
  private second = 0;
  private fraction = 0;

  constructor(private readonly format: TextFormat) {
    const own = format.dateFormat === undefined ? [] : [datePattern(format.dateFormat)];
    // A format replaces the locale's order of day and month, so that one column is never read in two ways.
    this.patterns = [...own, ...commonPatterns(own.length > 0 ? undefined : format.locale), []];
  }

  /** Whether the span holds a real date, a time of day, or both. */
  read(bytes: Buffer, start: number, end: number): boolean {
    this.bytes = bytes;
    this.end = end;
    while (this.end > start && bytes[this.end - 1] === SPACE) this.end--;
    for (const pattern of this.patterns) {
      this.at = start;
      this.skipSpaces();
      if (this.at < this.end && this.match(pattern)) return this.assemble();
    }
    return false;
  }

  private match(pattern: DateToken[]): boolean {
    this.year = this.month = this.day = this.hour = -1;
    this.minute = this.second = this.fraction = 0;
    this.offset = Number.NaN;
    this.beyondTicks = false;
    for (let index = 0; index < pattern.length; index++) {
      const next = pattern[index + 1]?.kind;
      if (!this.matchToken(pattern[index], next !== undefined && next !== 'literal' && next !== 'separator'))
        return false;
    }
    if (this.hour < 0 && this.at < this.end) {
      // A time of day may follow any date.
      if (pattern.length > 0 && !this.takeLetter(T)) {
        this.take(POINT);
        this.take(COMMA);
        if (!this.skipSpaces()) return false;
      }
      if (!this.clock()) return false;
    }
    return this.at === this.end;
  }

  /** `crowded` says that another part follows at once, so that the width must be kept to. */
  private matchToken({ kind, width, text }: DateToken, crowded: boolean): boolean {
    switch (kind) {
      case 'literal':
        for (const byte of text as Buffer) if (!this.take(byte)) return false;
        return true;
      case 'separator': {
        const start = this.at;
        while (this.take(SLASH) || this.take(MINUS) || this.take(POINT) || this.take(SPACE) || this.take(COMMA));
        return this.at > start;
      }
      case 'year':
        return this.readYear(width);
      case 'monthName':
        this.month = this.monthName();
        return this.month > 0;
      case 'weekdayName':
        return this.skipWord() < this.at;
      case 'fraction':
        return this.readFraction();
      case 'meridiem':
        return this.meridiem();
      case 'offset':
        return this.zone();
    }
    const digitBefore = this.at > 0 && (this.bytes[this.at - 1] - ZERO) >>> 0 < 10 && width === 2;
    const value = this.number(crowded || digitBefore ? width : 1, 2);
    if (kind === 'month') this.month = value;
    else if (kind === 'day') this.day = value;
    else if (kind === 'minute') this.minute = value;
    else if (kind === 'second') this.second = value;
    else this.hour = value;
    return value >= 0;
  }

  private readYear(width: number): boolean {
    const start = this.at;
    this.year = this.number(width || 2, width || 4);
    const digits = this.at - start;
    if (digits === 2) this.year += this.year < CENTURY_TURN ? 2000 : 1900;
    return this.year >= 0 && digits !== 3 && digits >= (width || 2);
  }

  private clock(): boolean {
    this.hour = this.number(1, 2);
    if (this.hour < 0 || !this.take(COLON)) return false;
    this.minute = this.number(2, 2);
    if (this.take(COLON)) {
      this.second = this.number(2, 2);
      if ((this.take(POINT) || this.take(COMMA)) && !this.readFraction()) return false;
    }
    this.skipSpaces();
    const letter = this.bytes[this.at] | LOWER_CASE;
    if (this.at < this.end && (letter === A || letter === P) && !this.meridiem()) return false;
    this.skipSpaces();
    return this.minute >= 0 && this.second >= 0 && (this.at === this.end || this.zone());
  }

  private readFraction(): boolean {
    const start = this.at;
    for (let place = TICKS_PER_SECOND / 10, digit = this.number(1, 1); digit >= 0; digit = this.number(1, 1)) {
      this.fraction += digit * place;
      if (place === 0 && digit > 0) this.beyondTicks = true;
      place = (place / 10) | 0;
    }
    return this.at > start;
  }

  private meridiem(): boolean {
    const afternoon = this.takeLetter(P);
    if (!(afternoon || this.takeLetter(A)) || !this.takeLetter(M) || this.hour < 1 || this.hour > 12) return false;
    this.hour = (this.hour % 12) + (afternoon ? 12 : 0);
    return true;
  }

  private zone(): boolean {
    this.offset = 0;
    if (this.takeLetter(Z)) return true;
    const west = this.take(MINUS);
    if (!west && !this.take(PLUS)) return this.word() === 'utc';
    const hours = this.number(2, 2);
    const minutes = this.take(COLON) || this.at < this.end ? this.number(2, 2) : 0;
    const total = hours * 60 + minutes;
    this.offset = west ? 0 - total : total;
    return hours >= 0 && minutes >= 0 && minutes < 60 && total <= MAX_OFFSET_MINUTES;
  }

  private assemble(): boolean {
    const dated = this.year >= 0 || this.month >= 0 || this.day >= 0;
    // A format such as yyyy-MM means the first of the month.
    const day = this.day < 0 ? 1 : this.day;
    if (dated && !isDate(this.year, this.month, day)) return false;
    this.days = dated ? dayNumber(this.year, this.month, day) : -1;
    this.ticks = ((Math.max(this.hour, 0) * 60 + this.minute) * 60 + this.second) * TICKS_PER_SECOND + this.fraction;
    return this.hour < 24 && this.minute < 60 && this.second < 60;
  }

  /** A number of `least` to `most` digits, or -1. */
  private number(least: number, most: number): number {
    const { bytes, at: start } = this;
    const limit = Math.min(this.end, start + most);
    let value = 0;
    let at = start;
    for (; at < limit && (bytes[at] - ZERO) >>> 0 < 10; at++) value = value * 10 + bytes[at] - ZERO;
    this.at = at;
    return at - start >= least ? value : -1;
  }

  /** Returns where the word began. */
  private skipWord(): number {
    const { bytes, at: start, end } = this;
    let at = start;
    while (at < end && (bytes[at] > 127 || ((bytes[at] | LOWER_CASE) - A) >>> 0 < 26)) at++;
    this.at = at;
    return start;
  }

  private word(start = this.skipWord()): string {
    return start === this.at ? '' : this.bytes.toString('utf8', start, this.at).toLowerCase();
  }

  private monthName(): number {
    const start = this.skipWord();
    if (this.at - start !== 3) return this.monthNamed(this.word(start));
    const key = this.bytes.readUIntLE(start, 3);
    const month = this.shortMonths.get(key) ?? this.monthNamed(this.word(start));
    if (month > 0) this.shortMonths.set(key, month);
    return month;
  }

  private monthNamed(word: string): number {
    if (word === '') return -1;
    if (!this.months) {
      this.months = new Map([['sept', 9]]);
      for (const locale of [undefined, this.format.locale]) {
        const names = [...calendarNames('month', 'long', locale), ...calendarNames('month', 'short', locale)];
        for (const [index, name] of names.entries())
          this.months.set(name.toLowerCase().replace('.', ''), (index % 12) + 1);
      }
    }
    return this.months.get(word) ?? -1;
  }

  private take(byte: number): boolean {
    if (this.at === this.end || this.bytes[this.at] !== byte) return false;
    this.at++;
    return true;
  }

  private takeLetter(lowerCase: number): boolean {
    return this.take(lowerCase) || this.take(lowerCase - LOWER_CASE);
  }

  private skipSpaces(): boolean {
    const start = this.at;
    while (this.take(SPACE));
    return this.at > start;
  }
}

const readers = new Map<string, DateReader>();

export function dateReader(format: TextFormat): DateReader {
  const key = `${format.locale} ${format.dateFormat}`;
  let reader = readers.get(key);
  if (!reader) {
    reader = new DateReader(format);
    readers.set(key, reader);
  }
  return reader;
}

/** Whether the given format, or some other, might read the text as a date. Digits alone are one only by the given format. */
export function looksLikeDate(text: string, format: TextFormat = {}): boolean {
  if (/^\d{1,2}([/.-])(?:\d{1,2}|\p{L}{3,})\1\d{2}(?:\d\d)?(?:$|\s)/u.test(text)) return true;
  if (!/\D/.test(text) && !/^(?:%?[a-z])+$/i.test(format.dateFormat ?? '')) return false;
  const bytes = Buffer.from(text);
  const reader = dateReader(format);
  return reader.read(bytes, 0, bytes.length) && reader.days >= 0;
}
