// Fixed-width and ragged-right files. They are read by way of CSV.

import {
  type ByteReader,
  type ByteSources,
  type ByteTarget,
  type DestinationComponent,
  defineStep,
  familyOf,
  formatColumn,
  isExact,
  joinText,
  MillraceError,
  oneOf,
  ownCopy,
  type Piece,
  quoted,
  type RowErrorOptions,
  repeatedText,
  type SourceComponent,
  scratch,
  TextColumn,
  type TransformComponent,
  UsageError,
  wholeNumber,
} from 'millrace/kernel';
import { ByteWindow } from './byte-window.js';
import { COMMA, isLineEnd, QUOTE } from './dialect.js';
import { fileSettings } from './file-options.js';
import { FLAT_OPTIONS, type FlatReadOptions, type ReadSettings } from './read-options.js';
import { kernel } from './scanner.js';
import { flatParser, flatSource } from './source.js';
import { ENCODING_OPTIONS, type EncodingOptions, formatter, type Writer, writer } from './writer.js';

/** What reading and writing share. */
export interface FixedWidthLayout {
  /** The characters of each column, in order. In a ragged-right file the last is null: it runs to the line's end. */
  widths: Readonly<Record<string, number | null>> | readonly (readonly [name: string, width: number | null])[];
  /** Whether the first record holds names. False by default. */
  header?: boolean;
  /** The empty string, if records follow one another with no line end. */
  lineEnd?: '' | '\n' | '\r\n';
}

/** How to read a fixed-width file. */
export interface FixedWidthReadOptions extends FixedWidthLayout, FlatReadOptions {
  /** Whether the spaces around a value are dropped, as they are by default. A value of none but spaces is then NULL. */
  trim?: boolean;
}

/** How to write a fixed-width file. Numbers stand at the right of their columns, and all else at the left. */
export interface FixedWidthWriteOptions extends FixedWidthLayout, EncodingOptions, RowErrorOptions {}

const RAGGED = -1;
const WIDEST = 1 << 20;

function layoutOf(options: FixedWidthLayout) {
  const { widths: given = {}, header = false, lineEnd = '\n' } = options ?? {};
  const pairs = (Array.isArray(given) ? given : Object.entries(given)) as [string, number | null][];
  if (pairs.length === 0) throw new UsageError('A fixed-width file needs widths (--widths): { id: 5, name: 20 }.');
  if (!Array.isArray(given) && pairs.some(([name]) => /^\d+$/.test(name)))
    throw new UsageError(
      "An object puts names that are numbers first. Give widths as pairs: [['id', 5], ['2024', 8]].",
    );
  oneOf('lineEnd', lineEnd, ['', '\n', '\r\n']);
  const widths = pairs.map(([name, width], index) =>
    width === null && index === pairs.length - 1 && lineEnd
      ? RAGGED
      : wholeNumber(`The width of ${name}`, width as number, 1),
  );
  const total = widths.reduce((sum, width) => sum + width, 0);
  if (total > WIDEST) throw new UsageError(`The widths may add up to ${WIDEST} at most.`);
  return { names: pairs.map(([name]) => name), widths, total, header, lineEnd };
}

function readSettings(options: FixedWidthReadOptions): ReadSettings {
  const { names, widths, total, header, lineEnd } = layoutOf(options);
  const shared = fileSettings(options);
  async function* asCsv(reader: ByteReader) {
    using window = new ByteWindow(reader);
    while (!window.ended) {
      await window.fill(false);
      yield scratch.scope(() => {
        const { bytes, ended } = window;
        const [start, table] = [scratch.load(bytes, 16), scratch.addressOf(Int32Array.from(widths))];
        const layout = [table, widths.length, lineEnd ? 0 : total, +(options.trim ?? true)];
        const csv = scratch.produce((out, limit) =>
          kernel.splitWidths(start, start + bytes.length, +ended, ...layout, out, limit),
        );
        window.skip(kernel.widthsEnd.value - start, 0);
        return ownCopy(csv);
      });
      if (window.bytes.length >= shared.maxRecordBytes) {
        const remedy = "If its records have no line ends, set lineEnd to '' (--line-end none).";
        throw new MillraceError(`${reader.name} has a line of over ${shared.maxRecordBytes} bytes. ${remedy}`);
      }
    }
  }
  const ragged = {
    problem: `the record is not the ${total} characters long that the widths add up to`,
    remedy: 'Check the widths and the encoding. If the last column runs to the end of the line, give it no width.',
  };
  const skip = wholeNumber('skip', options.skip ?? 0, 0) + +header;
  const csv = { separator: COMMA, quote: QUOTE, trim: false, header: false, columns: names, skip };
  return { ...shared, ...csv, null: options.null, defaults: options.defaults, asCsv, ragged };
}

