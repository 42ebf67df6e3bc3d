export { type SqlCommandOptions, sqlCommand } from './command.js';
export { sqlDestination } from './destination.js';
export type { SqlDestinationOptions } from './options.js';
