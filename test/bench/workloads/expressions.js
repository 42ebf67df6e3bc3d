// One workload for each family of the expression language. Only the results are written, so that copying
// the other columns hides nothing. Each formula stands beside DuckDB's way to the same text.

import { duckdb, load, readCsv } from '../contenders.js';
import { moment, money, padded, tableOf } from '../inputs.js';
import { deriveSteps } from './core.js';

const ROWS = 5_000_000;

const table = (name, columns) => tableOf(name, ROWS, columns);

const numbers = () =>
  table('numbers', {
    id: ['int64', (_, id) => id * 1009],
    a: ['int32', ({ below }) => below(2_000_000) - 1_000_000],
    b: ['int32', ({ below }) => 1 + below(1000)],
    price: ['decimal(9,2)', ({ below }) => money(below(1_000_000))],
    rate: ['decimal(5,4)', ({ below }) => `0.${padded(below(10_000), 4)}`],
    maybe: ['int32', ({ below }) => (below(3) ? below(100) : '')],
    kind: ['string', ({ pick }) => pick(['retail', 'wholesale', 'online', 'partner', ''])],
  });

const textOf = (name, words) => () =>
  table(name, {
    name: ['string', ({ pick }) => ` ${pick(words)} ${pick(words)} `],
    line: ['string', ({ pick, below }) => Array.from({ length: 3 + below(5) }, () => pick(words)).join(' ')],
  });
const ascii = textOf(
  'ascii',
  'north harbour Road mill lane Station bridge old Market street green Church park'.split(' '),
);
const unicode = textOf('unicode', 'Müller café Улица мост Ελλάδα λιμάνι 東京 駅前 mill Łódź señor'.split(' '));

const dayFirst = (iso) => `${iso.slice(8, 10)}/${iso.slice(5, 7)}/${iso.slice(0, 4)}`;
const anyMoment = ({ below }) => moment(below(20 * 365 * 86400));
const dates = () =>
  table('dates', {
    placed: ['timestamp', anyMoment],
    shipped: ['timestamp', anyMoment],
    day: ['date', (random) => anyMoment(random).slice(0, 10)],
    written: ['string', (random) => dayFirst(anyMoment(random))],
  });

const mixed = () =>
  table('mixed', {
    digits: ['string', ({ below }) => below(1_000_000)],
    amount: ['string', ({ below }) => money(below(1_000_000))],
    stamp: ['string', anyMoment],
    n: ['int32', ({ below }) => below(100_000)],
    // No value is a tie, which the two round differently.
    x: ['float64', ({ below }) => `${below(10_000)}.${below(100)}${1 + 2 * below(2)}`],
    placed: ['timestamp', anyMoment],
  });

const STRINGS = [
  ['UPPER(name)', 'upper(name)'],
  ['LOWER(TRIM(name))', 'lower(trim(name))'],
  ['LEN(line)', 'length(line)'],
  ['SUBSTRING(line, 3, 8) + "-" + RIGHT(name, 4)', "substring(line, 3, 8) || '-' || right(name, 4)"],
  ['FINDSTRING(line, "mill", 1)', "strpos(line, 'mill')"],
  ['REPLACE(line, "mill", "race")', "replace(line, 'mill', 'race')"],
  ['TOKEN(line, " ", 2)', "split_part(line, ' ', 2)"],
  ['REVERSE(name)', 'reverse(name)'],
];

