import type { Dialect } from '../dialect.js';
import { STANDARD_QUOTES, standardSavepoints } from '../standard.js';
import { describe, nameOf, quote } from './catalogue.js';
import { encoder } from './encode.js';
import { BEGIN_WRITING, openFile } from './session.js';
import { typeFor, type Wire } from './types.js';

export const sqlite: Dialect<Wire> = {
  name: 'sqlite',
  accepts: (address) =>
    /^(?:sqlite:.|:memory:$)/i.test(address) ||
    (/\.(?:db|sqlite3?)$/i.test(address) && !/^(?!file:)\w\w+:\/\//.test(address)),
  open: (target) => (typeof target === 'string' ? openFile(target) : undefined),
  quote,
  quotes: { ...STANDARD_QUOTES, '/*': String.raw`\*/`, '`': '[^`]*`', '[': String.raw`[^\]]*\]` },
  // The driver would run the first statement and ignore the rest.
  batches: 'never',
  placeholder: (number) => `:p${number}`,
  // A column's affinity does what is needed, and a cast to a date would make a number of it.
  cast: (value) => value,
  differs: (a, b) => `${a} IS NOT ${b} COLLATE BINARY`,
  sql: {
    begin: BEGIN_WRITING,
    ...standardSavepoints,
    // Without AUTOINCREMENT the key of a deleted row could be given again.
    identity: 'INTEGER PRIMARY KEY AUTOINCREMENT',
    ordinal: 'INTEGER PRIMARY KEY',
    temporaryName: (name) => name,
    createTemporary: 'CREATE TEMPORARY TABLE',
    prepareStage: (table, index, keys) =>
      keys.length > 0 ? [`CREATE INDEX ${index} ON ${table} (${keys.join(', ')})`] : [],
    insertIdentity: (table, list, query) => `INSERT INTO ${table} ${list} ${query}`,
  },
  timeScale: 7,
  typeFor,
  nameOf,
  describe,
  frame: () => [Buffer.from('['), Buffer.from('0],')],
  encoder,
  snapshot: { begin: 'BEGIN', parallel: false },
};
