export { type JsonWriteOptions, jsonDestination, jsonFormatter } from './destination.js';
export { type JsonReadOptions, jsonParser, jsonSource } from './source.js';