const encodeWidths = defineStep<ReturnType<typeof layoutOf>>(import.meta.url, 'encodeWidths', (layout, { schema }) => {
  const { names, widths, lineEnd } = layout;
  const indexes = names.map((name) => schema.indexOf(name));
  const left = schema.names.find((_, index) => !indexes.includes(index));
  if (left !== undefined)
    throw schema.error(`column ${quoted(left)} has no width. Give it one, or drop it with select.`);
  return {
    run(buffer, context) {
      const { rows, size } = buffer;
      const spaces = repeatedText(' '.repeat(Math.max(...widths, 1)), size);
      const pieces = indexes.flatMap((index, place): Piece[] => {
        const { name: column, type } = schema.fields[index];
        const whole = formatColumn(buffer.column(index), rows);
        const [text, padding] = [whole, spaces].map(
          ({ type, starts }) => new TextColumn(type, starts, scratch.array(Int32Array, size)),
        );
        const width = widths[place] === RAGGED ? Number.POSITIVE_INFINITY : widths[place];
        const { bytes } = scratch;
        for (let k = 0; k < rows.length; k++) {
          const row = rows[k];
          const end = whole.nulls?.[row] ? whole.starts[row] : whole.ends[row];
          let [at, characters] = [whole.starts[row], 0];
          for (; at < end; at++) {
            if (isLineEnd(bytes[at]) && lineEnd) break;
            if ((bytes[at] & 0xc0) !== 0x80 && ++characters > width) break;
          }
          if (at < end) {
            const fault =
              characters > width
                ? {
                    problem: `longer than its width of ${width}`,
                    remedy: 'Shorten it, or widen the column.',
                    truncation: familyOf(type) === 'string' || type.kind === 'undeclared',
                  }
                : { problem: 'it holds a line break, which would end the record', remedy: 'Replace the line break.' };
            context.report(row, { ...fault, column, value: whole.text(row) });
            if (!fault.truncation) [at, characters] = [whole.starts[row], 0];
          }
          text.ends[row] = at;
          padding.ends[row] = padding.starts[row] + (widths[place] === RAGGED ? 0 : Math.max(0, width - characters));
        }
        return (isExact(type) || familyOf(type) === 'float' ? [padding, text] : [text, padding]).map((each) => ({
          text: each,
        }));
      });
      pieces.push({ text: repeatedText(lineEnd, size) });
      context.deliver({ bytes: joinText(pieces, context.withoutBadRows(buffer).rows), meta: undefined });
    },
  };
});

function writerOf(options: FixedWidthWriteOptions): Writer {
  const layout = layoutOf(options);
  const cell = (name: string, width: number) =>
    width === RAGGED ? name : [...name, ...' '.repeat(width)].slice(0, width).join('');
  const header = layout.names.map((name, index) => cell(name, layout.widths[index])).join('') + layout.lineEnd;
  return {
    options,
    optionNames: [...ENCODING_OPTIONS, 'widths', 'header', 'lineEnd'],
    encode: (flow) => flow.deliveries(encodeWidths, layout),
    before: () => (layout.header ? header : ''),
  };
}

const reading = (kind: string, options: RowErrorOptions) => ({
  kind,
  options,
  optionNames: [...FLAT_OPTIONS, 'widths'],
});

/**
 * Reads fixed-width or ragged-right text, from wherever `csvSource` does.
 *
 * @example fixedWidthSource('stock.txt', { widths: { sku: 8, quantity: 5, note: null } })
 */
export function fixedWidthSource(from: ByteSources, options: FixedWidthReadOptions): SourceComponent {
  return flatSource(reading('fixedWidthSource', options), from, readSettings(options));
}

/** Reads fixed-width text from the bytes that are piped into it. */
export function fixedWidthParser(options: FixedWidthReadOptions): TransformComponent {
  return flatParser(reading('fixedWidthParser', options), readSettings(options));
}

/** Writes fixed-width text. A value that is too long for its column is a bad row. */
export function fixedWidthDestination(to: ByteTarget, options: FixedWidthWriteOptions): DestinationComponent {
  return writer('fixedWidthDestination', to, writerOf(options));
}

/** Turns rows into the bytes of fixed-width text. */
export function fixedWidthFormatter(options: FixedWidthWriteOptions): TransformComponent {
  return formatter('fixedWidthFormatter', writerOf(options));
}
