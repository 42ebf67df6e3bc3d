// SSIS quotes a column always or never, whatever it holds, so what it writes is not quite CSV.

import { createReadStream, existsSync } from 'node:fs';
import {
  allRows,
  type Column,
  computeColumn,
  type DestinationComponent,
  defineStep,
  destination,
  formatColumn,
  fromUtf8,
  joinText,
  type Piece,
  type RowBuffer,
  repeatedText,
  TextColumn,
  writeBytes,
} from 'millrace/kernel';
import { csvPieces } from '../../csv/index.js';

interface Layout {
  path: string;
  columns: { name: string; qualified: boolean }[];
  delimiter: string;
  lineEnd: string;
  quote: string | null;
  encoding: string;
  hasHeader: boolean;
  appends: boolean;
  /** Text to write before all else. */
  header: string;
  /** A quote inside quotes is doubled. */
  escapes: boolean;
}

/** The text of a column, which is empty where it is NULL. */
function textOf(buffer: RowBuffer, column: Column, doubled?: string): TextColumn {
  const anew = (value: (row: number) => string | undefined) =>
    computeColumn(
      buffer,
      'string',
      (row) => value(row) ?? '',
      () => {},
    ) as TextColumn;
  if (column.type.kind === 'boolean')
    return anew((row) => (column.isNull(row) ? '' : column.get(row) ? 'True' : 'False'));
  if (column.type.kind === 'guid') return anew((row) => column.text(row)?.toUpperCase().replace(/.+/, '{$&}'));
  if (doubled && column instanceof TextColumn)
    return anew((row) => column.text(row)?.replaceAll(doubled, doubled + doubled));
  const { type, starts, ends, nulls } = formatColumn(column, buffer.rows);
  if (!nulls) return new TextColumn(type, starts, ends);
  const cut = allRows(buffer.size);
  for (let row = 0; row < cut.length; row++) cut[row] = nulls[row] ? starts[row] : ends[row];
  return new TextColumn(type, starts, cut);
}

const encode = defineStep<Layout>(
  import.meta.url,
  'flatFile',
  ({ columns, delimiter, lineEnd, quote, escapes }, { schema }) => ({
    run(buffer, context) {
      const constant = (text: string): Piece => ({ text: repeatedText(text, buffer.size) });
      const marks = columns.map(({ qualified }) => (qualified && quote) || '');
      const isOneByte = Buffer.byteLength(delimiter) === 1;
      const isBare = (index: number) =>
        isOneByte && !marks[index] && !/boolean|guid/.test(schema.fields[index].type.kind);
      const pieces: Piece[] = [];
      for (let first = 0, end = 1; first < columns.length; first = end++) {
        // Neighbours that are as they were read go as one span.
        while (isBare(first) && end < columns.length && isBare(end)) end++;
        const own = isBare(first)
          ? csvPieces(buffer.columns.slice(first, end), buffer.rows, delimiter.charCodeAt(0), (column) =>
              textOf(buffer, column),
            )
          : [constant(marks[first]), { text: textOf(buffer, buffer.column(first), escapes ? marks[first] : '') }];
        pieces.push(...own, constant(marks[first] + (end === columns.length ? lineEnd : delimiter)));
      }
      context.deliver({ bytes: joinText(pieces, buffer.rows), meta: undefined });
    },
  }),
);

export function delimitedDestination(name: string, layout: Layout): DestinationComponent {
  const { path, columns, delimiter, lineEnd, quote, encoding, hasHeader, appends, header } = layout;
  const names = columns.map((column) => (column.qualified && quote ? quote + column.name + quote : column.name));
  return destination({ kind: 'flatFile', options: { name } }, (flow) => {
    const deliveries = flow.deliveries(encode, layout);
    async function* text() {
      yield Buffer.from(header + (hasHeader ? names.join(delimiter) + lineEnd : ''));
      for await (const { bytes } of deliveries) yield bytes;
    }
    // What was there is copied, so that a run which fails leaves it as it was.
    async function* whole() {
      const continues = appends && existsSync(path);
      if (continues) yield* createReadStream(path);
      yield* fromUtf8(text(), encoding, continues ? false : undefined);
    }
    return writeBytes(path, flow, whole());
  });
}
