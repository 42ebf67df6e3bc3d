// Values and keys of other kinds than the orders have, by the command.

import { duckdb, load, readCsv } from '../contenders.js';
import { moment, money, padded, tableOf } from '../inputs.js';

const ROWS = Number(process.env.ROWS ?? 2_000_000);

const anyMoment = ({ below }) => moment(below(1e8));
const anyFloat = ({ below }) => (below(2 ** 30) + 1) / (below(2 ** 20) + 7);
const hex = ({ below }, length) => Array.from({ length }, () => below(16).toString(16)).join('');
const MONTHS = 'Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec'.split(' ');

const KINDS = {
  id: ['int32', (_, id) => id],
  few: ['int32', ({ below }) => below(5000)],
  many: ['int32', ({ below }) => below(400_000)],
  long: ['int64', ({ below }) => `${1e8 + below(8e8)}${padded(below(1e9), 9)}`],
  price: ['decimal(9,2)', ({ below }) => money(below(1e6))],
  loose: ['decimal(9,2)', ({ below }) => below(1e5) / 100],
  wide: ['decimal(38,10)', ({ below }) => `${below(1e9)}.${padded(below(1e9), 10)}`],
  float: ['float64', anyFloat],
  single: ['float32', ({ below }) => (below(1e6) + 0.5) / 100],
  tiny: ['float64', (random) => (anyFloat(random) * 1e-15).toExponential(6)],
  flag: ['boolean', ({ pick }) => pick(['TRUE', 'FALSE'])],
  day: ['date', (random) => anyMoment(random).slice(0, 10)],
  clock: ['time', (random) => anyMoment(random).slice(11)],
  iso: ['timestamp', (random) => `${anyMoment(random).replace(' ', 'T')}.${padded(random.below(1000), 3)}Z`],
  zoned: ['timestamptz', (random) => `${anyMoment(random).replace(' ', 'T')}${random.pick(['+02:00', '-05:00'])}`],
  guid: ['guid', (random) => [8, 4, 4, 4, 12].map((length) => hex(random, length).toUpperCase()).join('-')],
  url: ['string', ({ below }) => `https://shop.example/catalogue/items/${below(300_000)}/details`],
  named: ['string', ({ below, pick }) => `${1 + below(28)} ${pick(MONTHS)} ${2000 + below(25)}`],
};

/** In a query, `t` is a file of the named kinds, each several times if there are `copies`. */
function job(kinds, steps, query, { copies = 1, declared = true, ...more } = {}) {
  return () => {
    const names = kinds.split(' ');
    const copiesOf = (name) => Array.from({ length: copies }, (_, copy) => [name + (copy || ''), KINDS[name]]);
    const { path, types } = tableOf(`${names.join('-')}-${copies}`, ROWS, Object.fromEntries(names.flatMap(copiesOf)));
    return {
      baseline: duckdb(query.replace(/\bt\b/g, readCsv(path, types))),
      contenders: [load(path, declared ? types : {}, steps)],
      ...more,
    };
  };
}

const copying = (kind, more) => job(kind, [], 'FROM t', { copies: 4, ...more });
const sorting = (kind, order = '') =>
  job(`id ${kind} price`, ['--sort', `${kind}${order && ':desc'},id`], `FROM t ORDER BY ${kind} ${order}, id`);
const deriving = (kinds, formula, sql, more) =>
  job(kinds, ['--derive', `r=${formula}`, '--select', 'r'], `SELECT ${sql} AS r FROM t`, more);
const grouping = (kinds, keys, formulas, more) =>
  job(
    kinds,
    ['--group-by', keys, ...formulas.flatMap((formula, index) => ['--aggregate', `r${index}=${formula}`])],
    `SELECT ${[keys, ...formulas.map((formula, index) => `${formula} AS r${index}`)]} FROM t GROUP BY ALL`,
    { anyOrder: true, ...more },
  );
const IN_OWN_FORM = { sameOutput: false };

const WORKLOADS = {
  'copy-long': copying('long'),
  'copy-loose': copying('loose'),
  'copy-wide': copying('wide'),
  'copy-float': copying('float', IN_OWN_FORM),
  'copy-single': copying('single'),
  'copy-tiny': copying('tiny', IN_OWN_FORM),
  'copy-flag': copying('flag'),
  'copy-clock': copying('clock'),
  'copy-iso': copying('iso'),
  'copy-zoned': copying('zoned', IN_OWN_FORM),
  'copy-guid': copying('guid'),
  'copy-narrow': job('few', [], 'FROM t'),

  'derive-quotient': deriving('price few', 'price / (few + 1)', 'price / (few + 1)', IN_OWN_FORM),
  'derive-long': deriving('long few', 'long + few', 'long + few'),
  'derive-round': deriving('float', 'ROUND(float * 1.19, 2)', 'round(float * 1.19, 2)', IN_OWN_FORM),
  'derive-power': deriving('float', 'LN(float) + POWER(float, 0.3)', 'ln(float) + pow(float, 0.3)', IN_OWN_FORM),
  'derive-named': deriving('named', '(DT_DBDATE)named', "strptime(named, '%d %b %Y')::DATE"),
  'derive-month': deriving('iso', 'FORMATDATE(iso, "MMMM yyyy")', "strftime(iso, '%B %Y')"),
  'derive-padded': deriving('many', 'RIGHT("00000000" + (DT_WSTR,8)many, 8)', "lpad(many::text, 8, '0')"),

  'sort-float': () => ({ ...sorting('float', 'DESC')(), ...IN_OWN_FORM }),
  'sort-long': sorting('long'),
  'sort-iso': sorting('iso', 'DESC'),
  'sort-guid': sorting('guid'),
  'sort-url': sorting('url'),

  'group-few': grouping('few price day', 'few', ['sum(price)', 'min(day)', 'max(price)']),
  'group-day': grouping('day float', 'day', ['avg(float)', 'max(float)'], IN_OWN_FORM),
  'group-url': grouping('url price', 'url', ['sum(price)', 'count(*)']),
  'group-guid': grouping('guid price', 'guid', ['sum(price)']),
  'group-long': grouping('long price', 'long', ['sum(price)']),
  'group-average': grouping('many price', 'many', ['avg(price)'], IN_OWN_FORM),
  'group-wide': grouping('few wide', 'few', ['sum(wide)']),
  'group-text': grouping('many url', 'many', ['min(url)', 'max(url)']),
  'group-undeclared': grouping('many price', 'many', ['sum(price)', 'max(price)'], { declared: false }),
};

export default Object.fromEntries(Object.entries(WORKLOADS).map(([name, make]) => [`width-value-${name}`, make]));
