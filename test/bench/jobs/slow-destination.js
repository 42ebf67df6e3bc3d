// A multicast whose branches rejoin, into a stream that takes 100 MB a second: far less than the flow can give.

import { Writable } from 'node:stream';
import { csvFormatter, csvSource, derivedColumn, filter, multicast, runFlow, unionAll } from 'millrace';

const BYTES_PER_MILLISECOND = 100_000;
const cast = multicast(['kept', 'cancelled']);
const union = unionAll(['kept', 'cancelled']);
await runFlow([
  [csvSource(process.argv[2]), cast],
  [
    cast.output('kept'),
    filter('status != "cancelled"'),
    derivedColumn({ gross: 'quantity * unit_price' }),
    union.input('kept'),
  ],
  [cast.output('cancelled'), filter('status == "cancelled"'), union.input('cancelled')],
  [
    union,
    csvFormatter(),
    new Writable({ write: (bytes, _, done) => setTimeout(done, bytes.length / BYTES_PER_MILLISECOND) }),
  ],
]);
