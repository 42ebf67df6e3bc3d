import { createRequire } from 'node:module';
import type { Pool as DriverPool, PoolClient, PoolConfig } from 'pg';
import { badUrl, checkUrl, isLoopback, namesOf } from '../address.js';
import type { Pool } from '../dialect.js';
import { explain, PostgresSession } from './session.js';

const load = createRequire(import.meta.url);

/** What makes the text of values the same on every server. */
const SETTINGS = {
  TimeZone: 'UTC',
  DateStyle: 'ISO, YMD',
  extra_float_digits: '3',
  bytea_output: 'hex',
  client_encoding: 'UTF8',
};
const NAMES = Object.keys(SETTINGS);
const CHANGE = `SELECT ${NAMES.map((name, index) => `current_setting('${name}'), set_config('${name}', $${index + 1}, false)`)}`;
const configured = new WeakSet<PoolClient>();

/** Flows wait for connections while they hold others, so the server's limit is the only safe one. */
const MOST_CONNECTIONS = 1000;
const CONNECT_MILLISECONDS = 15_000;

function configOf(url: string): PoolConfig {
  checkUrl(url);
  let parsed: ReturnType<typeof import('pg-connection-string').parse>;
  try {
    // These modes all verify the server. Saying so spares the driver's warning.
    parsed = load('pg-connection-string').parse(
      url.replace(
        /([?&]sslmode=)(?:prefer|require|verify-ca)\b/,
        /uselibpqcompat=true/.test(url) ? '$&' : '$1verify-full',
      ),
    );
  } catch (error) {
    throw (error as NodeJS.ErrnoException).syscall ? error : badUrl();
  }
  const config: PoolConfig = load('pg-connection-string').toClientConfig(parsed);
  const host = config.host || process.env.PGHOST || 'localhost';
  const ssl = config.ssl ?? (process.env.PGSSLMODE ? undefined : !isLoopback(host));
  return {
    application_name: 'millrace',
    connectionTimeoutMillis: CONNECT_MILLISECONDS,
    keepAlive: true,
    ...config,
    host,
    ssl,
    max: MOST_CONNECTIONS,
    allowExitOnIdle: true,
  };
}

function isDriverPool(target: object): target is DriverPool {
  return 'totalCount' in target && 'idleCount' in target && 'connect' in target;
}

export function openPool(target: string | object): Pool | undefined {
  if (typeof target !== 'string' && !isDriverPool(target)) return undefined;
  const borrowed = typeof target === 'string' ? undefined : target;
  const given = borrowed?.options;
  const config =
    typeof target === 'string'
      ? configOf(target)
      : { ...given, ...(given?.connectionString ? configOf(given.connectionString) : {}) };
  const { env } = process;
  const user = config.user || env.PGUSER || env.USER;
  const names = namesOf(
    'postgres',
    config.host || env.PGHOST || 'localhost',
    config.port || env.PGPORT || 5432,
    config.database || env.PGDATABASE || user,
  );
  let pool = borrowed;

  async function connect(): Promise<PostgresSession> {
    // An idle connection that is lost is simply dropped.
    pool ??= new (load('pg') as typeof import('pg')).Pool(config).on('error', () => {});
    const client = await pool.connect();
    const change = async (values: string[]) =>
      (await client.query({ text: CHANGE, values, rowMode: 'array' })).rows[0].filter((_, index) => index % 2 === 0);
    let before: string[] | undefined;
    const session = new PostgresSession(names.name, client, async () => borrowed && before && change(before));
    try {
      if (!configured.has(client)) before = await change(Object.values(SETTINGS));
      if (!borrowed) configured.add(client);
    } catch (error) {
      await session.release(true);
      throw error;
    }
    return session;
  }

  return {
    ...names,
    user,
    acquire: () => connect().catch((error) => Promise.reject(explain(names.name, error))),
    async close() {
      if (borrowed) return;
      const open = pool;
      pool = undefined;
      await open?.end();
    },
  };
}
