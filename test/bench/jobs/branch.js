import { conditionalSplit, csvDestination, csvSource, derivedColumn, filter, runFlow } from 'millrace';

const [input, job, large, medium, small] = process.argv.slice(2);
const { types, where, columns } = JSON.parse(job);
const split = conditionalSplit({ large: 'net > 3000', medium: 'net > 1000' });
await runFlow([
  [csvSource(input, { types }), filter(where), derivedColumn(columns), split],
  [split.output('large'), csvDestination(large)],
  [split.output('medium'), csvDestination(medium)],
  [split.output('default'), csvDestination(small)],
]);
