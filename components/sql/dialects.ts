import type { Dialect } from './dialect.js';
import { mssql } from './mssql/index.js';
import { postgres } from './postgres/index.js';
import { sqlite } from './sqlite/index.js';

export const DIALECTS = [postgres, mssql, sqlite] as readonly Dialect[];