export const FAMILIES = {
  integer: [
    numbers,
    [
      ['a + b * 3 - 7', 'a + b * 3 - 7'],
      ['a / b', 'a // b'],
      ['a % b', 'a % b'],
      ['id * b', 'id * b'],
      ['ABS(a) & 255 | b', '(abs(a) & 255) | b'],
    ],
  ],
  decimal: [
    numbers,
    [
      ['price * b', 'price * b'],
      ['price * (1 + rate)', 'price * (1 + rate)'],
      ['price - rate + 0.5', 'price - rate + 0.5'],
      ['(DT_NUMERIC,12,2)ROUND(price * rate, 2)', 'round(price * rate, 2)'],
      ['(DT_I4)FLOOR(-price)', 'floor(-price)'],
    ],
  ],
  'string-ascii': [ascii, STRINGS],
  'string-unicode': [unicode, STRINGS],
  date: [
    dates,
    [
      ['YEAR(placed) * 100 + MONTH(placed)', 'year(placed) * 100 + month(placed)'],
      ['DATEPART("dw", day)', 'dayofweek(day) + 1'],
      ['DATEADD("mm", 3, placed)', 'placed + INTERVAL 3 MONTH'],
      ['DATEDIFF("dd", placed, shipped)', "date_diff('day', placed, shipped)"],
      ['FORMATDATE(day, "dd.MM.yyyy")', "strftime(day, '%d.%m.%Y')"],
      ['PARSEDATE(written, "dd/MM/yyyy")', "strptime(written, '%d/%m/%Y')::DATE"],
    ],
  ],
  cast: [
    mixed,
    [
      ['(DT_I4)digits', 'digits::INTEGER'],
      ['(DT_NUMERIC,12,3)amount', 'amount::DECIMAL(12,3)'],
      ['(DT_DBTIMESTAMP)stamp', 'stamp::TIMESTAMP'],
      ['(DT_WSTR,10)n', 'n::VARCHAR'],
      ['(DT_NUMERIC,12,2)n', 'n::DECIMAL(12,2)'],
      ['(DT_I4)x', 'x::INTEGER'],
      ['(DT_DBDATE)placed', 'placed::DATE'],
    ],
  ],
  conditional: [
    numbers,
    [
      [
        'a < 0 ? "loss" : a < 500000 ? "low" : "high"',
        "CASE WHEN a < 0 THEN 'loss' WHEN a < 500000 THEN 'low' ELSE 'high' END",
      ],
      ['b > 500 && price < 5000 || kind == "online"', "b > 500 AND price < 5000 OR kind = 'online'"],
      ['ISNULL(maybe) ? price : price * 2', 'CASE WHEN maybe IS NULL THEN price ELSE price * 2 END'],
      ['COALESCE(maybe, b)', 'coalesce(maybe, b)'],
      ['REPLACENULL(kind, "unknown")', "coalesce(kind, 'unknown')"],
    ],
  ],
};

/** These are timed one at a time, as each costs more than a whole family. */
const COSTLY = {
  'regex-match': [ascii, [['REGEXMATCH(line, "mill (lane|Road)")', "regexp_matches(line, 'mill (lane|Road)')"]]],
  'regex-replace': [
    ascii,
    [['REGEXREPLACE(line, "[A-Z]([a-z]+)", "$1")', "regexp_replace(line, '[A-Z]([a-z]+)', '\\1', 'g')"]],
  ],
  hash: [ascii, [['HASH(name, line)', "sha256(strlen(name) || ':' || name || strlen(line) || ':' || line)"]]],
  'wide-decimal': [numbers, [['id * price * rate', 'id::DECIMAL(20,0) * price * rate']]],
  float: [mixed, [['SQRT(x) / 1000 + 0.001', 'sqrt(x) / 1000 + 0.001']]],
};

function workload([input, formulas], must) {
  return () => {
    const { path, types } = input();
    const columns = Object.fromEntries(formulas.map(([formula], index) => [`r${index}`, formula]));
    return {
      must,
      baseline: duckdb(
        `SELECT ${formulas.map(([, sql], index) => `${sql} AS r${index}`)} FROM ${readCsv(path, types)}`,
      ),
      contenders: [load(path, types, [...deriveSteps(columns), '--select', Object.keys(columns).join()])],
    };
  };
}

export default Object.fromEntries([
  ...Object.entries(FAMILIES).map(([name, family]) => [`expression-${name}`, workload(family, { ratio: 1.5 })]),
  ...Object.entries(COSTLY).map(([name, family]) => [`width-${name}`, workload(family)]),
]);
