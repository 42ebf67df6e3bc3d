import { connect, csvDestination, runFlow, sqlSource } from 'millrace';

const [url, table, output, options] = process.argv.slice(2);
await runFlow([[sqlSource(connect(url), { table, ...JSON.parse(options) }), csvDestination(output)]]);
