// Connection managers.

import { fromEnvironment, quoted, variableFor } from 'millrace/kernel';
import { connect, type Database, databaseConnector } from '../sql/index.js';
import { invalid, Lack, needed, unsupported } from './problems.js';
import { Properties, type Site } from './site.js';
import { Element } from './xml.js';

/** The properties that an expression may set, by the keys of a connection string. */
const PARTS = {
  ServerName: 'Data Source',
  InitialCatalog: 'Initial Catalog',
  UserName: 'User ID',
  Password: 'Password',
};
const KEPT =
  /^(?:data source|server|initial catalog|database|user id|uid|password|pwd|encrypt|trustservercertificate)$/;

export function settingsIn(text: string): Map<string, string> {
  const pairs = text.matchAll(/([^=;]+)=\s*(?:"((?:[^"]|"")*)"|\{((?:[^}]|\}\})*)\}|([^;]*))/g);
  return new Map(
    [...pairs].map(([, key, quotes, braces, plain]) => [
      key.trim().toLowerCase(),
      quotes?.replaceAll('""', '"') ?? braces ?? plain.trim(),
    ]),
  );
}

export class Connection {
  readonly name: string;
  readonly kind: string;
  /** The element with its own settings. */
  readonly data: Element;
  readonly properties: Properties;
  private readonly where: string;

  constructor(
    readonly element: Element,
    private readonly site: Site,
  ) {
    this.name = element.get('ObjectName');
    this.where = `connection ${this.name}`;
    this.data = element.first('ObjectData')?.children[0] ?? new Element('');
    this.properties = new Properties(element, site);
    const kind = element.get('CreationName').replace(/:.*/s, '');
    this.kind =
      kind === 'OLEDB' && /Extended Properties="?Excel/i.test(this.data.get('ConnectionString')) ? 'EXCEL' : kind;
  }

  /** By its id, its name, or a reference such as `Project.ConnectionManagers[name]`. */
  static find(site: Site, ...references: string[]): Connection {
    const keys = references
      .flatMap((each) => [each.replace(/:\w+$/, ''), /ConnectionManagers\[(.*)\]$/s.exec(each)?.[1] ?? each])
      .filter(Boolean);
    const isKey = (text: string) => keys.some((key) => key.toLowerCase() === text.toLowerCase());
    const { connections } = site.file;
    const element =
      connections.find((each) => isKey(each.get('DTSID')) || isKey(each.get('refId'))) ??
      connections.find((each) => isKey(each.get('ObjectName')));
    if (element) return new Connection(element, site);
    if (keys.length === 0 || references.some((each) => each.endsWith(':invalid')))
      invalid('It has no connection manager');
    // One of the project, whose file is not here, can still be given.
    return new Connection(new Element('ConnectionManager', { ObjectName: keys.at(-1), CreationName: 'OLEDB' }), site);
  }

  /** What the caller gave in its place. */
  get given(): unknown {
    const { targets, findings } = this.site.session;
    const key = Object.keys(targets).find((each) => each.toLowerCase() === this.name.toLowerCase());
    if (key !== undefined) findings?.matched.add(`connection ${key}`);
    const target = key === undefined ? process.env[variableFor('CONNECTION', this.name)] : targets[key];
    if (target === '') throw this.lack('What was given for it is empty.');
    return fromEnvironment(target, (problem) => this.lack(problem));
  }

  text(): string {
    return this.properties.get('ConnectionString', this.data.get('ConnectionString'));
  }

  expect(...kinds: string[]): this {
    return kinds.includes(this.kind)
      ? this
      : unsupported(`The connection ${quoted(this.name)}, of the kind ${this.kind},`, 'Use another kind here.');
  }

  file(): string {
    const own = () =>
      this.kind === 'EXCEL'
        ? this.properties.get(
            'ExcelFilePath',
            this.properties.get('ServerName', settingsIn(this.text()).get('data source')),
          )
        : this.text();
    const { given } = this;
    if (given !== undefined)
      for (const name of ['ConnectionString', 'ExcelFilePath', 'ServerName']) this.properties.pass(name);
    return this.site.localPath(() => String(given ?? own()), this.where);
  }

  /** Its database, or the transaction on it that is open here. */
  database(): Database {
    this.expect('OLEDB', 'ADO.NET', 'ODBC', 'ADO');
    if (this.data.is('Retain'))
      unsupported('RetainSameConnection', 'Turn it off, and set the TransactionOption of a container to Required.');
    const { databases, findings } = this.site.session;
    const open = () => {
      const target = this.target();
      try {
        if (!databases.has(target)) databases.set(target, databaseConnector.open(target));
      } catch (error) {
        throw this.lack((error as Error).message);
      }
      return databases.get(target) as Database;
    };
    const database = this.site.noting(open, undefined, this.where) ?? connect('mssql://unknown/');
    findings?.databases.add(database);
    return this.site.transactions.get(database) ?? database;
  }

  lack(message: string): Lack {
    return new Lack('connection', message, this.where);
  }

  private settings(): Map<string, string> {
    const settings = settingsIn(this.text());
    const stored = this.data.first('Password');
    if (stored?.text.trim() && !stored.is('Encrypted') && stored.attributes.Salt === undefined)
      settings.set('password', stored.text);
    for (const [property, key] of Object.entries(PARTS))
      if (this.properties.has(property)) settings.set(key.toLowerCase(), this.properties.get(property));
    return settings;
  }

  private target(): unknown {
    const { given } = this;
    const remedy = `Give --connection '${this.name}=URL'.`;
    if (typeof given === 'string')
      return given.replace(/\{(ServerName|InitialCatalog)\}/g, (_, part: keyof typeof PARTS) =>
        encodeURIComponent(needed(this.settings().get(PARTS[part].toLowerCase()), part)),
      );
    if (given !== undefined) return given;
    if (this.data.tag === '') throw this.lack(`Its .conmgr file is not beside the package. ${remedy}`);
    let settings: Map<string, string>;
    try {
      settings = this.settings();
    } catch (error) {
      throw this.lack(`${(error as Error).message.split('\n')[0]} Or give --connection '${this.name}=URL'.`);
    }
    const provider = settings.get('provider') ?? settings.get('driver') ?? this.element.get('CreationName');
    if (!/sqlncli|sqloledb|msoledbsql|sql server|\.SqlClient/i.test(provider))
      throw this.lack(`It is not to SQL Server. ${remedy}`);
    if (!settings.has('user id') && !settings.has('uid')) throw this.lack(`It logs in through Windows. ${remedy}`);
    if (!settings.get('password') && !settings.get('pwd'))
      throw this.lack(`Its password is encrypted, or was not saved. ${remedy}`);
    this.properties.finish();
    return [...settings]
      .filter(([key]) => KEPT.test(key))
      .map(([key, value]) => `${key}="${value.replaceAll('"', '""')}"`)
      .join(';');
  }
}
