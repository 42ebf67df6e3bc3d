import {
  type ByteTarget,
  type ComponentOptions,
  type DataType,
  type DestinationComponent,
  defineStep,
  familyOf,
  formatColumn,
  isExact,
  scratch,
  type TransformComponent,
} from 'millrace/kernel';
import { formatter, type Writer, writer } from '../csv/index.js';
import { jsonKernel } from './kernel.js';
import { checkPath, hasLinesName } from './names.js';
import { Form } from './simd/codes.js';

/** How to write JSON. */
export interface JsonWriteOptions extends ComponentOptions {
  /** Writes JSON Lines in place of an array. By default a file's extension says. */
  lines?: boolean;
  /** Puts the array inside objects, at a path such as `data.items`. */
  path?: string;
}

function formOf(type: DataType): Form {
  if (isExact(type) || type.kind === 'boolean') return Form.Bare;
  // JSON has no NaN or Infinity.
  return familyOf(type) === 'float' || (type.kind === 'undeclared' && type.literal) ? Form.BareIfSound : Form.String;
}

/** In an array each object has a comma before it. */
const encodeJson = defineStep<{ lines: boolean }>(import.meta.url, 'encodeJson', ({ lines }, { schema }) => {
  const open = lines ? '{' : ',\n{';
  const before = schema.names.map((name, index) => Buffer.from(`${index === 0 ? open : ','}${JSON.stringify(name)}:`));
  const close = Buffer.from(`${before.length === 0 ? open : ''}}${lines ? '\n' : ''}`);
  const spanOf = (text: Buffer) => [scratch.load(text)].flatMap((start) => [start, start + text.length]);
  return {
    run(buffer, context) {
      const words = schema.fields.flatMap(({ type }, index) => {
        const column = buffer.column(index);
        const { starts, ends } = formatColumn(column, buffer.rows);
        return [...[starts, ends, column.nulls].map(scratch.addressOf), formOf(type), ...spanOf(before[index])];
      });
      const from = [
        scratch.addressOf(Int32Array.from(words)),
        before.length,
        scratch.addressOf(buffer.rows),
        buffer.rowCount,
        ...spanOf(close),
      ];
      context.deliver({
        bytes: scratch.produce((out, limit) => jsonKernel().writeObjects(...from, out, limit)),
        meta: undefined,
      });
    },
  };
});

function writerOf(options: JsonWriteOptions, lines: boolean): Writer {
  const keys =
    checkPath({ ...options, lines })
      ?.split('.')
      .filter(Boolean) ?? [];
  async function* inArray(chunks: AsyncIterable<Uint8Array>) {
    const open = `${keys.map((key) => `{${JSON.stringify(key)}:`).join('')}[`;
    let isEmpty = true;
    for await (const chunk of chunks) {
      if (isEmpty) yield Buffer.from(open);
      yield isEmpty ? chunk.subarray(1) : chunk;
      isEmpty = false;
    }
    yield Buffer.from(`${isEmpty ? open : '\n'}]${'}'.repeat(keys.length)}\n`);
  }
  return {
    options,
    optionNames: ['lines', 'path'],
    encode: (flow) => flow.deliveries(encodeJson, { lines }),
    wrap: lines ? undefined : inArray,
  };
}

/** Writes an array of objects, or JSON Lines, to wherever `csvDestination` does. Numbers keep every digit. */
export function jsonDestination(to: ByteTarget, options: JsonWriteOptions = {}): DestinationComponent {
  return writer('jsonDestination', to, writerOf(options, options.lines ?? hasLinesName(String(to))));
}

/** Turns rows into the bytes of JSON, for any stream to take. */
export function jsonFormatter(options: JsonWriteOptions = {}): TransformComponent {
  return formatter('jsonFormatter', writerOf(options, options.lines ?? false));
}
