// Nothing or, given an input, the `derive` job into a file that is then removed.

import { rmSync } from 'node:fs';
import { csvDestination, csvSource, definePackage, derivedColumn, filter, runFlow, totalsOf } from 'millrace';

export default definePackage({ params: { index: 'int32', input: 'string?', steps: 'string?' } }, async ({ params }) => {
  if (!params.input) return 0;
  const { types, where, columns } = JSON.parse(params.steps);
  const to = `${params.input}.${params.index}.out`;
  const run = await runFlow([
    [csvSource(params.input, { types }), filter(where), derivedColumn(columns), csvDestination(to)],
  ]);
  rmSync(to);
  return totalsOf(run).written;
});
