// What makes a destination and a formatter out of a way to encode rows, for every format.

import {
  asynchronous,
  type ByteTarget,
  type ComponentOptions,
  checkByteTarget,
  checkEncoding,
  type Delivery,
  type DestinationComponent,
  destination,
  type Flow,
  fromUtf8,
  ownCopy,
  type Schema,
  type TransformComponent,
  writeBytes,
} from 'millrace/kernel';

/** How text is written as bytes. */
export interface EncodingOptions {
  /** Such as `windows-1252`; UTF-8 by default. A character that it lacks is an error. */
  encoding?: string;
  /** Whether to begin with a byte-order mark, as Excel needs of UTF-8. By default only UTF-16 does. */
  bom?: boolean;
}

export const ENCODING_OPTIONS = ['encoding', 'bom'];

export interface Writer {
  options: ComponentOptions & EncodingOptions;
  optionNames: readonly string[];
  /** The bytes of each buffer. */
  encode(flow: Flow): AsyncIterable<Delivery>;
  /** What comes before the rows. */
  before?(schema: Schema): Uint8Array | string;
  /** Makes the whole file of those bytes, if they are only a part of it. */
  wrap?(chunks: AsyncIterable<Uint8Array>, flow: Flow): AsyncIterable<Uint8Array>;
}

function bytesOf(flow: Flow, { options, encode, before, wrap }: Writer): AsyncIterable<Uint8Array> {
  // Asked for at once, so that the segment upstream takes the step in from its first buffer.
  const deliveries = encode(flow);
  async function* chunks() {
    let isFirst = true;
    for await (const { schema, bytes } of deliveries) {
      const head = (isFirst && before?.(schema)) || '';
      isFirst = false;
      if (head.length > 0) yield Buffer.from(head);
      if (bytes.length > 0) yield bytes;
    }
  }
  return fromUtf8(wrap?.(chunks(), flow) ?? chunks(), options.encoding, options.bom);
}

export function writer(kind: string, to: ByteTarget, how: Writer): DestinationComponent {
  checkByteTarget(to);
  checkEncoding(how.options.encoding);
  return destination({ kind, options: how.options, optionNames: how.optionNames }, (flow) =>
    writeBytes(to, flow, bytesOf(flow, how)),
  );
}

export function formatter(kind: string, how: Writer): TransformComponent {
  checkEncoding(how.options.encoding);
  return asynchronous({ kind, options: how.options, optionNames: how.optionNames, gives: 'bytes' }, async (flow) => {
    for await (const bytes of bytesOf(flow, how)) await flow.send(ownCopy(bytes));
  });
}
