import { statSync } from 'node:fs';
import {
  type ByteTarget,
  type DestinationComponent,
  type Flow,
  MillraceError,
  pathOf,
  quoted,
  type RowErrorOptions,
  readBytes,
  type TransformComponent,
  UsageError,
} from 'millrace/kernel';
import { formatter, type Writer, writer } from '../csv/index.js';
import { encodeSheet, headerRow } from './encode.js';

/** How to write a workbook of one sheet. */
export interface ExcelWriteOptions extends RowErrorOptions {
  /** The name of the sheet; `Sheet1` by default. */
  sheet?: string;
  /** Whether to write the names of the columns first; true by default. */
  header?: boolean;
}

/** To name a sheet of a workbook sounds like leaving the others alone, but the whole file is replaced. */
async function checkNoSheetIsLost(path: string, sheet: string | undefined, flow: Flow): Promise<void> {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return;
  const { Workbook } = await import('./workbook.js');
  // This look does not make the file a source of the run, which a tap or the rejects could not replace.
  await readBytes(path, { signal: flow.signal, usesFile() {}, readsFrom() {} }, async (reader) => {
    // What is no workbook has no sheets to lose.
    const sheets = await Workbook.open(reader, flow).then(
      (workbook) => workbook.sheets,
      () => [],
    );
    const lost = sheets.find(({ name }) => name.toLowerCase() !== (sheet ?? sheets[0].name).toLowerCase());
    if (lost)
      throw new MillraceError(
        `Writing ${path} would replace the whole workbook, and lose its sheet ${quoted(lost.name)}. Name another file, or delete it.`,
      );
  });
}

export function checkSheetName(sheet: string): void {
  if (!/^(?!')[^\\/?*[\]:\p{Cc}]{1,31}(?<!')$/u.test(sheet) || sheet.length > 31)
    throw new UsageError(
      `A sheet cannot be named ${quoted(sheet)}. Use 1 to 31 characters, and none of \\ / ? * [ ] :`,
    );
}

function writerOf(options: ExcelWriteOptions, path?: string): Writer {
  const { sheet = 'Sheet1', header = true } = options;
  checkSheetName(sheet);
  return {
    options,
    optionNames: ['sheet', 'header'],
    encode: (flow) => flow.deliveries(encodeSheet, {}),
    before: ({ names }) => (header ? headerRow(names) : ''),
    async *wrap(rows, flow) {
      if (path !== undefined) await checkNoSheetIsLost(path, options.sheet, flow);
      yield* (await import('./pack.js')).packWorkbook(rows, sheet);
    },
  };
}

/** Writes an .xlsx workbook of one sheet. Text is never a formula, and what a cell would round is written as text. */
export function excelDestination(to: ByteTarget, options: ExcelWriteOptions = {}): DestinationComponent {
  const path = (typeof to === 'string' && to !== '-') || to instanceof URL ? pathOf(to) : undefined;
  return writer('excelDestination', to, writerOf(options, path));
}

/** Turns rows into the bytes of a workbook, for any stream to take. */
export function excelFormatter(options: ExcelWriteOptions = {}): TransformComponent {
  return formatter('excelFormatter', writerOf(options));
}
