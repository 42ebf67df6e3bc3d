export { Additions } from './additions.js';
export { type ExcelWriteOptions, excelDestination, excelFormatter } from './destination.js';
export { type ExcelReadOptions, excelParser, excelSource } from './source.js';
