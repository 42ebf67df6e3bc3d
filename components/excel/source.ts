import {
  asynchronous,
  type ByteReader,
  type ByteSources,
  checkByteSources,
  type Flow,
  listSources,
  mayBeSeveral,
  readEach,
  type SourceComponent,
  source,
  type TransformComponent,
  wholeNumber,
} from 'millrace/kernel';
import { FILE_OPTIONS, type FileReadOptions, fileSettings, sendSurveyed } from '../csv/index.js';

/** How to read a sheet. */
export interface ExcelReadOptions extends FileReadOptions {
  /** Its name, or its number from 1. By default the first that is not hidden. */
  sheet?: string | number;
  /** Rows to pass over before the header, such as a title. */
  skip?: number;
  /** Whether the first row names the columns; true by default. */
  header?: boolean;
  /** Text that means NULL, besides the empty cell. */
  null?: string;
}

const optionNames = [...FILE_OPTIONS, 'sheet', 'skip', 'header', 'null'];

function settingsOf(options: ExcelReadOptions) {
  const { sheet, skip, header = true } = options;
  wholeNumber('skip', skip ?? 0, 0);
  return { ...fileSettings(options), sheet, skip, header, nullText: options.null };
}

async function* batchesOf(reader: ByteReader, settings: ReturnType<typeof settingsOf>, flow: Flow) {
  yield* (await import('./sheet.js')).batchesOf(reader, settings, flow);
}

/**
 * Reads a sheet of an .xlsx workbook, from wherever `csvSource` does.
 *
 * @example excelSource('budget.xlsx', { sheet: 'March', skip: 2 })
 */
export function excelSource(from: ByteSources, options: ExcelReadOptions = {}): SourceComponent {
  const settings = settingsOf(options);
  checkByteSources(from);
  return source({ kind: 'excelSource', options, optionNames, reorders: mayBeSeveral(from) }, async (flow) => {
    const all = await listSources(from, flow);
    await sendSurveyed(
      flow,
      readEach(all, flow, (reader) => batchesOf(reader, settings, flow)),
      settings,
    );
  });
}

/** Reads a sheet from the bytes of a workbook that are piped into it. */
export function excelParser(options: ExcelReadOptions = {}): TransformComponent {
  const settings = settingsOf(options);
  return asynchronous({ kind: 'excelParser', options, optionNames, takes: 'bytes' }, async (flow) =>
    sendSurveyed(flow, batchesOf(await flow.bytes(), settings, flow), settings),
  );
}
