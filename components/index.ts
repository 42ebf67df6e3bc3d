// "millrace": the components, and what a program needs from the kernel to use them.

export {
  BadRowError,
  type Chain,
  type ComponentOptions,
  type ComponentRecord,
  configure,
  type DestinationComponent,
  type Evaluation,
  type ExpressionOptions,
  evaluate,
  MillraceError,
  type Row,
  RowBuffer,
  type RowErrorOptions,
  type RowOf,
  type RunOptions,
  type RunRecord,
  runFlow,
  Schema,
  type Settings,
  type SourceComponent,
  schema,
  type TransformComponent,
  UsageError,
  type Value,
} from 'millrace/kernel';
export {
  type CsvReadOptions,
  type CsvWriteOptions,
  csvDestination,
  csvFormatter,
  csvParser,
  csvSource,
} from './csv/index.js';
export * from './sql/index.js';
export * from './transforms/index.js';
