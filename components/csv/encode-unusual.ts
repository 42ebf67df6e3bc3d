// Writes other dialects than plain CSV. Its loops serve for most values, and the rest are written as strings.

import {
  defineStep,
  formatColumn,
  joinText,
  MillraceError,
  type Piece,
  quoted,
  repeatedText,
  type Selection,
  scratch,
  type TextColumn,
  TextWriter,
} from 'millrace/kernel';
import { isPunctuation, quoteByte } from './dialect.js';
import { enquoted } from './encode.js';
import { isUsualLineEnd } from './unusual.js';

interface Dialect {
  delimiter: string;
  lineEnd: string;
  quote: string | null;
  escape?: string;
  quoteAll: boolean;
  nullText: string;
}

const NO_QUOTE = {
  problem: 'it holds the delimiter or a line end, and there is no quote to put around it',
  remedy: 'Set a quote, or replace those characters.',
};

const anyOf = (characters: string) =>
  `[${[...characters].map((each) => `\\u{${each.codePointAt(0)?.toString(16)}}`).join('')}]`;

/** Gives a value's field, or nothing if it cannot be written. */
function fieldWriter({ delimiter, lineEnd, quote, escape: escaping = '', quoteAll, nullText }: Dialect) {
  // The beginning of a long mark could join with the real one after it.
  const special = new RegExp(anyOf(`${[delimiter, lineEnd, quote ?? '\n'].map(([first]) => first).join('')}\r\n`), 'u');
  return (text: string | null): string | undefined => {
    if (text === null) return nullText;
    if (quote === null)
      return /[\r\n]/.test(text) || [delimiter, lineEnd].some((mark) => (text + mark).indexOf(mark) < text.length)
        ? undefined
        : text;
    if (!quoteAll && text !== '' && text !== nullText && !special.test(text)) return text;
    const inner = escaping === quote ? text : text.replaceAll(escaping, () => escaping + escaping);
    return quote + inner.replaceAll(quote, () => escaping + quote) + quote;
  };
}

export function unusualRecord(names: readonly string[], dialect: Dialect): string {
  const fields = names.map(fieldWriter(dialect));
  if (!fields.includes(undefined)) return fields.join(dialect.delimiter) + dialect.lineEnd;
  throw new MillraceError(
    `The name ${quoted(names[fields.indexOf(undefined)])} cannot be written: ${NO_QUOTE.problem}. Rename it.`,
  );
}

const firstByte = (mark: string) => Buffer.from(mark)[0];

export const encodeUnusual = defineStep<Dialect>(import.meta.url, 'encodeUnusual', (dialect, { schema }) => {
  const { delimiter, lineEnd, quote, escape: escaping, quoteAll, nullText } = dialect;
  const fieldOf = fieldWriter(dialect);
  const [separator, quoteMark] = [firstByte(delimiter), quote === null ? quoteByte(null) : firstByte(quote)];
  const isPlainQuote = quote !== null && isPunctuation(quote);
  const isDoubled = isPlainQuote && escaping === quote;
  // The loop is right about every value that has none of these.
  const doubtful = [!isDoubled && delimiter, !isDoubled && escaping, !isUsualLineEnd(lineEnd) && lineEnd]
    .filter((mark) => typeof mark === 'string')
    .map(firstByte);
  const marker = Buffer.from(nullText);

  function fieldsOf(values: TextColumn, rows: Selection, refuse: (row: number) => void): TextColumn {
    const { starts, ends, nulls } = values;
    const fields = enquoted(values, rows, separator, quoteMark, quoteAll);
    const writer = new TextWriter(fields);
    const rewrite = (row: number) => {
      const field = fieldOf(values.text(row));
      if (field === undefined) refuse(row);
      else writer.write(row, field);
    };
    if (quoteAll && !isPlainQuote) rows.forEach(rewrite);
    for (const byte of doubtful) {
      const probed = enquoted(values, rows, byte, quoteMark).starts;
      for (let k = 0; k < rows.length; k++) if (probed[rows[k]] !== starts[rows[k]]) rewrite(rows[k]);
    }
    if (marker.length === 0) return fields;
    const [at, { bytes }] = [scratch.load(marker), scratch];
    for (let k = 0; k < rows.length; k++) {
      const row = rows[k];
      if (nulls?.[row]) {
        fields.starts[row] = at;
        fields.ends[row] = at + marker.length;
      } else if (ends[row] - starts[row] === marker.length && bytes[starts[row]] === marker[0]) rewrite(row);
    }
    return fields;
  }

  return {
    run(buffer, context) {
      const pieces = schema.names.flatMap((column, index): Piece[] => {
        const values = formatColumn(buffer.column(index), buffer.rows);
        const refuse = (row: number) => context.report(row, { ...NO_QUOTE, column, value: values.text(row) });
        const text = fieldsOf(values, buffer.rows, refuse);
        const after = index === schema.fields.length - 1 ? lineEnd : delimiter;
        return isPunctuation(after)
          ? [{ text, after: firstByte(after) }]
          : [{ text }, { text: repeatedText(after, buffer.size) }];
      });
      const bytes = pieces.length > 0 ? joinText(pieces, context.withoutBadRows(buffer).rows) : new Uint8Array(0);
      context.deliver({ bytes, meta: undefined });
    },
  };
});
