export { connect, databaseConnector, isDatabaseAddress } from './connect.js';
export { type Database, queryInOrder } from './database.js';
export { DatabaseError, type TableName } from './dialect.js';
export { shownName, tableName } from './names.js';
export {
  type KeyRange,
  keyRanges,
  type Partitioning,
  type SqlSourceOptions,
  sqlSource,
  type WatermarkOptions,
} from './read/index.js';
export { watermarkName } from './read/watermark.js';
export { describeTables, linkedTables, quotedTables } from './relations.js';
export { type SqlParams, Typed } from './statements.js';
export { type SqlCommandOptions, type SqlDestinationOptions, sqlCommand, sqlDestination } from './write/index.js';
