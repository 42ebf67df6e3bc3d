import { createRequire } from 'node:module';
import { UsageError } from 'millrace/kernel';
import type { config as Config, ConnectionPool } from 'mssql';
import type { Connection } from 'tedious';
import { badUrl, checkUrl, namesOf } from '../address.js';
import type { Pool } from '../dialect.js';
import { explain, MssqlSession } from './session.js';

const driver = () => createRequire(import.meta.url)('mssql') as typeof import('mssql');

/** The parts of the driver's pool that its types leave out. */
type DriverPool = ConnectionPool & {
  config: Config;
  pool?: { interval?: NodeJS.Timeout };
  acquire(requester: object): Promise<Connection>;
  release(connection: Connection): void;
};

/** Flows wait for connections while they hold others, so the server's limit is the only safe one. */
const MOST_CONNECTIONS = 1000;
const LARGEST_PACKET = 16_384;

export function isConnectionString(address: string): boolean {
  return /(?:^|;)\s*(?:server|data source|addr|address|network address|password|pwd)\s*=/i.test(address);
}

/** Asked to encrypt, the driver still sends the password in the clear to a server that says it cannot. */
function insistOnEncryption(connection: Connection): void {
  const logIn = connection.sendLogin7Packet.bind(connection);
  connection.sendLogin7Packet = () => {
    if (connection.config.options.encrypt === true && !connection.messageIo.tlsNegotiationComplete)
      throw new Error('the server does not offer encryption. If the network is trusted, set encrypt=false.');
    logIn();
  };
}

function fromUrl(address: string): Config {
  checkUrl(address);
  try {
    const { hostname, port, username, password, pathname, searchParams } = new URL(address);
    const [server, user, secret, database] = [hostname, username, password, pathname.slice(1)].map(decodeURIComponent);
    const settings = {
      Server: `${server.replace(/^\[|\]$/g, '')}${port && `,${port}`}`,
      'User Id': user,
      Password: secret,
      Database: database,
      ...Object.fromEntries(searchParams),
    };
    const pairs = Object.entries(settings).filter(([, value]) => value !== '');
    return fromConnectionString(pairs.map(([name, value]) => `${name}="${value.replaceAll('"', '""')}"`).join(';'));
  } catch (error) {
    throw error instanceof UsageError ? error : badUrl();
  }
}

function fromConnectionString(text: string): Config {
  // The driver would ignore it, and log in as no one.
  if (/(?:^|;)\s*(?:integrated security|trusted_connection)\s*=\s*"?(?:sspi|true|yes)/i.test(text))
    throw new UsageError('Integrated Security needs Windows. Give a User Id, such as DOMAIN\\name, and a Password.');
  let config: Config | undefined;
  try {
    config = driver().ConnectionPool.parseConnectionString(text) as Config;
  } catch {
    // Its message may repeat a part of the string.
  }
  if (!config?.server)
    throw new UsageError(
      'The connection string is malformed. Write it like Server=host,1433;Database=name;User Id=name;Password=secret.',
    );
  return {
    ...config,
    beforeConnect: insistOnEncryption,
    options: { appName: 'millrace', packetSize: LARGEST_PACKET, ...config.options },
    pool: { max: MOST_CONNECTIONS, ...config.pool },
  };
}

function isDriverPool(target: object): target is DriverPool {
  return 'acquire' in target && 'healthy' in target && 'config' in target;
}

/** An idle connection of our own must not keep the process alive. */
function keepAlive(pool: DriverPool, connection: Connection, inUse: boolean): void {
  connection.socket?.[inUse ? 'ref' : 'unref']();
  pool.pool?.interval?.unref();
}

export function openPool(target: string | object): Pool | undefined {
  if (typeof target !== 'string' && !isDriverPool(target)) return undefined;
  const borrowed = typeof target === 'string' ? undefined : target;
  const config =
    typeof target !== 'string'
      ? target.config
      : /^\w+:\/\//.test(target)
        ? fromUrl(target)
        : fromConnectionString(target);
  const names = namesOf('mssql', config.server, config.options?.instanceName ?? config.port ?? 1433, config.database);
  let pool = borrowed;

  async function connect(): Promise<MssqlSession> {
    // A lost connection also fails its statement, which is where it is reported.
    pool ??= new (driver().ConnectionPool)({ ...config, validateConnection: 'socket' } as unknown as Config).on(
      'error',
      () => {},
    ) as DriverPool;
    const open = pool;
    await open.connect();
    const connection = await open.acquire({});
    if (!borrowed) keepAlive(open, connection, true);
    return new MssqlSession(names.name, connection, () => {
      open.release(connection);
      if (!borrowed) keepAlive(open, connection, false);
    });
  }

  return {
    ...names,
    user: config.user,
    acquire: () => connect().catch((error) => Promise.reject(explain(names.name, error))),
    async close() {
      if (borrowed) return;
      const open = pool;
      pool = undefined;
      // Closing waits for each socket, which must keep the process alive until then.
      const waiting = setInterval(() => {}, 1000);
      await open?.close().catch(() => {});
      clearInterval(waiting);
    },
  };
}
