import { createRequire } from 'node:module';
import { MillraceError, type Value } from 'millrace/kernel';
import type { Connection } from 'tedious';
import { RecordWriter } from '../../csv/index.js';
import { explainConnection } from '../address.js';
import { DatabaseError, type Rowset, type Session, type Statement, type TableColumn } from '../dialect.js';
import { declarationOf, quote } from './catalogue.js';
import { columnMetadata } from './metadata.js';
import { type Parsing, readNextReply } from './results.js';
import { BULK_LOAD_PACKET, DONE } from './tokens.js';
import type { Wire } from './types.js';

const driver = () => createRequire(import.meta.url)('tedious') as typeof import('tedious');
type Request = InstanceType<ReturnType<typeof driver>['Request']>;

export const BEGIN = 'BEGIN TRANSACTION';
/** Some errors end the transaction, or leave it able only to roll back. */
const CHECK_TRANSACTION = "IF XACT_STATE() <> 1 THROW 50000, 'ended', 1";
const TLS_REMEDY =
  'Trust its certificate through NODE_EXTRA_CA_CERTS, or give up checking with trustServerCertificate=true or encrypt=false.';
/** Those of a NULL, a constraint, a duplicate, a conversion, an overflow, a cut value, or a trigger. */
const ROW_ERRORS = new Set([
  515, 547, 550, 2601, 2627, 220, 232, 241, 242, 245, 8114, 8115, 8134, 8152, 2628, 3609, 6522,
]);
const FIRST_USER_ERROR = 50_000;
const END_OF_ROWS = Buffer.from([DONE, ...new Array(12).fill(0)]);

export function explain(name: string, error: unknown): Error {
  if (error instanceof MillraceError) return error;
  const { number, code } = ((error as AggregateError).errors?.[0] ?? error) as { number?: number; code?: string };
  const { problem, remedy } = explainConnection(error, TLS_REMEDY);
  if (number === undefined) return new DatabaseError(name, problem, code, false, remedy);
  // The 9400s are those of XML.
  return new DatabaseError(
    name,
    problem,
    number,
    ROW_ERRORS.has(number) || number >= FIRST_USER_ERROR || Math.floor(number / 100) === 94,
  );
}

function addParameter(request: Request, name: string, value: Value): void {
  const { TYPES } = driver();
  if (typeof value === 'boolean') request.addParameter(name, TYPES.Bit, value);
  else if (value instanceof Uint8Array)
    request.addParameter(name, TYPES.VarBinary, Buffer.from(value), { length: value.length > 8000 ? undefined : 8000 });
  else if (typeof value === 'number')
    request.addParameter(
      name,
      (value | 0) === value ? TYPES.Int : Number.isSafeInteger(value) ? TYPES.BigInt : TYPES.Float,
      value,
    );
  else if (typeof value === 'bigint' && BigInt.asIntN(64, value) === value)
    request.addParameter(name, TYPES.BigInt, String(value));
  // One length for all short strings lets the server use one plan.
  else
    request.addParameter(name, TYPES.NVarChar, value === null ? null : String(value), {
      length: String(value).length > 4000 ? undefined : 4000,
    });
}

export class MssqlSession implements Session {
  inTransaction = false;
  private failed = false;
  private writer: RecordWriter | undefined;

  constructor(
    private readonly name: string,
    private readonly connection: Connection,
    private readonly giveBack: () => void,
  ) {}

  async execute(statement: Statement): Promise<number> {
    const changed = await this.send(statement);
    if ([BEGIN, 'COMMIT', 'ROLLBACK'].includes(statement.sql)) this.inTransaction = statement.sql === BEGIN;
    return changed;
  }

  private send({ sql, values = [] }: Statement): Promise<number> {
    return this.request(sql, (request) => {
      for (const [index, value] of values.entries()) addParameter(request, `millrace_${index + 1}`, value);
      // What a call with parameters makes, such as a temporary table, ends with that call.
      if (values.length > 0) this.connection.execSql(request);
      else this.connection.execSqlBatch(request);
    });
  }

  read(statement: Statement, streamed: boolean): Promise<Rowset> {
    const writer = new RecordWriter();
    this.writer = writer;
    const { records } = writer;
    const parsing = this.connection as unknown as Parsing;
    return new Promise((resolve, reject) => {
      const fail = (error: unknown) => {
        reject(error);
        writer.fail(error);
      };
      const onFailure = (error: unknown) => {
        fail(explain(this.name, error));
        this.close();
      };
      readNextReply(parsing, {
        writer,
        single: streamed,
        onColumns: (columns) => resolve({ columns, records }),
        onFailure,
      });
      this.execute(statement)
        .finally(() => delete parsing.createTokenStreamParser)
        .then(() => {
          writer.end();
          resolve({ columns: [], records });
        }, fail);
    });
  }

  async load(table: string, given: readonly TableColumn[], records: readonly Uint8Array[]): Promise<void> {
    const columns = given as TableColumn<Wire>[];
    const list = columns.map(({ name, wire }) => `${quote(name)} ${declarationOf(wire)}`);
    const staged = table.startsWith('#');
    await this.execute({
      sql: `insert bulk ${table} (${list.join(', ')}) WITH (CHECK_CONSTRAINTS, FIRE_TRIGGERS${columns.some(({ hasDefault }) => hasDefault) ? ', KEEP_NULLS' : ''})`,
    });
    const payload = [
      columnMetadata(columns, staged),
      ...records.map((bytes) => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)),
      END_OF_ROWS,
    ];
    await this.request('', (request) => this.connection.makeRequest(request, BULK_LOAD_PACKET, payload as never));
  }

  async release(broken: boolean): Promise<void> {
    // A script may have left a transaction open.
    if (broken || this.failed || this.inTransaction || this.connection.inTransaction) this.close();
    this.giveBack();
  }

  private close(): void {
    this.writer?.fail(new DatabaseError(this.name, 'the read was stopped', undefined, false));
    this.connection.close();
  }

  private async request(sql: string, send: (request: Request) => void): Promise<number> {
    try {
      return await this.requestOnce(sql, send);
    } catch (error) {
      const check = () => this.requestOnce(CHECK_TRANSACTION, (request) => this.connection.execSqlBatch(request));
      if (this.inTransaction)
        this.inTransaction =
          !this.failed &&
          (await check().then(
            () => true,
            () => false,
          ));
      throw error;
    }
  }

  private requestOnce(sql: string, send: (request: Request) => void): Promise<number> {
    return new Promise((resolve, reject) => {
      const request = new (driver().Request)(sql, (error, rowCount) => {
        const explained = error && explain(this.name, error);
        this.failed ||= explained instanceof DatabaseError && typeof explained.code !== 'number';
        if (explained) reject(explained);
        else resolve(rowCount ?? 0);
      });
      // The driver's limit would cover a whole load, or a whole sort on the server.
      request.setTimeout(0);
      send(request);
    });
  }
}
