import { connect } from 'node:net';
import { copyBytes, type Value } from 'millrace/kernel';
import type { FieldDef, PoolClient, QueryArrayResult, Submittable } from 'pg';
import { RecordWriter } from '../../csv/index.js';
import { explainConnection } from '../address.js';
import { DatabaseError, type Rowset, type Session, type Statement, type TableColumn } from '../dialect.js';
import { quote } from './catalogue.js';
import { columnOf } from './types.js';

/** The parts of the driver's connection that COPY uses. */
interface Wire {
  stream: NodeJS.Socket;
  query(sql: string): void;
  endCopyFrom(): void;
}

const TLS_REMEDY =
  'Name the certificate to trust with ?sslrootcert=FILE in the URL, or give up checking with ?sslmode=no-verify or ?sslmode=disable.';
const REMEDIES: Record<string, string | undefined> = {
  '3F000': 'Create the schema, or name another.',
  53100: "Free some space on the server's disk.",
  53300: 'Each flow takes connections of its own, so run fewer at once, or raise max_connections.',
};
/** The classes of error that bad data causes: a value, a constraint, a view's check, or a trigger. */
const ROW_ERRORS = /^(?:22|23|44|P0|54000)/;
const AS_TEXT = { getTypeParser: () => (text: string) => text };
const COPY_START = Buffer.from('PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0', 'latin1');
const COPY_END = Buffer.from([255, 255]);
const COPY_DATA = 0x64;
const CANCEL_REQUEST = 80_877_102;
const FETCH_BYTES = 1 << 20;

export function explain(name: string, error: unknown): DatabaseError {
  const { code, detail, severity } = error as { code?: string; detail?: string; severity?: string };
  const { problem, remedy } = explainConnection(error, TLS_REMEDY);
  const inStatement = severity !== undefined && !/^(?:08|28|57P)/.test(code ?? '');
  return new DatabaseError(
    name,
    detail ? `${problem}. ${detail}` : problem,
    code,
    inStatement && ROW_ERRORS.test(code ?? ''),
    REMEDIES[code ?? ''] ?? (inStatement ? '' : remedy),
  );
}

const columnsOf = (fields: readonly FieldDef[]) =>
  fields.map(({ name, dataTypeID, dataTypeModifier }) => columnOf(name, dataTypeID, dataTypeModifier));
const bound = (value: Value) =>
  value instanceof Uint8Array ? Buffer.from(value) : value === null ? null : String(value);

function writeRows(writer: RecordWriter, rows: readonly (string | null)[][]): void {
  for (const row of rows) {
    for (const text of row) text === null ? writer.plain('') : writer.text(text);
    if (row.length > 0) writer.endRecord();
  }
}

let cursors = 0;

export class PostgresSession implements Session {
  /** After an error the server keeps the transaction open, and refuses all but its end. */
  readonly inTransaction = true;
  private writer: RecordWriter | undefined;
  /** A lost connection also fails the statement under way, which is where it is reported. */
  private lost = false;
  private readonly onLoss = () => {
    this.lost = true;
  };

  constructor(
    private readonly name: string,
    private readonly client: PoolClient,
    private readonly restore: () => Promise<unknown>,
  ) {
    client.on('error', this.onLoss);
  }

  async execute(statement: Statement): Promise<number> {
    const results = await this.results(statement);
    if (statement.sql === 'COMMIT' && results[0].command === 'ROLLBACK')
      throw new DatabaseError(
        this.name,
        'the transaction was ended by an earlier error, so nothing of it is kept',
        undefined,
        false,
      );
    return results.reduce(
      (sum, { command, rowCount }) => sum + (/^(?:INSERT|UPDATE|DELETE|MERGE)/.test(command) ? (rowCount ?? 0) : 0),
      0,
    );
  }

