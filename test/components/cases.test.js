import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { csvSource, excelSource, jsonSource } from 'millrace';
import { test } from 'uvu';
import { chunked, csv, millrace, projectPath, rowsOf } from '../support.js';

for (const name of readdirSync(projectPath('fixtures/cases/files'))) {
  test(`case ${name}`, async () => {
    const inside = (file = '') => projectPath(`fixtures/cases/files/${name}/${file}`);
    const path = inside(readdirSync(inside()).find((file) => file.startsWith('input')));
    const { rows, error } = JSON.parse(readFileSync(inside('expected.json')));
    const read = path.endsWith('json') ? jsonSource : path.endsWith('xlsx') ? excelSource : csvSource;
    const bytes = path.endsWith('.gz') ? gunzipSync(readFileSync(path)) : readFileSync(path);
    for (const source of [
      read(path),
      read(path, { bufferRows: 1 + (bytes.length >> 12) }),
      read(chunked(bytes, [1]), { bufferRows: 7 }),
    ]) {
      if (rows) assert.deepEqual(await rowsOf(source), rows);
      else await assert.rejects(rowsOf(source), { name: 'BadRowError', line: Number(error[0]) });
    }
    const { status, stdout, stderr } = millrace(['load', path, '-']);
    if (rows) assert.deepEqual(await rowsOf(csv(stdout)), rows);
    else assert.deepEqual([status, stderr.includes(`line ${error[0]}`)], [1, true]);
  });
}

test.run();
