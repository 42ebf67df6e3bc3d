export { ByteWindow } from './byte-window.js';
export { type CsvWriteOptions, csvDestination, csvFormatter } from './destination.js';
export { csvPieces } from './encode.js';
export {
  FILE_OPTIONS,
  type FileReadOptions,
  fileSettings,
  TEXT_OPTIONS,
  type TextReadOptions,
  tooLong,
} from './file-options.js';
export {
  type FixedWidthReadOptions,
  type FixedWidthWriteOptions,
  fixedWidthDestination,
  fixedWidthFormatter,
  fixedWidthParser,
  fixedWidthSource,
} from './fixed-width.js';
export { TITLE, uniqueNames } from './head.js';
export { blankLines, columnsOfLines, gatherLines, linesOf } from './lines.js';
export { firstInvalidLine, invalidText } from './malformed.js';
export type { CsvReadOptions } from './read-options.js';
export { RecordWriter } from './record-writer.js';
export { objectsOfRecords, type Records, sendRecords } from './records.js';
export { csvParser, csvSource } from './source.js';
export { type Batch, type BatchHead, KINDS, sendColumns, sendSurveyed } from './surveyed.js';
export { formatter, type Writer, writer } from './writer.js';
