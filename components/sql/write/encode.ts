import {
  dataType,
  defineStep,
  inColumn,
  joinText,
  type Piece,
  pack,
  Schema,
  scratch,
  TextColumn,
} from 'millrace/kernel';
import type { Dialect } from '../dialect.js';
import { DIALECTS } from '../dialects.js';
import type { Mapped } from './columns.js';
import { fitter } from './fit.js';

export interface EncodeOptions {
  dialect: string;
  mapped: Mapped[];
  staged: boolean;
  /** The input's columns come along, so that a row which the server refuses can be redirected. */
  keepsRows: boolean;
}

export const RECORD = { name: '', type: dataType('binary') };

function constant(bytes: Uint8Array, size: number): Piece[] {
  if (bytes.length === 0) return [];
  const start = scratch.load(bytes);
  return [
    {
      text: new TextColumn(
        RECORD.type,
        scratch.filled(Int32Array, size, start),
        scratch.filled(Int32Array, size, start + bytes.length),
      ),
    },
  ];
}

/** Delivers a page whose first column is each row as a bulk load takes it. */
export const encodeRows = defineStep<EncodeOptions>(
  import.meta.url,
  'sqlDestination',
  ({ dialect: name, mapped, staged, keepsRows }, input) => {
    const dialect = DIALECTS.find((each) => each.name === name) as Dialect;
    const columns = mapped.map(({ from, column, isKey }) => ({
      from,
      fit: fitter(input.schema, from, column, isKey),
      encode: dialect.encoder(column, staged),
    }));
    const [before, after] = dialect.frame(columns.length);
    const schema = new Schema([RECORD, ...(keepsRows ? input.schema.fields : [])]);
    return {
      run(all, context) {
        const cells = columns.flatMap(({ from, fit, encode }) => {
          const report = inColumn(input.schema.fields[from].name, context.report);
          return encode(fit(all.column(from), all.rows, report), all.rows, report);
        });
        const buffer = context.withoutBadRows(all);
        const records = TextColumn.blank(RECORD.type, buffer.size);
        joinText([...constant(before, buffer.size), ...cells, ...constant(after, buffer.size)], buffer.rows, records);
        context.deliver(pack(buffer.withColumns(schema, [records, ...(keepsRows ? buffer.columns : [])])));
      },
    };
  },
);
