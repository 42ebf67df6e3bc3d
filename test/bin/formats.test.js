import assert from 'node:assert/strict';
import { test } from 'uvu';
import { folder, millrace } from '../support.js';

const TEXT = 'id,name\n1,Chloé\n2,"a,b"\n';

test('each format is written and read by its extension, and compared with another', () => {
  const cwd = folder({ 'in.csv': TEXT })();
  const files = ['a.tsv', 'a.csv.gz', 'a.json#data.rows', 'a.JSONL', 'a.ndjson.gz', 'a.xlsx#Two words'];
  for (const [index, file] of files.entries())
    assert.equal(millrace(['load', files[index - 1] ?? 'in.csv', file, '--quiet'], { cwd }).stderr, '');
  const { stdout, stderr } = millrace(['diff', 'in.csv', files.at(-1), '-', '--key', 'id', '--delimiter', ','], {
    cwd,
  });
  assert.deepEqual([stdout, stderr.split('\n')[0]], ['change,id,name\n', '0 new, 0 deleted, 0 updated, 2 unchanged']);
});

test('flags give the format and the dialect of either end', () => {
  const cwd = folder({ 'in.txt': TEXT, 'in.dat': ' 1Chloé\n 2a,b\n', 'b.json': '{"d":[{"a":{"b":1}}]}' })();
  for (const [args, expected, input] of [
    ['in.txt - --format jsonl --type id=int32 --limit 1', '{"id":1,"name":"Chloé"}\n'],
    ['- - --format jsonl --to-format csv', 'a\n1\n', '{"a":1}'],
    ['in.dat - --widths id=2,name', TEXT],
    ['in.txt - --to-widths id=3,name=6 --to-header true', 'id name  \n1  Chloé \n2  a,b   \n'],
    ['in.txt - --to-delimiter ; --to-quote-all --to-line-end \\r\\n --limit 1', '"id";"name"\r\n"1";"Chloé"\r\n'],
    ['*.txt - --file-column from --select from', 'from\nin.txt\nin.txt\n'],
    ['b.json - --path d --flatten *', 'a.b\n1\n'],
    ['- - --encoding windows-1252 --quote none', 'a\n"""€"\n', Buffer.from('a\n"\x80\n', 'latin1')],
  ]) {
    const { stdout, stderr } = millrace(['load', '--quiet', ...args.split(' ')], { cwd, input });
    assert.equal(stdout + stderr, expected);
  }
  for (const [args, message] of [
    ['in.txt - --sheet 1', /--sheet does not apply to csv/],
    ['in.txt a.json --to-delimiter ;', /--to-delimiter does not apply to json/],
    ['in.xls -', /format that Millrace does not have/],
    ['in.txt - --format yaml', /The formats are/],
  ]) {
    const { status, stderr } = millrace(['load', ...args.split(' ')], { cwd });
    assert.deepEqual([status, message.test(stderr)], [2, true], stderr);
  }
});

test.run();
