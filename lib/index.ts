/// <reference types="node" preserve="true" />
// "millrace/kernel": all that a component is written with.

export { createResourceError } from './address-space.js';
export * as calendar from './buffer/calendar.js';
export {
  blankColumn,
  Column,
  copyValues,
  ExactColumn,
  FixedColumn,
  gatherColumn,
  joinText,
  NumberColumn,
  nullColumn,
  type Piece,
  repeatedText,
  TextColumn,
  TextWriter,
  TimeColumn,
} from './buffer/columns/index.js';
export { canConvert, convertColumn } from './buffer/convert.js';
export { decimalText, POWERS_OF_TEN, rescale } from './buffer/decimal.js';
export {
  eitherOrigin,
  gatherInto,
  gatherRows,
  placesOfRows,
  rowsThatDiffer,
  stackText,
} from './buffer/gather.js';
export { commonScale } from './buffer/lanewise.js';
export { finishedBuffer, type Layout, ownCopy, type Parcel, pack, parcelOf, unpack } from './buffer/pack.js';
export { type LazyColumn, lazyColumn, type Origin, originOf, RowBuffer, type Source } from './buffer/row-buffer.js';
export { columnValues, rowObjects } from './buffer/row-objects.js';
export { readingOf, SAMPLE_ROWS, type Sample } from './buffer/sample.js';
export {
  type ColumnTypes,
  declaredFields,
  type Field,
  fieldFrom,
  looseName,
  type Row,
  type RowOf,
  Schema,
  schema,
  uniteNames,
  type Value,
  type ValueOf,
} from './buffer/schema.js';
export { copyBytes, type KernelFunction, loadKernel, scratch } from './buffer/scratch.js';
export {
  allRows,
  countUp,
  eitherFlag,
  flagged,
  flagsOf,
  gatherArray,
  rowsHolding,
  type Selection,
  unflagged,
} from './buffer/selection.js';
export { isCanonical, type Spans } from './buffer/text/canonical.js';
export { formatColumn } from './buffer/text/format.js';
export { parseColumn, textFormat } from './buffer/text/parse.js';
export { parseType } from './buffer/type-names.js';
export {
  convertedType,
  type DataType,
  dataType,
  familyOf,
  formatFor,
  isExact,
  isText,
  mayBeWide,
  type Reading,
  sameType,
  type TextFormat,
  typeName,
} from './buffer/types.js';
export { checkRequired, columnFrom, computeColumn, inColumn, stringifyNested } from './buffer/values.js';
export { thrownFault } from './callback-errors.js';
export type { Connector } from './control/connections.js';
export type { ForEachFunction, TaskFunction } from './control/context.js';
export { currentControls } from './control/context.js';
export type { PackageEvent } from './control/events.js';
export type { Job as QueuedJob, JobEvent, JobListener, JobOutcome, JobQueue, QueueOptions } from './control/job.js';
export { type Items, LoopError, type LoopFailure, type LoopOptions } from './control/loop.js';
export type { ChildOptions, PackageInputs, PackageOptions, PackageRunOptions } from './control/options.js';
export { Package, type PackageContext } from './control/package.js';
export { type Parameter, type Parameters, type ValuesOf, variableFor } from './control/parameters.js';
export type { PackageRun } from './control/run.js';
export { type TaskContext, type TaskOptions, TimeoutError } from './control/task.js';
export { fromEnvironment, variableIn } from './environment.js';
export {
  type BadRow,
  BadRowError,
  checkOptions,
  type Fault,
  MillraceError,
  messageOf,
  oneOf,
  type Place,
  quoted,
  type ReportFault,
  suggest,
  UsageError,
  wholeNumber,
} from './errors.js';
export type { Environment, ExpressionOptions, Scope } from './expression/checker.js';
export {
  type Condition,
  compileCondition,
  compileExpression,
  type Evaluation,
  EXPRESSION_OPTIONS,
  type Expression,
  environmentOf,
  evaluate,
} from './expression/compile.js';
export { FUNCTION_GROUPS } from './expression/functions/index.js';
export { rowsWhereIs } from './expression/operators/logic.js';
export { parseExpression } from './expression/parser.js';
export { commonType } from './expression/promotion.js';
export {
  inCurrentTask,
  isInJob,
  type JobWrite,
  jobWrite,
  noteClearing,
  noteCommit,
  type Progress,
  provisionally,
  warnInTask,
} from './flow/ambient.js';
export { Block, QueuedBlock } from './flow/blocks.js';
export { type ByteReader, type ByteSource, chunksOf, pathOf, pulledReader, readBytes } from './flow/byte-reader.js';
export { type ByteTarget, checkByteTarget, writeBytes, writeToStream, writeWholeFile } from './flow/byte-writer.js';
export { Channel, inOrder, interleave, type Started } from './flow/channel.js';
export { type Staged, UnknownCommitError } from './flow/commit.js';
export {
  asynchronous,
  type DestinationComponent,
  destination,
  type Flow,
  type SourceComponent,
  source,
  synchronous,
  type Traits,
  type TransformComponent,
} from './flow/component.js';
export type { Job } from './flow/dispatch.js';
export { asUtf8, checkEncoding, fromUtf8 } from './flow/encodings.js';
export { fileError, matchFiles, realPath } from './flow/files.js';
export type { Chain } from './flow/graph.js';
export { Linger } from './flow/linger.js';
export { loadModule } from './flow/load-module.js';
export { releaseMemory, reserveMemory } from './flow/memory.js';
export { OutageDetector } from './flow/outage-detector.js';
export { breathe, withPatience } from './flow/patience.js';
export { warmUp } from './flow/pool.js';
export { comparePlaces } from './flow/rejects.js';
export { type RunOptions, runFlow } from './flow/run-flow.js';
export {
  BUFFER_BYTES,
  configure,
  LINGER_MILLISECONDS,
  type Settings,
  SMALL_INPUT_BYTES,
  settings,
} from './flow/settings.js';
export { type ByteSources, checkByteSources, listSources, mayBeSeveral, readEach } from './flow/several-files.js';
export { allocateSharedMemory } from './flow/shared-memory.js';
export { createPackedSlicer } from './flow/slicing.js';
export { SpillFile } from './flow/spill-file.js';
export { SpillQueue } from './flow/spill-queue.js';
export type { ComponentOptions, Disposition, RowErrorOptions } from './flow/stage.js';
export {
  defineStep,
  type InputSlicer,
  onMainThread,
  type PreparedStep,
  type Step,
  type StepContext,
} from './flow/step.js';
export { bufferOf, type Delivery } from './flow/step-runner.js';
export type { TapOptions } from './flow/taps.js';
export { runTask } from './flow/task.js';
export { startThreads, stopThreads } from './flow/threads.js';
export { countText, type Totals, timeText, totalsOf } from './report/figures.js';
export { html, htmlPage, shortened, tiles } from './report/markup.js';
export { planOf } from './report/plan.js';
export { renderReport } from './report/render.js';
export type { ComponentRecord, EdgeRecord, RunRecord } from './report/run-record.js';
export type { PackageRecord, TaskRecord } from './report/task-record.js';
export { Secrets } from './secrets.js';
export { type BatchParcel, batchJob, batchJobs, unpackBatch } from './sort/batch-jobs.js';
export { type Batch, cutBatches } from './sort/batches.js';
export { ExternalSort, type Merger, sortedPage } from './sort/external-sort.js';
export { GroupTable, type HashedLayout, hashedPage, type Repeats } from './sort/group-table.js';
export {
  addToGroups,
  type Groups,
  groupKeys,
  hashKeys,
  leastOfGroups,
  slotsFor,
} from './sort/groups.js';
export { collatorFor, KeyOrder, type Sorted } from './sort/key-order.js';
export { comparedTypes, type KeyRule, typeOfReading } from './sort/key-plan.js';
export { comparedValues, encodeKeys, type KeyPart, keysOf, ownKeys } from './sort/keys.js';
export { joinSlices, Page, rowsIn, type Slice } from './sort/page.js';
