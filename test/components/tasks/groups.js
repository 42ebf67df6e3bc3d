import { connect } from 'millrace';
import { folder } from '../../support.js';
import { onDatabases } from '../sql/databases.js';

let made = 0;

/** Returns what defines a test between two new databases of each kind. */
export const betweenDatabases =
  (test, kinds = ['sqlite', 'postgres']) =>
  (name, work) => {
    onDatabases(test, kinds)(name, async ({ kind, address, db }) => {
      const names = [1, 2].map(() => `group_${process.pid}_${++made}`);
      const path = folder();
      if (kind === 'postgres') for (const each of names) await db.execute(`CREATE DATABASE ${each}`);
      const urlOf = (each) => Object.assign(new URL(address), { pathname: each }).href;
      const addresses = names.map((each) => (kind === 'postgres' ? urlOf(each) : path(`${each}.db`)));
      const [from, to] = addresses.map((each) => connect(each));
      try {
        await work({ from, to, addresses, path });
      } finally {
        await Promise.all([from.close(), to.close()]);
        if (kind === 'postgres') for (const each of names) await db.execute(`DROP DATABASE ${each} WITH (FORCE)`);
      }
    });
  };

export const outcomes = (log) => log.map((row) => `${row.table_nm} ${row.row_count} ${row.outcome}`).sort();
