// Loads many files, each into a file of a folder or all into one table.

import { basename, join } from 'node:path';
import {
  connect,
  csvDestination,
  csvSource,
  definePackage,
  derivedColumn,
  files,
  filter,
  runFlow,
  sqlDestination,
} from 'millrace';

const params = { pattern: 'string', to: 'string', parallel: 'boolean', steps: 'string' };

export default definePackage({ params }, ({ params: { pattern, to, parallel, steps }, forEach }) => {
  const { types, where, columns } = JSON.parse(steps);
  const db = to.includes('://') && connect(to);
  return forEach('load', files(pattern), { parallel }, (file) =>
    runFlow([
      db
        ? [csvSource(file), sqlDestination(db, { table: 'bench_in' })]
        : [csvSource(file, { types }), filter(where), derivedColumn(columns), csvDestination(join(to, basename(file)))],
    ]),
  );
});
