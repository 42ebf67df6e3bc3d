import assert from 'node:assert/strict';
import { csvFormatter, csvSource } from 'millrace';
import { test } from 'uvu';
import { bytesOf, chunked, csv, rowsOf } from '../../support.js';

const createFile = (hex) => Buffer.concat([Buffer.from('a\n'), Buffer.from(hex, 'hex'), Buffer.from('\n')]);
const writeValue = (value, encoding) => bytesOf(csv(`a\n${value}\n`), csvFormatter({ encoding }));

test('a label means the encoding that it names, and not the one that a browser substitutes', async () => {
  for (const [labels, hex, text] of [
    [['latin1', 'ISO-8859-1', 'ISO_8859-1:1987', 'l1', 'cp819', 'cp28591', 'binary'], '8093e9', '\x80\x93é'],
    [['windows-1252', 'cp1252'], '8093e9', '€“é'],
    [['iso-8859-9', 'latin5', 'turkish'], '80f0', '\x80ğ'],
    [['iso-8859-11', 'thai'], '80a1', '\x80ก'],
    [['tis-620'], 'a1fb', 'ก๛'],
    [['koi8-u'], 'aebea4', '╝╬є'],
    [['macintosh', 'mac'], 'bddb', '\u2126¤'],
    [['chinese', 'gb18030'], '81308130a2e3', '\x80€'],
    [['big5'], '8859', 'À'],
    [['euc-jp'], '8fa2c2', '¡'],
    [['cp65001'], 'c3a9', 'é'],
  ])
    for (const encoding of labels) {
      assert.deepEqual(await rowsOf(csv(createFile(hex), { encoding })), [{ a: text }], encoding);
      assert.deepEqual(await writeValue(text, encoding), createFile(hex), encoding);
    }
});

test('a byte or character of a superset encoding is an error', async () => {
  for (const [encoding, hex] of [
    ['ascii', 'e9'],
    ['US-ASCII', '80'],
    ['tis-620', '80'],
    ['gb2312', 'fe50'],
  ])
    await assert.rejects(rowsOf(csv(createFile(hex), { encoding })), new RegExp(`line 2.*not valid ${encoding}`));
  for (const encoding of ['ascii', 'latin1', 'binary', 'iso-8859-9', 'iso-8859-11', 'tis-620'])
    await assert.rejects(
      writeValue('€', encoding),
      new RegExp(`Line 2 of the output holds "€", which ${encoding} lacks`),
    );
});

test('all 256 bytes of windows-1252 and latin1 round-trip', async () => {
  const bytes = Buffer.from(Array.from({ length: 256 }, (_, byte) => (byte === 0x22 ? [byte, byte] : byte)).flat());
  const file = createFile(`22${bytes.toString('hex')}22`);
  for (const encoding of ['windows-1252', 'latin1']) {
    const [{ a: text }] = await rowsOf(csv(file, { encoding }));
    assert.equal(new Set(text).size, 256);
    assert.equal(text[0x81], '\x81');
    assert.deepEqual(await bytesOf(csv(file, { encoding }), csvFormatter({ encoding })), file);
  }
});

test('under every label of UTF-16, U+FFFD is text and an unpaired surrogate is an error', async () => {
  for (const [encoding, isBigEndian] of [
    ['utf-16le', false],
    ['ucs-2', false],
    ['cp1200', false],
    ['utf-16', false],
    ['utf-16', true],
    ['utf-16be', true],
  ])
    for (const chunkSize of [1, 3, 100]) {
      const readValue = (value) => {
        const bytes = Buffer.from(`a\n${value}\n`, 'utf16le');
        return rowsOf(csvSource(chunked(isBigEndian ? bytes.swap16() : bytes, [chunkSize]), { encoding }));
      };
      assert.deepEqual(await readValue('\ufffd🧭'), [{ a: '\ufffd🧭' }]);
      for (const surrogate of ['\ud800', '\udc00']) await assert.rejects(readValue(surrogate), /line 2.*not valid/);
    }
});

test.run();
