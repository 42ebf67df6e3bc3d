// Seeded inputs, made on first use and kept on a RAM disk where there is one.

import { closeSync, existsSync, mkdirSync, openSync, renameSync, writeSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export const folder = process.env.BENCH_DIR ?? join(existsSync('/dev/shm') ? '/dev/shm' : tmpdir(), 'millrace-bench');
mkdirSync(folder, { recursive: true });

/** Whole numbers below a limit, the same on every machine. */
export function seeded(seed) {
  let state = seed;
  const below = (limit) => {
    state = (Math.imul(state, 1664525) + 1013904223) | 0;
    const mixed = Math.imul(state ^ (state >>> 15), 0x2c1b3c6d);
    return Math.floor((((mixed ^ (mixed >>> 12)) >>> 0) / 2 ** 32) * limit);
  };
  return { below, pick: (choices) => choices[below(choices.length)] };
}

/** The path of a file of a header and `count` rows. `rowMaker` is called only if the file is not there yet. */
export function generated(name, header, count, rowMaker, lineEnd = '\n') {
  const path = join(folder, `${name}-${count}.csv`);
  if (existsSync(path)) return path;
  const fd = openSync(`${path}.part`, 'w');
  const row = rowMaker();
  let text = header + lineEnd;
  for (let id = 1; id <= count; id++) {
    const line = row(id);
    if (line !== undefined) text += line + lineEnd;
    if (text.length > 1 << 16) {
      writeSync(fd, text);
      text = '';
    }
  }
  writeSync(fd, text);
  closeSync(fd);
  renameSync(`${path}.part`, path);
  return path;
}

/** A file of these columns, each a type and a maker of values. */
export function tableOf(name, count, columns) {
  const rowMaker = () => {
    const random = seeded(3);
    return (id) =>
      Object.values(columns)
        .map(([, make]) => make(random, id))
        .join();
  };
  const types = Object.fromEntries(Object.entries(columns).map(([column, [type]]) => [column, type]));
  return { path: generated(name, Object.keys(columns).join(), count, rowMaker), types };
}

export const FIRST_NAMES =
  'Anna,Ben,Chloé,David,Elena,François,Grace,Hiro,Ines,Jürgen,Kofi,Laura,Mateo,Nora,Omar,Priya'.split(',');
export const LAST_NAMES =
  'Smith,García,Müller,Rossi,Tanaka,Novak,Okafor,Larsen,Dubois,Kowalski,Silva,Nguyen,Brown,Petrov'.split(',');
export const COUNTRIES = 'us,gb,de,fr,es,it,nl,se,pl,br,jp,in'.split(',');
const STATUSES = 'cancelled,shipped,shipped,shipped,shipped,delivered,delivered,delivered,pending,returned'.split(',');
const NOTES = ['leave at the door', 'gift wrap', 'call before delivery', 'fragile', 'second attempt', 'no signature'];
const QUOTED_NOTES = ['ring twice, then wait', 'the "blue" one', 'flat 4, back stairs'];

export const padded = (number, width) => String(number).padStart(width, '0');
export const money = (cents) => `${Math.floor(cents / 100)}.${padded(cents % 100, 2)}`;
export const moment = (seconds) =>
  new Date(Date.UTC(2022, 0, 1) + seconds * 1000).toISOString().slice(0, 19).replace('T', ' ');
export const field = (text) => (/[",\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);

export const ORDER_TYPES = {
  order_id: 'int64',
  customer_id: 'int32',
  ordered_at: 'timestamp',
  first_name: 'string',
  last_name: 'string',
  country: 'string',
  sku: 'string',
  quantity: 'int32',
  unit_price: 'decimal(9,2)',
  discount: 'decimal(3,2)',
  status: 'string',
  note: 'string',
};

/** Gives the values of one order after another. */
export function orderMaker() {
  const { below, pick } = seeded(1);
  const note = () => {
    const draw = below(200);
    return draw < 80 ? '' : draw === 80 ? 'first line\nsecond line' : draw < 100 ? pick(QUOTED_NOTES) : pick(NOTES);
  };
  return (id) => [
    String(id),
    String(1 + below(500_000)),
    moment(below(3 * 365 * 86400)),
    pick(FIRST_NAMES),
    pick(LAST_NAMES),
    pick(COUNTRIES),
    `SKU-${padded(below(100_000), 5)}`,
    String(1 + below(20)),
    money(99 + below(49_900)),
    money(5 * below(7)),
    pick(STATUSES),
    note(),
  ];
}

export function orders(count = 5_000_000) {
  return generated('orders', Object.keys(ORDER_TYPES).join(), count, () => {
    const order = orderMaker();
    return (id) => order(id).map(field).join();
  });
}

export const CUSTOMER_TYPES = { customer_id: 'int32', segment: 'string', email: 'string', since: 'date' };

export function customers(count = 500_000) {
  return generated('customers', Object.keys(CUSTOMER_TYPES).join(), count, () => {
    const { below, pick } = seeded(3);
    return (id) => {
      const segment = pick(['consumer', 'business', 'education', 'government']);
      const email = `${pick(['anna', 'ben', 'kofi', 'priya', 'mateo'])}.${id}@example.com`;
      return [id, segment, email, moment(below(3 * 365 * 86400)).slice(0, 10)].join();
    };
  });
}

const SNAPSHOT_KINDS = ['int32', 'string', 'decimal(9,2)', 'string', 'int32', 'string', 'date', 'string'];
export const SNAPSHOT_TYPES = Object.fromEntries([
  ['id', 'int64'],
  ...Array.from({ length: 24 }, (_, index) => [`c${index + 1}`, SNAPSHOT_KINDS[index % 8]]),
]);

/** An old and a new snapshot in key order: 1% of the rows are new, 1% deleted and 3% changed. */
export function snapshots(count = 5_555_555) {
  return ['old', 'new'].map((which) =>
    generated(`snapshot-${which}`, Object.keys(SNAPSHOT_TYPES).join(), count, () => {
      const { below, pick } = seeded(4);
      const days = Array.from({ length: 1000 }, (_, day) => moment(day * 86400).slice(0, 10));
      const makers = [
        () => below(10_000_000),
        () => pick(FIRST_NAMES),
        () => money(below(1_000_000)),
        () => pick(COUNTRIES),
        () => below(100),
        () => pick(LAST_NAMES),
        () => pick(days),
        () => (below(10) === 0 ? '' : pick(STATUSES)),
      ];
      return (id) => {
        const values = Array.from({ length: 24 }, (_, index) => makers[index % 8]());
        const [fate, changed] = [below(100), 4 * below(6)];
        if (fate === (which === 'old' ? 0 : 1)) return undefined;
        if (which === 'new' && fate >= 97) values[changed]++;
        return `${id},${values.join()}`;
      };
    }),
  );
}
