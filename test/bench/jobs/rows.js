// Reads every field of every row, with Millrace or with csv-parse, and prints their total length.

import { createReadStream } from 'node:fs';
import { Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';

const [reader, input] = process.argv.slice(2);
let length = 0;
const count = new Writable({
  objectMode: true,
  write(row, _, done) {
    for (const name in row) length += row[name]?.length ?? 0;
    done();
  },
});
if (reader === 'millrace') {
  const { csvSource, toRows } = await import('millrace');
  await pipeline(csvSource(input), toRows(), count);
} else {
  const { parse } = await import('csv-parse');
  await pipeline(createReadStream(input), parse({ columns: true }), count);
}
console.log(length);
