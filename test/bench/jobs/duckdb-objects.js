// DuckDB with every row through JavaScript: out as an object, and back by its appender, a chunk at a time.

import { DuckDBDataChunk, DuckDBInstance } from '@duckdb/node-api';

const [query, columns, output] = process.argv.slice(2);
const instance = await DuckDBInstance.create(':memory:');
const [reader, writer] = [await instance.connect(), await instance.connect()];
await writer.run(`CREATE TABLE result AS SELECT ${columns} FROM (${query}) LIMIT 0`);
const appender = await writer.createAppender('result');
const rows = await reader.stream(`SELECT ${columns} FROM (${query})`);
const [names, types] = [rows.columnNames(), rows.columnTypes()];
for await (const objects of rows.yieldRowObjects()) {
  const chunk = DuckDBDataChunk.create(types, objects.length);
  chunk.setColumns(names.map((name) => objects.map((object) => object[name])));
  appender.appendDataChunk(chunk);
}
appender.closeSync();
await writer.run(`COPY result TO '${output}' (HEADER)`);
