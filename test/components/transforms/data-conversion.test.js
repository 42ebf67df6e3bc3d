import assert from 'node:assert/strict';
import { dataConversion, schema } from 'millrace';
import { test } from 'uvu';
import { csv, rowsOf, textOf } from '../../support.js';

test('columns are converted in place or copied, each by its own spelling', async () => {
  const conversions = {
    Menge: 'DT_I2',
    price: { from: 'Preis', type: 'DT_CY' },
    day: { from: 'us', type: 'date', dateFormat: 'M/d/yyyy' },
  };
  assert.deepEqual(
    await rowsOf(csv('Menge;Preis;us\n1.200;19,99;3/9/2021\n'), dataConversion(conversions, { locale: 'de-DE' })),
    [{ Menge: 1200, Preis: '19,99', us: '3/9/2021', price: '19.9900', day: '2021-03-09' }],
  );
});

test('what would be rounded or cut is a truncation, and the rest an error', async () => {
  const types = { d: 'decimal(5,3)', t: 'timestamp', f: 'float64', b: 'boolean' };
  const convert = (columns, options) =>
    textOf(csv('d,t,f,b\n1.239,2021-03-09 10:00:00,0.125,yes\n', { types }), dataConversion(columns, options));
  for (const columns of [{ d: 'decimal(5,2)' }, { t: 'date' }, { f: 'int32' }])
    await assert.rejects(convert(columns), { line: 2, column: Object.keys(columns)[0] });
  assert.equal(
    await convert({ d: 'decimal(5,2)', t: 'date', f: 'decimal(3,2)', b: 'int8' }, { onTruncation: 'ignore' }),
    'd,t,f,b\n1.23,2021-03-09,0.12,1\n',
  );
  await assert.rejects(convert({ d: 'string(3)' }, { onTruncation: 'ignore' }), /longer than the 3 characters/);
  await assert.rejects(convert({ t: 'int32' }), /"t" is of type timestamp, which cannot be read as int32/);
  await assert.rejects(textOf(csv('a,b\n,1\n'), dataConversion(schema({ a: 'int32' }))), /a value is required/);
});

test.run();
