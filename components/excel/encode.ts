// Rows as the XML of a sheet. A worker does not know the numbers of its rows, so it leaves a mark for each.

import {
  type DataType,
  dataType,
  defineStep,
  familyOf,
  formatColumn,
  isExact,
  joinText,
  TextColumn,
  TextWriter,
} from 'millrace/kernel';
import { MOST_COLUMNS } from './limits.js';
import { serialOf } from './serials.js';

/** XML cannot hold either. */
export const [ROW_NUMBER, ROW_END] = ['\x01', '\x02'];
/** The styles of styles.xml, by their place. */
export const STYLES = { plain: 0, date: 1, timestamp: 2, time: 3, header: 4 };

const LONGEST_TEXT = 32_767;
const TOO_LONG = {
  problem: `longer than the ${LONGEST_TEXT} characters that a cell holds`,
  remedy: 'Shorten it, or write CSV.',
  truncation: true,
};
const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;' };

export function escaped(text: string): string {
  return text.replace(
    /[&<>"]|[^\t\n -\ufffd]|_(?=x[\dA-Fa-f]{4})/g,
    (found) => ENTITIES[found] ?? `_x${found.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}_`,
  );
}

const lettersOf = (column: number): string =>
  (column < 26 ? '' : lettersOf(Math.floor(column / 26) - 1)) + String.fromCharCode(65 + (column % 26));

/** An inline string is never taken for a formula. Each of these gives what follows a cell's reference. */
const textCell = (text: string, style = '') =>
  `${style} t="inlineStr"><is><t${/^\s|\s$|\n/.test(text) ? ' xml:space="preserve"' : ''}>${escaped(text)}</t></is></c>`;

/** Excel keeps 15 digits. */
function fitsNumber(text: string): boolean {
  if (!/^-?(?:0|[1-9]\d*)(?:\.\d+)?$/.test(text)) return false;
  return text.length <= 15 || (text.length < 40 && text.replace(/\D/g, '').replace(/^0+|0+$/g, '').length <= 15);
}

function cellWriter(type: DataType, firstStyle: number): (text: string) => string {
  const number = (text: string) => `><v>${text}</v></c>`;
  if (type.kind === 'boolean') return (text) => ` t="b"${number(text === 'true' ? '1' : '0')}`;
  if (familyOf(type) === 'float') return (text) => (Number.isFinite(Number(text)) ? number(text) : textCell(text));
  if (isExact(type) || (type.kind === 'undeclared' && type.literal))
    return (text) => (fitsNumber(text) ? number(text) : textCell(text));
  if (type.kind !== 'date' && type.kind !== 'time' && type.kind !== 'timestamp') return textCell;
  const style = ` s="${firstStyle + STYLES[type.kind]}"`;
  return (text) => {
    const serial = serialOf(text);
    return serial === undefined ? textCell(text) : style + number(String(serial));
  };
}

const cellAt = (column: number) => `<c r="${lettersOf(column)}${ROW_NUMBER}"`;
const rowOf = (cells: string) => `<row r="${ROW_NUMBER}">${cells}</row>${ROW_END}`;

export function headerRow(names: readonly string[], firstStyle = 0): string {
  return rowOf(
    names.map((name, column) => cellAt(column) + textCell(name, ` s="${firstStyle + STYLES.header}"`)).join(''),
  );
}

/** For a workbook that is there already: the place of each column, and that of the first of STYLES. */
type Layout = { places?: number[]; firstStyle?: number };

export const encodeSheet = defineStep<Layout>(import.meta.url, 'encodeSheet', (layout, { schema }) => {
  const { places = [...schema.fields.keys()], firstStyle = 0 } = layout;
  if (schema.fields.length > MOST_COLUMNS)
    throw schema.error(`a sheet holds ${MOST_COLUMNS} columns at most. Select fewer.`);
  const writers = schema.fields.map(({ type }) => cellWriter(type, firstStyle));
  const inOrder = [...schema.fields.entries()].sort(([a], [b]) => places[a] - places[b]);
  return {
    run(buffer, context) {
      const columns = inOrder.map(([index, { name }]) => ({
        name,
        values: formatColumn(buffer.column(index), buffer.rows),
        start: cellAt(places[index]),
        write: writers[index],
      }));
      const xml = new TextWriter(TextColumn.blank(dataType('string'), buffer.size));
      for (const row of buffer.rows) {
        let cells = '';
        for (const { name, values, start, write } of columns) {
          let text = values.text(row);
          if (text === null) continue;
          if (text.length > LONGEST_TEXT) {
            context.report(row, { ...TOO_LONG, column: name, value: text });
            text = text.slice(0, LONGEST_TEXT).replace(/\p{Surrogate}$/u, '');
          }
          cells += start + write(text);
        }
        xml.write(row, rowOf(cells));
      }
      const bytes = joinText([{ text: xml.column }], context.withoutBadRows(buffer).rows);
      context.deliver({ bytes, meta: undefined });
    },
  };
});
