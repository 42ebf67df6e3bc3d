import { pipeline } from 'node:stream/promises';
import { csvDestination, csvSource, derivedColumn, filter } from 'millrace';

const [input, output, job] = process.argv.slice(2);
const { types, where, columns } = JSON.parse(job);
await pipeline(csvSource(input, { types }), filter(where), derivedColumn(columns), csvDestination(output));
