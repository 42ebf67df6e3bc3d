// Makes a workbook of one sheet from the XML of its rows.

import { Readable } from 'node:stream';
import { MillraceError } from 'millrace/kernel';
import { ZipFile } from 'yazl';
import { escaped, ROW_END, ROW_NUMBER } from './encode.js';
import { MOST_ROWS } from './limits.js';

const XML = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n';
const SCHEMAS = 'http://schemas.openxmlformats.org';
const MAIN = `xmlns="${SCHEMAS}/spreadsheetml/2006/main"`;
export const RELATIONS = `${SCHEMAS}/officeDocument/2006/relationships`;
export const SHEET = 'xl/worksheets/sheet1.xml';
/** So that the same rows give the same bytes, and fast, as XML is bulky. */
const ENTRY = { mtime: new Date(2000, 0, 1), forceDosTimestamp: true, compressionLevel: 2 };
/** Strings of no more than this are collected young. */
const PIECE_BYTES = 96 << 10;
/** Enough for a timestamp, which a narrower column would show as ###. */
const COLUMN_WIDTH = 19;

const relations = (...targets: [kind: string, part: string][]) =>
  `<Relationships xmlns="${SCHEMAS}/package/2006/relationships">${targets
    .map(([kind, part], index) => `<Relationship Id="rId${index + 1}" Type="${RELATIONS}/${kind}" Target="${part}"/>`)
    .join('')}</Relationships>`;
export const typed = (part: string, kind: string) =>
  `<Override PartName="/${part}" ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.${kind}+xml"/>`;
export const style = (format: number, font = 0) =>
  `<xf numFmtId="${format}" fontId="${font}" fillId="0" borderId="0" xfId="0" applyNumberFormat="1" applyFont="1"/>`;
const font = (more: string) => `<font>${more}<sz val="11"/><name val="Calibri"/></font>`;

export const OWN_STYLES = [0, 164, 165, 166].map((format) => style(format)).join('') + style(0, 1);
const SHEET_START = `${XML}<worksheet ${MAIN}><sheetFormatPr defaultColWidth="${COLUMN_WIDTH}" defaultRowHeight="15"/><sheetData>`;
const SHEET_END = '</sheetData></worksheet>';
export const EMPTY_SHEET = SHEET_START + SHEET_END;

const elementsFor = (sheet: string) => ({
  '[Content_Types].xml': `<Types xmlns="${SCHEMAS}/package/2006/content-types">
<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>
<Default Extension="xml" ContentType="application/xml"/>
${typed('xl/workbook.xml', 'sheet.main')}${typed('xl/styles.xml', 'styles')}${typed(SHEET, 'worksheet')}</Types>`,
  '_rels/.rels': relations(['officeDocument', 'xl/workbook.xml']),
  'xl/workbook.xml': `<workbook ${MAIN} xmlns:r="${RELATIONS}">
<sheets><sheet name="${escaped(sheet)}" sheetId="1" r:id="rId1"/></sheets></workbook>`,
  'xl/_rels/workbook.xml.rels': relations(['worksheet', 'worksheets/sheet1.xml'], ['styles', 'styles.xml']),
  'xl/styles.xml': `<styleSheet ${MAIN}><numFmts count="3"><numFmt numFmtId="164" formatCode="yyyy-mm-dd"/>
<numFmt numFmtId="165" formatCode="yyyy-mm-dd hh:mm:ss"/><numFmt numFmtId="166" formatCode="hh:mm:ss"/></numFmts>
<fonts count="2">${font('')}${font('<b/>')}</fonts>
<fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>
<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>
<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>
<cellXfs count="5">${OWN_STYLES}</cellXfs>
<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>`,
});

/** All but the sheet itself. */
export const partsFor = (sheet: string): Record<string, string> =>
  Object.fromEntries(Object.entries(elementsFor(sheet)).map(([part, text]) => [part, XML + text]));

/** Gives rows their numbers, after the `count` that a sheet has. */
export async function* numbered(chunks: AsyncIterable<Uint8Array>, count: number): AsyncGenerator<Buffer> {
  for await (const chunk of chunks) {
    const bytes = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
    for (let at = 0, end = 0; at < bytes.length; at = end) {
      end = bytes.indexOf(ROW_END, at + PIECE_BYTES, 'latin1') + 1 || bytes.length;
      const rows = bytes.toString('latin1', at, end).split(ROW_END).slice(0, -1);
      if (count + rows.length > MOST_ROWS)
        throw new MillraceError(
          'A sheet holds 1,048,576 rows, its header included, and there are more. Split them, or write CSV.',
        );
      yield Buffer.from(rows.map((row) => row.replaceAll(ROW_NUMBER, String(++count))).join(''), 'latin1');
    }
  }
}

export async function* zipped(
  parts: Iterable<[string, Iterable<Buffer> | AsyncIterable<Buffer>]>,
): AsyncGenerator<Uint8Array> {
  const zip = new ZipFile();
  const output = zip.outputStream as Readable;
  const streams = [...parts].map(([part, bytes]) => [part, Readable.from(bytes, { objectMode: false })] as const);
  zip.on('error', (error: Error) => output.destroy(error));
  for (const [part, stream] of streams)
    zip.addReadStream(
      stream.on('error', (error) => output.destroy(error)),
      part,
      ENTRY,
    );
  zip.end();
  try {
    yield* output;
  } finally {
    for (const [, stream] of streams) stream.destroy();
  }
}

export function packWorkbook(rows: AsyncIterable<Uint8Array>, sheet: string): AsyncGenerator<Uint8Array> {
  async function* xml() {
    yield Buffer.from(SHEET_START);
    yield* numbered(rows, 0);
    yield Buffer.from(SHEET_END);
  }
  const others = Object.entries(partsFor(sheet)).map(([part, text]): [string, Buffer[]] => [part, [Buffer.from(text)]]);
  return zipped([...others, [SHEET, xml()]]);
}
