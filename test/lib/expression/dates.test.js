// Dates over the years 1 to 9999 against Date's UTC methods, with the machine in several time zones.

import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import { derivedColumn, discard, evaluate, runFlow, validate } from 'millrace';
import { test } from 'uvu';
import { csv, lines, rowsOf } from '../../support.js';

const DAY = 86_400_000;
const [FIRST, LAST] = [Date.parse('0001-01-01T00:00:00Z'), Date.parse('9999-12-31T23:59:59.999Z')];
const NOTABLE = [
  '2023-03-12T02:30Z',
  '2023-11-05T01:30Z',
  '2011-12-30T12:00Z',
  '1582-10-10T00:00Z',
  '1900-02-28T23:00Z',
  '2000-02-29T00:00Z',
].map(Date.parse);
const moment = fc.oneof(
  fc.integer({ min: FIRST, max: LAST }),
  fc.noBias(fc.integer({ min: FIRST, max: LAST })),
  fc.constantFrom(...NOTABLE),
);

const text = (time) =>
  time >= FIRST && time <= LAST
    ? new Date(time)
        .toISOString()
        .replace('T', ' ')
        .replace(/\.?0*Z$/, '')
    : null;
const days = (time) => Math.floor(time / DAY);
const sundays = (time) => Math.floor((days(time) + 4) / 7);
const months = (time) => new Date(time).getUTCFullYear() * 12 + new Date(time).getUTCMonth();
const newYear = (time) => new Date(time).setUTCMonth(0, 1);

function addMonths(time, count) {
  const date = new Date(time);
  const day = date.getUTCDate();
  date.setUTCMonth(date.getUTCMonth() + count + 1, 0);
  return date.setUTCDate(Math.min(day, date.getUTCDate()));
}

const FORMULAS = {
  a: (a) => text(a),
  'YEAR(a) * 10000 + MONTH(a) * 100 + DAY(a)': (a) => Number(text(a).slice(0, 10).replaceAll('-', '')),
  'DATEPART("dw", a)': (a) => new Date(a).getUTCDay() + 1,
  'DATEPART("dy", a)': (a) => days(a) - days(newYear(a)) + 1,
  'DATEPART("wk", a)': (a) => sundays(a) - sundays(newYear(a)) + 1,
  'DATEPART("hh", a)': (a) => new Date(a).getUTCHours(),
  'DATEPART("ms", a)': (a) => new Date(a).getUTCMilliseconds(),
  'DATEADD("dd", n, a)': (a, _, n) => text(a + n * DAY),
  'DATEADD("mi", n, a)': (a, _, n) => text(a + n * 60_000),
  'DATEADD("ms", n * 1000003L, a)': (a, _, n) => text(a + n * 1_000_003),
  'DATEADD("mm", n, a)': (a, _, n) => text(addMonths(a, n)),
  'DATEDIFF("dd", a, b)': (a, b) => days(b) - days(a),
  'DATEDIFF("wk", a, b)': (a, b) => sundays(b) - sundays(a),
  'DATEDIFF("hh", a, b)': (a, b) => Math.floor(b / 3_600_000) - Math.floor(a / 3_600_000),
  'DATEDIFF("mm", a, b)': (a, b) => months(b) - months(a),
  'a < b': (a, b) => a < b,
  'FORMATDATE(a, "HH.mm dd/MM/yyyy")': (a) => text(a).replace(/^(.{4})-(..)-(..) (..):(..).*/, '$4.$5 $3/$2/$1'),
  'PARSEDATE(FORMATDATE(a, "ss mm HH ddMMyyyy"), "ss mm HH ddMMyyyy")': (a) => text(a).slice(0, 19),
  '(DT_DBDATE)a': (a) => text(a).slice(0, 10),
  'FORMATDATE(a, "ddd, dd MMM yyyy HH:mm:ss")': (a) => new Date(a).toUTCString().slice(0, -4),
  'PARSEDATE(FORMATDATE(a, "M/d/yyyy h:mm:ss.fff tt"), "M/d/yyyy h:mm:ss.fff tt")': (a) => text(a),
  '(DT_DBTIMESTAMP2,7)(DT_DBTIMESTAMPOFFSET,7)((DT_WSTR,30)a + " -09:30")': (a) => text(a + 570 * 60_000),
};

async function inZone(zone, work) {
  const before = process.env.TZ;
  process.env.TZ = zone;
  try {
    await work();
  } finally {
    if (before === undefined) delete process.env.TZ;
    else process.env.TZ = before;
  }
}

for (const zone of ['UTC', 'America/New_York', 'Pacific/Apia', 'Asia/Kathmandu']) {
  test(`dates are the same in ${zone}`, () =>
    inZone(zone, () =>
      fc.assert(
        fc.asyncProperty(
          fc.array(fc.tuple(moment, moment, fc.integer({ min: -40_000, max: 40_000 })), { size: 'large' }),
          async (cases) => {
            const source = csv(`a,b,n\n${cases.map(([a, b, n]) => `${text(a)},${text(b)},${n}\n`).join('')}`, {
              types: { a: 'timestamp', b: 'timestamp', n: 'int32' },
            });
            const columns = Object.keys(FORMULAS).map((formula, index) => [`r${index}`, formula]);
            const rows = await rowsOf(source, derivedColumn(Object.fromEntries(columns), { onError: 'ignore' }));
            assert.deepEqual(
              rows.map((row) => columns.map(([name]) => row[name])),
              cases.map((values) => Object.values(FORMULAS).map((model) => model(...values))),
            );
          },
        ),
        { numRuns: 40 },
      ),
    ));
}

test('every day of the calendar is written as the text that reads back as it', async () => {
  const next = derivedColumn({ day: 'DATEADD("dd", n, (DT_DBDATE)"0001-01-01")' });
  const rules = { 'reads back': '(DT_DBTIMESTAMP)(DT_WSTR,19)day == day' };
  const run = await runFlow([
    [csv(lines('n', 3_652_058, String), { types: { n: 'int32' } }), next, validate(rules), discard()],
  ]);
  assert.equal(run.components.at(-1).inputs.input, 3_652_058);
});

test('only GETDATE knows the zone', () =>
  inZone('Asia/Kathmandu', () => {
    assert.equal(evaluate('DATEDIFF("mi", GETUTCDATE(), GETDATE())').value, 345);
    assert.ok(evaluate('(DT_DBTIMESTAMP)(DT_DBTIME)"10:00:00" == DATEADD("hh", 10, (DT_DBDATE)GETDATE())').value);
  }));

test.run();
