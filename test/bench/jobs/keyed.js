import { pipeline } from 'node:stream/promises';
import { aggregate, csvDestination, csvSource, lookup, runFlow, sort, tableDifference } from 'millrace';

const [output, job] = process.argv.slice(2);
const { kind, inputs, types, options } = JSON.parse(job);
const sources = inputs.map((input, index) => csvSource(input, { types: types[index] }));

if (kind === 'diff') {
  const difference = tableDifference({ ...options, changeColumn: 'change' });
  await runFlow([
    [sources[0], difference.input('old')],
    [sources[1], difference.input('new')],
    [difference, csvDestination(output)],
  ]);
} else {
  const make = { aggregate, sort, lookup: () => lookup(sources[1], options) }[kind];
  await pipeline(sources[0], make(options), csvDestination(output));
}
