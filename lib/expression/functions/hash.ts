import {
  blankColumn,
  type Column,
  type ExactColumn,
  joinText,
  type Piece,
  TextColumn,
  TextWriter,
} from '../../buffer/columns/index.js';
import type { Selection } from '../../buffer/selection.js';
import { formatColumn } from '../../buffer/text/format.js';
import { INT32, STRING } from '../../buffer/types.js';
import type { Checker } from '../checker.js';
import type { Span } from '../syntax.js';
import type { Term } from '../term.js';
import type { FunctionDefinition } from './define.js';

const COLON = 58;

/** A value as its length, a colon and its text, so that no two lists of values run together alike. */
function piecesOf(column: Column, rows: Selection): Piece[] {
  const text = formatColumn(column, rows);
  const lengths = blankColumn<ExactColumn>(INT32, column.size);
  const present = TextColumn.blank(STRING, column.size);
  for (let k = 0; k < rows.length; k++) {
    const row = rows[k];
    const isNull = text.isNull(row);
    lengths.values[row] = isNull ? -1 : text.ends[row] - text.starts[row];
    present.starts[row] = text.starts[row];
    present.ends[row] = isNull ? text.starts[row] : text.ends[row];
  }
  return [{ text: formatColumn(lengths, rows), after: COLON }, { text: present }];
}

function hashOf(checker: Checker, at: Span, operands: readonly Term[]): Term {
  // Loaded here, as few runs need it and it takes several milliseconds.
  const { hash } = process.getBuiltinModule('node:crypto');
  return checker.term(STRING, at, operands, (terms, frame, rows) => {
    const joined = TextColumn.blank(STRING, frame.size);
    joinText(
      terms.flatMap((term) => piecesOf(term.evaluate(frame, rows), rows)),
      rows,
      joined,
    );
    const { buffer, byteOffset } = joined.bytes;
    const writer = new TextWriter(TextColumn.blank(STRING, frame.size));
    for (let k = 0; k < rows.length; k++) {
      const row = rows[k];
      writer.write(
        row,
        hash('sha256', new Uint8Array(buffer, byteOffset + joined.starts[row], joined.ends[row] - joined.starts[row])),
      );
    }
    return writer.column;
  });
}

export const HASH_FUNCTIONS: FunctionDefinition[] = [
  {
    signature: 'HASH(value, ...)',
    description:
      'SHA-256, in 64 hexadecimal digits, of the values. Each is taken as its canonical text after its length in bytes and a colon (`2:ab`), or as `-1:` if NULL. It is never NULL.',
    takes: ['any'],
    result: 'string',
    compile: hashOf,
  },
  {
    signature: 'ROWHASH()',
    description: 'HASH of every column of the row, in order.',
    takes: [],
    result: 'string',
    compile: (checker, at) =>
      hashOf(
        checker,
        at,
        checker.scope.schema.fields.map((_, index) => checker.column(index, at)),
      ),
  },
];