  async read(statement: Statement, streamed: boolean): Promise<Rowset> {
    const writer = new RecordWriter();
    this.writer = writer;
    const { sql, values = [] } = statement;
    const finish = (reading: Promise<void>) =>
      void reading.then(
        () => writer.end(),
        (error) => writer.fail(error),
      );
    if (streamed && values.length === 0) {
      const [{ fields }] = await this.results({ sql: `SELECT * FROM (${sql}) AS q LIMIT 0` });
      finish(this.copyOut(sql, writer));
      return { columns: columnsOf(fields), records: writer.records };
    }
    // COPY takes no parameters.
    const cursor = streamed ? `millrace_cursor_${++cursors}` : undefined;
    if (cursor) await this.results({ sql: `DECLARE ${cursor} NO SCROLL CURSOR FOR ${sql}`, values });
    const results = await this.results(cursor ? { sql: `FETCH 1 FROM ${cursor}` } : statement);
    const { fields, rows } = results.findLast((result) => result.fields.length > 0) ?? results[0];
    writeRows(writer, rows);
    finish(cursor ? this.fetchRest(cursor, rows, writer) : Promise.resolve());
    return { columns: columnsOf(fields), records: writer.records };
  }

  load(table: string, columns: readonly TableColumn[], records: readonly Uint8Array[]): Promise<void> {
    return this.copy(`COPY ${table} (${columns.map(({ name }) => quote(name))}) FROM STDIN (FORMAT binary)`, {
      handleCopyInResponse(wire: Wire) {
        // The driver's own method would copy each chunk first.
        for (const chunk of [COPY_START, ...records, COPY_END]) {
          const head = Buffer.of(COPY_DATA, 0, 0, 0, 0);
          head.writeInt32BE(chunk.length + 4, 1);
          wire.stream.write(head);
          wire.stream.write(chunk);
        }
        wire.endCopyFrom();
      },
    });
  }

  async release(broken: boolean): Promise<void> {
    const failed =
      broken ||
      this.lost ||
      (await this.restore().then(
        () => false,
        () => true,
      ));
    if (broken && !this.lost) this.cancel();
    if (!failed) this.client.off('error', this.onLoss);
    else this.writer?.fail(new DatabaseError(this.name, 'the read was stopped', undefined, false));
    this.client.release(failed);
  }

  private async results({ sql, values = [] }: Statement): Promise<QueryArrayResult[]> {
    const query = { text: sql, values: values.map(bound), rowMode: 'array' as const, types: AS_TEXT as never };
    return [await this.client.query(query).catch((error) => Promise.reject(explain(this.name, error)))].flat();
  }

  private copy(sql: string, handlers: object): Promise<void> {
    return new Promise((resolve, reject) => {
      const query = {
        submit: (wire: Wire) => wire.query(sql),
        handleCommandComplete() {},
        handleReadyForQuery: () => resolve(),
        handleError: (error: unknown) => reject(explain(this.name, error)),
        ...handlers,
      };
      this.client.query(query as unknown as Submittable);
    });
  }

  private copyOut(sql: string, writer: RecordWriter): Promise<void> {
    let paused = false;
    return this.copy(`COPY (${sql}) TO STDOUT (FORMAT csv)`, {
      // Each message is one row.
      handleCopyData({ chunk }: { chunk: Buffer }, { stream }: Wire) {
        copyBytes(chunk, writer.reserve(chunk.length), writer.at);
        writer.at += chunk.length;
        writer.endRecord();
        if (paused || !writer.room) return;
        paused = true;
        stream.pause();
        void writer.room.then(() => {
          paused = false;
          stream.resume();
        });
      },
    });
  }

  private async fetchRest(cursor: string, first: (string | null)[][], writer: RecordWriter): Promise<void> {
    for (let rows = first; rows.length > 0; writeRows(writer, rows)) {
      await writer.room;
      const rowBytes = rows[0].reduce((sum, text) => sum + (text?.length ?? 0), 64);
      [{ rows }] = await this.results({
        sql: `FETCH ${Math.min(8 * rows.length, Math.ceil(FETCH_BYTES / rowBytes))} FROM ${cursor}`,
      });
    }
    await this.results({ sql: `CLOSE ${cursor}` });
  }

  /** A server that is still working on a statement does not notice that its client has gone. */
  private cancel(): void {
    const { host, port, processID, secretKey } = this.client as unknown as {
      host: string;
      port: number;
      processID: number;
      secretKey: number;
    };
    const request = Buffer.alloc(16);
    for (const [index, word] of [16, CANCEL_REQUEST, processID, secretKey].entries())
      request.writeInt32BE(word | 0, 4 * index);
    const socket = host.startsWith('/') ? connect(`${host}/.s.PGSQL.${port}`) : connect(port, host);
    socket
      .on('error', () => {})
      .setTimeout(2000, () => socket.destroy())
      .end(request)
      .resume();
  }
}
